// Chooses what to compile for.
#ifndef KJIT_TOOLS_FRAME_ARCHS_H
#define KJIT_TOOLS_FRAME_ARCHS_H

#include "base/base.h"

// Puts the architectures of the GPUs present, or of the device that KJIT_DEVICE names, in the place of
// NATIVE_ARCH or of an empty list.
kjit_status kjit_archs_resolve(struct arena *arena, string_vector *archs);

#endif
