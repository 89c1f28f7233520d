// Instantiates a template kernel when it is first asked for.
//
// Each is built as the module's recipe plus that one name, so its cost and its cache entry do not depend on
// the order of launches, and `kjit build --instantiate` prewarms it. It becomes a loaded image of its own,
// and nothing that is loaded changes. sharing.h says how it reaches the module's variables.
#include "base/text.h"
#include "cache/inputs.h"
#include "compile/compile.h"
#include "module/names.h"
#include "module/update/change.h"
#include "module/update/sharing.h"

kjit_status kjit_module_add_late_names(struct arena *arena, const kjit_module *module,
                                       struct recipe *recipe) {
    for (size_t i = 0; i < module->late_names.count; i++)
        TRY(kjit_recipe_instantiate(arena, recipe, module->late_names.items[i]));
    return KJIT_OK;
}

static kjit_status plan(struct change *change) {
    kjit_module *module = change->module;
    struct load_request *request = &change->request;
    if (!(change->is_needed = kjit_module_lacks_template(module, change->name))) return KJIT_OK;
    TRY(kjit_sharing_index(module));
    request->with_source = false;
    change->inputs = kjit_image_retain(module->main->image);
    // Where the headers on disk have changed since, keep to the old: the kernels must agree with each other.
    if (!request->headers_from && kjit_image_outdated(change->inputs)) request->headers_from = change->inputs;
    TRY(kjit_recipe_copy(&change->arena, &module->request.recipe, &request->recipe));
    return kjit_recipe_instantiate(&change->arena, &request->recipe, change->name);
}

static kjit_status fetch(struct change *change) {
    const kjit_kernel_info *kernel;
    TRY(kjit_obtain(&change->request, &change->image));
    // A header may have been edited since the plan was made.
    if (!change->request.headers_from && kjit_image_outdated(change->inputs)) {
        kjit_image_free(change->image);
        kjit_image *again;
        change->image = NULL;
        change->request.headers_from = change->inputs;
        TRY(kjit_obtain(&change->request, &again));
        change->image = again;
    }
    const kjit_image *late = change->image;
    TRY(kjit_match_kernel(late, change->name, &kernel));
    if (late->choice.compiler == COMPILER_NVCC &&
        strcmp(change->inputs->info.compiler_reason, REASON_TESTS_NVRTC) == 0)
        return FAIL(KJIT_ERROR_COMPILE,
                    "only nvcc compiles it (%s), and the rest of the module is NVRTC's reading of a "
                    "source that tests __CUDACC_RTC__; list the template in .instantiate",
                    late->choice.reason);
    if (!kernel) return FAIL(KJIT_ERROR_NOT_FOUND, "it is not a __global__ function");
    if (!(change->sharing = kjit_arena_alloc(&change->arena, 1, sizeof *change->sharing)))
        return FAIL_NO_MEMORY();
    return kjit_sharing_prepare(&change->arena, change->module, &change->request, kernel, &change->image,
                                change->sharing);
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
    if (status != KJIT_OK) {
        module->late_names.count--;
        return status;
    }
    loaded->family = module->main->family;
    loaded->older = module->newest;
    module->newest = loaded;
    return KJIT_OK;
}

static kjit_status conclude(struct change *change, kjit_status status) {
    if (status == KJIT_OK) return KJIT_OK;
    return FAIL(status, "cannot instantiate %s in module %s: %s", change->name,
                change->module->main->image->recipe.name, kjit_last_error());
}

const struct change_kind kjit_instantiation = {plan, fetch, holds, commit, conclude};
