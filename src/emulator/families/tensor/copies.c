// cp.async. The bytes move at once, but count as under way until the thread has waited for them.
#include "emulator/check/order.h"
#include "emulator/check/race.h"
#include "emulator/check/unwritten.h"
#include "emulator/families/families.h"
#include "emulator/run/fault.h"
#include "emulator/run/profile.h"

// Bytes past `taken` are zeros.
static void copy_lanes(struct warp *warp, const struct instruction *in, uint32_t lanes, uint32_t size,
                       uint32_t taken) {
    const struct rows *rows = &warp->rows;
    struct access from, to;
    if ((size != 4 && size != 8 && size != 16) || taken > size)
        kjit_emu_fault(warp, first_lane(lanes), in, "cp.async cannot copy %u of %u bytes", taken, size);
    begin_access(&from, in, ACCESS_READ, SPACE_GLOBAL, size);
    begin_access(&to, in, ACCESS_WRITE, SPACE_SHARED, size);
    from.unit = to.unit = UNIT_COPY;
    if (warp->run->counts) kjit_emu_count_access(warp, &to, ROW(0), in->offset, lanes);
    if (warp->run->counts && taken) kjit_emu_count_access(warp, &from, ROW(1), 0, lanes);
    // A run of records must have no gaps, and its size must be a power of two.
    from.size = taken;
    for (uint32_t left = lanes; left; left &= ~from.lanes) {
        from.lanes = taken == size || !taken ? left : left & -left;
        if (taken) kjit_emu_resolve(warp, &from, ROW(1), 0, from.lanes);
        if (taken) kjit_emu_watch(warp, &from, 0);
        EACH_PIECE(warp, &to, ROW(0), in->offset, from.lanes) {
            uint32_t unchanged = 0;
            EACH_LANE(i, to.lanes) {
                unsigned char bytes[16] = {0};
                memset(marks_of(&to, i), 0, size);
                if (taken) memcpy(bytes, bytes_of(&from, i), taken);
                if (taken) kjit_emu_copy_marks(warp, &to, &from, i, taken);
                unchanged |= (uint32_t)(memcmp(bytes_of(&to, i), bytes, size) == 0) << i;
                memcpy(bytes_of(&to, i), bytes, size);
            }
            kjit_emu_watch(warp, &to, unchanged);
        }
    }
}

static uint32_t bytes_taken(const struct rows *rows, const struct instruction *in, uint32_t lane) {
    uint32_t size = (uint32_t)ROW(2)[lane];
    return in->operand_count == 3 ? size
           : !in->reads_predicate ? (uint32_t)ROW(3)[lane]
           : ROW(3)[lane] & 1     ? 0
                                  : size;
}

static void copy_async(struct rows *rows, const struct instruction *in, uint32_t lanes) {
    for (uint32_t alike; lanes; lanes &= ~alike) {
        uint32_t taken = bytes_taken(rows, in, first_lane(lanes));
        alike = 0;
        EACH_LANE(i, lanes) alike |= (uint32_t)(bytes_taken(rows, in, i) == taken) << i;
        copy_lanes(warp_of(rows), in, alike, (uint32_t)ROW(2)[first_lane(lanes)], taken);
    }
}

static bool prepare_copy(struct instruction *in) {
    if (HAS(in, cache_hint)) in->operand_count--;
    return true;
}

static void commit(struct rows *rows, const struct instruction *in, uint32_t lanes) {
    (void)in;
    kjit_emu_commit(warp_of(rows), lanes, UNIT_COPY);
}

static void wait_for_groups(struct rows *rows, const struct instruction *in, uint32_t lanes) {
    if (!in->operand_count) commit(rows, in, lanes);
    kjit_emu_await(warp_of(rows), lanes, UNIT_COPY, (uint32_t)ROW(0)[first_lane(lanes)]);
}

static const struct form forms[] = {
    {"cp async ca|cg shared|shared::cta global L2::cache_hint? " PREFETCH, "aau?uu", copy_async,
     prepare_copy},
    {"cp async commit_group", "", commit, NULL},
    {"cp async wait_group", "u", wait_for_groups, NULL},
    {"cp async wait_all", "", wait_for_groups, NULL},
};

FAMILY(copies, "Asynchronous copies", forms);
