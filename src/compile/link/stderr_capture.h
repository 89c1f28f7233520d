// Catches what is written to stderr for a while, and then passes it on. nvJitLink reports a symbol that two
// binaries define only there, and goes on with the first.
#ifndef KJIT_COMPILE_LINK_STDERR_CAPTURE_H
#define KJIT_COMPILE_LINK_STDERR_CAPTURE_H

#include "base/arena.h"

struct stderr_capture {
    int original, file;
};

// One thread at a time gets past this. After success, end it.
kjit_status kjit_stderr_capture_begin(struct stderr_capture *out);
kjit_status kjit_stderr_capture_end(struct arena *arena, struct stderr_capture capture, const char **said);

#endif
