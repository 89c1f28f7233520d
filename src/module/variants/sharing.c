// The module keeps an index from each variable to its address in the oldest image that has it. ptx/redirect.c
// rewrites the variant's PTX to read those addresses from a table, which is filled in at the load.
#include "module/variants/sharing.h"

#include "base/log.h"
#include "cache/inputs.h"
#include "compile/link/link.h"
#include "compile/options/parts.h"
#include "device/memory.h"
#include "image/host_options.h"
#include "module/variables.h"
#include "module/variants/copies.h"

// Copies of the variables that take less than this are not worth a second run of the assembler.
enum { SPARE_BYTES = 16 << 10 };

struct module_variable {
    void *address; // NULL where the driver cannot give it.
    uint64_t size;
};

// The joined PTX calls the second "name$PART". In the cubin both have the same name.
static void find_twins(struct sharing *sharing) {
    const struct ptx_trace *trace = &sharing->trace;
    for (size_t i = 0; i < trace->items.count; i++) {
        struct bytes name = trace->items.items[i].name;
        const char *mark = sharing->keys[i] ? memrchr(name.data, '$', name.size) : NULL;
        const struct traced_item *first =
            mark ? kjit_map_get(&trace->by_name, name.data, (size_t)(mark - name.data)) : NULL;
        if (first) sharing->has_twin[i] = sharing->has_twin[first - trace->each] = true;
    }
}

static kjit_status begin(struct arena *arena, const kjit_image *image, struct sharing *out) {
    struct map listed = {0};
    TRY(kjit_ptx_trace_begin(arena, image->ptx, &out->trace));
    out->keys = kjit_arena_alloc(arena, out->trace.items.count + 1, sizeof *out->keys);
    out->is_writable = kjit_arena_alloc(arena, out->trace.items.count + 1, sizeof *out->is_writable);
    out->has_twin = kjit_arena_alloc(arena, out->trace.items.count + 1, sizeof *out->has_twin);
    if (!out->keys || !out->is_writable || !out->has_twin) return FAIL_NO_MEMORY();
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
        out->is_writable[i] = info && !(info->address_type.flags & KJIT_TYPE_CONST);
    }
    find_twins(out);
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
        // Link-time optimisation may have renamed or split one that code uses.
        bool is_hidden = sharing->has_twin[count] ||
                         (status == KJIT_ERROR_NOT_FOUND && sharing->trace.each[count].is_used &&
                          kjit_recipe_option(&loaded->image->recipe, OPTION_LTO));
        if (is_hidden && (status == KJIT_OK || status == KJIT_ERROR_NOT_FOUND)) {
            variable->address = NULL;
            status = KJIT_OK;
        }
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

static kjit_status index_variables(kjit_module *module) {
    const struct loaded_image *main = module->main;
    struct arena arena = {0};
    struct sharing sharing;
    if (module->generation.is_indexed) return KJIT_OK;
    if (!main->image->ptx.size && main->image->globals.count)
        return FAIL(KJIT_ERROR_ARGUMENT,
                    "a linked part has only machine code, which cannot be made to share the "
                    "module's variables");
    kjit_status status = begin(&arena, main->image, &sharing);
    if (status == KJIT_OK) status = kjit_ptx_trace(&arena, &sharing.trace, NULL);
    if (status == KJIT_OK) status = adopt_variables(module, &sharing, main);
    kjit_arena_free(&arena);
    module->generation.is_indexed = status == KJIT_OK;
    return status;
}

kjit_status kjit_variant_plan(struct change *change) {
    kjit_module *module = change->module;
    struct load_request *request = &change->request;
    TRY(index_variables(module));
    request->with_source = false;
    change->inputs = kjit_image_retain(module->main->image);
    if (!(change->sharing = kjit_arena_alloc(&change->arena, 1, sizeof *change->sharing)))
        return FAIL_NO_MEMORY();
    return kjit_recipe_copy(&change->arena, &module->request.recipe, &request->recipe);
}

