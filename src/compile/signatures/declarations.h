// Finds the declarations that a kernel's or a variable's type may rest on, and in them the words that may
// name data members. The probe asks each type which of those it has, so a word too many does no harm, and a
// member that is missed is only left unchecked. It reads statements and brackets, and does not parse C++.
#ifndef KJIT_COMPILE_SIGNATURES_DECLARATIONS_H
#define KJIT_COMPILE_SIGNATURES_DECLARATIONS_H

#include "base/hash.h"
#include "compile/inputs/macros.h"

// Those at namespace scope. Set the first two, and leave the rest zero.
struct declarations {
    struct arena *arena;
    const struct macros *macros;
    struct map by_name;
    struct declaration *classes; // A list of all that have a class's body.
};

// Adds those of a file whose lines are joined.
kjit_status kjit_declarations_add(struct declarations *all, struct bytes text);

// What has been reached from some names. A zeroed one is empty.
struct reach {
    string_vector members;
    // Of the data members' declarations, and of the directives, typedefs and macros that they rest on.
    struct digest digest;
    bool has_class;                    // Or a macro that may declare one.
    bool has_unseen;                   // A member may be private or a bit-field, which the probe cannot see.
    bool width_may_vary, gap_may_vary; // That of a bit-field, or of an unnamed one, is no plain number.
    struct map words_followed, members_by_name, declarations_read;
};

// Follows each word of `text`. With `or_all`, a text that names no declaration leads to every class.
kjit_status kjit_reach_from(const struct declarations *all, const char *text, bool or_all,
                            struct reach *reach);

// Adds the members of CUDA's and kjit's own structs.
kjit_status kjit_reach_known_members(const struct declarations *all, struct reach *reach);

#endif
