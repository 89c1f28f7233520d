// Reads the errors out of NVRTC's log.
#ifndef KJIT_COMPILE_DIALECT_DIAGNOSTICS_H
#define KJIT_COMPILE_DIALECT_DIAGNOSTICS_H

#include "base/arena.h"

#include <stdint.h>

enum error_kind {
    ERROR_OTHER,
    ERROR_HOST_CODE,         // A function or variable is not marked for the device.
    ERROR_MISSING_HEADER,    // `subject` is its name.
    ERROR_UNDEFINED,         // `subject` is the name, where the compiler gives it.
    ERROR_OVERLOAD,          // No overload of `subject` fits, or several do.
    ERROR_NO_BODY,           // The function `subject` is called, and only declared.
    ERROR_REDECLARED,        // The type `subject`.
    ERROR_NOT_IN_LIBCUDACXX, // `subject` is not in namespace cuda::std.
    ERROR_INT128,
    ERROR_NEEDS_CXX17,
};

struct compile_error {
    enum error_kind kind;
    struct bytes file, subject; // In the log.
    uint32_t line;
    bool untyped; // A declaration seems to lack its type.
    bool in_std;  // `subject` was looked for in namespace std.
};

typedef VECTOR(struct compile_error) error_vector;

kjit_status kjit_read_errors(struct arena *arena, const char *log, error_vector *out);

#endif
