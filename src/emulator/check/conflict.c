// First rules out the pairs that are allowed, such as two atomics of enough scope. Then, for each byte that
// both touch, it asks order.h whether the new access's thread knows of the old one. A read-only load
// and the async proxy have rules of their own, which hold even between accesses that are in order.
#include "emulator/check/conflict.h"

#include "emulator/check/dead_loads.h"
#include "emulator/check/findings.h"
#include "emulator/run/fault.h"

static void position_of(const struct run *run, uint32_t block, uint32_t id[3]) {
    for (int axis = 0; axis < 3; block /= run->launch.grid[axis++]) id[axis] = block % run->launch.grid[axis];
}

// The narrowest scope that holds both blocks.
static enum scope distance(const struct run *run, uint32_t block, uint32_t other_block) {
    uint32_t one[3], other[3];
    if (block == other_block) return SCOPE_BLOCK;
    if (run->cluster_blocks == 1) return SCOPE_GRID;
    position_of(run, block, one);
    position_of(run, other_block, other);
    for (int axis = 0; axis < 3; axis++)
        if (one[axis] / run->cluster[axis] != other[axis] / run->cluster[axis]) return SCOPE_GRID;
    return SCOPE_CLUSTER;
}

static bool is_out_of_scope(const struct run *run, const struct access_record *one,
                            const struct access_record *other) {
    uint32_t a = one->site >> MODE_SCOPE_SHIFT & 3, b = other->site >> MODE_SCOPE_SHIFT & 3;
    return (a < SCOPE_GRID || b < SCOPE_GRID) && (a < b ? a : b) < distance(run, one->block, other->block);
}

static uint32_t others_of(const struct access_record *record) {
    return unit_of(record) ? 0 : record_others(record);
}

static bool is_in_warp(const struct warp *warp, const struct access_record *record) {
    return record->block == warp->block->number &&
           thread_at(record, first_lane(record->bytes)) / LANES == warp->index;
}

// Volatile accesses are atomic for a flag, which some thread watches. For data they are not.
static bool is_volatile_data(const struct warp *warp, const struct access *access, struct conflict it) {
    uint32_t old = it.old->site, new = it.new->site;
    if (!((old & new &MODE_WRITES ? old | new : old &new) & MODE_VOLATILE)) return false;
    // Old code lets a warp's lanes keep step by volatile alone.
    if (access->found == SPACE_SHARED && is_in_warp(warp, it.old)) return warp->run->is_strict;
    if ((old | new) & MODE_DECIDES) return false;
    for (uint32_t i = 0; i < it.count; i++)
        if (it.all[i].site & MODE_DECIDES && it.all[i].bytes & it.new->bytes) return false;
    return true;
}

static bool may_race(const struct warp *warp, const struct access *access, struct conflict it) {
    uint32_t old = it.old->site, new = it.new->site;
    if (warp->run->machine->flags & (unit_of(it.old) ? KJIT_EMULATOR_NO_WAITS : KJIT_EMULATOR_NO_RACES))
        return false;
    if (old & new &MODE_STRONG)
        return is_out_of_scope(warp->run, it.old, it.new) || is_volatile_data(warp, access, it);
    // A compare-and-swap loop starts from a plain read, which the swap then checks.
    return old & new &MODE_WRITES || !((old | new) & MODE_SWAPS) || warp->run->is_strict;
}

static bool is_in_memcpy_async(const struct frame *frame, const struct instruction *in) {
    for (; in && !in->is_in_memcpy_async; frame = frame->caller) in = frame->call;
    return in;
}

// What the async proxy has done needs only a wait.
static bool needs_proxy_fence(const struct warp *warp, const struct access *access, struct conflict it) {
    if (!access->in->is_async_proxy || unit_of(it.old) > UNIT_COPY ||
        it.old->site & it.new->site &MODE_STRONG)
        return false;
    return it.old->site & MODE_WRITES || warp->run->is_strict ||
           (access->found == SPACE_SHARED && !is_in_memcpy_async(warp->frame, access->in));
}

// One byte, a thread that made the old access to it, and a lane that makes the new one.
struct pair {
    uint32_t byte, thread, lane;
    bool is_whole_warp; // As in a deed.
};

static inline struct deed old_deed(struct conflict it, struct pair pair) {
    const enum unit unit = unit_of(it.old);
    const bool has_agent = unit == UNIT_MBARRIER || unit == UNIT_WGMMA;
    return (struct deed){it.old->block, unit, has_agent ? record_others(it.old) : pair.thread, it.old->time,
                         pair.is_whole_warp};
}

