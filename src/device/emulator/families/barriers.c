// A block's barriers: the sixteen numbered ones, and those that a kernel keeps in shared memory.
#include "device/emulator/families/families.h"
#include "device/emulator/run/fault.h"
#include "device/emulator/run/race.h"

// A GPU counts a warp as 32 threads, once all its live lanes have come.
static bool is_complete(const struct block *block, const struct run *run, const struct barrier *barrier) {
    uint32_t warps = 0;
    for (uint32_t i = run->warps; i--;) {
        bool whole = !(block->warps[i].live & ~barrier->arrived[i]);
        if (!whole && !barrier->expected) return false;
        warps += whole && barrier->arrived[i];
    }
    return warps * LANES >= barrier->expected;
}

static void give_results(struct warp *warp, uint32_t lanes, const struct barrier *barrier) {
    EACH_LANE(i, lanes) {
        const struct instruction *in = warp->lanes[i].next - 1;
        if (!HAS(in, red)) continue;
        struct rows rows = rows_of_lane(warp, i);
        row_of(&rows, in->operands[0])[i] = HAS(in, popc) ? barrier->votes
                                            : HAS(in, or) ? barrier->votes != 0
                                                          : barrier->votes == barrier->voters;
    }
}

static void settle(struct block *block, struct run *run, uint32_t number) {
    struct barrier *barrier = &block->barriers[number];
    if (!barrier->first || !is_complete(block, run, barrier)) return;
    if (!barrier->expected) kjit_emu_order_block(block);
    struct barrier rest = {0}; // Part of a warp waits for the next round.
    for (uint32_t i = 0; i < run->warps; i++) {
        struct warp *warp = &block->warps[i];
        if (barrier->arrived[i] && warp->live & ~barrier->arrived[i]) {
            rest.first = barrier->first, rest.expected = barrier->expected;
            rest.arrived[i] = barrier->arrived[i], rest.waiting[i] = barrier->waiting[i];
            continue;
        }
        if (barrier->voters) give_results(warp, barrier->waiting[i], barrier);
        if (barrier->expected) EACH_LANE(lane, barrier->waiting[i]) kjit_emu_acquire(warp, lane, number);
        kjit_emu_resume(warp, barrier->waiting[i]);
        warp->yielded |= barrier->waiting[i]; // So the warps go on in order, whichever came last.
    }
    *barrier = rest;
}

void kjit_emu_settle_barriers(struct block *block, struct run *run) {
    for (uint32_t i = 0; i < BARRIERS; i++) settle(block, run, i);
}

// `detail` is whether every thread must be at this very instruction, as for __syncthreads.
static void check_same_place(struct warp *warp, const struct instruction *in, uint32_t lanes,
                             const struct barrier *barrier) {
    const struct program *program = warp->run->program;
    if (in == barrier->first || barrier->expected || !in->detail || !barrier->first->detail) return;
    // The compiler may make several instructions of one call.
    if (kjit_emu_place(program, warp->frame, in) == barrier->first_place) return;
    struct buffer *text = kjit_emu_text(warp->run);
    kjit_emu_describe_thread(text, warp->run, barrier->first_thread);
    kjit_buffer_text(text, " waits at ");
    kjit_emu_describe_place(text, program, barrier->first_place);
    kjit_emu_fault(warp, first_lane(lanes), in,
                   "divergent barrier: this thread waits here, and never reaches the barrier where %s",
                   kjit_buffer_string(text));
}

static void arrive(struct rows *rows, const struct instruction *in, uint32_t lanes) {
    struct warp *warp = warp_of(rows);
    bool reduces = HAS(in, red);
    uint32_t lane = first_lane(lanes), number = (uint32_t)ROW(reduces)[lane];
    uint32_t expected = in->operand_count == (reduces ? 4 : 2) ? (uint32_t)ROW(reduces + 1)[lane] : 0;
    if (number >= BARRIERS || expected % LANES)
        kjit_emu_fault(warp, lane, in, "there is no barrier number %u for %u threads", number, expected);
    struct barrier *barrier = &warp->block->barriers[number];
    if (!barrier->first) {
        barrier->first = in;
        barrier->first_place = kjit_emu_place(warp->run->program, warp->frame, in);
        barrier->first_thread = warp->index * LANES + lane;
        barrier->expected = expected;
    }
    check_same_place(warp, in, lanes, barrier);
    if (reduces) {
        barrier->voters += (uint32_t)__builtin_popcount(lanes);
        EACH_LANE(i, lanes) barrier->votes += (uint32_t)(ROW(in->operand_count - 1)[i] & 1);
    }
    if (barrier->expected) {
        kjit_emu_fence(warp, lanes);
        EACH_LANE(i, lanes) kjit_emu_release(warp, i, number);
    }
    barrier->arrived[warp->index] |= lanes;
    if (!HAS(in, arrive)) {
        barrier->waiting[warp->index] |= lanes;
        kjit_emu_suspend(warp, lanes);
    }
    settle(warp->block, warp->run, number);
}

static bool prepare_aligned(struct instruction *in) {
    in->detail = true;
    return kjit_emu_ends_run(in);
}

