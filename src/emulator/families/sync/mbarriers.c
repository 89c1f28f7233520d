// Barriers that a kernel keeps in shared memory. A phase ends when all its arrivals, and all its bytes, have
// come.
//
// What other blocks release at one is kept apart, since only a wait of the cluster's scope acquires it.
#include "emulator/check/findings.h"
#include "emulator/check/order.h"
#include "emulator/check/visits.h"
#include "emulator/families/families.h"
#include "emulator/families/sync/barriers.h"
#include "emulator/run/fault.h"

// An mbarrier's 64 bits are the machine's own business. Here they are three counts and the phase.
enum {
    COUNT_BITS = 20,
    COUNT_MASK = (1 << COUNT_BITS) - 1,
    BYTES_SHIFT = 2 * COUNT_BITS,
    BYTES_MASK = (1 << 22) - 1,
    PHASE_SHIFT = 62,
    AGENTS = 1024
};

struct mbarrier {
    uint64_t expected, pending, bytes, phase;
};

static struct mbarrier unpacked(uint64_t bits) {
    return (struct mbarrier){bits & COUNT_MASK, bits >> COUNT_BITS & COUNT_MASK,
                             bits >> BYTES_SHIFT & BYTES_MASK, bits >> PHASE_SHIFT};
}

static uint64_t packed(struct mbarrier state) {
    return (state.expected & COUNT_MASK) | (state.pending & COUNT_MASK) << COUNT_BITS |
           (state.bytes & BYTES_MASK) << BYTES_SHIFT | state.phase << PHASE_SHIFT;
}

static uint32_t agent_of(const struct access *barrier) {
    return (barrier->low / 8 + barrier->owner->rank * 61) % AGENTS;
}

static void find(struct warp *warp, const struct instruction *in, enum space space, uint32_t lane,
                 uint64_t address, struct access *out) {
    begin_access(out, in, ACCESS_ATOMIC, space, 8);
    kjit_emu_resolve_one(warp, out, lane, address);
    if (out->found != SPACE_SHARED) kjit_emu_fault(warp, lane, in, "an mbarrier must be in shared memory");
}

uint32_t kjit_emu_mbarrier_find(struct warp *warp, const struct instruction *in, uint32_t lane,
                                uint64_t address, struct access *out) {
    find(warp, in, SPACE_SHARED, lane, address, out);
    return agent_of(out);
}

static struct phases *phases_of(struct warp *warp, const struct access *barrier) {
    return kjit_emu_barrier_phases(warp->run, barrier->owner, BARRIERS + barrier->low);
}

static struct phases *remote_phases_of(struct warp *warp, const struct access *barrier) {
    if (warp->run->cluster_blocks == 1) return NULL;
    return kjit_emu_barrier_phases(warp->run, barrier->owner, BARRIERS + barrier->low + 1);
}

// For what can only be done to a block's own mbarrier.
static void check_own(struct warp *warp, const struct access *barrier) {
    if (barrier->owner != warp->block)
        kjit_emu_fault(warp, first_lane(barrier->lanes), barrier->in,
                       "the mbarrier is in block %u of the cluster; another block may only arrive at it, or "
                       "count its bytes",
                       barrier->owner->rank);
}

static uint32_t checked_count(struct warp *warp, const struct access *barrier, uint64_t count,
                              uint32_t least) {
    if ((uint32_t)count < least || (uint32_t)count > COUNT_MASK)
        kjit_emu_fault(warp, first_lane(barrier->lanes), barrier->in,
                       "an mbarrier cannot count %u; the range is %u to %d", (uint32_t)count, least,
                       COUNT_MASK);
    return (uint32_t)count;
}

// It is enough to have heard of it, since a relaxed cluster barrier is the usual way to tell other blocks.
static void check_initialized_before(struct warp *warp, const struct access *barrier) {
    const struct phases *phases = phases_of(warp, barrier);
    if (!phases) return;
    const uint32_t lane = first_lane(barrier->lanes);
    const struct deed deed = {barrier->owner->number, UNIT_THREAD, phases->initialized.thread,
                              phases->initialized.time, false};
    if (kjit_emu_has_heard(warp, lane, deed)) return;
    const bool is_remote = barrier->owner != warp->block;
    struct buffer *text = kjit_emu_text(warp->run);
    kjit_emu_describe_thread(text, warp->run, deed.agent);
    if (is_remote) kjit_buffer_format(text, " of block %u of the cluster", barrier->owner->rank);
    kjit_buffer_text(text, " initialized at ");
    kjit_emu_describe_place(text, warp->run->program, phases->initialized.place);
    kjit_emu_report(warp, lane, barrier->in,
                    (struct finding){RULE_SHARED_RACE, .other_place = phases->initialized.place,
                                     .other_writes = true, .distance = is_remote},
                    "shared-memory race: it uses an mbarrier that %s with no barrier in between; %s between "
                    "them would order them",
                    kjit_buffer_string(text), is_remote ? "a cluster barrier" : "__syncthreads()");
}

