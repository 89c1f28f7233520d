// Calls libnvrtc, which is opened on first need.
#ifndef KJIT_COMPILE_NVRTC_LIBRARY_H
#define KJIT_COMPILE_NVRTC_LIBRARY_H

#include "compile/run/run.h"

struct nvrtc_job {
    const char *name, *source;
    string_vector options;
    string_vector header_names, header_texts;
    string_vector expressions; // Addresses whose symbols are wanted.
};

// The options that every run starts with: `arch`, the user's own but for their macros, and those that keep
// NVRTC from changing the process.
kjit_status kjit_nvrtc_base_options(struct arena *arena, const struct compile_request *request,
                                    struct arch arch, string_vector *out);

kjit_status kjit_nvrtc_load(const struct toolkit *toolkit);

// Source that does not compile is no failure here. The caller needs a large stack.
kjit_status kjit_nvrtc_run(struct arena *arena, const struct compile_request *request,
                           const struct nvrtc_job *job, struct run_result *out);

// Refuses an architecture that this NVRTC cannot compile for, and lists those that it can.
kjit_status kjit_nvrtc_check_arch(const struct toolkit *toolkit, struct arch arch);

// Where the toolkit does not know `*arch`, makes that the newest PTX that such a GPU runs, if there is any.
kjit_status kjit_nvrtc_nearest_arch(const struct toolkit *toolkit, struct arch *arch);

// Brackets calls into NVRTC and nvJitLink, which leak when an error is fatal.
void kjit_excuse_leaks(bool excused);

#endif
