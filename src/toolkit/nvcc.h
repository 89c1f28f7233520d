// Finds a toolkit's nvcc and the host compiler that it needs, and says which builds they are. Nothing here
// starts a process, so a cache hit can use it.
#ifndef KJIT_TOOLKIT_NVCC_H
#define KJIT_TOOLKIT_NVCC_H

#include "toolkit/toolkit.h"

struct nvcc {
    const char *version; // Such as "nvcc 13.0".
    const char *top;     // The folder that holds bin/nvcc and bin/ptxas.
    const char *host_compiler;
};

// Only the nvcc beside NVRTC counts, since the two must agree on their headers. Where it or the host
// compiler is missing, fails with KJIT_ERROR_UNAVAILABLE and says which.
kjit_status kjit_nvcc_find(struct arena *arena, const struct toolkit *toolkit, struct nvcc *out);

// A checksum of the builds of nvcc, its parts and the host compiler. `preprocessor` is the program that
// the host compiler was seen to run, such as cc1plus.
struct digest kjit_nvcc_id(const struct nvcc *nvcc, const char *preprocessor);

// The folders that programs are searched in, joined by colons.
const char *kjit_program_path(void);

#endif
