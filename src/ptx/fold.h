// Reads what a specialised kernel must keep of the general one, and folds constants into a kernel's PTX.
#ifndef KJIT_PTX_FOLD_H
#define KJIT_PTX_FOLD_H

#include "ptx/items.h"

// A number among a kernel's arguments: a whole one, or a member of a struct.
struct folded_value {
    uint16_t param, offset;
    uint8_t size; // Up to 8.
    uint8_t kind; // A kjit_kind, for messages.
    uint64_t bits;
};

// What a kernel is specialised for. The values are in the order of their parameters and offsets.
struct folding {
    uint32_t block[3];
    VECTOR(struct folded_value) values;
};

// The `size` bytes of a parameter from `offset` on. False unless every one is folded.
bool kjit_folding_bits(const struct folding *folding, size_t param, uint64_t offset, unsigned size,
                       uint64_t *bits);

struct kernel_traits {
    const struct ptx_item *item;
    struct bytes directives;          // Those between its parameters and its body.
    uint32_t max_threads, min_blocks; // Its __launch_bounds__, or 0.
    bool has_other_directives;
    size_t other_kernels; // How many the same PTX defines.
    uint64_t local_bytes;
    bool takes_param_address; // As of a __grid_constant__.
    bool may_call_kernel;     // As if that were a device function.
    // For each parameter: all that is reached through it is read with ld.global.nc, and it gets nowhere else.
    // That memory cannot change while the kernel runs, which is all that `restrict` would promise.
    bool *is_read_only;
};

// KJIT_ERROR_NOT_FOUND if `ptx` does not define that kernel.
kjit_status kjit_ptx_study(struct arena *arena, struct bytes ptx, const char *symbol,
                           struct kernel_traits *out);

// Gives `ptx` with each plain load of a value, and each read of the block's shape, made a constant. The
// kernel keeps its parameters, so whatever reaches them in another way gets the same values from the launch.
kjit_status kjit_ptx_fold(struct arena *arena, struct bytes ptx, const struct kernel_traits *kernel,
                          const struct folding *folding, struct bytes *out);

// Where the kernel's local memory is only ever a copy of a parameter, gives `ptx` with the parameter read in
// its place. Else gives `ptx` itself.
kjit_status kjit_ptx_drop_param_copy(struct arena *arena, struct bytes ptx,
                                     const struct kernel_traits *kernel, const struct folding *folding,
                                     struct bytes *out);

// Gives `ptx` with other directives for the kernel.
kjit_status kjit_ptx_set_directives(struct arena *arena, struct bytes ptx, const struct kernel_traits *kernel,
                                    struct bytes directives, struct bytes *out);

#endif