// PTX's observation order: a strong write comes before all that follows a strong read of it, or of atomic
// updates of it. The read must steer the thread here, or else it came later only by chance.
static bool is_observed(const struct warp *warp, struct conflict it, struct pair pair) {
    if (!(it.old->site & MODE_STRONG) || !(it.old->site & MODE_WRITES) || unit_of(it.old)) return false;
    for (const struct access_record *read = it.old; read < it.all + it.count; read++) {
        const bool is_store = (read->site & (MODE_WRITES | MODE_UPDATES)) == MODE_WRITES;
        if (!(read->bytes >> pair.byte & 1)) continue;
        if (is_store && read != it.old) return false;
        if (is_store || !(read->site & MODE_DECIDES) || is_out_of_scope(warp->run, it.old, read)) continue;
        const uint32_t first = thread_at(read, pair.byte);
        for (uint32_t thread = read == it.old ? pair.thread + 1 : first; thread <= first + others_of(read);
             thread++)
            if (kjit_emu_knows(warp, pair.lane,
                               (struct deed){read->block, UNIT_THREAD, thread, read->time, false}))
                return true;
    }
    return false;
}

// CUB's radix rank and cooperative groups let a shuffle order their own accesses, and pass on what one lane
// has acquired.
static bool is_ordered_by_shuffle(const struct warp *warp, struct conflict it, struct pair pair) {
    if (!(it.old->site & it.new->site &MODE_TRUSTS_SHUFFLES) || unit_of(it.old) || warp->run->is_strict ||
        it.old->time > warp->shuffled_at)
        return false;
    EACH_LANE(i, warp->live) if (kjit_emu_knows(warp, i, old_deed(it, pair))) return true;
    return false;
}

// Whether the old access is a load that is known to have returned.
static bool is_drained(const struct warp *warp, struct conflict it, struct pair pair) {
    const struct deed drained = {it.old->block, UNIT_DRAIN, pair.thread, it.old->time, pair.is_whole_warp};
    return !unit_of(it.old) && !(it.old->site & MODE_WRITES) && kjit_emu_has_heard(warp, pair.lane, drained);
}

static bool is_ordered(const struct warp *warp, const struct access *access, struct conflict it,
                       struct pair pair) {
    if (kjit_emu_knows(warp, pair.lane, old_deed(it, pair))) return true;
    // CUTLASS's pipelines free a buffer for another block's copy through a barrier of one block's scope.
    const bool refills = access->unit == UNIT_MBARRIER && access->kind != ACCESS_READ &&
                         (unit_of(it.old) || !(it.old->site & MODE_WRITES));
    if (refills && !warp->run->is_strict &&
        (kjit_emu_has_heard(warp, pair.lane, old_deed(it, pair)) || is_drained(warp, it, pair)))
        return true;
    return (access->in->is_steered && is_observed(warp, it, pair)) || is_ordered_by_shuffle(warp, it, pair);
}

static const char *advice(const struct warp *warp, struct conflict it, struct pair pair) {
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
    enum scope apart = distance(warp->run, it.old->block, it.new->block);
    bool are_strong = it.old->site & it.new->site &MODE_STRONG;
    if (kjit_emu_has_heard(warp, pair.lane, old_deed(it, pair)))
        return "the barrier between them is relaxed, or its scope is too narrow: arrive with .release and "
               "wait "
               "with .acquire, both with .cluster if they are in two blocks";
    if (unit_of(it.old)) return waits[unit_of(it.old)];
    if (are_strong && is_out_of_scope(warp->run, it.old, it.new))
        return "an atomic of block or cluster scope is atomic only there, so give both a wider scope";
    if (!are_strong && (it.old->site | it.new->site) & MODE_UPDATES)
        return "one is atomic and the other is not: make both atomic, or put a barrier or the end of a "
               "kernel between them";
    if (apart == SCOPE_BLOCK)
        return is_in_warp(warp, it.old) ? "__syncwarp() between them would order them, as no shuffle, vote "
                                          "or matrix instruction does"
                                        : "__syncthreads() between them would order them, as would a "
                                          "lock with a fence at each end";
    if (apart == SCOPE_CLUSTER) return "a cluster barrier between them would order them";
    if (warp->run->is_strict)
        return "blocks are ordered only by a grid barrier, a new launch, or a fence and then an atomic in "
               "one "
               "thread, which another reads before a fence of its own";
    return "blocks are ordered only by a grid barrier, a new launch, or __threadfence() and then an atomic "
           "that the other thread reads; a lock needs that fence at each end";
}

