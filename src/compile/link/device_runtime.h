// CUDA's device runtime, libcudadevrt.a, by which a kernel launches a kernel. A source that calls it fails to
// compile until it is made relocatable, and then leaves names for the linker that only this library has.
#ifndef KJIT_COMPILE_LINK_DEVICE_RUNTIME_H
#define KJIT_COMPILE_LINK_DEVICE_RUNTIME_H

#include "compile/inputs/request.h"

#define DEVICE_RUNTIME "libcudadevrt.a"

// Whether a failed compile's log says that the source calls it.
bool kjit_log_asks_for_device_runtime(const char *log);

// Whether PTX or a binary names one of its functions.
bool kjit_code_calls_device_runtime(struct bytes code);

kjit_status kjit_device_runtime_read(struct arena *arena, const struct toolkit *toolkit, struct bytes *out);

#endif
