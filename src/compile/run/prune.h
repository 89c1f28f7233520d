// Takes out of PTX what nobody will use: what the probe left there, and the constants of NVIDIA's libraries.
//
// NVRTC makes a device variable of each `constexpr` in libcu++, used or not: 826 for CUB's block reduce. The
// driver spends 5 us on each at every load, where the rest of that cubin takes 50 us.
#ifndef KJIT_COMPILE_RUN_PRUNE_H
#define KJIT_COMPILE_RUN_PRUNE_H

#include "base/arena.h"

// In the name of each variable by which nvcc is made to tell a symbol.
#define ADDRESS_MARK "__kjit_address"

kjit_status kjit_prune(struct arena *arena, struct bytes ptx, struct bytes *out);

#endif
