// Splits a file into words, macros and includes, without preprocessing it. Every branch of a conditional
// counts, but for those that NVRTC never takes, such as `#if 0` and `#ifndef __CUDACC_RTC__`.
#ifndef KJIT_COMPILE_DIALECT_OUTLINE_H
#define KJIT_COMPILE_DIALECT_OUTLINE_H

#include "compile/tokens.h"

#include <stdint.h>
#include <string.h>

enum word_kind {
    WORD_NAME, // Or a keyword.
    WORD_LITERAL,
    WORD_SIGN,
    WORD_OPEN, // ( [ {
    WORD_CLOSE,
    WORD_SPARE, // A bracket or semicolon in an #else whose first branch has already opened or closed it.
};

struct word {
    struct bytes text; // In the file.
    uint32_t line;
    uint32_t span; // From an opening bracket to its closing one, in words.
    enum word_kind kind;
};

struct words {
    struct word *items; // Followed by an empty sign, so that looking one ahead is safe.
    size_t count, capacity;
    bool balanced; // If not, no `span` can be trusted.
};

struct macro {
    struct bytes name;
    bool guarded; // By a test of its own name.
    struct words body;
};

struct directive {
    struct bytes text;   // All of it.
    struct bytes header; // What an #include names. Empty for a #pragma.
};

struct outline {
    struct words code;
    VECTOR(struct macro) macros;
    VECTOR(struct directive) directives; // Each #include and #pragma.
    struct words conditions;             // What the conditionals test.
};

// `text` must hold no NUL. Fails only when memory runs out.
kjit_status kjit_outline(struct arena *arena, struct bytes text, struct outline *out);

// The arguments for "%.*s".
#define TEXT(bytes) (int)(bytes).size, (bytes).data

static inline bool same_text(struct bytes a, struct bytes b) {
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

static inline bool text_is(struct bytes text, const char *string) {
    return same_text(text, (struct bytes){string, strlen(string)});
}

static inline bool word_is(const struct word *word, const char *string) {
    return word->kind != WORD_SPARE && text_is(word->text, string);
}

// `list` is joined by spaces. An entry that ends with * stands for all that start with the rest.
bool kjit_text_among(struct bytes text, const char *list);

#endif
