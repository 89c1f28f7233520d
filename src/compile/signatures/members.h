// The part of the probe that asks for a type's members, and the reading of its answers into layouts.
#ifndef KJIT_COMPILE_SIGNATURES_MEMBERS_H
#define KJIT_COMPILE_SIGNATURES_MEMBERS_H

#include "base/buffer.h"
#include "base/map.h"
#include "base/types/layout.h"

// Each list has the names that are tried on the classes of some questions.
typedef VECTOR(string_vector) name_lists;

// Writes each list as a class `__listN::__names`, as probe.cuh wants it.
void kjit_members_ask(struct buffer *text, const name_lists *lists);

// The numbers of a `__row`, without the first.
typedef VECTOR(uint64_t) row;

// The rows that describe types. Set the first two, and leave the rest zero.
struct type_rows {
    struct arena *arena;
    const name_lists *lists;
    struct map by_checksum;
};

kjit_status kjit_type_rows_add(struct type_rows *rows, row numbers);

struct signature {
    bool is_known;
    VECTOR(kjit_type) types;
    VECTOR(struct layout) layouts; // One for each type. They share the parts that they have in common.
};

kjit_status kjit_signature_read(struct type_rows *rows, uint64_t checksum, struct signature *out);

// Replaces all that it points to with copies, which share nothing.
kjit_status kjit_layout_own(struct arena *arena, struct layout *layout);

#endif
