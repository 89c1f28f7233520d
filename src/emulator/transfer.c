// Copies row by row, with the marks of unwritten bytes. Each row is first checked against concurrent work,
// and then added to the copy's own trace.
#include "emulator/transfer.h"

#include "emulator/check/pinned.h"
#include "emulator/check/unwritten.h"

// One side of a copy. Plain host memory has no region.
struct side {
    struct region *region;
    uintptr_t address;
    size_t pitch;
};

static kjit_status hold(struct side *side, const struct copy *copy) {
    side->region = kjit_emu_hold(side->address);
    size_t size = (copy->rows - 1) * side->pitch + copy->width;
    const struct region *region = side->region;
    if (region ? size <= region->size - (side->address - region->address)
               : !kjit_emu_is_device_address(side->address))
        return KJIT_OK;
    struct buffer where = {0};
    kjit_emu_describe_address(&where, side->address);
    kjit_set_error("cannot reach %zu bytes at %p, %s", size, (void *)side->address,
                   kjit_buffer_string(&where));
    kjit_buffer_free(&where);
    return KJIT_ERROR_ARGUMENT;
}

static bool is_pinned(const struct side *side) {
    return side->region && side->region->kind == REGION_PINNED;
}

static struct touched range_of(const struct side *side, size_t row, size_t width, bool writes) {
    return (struct touched){side->address + row * side->pitch, side->address + row * side->pitch + width,
                            writes, false};
}

static unsigned char *bytes_at(const struct side *side, struct touched range) {
    return side->region
               ? kjit_emu_touch(side->region, range.start - side->region->address, range.end - range.start)
               : (unsigned char *)(uintptr_t)range.start;
}

// What nothing wrote stays so in a copy between two of the device's allocations.
static void copy_row_of(const struct side *to, struct touched target, const struct side *from,
                        struct touched source) {
    const size_t width = target.end - target.start;
    const unsigned char *bytes = bytes_at(from, source),
                        *marks = from->region ? from->region->marks + (bytes - from->region->data) : NULL;
    if (!to->region || is_pinned(to)) {
        memmove(bytes_at(to, target), bytes, width);
    } else if (marks && has_marks(marks, width)) {
        memmove(bytes_at(to, target), bytes, width);
        memmove(to->region->marks + (target.start - to->region->address), marks, width);
    } else {
        memmove(kjit_emu_overwrite(to->region, target.start - to->region->address, width), bytes, width);
    }
}

static kjit_status check_row(const struct concurrent_work *concurrent, const char *what,
                             const struct side *to, const struct side *from, size_t row, size_t width) {
    struct touched target = range_of(to, row, width, true), source = range_of(from, row, width, false);
    if (from->region) TRY(kjit_emu_check_transfer(concurrent, what, source));
    if (!to->region || !kjit_emu_concurrent_touches(concurrent, target.start, target.end)) return KJIT_OK;
    const unsigned char *bytes = bytes_at(to, target);
    target.is_unchanged =
        !concurrent->is_strict &&
        (from->address ? memcmp(bytes, bytes_at(from, source), width) == 0 : !has_marks(bytes, width));
    return kjit_emu_check_transfer(concurrent, what, target);
}

static kjit_status transfer_rows(struct emulator *emulator, enum work_kind kind, const struct copy *copy,
                                 const struct side sides[2], struct standing standing,
                                 const struct concurrent_work *concurrent) {
    const char *what = kind == WORK_COPY ? "a copy" : kind == WORK_ZERO ? "a zeroing" : "a pooled free";
    const struct side *to = &sides[0], *from = &sides[1];
    struct trace *trace =
        concurrent && kind != WORK_FREE ? kjit_emu_trace_begin(&emulator->timeline, standing, what) : NULL;
    if (kind != WORK_COPY && !to->region)
        return FAIL(KJIT_ERROR_ARGUMENT, "%p is not the device's memory", copy->to);
    if (to->region && to->region->kind == REGION_BORROWED && to->region->is_read_only)
        return FAIL(KJIT_ERROR_ARGUMENT, "%p was borrowed as read-only", copy->to);
    for (size_t row = 0; row < copy->rows; row++) {
        struct touched target = range_of(to, row, copy->width, true),
                       source = range_of(from, row, copy->width, false);
        if (is_pinned(to)) kjit_emu_pinned_reveal(target.start, target.end);
        if (is_pinned(from)) kjit_emu_pinned_reveal(source.start, source.end);
        if (concurrent && concurrent->count)
            TRY(kind == WORK_FREE ? kjit_emu_check_transfer(concurrent, what, target)
                                  : check_row(concurrent, what, to, from, row, copy->width));
        if (kind == WORK_COPY) copy_row_of(to, target, from, source);
        if (kind == WORK_ZERO) kjit_emu_zero(to->region, target.start - to->region->address, copy->width);
        if (to->region) kjit_emu_trace_add(trace, target);
        if (from->region) kjit_emu_trace_add(trace, source);
        // With pageable memory on the other side, a copy ends before its call returns.
        if (concurrent && is_pinned(from) && to->region)
            kjit_emu_pinned_hold(from->region, source.start, copy->width, false, standing.when);
        if (concurrent && is_pinned(to) && from->region)
            kjit_emu_pinned_hold(to->region, target.start, copy->width, true, standing.when);
    }
    return to->region ? KJIT_OK : kjit_emu_host_learn(standing.clock);
}

kjit_status kjit_emu_transfer(struct emulator *emulator, enum work_kind kind, const struct copy *copy,
                              struct standing standing, const struct concurrent_work *concurrent) {
    struct side sides[] = {{NULL, (uintptr_t)copy->to, copy->to_pitch},
                           {NULL, (uintptr_t)copy->from, copy->from_pitch}};
    kjit_status status = hold(&sides[0], copy);
    if (status == KJIT_OK && kind == WORK_COPY) status = hold(&sides[1], copy);
    if (status == KJIT_OK) status = transfer_rows(emulator, kind, copy, sides, standing, concurrent);
    kjit_emu_drop(sides[0].region);
    kjit_emu_drop(sides[1].region);
    return status;
}
