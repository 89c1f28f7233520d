// Runs a warp. Where its lanes have parted, those furthest behind go first, so that they catch up.
#include "base/os/waiting.h"
#include "emulator/address.h"
#include "emulator/check/dead_loads.h"
#include "emulator/check/order.h"
#include "emulator/check/unwritten.h"
#include "emulator/check/visits.h"
#include "emulator/run/fault.h"
#include "emulator/run/profile.h"

#include <inttypes.h>

// With no limit set, a kernel counts as hung after this many instructions in which no warp finishes.
#define DEFAULT_STEPS UINT64_C(100000000)
#define MAX_REGISTER_BYTES ((size_t)256 << 20)

enum {
    CYCLES_PER_STEP = 64,     // So that a loop which waits for the clock ends soon.
    SPIN_REPEATS = 3,         // Times round a loop with the same values polled.
    SPIN_STEPS = 16,          // What giving way costs, against the default limit.
    POLLS_PER_TURN = 1 << 10, // A loop may also wait while what it polls changes.
    POLLS_PER_BLOCK_TURN = 1 << 14,
};

bool kjit_emu_ends_run(struct instruction *in) {
    in->ends_run = true;
    return true;
}

// Lanes inside a call come before their callers.
static uint64_t turn(const struct instruction *next, const struct frame *frame) {
    return (uint64_t)~frame->depth << 32 | next->rank;
}

void kjit_emu_park(struct warp *warp, uint32_t lanes, const struct instruction *next, struct frame *frame) {
    if (lanes == ALL_LANES)
        for (int i = 0; i < LANES; i++) warp->lanes[i].next = next, warp->lanes[i].frame = frame;
    else
        EACH_LANE(i, lanes) warp->lanes[i].next = next, warp->lanes[i].frame = frame;
    warp->together = lanes;
    warp->active &= ~lanes;
    if (turn(next, frame) < warp->other_work) warp->other_work = turn(next, frame);
}

void kjit_emu_suspend(struct warp *warp, uint32_t lanes) {
    kjit_emu_park(warp, lanes, warp->next, warp->frame);
    warp->waiting |= lanes;
}

void kjit_emu_resume(struct warp *warp, uint32_t lanes) {
    warp->waiting &= ~lanes;
    warp->other_work = 0;
}

static bool pick(struct warp *warp) {
    uint32_t ready = warp->live & ~(warp->waiting | warp->yielded), chosen = 0;
    if (!ready) return false;
    const struct lane *best = &warp->lanes[first_lane(ready)];
    uint64_t best_turn = turn(best->next, best->frame), other_work = UINT64_MAX;
    if (ready == warp->together) chosen = ready;
    EACH_LANE(i, ready & ~chosen) {
        const struct lane *lane = &warp->lanes[i];
        if (lane->next == best->next && lane->frame == best->frame) {
            chosen |= 1U << i;
            continue;
        }
        uint64_t its_turn = turn(lane->next, lane->frame);
        if (its_turn < best_turn) {
            other_work = best_turn;
            best = lane, best_turn = its_turn, chosen = 1U << i;
        } else if (its_turn < other_work) {
            other_work = its_turn;
        }
    }
    warp->active = chosen;
    warp->other_work = other_work;
    warp->next = best->next;
    warp->frame = best->frame;
    return true;
}

bool kjit_emu_spins(struct warp *warp, uint32_t lanes) {
    struct lane *lane = &warp->lanes[first_lane(lanes)];
    lane->repeats = lane->polled == warp->polled ? lane->repeats + 1 : 0;
    lane->polled = warp->polled;
    warp->polled = 0;
    warp->polls++;
    bool stuck = lane->repeats >= SPIN_REPEATS;
    if (stuck) warp->run->unfinished_steps += SPIN_STEPS;
    if (stuck || warp->polls % POLLS_PER_BLOCK_TURN == 0) warp->block->cluster->spinning = true;
    return stuck || warp->polls % POLLS_PER_TURN == 0;
}

bool kjit_emu_converge(struct warp *warp, const struct instruction *in, uint32_t lanes) {
    if (lanes == ALL_LANES) return true;
    const struct lane *other = warp->converging ? &warp->lanes[first_lane(warp->converging)] : NULL;
    if (warp->live != ALL_LANES || (other && (other->next != in || other->frame != warp->frame)))
        kjit_emu_fault(
            warp, first_lane(lanes), in,
            "this instruction takes all 32 lanes of a warp, and only those of 0x%08x have come to it", lanes);
    kjit_emu_park(warp, lanes, in, warp->frame);
    warp->waiting |= lanes;
    if ((warp->converging |= lanes) != ALL_LANES) return false;
    warp->converging = 0;
    kjit_emu_resume(warp, ALL_LANES);
    return false;
}

