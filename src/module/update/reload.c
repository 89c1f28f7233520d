// Swaps in a module's edited source.
#include "cache/inputs.h"
#include "compile/compile.h"
#include "module/handles.h"
#include "module/update/change.h"
#include "module/variables.h"

bool kjit_module_changed(kjit_module *module) {
    if (!module) return false;
    pthread_mutex_lock(&module->lock);
    // A module that came from an image has its headers with it, and no files.
    bool changed = !module->request.headers_from &&
                   kjit_image_outdated(module->failed ? module->failed : module->main->image);
    pthread_mutex_unlock(&module->lock);
    return changed;
}

static kjit_status plan(struct change *change) {
    const kjit_module *module = change->module;
    if (module->request.headers_from)
        return FAIL(KJIT_ERROR_ARGUMENT, "module %s was loaded from an image, so it has no files to reload",
                    module->request.recipe.name);
    TRY(kjit_device_not_recording(module->device, "reload a module"));
    TRY(kjit_recipe_reread(&change->arena, &module->request.recipe, &change->reread));
    change->request.recipe = change->reread;
    // They are built now, so that a template that no longer compiles fails the reload and not a launch.
    return kjit_module_add_late_names(&change->arena, module, &change->request.recipe);
}

// Notes what a compile would read, so that after a failure only a further edit counts as a change.
static kjit_status watch_inputs(const struct load_request *request, kjit_image **out) {
    struct compile_request scan = {.recipe = &request->recipe, .arch = request->arch, .log = request->log};
    TRY(kjit_load_request_toolkit(request, &scan.toolkit));
    return kjit_compile_inputs(&scan, out);
}

static kjit_status fetch(struct change *change) {
    // Without them a failure only costs needless reloads.
    (void)watch_inputs(&change->request, &change->inputs);
    return kjit_obtain(&change->request, &change->image);
}

static bool holds(const struct change *change) {
    return change->late_count == change->module->late_names.count;
}

static kjit_status commit(struct change *change, struct loaded_image *loaded) {
    kjit_module *module = change->module;
    struct generation next = {.number = module->generation.number + 1};
    struct recipe recipe;
    // Many editors empty a file before they write it, and an empty file compiles.
    if (!loaded->image->kernels.count && module->main->image->kernels.count)
        return FAIL(KJIT_ERROR_COMPILE, "module %s keeps its old code, since the new has no kernel\n%s",
                    loaded->image->info.name, loaded->image->info.log);
    TRY(kjit_device_not_recording(module->device, "reload a module"));
    kjit_status status = kjit_recipe_copy(&next.arena, &change->reread, &recipe);
    if (status == KJIT_OK) status = kjit_variables_carry(module, loaded, &next);
    kjit_arena_free(status == KJIT_OK ? &module->generation.arena : &next.arena);
    TRY(status);
    module->generation = next;
    module->request.recipe = recipe;
    kjit_graphs_lose(module->main->family, CODE_GONE, RECORDINGS_LOSE_IT);
    kjit_module_retire(module, module->newest);
    module->main = module->newest = loaded;
    kjit_handles_unbind(module);
    kjit_variables_revoke_addresses(module);
    return KJIT_OK;
}

// Only an edit can mend a compile error. Anything else may pass, so it still counts as changed.
static kjit_status conclude(struct change *change, kjit_status status) {
    kjit_module *module = change->module;
    bool is_lasting = (status == KJIT_ERROR_COMPILE || status == KJIT_ERROR_TIMEOUT) && change->inputs;
    kjit_image_free(module->failed);
    module->failed = is_lasting ? kjit_image_retain(change->inputs) : NULL;
    return status;
}

const struct change_kind kjit_reload = {plan, fetch, holds, commit, conclude, NULL};

kjit_status kjit_module_reload(kjit_module *module) {
    REQUIRE(module);
    return kjit_change_make((struct change){&kjit_reload, .module = module});
}
