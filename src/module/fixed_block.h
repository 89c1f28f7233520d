// Reads the block shape that __block_size__ fixes, which the driver does not tell. With it the driver counts
// a launch's grid in clusters, and not in blocks. It is read from the cubin, or else from the PTX.
#ifndef KJIT_MODULE_FIXED_BLOCK_H
#define KJIT_MODULE_FIXED_BLOCK_H

#include "device/backend.h"

// Sets `block` and `grid_counts_clusters`, if the source fixes them.
void kjit_read_fixed_block(const kjit_image *image, const char *symbol, struct function *out);

#endif
