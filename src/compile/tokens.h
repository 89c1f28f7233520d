// Splits C++ or PTX into tokens, as far as finding names in it needs.
#ifndef KJIT_COMPILE_TOKENS_H
#define KJIT_COMPILE_TOKENS_H

#include "base/arena.h"

#include <string.h>

enum token_kind { TOKEN_END, TOKEN_NEWLINE, TOKEN_WORD, TOKEN_NUMBER, TOKEN_LITERAL, TOKEN_SIGN };

// A sign is one character. Comments are left out.
struct token {
    enum token_kind kind;
    const char *text;
    size_t size;
};

struct lexer {
    const char *at, *end;
};

static inline struct lexer kjit_lexer(struct bytes text) {
    return (struct lexer){text.data, text.data + text.size};
}

struct token kjit_token_next(struct lexer *lexer);

// The next token that is not a newline.
struct token kjit_token_skip_lines(struct lexer *lexer);

static inline struct token kjit_token_peek(struct lexer lexer) {
    return kjit_token_next(&lexer);
}

static inline bool kjit_token_is(struct token token, const char *text) {
    return token.size == strlen(text) && memcmp(token.text, text, token.size) == 0;
}

// Takes the tokens up to the end of the line, which it leaves, and gives the text that they span.
struct bytes kjit_token_rest_of_line(struct lexer *lexer);

// After an opening bracket: takes the tokens up to the one that closes it, and gives the text between.
struct bytes kjit_token_group(struct lexer *lexer, char open, char close);

// Joins each line that ends in a backslash to the next. Text with no such line is not copied.
kjit_status kjit_join_lines(struct arena *arena, struct bytes text, struct bytes *out);

static inline bool kjit_in_word(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' ||
           c == '$' || (unsigned char)c >= 0x80;
}

static inline bool kjit_bytes_have(struct bytes text, const char *part) {
    return text.size && memmem(text.data, text.size, part, strlen(part));
}

static inline bool kjit_starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

#endif
