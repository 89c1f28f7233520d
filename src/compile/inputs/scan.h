// Finds what in one file can make the compiler depend on something else: includes, tests for headers, the
// macros that may stand in them, and the clock. It can decide few #ifs, so it may find too much.
#ifndef KJIT_COMPILE_INPUTS_SCAN_H
#define KJIT_COMPILE_INPUTS_SCAN_H

#include "compile/inputs/directives.h"

// The operand of an #include, or of something in an #if or a #define that may be __has_include.
struct reference {
    struct bytes operand; // "name", <name>, or macros.
    struct bytes through; // The word before the brackets. Empty for #include.
    bool next;            // #include_next.
    bool is_option;       // -include, which counts as standing at the start of the source.
    bool in_macro;        // It is looked up from wherever the macro is used.
    bool hides_operand;   // The macro makes it from its arguments, in a way that its calls do not show.
    bool host_only;       // In a branch that NVRTC skips.
};

struct macro {
    struct bytes name, params, body;
    bool takes_arguments;
    bool host_only;
    bool is_users; // Set by whoever collects the macros of several files.
};

// The words that are __TIME__, __DATE__ or __TIMESTAMP__, or that `##` could paste into one. NVRTC lets none
// of these macros be redefined, so a compile cannot show that it used one.
enum { CLOCK_COUNT = 3 };
struct clock_pieces {
    uint16_t ends[CLOCK_COUNT][16]; // For each place in each name, a bit for where each word that fits ends.
};

// Adds `more` to `all`. Gives the name that they now add up to, or NULL.
const char *kjit_clock_pieces_add(struct clock_pieces *all, const struct clock_pieces *more);

struct scan {
    // Given. The toolkit has thousands of macros, and says so in each one that tests for a header.
    bool is_library;

    struct bytes text; // With its lines joined. All else here points into it.
    VECTOR(struct reference) references;
    VECTOR(struct macro) macros;
    bool poses_as_host; // It undefines a macro that `host_only` relies on.
    struct clock_pieces clock;
};

// `text` has been through kjit_text_clean, and must last as long as `out`, which starts with no more than
// `is_library`.
kjit_status kjit_scan_source(struct arena *arena, struct bytes text, struct scan *out);

// The next place from `from` on where `word` stands whole, even in a comment or a literal. NULL if none.
const char *kjit_find_word(struct bytes text, const char *from, struct bytes word);

// Whether `word` is a token of `text`.
bool kjit_has_word(struct bytes text, struct bytes word);

#endif
