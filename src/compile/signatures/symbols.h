// Lists the kernels and variables of compiled code, by the names and types that the source gives them.
#ifndef KJIT_COMPILE_SIGNATURES_SYMBOLS_H
#define KJIT_COMPILE_SIGNATURES_SYMBOLS_H

#include "compile/signatures/signatures.h"

// For an image that has its code: lists its kernels and variables, with the types that are
// known so far. The main source comes first.
kjit_status kjit_symbols_list(struct arena *arena, kjit_image *image, struct inquiry *const *sources,
                              size_t count, kernel_vector *out);

// Stores them in the image. Warnings go to `log`.
kjit_status kjit_kernels_store(struct arena *arena, kjit_image *image, const kernel_vector *kernels,
                               const struct inquiry *main, struct buffer *log);

#endif