// Where the headers on disk have changed since, keep to the old: the kernels must agree with each other.
static bool turn_to_old_headers(struct change *change) {
    if (change->request.headers_from || !kjit_image_outdated(change->inputs)) return false;
    change->request.headers_from = change->inputs;
    return true;
}

kjit_status kjit_variant_obtain(struct change *change) {
    (void)turn_to_old_headers(change);
    // A header may be edited during the compile.
    do {
        kjit_image *image;
        kjit_image_free(change->image);
        change->image = NULL;
        TRY(kjit_obtain(&change->request, &image));
        change->image = image;
    } while (turn_to_old_headers(change));
    const struct choice *then = &change->inputs->choice;
    const char *native = then->compiler == COMPILER_NVCC ? kjit_native_option(&change->inputs->recipe) : NULL;
    if (!native || kjit_digest_equal(then->nvcc_id, change->image->choice.nvcc_id)) return KJIT_OK;
    return FAIL(
        KJIT_ERROR_UNSUPPORTED,
        "the module was built with %s on another CPU or by another nvcc, so its macros may differ here; "
        "name the CPU, or list templates in .instantiate",
        native);
}

static kjit_status check_code_addresses(const kjit_module *module, struct code_addresses own) {
    struct code_addresses others = module->generation.code;
    if (!(own.called && others.taken) && !(own.taken && others.called)) return KJIT_OK;
    return FAIL(
        KJIT_ERROR_ARGUMENT,
        "it and the rest of the module could pass each other a function pointer or an object with virtual "
        "functions, which works only within one compile");
}

static kjit_status find_owners(const kjit_module *module, struct sharing *sharing) {
    for (size_t i = 0; i < sharing->trace.items.count; i++) {
        const struct module_variable *owner = owner_of(module, sharing->keys[i]);
        if (!owner) continue;
        if (owner->size != sharing->trace.items.items[i].variable.size)
            return FAIL(KJIT_ERROR_ARGUMENT, "variable %.*s would have another size",
                        (int)strcspn(sharing->keys[i], " "), sharing->keys[i]);
        sharing->trace.each[i].is_elsewhere = true;
        sharing->addresses[i] = owner->address;
    }
    return KJIT_OK;
}

static kjit_status check_reach(const struct sharing *sharing) {
    const struct ptx_trace *trace = &sharing->trace;
    if (sharing->is_specialised && trace->identity) return FAIL(KJIT_ERROR_ARGUMENT, "%s", trace->identity);
    for (size_t i = 0; i < trace->items.count; i++)
        if (trace->each[i].is_live && trace->each[i].is_elsewhere && !sharing->addresses[i])
            return FAIL(KJIT_ERROR_ARGUMENT,
                        "it cannot share variable %.*s, which linking has hidden or given a namesake",
                        (int)strcspn(sharing->keys[i], " "), sharing->keys[i]);
    return KJIT_OK;
}

// Leaves a borrowed image with only that kernel, and with code of its own.
static kjit_status cut_down(const kjit_module *module, const struct load_request *request,
                            const struct sharing *sharing, const kjit_kernel_info *kernel,
                            kjit_image *image) {
    kjit_image_keep_kernel(image, kernel);
    image->cubin = (struct bytes){0};
    kjit_status status = kjit_ptx_redirect(&image->arena, &sharing->trace, &image->ptx);
    if (status == KJIT_ERROR_UNSUPPORTED)
        return FAIL(KJIT_ERROR_ARGUMENT, "it cannot share the module's variables, since %s",
                    kjit_last_error());
    if (status == KJIT_OK && kjit_code_calls_device_runtime(image->ptx))
        return FAIL(KJIT_ERROR_ARGUMENT, "it uses the device runtime, and so cannot %s",
                    sharing->is_edited ? "be specialised in its PTX" : "share the module's variables");
    // The emulator needs no cubin, but a cache that is filled on it should serve a GPU.
    if (status == KJIT_OK && (module->device->context || sharing->is_specialised) && !request->arch.ptx_only)
        status = kjit_assemble_image(request, sharing->is_specialised, image);
    kjit_image_seal(image, KJIT_ORIGIN_BUILT);
    return status;
}

