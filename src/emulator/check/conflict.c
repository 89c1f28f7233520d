// First rules out the pairs that are allowed, such as two atomics of enough scope. Then, for each byte that
// both touch, it asks order.h whether the new access's thread knows of the old one.
#include "emulator/check/conflict.h"

#include "emulator/run/fault.h"

static void position_of(const struct run *run, uint32_t block, uint32_t id[3]) {
    for (int axis = 0; axis < 3; block /= run->launch.grid[axis++]) id[axis] = block % run->launch.grid[axis];
}

// The narrowest scope that holds both.
static enum scope distance(const struct warp *warp, const struct access_record *old) {
    uint32_t id[3];
    if (old->block == warp->block->number) return SCOPE_BLOCK;
    if (warp->run->cluster_blocks == 1) return SCOPE_GRID;
    position_of(warp->run, old->block, id);
    for (int axis = 0; axis < 3; axis++)
        if (id[axis] / warp->run->cluster[axis] != warp->block->id[axis] / warp->run->cluster[axis])
            return SCOPE_GRID;
    return SCOPE_CLUSTER;
}

static bool is_out_of_scope(const struct warp *warp, struct conflict it) {
    uint32_t old = it.old->site >> MODE_SCOPE_SHIFT & 3, new = it.new->site >> MODE_SCOPE_SHIFT & 3;
    return (old < SCOPE_GRID || new < SCOPE_GRID) && (old < new ? old : new) < distance(warp, it.old);
}

// Volatile accesses are atomic for a flag, which some thread watches. For data they are not.
static bool is_volatile_data(const struct warp *warp, const struct access *access, struct conflict it) {
    uint32_t old = it.old->site, new = it.new->site;
    if (!((old & new &MODE_WRITES ? old | new : old &new) & MODE_VOLATILE) || (old | new) & MODE_DECIDES)
        return false;
    for (uint32_t i = 0; i < it.count; i++)
        if (it.all[i].site & MODE_DECIDES && it.all[i].bytes & it.new->bytes) return false;
    // Old code lets a warp's lanes keep step by volatile alone.
    uint32_t thread = (uint32_t)(it.old->thread + (int)(first_lane(it.old->bytes) >> record_shift(it.old)));
    return access->found != SPACE_SHARED || it.old->block != warp->block->number ||
           thread / LANES != warp->index;
}

static bool may_race(const struct warp *warp, const struct access *access, struct conflict it) {
    uint32_t old = it.old->site, new = it.new->site;
    if (warp->run->machine->flags & (unit_of(it.old) ? KJIT_EMULATOR_NO_WAITS : KJIT_EMULATOR_NO_RACES))
        return false;
    if (old & new &MODE_STRONG) return is_out_of_scope(warp, it) || is_volatile_data(warp, access, it);
    // A compare-and-swap loop starts from a plain read, which the swap then checks.
    return old & new &MODE_WRITES || !((old | new) & MODE_SWAPS);
}

static const char *advice(const struct warp *warp, struct conflict it, uint32_t thread) {
    static const char *const waits[UNITS] = {
        [UNIT_COPY] = "the thread that began the copy must wait for it, with cp.async.wait_group or a "
                      "barrier object, and then others for that thread",
        [UNIT_MBARRIER] = "wait for the mbarrier's phase that the copy completes",
        [UNIT_BULK_READ] = "the thread that began the copy must wait for it, with "
                           "cp.async.bulk.wait_group.read, and then others for that thread",
        [UNIT_BULK_WRITE] = "the thread that began the copy must wait for it, with cp.async.bulk.wait_group, "
                            "and then others for that thread",
        [UNIT_WGMMA] = "the warpgroup must wait for its product, with wgmma.wait_group, and then others for "
                       "the warpgroup",
    };
    enum scope apart = distance(warp, it.old);
    bool are_strong = it.old->site & it.new->site &MODE_STRONG;
    if (unit_of(it.old)) return waits[unit_of(it.old)];
    if (are_strong && is_out_of_scope(warp, it))
        return "an atomic of block or cluster scope is atomic only there, so give both a wider scope";
    if (!are_strong && (it.old->site | it.new->site) & MODE_UPDATES)
        return "one is atomic and the other is not: make both atomic, or put a barrier or the end of a "
               "kernel between them";
    if (apart == SCOPE_BLOCK)
        return thread / LANES == warp->index ? "__syncwarp() between them would order them"
                                             : "__syncthreads() between them would order them, as would a "
                                               "lock with a fence at each end";
    if (apart == SCOPE_CLUSTER) return "a cluster barrier between them would order them";
    return "blocks are ordered only by a grid barrier, a new launch, or __threadfence() and then an atomic "
           "that the other thread reads; a lock needs that fence at each end";
}

