// Splits C++ into tokens, as far as finding names, literals and directives in it needs.
#ifndef KJIT_BASE_CXX_LEXER_H
#define KJIT_BASE_CXX_LEXER_H

#include "base/text.h"

enum token_kind {
    TOKEN_END,
    TOKEN_NEWLINE,
    TOKEN_WORD,
    TOKEN_NUMBER,
    TOKEN_LITERAL,
    TOKEN_SIGN,
    TOKEN_DIRECTIVE, // Only a source_reader gives these.
};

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
    return (struct lexer){text.data, text.size ? text.data + text.size : text.data};
}

struct token kjit_token_next(struct lexer *lexer);

// The next token that is not a newline.
struct token kjit_token_skip_lines(struct lexer *lexer);

static inline struct token kjit_token_peek(struct lexer lexer) {
    return kjit_token_next(&lexer);
}

static inline struct bytes kjit_token_bytes(struct token token) {
    return (struct bytes){token.text, token.size};
}

static inline bool kjit_token_is(struct token token, const char *text) {
    return token.size && *token.text == *text && bytes_are(kjit_token_bytes(token), text);
}

// `list` is as kjit_is_among takes it.
static inline bool kjit_token_among(struct token token, const char *list) {
    return kjit_is_among(kjit_token_bytes(token), list);
}

// Takes the tokens up to the end of the line, which it leaves, and gives the text that they span.
struct bytes kjit_token_rest_of_line(struct lexer *lexer);

// After an opening bracket: takes the tokens up to the one that closes it, and gives the text between.
struct bytes kjit_token_group(struct lexer *lexer, char open, char close);

// Joins each line that ends in a backslash to the next. Empty lines follow the joined one, so that later
// lines keep their numbers. Text with no such line is not copied.
kjit_status kjit_join_lines(struct arena *arena, struct bytes text, struct bytes *out);

#endif
