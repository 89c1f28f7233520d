// Links the parts of a module: with nvJitLink into a cubin, and as text into one PTX module.
#ifndef KJIT_COMPILE_LINK_LINK_H
#define KJIT_COMPILE_LINK_LINK_H

#include "compile/options/parts.h"
#include "compile/run/run.h"

// `sources` holds the code of the main source and then of each linked one. Gives the PTX, the cubin and what
// the linker said, or fails with that.
kjit_status kjit_link(struct arena *arena, const struct compile_request *request,
                      const struct run_result *const *sources, struct run_result *out,
                      bool *has_device_runtime);

// A kernel launches a kernel through CUDA's device runtime. A source that calls it fails to compile until it
// is made relocatable, and then leaves names for the linker that only this library has.
bool kjit_log_asks_for_device_runtime(const char *log);
bool kjit_code_calls_device_runtime(struct bytes code); // PTX or a binary.
kjit_status kjit_device_runtime_read(struct arena *arena, const struct toolkit *toolkit, struct bytes *out);

// Gives what `run` wrote to stderr, and passes it on there too. One thread at a time gets past this.
kjit_status kjit_run_capturing_stderr(struct arena *arena, kjit_status (*run)(void *), void *argument,
                                      const char **said);

// Makes one module for `target`, such as "sm_90". What no module defines stays `.extern`. A name with two
// definitions is KJIT_ERROR_COMPILE.
kjit_status kjit_ptx_join(struct arena *arena, const struct named_bytes *modules, size_t count,
                          const char *target, struct bytes *out);

#endif
