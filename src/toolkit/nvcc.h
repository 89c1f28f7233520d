// Finds a toolkit's nvcc and the host compiler that it needs, and says which builds they are. Nothing here
// starts a process, so a cache hit can use it.
#ifndef KJIT_TOOLKIT_NVCC_H
#define KJIT_TOOLKIT_NVCC_H

#include "toolkit/releases.h"

struct nvcc {
    const char *top; // The folder that holds bin/nvcc and bin/ptxas.
    const char *host_compiler;
    bool allows_any_host; // nvcc's own variables say -allow-unsupported-compiler.
    int release;          // Its own, which need not be NVRTC's. See releases.h.
    const char *version;  // Such as "nvcc 13.0".
};

// The variables that say which host compiler nvcc takes.
#define HOST_COMPILER_VARIABLES "NVCC_CCBIN NVCC_PREPEND_FLAGS NVCC_APPEND_FLAGS"

// Only the nvcc beside NVRTC counts, since the two must agree on their headers. `ccbin` is what the caller's
// -ccbin names, or NULL. Where nvcc or the host compiler is missing, fails with KJIT_ERROR_UNAVAILABLE and
// says which.
kjit_status kjit_nvcc_find(struct arena *arena, const struct toolkit *toolkit, const char *ccbin,
                           struct nvcc *out);

// The same, but quick enough for a cache hit, since it leaves out `release` and `version`.
kjit_status kjit_nvcc_locate(struct arena *arena, const struct toolkit *toolkit, const char *ccbin,
                             struct nvcc *out);

// What its `top` is or would be, and the release there, or 0.
kjit_status kjit_nvcc_top(struct arena *arena, const struct toolkit *toolkit, const char **out);
int kjit_nvcc_release(const char *top);

// A checksum of the builds of nvcc, its parts and the host compiler. `preprocessor` is the program that
// the host compiler was seen to run, such as cc1plus.
struct digest kjit_nvcc_id(const struct nvcc *nvcc, const char *preprocessor);

// The folders that programs are searched in, joined by colons.
const char *kjit_program_path(void);

#endif
