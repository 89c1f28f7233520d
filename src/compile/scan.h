// Finds what in a file can make the compiler depend on something else. It can decide few #ifs, so it may
// find too much.
#ifndef KJIT_COMPILE_SCAN_H
#define KJIT_COMPILE_SCAN_H

#include "base/arena.h"

// The operand of an #include, or of something in an #if or a #define that may be __has_include.
struct reference {
    struct bytes operand; // "name", <name>, or macros.
    struct bytes through; // The word before the brackets. Empty for #include.
    bool next;            // #include_next.
    bool in_macro;        // It is looked up from wherever the macro is used.
    bool in_function_macro;
    bool host_only; // In a branch that NVRTC skips.
};

struct macro {
    struct bytes name, params, body;
    bool takes_arguments;
};

struct scan {
    // Given. The toolkit has thousands of macros, and says so in each one that tests for a header.
    bool is_library;

    VECTOR(struct reference) references;
    VECTOR(struct macro) macros;
    string_vector line_names; // What #line calls the file. The compiler's trace takes these for headers.
    bool poses_as_host;       // It undefines a macro that `host_only` relies on.
    const char *clock;        // "__TIME__" or its like, if the file names one.
};

// `text` has been through kjit_text_clean, and must last as long as `out`, which starts with no more than
// `is_library`.
kjit_status kjit_scan(struct arena *arena, struct bytes text, struct scan *out);

// __TIME__ and its like, then NULL.
extern const char *const kjit_clock_macros[];

// True for "name" and <name>, and gives the name.
bool kjit_header_name(struct bytes operand, struct bytes *name);

#endif
