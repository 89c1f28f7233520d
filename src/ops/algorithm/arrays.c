// Checks the memory that a call uses: that it is there, and that no output lies where an input is still
// needed.
//
// An input that the texts use only as x[i] spans the call's count. One in KJIT_ARRAY spans what that says.
// Any other may be read anywhere in its allocation. So may the first, where the plan is in doubt, but that
// refuses nothing: the call takes a safe way. So it does for a pointer that is both the start of one
// allocation and the end of another, unless the texts show that it is indexed backwards.
#include "base/types/types.h"
#include "ops/algorithm/call.h"

#include <kjit/debug.h>

static bool overlap(const struct array *a, const struct array *b) {
    return a->start < a->end && b->start < b->end && a->start < b->end && b->start < a->end;
}

static bool coincide(const struct array *a, const struct array *b) {
    return a->start == b->start && a->element_size == b->element_size;
}

static kjit_status find(const struct call *call, size_t count, bool may_be_host, struct array *array) {
    size_t size;
    if (__builtin_mul_overflow(count, array->element_size, &size) || size > PTRDIFF_MAX)
        return REFUSE(call, "a count of %zu overflows with the %zu-byte elements of %s", count,
                      array->element_size, array->role);
    array->end = array->start + size;
    if (!size) return KJIT_OK;
    kjit_status status =
        kjit_memory_find(call->device, call->stream, (void *)array->start, size, array->role, &array->region);
    if (status != KJIT_OK) return FAIL(status, "%s: %s", call->name, kjit_last_error());
    if (array->region.is_reachable || (may_be_host && !array->region.is_on_device)) return KJIT_OK;
    return REFUSE(call,
                  "%s is %s memory, which this device cannot reach; use kjit_alloc or kjit_alloc_pinned",
                  array->role, array->region.is_on_device ? "another device's" : "host");
}

static struct array array_of(const kjit_operand *operand, const char *role) {
    struct array array = {.role = role, .element_size = operand->arg.type.pointee_size};
    memcpy(&array.start, operand->arg.value, sizeof array.start);
    array.end = array.start;
    return array;
}

kjit_status kjit_output_check(const struct call *call, const kjit_operand *out, const char *role) {
    if (!out || !out->arg.value) return REFUSE(call, "%s is missing", role);
    kjit_type type = out->arg.type;
    if (type.kind == KJIT_KIND_POINTER && type.pointee_kind & KJIT_MARK_VIEW)
        return REFUSE(call, "%s is in KJIT_WITHIN, which is for launches; use KJIT_ARRAY(pointer, count)",
                      role);
    const char *need = type.kind != KJIT_KIND_POINTER || !type.pointee_size
                           ? "point to elements of a known type"
                       : type.flags & KJIT_TYPE_CONST ? "not be const"
                                                      : NULL;
    return need ? REFUSE(call, "%s is %s, but must %s", role, kjit_type_spell(type).text, need) : KJIT_OK;
}

kjit_status kjit_output_find(const struct call *call, const kjit_operand *out, size_t count, const char *role,
                             bool may_be_host, struct array *found) {
    *found = array_of(out, role);
    if (out->has_count && out->count < count)
        return REFUSE(call, "%s needs %zu elements, but KJIT_ARRAY gives it %zu", role, count, out->count);
    TRY(find(call, count, may_be_host, found));
    if (kjit_operand_kind(out) != KJIT_KIND_STRUCT && found->start % found->element_size)
        return REFUSE(call, "%s, %p, is not a multiple of its elements' size, %zu", role,
                      (void *)found->start, found->element_size);
    if (!count || found->region.is_reachable || !call->is_recording) return KJIT_OK;
    return REFUSE(call,
                  "%s is in host memory, which a graph cannot wait for; use kjit_alloc or kjit_alloc_pinned",
                  role);
}

kjit_status kjit_outputs_apart(const struct call *call, const struct array *a, const struct array *b) {
    return overlap(a, b) ? REFUSE(call, "%s and %s overlap", a->role, b->role) : KJIT_OK;
}

// An operand's elements from its address on, all that the texts show it to reach, and all that it could
// reach unseen. They are empty for one that is no array.
struct input {
    struct array elements, reach, hidden;
    bool only_at_i;
};

// The start of the allocation that ends at `address`, or else `address`. Only other libraries' can touch.
static uintptr_t start_of_neighbour(const struct call *call, uintptr_t address) {
    kjit_extent before = {0};
    (void)kjit_memory_find(call->device, call->stream, (void *)(address - 1), 1, "", &before);
    return before.start && (uintptr_t)before.start + before.size == address ? (uintptr_t)before.start
                                                                            : address;
}