void kjit_emu_make_fresh(const struct run *run, unsigned char *bytes, size_t size, size_t marks) {
    kjit_emu_poison(bytes, size);
    if (!(run->machine->flags & KJIT_EMULATOR_NO_UNWRITTEN)) memset(bytes + marks, MARK_UNWRITTEN, size);
}

static void grow_stacks(struct warp *warp, uint32_t size) {
    size = size < 2 * warp->stack_size ? 2 * warp->stack_size : size;
    unsigned char *stacks = kjit_emu_take(warp->run, (size_t)2 * LANES, size);
    for (uint32_t i = 0; warp->stacks && i < 2 * LANES; i++)
        memcpy(stacks + (size_t)i * size, stack_of(warp, i), warp->stack_size);
    for (uint32_t i = LANES; warp->stacks && i < 2 * LANES; i++)
        kjit_emu_move_origins(warp->run, stacks + (size_t)i * size, stack_of(warp, i), warp->stack_size);
    warp->stacks = stacks;
    warp->stack_size = size;
}

static bool overflows(const struct warp *warp, const struct frame *entered) {
    if (entered->top <= warp->run->machine->stack_limit) return false;
    for (const struct frame *frame = entered->caller; frame; frame = frame->caller)
        if (frame->code == entered->code) return true;
    return entered->top > MAX_STACK;
}

struct frame *kjit_emu_enter(struct warp *warp, const struct code *code, const struct instruction *call,
                             uint32_t lanes) {
    struct frame *caller = call ? warp->frame : NULL;
    size_t bytes = code->register_count * LANES * sizeof(uint64_t);
    struct frame entered = {caller, code, call, lanes, .register_bytes = bytes};
    if (caller) {
        entered.base = (caller->top + code->frame_align - 1) & ~(code->frame_align - 1);
        entered.depth = caller->depth + 1;
        entered.register_bytes += caller->register_bytes;
    }
    entered.top = entered.base + code->frame_size;
    if (caller && (overflows(warp, &entered) || entered.register_bytes > MAX_REGISTER_BYTES))
        kjit_emu_fault(warp, first_lane(lanes), call, "stack overflow, %u calls deep", entered.depth);
    if (entered.top >= warp->stack_size) grow_stacks(warp, (entered.top + 16) & ~15U);
    EACH_LANE(i, code->frame_size ? lanes : 0) {
        kjit_emu_make_fresh(warp->run, stack_of(warp, i) + entered.base, code->frame_size, stack_marks(warp));
    }
    struct frame **spare = &warp->run->spare_frames[code->index], *frame = *spare;
    if (frame)
        *spare = frame->caller;
    else
        frame = aligned_for_rows(kjit_emu_take(warp->run, 1, sizeof *frame + bytes + ROW_ALIGNMENT));
    if (frame->unwritten_count) kjit_emu_clear_frame(frame);
    entered.unwritten = frame->unwritten;
    *frame = entered;
    return frame;
}

void kjit_emu_move_top(struct warp *warp, const struct instruction *in, uint32_t lane, uint64_t top) {
    struct frame *frame = warp->frame;
    uint32_t old = top_of(frame, lane);
    if (top > MAX_STACK || (top > old && top > warp->run->machine->stack_limit) ||
        top < frame->base + frame->code->frame_size)
        kjit_emu_fault(warp, lane, in, "stack overflow, or a bad stack pointer");
    if (top >= warp->stack_size) grow_stacks(warp, ((uint32_t)top + 16) & ~15U);
    if (top > old) kjit_emu_make_fresh(warp->run, stack_of(warp, lane) + old, top - old, stack_marks(warp));
    if (top > frame->top) frame->top = (uint32_t)top;
    frame->tops[lane] = (uint32_t)top;
    frame->grown |= 1U << lane;
}

void kjit_emu_leave(struct warp *warp, struct frame *frame, uint32_t lanes) {
    if (warp->holder_count) kjit_emu_drop_loads(warp, frame, lanes);
    frame->lanes &= ~lanes;
    if (frame->lanes) return;
    struct frame **spare = &warp->run->spare_frames[frame->code->index];
    frame->caller = *spare;
    *spare = frame;
}

