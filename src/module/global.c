// Reads and writes `__device__` and `__constant__` variables by name.
#include "module/global.h"

#include "base/types.h"
#include "device/memory.h"
#include "module/names.h"

#include <inttypes.h>
#include <string.h>

static const kjit_global_info *with_symbol(const kjit_image *image, const char *symbol) {
    for (size_t i = 0; i < image->globals.count; i++)
        if (strcmp(image->globals.items[i].symbol, symbol) == 0) return &image->globals.items[i];
    return NULL;
}

static kjit_status address_in(const kjit_module *module, const struct part *part, const char *symbol,
                              char **out) {
    void *address = NULL;
    kjit_status status =
        module->device->backend->global(module->device->self, part->handle, symbol, &address);
    *out = address;
    return status;
}

static bool was_written(const kjit_module *module, const char *symbol) {
    for (size_t i = 0; i < module->written.count; i++)
        if (strcmp(module->written.items[i], symbol) == 0) return true;
    return false;
}

// Whether the newest part has the main part's variable `old`, at the same size.
static bool survives(const kjit_module *module, const kjit_global_info *old) {
    const kjit_global_info *fresh = old ? with_symbol(module->newest->image, old->symbol) : NULL;
    return fresh && fresh->size == old->size;
}

// A variable that starts afresh no longer holds what the host wrote, so the next reload must not keep it.
static void forget_lost_writes(kjit_module *module) {
    size_t kept = 0;
    for (size_t i = 0; i < module->written.count; i++)
        if (survives(module, with_symbol(module->main->image, module->written.items[i])))
            module->written.items[kept++] = module->written.items[i];
    module->written.count = kept;
}

static kjit_status carry(const kjit_module *module, enum carry which) {
    const kjit_device *device = module->device;
    const kjit_image *image = module->main->image;
    bool waited = false;
    for (size_t i = 0; i < image->globals.count; i++) {
        const kjit_global_info *old = &image->globals.items[i];
        if (!survives(module, old) || (which == CARRY_HOST_WRITTEN && !was_written(module, old->symbol)))
            continue;
        // Kernels on any stream may be writing it now, and may read the new one next.
        if (!waited) TRY(kjit_synchronize(module->device));
        waited = true;
        char *from, *to;
        TRY(address_in(module, module->main, old->symbol, &from));
        TRY(address_in(module, module->newest, old->symbol, &to));
        TRY(device->backend->copy(
            device->self, &(struct copy){.to = to, .from = from, .width = old->size, .rows = 1}, NULL));
    }
    return waited ? kjit_synchronize(module->device) : KJIT_OK;
}

kjit_status kjit_module_swap_carrying(kjit_module *module, enum carry which) {
    kjit_status status = carry(module, which);
    if (status != KJIT_OK) {
        kjit_module_drop_part(module);
        return status;
    }
    forget_lost_writes(module);
    // A graph would go on running the old code, or on the old variables. With neither it is still right.
    if (which == CARRY_HOST_WRITTEN || module->main->image->globals.count)
        for (const struct part *part = module->newest->older; part; part = part->older)
            kjit_graphs_lose_module(part->handle);
    kjit_module_swap(module);
    return KJIT_OK;
}

static kjit_status find(const kjit_module *module, const char *name, const kjit_global_info **out,
                        char **address) {
    const kjit_image *image = module->main->image;
    struct nearest nearest = {.wanted = name};
    const kjit_global_info *found = NULL;
    for (size_t i = 0; i < image->globals.count; i++) {
        const kjit_global_info *global = &image->globals.items[i];
        if (!kjit_names_equal(global->name, name)) continue;
        if (found)
            return FAIL(KJIT_ERROR_ARGUMENT, "variable \"%s\" is ambiguous in module %s; name %s or %s", name,
                        image->recipe.name, found->symbol, global->symbol);
        found = global;
    }
    if (found || (found = with_symbol(image, name))) {
        *out = found;
        return address_in(module, module->main, found->symbol, address);
    }
    for (size_t i = 0; i < image->globals.count; i++)
        kjit_nearest_offer(&nearest, image->globals.items[i].name);
    kjit_nearest_fail(&nearest, "variable", image->recipe.name);
    return KJIT_ERROR_NOT_FOUND;
}

