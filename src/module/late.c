// Instantiates a template kernel when it is first asked for.
//
// Each is built as the module's recipe plus that one name, so its cache entry does not depend on the order
// of launches, and `kjit build --instantiate` prewarms it. But each part has its own copy of the variables.
// So a module with variables is built again with all its templates, and their values move to the new part.
#include "cache/inputs.h"
#include "compile/compile.h"
#include "module/global.h"
#include "ptx/items.h"

#include <string.h>

// Adds a part for the module's recipe and `name`, and with `all` the names before it too.
static kjit_status add_part_with(kjit_module *module, const char *name, bool all) {
    struct arena scratch = {0};
    struct load_request request = module->request;
    // Where the headers on disk have changed since, keep to the old: the kernels must agree with each other.
    const kjit_image *main = module->main->image;
    if (!request.headers_from && kjit_image_outdated(main)) request.headers_from = main;
    kjit_status status = kjit_recipe_instantiate(&scratch, &request.recipe, name);
    if (status == KJIT_OK && all) status = kjit_module_add_late_names(&scratch, module, &request.recipe);
    if (status == KJIT_OK) status = kjit_module_obtain_part(module, &request);
    kjit_arena_free(&scratch);
    TRY(status);
    const kjit_kernel_info *kernel;
    const kjit_image *late = module->newest->image;
    status = kjit_match_kernel(late, name, &kernel);
    if (status == KJIT_OK && late->choice.compiler == COMPILER_NVCC &&
        strcmp(main->info.compiler_reason, REASON_TESTS_NVRTC) == 0)
        status = FAIL(KJIT_ERROR_COMPILE,
                      "only nvcc compiles it (%s), and the rest of the module is NVRTC's reading of a "
                      "source that tests __CUDACC_RTC__; list the template in .instantiate",
                      late->choice.reason);
    if (status == KJIT_OK && !kernel) status = FAIL(KJIT_ERROR_NOT_FOUND, "it is not a __global__ function");
    if (status != KJIT_OK) kjit_module_drop_part(module);
    return status;
}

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

static kjit_status instantiate(kjit_module *module, const char *name) {
    bool had_variables = module->main->image->globals.count > 0;
    if (had_variables) TRY(kjit_device_not_recording(module->device, "move its variables"));
    TRY(check_movable(module));
    TRY(add_part_with(module, name, had_variables));
    if (!had_variables && module->newest->image->globals.count == 0) return KJIT_OK;
    if (!had_variables && module->late_names.count) {
        // The swap retires the earlier templates' parts, and their handles must not come to need a compile.
        kjit_module_drop_part(module);
        TRY(add_part_with(module, name, true));
    }
    return kjit_module_swap_carrying(module, CARRY_ALL);
}

kjit_status kjit_module_instantiate(kjit_module *module, const char *name) {
    // Room for the name comes first, so that nothing can fail once the part is in use.
    const char *kept = kjit_arena_string(&module->arena, name);
    if (!kept || !PUSH(&module->arena, &module->late_names, kept)) return FAIL_NO_MEMORY();
    module->late_names.count--;
    kjit_status status = instantiate(module, name);
    if (status != KJIT_OK)
        return FAIL(status, "cannot instantiate %s in module %s: %s", name, module->main->image->recipe.name,
                    kjit_last_error());
    module->late_names.count++;
    return KJIT_OK;
}
