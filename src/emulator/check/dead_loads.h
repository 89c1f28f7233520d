// Follows loads whose value may never be used, such as a pipelined loop's last prefetch. A race with one is
// held back until the value is used, and dropped if its registers are overwritten first, or its thread ends.
//
// ptx/uses.c picks those loads, and the instructions that may meet their values. All others pay nothing.
#ifndef KJIT_EMULATOR_DEAD_LOADS_H
#define KJIT_EMULATOR_DEAD_LOADS_H

#include "emulator/check/findings.h"

// Before an instruction that `follows_loads`. A load gets a time of its own, by which it is known.
void kjit_emu_follow_loads(struct warp *warp, const struct instruction *in, uint32_t lanes);

// The lanes have left the frame.
void kjit_emu_drop_loads(struct warp *warp, const struct frame *frame, uint32_t lanes);

// The lanes that have not used the value of the load of that time. `*is_open` is whether they still may.
uint32_t kjit_emu_unused_lanes(const struct run *run, uint32_t time, bool *is_open);

// Whether the finding's load went unused, or holds back the same finding already.
bool kjit_emu_is_excused(struct run *run, const struct finding *finding);

// Holds the finding back, to be listed with `text` once its load's value is used. False if that has happened.
bool kjit_emu_await_use(struct run *run, const struct finding *finding, const char *text);

void kjit_emu_dead_loads_free(struct dead_loads *all);

#endif
