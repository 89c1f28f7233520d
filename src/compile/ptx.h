// Reads the top level of PTX, and joins modules into one.
#ifndef KJIT_COMPILE_PTX_H
#define KJIT_COMPILE_PTX_H

#include "image/recipe.h"

#include <stdint.h>

typedef VECTOR(uint32_t) size_vector;

enum ptx_kind {
    PTX_OTHER,
    PTX_VERSION,
    PTX_FILE,
    PTX_SECTION,
    PTX_VARIABLE,
    PTX_FUNCTION,
    PTX_KERNEL,
};

enum ptx_linkage { PTX_PRIVATE, PTX_EXTERN, PTX_WEAK, PTX_VISIBLE };

struct ptx_item {
    enum ptx_kind kind;
    enum ptx_linkage linkage;
    struct bytes name; // Of a .version or a .file, its number.
    struct bytes text;
    size_t head_size;        // Of the text before a function's body. 0 for a prototype.
    bool is_shared;          // A variable in shared or local memory.
    size_t size;             // Of a variable.
    size_vector param_sizes; // Of a kernel.
};

typedef VECTOR(struct ptx_item) ptx_items;

// Takes any text. What is not PTX gives items of no use.
kjit_status kjit_ptx_read(struct arena *arena, struct bytes ptx, ptx_items *out);

// Makes one module for `target`, such as "sm_90". What no module defines stays `.extern`. A name with two
// definitions is KJIT_ERROR_COMPILE.
kjit_status kjit_ptx_join(struct arena *arena, const struct named_bytes *modules, size_t count,
                          const char *target, struct bytes *out);

#endif
