// The macros that nvcc and NVRTC do not define alike. A source that tests one would take another branch
// without a word. The lists are facts about gcc, glibc, libstdc++ and the toolkit, and a test compares them
// with what nvcc really defines.
#ifndef KJIT_COMPILE_MEANING_HOST_MACROS_H
#define KJIT_COMPILE_MEANING_HOST_MACROS_H

#include "base/text.h"

// All lists are as kjit_is_among takes them.
struct macro_group {
    const char *headers; // Those that define them. NULL where they differ with no #include.
    const char *macros;
};

enum { MACRO_GROUP_COUNT = 8 };
extern const struct macro_group kjit_macro_groups[MACRO_GROUP_COUNT];

// NULL for a macro that is in none.
const struct macro_group *kjit_macro_group_of(struct bytes name);

// Whether a header of the system's may bring in the macros of any group, as most of C++'s do.
bool kjit_header_has_any_macro(struct bytes header);

#endif
