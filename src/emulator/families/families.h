// Every family of instructions, in the order in which they are searched and listed.
#ifndef KJIT_EMULATOR_FAMILIES_H
#define KJIT_EMULATOR_FAMILIES_H

#include "emulator/instruction.h"

// clang-format off
#define FAMILIES(X) \
    X(integer) X(bits) X(packed) X(floating) X(half) X(approximate) X(compare) X(convert) \
    X(moves) X(memory) X(copies) X(bulk) X(textures) X(atomics) X(control) X(barriers) X(mbarriers) \
    X(clusters) X(collectives) X(mma) X(wmma) X(wgmma)
// clang-format on

#define PREFETCH "L2::64B|L2::128B|L2::256B?"

instruction_run kjit_emu_nothing;

#define X(name) extern const struct family kjit_emu_##name;
FAMILIES(X)
#undef X

#endif
