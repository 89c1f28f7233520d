// Reads a cubin's kernels and variables, with their parameters' sizes and the resources that they use.
#ifndef KJIT_COMPILE_SIGNATURES_CUBIN_H
#define KJIT_COMPILE_SIGNATURES_CUBIN_H

#include "base/map.h"
#include "image/arch.h"

#include <stdint.h>

typedef VECTOR(uint32_t) size_vector;

struct cubin_symbol {
    const char *name;
    bool is_kernel; // Else a `__device__` or `__constant__` variable.
    bool has_twin;  // Another linked part has a private variable of this name.
    size_t size;    // Of a variable.
    uint32_t registers, shared_bytes, local_bytes;
    size_vector param_sizes;
};

struct cubin_symbols {
    VECTOR(struct cubin_symbol *) all;
    struct map by_name;
};

// The names point into `file`. `out` starts zeroed.
kjit_status kjit_cubin_read(struct arena *arena, struct bytes file, struct arch arch,
                            struct cubin_symbols *out);

// Leaves both as they are unless the kernel's source fixes its block.
void kjit_cubin_fixed_block(struct bytes file, const char *symbol, uint32_t block[3],
                            bool *grid_counts_clusters);

#endif