// Gives "byte 4 of ..., which thread (1, 0, 0) wrote at blur.cu:7".
static const char *describe_old(struct warp *warp, const struct access *access, struct conflict it,
                                struct pair pair) {
    struct run *run = warp->run;
    struct buffer *text = kjit_emu_text(run);
    uint32_t id[3];
    kjit_emu_describe_byte(text, run, kjit_emu_address_of(warp, access, it.offset + pair.byte));
    kjit_buffer_text(text, ", which ");
    kjit_emu_describe_thread(text, run, pair.thread);
    position_of(run, it.old->block, id);
    if (it.old->block != warp->block->number)
        kjit_buffer_format(text, " of block (%u, %u, %u)", id[0], id[1], id[2]);
    bool wrote = it.old->site & MODE_WRITES;
    kjit_buffer_text(text, unit_of(it.old) ? (wrote ? " began to write at " : " began to read at ")
                           : it.old->site & MODE_UPDATES ? " updated atomically at "
                           : wrote                       ? " wrote at "
                                                         : " read at ");
    kjit_emu_describe_place(text, run->program, it.old->site >> MODE_BITS);
    return kjit_buffer_string(text);
}

// As kjit_emu_report, it is false where another pair may still count.
static bool report(struct warp *warp, const struct access *access, struct conflict it, struct pair pair,
                   enum rule rule) {
    const uint32_t old = it.old->site, new = it.new->site;
    struct finding finding = {
        rule,
        new >> MODE_BITS,
        old >> MODE_BITS,
        new &MODE_WRITES,
        old &MODE_WRITES,
        .distance = is_in_warp(warp, it.old) ? 0 : 1 + distance(warp->run, it.old->block, it.new->block)};
    if ((old | new) & MODE_MAY_BE_DEAD) {
        finding.load_time = old & MODE_MAY_BE_DEAD ? it.old->time : it.new->time;
        finding.load_lane = old & MODE_MAY_BE_DEAD ? pair.thread % LANES : pair.lane;
    }
    if (!kjit_emu_is_news(warp->run, &finding)) return true;
    if (kjit_emu_is_excused(warp->run, &finding)) return false;
    const char *verb = access->kind == ACCESS_READ    ? "reads"
                       : access->kind == ACCESS_WRITE ? "writes"
                                                      : "atomically updates";
    const char *byte = describe_old(warp, access, it, pair);
    if (rule == RULE_READ_ONLY)
        return kjit_emu_report(warp, pair.lane, access->in, finding,
                               "stale read: it %s %s in the same launch; " READ_ONLY_ADVICE, verb, byte);
    if (rule == RULE_PROXY)
        return kjit_emu_report(
            warp, pair.lane, access->in, finding,
            "missing fence: it %s %s with no fence.proxy.async in between; have that thread make "
            "one after its access, and before any barrier between them",
            verb, byte);
    return kjit_emu_report(warp, pair.lane, access->in, finding, "%s: it %s %s with no %s in between; %s",
                           rule == RULE_ASYNCHRONOUS  ? "missing wait"
                           : rule == RULE_SHARED_RACE ? "shared-memory race"
                                                      : "global-memory race",
                           verb, byte, rule == RULE_ASYNCHRONOUS ? "wait" : "barrier",
                           advice(warp, it, pair));
}

// The assembler may move a read-only load past a barrier. But a thread that works in place needs the value
// before it replaces it.
static bool is_in_place(const struct warp *warp, struct conflict it, struct pair pair) {
    return it.old->site & MODE_READ_ONLY && !warp->run->is_strict &&
           it.old->block == it.new->block &&pair.thread == thread_of(warp, pair.lane);
}

static bool is_fenced(const struct warp *warp, const struct access *access, struct conflict it,
                      struct pair pair) {
    const enum plane plane = access->found == SPACE_SHARED ? PLANE_ASYNC_SHARED : PLANE_ASYNC_GLOBAL;
    return is_drained(warp, it, pair) || kjit_emu_knows_in(warp, pair.lane, plane, old_deed(it, pair));
}

// Which rules the two records can still be found to break.
struct suspicion {
    bool races, is_stale, lacks_fence;
    bool is_found;
};

