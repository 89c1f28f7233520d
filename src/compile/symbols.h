// Lists the kernels and variables of compiled code, by the names and types that the source gives them.
#ifndef KJIT_COMPILE_SYMBOLS_H
#define KJIT_COMPILE_SYMBOLS_H

#include "base/buffer.h"
#include "compile/translate.h"

// Fills the kernels and globals of an image that has its code, from the sources that it was made of, the
// main one first. Warnings go to `log`.
kjit_status kjit_symbols_list(kjit_image *image, struct translation *sources, size_t count,
                              struct buffer *log);

#endif
