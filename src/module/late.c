// Instantiates a template kernel when it is first asked for.
//
// Each is built as the module's recipe plus that one name, so its cache entry does not depend on the order
// of launches, and `kjit build --instantiate` prewarms it. But each part has its own copy of the variables.
// So a module with variables is built again with all its templates, and their values move to the new part.
#include "base/text.h"
#include "cache/inputs.h"
#include "compile/compile.h"
#include "module/change.h"
#include "module/global.h"
#include "module/names.h"
#include "ptx/items.h"

#include <string.h>

kjit_status kjit_module_add_late_names(struct arena *arena, const kjit_module *module,
                                       struct recipe *recipe) {
    for (size_t i = 0; i < module->late_names.count; i++)
        TRY(kjit_recipe_instantiate(arena, recipe, module->late_names.items[i]));
    return KJIT_OK;
}

// A variable whose initial value holds an address would hold the wrong part's once it had moved.
static kjit_status refuse_addresses(struct arena *arena, const kjit_image *image) {
    struct ptx_items items;
    TRY(kjit_ptx_read(arena, image->ptx, &items));
    for (const struct ptx_item *item = items.items; item && item < items.items + items.count; item++) {
        if (!kjit_ptx_is_global(item) || !kjit_ptx_initial_address(item).size) continue;
        for (size_t i = 0; i < image->globals.count; i++)
            if (bytes_are(item->name, image->globals.items[i].symbol))
                return FAIL(KJIT_ERROR_ARGUMENT,
                            "that would move its variables, and %s holds an address; list the template in "
                            ".instantiate",
                            image->globals.items[i].name);
    }
    return KJIT_OK;
}

static kjit_status check_movable(const kjit_module *module) {
    if (module->address_given)
        return FAIL(KJIT_ERROR_ARGUMENT, "that would move its variables, and kjit_global_address has given "
                                         "out the address of one; list the template in .instantiate");
    struct arena arena = {0};
    kjit_status status = refuse_addresses(&arena, module->main->image);
    kjit_arena_free(&arena);
    return status;
}

static kjit_status check_allowed(const kjit_module *module) {
    if (module->main->image->globals.count)
        TRY(kjit_device_not_recording(module->device, "move its variables"));
    return check_movable(module);
}

static kjit_status plan(struct change *change) {
    const kjit_module *module = change->module;
    struct load_request *request = &change->request;
    if (!(change->is_needed = kjit_module_lacks_template(module, change->name))) return KJIT_OK;
    TRY(check_allowed(module));
    // Where the headers on disk have changed since, keep to the old: the kernels must agree with each other.
    const kjit_image *main = module->main->image;
    if (!request->headers_from && kjit_image_outdated(main)) request->headers_from = main;
    TRY(kjit_recipe_instantiate(&change->arena, &request->recipe, change->name));
    change->with_the_rest |= main->globals.count > 0;
    return change->with_the_rest ? kjit_module_add_late_names(&change->arena, module, &request->recipe)
                                 : KJIT_OK;
}

// A part with variables retires the earlier templates' parts, and their handles must not come to need a
// compile.
static bool holds(struct change *change) {
    const kjit_module *module = change->module;
    size_t built_with = change->with_the_rest ? change->late_count : 0;
    bool moves = module->main->image->globals.count || change->image->globals.count;
    for (size_t i = change->late_count; i < module->late_names.count; i++)
        if (kjit_names_equal(module->late_names.items[i], change->name)) return false;
    change->with_the_rest |= moves && built_with != module->late_names.count;
    return !moves || built_with == module->late_names.count;
}

static kjit_status check_part(const kjit_module *module, const char *name) {
    const kjit_kernel_info *kernel;
    const kjit_image *late = module->newest->image;
    TRY(check_allowed(module));
    TRY(kjit_match_kernel(late, name, &kernel));
    if (late->choice.compiler == COMPILER_NVCC &&
        strcmp(module->main->image->info.compiler_reason, REASON_TESTS_NVRTC) == 0)
        return FAIL(KJIT_ERROR_COMPILE,
                    "only nvcc compiles it (%s), and the rest of the module is NVRTC's reading of a "
                    "source that tests __CUDACC_RTC__; list the template in .instantiate",
                    late->choice.reason);
    return kernel ? KJIT_OK : FAIL(KJIT_ERROR_NOT_FOUND, "it is not a __global__ function");
}

static kjit_status commit(struct change *change) {
    kjit_module *module = change->module;
    kjit_status status = check_part(module, change->name);
    if (status == KJIT_OK)
        status = kjit_strings_add(&module->arena, &module->late_names,
                                  kjit_arena_string(&module->arena, change->name));
    if (status != KJIT_OK) {
        kjit_module_drop_part(module);
        return status;
    }
    if (module->main->image->globals.count || change->image->globals.count)
        status = kjit_module_swap_carrying(module, CARRY_ALL);
    if (status != KJIT_OK) module->late_names.count--;
    return status;
}

static kjit_status conclude(struct change *change, kjit_status status) {
    if (status == KJIT_OK) return KJIT_OK;
    return FAIL(status, "cannot instantiate %s in module %s: %s", change->name,
                change->module->main->image->recipe.name, kjit_last_error());
}

const struct change_kind kjit_instantiation = {plan, holds, commit, conclude};