void kjit_emu_finish(struct warp *warp, uint32_t lanes) {
    for (struct frame *frame = warp->frame, *caller; frame; frame = caller) {
        caller = frame->caller;
        kjit_emu_leave(warp, frame, lanes);
    }
    // A thread that ends counts as having come to the cluster's barrier.
    if (warp->run->cluster_blocks > 1) kjit_emu_signal(warp, lanes, &warp->block->cluster->barrier);
    warp->live &= ~lanes;
    warp->active &= ~lanes;
    if (!warp->live) {
        warp->block->live_warps--;
        warp->block->cluster->live_warps--;
        warp->run->unfinished_steps = 0;
        if (!warp->block->live_warps && warp->block->visits) kjit_emu_end_visits(warp->run, warp->block);
    }
    if (warp->meeting.arrived) kjit_emu_settle_meeting(warp);
    if (warp->converging)
        kjit_emu_fault(warp, first_lane(warp->converging), warp->lanes[first_lane(warp->converging)].next,
                       "this instruction takes all 32 lanes of a warp, and those of 0x%08x have returned",
                       lanes);
    kjit_emu_settle_barriers(warp->block, warp->run);
    if (warp->block->cluster->barrier.is_begun) kjit_emu_settle_cluster(warp->block->cluster, warp->run);
}

INLINED uint32_t guarded_lanes(const struct warp *warp, const struct instruction *in) {
    const uint64_t *guard = row_of(&warp->rows, in->guard);
    uint64_t lanes = 0;
    for (uint64_t i = 0; i < LANES; i++) lanes |= (guard[i] & 1) << i;
    return warp->active & (uint32_t)(in->guard_negated ? ~lanes : lanes);
}

__attribute__((cold)) static bool is_interrupted(struct machine *machine) {
    machine->next_look = machine->clock + ((uint64_t)CYCLES_PER_STEP << 15);
    return kjit_is_interrupted();
}

static void count_steps(struct warp *warp, const struct instruction *in, uint64_t steps) {
    struct run *run = warp->run;
    uint64_t limit = run->machine->step_limit;
    warp->steps += steps;
    run->unfinished_steps += steps;
    run->machine->clock += steps * CYCLES_PER_STEP;
    if (atomic_load_explicit(&run->machine->state, memory_order_relaxed) == MACHINE_CANCELLED ||
        (run->machine->clock >= run->machine->next_look && is_interrupted(run->machine)))
        kjit_emu_stop_at(warp, first_lane(warp->active), in,
                         FAIL(KJIT_ERROR_CANCELLED, "the launch was cancelled here"));
    if (limit ? warp->steps > limit : run->unfinished_steps > DEFAULT_STEPS)
        kjit_emu_fault(warp, first_lane(warp->active), in,
                       "still running at the step limit of %" PRIu64
                       " instructions (KJIT_EMULATOR_STEPS or .emulator_steps raises it)",
                       limit ? limit : DEFAULT_STEPS);
}

// Runs the active lanes up to the next place where lanes may part or meet.
INLINED void run_stretch_inlined(struct warp *warp) {
    const struct instruction *first = warp->next, *in = first;
    const struct frame *frame = warp->frame;
    warp->rows.banks[0] = warp->frame->registers;
    for (;; in++) {
        uint32_t lanes = warp->active;
        if (in->has_prologue) {
            if (in->guarded) lanes = guarded_lanes(warp, in);
            if (in->follows_loads) kjit_emu_follow_loads(warp, in, lanes);
        }
        if (frame->unwritten_count) kjit_emu_propagate(warp, in, lanes);
        if (in->ends_run) {
            warp->next = in + 1;
            count_steps(warp, in, (uint64_t)(in - first) + 1);
            if (warp->run->counts) kjit_emu_count_branch(warp, in, lanes);
            if (lanes) in->run(&warp->rows, in, lanes);
            return;
        }
        if (lanes) in->run(&warp->rows, in, lanes);
    }
}

FOR_EACH_CPU(static, run_stretch, (struct warp * warp), (warp))

bool kjit_emu_run_warp(struct warp *warp) {
    if (!(warp->live & ~warp->waiting)) return false;
    warp->yielded = 0;
    if (!warp->steps) { // Only now, so that warps which never wait can all use one frame.
        const struct code *kernel = warp->run->program->codes.items[0];
        warp->frame = kjit_emu_enter(warp, kernel, NULL, warp->live);
        warp->next = kernel->instructions;
        warp->active = warp->live;
        warp->other_work = UINT64_MAX;
        warp->polls = 0;
    }
    while (warp->active || pick(warp)) {
        run_stretch(warp);
        if (warp->active && turn(warp->next, warp->frame) >= warp->other_work)
            kjit_emu_park(warp, warp->active, warp->next, warp->frame);
    }
    return true;
}
