// Finds races in a block's shared memory: two accesses to one byte, by two threads, of which one writes
// and neither is ordered before the other. Barriers, warp operations, and a release that another thread
// sees put accesses in order.
#ifndef KJIT_EMULATOR_RACE_H
#define KJIT_EMULATOR_RACE_H

#include "device/emulator/run/access.h"

struct races *kjit_emu_races_create(struct run *run);

// All of these do nothing for a block without shared memory.

// Checks and records an access. The lanes in `unchanged` wrote what was there already.
void kjit_emu_watch(struct warp *warp, const struct access *access, uint32_t unchanged);

// Puts all that these threads have done before all that they will do.
void kjit_emu_order_block(struct block *block);
void kjit_emu_order_lanes(struct warp *warp, uint32_t lanes);

// What `lanes` have done so far is published by their later atomic and volatile writes.
void kjit_emu_fence(struct warp *warp, uint32_t lanes);

// Publishes under `key`, an address, what a lane did before its last fence.
void kjit_emu_release(struct warp *warp, uint32_t lane, uint64_t key);
// Puts all that was published under `key` before what the lane will do.
void kjit_emu_acquire(struct warp *warp, uint32_t lane, uint64_t key);

// An atomic or volatile access may synchronize threads, and races only with a plain one.
static inline bool is_strong(const struct instruction *in) {
    return HAS(in, volatile) || HAS(in, relaxed) || HAS(in, acquire) || HAS(in, release);
}

#endif
