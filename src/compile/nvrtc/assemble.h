// Makes the cubin of a source that includes libcu++ from its PTX, once prune.h has taken the library's
// unused constants out of that.
#ifndef KJIT_COMPILE_NVRTC_ASSEMBLE_H
#define KJIT_COMPILE_NVRTC_ASSEMBLE_H

#include "compile/inputs/includes.h"
#include "compile/nvrtc/library.h"

// Whether to compile to PTX alone, and then call kjit_assemble.
bool kjit_assemble_pays(const struct includes *includes);

// Replaces the PTX of `result` and gives it a cubin. Where the assembler has anything to say, it sets
// `shortcut_failed`, so that an ordinary compile can say it in the user's terms. Where the request is itself
// PTX there is no such compile, and a warning is dropped, as the driver would drop it.
kjit_status kjit_assemble(struct arena *arena, const struct compile_request *request,
                          struct run_result *result);

#endif
