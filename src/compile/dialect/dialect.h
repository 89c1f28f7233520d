// Makes source that was written for nvcc fit for NVRTC: stand-in headers, and ignoring host code.
#ifndef KJIT_COMPILE_DIALECT_DIALECT_H
#define KJIT_COMPILE_DIALECT_DIALECT_H

#include "base/hash.h"
#include "image/recipe.h"

// Searched after all of the user's folders, and before the toolkit's. They include each other, and the
// toolkit's headers, only as <name>.
extern const struct named_bytes kjit_builtin_headers[];
extern const size_t kjit_builtin_headers_count;

// Of all of src/compile, the built-in headers included. Known at build time.
struct digest kjit_dialect_digest(void);

// One way to compile a translation unit. All of its memory is the arena's.
struct attempt {
    const char *prelude;   // Comes before the user's pre-includes. It may include other headers.
    string_vector options; // Go after the user's.
    // The text to compile for each of the user's files, in the order given. Lines keep their numbers.
    // Until a file is changed, this is the pointer that was given.
    struct bytes *texts;
    struct dialect *state;
};

struct unit {
    // The source, then every header of the user's that it may include, cleaned by kjit_text_clean.
    // Each is named as the compiler's log will name it.
    const struct named_bytes *files;
    size_t file_count;
    string_vector options;     // In canonical form.
    string_vector instantiate; // They keep the types that they name from being taken for host code.
};

// The first attempt leaves every text as it is. What `unit` points to must last as long as the attempt.
kjit_status kjit_attempt_first(struct arena *arena, const struct unit *unit, struct attempt *out);

// After a compile failed with `log`: changes `attempt` and sets `*again`, a bounded number of times.
// When nothing is left to try, `*advice` gets lines to put after that log, or "".
kjit_status kjit_attempt_next(struct attempt *attempt, const char *log, bool *again, const char **advice);

#endif