_Noreturn static void report(struct warp *warp, const struct access *access, struct conflict it,
                             uint32_t byte, uint32_t thread, uint32_t lane) {
    struct run *run = warp->run;
    struct buffer *text = kjit_emu_text(run);
    uint32_t id[3];
    kjit_emu_describe_byte(text, run, kjit_emu_address_of(warp, access, it.offset + byte));
    kjit_buffer_text(text, ", which ");
    kjit_emu_describe_thread(text, run, thread);
    position_of(run, it.old->block, id);
    if (it.old->block != warp->block->number)
        kjit_buffer_format(text, " of block (%u, %u, %u)", id[0], id[1], id[2]);
    bool wrote = it.old->site & MODE_WRITES;
    kjit_buffer_text(text, unit_of(it.old) ? (wrote ? " began to write at " : " began to read at ")
                           : it.old->site & MODE_UPDATES ? " updated atomically at "
                           : wrote                       ? " wrote at "
                                                         : " read at ");
    kjit_emu_describe_place(text, run->program, it.old->site >> MODE_BITS);
    kjit_emu_fault(warp, lane, access->in, "%s: it %s %s with no %s in between; %s",
                   unit_of(it.old)                 ? "missing wait"
                   : access->found == SPACE_SHARED ? "shared-memory race"
                                                   : "global-memory race",
                   access->kind == ACCESS_READ    ? "reads"
                   : access->kind == ACCESS_WRITE ? "writes"
                                                  : "atomically updates",
                   kjit_buffer_string(text), unit_of(it.old) ? "wait" : "barrier", advice(warp, it, thread));
}

static uint32_t others_of(const struct access_record *record) {
    return unit_of(record) ? 0 : record_others(record);
}

void kjit_emu_check_conflict(struct warp *warp, const struct access *access, uint32_t unchanged,
                             struct conflict it) {
    const struct access_record *old = it.old, *new = it.new;
    const enum unit unit = unit_of(old);
    if (!may_race(warp, access, it)) return;
    // Threads that all store one value, such as a flag, get the same result in any order.
    if ((old->site & (MODE_WRITES | MODE_UPDATES)) != MODE_WRITES) unchanged = 0;
    const uint32_t step =
        1U << (record_shift(old) < record_shift(new) ? record_shift(old) : record_shift(new));
    for (uint32_t left = old->bytes & new->bytes, byte; left;
         left &= (uint32_t)(UINT64_MAX << ((byte | (step - 1)) + 1))) {
        byte = first_lane(left);
        uint32_t first = (uint32_t)(old->thread + (int)(byte >> record_shift(old))),
                 lane = (uint32_t)(new->thread + (int)(byte >> record_shift(new))) % LANES;
        for (uint32_t last = lane + others_of(new); lane <= last; lane++)
            for (uint32_t thread = first; thread <= first + others_of(old) && !(unchanged >> lane & 1);
                 thread++)
                if (!kjit_emu_knows(warp, lane, old->block, unit,
                                    unit == UNIT_MBARRIER || unit == UNIT_WGMMA ? record_others(old) : thread,
                                    old->time))
                    report(warp, access, it, byte, thread, lane);
    }
}
