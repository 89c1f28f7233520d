// Instantiates a template kernel when it is first asked for.
//
// Each is built as the module's recipe plus that one name, so its cache entry does not depend on the order
// of launches, and `kjit build --instantiate` prewarms it. But each part has its own copy of the variables.
// So a module with variables is built again with all its templates, and their values move to the new part.
#include "cache/inputs.h"
#include "compile/compile.h"
#include "module/global.h"

#include <string.h>

// Adds a part for the module's recipe and `name`, and with `all` the names before it too.
static kjit_status add_part_with(kjit_module *module, const char *name, bool all) {
    struct arena scratch = {0};
    struct order order = module->order;
    // Where the headers on disk have changed since, keep to the old: the kernels must agree with each other.
    const kjit_image *main = module->main->image;
    if (!order.headers_from && kjit_image_outdated(main)) order.headers_from = main;
    kjit_status status = kjit_recipe_instantiate(&scratch, &order.recipe, name);
    if (status == KJIT_OK && all) status = kjit_module_add_late_names(&scratch, module, &order.recipe);
    if (status == KJIT_OK) status = kjit_module_obtain_part(module, &order);
    kjit_arena_free(&scratch);
    TRY(status);
    const kjit_kernel_info *kernel;
    status = kjit_match_kernel(module->newest->image, name, &kernel);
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

// Whether the variable's initial value holds an address, which would be the wrong part's once it had moved.
static bool starts_with_address(const kjit_image *image, const char *symbol) {
    size_t length = strlen(symbol);
    for (const char *at = image->info.ptx; (at = strstr(at, symbol)); at += length) {
        const char *rest = at + length + strspn(at + length, "[]0123456789 ");
        if (at == image->info.ptx || at[-1] != ' ' || *rest != '=') continue;
        // Numbers begin with a digit, so a word that does not is a symbol or `generic`.
        for (rest++; *rest && *rest != ';'; rest += strcspn(rest, " {},(;")) {
            rest += strspn(rest, " {},(-");
            if (*rest != ';' && (*rest < '0' || *rest > '9')) return true;
        }
    }
    return false;
}

static kjit_status check_movable(const kjit_module *module) {
    const kjit_image *image = module->main->image;
    if (module->address_given)
        return FAIL(KJIT_ERROR_ARGUMENT, "that would move its variables, and kjit_global_address has given "
                                         "out the address of one; list the template in .instantiate");
    for (size_t i = 0; i < image->globals.count; i++)
        if (starts_with_address(image, image->globals.items[i].symbol))
            return FAIL(
                KJIT_ERROR_ARGUMENT,
                "that would move its variables, and %s holds an address; list the template in .instantiate",
                image->globals.items[i].name);
    return KJIT_OK;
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
