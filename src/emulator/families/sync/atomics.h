// What warp reductions and bulk copies share with atomic operations.
#ifndef KJIT_EMULATOR_ATOMICS_H
#define KJIT_EMULATOR_ATOMICS_H

#include "emulator/check/unwritten.h"

// Applies the integer operation that `in` names, such as .add or .min.
uint64_t kjit_emu_combine(const struct instruction *in, unsigned type, uint64_t old, uint64_t operand);

// The same for any type, as memory does it.
uint64_t kjit_emu_updated(const struct instruction *in, unsigned type, uint64_t old, uint64_t operand,
                          bool in_shared);

// The unwritten bits of such a result, from those of the two values.
struct taint kjit_emu_updated_taint(const struct instruction *in, uint64_t old, struct taint of_old,
                                    uint64_t operand, struct taint of_operand);

#endif