static bool prepare_barrier(struct instruction *in) {
    in->detail = HAS(in, aligned);
    return kjit_emu_ends_run(in);
}

// An mbarrier's 64 bits are the machine's own business. Here they are two counts and the phase.
enum { COUNT_BITS = 20, COUNT_MASK = (1 << COUNT_BITS) - 1, PHASE_SHIFT = 2 * COUNT_BITS };

struct mbarrier {
    uint64_t expected, pending, phase;
};

static struct mbarrier unpacked(uint64_t bits) {
    return (struct mbarrier){bits & COUNT_MASK, bits >> COUNT_BITS & COUNT_MASK, bits >> PHASE_SHIFT};
}

static uint64_t packed(struct mbarrier state) {
    return (state.expected & COUNT_MASK) | (state.pending & COUNT_MASK) << COUNT_BITS |
           state.phase << PHASE_SHIFT;
}

static void find_mbarriers(struct warp *warp, struct access *access, const struct instruction *in,
                           int operand, uint32_t lanes) {
    begin_access(access, in, ACCESS_ATOMIC, space_of(in), 8);
    kjit_emu_resolve(warp, access, row_of(&warp->rows, in->operands[operand]), in->offset, lanes);
}

static void initialize(struct rows *rows, const struct instruction *in, uint32_t lanes) {
    struct access access;
    find_mbarriers(warp_of(rows), &access, in, 0, lanes);
    EACH_LANE(i, lanes)
    store_bytes(access.bytes[i], 8,
                in->operand_count > 1 ? packed((struct mbarrier){ROW(1)[i], ROW(1)[i], 0}) : POISON);
}

// `detail` is the index of the address, which a result may come before.
static void count_down(struct rows *rows, const struct instruction *in, uint32_t lanes) {
    struct warp *warp = warp_of(rows);
    struct access access;
    find_mbarriers(warp, &access, in, (int)in->detail, lanes);
    kjit_emu_fence(warp, lanes);
    EACH_LANE(i, lanes) {
        uint64_t before = load_bytes(access.bytes[i], 8);
        // An asynchronous copy is done already, so it adds itself and arrives at once.
        uint32_t count = in->operand_count == 3 ? (uint32_t)ROW(2)[i] : in->detail || HAS(in, noinc);
        struct mbarrier state = unpacked(before);
        if (before == POISON || count > state.pending)
            kjit_emu_fault(warp, i, in, "arrival at an mbarrier that is not initialized, or expects fewer");
        if (HAS(in, arrive_drop)) state.expected -= count;
        state.pending -= count;
        if (!state.pending) state.pending = state.expected, state.phase++;
        store_bytes(access.bytes[i], 8, packed(state));
        kjit_emu_release(warp, i, access.addresses[i]);
        if (in->detail) ROW(0)[i] = before;
    }
}

static bool has_result(struct instruction *in) {
    in->detail = 1;
    return true;
}

static void test_phase(struct rows *rows, const struct instruction *in, uint32_t lanes) {
    struct warp *warp = warp_of(rows);
    struct access access;
    find_mbarriers(warp, &access, in, 1, lanes);
    EACH_LANE(i, lanes) {
        uint64_t now = load_bytes(access.bytes[i], 8),
                 phase = HAS(in, parity) ? ROW(2)[i] : unpacked(ROW(2)[i]).phase;
        bool over = (unpacked(now).phase ^ phase) & 1;
        if (over) kjit_emu_acquire(warp, i, access.addresses[i]);
        note_poll(warp, now);
        ROW(0)[i] = over;
    }
}

LANEWISE(pending_count, uint64_t, unpacked(a).pending)

#define OBJECT "shared|shared::cta? b64"

static const struct form forms[] = {
    {"bar cta? sync", "u?u", arrive, prepare_aligned},
    {"bar cta? arrive", "uu", arrive, prepare_aligned},
    {"bar cta? red popc|and|or u32|pred", "dup", arrive, prepare_aligned},
    {"bar cta? red popc|and|or u32|pred", "duup", arrive, prepare_aligned},
    {"barrier cta? sync aligned?", "u?u", arrive, prepare_barrier},
    {"barrier cta? arrive aligned?", "uu", arrive, prepare_barrier},
    {"barrier cta? red popc|and|or aligned? u32|pred", "dup", arrive, prepare_barrier},
    {"barrier cta? red popc|and|or aligned? u32|pred", "duup", arrive, prepare_barrier},
    {"mbarrier init " OBJECT, "au", initialize, NULL},
    {"mbarrier inval " OBJECT, "a", initialize, NULL},
    {"mbarrier arrive|arrive_drop noComplete? release|relaxed? cta|cluster? " OBJECT, "da?u", count_down,
     has_result},
    {"mbarrier test_wait|try_wait parity? acquire|relaxed? cta|cluster? " OBJECT, "dau?u", test_phase, NULL},
    {"mbarrier pending_count b64", "d0", pending_count, NULL},
    {"cp async mbarrier arrive noinc? " OBJECT, "a", count_down, NULL},
};

FAMILY(barriers, "Barriers", forms);
