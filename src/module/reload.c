// Swaps in a module's edited source.
#include "cache/inputs.h"
#include "compile/compile.h"
#include "module/global.h"

bool kjit_module_changed(kjit_module *module) {
    if (!module) return false;
    pthread_mutex_lock(&module->lock);
    // A module that came from an image has its headers with it, and no files.
    bool changed = !module->request.headers_from &&
                   kjit_image_outdated(module->failed ? module->failed : module->main->image);
    pthread_mutex_unlock(&module->lock);
    return changed;
}

// Notes what a compile would read, so that after a failure only a further edit counts as a change.
static kjit_status watch_inputs(const struct load_request *request, kjit_image **out) {
    struct compile_request scan = {.recipe = &request->recipe, .arch = request->arch, .log = request->log};
    TRY(kjit_toolkit_find(request->cuda_home, &scan.toolkit));
    return kjit_compile_inputs(&scan, out);
}

// Many editors empty a file before they write it, and an empty file compiles.
static kjit_status check_not_emptied(const kjit_module *module) {
    const kjit_image *fresh = module->newest->image;
    if (fresh->kernels.count || !module->main->image->kernels.count) return KJIT_OK;
    return FAIL(KJIT_ERROR_COMPILE, "module %s keeps its old code, since the new has no kernel\n%s",
                fresh->info.name, fresh->info.log);
}

static kjit_status reload(struct arena *scratch, kjit_module *module, kjit_image **inputs) {
    if (module->request.headers_from)
        return FAIL(KJIT_ERROR_ARGUMENT, "module %s was loaded from an image, so it has no files to reload",
                    module->request.recipe.name);
    TRY(kjit_device_not_recording(module->device, "reload a module"));
    struct recipe fresh, kept;
    TRY(kjit_recipe_reread(scratch, &module->request.recipe, &fresh));
    struct load_request request = module->request;
    request.recipe = fresh;
    // They are built now, so that a template that no longer compiles fails the reload and not a launch.
    TRY(kjit_module_add_late_names(scratch, module, &request.recipe));
    // Without them a failure only costs needless reloads.
    if (watch_inputs(&request, inputs) != KJIT_OK) *inputs = NULL;
    TRY(kjit_module_obtain_part(module, &request));
    kjit_status status = check_not_emptied(module);
    if (status == KJIT_OK) status = kjit_recipe_copy(&module->arena, &fresh, &kept);
    if (status != KJIT_OK) {
        kjit_module_drop_part(module);
        return status;
    }
    TRY(kjit_module_swap_carrying(module, CARRY_HOST_WRITTEN));
    module->request.recipe = kept;
    module->address_given = false;
    return KJIT_OK;
}

kjit_status kjit_module_reload(kjit_module *module) {
    REQUIRE(module);
    struct arena scratch = {0};
    kjit_image *inputs = NULL;
    pthread_mutex_lock(&module->lock);
    kjit_status status = reload(&scratch, module, &inputs);
    kjit_image_free(module->failed);
    // Only an edit can mend a compile error. Anything else may pass, so it still counts as changed.
    module->failed = status == KJIT_ERROR_COMPILE ? inputs : NULL;
    if (!module->failed) kjit_image_free(inputs);
    pthread_mutex_unlock(&module->lock);
    kjit_arena_free(&scratch);
    return status;
}
