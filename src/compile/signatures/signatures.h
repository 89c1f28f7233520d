// Matches the probe's answers to the kernels that were compiled. The first questions are guesses, asked in
// the run that makes the code. Once the kernels are known, those that are left get questions of their own.
#ifndef KJIT_COMPILE_SIGNATURES_SIGNATURES_H
#define KJIT_COMPILE_SIGNATURES_SIGNATURES_H

#include "compile/inputs/includes.h"
#include "compile/signatures/cubin.h"
#include "compile/signatures/declarations.h"
#include "compile/signatures/probe.h"

// What is asked of one source, and what its code turned out to be.
struct inquiry {
    const char *name;
    const struct file_table *table;
    string_vector instantiate;
    struct guesses guesses;
    struct map guessed_variables; // By their qualified names.
    struct declarations declarations;
    questions first;                 // One for each of `instantiate`, then the guesses.
    const char *const *instantiated; // The symbol of each of `instantiate`.
    struct bytes ptx;
};

// A variable is listed as a kernel that takes its address.
struct kernel {
    struct cubin_symbol code;
    const char *name;
    const char *params; // As its symbol spells them. NULL for one that is not mangled.
    bool overloaded;
    bool is_private;               // A variable that is not worth a run: a library's, or a function's own.
    const struct inquiry *source;  // Where to ask about it.
    const struct question *answer; // NULL until there is one.
};

typedef VECTOR(struct kernel) kernel_vector;

// Guesses at the kernels in the user's files.
kjit_status kjit_inquiry_begin(const struct includes *includes, string_vector instantiate,
                               struct inquiry *out);

// Starts from each kernel's `code` and `source`, and fills in what the first answers allow.
kjit_status kjit_signatures_match(struct arena *arena, kernel_vector *kernels, struct inquiry *const *sources,
                                  size_t source_count);

// Questions about those of a source's kernels that have no answer. With `only_safest`, one for each.
kjit_status kjit_signatures_ask(struct arena *arena, const kernel_vector *kernels,
                                const struct inquiry *source, bool only_safest, questions *out);

// Takes the answers to those.
kjit_status kjit_signatures_accept(struct arena *arena, const questions *asked);

#endif
