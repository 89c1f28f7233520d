// Finds what NVRTC would accept and yet read otherwise than nvcc. It errs towards finding one, which only
// sends the source to nvcc. What NVRTC refuses outright needs no looking for.
#ifndef KJIT_COMPILE_MEANING_DIFFERENCES_H
#define KJIT_COMPILE_MEANING_DIFFERENCES_H

#include "compile/nvrtc/input.h"

// Each of these leaves `out->what` NULL where it finds nothing.

// Before a compile: macros, pragmas, literals, and stand-ins that are not exact.
kjit_status kjit_find_difference(const struct nvrtc_input *input, struct finding *out);

// Its part that looks at attributes which change the layout of a struct.
kjit_status kjit_find_layout_difference(const struct nvrtc_input *input, struct finding *out);

// After a compile: a warning that NVRTC ignored something.
kjit_status kjit_find_ignored(const struct nvrtc_input *input, const diagnostics *log, struct finding *out);

// Host code in the source itself that NVRTC is sure to refuse, so that it need not be tried.
kjit_status kjit_find_host_program(const struct source *source, struct finding *out);

// `what` is NULL where there was no memory to make it.
kjit_status kjit_finding_at(const struct file *file, const char *at, const char *what, struct finding *out);

#endif
