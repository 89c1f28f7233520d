// What an attempt adds to the source: a prelude and options. No change to it is ever undone.
#ifndef KJIT_COMPILE_DIALECT_SETUP_H
#define KJIT_COMPILE_DIALECT_SETUP_H

#include "compile/dialect/program.h"

struct setup {
    struct program *program;
    string_vector options;         // The user's.
    const char *predefined;        // Lines for the prelude.
    struct map c_names, std_names; // Filled on first need.
    string_vector headers;         // Stand-ins that the source uses without including them.
    string_vector absent;          // What a stand-in takes from libcu++, and this release of it lacks.
    bool rewritten;                // Host includes are gone.
    bool default_device, thrust, int128, cxx17, cxx20, extensions, long_long, late_macros;
};

kjit_status kjit_setup_begin(struct program *program, string_vector options, struct setup *setup);

// Sets the attempt's prelude and options.
kjit_status kjit_setup_apply(const struct setup *setup, struct attempt *attempt);

// Includes the stand-ins that have the names that the compiler misses. With nvcc, every file gets much of
// the standard library through cuda_runtime.h.
kjit_status kjit_setup_supply_names(struct setup *setup, const error_vector *errors, bool *changed);

// Answers the errors that no change to the user's text could.
kjit_status kjit_setup_adjust(struct setup *setup, const error_vector *errors, bool *changed);

#endif
