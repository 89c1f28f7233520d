// Splits what the compilers and the linker say into diagnostics, and makes those fit for the user.
#ifndef KJIT_COMPILE_RUN_DIAGNOSTICS_H
#define KJIT_COMPILE_RUN_DIAGNOSTICS_H

#include "base/buffer.h"
#include "image/recipe.h"

struct diagnostic {
    enum { SEVERITY_NOTE, SEVERITY_WARNING, SEVERITY_ERROR } severity;
    struct bytes text;    // All its lines.
    struct bytes message; // The rest of its first line, after the severity.
    struct bytes file;    // Empty for one that has no place in the source, such as the assembler's.
    size_t line;
    unsigned number; // 1835 for "warning #1835-D", or 0.
    bool of_probe;   // It is about what kjit put after the source.
};

typedef VECTOR(struct diagnostic) diagnostics;

// A place in the source that decides which compiler is taken.
struct finding {
    const char *file;
    size_t line;
    const char *what; // NULL for no finding.
};

// `log` must last as long as `out`.
kjit_status kjit_diagnostics_read(struct arena *arena, const char *log, diagnostics *out);

// The first error that is not the probe's, or NULL; and how many there are.
const struct diagnostic *kjit_first_error(const diagnostics *log);
size_t kjit_error_count(const diagnostics *log);

// NVRTC's warnings that it ignored an attribute or an escape. No option hides them, nor that for a pragma.
#define IGNORED_NUMBERS "192 1097 1835 1865 1866"
#define UNKNOWN_PRAGMA_NUMBER 161
bool kjit_diagnostic_is_ignoring(const struct diagnostic *diagnostic);

// Whether it is NVRTC's error for a function or a variable that is not marked for the device.
bool kjit_diagnostic_is_host_code(const struct diagnostic *diagnostic);

// Makes a finding of `lead` and the first sentence of the message.
kjit_status kjit_finding_of(struct arena *arena, const struct diagnostic *diagnostic, const char *lead,
                            struct finding *out);

// Writes those that the user is to see, with "file:12:" as editors expect, and names for symbols.
kjit_status kjit_diagnostics_write(struct arena *arena, const struct recipe *recipe, const diagnostics *log,
                                   struct buffer *out);

// Fails with KJIT_ERROR_COMPILE, and a message of the log, any hints that fit it, and `advice`.
kjit_status kjit_fail_compile(const struct recipe *recipe, const char *log, const char *advice);

#endif
