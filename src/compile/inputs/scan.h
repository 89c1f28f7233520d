// Finds what in one file can make the compiler depend on something else: includes, tests for headers, the
// macros that may stand in them, and the clock. It can decide few #ifs, so it may find too much.
#ifndef KJIT_COMPILE_INPUTS_SCAN_H
#define KJIT_COMPILE_INPUTS_SCAN_H

#include "base/map.h"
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

struct scan {
    // Given. The toolkit has thousands of macros, and says so in each one that tests for a header.
    bool is_library;

    struct bytes text; // With its lines joined. All else here points into it.
    VECTOR(struct reference) references;
    VECTOR(struct macro) macros;
    bool poses_as_host; // It undefines a macro that `host_only` relies on.
};

// `text` has been through kjit_text_clean, and must last as long as `out`, which starts with no more than
// `is_library`.
kjit_status kjit_scan_source(struct arena *arena, struct bytes text, struct scan *out);

// Gives __TIME__, __DATE__ or __TIMESTAMP__ if `##` could paste it from this file's words and the `pieces` of
// earlier ones, or else NULL. NVRTC lets none of them be redefined, so a compile cannot show that it used
// one.
kjit_status kjit_scan_for_clock(struct arena *arena, const struct scan *scan, struct map *pieces,
                                const char **clock);

// Makes each word and number of `text` a key of `words`.
kjit_status kjit_words_collect(struct arena *arena, struct map *words, struct bytes text);

// Whether `name` is a key of `words`, or `##` could join it from them and digits.
bool kjit_is_made_of(const struct map *words, struct bytes name);

// The next place from `from` on where `word` stands whole, even in a comment or a literal. NULL if none.
const char *kjit_find_word(struct bytes text, const char *from, struct bytes word);

// Whether `word` is a token of `text`.
bool kjit_has_word(struct bytes text, struct bytes word);

#endif
