// The module keeps an index from each variable to its address in the oldest image that has it. ptx/redirect.c
// rewrites the template's PTX to read those addresses from a table, which is filled in at the load.
#include "module/update/sharing.h"

#include "base/log.h"
#include "compile/link/device_runtime.h"
#include "compile/options/parts.h"
#include "device/memory.h"
#include "module/variables.h"

// Copies of the variables that take less than this are not worth a second run of the assembler.
enum { SPARE_BYTES = 16 << 10 };

struct module_variable {
    void *address;
    uint64_t size;
};

static kjit_status begin(struct arena *arena, const kjit_image *image, struct sharing *out) {
    struct map listed = {0};
    TRY(kjit_ptx_trace_begin(arena, image->ptx, &out->trace));
    if (!(out->keys = kjit_arena_alloc(arena, out->trace.items.count + 1, sizeof *out->keys)))
        return FAIL_NO_MEMORY();
    for (kjit_global_info *it = image->globals.items; it && it < image->globals.items + image->globals.count;
         it++)
        if (!kjit_map_put(arena, &listed, it->symbol, strlen(it->symbol), it)) return FAIL_NO_MEMORY();
    for (size_t i = 0; i < out->trace.items.count; i++) {
        struct bytes symbol = out->trace.items.items[i].name;
        if (!kjit_ptx_holds_state(&out->trace.items.items[i])) continue;
        const kjit_global_info *info = kjit_map_get(&listed, symbol.data, symbol.size);
        out->keys[i] =
            info ? kjit_variable_key(arena, image, info) : kjit_arena_copy(arena, symbol.data, symbol.size);
        if (!out->keys[i]) return FAIL_NO_MEMORY();
    }
    return KJIT_OK;
}

static const struct module_variable *owner_of(const kjit_module *module, const char *key) {
    return key ? kjit_map_get(&module->generation.variables, key, strlen(key)) : NULL;
}

// Makes the loaded image the owner of the variables that have none. It adds all of them or none.
static kjit_status adopt_variables(kjit_module *module, const struct sharing *sharing,
                                   const struct loaded_image *loaded) {
    struct generation *generation = &module->generation;
    const kjit_device *device = module->device;
    kjit_status status = KJIT_OK;
    size_t count = 0;
    for (; count < sharing->trace.items.count && status == KJIT_OK; count++) {
        const struct ptx_item *item = &sharing->trace.items.items[count];
        if (!sharing->keys[count] || sharing->trace.each[count].is_elsewhere) continue;
        struct module_variable *variable = kjit_arena_alloc(&generation->arena, 1, sizeof *variable);
        const char *key = kjit_arena_string(&generation->arena, sharing->keys[count]),
                   *symbol = kjit_arena_copy(&generation->arena, item->name.data, item->name.size);
        status = variable && key && symbol
                     ? device->backend->global(device->self, loaded->handle, symbol, &variable->address)
                     : FAIL_NO_MEMORY();
        if (status == KJIT_OK) variable->size = item->variable.size;
        if (status == KJIT_OK &&
            !kjit_map_put(&generation->arena, &generation->variables, key, strlen(key), variable))
            status = FAIL_NO_MEMORY();
        // The assembler or the linker may have left out one that nothing uses.
        if (status == KJIT_ERROR_NOT_FOUND) status = KJIT_OK;
    }
    for (size_t i = 0; status != KJIT_OK && i < count; i++)
        if (!sharing->trace.each[i].is_elsewhere && owner_of(module, sharing->keys[i]))
            kjit_map_put(&generation->arena, &generation->variables, sharing->keys[i],
                         strlen(sharing->keys[i]), NULL);
    TRY(status);
    generation->code.taken |= sharing->trace.code.taken;
    generation->code.called |= sharing->trace.code.called;
    return KJIT_OK;
}

kjit_status kjit_sharing_index(kjit_module *module) {
    const struct loaded_image *main = module->main;
    struct arena arena = {0};
    struct sharing sharing;
    if (module->generation.is_indexed) return KJIT_OK;
    if (!main->image->ptx.size && main->image->globals.count)
        return FAIL(KJIT_ERROR_ARGUMENT,
                    "a linked part has only machine code, which cannot be made to share the "
                    "module's variables; list the template in .instantiate");
    kjit_status status = begin(&arena, main->image, &sharing);
    if (status == KJIT_OK) status = kjit_ptx_trace(&arena, &sharing.trace, NULL);
    if (status == KJIT_OK) status = adopt_variables(module, &sharing, main);
    kjit_arena_free(&arena);
    module->generation.is_indexed = status == KJIT_OK;
    return status;
}

static kjit_status check_code_addresses(const kjit_module *module, struct code_addresses own) {
    struct code_addresses others = module->generation.code;
    if (!(own.called && others.taken) && !(own.taken && others.called)) return KJIT_OK;
    return FAIL(
        KJIT_ERROR_ARGUMENT,
        "it and the rest of the module could pass each other a function pointer or an object with virtual "
        "functions, which works only within one compile; list the template in .instantiate");
}

// Gives the bytes of the variables that are elsewhere.
static kjit_status find_owners(const kjit_module *module, struct sharing *sharing, uint64_t *bytes) {
    for (size_t i = 0; i < sharing->trace.items.count; i++) {
        const struct module_variable *owner = owner_of(module, sharing->keys[i]);
        if (!owner) continue;
        if (owner->size != sharing->trace.items.items[i].variable.size)
            return FAIL(KJIT_ERROR_ARGUMENT,
                        "variable %.*s would have another size; list the template in .instantiate",
                        (int)strcspn(sharing->keys[i], " "), sharing->keys[i]);
        sharing->trace.each[i].is_elsewhere = true;
        sharing->addresses[i] = owner->address;
        *bytes += owner->size;
    }
    return KJIT_OK;
}

