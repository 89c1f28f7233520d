// Reads --vary NAME=A,B,C, and numbers the combinations of the macros' values. The last macro varies fastest.
#ifndef KJIT_TOOLS_FRAME_VARY_H
#define KJIT_TOOLS_FRAME_VARY_H

#include "base/base.h"

struct varied_macro {
    const char *name;
    string_vector values;
};

struct variants {
    VECTOR(struct varied_macro) macros;
    size_t count; // Of combinations: 1 with no macro.
};

// `options` are the compiler's, which must not define the same macros.
kjit_status kjit_variants_parse(struct arena *arena, string_vector lists, const char *const *options,
                                size_t most, struct variants *out);

// The value that macro number `macro` has in combination number `index`.
const char *kjit_variant_value(const struct variants *variants, size_t index, size_t macro);

// `options` and a -D for each macro, with a NULL after them.
kjit_status kjit_variant_options(struct arena *arena, const struct variants *variants, size_t index,
                                 const char *const *options, const char *const **out);

#endif
