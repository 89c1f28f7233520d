// Folds constants in the source, with no edit to it. A new kernel after the source overwrites its arguments
// with the constants, and calls the general one through a pointer, which both compilers allow and inline. So
// the general kernel is still a kernel, which host code may launch.
#ifndef KJIT_MODULE_VARIANTS_WRAPPER_H
#define KJIT_MODULE_VARIANTS_WRAPPER_H

#include "image/image.h"
#include "ptx/fold.h"

struct general_kernel {
    const kjit_image *image;
    const kjit_kernel_info *info;
    struct kernel_traits traits;
};

// Why a wrapper could mean something else than the kernel does, or NULL.
const char *kjit_wrapper_obstacle(const struct general_kernel *general);

// Adds the wrapper to the recipe, and gives its symbol.
kjit_status kjit_wrapper_add(struct arena *arena, const struct general_kernel *general,
                             const struct folding *folding, struct recipe *recipe, const char **symbol);

// Why what the compiler made of it is of no use, or NULL.
const char *kjit_wrapper_flaw(const struct general_kernel *general, const struct kernel_traits *wrapper);

#endif
