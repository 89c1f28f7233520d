// Which identifiers the user's files hold, and roughly how they use each. It is a list of words, not a
// parse: it says what a source may need and where the compilers may differ, and so may say too much.
#ifndef KJIT_COMPILE_NVRTC_WORDS_H
#define KJIT_COMPILE_NVRTC_WORDS_H

#include "compile/inputs/includes.h"

enum {
    WORD_TESTED = 1 << 0,    // In an #if.
    WORD_DEFINED = 1 << 1,   // By a #define.
    WORD_ASSIGNED = 1 << 2,  // Before "=".
    WORD_TYPEDEF = 1 << 3,   // The name that a typedef or a `using` declares.
    WORD_LONG_LONG = 1 << 4, // The same, for a `long long`.
    WORD_CALLED = 1 << 5,    // Before "(" but not after "void", or else in a macro's hands.
    WORD_UNCALLED = 1 << 6,  // Neither that nor after "::".
    WORD_IN_STD = 1 << 7,    // After "std::", in a strict file.
    WORD_BARE = 1 << 8,      // After none of "::", "." and "->", in a strict file.
};

struct word {
    struct bytes text;
    unsigned uses;
    const struct file *file; // The first strict file that has it, or NULL.
    const char *at;          // Where, in that file's scanned text.
};

struct words {
    struct map by_text;
    VECTOR(struct word *) all;
    // The user's files that have to be read as nvcc would. The rest asked for NVRTC's reading.
    VECTOR(const struct file *) strict;
    bool has_plain_enum; // One that is not `enum class`, and names no type.
    bool opens_std;      // A strict file has `using namespace std`.
};

kjit_status kjit_words_find(const struct includes *includes, struct words *out);

// NULL where the user's files do not have it.
static inline const struct word *kjit_word(const struct words *words, struct bytes text) {
    return kjit_map_get(&words->by_text, text.data, text.size);
}

// The first word of a strict file that is in `list`, as kjit_is_among takes it. NULL if there is none.
const struct word *kjit_strict_word(const struct words *words, const char *list);

#endif