static struct mbarrier read_state(struct warp *warp, const struct access *barrier) {
    uint64_t bits = load_bytes(barrier->bytes + barrier->low, 8);
    if (bits == POISON)
        kjit_emu_fault(warp, first_lane(barrier->lanes), barrier->in,
                       "use of an mbarrier that is not initialized");
    check_initialized_before(warp, barrier);
    return unpacked(bits);
}

static void write_state(struct warp *warp, const struct access *barrier, struct mbarrier state) {
    if (!state.pending && !(state.bytes & BYTES_MASK)) {
        state.pending = state.expected, state.phase++;
        if (warp->run->watches) kjit_emu_phases_turn(&warp->run->clocks, phases_of(warp, barrier));
        struct phases *remote = remote_phases_of(warp, barrier);
        if (remote) kjit_emu_phases_turn(&warp->run->clocks, remote);
    }
    store_bytes(barrier->bytes + barrier->low, 8, packed(state));
}

void kjit_emu_mbarrier_complete(struct warp *warp, const struct access *barrier, uint32_t bytes) {
    struct mbarrier state = read_state(warp, barrier);
    kjit_emu_arrive_for(warp, UNIT_MBARRIER, agent_of(barrier), phases_of(warp, barrier));
    state.bytes -= bytes;
    write_state(warp, barrier, state);
}

// The address follows the result, if there is one.
#define EACH_BARRIER(barrier, i)                                                                             \
    struct access barrier; /* NOLINT(bugprone-macro-parentheses) */                                          \
    EACH_LANE(i, lanes)                                                                                      \
    for (bool once =                                                                                         \
             (find(warp_of(rows), in, space_of(in), i, ROW(in->written)[i] + in->offset, &(barrier)), true); \
         once; once = false)

static void note_initialized(struct warp *warp, const struct access *barrier) {
    struct phases *phases = phases_of(warp, barrier);
    if (!phases) return;
    phases->initialized.thread = thread_of(warp, first_lane(barrier->lanes));
    phases->initialized.time = warp->run->now;
    phases->initialized.place = kjit_emu_place(warp->run->program, warp->frame, barrier->in);
}

static void initialize(struct rows *rows, const struct instruction *in, uint32_t lanes) {
    EACH_BARRIER(barrier, i) {
        check_own(warp_of(rows), &barrier);
        uint32_t count = in->operand_count > 1 ? checked_count(warp_of(rows), &barrier, ROW(1)[i], 1) : 0;
        store_bytes(bytes_of(&barrier, i), 8, count ? packed((struct mbarrier){count, count, 0, 0}) : POISON);
        store_bytes(marks_of(&barrier, i), 8, 0);
        note_initialized(warp_of(rows), &barrier);
    }
}

static void count_down(struct warp *warp, const struct access *barrier, struct mbarrier state,
                       uint32_t count) {
    if (count > state.pending)
        kjit_emu_fault(warp, first_lane(barrier->lanes), barrier->in,
                       "arrival at an mbarrier that expects fewer");
    if (HAS(barrier->in, arrive_drop)) state.expected -= count;
    state.pending -= count;
    write_state(warp, barrier, state);
}

// The barrier's block learns that the lane has come this far.
static void signal_owner(struct warp *warp, const struct access *barrier) {
    if (barrier->owner != warp->block) kjit_emu_visit(warp, barrier);
    kjit_emu_signal(warp, barrier->lanes, phases_of(warp, barrier));
}

// An arrival's scope is its own block unless it says otherwise.
static void release(struct warp *warp, const struct access *barrier) {
    const struct instruction *in = barrier->in;
    const bool is_remote = barrier->owner != warp->block, reaches = !is_remote || HAS(in, cluster);
    struct phases *phases = is_remote ? remote_phases_of(warp, barrier) : phases_of(warp, barrier);
    if (is_remote || HAS(in, relaxed)) signal_owner(warp, barrier);
    if (reaches && !HAS(in, relaxed))
        kjit_emu_arrive(warp, barrier->lanes, phases);
    else if (reaches || !warp->run->is_strict)
        kjit_emu_arrive_fenced(warp, barrier->lanes, is_remote ? SCOPE_CLUSTER : SCOPE_BLOCK, phases);
}

