// One source as NVRTC is to get it: what it includes, which words it uses, and what kjit puts before it.
// Under `auto` this is also where kjit decides whether NVRTC would read the source as nvcc does.
#ifndef KJIT_COMPILE_NVRTC_INPUT_H
#define KJIT_COMPILE_NVRTC_INPUT_H

#include "compile/nvrtc/pch.h"
#include "compile/nvrtc/words.h"
#include "compile/run/diagnostics.h"
#include "compile/run/run.h"

// In NVRTC's error for a call of its pow(float, int). See <kjit/std/math_overloads.h>.
#define WRONG_POW "__use_std_pow"

struct nvrtc_input {
    struct includes includes;
    struct words words;

    // From kjit_prelude_make.
    const char *prelude;      // Comes before the user's pre-includes.
    const char *prelude_tail; // Comes after the preamble.
    struct preamble preamble;
    bool has_preamble;
    string_vector options; // Go after the user's.
    struct map supplied;   // The macros that the prelude defines as nvcc would.
    int standard;          // The year of the one that NVRTC is given.
    bool has_libcudacxx;
    bool hides_host_code; // A header needs -default-device, which takes host code for device code.
};

// Scans the source and all that it includes. Loads no NVRTC. `out` must not move.
kjit_status kjit_nvrtc_input_make(const struct source *source, struct nvrtc_input *out);

// Gives the source what nvcc would give it with no #include, as far as it uses that.
kjit_status kjit_prelude_make(struct nvrtc_input *input);

// Its two steps. `part` is the preamble's includes.
kjit_status kjit_prelude_list(struct nvrtc_input *input, prelude_items *out);
kjit_status kjit_prelude_divide(struct nvrtc_input *input, struct includes *part, const prelude_items *items);

// Source that does not compile is no failure here. The caller needs a large stack.
kjit_status kjit_nvrtc_compile(const struct source *source, struct nvrtc_input *input,
                               const struct compiler_run *run, struct run_result *out);

#endif
