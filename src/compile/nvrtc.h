// Runs NVRTC once.
#ifndef KJIT_COMPILE_NVRTC_H
#define KJIT_COMPILE_NVRTC_H

#include "compile/toolkit.h"

struct nvrtc_job {
    const char *name, *source;
    string_vector options;
    string_vector header_names, header_texts;
    string_vector expressions; // Addresses whose symbols are wanted.
};

struct nvrtc_result {
    bool compiled; // If not, there is only the log.
    bool bad_option;
    const char *log;
    struct bytes ptx, cubin, lto_ir;
    const char **symbols; // One for each expression.
};

// The options that every run starts with: `arch`, the user's own, and those that keep NVRTC from changing the
// process.
kjit_status kjit_nvrtc_base_options(struct arena *arena, const struct compile_request *request,
                                    struct arch arch, bool with_macros, string_vector *out);

// Source that does not compile is no failure here. The caller needs a large stack.
kjit_status kjit_nvrtc_run(struct arena *arena, const struct toolkit *toolkit, const struct nvrtc_job *job,
                           struct nvrtc_result *out);

// Refuses an architecture that this NVRTC cannot compile for, and lists those that it can.
kjit_status kjit_nvrtc_check_arch(const struct toolkit *toolkit, struct arch arch);

// Brackets calls into NVRTC and nvJitLink, which leak when an error is fatal.
void kjit_excuse_leaks(bool excused);

static inline bool kjit_nvrtc_since(const struct toolkit *toolkit, int major, int minor) {
    return toolkit->major > major || (toolkit->major == major && toolkit->minor >= minor);
}

#endif
