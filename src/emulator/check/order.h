// Which accesses happen before which, by PTX's memory model.
//
// Each access is stamped with the launch's time, which moves on whenever threads synchronize. Mostly one time
// for the block and one for the warp say what is in order. Vector clocks carry the rest: a fence takes a
// snapshot of what its thread knows, a later atomic or volatile write releases that at its address, and a
// read of it acquires it. Each step counts only as far as its scope reaches.
//
// Unless the launch is strict, it asks for less than PTX does in two ways, since CUDA's own samples do. A
// volatile read or an atomic with no stated order acquires with no fence after it, but for a
// compare-and-swap. And a fence before a barrier serves a write that another thread makes after it.
//
// All of these do nothing where the launch does not look for races.
#ifndef KJIT_EMULATOR_ORDER_H
#define KJIT_EMULATOR_ORDER_H

#include "emulator/run/access.h"

enum scope { SCOPE_BLOCK, SCOPE_CLUSTER, SCOPE_GRID, SCOPES };

static inline enum scope scope_of(const struct instruction *in) {
    return HAS(in, cta) ? SCOPE_BLOCK : HAS(in, cluster) ? SCOPE_CLUSTER : SCOPE_GRID;
}

// A load that passes by the L1 cache, or a store through it, is an old way to write `volatile`.
static inline bool is_volatile(const struct instruction *in) {
    return HAS(in, volatile) | HAS(in, cg) | HAS(in, cv) | HAS(in, wt);
}

// Such a load or store may synchronize threads, as an atomic may.
static inline bool is_strong(const struct instruction *in) {
    return is_volatile(in) | HAS(in, relaxed) | HAS(in, acquire) | HAS(in, release);
}

// To PTX, the old ways to write `volatile` are plain accesses.
static inline bool is_strong_in(const struct run *run, const struct instruction *in) {
    return in->is_strong && !(run->is_strict && is_volatile(in) && !HAS(in, volatile));
}

struct snapshot {
    struct clock *known;
    uint32_t thread_time, warp_time, block_time; // The first is 0 where there is none.
};

struct order {
    uint32_t started_at, synced_at;
    struct clock *knows, *fenced[SCOPES]; // What all its threads have, since a barrier.
    struct channels flags, barriers;
    uint32_t used_warps; // Those whose threads have anything below.
    struct thread_order {
        struct clock *knows, *pending[SCOPES]; // A fence makes what is pending known.
        struct snapshot fenced[SCOPES];
        struct groups *groups;
        // The last compare-and-swap that it won, and how many scopes it has fenced before its next write.
        uint64_t lock, unlocked;
        uint32_t lock_scopes;
    } threads[];
};

void kjit_emu_order_begin(struct run *run);
struct order *kjit_emu_order_create(struct run *run);
void kjit_emu_order_start(struct run *run, struct block *block);

// Gives the time of all accesses so far, and moves on. One that stands still hides races, and invents none.
static inline uint32_t tick(struct run *run) {
    return run->now == UINT32_MAX ? run->now : run->now++;
}

// An access, as clocks know it. `agent` is a thread, or as in `struct access`.
struct deed {
    uint32_t block;
    enum unit unit;
    uint32_t agent, time;
    bool is_whole_warp; // It stands for every lane of the agent's warp. A no may then be a yes for each.
};

// Whether it is ordered before what the lane does now; or has at least been made; or is known in one plane.
bool kjit_emu_knows(const struct warp *warp, uint32_t lane, struct deed deed);
bool kjit_emu_has_heard(const struct warp *warp, uint32_t lane, struct deed deed);
bool kjit_emu_knows_in(const struct warp *warp, uint32_t lane, enum plane plane, struct deed deed);

// What any of the block's threads has heard of, in that plane. The caller drops it.
struct clock *kjit_emu_all_heard(struct run *run, const struct block *block);
bool kjit_emu_is_in_clock(const struct run *run, const struct clock *clock, enum plane plane,
                          struct deed deed);

// Puts all that these threads have done before all that they will do.
void kjit_emu_order_block(struct run *run, struct block *block);
void kjit_emu_order_lanes(struct warp *warp, uint32_t lanes);

void kjit_emu_fence(struct warp *warp, uint32_t lanes, const struct instruction *in);

// The lanes wait until their loads have returned. After that, a bulk copy may overwrite what they read with
// no proxy fence, unless the launch is strict. An arrival at an mbarrier is no such wait: a GPU lets it
// overtake a load, and the copy then changes what is read.
void kjit_emu_drain(struct warp *warp, uint32_t lanes);

// Orders all that the lanes know of before the async proxy's later accesses.
void kjit_emu_fence_proxy(struct warp *warp, uint32_t lanes, enum plane plane);

// For one lane of a strong access: its read, and then its write of `value`.
void kjit_emu_acquire(struct warp *warp, const struct access *access, uint32_t lane);
void kjit_emu_release(struct warp *warp, const struct access *access, uint32_t lane, uint64_t value);

// The lane's compare-and-swap has replaced `old`, so it may have taken a lock.
void kjit_emu_note_swap(struct warp *warp, const struct access *access, uint32_t lane, uint64_t old);

// For a barrier that only some threads take part in. `key` is an mbarrier's offset, or a barrier's number.
struct phases *kjit_emu_barrier_phases(struct run *run, struct block *owner, uint32_t key);
void kjit_emu_arrive(struct warp *warp, uint32_t lanes, struct phases *phases);
void kjit_emu_depart(struct warp *warp, uint32_t lanes, const struct phases *phases);

// For a barrier that is relaxed, or too narrow. Those who pass it hear of what the lanes have done. They
// acquire only what the lanes had fenced in `scope`, and after a relaxed wait, only once they fence too.
void kjit_emu_signal(struct warp *warp, uint32_t lanes, struct phases *phases);
void kjit_emu_arrive_fenced(struct warp *warp, uint32_t lanes, enum scope scope, struct phases *phases);
void kjit_emu_depart_relaxed(struct warp *warp, uint32_t lanes, enum scope scope,
                             const struct phases *phases);

// What a unit has done so far for `agent` is part of the phase that is under way.
void kjit_emu_arrive_for(struct warp *warp, enum unit unit, uint32_t agent, struct phases *phases);

// A lane ends a group of a unit's work, or waits for all but the last `left` groups.
void kjit_emu_commit(struct warp *warp, uint32_t lanes, enum unit unit);
void kjit_emu_await(struct warp *warp, uint32_t lanes, enum unit unit, uint32_t left);

#endif
