// Instantiates a template kernel when it is first asked for.
//
// Each is built as the module's recipe plus that one name, so its cost and its cache entry do not depend on
// the order of launches, and `kjit build --instantiate` prewarms it. It becomes a loaded image of its own,
// and nothing that is loaded changes. sharing.h says how it reaches the module's variables.
#include "base/text.h"
#include "compile/compile.h"
#include "module/names.h"
#include "module/variants/sharing.h"

kjit_status kjit_module_add_late_names(struct arena *arena, const kjit_module *module,
                                       struct recipe *recipe) {
    for (size_t i = 0; i < module->late_names.count; i++)
        TRY(kjit_recipe_instantiate(arena, recipe, module->late_names.items[i]));
    return KJIT_OK;
}

// For a refusal to share the module's variables.
static kjit_status advise(kjit_status status) {
    if (status != KJIT_ERROR_ARGUMENT) return status;
    return FAIL(status, "%s; list the template in .instantiate", kjit_last_error());
}

static kjit_status plan(struct change *change) {
    if (!(change->is_needed = kjit_module_lacks_template(change->module, change->name))) return KJIT_OK;
    TRY(advise(kjit_variant_plan(change)));
    return kjit_recipe_instantiate(&change->arena, &change->request.recipe, change->name);
}

static kjit_status fetch(struct change *change) {
    const kjit_kernel_info *kernel;
    TRY(kjit_variant_obtain(change));
    const kjit_image *late = change->image;
    TRY(kjit_match_kernel(late, change->name, &kernel));
    if (!kernel) return FAIL(KJIT_ERROR_NOT_FOUND, "it is not a __global__ function");
    return advise(kjit_sharing_prepare(change, kernel));
}

static bool holds(const struct change *change) {
    const kjit_module *module = change->module;
    for (size_t i = change->late_count; i < module->late_names.count; i++)
        if (kjit_names_equal(module->late_names.items[i], change->name)) return false;
    return kjit_sharing_holds(module, change->sharing);
}

static kjit_status commit(struct change *change, struct loaded_image *loaded) {
    kjit_module *module = change->module;
    TRY(kjit_strings_add(&module->arena, &module->late_names,
                         kjit_arena_string(&module->arena, change->name)));
    kjit_status status = kjit_sharing_join(module, change->sharing, loaded);
    if (status != KJIT_OK) module->late_names.count--;
    return advise(status);
}

static kjit_status conclude(struct change *change, kjit_status status) {
    if (status == KJIT_OK) return KJIT_OK;
    return FAIL(status, "cannot instantiate %s in module %s: %s", change->name,
                change->module->main->image->recipe.name, kjit_last_error());
}

const struct change_kind kjit_instantiation = {plan, fetch, holds, commit, conclude, NULL};
