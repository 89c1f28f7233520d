// The macros that nvcc and NVRTC do not define alike. A source that tests one would take another branch
// without a word. The lists are facts about gcc, glibc, libstdc++ and the toolkit, and a test compares them
// with what nvcc really defines.
#ifndef KJIT_COMPILE_INPUTS_HOST_MACROS_H
#define KJIT_COMPILE_INPUTS_HOST_MACROS_H

#include "compile/inputs/includes.h"

struct macro_group {
    const char
        *headers;       // Those that define them, for kjit_is_among. NULL where they differ with no #include.
    const char *macros; // Patterns for fnmatch, each after a space, and with two plain characters first.
};

enum { MACRO_GROUP_COUNT = 10 };
extern const struct macro_group kjit_macro_groups[MACRO_GROUP_COUNT];

// NULL for a macro that is in none.
const struct macro_group *kjit_macro_group_of(struct bytes name);

// The host's headers have hundreds more macros, which change with each release: their guards, and names with
// two underscores in front but not behind. Whether it looks like one, and is no other platform's.
bool kjit_macro_may_be_private(struct bytes name);

// The host's macros of this shape are all in a group, so any other is a source's own.
bool kjit_macro_is_like_a_guard(struct bytes name);

// Whether a -D or -U option is meant for the headers that a compiler reads before the source. Other macros
// are defined after those, which name their own parameters T and N and so would trip over -DT=float.
bool kjit_macro_option_is_early(const char *option);

// Whether it is known which macros this header brings in under nvcc.
bool kjit_header_is_plain(struct bytes header);

// A bit for each group that has this header, and for each whose macros nvcc may get from a source's includes.
unsigned kjit_macro_groups_of(struct bytes header);
unsigned kjit_macro_groups_included(const struct includes *includes);

#endif
