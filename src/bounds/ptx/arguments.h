// Says which accesses of a kernel are always made through one of its pointer arguments. The emulator holds
// those to the argument's view.
#ifndef KJIT_BOUNDS_PTX_ARGUMENTS_H
#define KJIT_BOUNDS_PTX_ARGUMENTS_H

#include "image/image.h"

struct argument_access {
    uint32_t text_at; // Of its opcode, in the PTX.
    uint32_t param;
};

struct argument_trace {
    VECTOR(struct argument_access) accesses; // In the order of the text.
    bool *escapes; // For each parameter, whether it gets anywhere that it is not followed.
};

kjit_status kjit_bounds_trace_arguments(struct arena *arena, const kjit_image *image, const char *symbol,
                                        struct argument_trace *out);

#endif