// Elements of a variable, and the host memory that they go to or come from.
struct transfer {
    const char *name;
    int64_t first;
    size_t count, element_size;
    void *to;
    const void *from;
};

static kjit_status check_range(const kjit_global_info *global, const struct transfer *t) {
    size_t fit = global->size / t->element_size;
    if (t->first == KJIT_WHOLE) {
        if (t->count == fit && fit * t->element_size == global->size) return KJIT_OK;
        return FAIL(KJIT_ERROR_ARGUMENT, "variable %s has %zu bytes, but the copy has %zu element%s of %zu",
                    global->name, global->size, t->count, t->count == 1 ? "" : "s", t->element_size);
    }
    if (t->first >= 0 && (size_t)t->first <= fit && t->count <= fit - (size_t)t->first) return KJIT_OK;
    return FAIL(
        KJIT_ERROR_ARGUMENT,
        "variable %s has %zu bytes, or %zu elements of %zu, but the copy has %zu from element %" PRId64 " on",
        global->name, global->size, fit, t->element_size, t->count, t->first);
}

static kjit_status transfer_locked(kjit_module *module, const struct transfer *t) {
    const kjit_global_info *global;
    char *address;
    TRY(find(module, t->name, &global, &address));
    TRY(check_range(global, t));
    if (t->count == 0) return KJIT_OK;
    if (!t->to && !t->from)
        return FAIL(KJIT_ERROR_ARGUMENT, "the memory to copy variable %s with is NULL", global->name);
    if (t->first != KJIT_WHOLE) address += (size_t)t->first * t->element_size;
    TRY(kjit_device_not_recording(module->device, "read or write a variable"));
    // Noted first, since that can fail and the copy cannot be undone.
    bool first_write = t->from && !was_written(module, global->symbol);
    if (first_write && !PUSH(&module->arena, &module->written, global->symbol)) return FAIL_NO_MEMORY();
    kjit_status status = kjit_copy(module->device, t->to ? t->to : address, t->from ? t->from : address,
                                   t->count * t->element_size);
    if (status != KJIT_OK && first_write) module->written.count--;
    return status;
}

// Holds the lock throughout, so that a swap cannot lose a write.
static kjit_status transfer(kjit_module *module, struct transfer t) {
    pthread_mutex_lock(&module->lock);
    kjit_status status = transfer_locked(module, &t);
    pthread_mutex_unlock(&module->lock);
    return status;
}

kjit_status kjit_global_write_typed(kjit_module *module, const char *name, int64_t first, kjit_pointer from,
                                    size_t count) {
    REQUIRE(module);
    REQUIRE(name);
    return transfer(
        module, (struct transfer){name, first, count, kjit_element_size(from.type), .from = from.address});
}

kjit_status kjit_global_read_typed(kjit_module *module, const char *name, int64_t first, kjit_pointer to,
                                   size_t count) {
    REQUIRE(module);
    REQUIRE(name);
    if (to.type.flags & KJIT_TYPE_CONST)
        return FAIL(KJIT_ERROR_ARGUMENT, "cannot read variable %s into %s, which cannot be written", name,
                    kjit_type_spell(to.type).text);
    return transfer(
        module, (struct transfer){name, first, count, kjit_element_size(to.type), .to = (void *)to.address});
}

static kjit_status give_address(kjit_module *module, const char *name, void **out, kjit_type type,
                                size_t *size) {
    const kjit_global_info *global;
    char *address;
    TRY(find(module, name, &global, &address));
    if (global->size % kjit_element_size(type))
        return FAIL(KJIT_ERROR_ARGUMENT, "variable %s has %zu bytes, but the pointer is %s", global->name,
                    global->size, kjit_type_spell(type).text);
    module->address_given = true;
    kjit_variable_write(out, address);
    if (size) *size = global->size;
    return KJIT_OK;
}

kjit_status kjit_global_address_typed(kjit_module *module, const char *name, void **out, kjit_type type,
                                      size_t *size) {
    REQUIRE(out);
    kjit_variable_write(out, NULL);
    REQUIRE(module);
    REQUIRE(name);
    pthread_mutex_lock(&module->lock);
    kjit_status status = give_address(module, name, out, type, size);
    pthread_mutex_unlock(&module->lock);
    return status;
}
