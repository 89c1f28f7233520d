// Swaps in a module's edited source.
#include "cache/inputs.h"
#include "compile/compile.h"
#include "module/change.h"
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

// Many editors empty a file before they write it, and an empty file compiles.
static kjit_status check_not_emptied(const kjit_module *module) {
    const kjit_image *fresh = module->newest->image;
    if (fresh->kernels.count || !module->main->image->kernels.count) return KJIT_OK;
    return FAIL(KJIT_ERROR_COMPILE, "module %s keeps its old code, since the new has no kernel\n%s",
                fresh->info.name, fresh->info.log);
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

static bool holds(struct change *change) {
    return change->late_count == change->module->late_names.count;
}

static kjit_status commit(struct change *change) {
    kjit_module *module = change->module;
    struct recipe kept;
    kjit_status status = check_not_emptied(module);
    if (status == KJIT_OK) status = kjit_device_not_recording(module->device, "reload a module");
    if (status == KJIT_OK) status = kjit_recipe_copy(&module->arena, &change->reread, &kept);
    if (status != KJIT_OK) {
        kjit_module_drop_part(module);
        return status;
    }
    TRY(kjit_module_swap_carrying(module, CARRY_HOST_WRITTEN));
    module->request.recipe = kept;
    module->address_given = false;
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

const struct change_kind kjit_reload = {plan, holds, commit, conclude};

kjit_status kjit_module_reload(kjit_module *module) {
    REQUIRE(module);
    return kjit_change_make((struct change){&kjit_reload, .module = module});
}
