// Precompiled headers, for the second and later compiles of a source within one process.
//
// NVRTC does not notice that a header inside one has changed, so each is kept under a checksum of all that
// went into it. Making one slows that compile, so it is made only when the same headers come up again.
#ifndef KJIT_COMPILE_NVRTC_PCH_H
#define KJIT_COMPILE_NVRTC_PCH_H

#include "compile/inputs/includes.h"
#include "compile/nvrtc/library.h"

// The directives at the top of a source, as far as they bring in the bulk of its headers.
struct preamble {
    size_t size; // 0 where there is nothing worth precompiling.
    size_t lines;
    struct digest inputs;
};

kjit_status kjit_preamble_find(const struct includes *whole, const char *prelude, struct preamble *out);

struct pch {
    enum { PCH_NONE, PCH_MAKE, PCH_USE } action;
    struct preamble preamble; // Zero for PCH_NONE.
    struct digest key;
    int fd;           // For PCH_USE.
    const char *path; // For PCH_MAKE.
    const char *log;  // What the compiler said about the headers when it made them.
};

// Decides what to do for `job`, whose options are complete, and adds the options for it.
kjit_status kjit_pch_start(const struct includes *includes, struct scratch *scratch, const char *prelude,
                           bool may_make, struct nvrtc_job *job, struct pch *pch);

// Keeps what was made, and gives `result` the log of an ordinary compile. Sets `shortcut_failed` if the
// compile failed because of the precompiled header, which is then not tried again.
kjit_status kjit_pch_finish(struct file_table *table, const struct pch *pch, struct run_result *result);

void kjit_pch_end(struct pch *pch);

#endif
