// Matches the compiler's answers to the kernels that it made, and asks again about the rest.
#ifndef KJIT_COMPILE_SIGNATURES_H
#define KJIT_COMPILE_SIGNATURES_H

#include "compile/elf.h"
#include "compile/translate.h"

struct kernel {
    struct cubin_symbol code;
    const char *name;
    const char *params; // As its symbol spells them. NULL for one that is not mangled.
    bool overloaded;
    struct translation *source;    // Where to ask about it.
    const struct question *answer; // NULL if the compiler cannot be asked.
};

// Starts from `code` and `source`, and fills in the rest.
kjit_status kjit_signatures_find(struct arena *arena, struct kernel *kernels, size_t count,
                                 struct translation *sources, size_t source_count);

#endif
