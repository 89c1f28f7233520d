// One run of a compiler over one source: what is asked of it, and what it gives back. NVRTC and nvcc both
// take and give these, so that the loop in compile.c need not tell them apart.
#ifndef KJIT_COMPILE_RUN_RUN_H
#define KJIT_COMPILE_RUN_RUN_H

#include "base/os/scratch.h"
#include "compile/inputs/files.h"

// The main source of a module, or a linked one.
struct source {
    struct file_table *table;
    struct scratch *scratch;
    struct file *file; // Its text includes the assertions. The scans and every run read this one value.
    uint32_t root;     // The folder that it stands in.
    const struct toolchain *toolchain;
};

// In each name that the probe declares. See signatures/probe.h.
#define PROBE_NAME "__kjit_probe"

// For the front end of either compiler, which otherwise stops at 100 errors.
#define NO_ERROR_LIMIT "--error_limit=1000000"

enum product {
    PRODUCT_CODE,      // PTX, and a cubin for a real architecture. From nvcc, the IR for -dlto too.
    PRODUCT_LTO_IR,    // From NVRTC, which gives no PTX with it.
    PRODUCT_ANSWERS,   // Only the log, in which the probe's errors are answers.
    PRODUCT_HOST_CODE, // Only NVRTC's log for the user's own text, with the toolkit's headers left empty.
    PRODUCT_RAW_PTX,   // nvcc's PTX before any optimisation.
};

struct compiler_run {
    enum product product;
    const char *reason;        // For the log.
    const char *probe;         // Goes after the source. May be NULL.
    string_vector expressions; // Addresses whose symbols are wanted, such as "&fill<float>".
    bool no_shortcuts;         // No precompiled header, and no assembling apart.
    bool relaxed_constexpr;    // Device code may call the host's constexpr functions.
    bool extended_lambdas;     // For nvcc, which takes a third longer over a small file with them.
};

struct run_result {
    bool compiled;        // If not, there is only the log.
    bool shortcut_failed; // The result is of no use, and a run with `no_shortcuts` will do better.
    const char *log;      // With the files' names as the compiler saw them.
    struct bytes ptx, cubin, lto_ir;
    const char **symbols; // One for each expression.
};

// Private names hold this number in place of a process id. Each source of a module needs its own.
static inline uint32_t kjit_source_seed(const struct source *source) {
    const char *name = source->table->request->recipe->name;
    return (uint32_t)kjit_hash(name, strlen(name)) / 4 + source->root;
}

#endif
