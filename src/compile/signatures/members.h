// The part of the probe that asks for a type's members, and the reading of its answers into layouts.
#ifndef KJIT_COMPILE_SIGNATURES_MEMBERS_H
#define KJIT_COMPILE_SIGNATURES_MEMBERS_H

#include "base/buffer.h"
#include "base/types/layout.h"

// Adds the members of CUDA's and kjit's own structs to `names`.
kjit_status kjit_members_add_known(struct arena *arena, string_vector *names);

// Writes what probe.cuh leaves undefined: a template that tries each of `names` on a class.
void kjit_members_ask(struct buffer *text, string_vector names);

// A run of the probe's numbers.
struct numbers {
    const uint64_t *at, *end;
};

// Whether the next number starts a layout, and not a parameter.
bool kjit_layout_follows(struct numbers numbers);

// Takes one layout off the numbers.
kjit_status kjit_layout_read(struct arena *arena, struct numbers *numbers, string_vector names,
                             struct layout *out);

// Replaces all that it points to with copies.
kjit_status kjit_layout_own(struct arena *arena, struct layout *layout);

#endif
