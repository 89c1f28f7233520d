// Tracks which branches of #if are for the host compiler alone. The toolkit's headers keep hundreds of
// files behind `#if !defined(__CUDACC_RTC__)`, and each would have to be checked at every load.
#ifndef KJIT_COMPILE_CONDITIONS_H
#define KJIT_COMPILE_CONDITIONS_H

#include "compile/tokens.h"

#include <stdint.h>

// A zeroed one is outside any #if.
struct conditions {
    size_t depth;
    size_t dead_from; // The depth of the outermost branch that NVRTC skips, or 0.
    uint64_t settled; // For each depth, whether NVRTC takes one of the branches so far.
};

// Takes note of a directive, if it is one of the #if family. `rest` is the rest of its line.
void kjit_conditions_follow(struct conditions *conditions, struct token directive, struct bytes rest);

// Whether `name` is one of the macros that are taken to be defined.
bool kjit_conditions_rely_on(struct token name);

#endif
