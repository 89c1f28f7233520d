// Evaluates #if as NVRTC would, in three values: yes, no and maybe. It knows only `defined`, 0, 1 and logic,
// and that __CUDACC__ and __CUDACC_RTC__ are defined. That is enough to pass over the hundreds of files that
// the toolkit's headers keep for the host, each of which would have to be checked at every load.
#ifndef KJIT_COMPILE_INPUTS_CONDITIONS_H
#define KJIT_COMPILE_INPUTS_CONDITIONS_H

#include "base/cxx/lexer.h"

#include <stdint.h>

// A zeroed one is outside any #if.
struct conditions {
    size_t depth;
    size_t dead_from;      // The depth of the outermost branch that NVRTC skips, or 0.
    size_t undecided_from; // The depth of the outermost #if that has had a "maybe", or 0.
    uint64_t settled;      // For each depth, whether NVRTC takes one of the branches so far.
};

// Takes note of a directive of the #if family. True if its condition is evaluated, and comes to "maybe".
bool kjit_conditions_follow(struct conditions *conditions, struct token directive, struct bytes rest);

// Whether the code here is compiled whatever the macros are.
static inline bool kjit_conditions_certain(const struct conditions *conditions) {
    return !conditions->dead_from && !conditions->undecided_from;
}

// Whether `name` is one of the macros that are taken to be defined.
bool kjit_conditions_rely_on(struct token name);

#endif
