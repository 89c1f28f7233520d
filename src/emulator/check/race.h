// Finds races in shared and global memory: two accesses to one byte, by two threads, of which one writes and
// neither is ordered before the other. order.h says what orders them, and shadow.h how they are kept.
#ifndef KJIT_EMULATOR_RACE_H
#define KJIT_EMULATOR_RACE_H

#include "emulator/run/access.h"

struct shared_shadow *kjit_emu_shared_shadow_create(struct run *run);

// The block has passed a barrier, or is a new one.
void kjit_emu_shared_shadow_sync(struct shared_shadow *shadow, bool is_new);

// Checks and records a piece of an access. The lanes in `unchanged` wrote what was there already.
void kjit_emu_watch(struct warp *warp, const struct access *access, uint32_t unchanged);

#endif
