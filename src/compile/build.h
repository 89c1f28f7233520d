// The state of one compile, from the recipe to the image. compile.c has the loop that drives it.
#ifndef KJIT_COMPILE_BUILD_H
#define KJIT_COMPILE_BUILD_H

#include "compile/compile.h"
#include "compile/nvcc/nvcc.h"
#include "compile/nvrtc/input.h"
#include "compile/signatures/signatures.h"

// The budget: no source is given to a compiler more often than this, to both together.
enum { MOST_RUNS = 3 };

// A translation unit: one source, and how far it has come.
struct unit {
    struct source source;
    struct file file;
    struct nvrtc_input nvrtc; // Each is made only if that compiler is considered.
    struct nvcc_input nvcc;
    struct inquiry inquiry;
    int runs;

    struct compiler_run code_run; // The next run for code, or the one that gave it.
    bool guesses;                 // Whether that run asks the first questions.
    bool may_relax;               // kjit may add nvcc's --expt-relaxed-constexpr.
    struct run_result code;       // `compiled` once there is code that stands.
    diagnostics log;              // Of that run.
    const char *anonymous_log;    // The same with no real paths, to be stored.
    questions asked;              // Of the run after it.

    // The runs that are still owed.
    bool may_hide_host_code, may_drop_calls, lacks_signatures;
};

struct noted_run {
    struct digest key;
    struct bytes record;
};

struct build {
    const struct compile_request *request;
    kjit_image *image;
    struct toolchain toolchain; // Without the linker, which no single run depends on.
    struct arena arena;
    struct scratch scratch;
    struct file_table table;
    struct unit *units; // The main source, then those that are linked.
    size_t unit_count;

    enum compiler compiler; // One for all the units, so that their types and names agree.
    struct finding choice;  // Why it is nvcc, under `auto`.
    struct nvcc nvcc;
    struct digest nvcc_id;     // As it was before the first run.
    const char *nvrtc_refusal; // NVRTC's log, where it was tried first and failed.

    bool listed; // The code is linked, and `kernels` is filled.
    kernel_vector kernels;
    const char *link_log;
    VECTOR(struct noted_run) noted_runs; // For the part cache.
};

#define EACH_UNIT(name, build) \
    for (struct unit * (name) = (build)->units; (name) < (build)->units + (build)->unit_count; (name)++)

// Chooses the compiler as far as a scan can, and sets each unit's first run.
kjit_status kjit_choose_compiler(struct build *build);

// Runs the compilers and the linker until the image has its code and `kernels` their signatures.
kjit_status kjit_run_compilers(struct build *build);

// Under `auto`, starts again with nvcc, or fails with the ways out. `refusal` is NVRTC's log if it refused
// the source, and NULL if it would read it differently.
kjit_status kjit_turn_to_nvcc(struct build *build, struct finding why, const char *refusal);

// Whether nvcc is sure to refuse the source too. `log` is NVRTC's, and has an error.
kjit_status kjit_is_typo(const struct nvrtc_input *input, const diagnostics *log, bool *is_typo);

// Fails with the log that helps more, now that nvcc has refused the source or could not be run.
kjit_status kjit_fail_after_nvcc(struct build *build, const char *log, bool ran);

// Tells the image which compiler was taken, and why.
kjit_status kjit_record_choice(struct build *build);

#endif
