// What the asynchronous instructions need of barriers.
#ifndef KJIT_EMULATOR_BARRIERS_H
#define KJIT_EMULATOR_BARRIERS_H

#include "emulator/run/access.h"

// The lanes wait for the rest of their warpgroup, and then all commit a group of its products. That orders no
// access. `in` must end a run.
void kjit_emu_meet_warpgroup(struct warp *warp, const struct instruction *in, uint32_t lanes);

// Finds the mbarrier at a shared address, and gives the agent that copies to it work for.
uint32_t kjit_emu_mbarrier_find(struct warp *warp, const struct instruction *in, uint32_t lane,
                                uint64_t address, struct access *out);

// A copy has brought so many bytes.
void kjit_emu_mbarrier_complete(struct warp *warp, const struct access *barrier, uint32_t bytes);

#endif