// Without it the driver assembles the PTX, which needs no toolkit but is not cached by kjit.
static kjit_status assemble(const struct load_request *request, kjit_image *image) {
    struct arena *arena = &image->arena;
    struct load_request assembling = *request;
    struct recipe *recipe = &assembling.recipe;
    kjit_image *assembled;
    *recipe = (struct recipe){request->recipe.name, request->recipe.file_name, .source = image->ptx};
    assembling.headers_from = NULL;
    if (assembling.log == KJIT_LOG_INFO) assembling.log = KJIT_LOG_WARNING;
    TRY(kjit_strings_add(arena, &recipe->roots, ""));
    TRY(kjit_strings_add(arena, &recipe->options, OPTION_ASSEMBLE));
    for (size_t i = 0; i < request->recipe.options.count; i++)
        if (kjit_is_among(kjit_bytes(request->recipe.options.items[i]),
                          OPTION_PTXAS "* --maxrregcount=* --fmad=*"))
            TRY(kjit_strings_add(arena, &recipe->options, request->recipe.options.items[i]));
    kjit_status status = kjit_obtain(&assembling, &assembled);
    if (status == KJIT_ERROR_CANCELLED || status == KJIT_ERROR_OUT_OF_MEMORY || status == KJIT_ERROR_TIMEOUT)
        return status;
    if (status != KJIT_OK) {
        kjit_log(request->log, KJIT_LOG_DEBUG, "leaving the PTX to the driver: %s", kjit_last_error());
        return KJIT_OK;
    }
    image->arch = assembled->arch;
    status = kjit_arena_keep(arena, assembled->cubin, &image->cubin);
    kjit_image_free(assembled);
    return status;
}

// Leaves a borrowed image with only that kernel, and with code of its own.
static kjit_status cut_down(const kjit_module *module, const struct load_request *request,
                            const struct sharing *sharing, const kjit_kernel_info *kernel,
                            kjit_image *image) {
    size_t index = (size_t)(kernel - image->kernels.items);
    image->kernels.items += index;
    image->kernels.count = 1;
    if (image->param_layouts.count) {
        image->param_layouts.items += index;
        image->param_layouts.count = 1;
    }
    image->cubin = (struct bytes){0};
    kjit_status status = kjit_ptx_redirect(&image->arena, &sharing->trace, &image->ptx);
    if (status == KJIT_ERROR_UNSUPPORTED)
        return FAIL(KJIT_ERROR_ARGUMENT,
                    "it cannot share the module's variables, since %s; list the template in .instantiate",
                    kjit_last_error());
    if (status == KJIT_OK && kjit_code_calls_device_runtime(image->ptx))
        return FAIL(KJIT_ERROR_ARGUMENT,
                    "it cannot both share the module's variables and use the device runtime; "
                    "list the template in .instantiate");
    if (status == KJIT_OK && module->device->context && !request->arch.ptx_only)
        status = assemble(request, image);
    kjit_image_seal(image, KJIT_ORIGIN_BUILT);
    return status;
}

kjit_status kjit_sharing_prepare(struct arena *arena, kjit_module *module, const struct load_request *request,
                                 const kjit_kernel_info *kernel, kjit_image **image, struct sharing *out) {
    uint64_t spare_bytes = 0;
    kjit_image *small;
    TRY(begin(arena, *image, out));
    if (!(out->addresses = kjit_arena_alloc(arena, out->trace.items.count + 1, sizeof *out->addresses)))
        return FAIL_NO_MEMORY();
    pthread_mutex_lock(&module->lock);
    kjit_status status = find_owners(module, out, &spare_bytes);
    pthread_mutex_unlock(&module->lock);
    TRY(status);
    TRY(kjit_ptx_trace(arena, &out->trace, kernel->symbol));
    for (size_t i = 0; i < out->trace.items.count; i++)
        if (out->trace.each[i].is_elsewhere && out->trace.each[i].is_live)
            out->addresses[out->trace.each[i].slot] = out->addresses[i];
    if (!out->trace.slot_count && spare_bytes < SPARE_BYTES) return KJIT_OK;
    TRY(kjit_image_borrow(*image, &small));
    status = cut_down(module, request, out, kernel, small);
    kjit_image_free(*image);
    *image = small;
    return status;
}

bool kjit_sharing_holds(const kjit_module *module, const struct sharing *sharing) {
    for (size_t i = 0; i < sharing->trace.items.count; i++)
        if (!sharing->trace.each[i].is_elsewhere && owner_of(module, sharing->keys[i])) return false;
    return true;
}

kjit_status kjit_sharing_join(kjit_module *module, const struct sharing *sharing,
                              const struct loaded_image *loaded) {
    kjit_device *device = module->device;
    void *table;
    TRY(check_code_addresses(module, sharing->trace.code));
    if (sharing->trace.slot_count) {
        TRY(device->backend->global(device->self, loaded->handle, PTX_ADDRESS_TABLE, &table));
        TRY(kjit_memory_write_now(device, table, sharing->addresses,
                                  sharing->trace.slot_count * sizeof *sharing->addresses));
    }
    return adopt_variables(module, sharing, loaded);
}