static void arrive(struct rows *rows, const struct instruction *in, uint32_t lanes) {
    struct warp *warp = warp_of(rows);
    EACH_BARRIER(barrier, i) {
        struct mbarrier state = read_state(warp, &barrier);
        uint32_t last = in->operand_count == 3 ? checked_count(warp, &barrier, ROW(2)[i], 0) : 1;
        ROW(0)[i] = packed(state);
        release(warp, &barrier);
        if (HAS(in, expect_tx)) state.bytes += last;
        count_down(warp, &barrier, state, HAS(in, expect_tx) ? 1 : last);
    }
}

// The thread's copies are done already, so without .noinc it adds itself and arrives at once.
static void arrive_after_copies(struct rows *rows, const struct instruction *in, uint32_t lanes) {
    struct warp *warp = warp_of(rows);
    EACH_BARRIER(barrier, i) {
        kjit_emu_arrive_for(warp, UNIT_COPY, thread_of(warp, i), phases_of(warp, &barrier));
        count_down(warp, &barrier, read_state(warp, &barrier), HAS(in, noinc));
    }
}

static void count_bytes(struct rows *rows, const struct instruction *in, uint32_t lanes) {
    EACH_BARRIER(barrier, i) {
        struct mbarrier state = read_state(warp_of(rows), &barrier);
        const uint64_t bytes = checked_count(warp_of(rows), &barrier, ROW(1)[i], 0);
        if (barrier.owner != warp_of(rows)->block) signal_owner(warp_of(rows), &barrier);
        state.bytes += HAS(in, expect_tx) ? bytes : 0 - bytes;
        write_state(warp_of(rows), &barrier, state);
    }
}

// The lanes have seen a phase end.
struct passage {
    uint32_t lanes, at;
    const struct phases *own, *remote;
};

static void acquire(struct warp *warp, const struct instruction *in, struct passage it) {
    if (HAS(in, relaxed))
        kjit_emu_depart_relaxed(warp, it.lanes, SCOPE_BLOCK, it.own);
    else
        kjit_emu_depart(warp, it.lanes, it.own);
    if (!it.remote || !it.remote->completed) return;
    if (HAS(in, relaxed) || !HAS(in, cluster))
        kjit_emu_depart_relaxed(warp, it.lanes, SCOPE_CLUSTER, it.remote);
    else
        kjit_emu_depart(warp, it.lanes, it.remote);
}

static void test_phase(struct rows *rows, const struct instruction *in, uint32_t lanes) {
    struct warp *warp = warp_of(rows);
    struct passage passage = {0};
    EACH_BARRIER(barrier, i) {
        check_own(warp, &barrier);
        struct mbarrier state = read_state(warp, &barrier);
        bool is_over = (state.phase ^ (HAS(in, parity) ? ROW(2)[i] : unpacked(ROW(2)[i]).phase)) & 1;
        if (is_over && (!passage.lanes || barrier.low != passage.at)) {
            acquire(warp, in, passage);
            passage =
                (struct passage){0, barrier.low, phases_of(warp, &barrier), remote_phases_of(warp, &barrier)};
        }
        passage.lanes |= (uint32_t)is_over << i;
        note_poll(warp, packed(state));
        ROW(0)[i] = is_over;
    }
    acquire(warp, in, passage);
}

static bool prepare_init(struct instruction *in) {
    in->orders_some = true;
    return true;
}

LANEWISE(pending_count, uint64_t, unpacked(a).pending)

#define OBJECT "shared|shared::cta? b64"
#define ANY_OBJECT "cta|cluster? shared|shared::cta|shared::cluster? b64"

static const struct form forms[] = {
    {"mbarrier init " OBJECT, "au", initialize, prepare_init},
    {"mbarrier inval " OBJECT, "a", initialize, NULL},
    {"mbarrier arrive|arrive_drop noComplete|expect_tx? release|relaxed? " ANY_OBJECT, "da?u", arrive, NULL},
    {"mbarrier expect_tx|complete_tx relaxed? " ANY_OBJECT, "au", count_bytes, NULL},
    {"mbarrier test_wait|try_wait parity? acquire|relaxed? cta|cluster? " OBJECT, "dau?u", test_phase, NULL},
    {"mbarrier pending_count b64", "d0", pending_count, NULL},
    {"cp async mbarrier arrive noinc? " OBJECT, "a", arrive_after_copies, NULL},
};

FAMILY(mbarriers, "Barriers in shared memory", forms);
