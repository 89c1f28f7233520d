// Makes the cubin of a source that includes libcu++ from its PTX, less the library's unused constants.
//
// NVRTC makes a device variable of each `constexpr` there, used or not: 826 for CUB's block reduce. The
// driver spends 5 us on each at every load, where the rest of that cubin takes 50 us.
#ifndef KJIT_COMPILE_ASSEMBLE_H
#define KJIT_COMPILE_ASSEMBLE_H

#include "compile/includes.h"
#include "compile/nvrtc.h"

// Whether to compile to PTX alone, and then call kjit_assemble.
bool kjit_assemble_pays(const struct includes *includes);

// Replaces the PTX of `result` and gives it a cubin. Where the assembler has anything to say, it leaves
// `result` with no cubin, so that an ordinary compile can say it in the user's terms.
kjit_status kjit_assemble(struct arena *arena, const struct compile_request *request,
                          struct nvrtc_result *result);

#endif