__attribute__((noinline)) static void check_pair(struct warp *warp, const struct access *access,
                                                 struct conflict it, struct pair pair,
                                                 struct suspicion *suspicion) {
    const bool is_shared = access->found == SPACE_SHARED;
    if (suspicion->races && !is_ordered(warp, access, it, pair)) {
        const enum rule rule = unit_of(it.old) ? RULE_ASYNCHRONOUS
                               : is_shared     ? RULE_SHARED_RACE
                                               : RULE_GLOBAL_RACE;
        suspicion->is_found = true;
        suspicion->races = !report(warp, access, it, pair, rule);
        suspicion->lacks_fence = false; // Whether a fence would lie between them is not known yet.
        if (it.old->site & MODE_READ_ONLY) suspicion->is_stale = false;
    }
    if (suspicion->lacks_fence && !is_fenced(warp, access, it, pair))
        suspicion->lacks_fence = !report(warp, access, it, pair, RULE_PROXY);
    if (suspicion->is_stale && !is_in_place(warp, it, pair))
        suspicion->is_stale = !report(warp, access, it, pair, RULE_READ_ONLY);
}

static bool is_open(struct suspicion it) {
    return it.races || it.is_stale || it.lacks_fence;
}

// The usual case in a pipeline: all the lanes have waited for the mbarrier, the warpgroup or the whole warp
// that made the old access. Then no pair needs a look.
static bool is_awaited(const struct warp *warp, const struct access *access, struct conflict it,
                       struct suspicion suspicion) {
    const enum unit unit = unit_of(it.old);
    if (suspicion.is_stale || (unit != UNIT_THREAD && unit != UNIT_MBARRIER && unit != UNIT_WGMMA))
        return false;
    const uint32_t first = thread_at(it.new, first_lane(it.new->bytes)) % LANES;
    const uint32_t last =
        thread_at(it.new, SECTOR_BYTES - 1 - (uint32_t)__builtin_clz(it.new->bytes)) % LANES +
        others_of(it.new);
    const struct thread_order *threads = &warp->block->order->threads[thread_of(warp, 0)];
    for (uint32_t lane = first + 1; lane <= last; lane++)
        if (threads[lane].knows != threads[first].knows) return false;
    const uint32_t byte = first_lane(it.old->bytes);
    const struct pair all = {byte, thread_at(it.old, byte), first, unit == UNIT_THREAD};
    return kjit_emu_knows(warp, first, old_deed(it, all)) &&
           (!suspicion.lacks_fence || is_fenced(warp, access, it, all));
}

enum outcome kjit_emu_check_conflict(struct warp *warp, const struct access *access, uint32_t unchanged,
                                     struct conflict it) {
    const struct access_record *old = it.old, *new = it.new;
    struct suspicion suspicion = {may_race(warp, access, it), (old->site | new->site) & MODE_READ_ONLY,
                                  needs_proxy_fence(warp, access, it), false};
    if (!is_open(suspicion) || is_awaited(warp, access, it, suspicion)) return OUTCOME_FINE;
    // Threads that all store one value, such as a flag, get the same result in any order.
    if ((old->site & (MODE_WRITES | MODE_UPDATES)) != MODE_WRITES) unchanged = 0;
    bool has_same_value = false;
    const uint32_t step =
        1U << (record_shift(old) < record_shift(new) ? record_shift(old) : record_shift(new));
    for (uint32_t left = old->bytes & new->bytes, byte; left && is_open(suspicion);
         left &= (uint32_t)(UINT64_MAX << ((byte | (step - 1)) + 1))) {
        byte = first_lane(left);
        const uint32_t first = thread_at(old, byte), first_new = thread_at(new, byte) % LANES;
        for (uint32_t lane = first_new; lane <= first_new + others_of(new); lane++)
            for (uint32_t thread = first; thread <= first + others_of(old); thread++) {
                const struct pair pair = {byte, thread, lane, false};
                if (unchanged >> lane & 1)
                    has_same_value = has_same_value || !kjit_emu_knows(warp, lane, old_deed(it, pair));
                else if (suspicion.is_stale || suspicion.lacks_fence ||
                         !kjit_emu_knows(warp, lane, old_deed(it, pair)))
                    check_pair(warp, access, it, pair, &suspicion);
            }
    }
    return suspicion.is_found ? OUTCOME_FOUND : has_same_value ? OUTCOME_SAME_VALUE : OUTCOME_FINE;
}
