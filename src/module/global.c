// Reads and writes `__device__` and `__constant__` variables by name, with their types checked.
#include "base/text.h"
#include "base/types/types.h"
#include "device/memory.h"
#include "module/variants/copies.h"

#include <inttypes.h>

// Elements of a variable, and the host memory that they go to or come from.
struct transfer {
    const char *name;
    int64_t first;
    size_t count;
    kjit_type type;
    void *to;
    const void *from;
};

static kjit_status find_range(const kjit_global_info *global, const struct transfer *t,
                              struct byte_range *out) {
    size_t element_size = kjit_element_size(t->type), fit = global->size / element_size;
    size_t first = t->first == KJIT_WHOLE ? 0 : (size_t)t->first;
    *out = (struct byte_range){first * element_size, (first + t->count) * element_size};
    if (t->first == KJIT_WHOLE) {
        if (t->count == fit && fit * element_size == global->size) return KJIT_OK;
        return FAIL(KJIT_ERROR_ARGUMENT, "variable %s has %zu bytes, but the copy has %zu element%s of %zu",
                    global->name, global->size, t->count, t->count == 1 ? "" : "s", element_size);
    }
    if (t->first >= 0 && first <= fit && t->count <= fit - first) return KJIT_OK;
    return FAIL(
        KJIT_ERROR_ARGUMENT,
        "variable %s has %zu bytes, or %zu elements of %zu, but the copy has %zu from element %" PRId64 " on",
        global->name, global->size, fit, element_size, t->count, t->first);
}

// `side` is what the message calls the host's memory.
static kjit_status check_type(struct variable variable, kjit_type pointer, struct byte_range range,
                              const char *side) {
    const kjit_global_info *info = variable.info;
    const struct variable_type *type = kjit_variable_type(variable.loaded->image, info);
    struct host_layout room;
    const struct host_layout *host;
    struct mismatch mismatch;
    if (!type || (kjit_element_size(pointer) == 1 && !(pointer.flags & KJIT_TYPE_EXACT))) return KJIT_OK;
    if (!info->address_type.kind)
        return FAIL(
            KJIT_ERROR_ARGUMENT,
            "the type of variable %s cannot be checked, since it is a library's or cannot be named from "
            "outside; give a void *, with a count in bytes",
            info->name);
    TRY(kjit_host_layout(pointer, &room, &host));
    if (kjit_layout_fits(host, &type->layout, range.start, range.end, kjit_bytes("the variable"), &mismatch))
        return KJIT_OK;
    return FAIL(KJIT_ERROR_ARGUMENT, "variable %s (%s): %s has %s", info->name, info->type_spelling, side,
                mismatch.text);
}

static kjit_status refuse_const(const kjit_global_info *info, const char *advice) {
    return FAIL(KJIT_ERROR_ARGUMENT, "variable %s is %s, and the kernels may have its value built in; %s",
                info->name, info->type_spelling, advice);
}

static kjit_status transfer_locked(kjit_module *module, const struct transfer *t) {
    struct variable variable;
    struct byte_range range;
    struct written_variable *written = NULL;
    TRY(kjit_variable_find(module, t->name, &variable));
    TRY(find_range(variable.info, t, &range));
    if (t->count == 0) return KJIT_OK;
    if (!t->to && !t->from)
        return FAIL(KJIT_ERROR_ARGUMENT, "the memory to copy variable %s with is NULL", variable.info->name);
    if (t->from && variable.info->address_type.flags & KJIT_TYPE_CONST)
        return refuse_const(variable.info, "to write it, declare it without const");
    TRY(check_type(variable, t->type, range, t->from ? "the source" : "the destination"));
    TRY(kjit_device_not_recording(module->device, "read or write a variable"));
    // Room comes first, since the copy cannot be undone.
    if (t->from) TRY(kjit_written_prepare(&module->generation, variable, &written));
    char *address = variable.address + range.start;
    TRY(kjit_memory_copy_trusted(module->device, t->to ? t->to : address, t->from ? t->from : address,
                                 range.end - range.start, address));
    if (!written) return KJIT_OK;
    kjit_written_note(written, range);
    return kjit_copies_write(module, variable.address, range);
}

// Holds the lock throughout, so that a reload cannot lose a write.
static kjit_status transfer(kjit_module *module, struct transfer t) {
    pthread_mutex_lock(&module->lock);
    kjit_status status = transfer_locked(module, &t);
    pthread_mutex_unlock(&module->lock);
    return status;
}

kjit_status kjit_global_write_typed(kjit_module *module, const char *name, int64_t first, kjit_pointer from,
                                    size_t count) {
    const char *called = first == KJIT_WHOLE ? "kjit_global_write" : "kjit_global_write_at";
    REQUIRE_FOR(called, module);
    REQUIRE_FOR(called, name);
    return transfer(module, (struct transfer){name, first, count, from.type, .from = from.address});
}

kjit_status kjit_global_read_typed(kjit_module *module, const char *name, int64_t first, kjit_pointer to,
                                   size_t count) {
    const char *called = first == KJIT_WHOLE ? "kjit_global_read" : "kjit_global_read_at";
    REQUIRE_FOR(called, module);
    REQUIRE_FOR(called, name);
    if (to.type.flags & KJIT_TYPE_CONST)
        return FAIL(KJIT_ERROR_ARGUMENT, "cannot read variable %s into %s, which cannot be written", name,
                    kjit_type_spell(to.type).text);
    return transfer(module, (struct transfer){name, first, count, to.type, .to = (void *)to.address});
}

static kjit_status give_address(kjit_module *module, const char *name, void **out, kjit_type type,
                                size_t *size) {
    struct variable variable;
    TRY(kjit_variable_find(module, name, &variable));
    const kjit_global_info *global = variable.info;
    if (global->size % kjit_element_size(type))
        return FAIL(KJIT_ERROR_ARGUMENT, "variable %s has %zu bytes, but the pointer is %s", global->name,
                    global->size, kjit_type_spell(type).text);
    if (global->address_type.flags & ~type.flags & KJIT_TYPE_CONST)
        return refuse_const(global, "take its address as a pointer to const");
    TRY(check_type(variable, type, (struct byte_range){0, global->size}, "the pointee"));
    TRY(kjit_variable_give(module, variable));
    kjit_copies_expose(module, variable.address);
    kjit_variable_write(out, variable.address);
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
