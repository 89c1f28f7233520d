// Tells threads that skip a __syncthreads() from those that return before it, which is allowed.
//
// The two often compile to the same code, so it is the source that is asked: whether it has a `return` that
// they could have taken. In doubt, they count as having returned.
#ifndef KJIT_EMULATOR_SKIPPED_H
#define KJIT_EMULATOR_SKIPPED_H

#include "emulator/ptx/program.h"

// Between the barrier at the place `last`, or the kernel's start if that is 0, and the barrier at `next`.
bool kjit_emu_may_return(const struct program *program, uint32_t last, uint32_t next);

#endif
