// Which identifiers the user's files hold where NVRTC may read them, and roughly how they use each. It is a
// list of words, not a parse: it says what a source may need and where the compilers may differ, and so may
// say too much.
#ifndef KJIT_COMPILE_NVRTC_WORDS_H
#define KJIT_COMPILE_NVRTC_WORDS_H

#include "compile/inputs/includes.h"

enum {
    WORD_TESTED = 1 << 0,      // In an #if.
    WORD_DEFINED = 1 << 1,     // By a #define.
    WORD_ASSIGNED = 1 << 2,    // Before "=".
    WORD_TYPEDEF = 1 << 3,     // The name that a typedef or a `using` declares.
    WORD_LONG_LONG = 1 << 4,   // The same, for a `long long`, where NVRTC is sure to read it.
    WORD_IN_STD = 1 << 5,      // After "std::".
    WORD_CLASS = 1 << 6,       // In the head of a struct.
    WORD_IN_LIBRARY = 1 << 7,  // After "cuda::", "cuda::std::" or "thrust::".
    WORD_ELSEWHERE = 1 << 8,   // After none of those.
    WORD_UNCALLED = 1 << 9,    // Not before "(".
    WORD_AFTER_BODY = 1 << 10, // As in `typedef struct { ... } name;`.
};

// NVRTC's own functions of these names give an int, and nvcc's a bool. No declaration can replace them.
#define PREDICATES "isfinite isinf isnan signbit"

struct word {
    struct bytes text; // Where it first stands, in the scanned text of `file`.
    const struct file *file;
    unsigned uses;
    size_t number; // Its place in `all`.
};

struct words {
    struct map by_text;
    VECTOR(struct word *) all;
    struct word typed_predicate;  // The first use of PREDICATES in which its type may matter.
    struct word passed_predicate; // One of PREDICATES whose value may go to an operator or a constructor.
    bool has_conversions;         // There may be an operator or a constructor.
    bool has_own_logic;           // The user defines `operator&&`, `operator||` or assert.
    bool has_sizeless;            // There may be void as a type, or a pointer to a function.
    bool has_plain_enum;          // One that is not `enum class`, and names no type.
    bool opens_std;               // There is a `using namespace std`, or an alias of it.
    bool opens_library;           // The same for cuda::std or thrust.
    bool extends_std;             // One of the three gains more than a numeric_limits or the like.
    bool packs;                   // There is a `pack(`, as in the pragma.
    bool pastes;                  // One of the words is a macro with `##`.
};

kjit_status kjit_words_find(const struct includes *includes, struct words *out);

// NULL where the user's files do not have it.
static inline const struct word *kjit_word(const struct words *words, struct bytes text) {
    return kjit_map_get(&words->by_text, text.data, text.size);
}

// The first word that is in `list` and not in `except`, as kjit_is_among takes them, and has one of the uses
// in `where`, unless that is 0. A namespace that the source opens may hold any word. NULL if there is none.
const struct word *kjit_word_in(const struct words *words, unsigned where, const char *list,
                                const char *except);

static inline const struct word *kjit_word_among(const struct words *words, const char *list) {
    return kjit_word_in(words, 0, list, "");
}

// Whether the compiler may come to see `name`, whatever the macros do.
static inline bool kjit_words_may_spell(const struct words *words, struct bytes name) {
    return words->pastes ? kjit_is_made_of(&words->by_text, name) : kjit_word(words, name) != NULL;
}

#endif
