// A block's sixteen numbered barriers.
#include "emulator/families/sync/barriers.h"
#include "emulator/check/findings.h"
#include "emulator/check/order.h"
#include "emulator/check/skipped.h"
#include "emulator/families/families.h"
#include "emulator/run/fault.h"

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

static void check_none_skipped(struct block *block, struct run *run, const struct barrier *barrier) {
    uint64_t places = (uint64_t)block->last_barrier << 32 | barrier->first_place;
    uint32_t returned = block->returned;
    block->returned = 0;
    block->last_barrier = barrier->first_place;
    if (!returned || places == run->excused_barrier || run->machine->flags & KJIT_EMULATOR_NO_BARRIERS)
        return;
    run->excused_barrier = places;
    if (kjit_emu_may_return(run->program, (uint32_t)(places >> 32), barrier->first_place)) return;
    struct buffer *text = kjit_emu_text(run);
    struct warp *warp = &block->warps[barrier->first_thread / LANES];
    if (!(warp->waiting >> barrier->first_thread % LANES & 1)) return;
    kjit_emu_describe_thread(text, run, returned - 1);
    kjit_emu_report(warp, barrier->first_thread % LANES, barrier->first,
                    (struct finding){.rule = RULE_SKIPPED_BARRIER},
                    "divergent barrier: this thread waits here, and %s skips the barrier in a branch; have "
                    "all threads reach it, or have the others return",
                    kjit_buffer_string(text));
}

static void settle(struct block *block, struct run *run, uint32_t number) {
    struct barrier *barrier = &block->barriers[number];
    if (!barrier->first || !is_complete(block, run, barrier)) return;
    struct phases *phases =
        barrier->expected && number < BARRIERS ? kjit_emu_barrier_phases(run, block, number) : NULL;
    if (phases) kjit_emu_phases_turn(&run->clocks, phases);
    if (!barrier->expected) check_none_skipped(block, run, barrier);
    if (!barrier->expected) kjit_emu_order_block(run, block);
    struct barrier rest = {0}; // Part of a warp waits for the next round.
    for (uint32_t i = 0; i < run->warps; i++) {
        struct warp *warp = &block->warps[i];
        if (barrier->arrived[i] && warp->live & ~barrier->arrived[i]) {
            rest.first = barrier->first, rest.expected = barrier->expected;
            rest.arrived[i] = barrier->arrived[i], rest.waiting[i] = barrier->waiting[i];
            continue;
        }
        if (barrier->voters) give_results(warp, barrier->waiting[i], barrier);
        if (number >= BARRIERS) kjit_emu_commit(warp, barrier->waiting[i], UNIT_WGMMA);
        if (phases) kjit_emu_depart(warp, barrier->waiting[i], phases);
        kjit_emu_resume(warp, barrier->waiting[i]);
        warp->yielded |= barrier->waiting[i]; // So the warps go on in order, whichever came last.
    }
    *barrier = rest;
    if (!rest.first) block->open_barriers &= ~(1U << number);
}

void kjit_emu_settle_barriers(struct block *block, struct run *run) {
    EACH_LANE(i, block->open_barriers) settle(block, run, i);
}

// `detail` is whether every thread must be at this very instruction, as for __syncthreads.
static void check_same_place(struct warp *warp, const struct instruction *in, uint32_t lanes,
                             const struct barrier *barrier) {
    const struct program *program = warp->run->program;
    if (in == barrier->first || barrier->expected || !in->detail || !barrier->first->detail) return;
    if (warp->run->machine->flags & KJIT_EMULATOR_NO_BARRIERS) return;
    // The compiler may make several instructions of one call.
    const struct place *here = &program->places.items[kjit_emu_place(program, warp->frame, in)],
                       *there = &program->places.items[barrier->first_place];
    if (here->file == there->file && here->line == there->line && here->column == there->column) return;
    struct buffer *text = kjit_emu_text(warp->run);
    kjit_emu_describe_thread(text, warp->run, barrier->first_thread);
    kjit_buffer_text(text, " waits at ");
    kjit_emu_describe_place(text, program, barrier->first_place);
    kjit_emu_report(warp, first_lane(lanes), in,
                    (struct finding){RULE_OTHER_BARRIER, .other_place = barrier->first_place},
                    "divergent barrier: this thread waits here, and never reaches the barrier where %s",
                    kjit_buffer_string(text));
}

