// A block's shared memory lasts only while the block runs. So another block of its cluster must know that it
// has started, and it must not end before it knows that their accesses, and its own bulk copies, are over.
#ifndef KJIT_EMULATOR_VISITS_H
#define KJIT_EMULATOR_VISITS_H

#include "emulator/run/access.h"

// Checks and notes a piece of shared memory that another block owns, or that a bulk copy uses.
void kjit_emu_visit(struct warp *warp, const struct access *access);

// The block's last thread has ended.
void kjit_emu_end_visits(struct run *run, struct block *block);

#endif