void kjit_image_keep_kernel(kjit_image *image, const kjit_kernel_info *kernel) {
    size_t index = (size_t)(kernel - image->kernels.items);
    image->kernels.items += index;
    image->kernels.count = 1;
    if (image->param_layouts.count) {
        image->param_layouts.items += index;
        image->param_layouts.count = 1;
    }
}

static bool needs_cutting(const struct sharing *sharing) {
    uint64_t spare_bytes = 0;
    for (size_t i = 0; i < sharing->trace.items.count; i++)
        if (sharing->trace.each[i].is_elsewhere && !sharing->trace.each[i].is_copied)
            spare_bytes += sharing->trace.items.items[i].variable.size;
    return sharing->is_edited || sharing->trace.slot_count || spare_bytes >= SPARE_BYTES;
}

kjit_status kjit_sharing_prepare(struct change *change, const kjit_kernel_info *kernel) {
    struct arena *arena = &change->arena;
    kjit_module *module = change->module;
    struct sharing *sharing = change->sharing;
    kjit_image *small;
    TRY(begin(arena, change->image, sharing));
    if (!(sharing->addresses =
              kjit_arena_alloc(arena, sharing->trace.items.count + 1, sizeof *sharing->addresses)))
        return FAIL_NO_MEMORY();
    pthread_mutex_lock(&module->lock);
    kjit_status status = find_owners(module, sharing);
    pthread_mutex_unlock(&module->lock);
    TRY(status);
    sharing->whole = change->image;
    sharing->trace.copies_nothing = sharing->copies_nothing;
    TRY(kjit_ptx_trace(arena, &sharing->trace, kernel->symbol));
    TRY(check_reach(sharing));
    if (!needs_cutting(sharing)) return KJIT_OK;
    TRY(kjit_image_borrow(change->image, &small));
    status = cut_down(module, &change->request, sharing, kernel, small);
    kjit_image_free(change->image);
    change->image = small;
    return status;
}

bool kjit_sharing_holds(const kjit_module *module, const struct sharing *sharing) {
    for (size_t i = 0; i < sharing->trace.items.count; i++)
        if (!sharing->trace.each[i].is_elsewhere && owner_of(module, sharing->keys[i])) return false;
    return true;
}

static kjit_status fill_table(kjit_device *device, const struct sharing *sharing,
                              struct loaded_image *loaded) {
    const struct ptx_trace *trace = &sharing->trace;
    void *table, **slots = kjit_arena_alloc(&loaded->arena, trace->slot_count, sizeof *slots);
    if (!slots) return FAIL_NO_MEMORY();
    for (size_t i = 0; i < trace->items.count; i++)
        if (trace->each[i].is_redirected) slots[trace->each[i].slot] = sharing->addresses[i];
    TRY(device->backend->global(device->self, loaded->handle, PTX_ADDRESS_TABLE, &table));
    return kjit_memory_write_now(device, table, slots, trace->slot_count * sizeof *slots);
}

kjit_status kjit_sharing_join(kjit_module *module, const struct sharing *sharing,
                              struct loaded_image *loaded) {
    const struct ptx_trace *trace = &sharing->trace;
    TRY(check_code_addresses(module, trace->code));
    if (trace->slot_count) TRY(fill_table(module->device, sharing, loaded));
    for (size_t i = 0; i < trace->items.count; i++)
        if (trace->each[i].is_copied)
            TRY(kjit_copies_add(module, loaded, trace->items.items[i].name,
                                (struct variable_copy){sharing->addresses[i],
                                                       .size = trace->items.items[i].variable.size,
                                                       .is_writable = sharing->is_writable[i]}));
    TRY(adopt_variables(module, sharing, loaded));
    loaded->whole = sharing->whole;
    loaded->family = module->main->family;
    loaded->older = module->newest;
    module->newest = loaded;
    return KJIT_OK;
}