static void join(struct warp *warp, const struct instruction *in, uint32_t lanes, uint32_t number,
                 uint32_t expected) {
    struct barrier *barrier = &warp->block->barriers[number];
    if (!barrier->first) {
        barrier->first = in;
        barrier->first_place = kjit_emu_place(warp->run->program, warp->frame, in);
        barrier->first_thread = thread_of(warp, first_lane(lanes));
        barrier->expected = expected;
        warp->block->open_barriers |= 1U << number;
    }
    check_same_place(warp, in, lanes, barrier);
    if (barrier->expected && number < BARRIERS) {
        kjit_emu_drain(warp, lanes);
        kjit_emu_arrive(warp, lanes, kjit_emu_barrier_phases(warp->run, warp->block, number));
    }
    barrier->arrived[warp->index] |= lanes;
    if (!HAS(in, arrive)) {
        barrier->waiting[warp->index] |= lanes;
        kjit_emu_suspend(warp, lanes);
    }
    settle(warp->block, warp->run, number);
}

void kjit_emu_meet_warpgroup(struct warp *warp, const struct instruction *in, uint32_t lanes) {
    join(warp, in, lanes, BARRIERS + warp->index / GROUP_WARPS, GROUP_WARPS * LANES);
}

static bool has_count(const struct instruction *in) {
    return in->operand_count == (HAS(in, red) ? 4 : 2);
}

static void arrive(struct rows *rows, const struct instruction *in, uint32_t lanes) {
    struct warp *warp = warp_of(rows);
    bool reduces = HAS(in, red);
    uint32_t lane = first_lane(lanes), number = (uint32_t)ROW(reduces)[lane];
    uint32_t expected = has_count(in) ? (uint32_t)ROW(reduces + 1)[lane] : 0;
    if (number >= BARRIERS || expected % LANES)
        kjit_emu_fault(warp, lane, in, "there is no barrier number %u for %u threads", number, expected);
    struct barrier *barrier = &warp->block->barriers[number];
    if (reduces) {
        barrier->voters += (uint32_t)__builtin_popcount(lanes);
        EACH_LANE(i, lanes) barrier->votes += (uint32_t)(ROW(in->operand_count - 1)[i] & 1);
    }
    join(warp, in, lanes, number, expected);
}

static bool prepare_barrier(struct instruction *in) {
    in->detail = HAS(in, aligned);
    in->orders_some = has_count(in);
    return kjit_emu_ends_run(in);
}

static bool prepare_aligned(struct instruction *in) {
    const bool is_fine = prepare_barrier(in);
    in->detail = true;
    return is_fine;
}

static const struct form forms[] = {
    {"bar cta? sync", "u?u", arrive, prepare_aligned},
    {"bar cta? arrive", "uu", arrive, prepare_aligned},
    {"bar cta? red popc|and|or u32|pred", "dup", arrive, prepare_aligned},
    {"bar cta? red popc|and|or u32|pred", "duup", arrive, prepare_aligned},
    {"barrier cta? sync aligned?", "u?u", arrive, prepare_barrier},
    {"barrier cta? arrive aligned?", "uu", arrive, prepare_barrier},
    {"barrier cta? red popc|and|or aligned? u32|pred", "dup", arrive, prepare_barrier},
    {"barrier cta? red popc|and|or aligned? u32|pred", "duup", arrive, prepare_barrier},
};

FAMILY(barriers, "Barriers", forms);
