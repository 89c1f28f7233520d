// Asks the compiler for the types of kernels' parameters. PTX cannot tell a pointer from a 64-bit integer,
// but the symbol of a template that is given the kernel's type can.
#ifndef KJIT_COMPILE_PROBE_H
#define KJIT_COMPILE_PROBE_H

#include "compile/guess.h"
#include "compile/nvrtc.h"

#define PROBE_NAME "__kjit_probe"

struct question {
    enum {
        ASK_NAME,       // A plain name that may not exist.
        ASK_EXPRESSION, // A name, with template arguments perhaps, that must.
        ASK_PARAMS,     // A list of types.
    } kind;
    const struct scope *scope; // NULL for the global one.
    const char *text;
    bool withdrawn;

    bool answered;
    VECTOR(kjit_type) types;
    const char **spellings;
};

typedef VECTOR(struct question) questions;

// Appends the questions to the job's source, and to its expressions.
kjit_status kjit_probe_ask(struct arena *arena, const questions *asked, struct nvrtc_job *job);

// `symbols` are those of the expressions that kjit_probe_ask added.
kjit_status kjit_probe_read(struct arena *arena, const char *const *symbols, questions *asked);

// Withdraws the questions that `log` finds fault with. False if it names none.
bool kjit_probe_withdraw(const char *log, questions *asked);

#endif