static kjit_status find_input(const struct call *call, size_t index, struct input *out) {
    const kjit_operand *operand = call->operands[index];
    struct use use = call->plan->uses[index];
    *out = (struct input){0};
    kjit_type type = operand->arg.type;
    if (!call->count || !kjit_operand_is_array(operand)) return KJIT_OK;
    struct array *array = &out->elements;
    *array = array_of(operand, call->plan->names[index]);
    out->only_at_i = use.only_at_i && array->element_size;
    array->element_size += !array->element_size;
    if (operand->has_count && use.at_every_i && operand->count < call->count && type.pointee_size)
        return REFUSE(call, "%s[i] needs %zu elements, but KJIT_ARRAY gives it %zu", array->role, call->count,
                      operand->count);
    if (operand->has_count || use.at_every_i) {
        TRY(find(call, operand->has_count ? operand->count : call->count, false, array));
    } else if (array->start) {
        // It need not point into anything that has a size. The launch checks that the device can reach it.
        // One that is indexed backwards may point just past its allocation.
        for (size_t back = 0; back < 2 && !array->region.start; back++)
            (void)kjit_memory_find(call->device, call->stream, (void *)(array->start - back), 1, array->role,
                                   &array->region);
        uintptr_t end =
            array->region.start ? (uintptr_t)array->region.start + array->region.size : UINTPTR_MAX;
        array->end +=
            kjit_clamp(call->count, 0, (end - array->start) / array->element_size) * array->element_size;
    }
    struct array whole = *array;
    if (!operand->has_count && array->region.start) {
        whole.start = (uintptr_t)array->region.start;
        whole.end = whole.start + array->region.size;
    }
    out->reach = out->only_at_i ? *array : whole;
    out->hidden = call->plan->is_in_doubt ? whole : out->reach;
    bool may_be_an_end = !operand->has_count && !use.at_every_i && array->region.start &&
                         array->start == whole.start && (!out->only_at_i || call->plan->is_in_doubt);
    if (may_be_an_end) out->hidden.start = start_of_neighbour(call, array->start);
    if (may_be_an_end && use.goes_back) out->reach = out->hidden;
    return KJIT_OK;
}

kjit_status kjit_inputs_check(const struct call *call, const struct array *out, enum overlap allowed,
                              struct overlaps *found) {
    for (size_t i = 0; i < call->operand_count; i++) {
        struct input input;
        TRY(find_input(call, i, &input));
        bool may_meet = overlap(&input.hidden, out), is_shown = overlap(&input.reach, out);
        found->any |= may_meet;
        found->unseen |= may_meet && (call->plan->is_in_doubt || !is_shown);
        if (!is_shown) continue;
        if (allowed == OVERLAP_ANY ||
            (allowed == OVERLAP_IN_PLACE && input.only_at_i && coincide(&input.elements, out)))
            continue;
        const char *name = input.elements.role;
        if (!overlap(&input.elements, out))
            return REFUSE(call,
                          "%s may overlap %s, which is in the same allocation and is not used only as %s[i]; "
                          "say how many elements it has with KJIT_ARRAY(%s, count)",
                          out->role, name, name, name);
        if (allowed == OVERLAP_NONE) return REFUSE(call, "%s and %s overlap", out->role, name);
        return REFUSE(
            call,
            "%s and %s overlap; to work in place, they must have one address and one element size, and "
            "%s must be used only as %s[i]",
            out->role, name, name, name);
    }
    return KJIT_OK;
}

kjit_status kjit_operands_compare(const struct call *call, bool *are_apart, uint64_t *clashing) {
    struct input inputs[MOST_OPERANDS];
    *are_apart = true;
    *clashing = 0;
    for (size_t i = 0; i < call->operand_count; i++) {
        struct input *a = &inputs[i];
        TRY(find_input(call, i, a));
        // Any type but a number's may hold pointers.
        kjit_kind kind = kjit_operand_kind(call->operands[i]);
        *are_apart &= kind >= KJIT_KIND_BOOL && kind <= KJIT_KIND_BFLOAT16 &&
                      (!a->elements.start || a->elements.region.start);
        for (const struct input *b = inputs; b < a; b++) {
            *are_apart &= !overlap(&a->hidden, &b->hidden);
            if (overlap(&a->reach, &b->reach) &&
                !(a->only_at_i && b->only_at_i && coincide(&a->elements, &b->elements)))
                *clashing |= (uint64_t)1 << i | (uint64_t)1 << (b - inputs);
        }
    }
    return KJIT_OK;
}
