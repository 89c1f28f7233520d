// Asks the compiler for the types of kernels' parameters. PTX cannot tell a pointer from a 64-bit integer,
// but a template that is given the kernel's type can, as a list of numbers.
//
// The numbers come back in one of two ways. In a run that makes code they are part of a symbol, and one bad
// question fails the run. In a run that only asks they are part of an error, one for each question, so a bad
// question costs only its own answer and no code is generated.
#ifndef KJIT_COMPILE_SIGNATURES_PROBE_H
#define KJIT_COMPILE_SIGNATURES_PROBE_H

#include "compile/run/diagnostics.h"
#include "compile/run/run.h"
#include "compile/signatures/cubin.h"
#include "compile/signatures/guess.h"
#include "compile/signatures/members.h"

struct question {
    enum {
        ASK_NAME,       // A plain name that may not exist.
        ASK_EXPRESSION, // A name, with template arguments perhaps, that must.
        ASK_PARAMS,     // A list of types.
        ASK_VARIABLE,   // With a scope it may not exist. It is answered as a kernel that takes its address.
    } kind;
    const struct cxx_namespace *scope; // NULL for the global one.
    const char *text;
    struct kernel *about; // NULL for a guess. For a variable, one that stands for it.
    size_t list;          // Which of the lists of names its classes are tried with.

    uint64_t checksum; // Of its signature, once the compiler has answered.
    struct signature signature;
    const char *params; // As C++ spells them, or NULL.
};

typedef struct {
    struct question *items;
    size_t count, capacity;
    name_lists lists;
} questions;

// Gives `run` its probe, and appends any expressions that it needs.
kjit_status kjit_probe_ask(struct arena *arena, const questions *asked, struct compiler_run *run);

// `symbols` are those of the expressions that kjit_probe_ask added.
kjit_status kjit_probe_read_symbols(struct arena *arena, const char *const *symbols, questions *asked);

// For a run whose product is PRODUCT_ANSWERS.
kjit_status kjit_probe_read_errors(struct arena *arena, const diagnostics *log, questions *asked);

// Answers a question about parameters without the compiler, if each is a well-known type or points to one.
kjit_status kjit_probe_answer_plain(struct arena *arena, struct question *question);

#endif
