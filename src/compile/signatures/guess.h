// Guesses the names of a source's kernels and variables, so that one compile can also tell their types. A
// wrong or missing guess costs time and nothing else.
#ifndef KJIT_COMPILE_SIGNATURES_GUESS_H
#define KJIT_COMPILE_SIGNATURES_GUESS_H

#include "base/map.h"

struct cxx_namespace {
    const char *prefix;  // "a::b::", without the anonymous ones.
    const char *opening; // "namespace a { namespace { namespace b { "
    size_t depth, number;
};

struct guess {
    const struct cxx_namespace *scope;
    const char *name;      // With its arguments, for an explicit instantiation.
    bool has_plain_symbol; // It will tell the types, and the probe would make a small compile a tenth longer.
};

// A kernel or a template that has a body.
struct kernel_definition {
    struct bytes params;
    const struct kernel_definition *namesake;
};

struct guesses {
    VECTOR(struct guess) kernels, variables;
    string_vector templates;
    VECTOR(const struct cxx_namespace *) scopes; // Each once, the global one first.
    struct map scopes_by_opening, global_macros;
    struct map definitions; // By a kernel's name alone: the first of its namesakes.
    bool has_kernel_macro;  // It may define a kernel, which `definitions` then lacks.
    bool has_c_linkage;     // Then a kernel's symbol may not spell its parameters.
};

// Adds the guesses from one file, whose lines are joined. `out` starts zeroed. Give headers before the files
// that include them.
kjit_status kjit_guess(struct arena *arena, struct bytes text, struct guesses *out);

#endif
