// Works in place, on text that need not end with a NUL. A token is a slice of the text. Nothing is an error:
// a literal that is left open ends with its line.
#include "base/cxx/lexer.h"

static const char *find_or_end(const char *at, const char *end, const char *what, size_t size) {
    // For so short a text, this is several times faster than memmem.
    for (const char *last = at + size - 1;
         last < end && (last = memchr(last, what[size - 1], (size_t)(end - last))); last++)
        if (memcmp(last + 1 - size, what, size) == 0) return last + 1 - size;
    return end;
}

static const char *skip_blanks(const char *at, const char *end) {
    while (at < end) {
        if (*at == ' ' || *at == '\t' || *at == '\r' || *at == '\f' || *at == '\v') {
            at++;
        } else if (*at != '/' || end - at < 2 || (at[1] != '/' && at[1] != '*')) {
            break;
        } else if (at[1] == '/') {
            at = find_or_end(at, end, "\n", 1);
        } else {
            at = find_or_end(at + 2, end, "*/", 2);
            if (at < end) at += 2;
        }
    }
    return at;
}

// One that is left open, as an apostrophe in `#error` or under `#if 0` is, ends with its line.
static const char *skip_literal(const char *at, const char *end) {
    char quote = *at++;
    for (; at < end && *at != '\n'; at++) {
        if (*at == quote) return at + 1;
        if (*at == '\\' && end - at > 1 && at[1] != '\n') at++;
    }
    return at;
}

static bool opens_raw_string(struct token prefix) {
    return kjit_token_is(prefix, "R") || kjit_token_is(prefix, "LR") || kjit_token_is(prefix, "uR") ||
           kjit_token_is(prefix, "UR") || kjit_token_is(prefix, "u8R");
}

static const char *skip_raw_string(const char *quote, const char *end) {
    char closing[20] = ")";
    size_t size = 1;
    const char *at = quote + 1;
    while (at < end && *at != '(' && *at != '\n' && size < sizeof closing - 1) closing[size++] = *at++;
    if (at == end || *at != '(') return skip_literal(quote, end);
    closing[size++] = '"';
    at = find_or_end(at, end, closing, size);
    return at < end ? at + size : end;
}

static const char *skip_number(const char *at, const char *end) {
    while (at < end &&
           (kjit_in_word(*at) || *at == '.' || (*at == '\'' && end - at > 1 && kjit_in_word(at[1]))))
        at++;
    return at;
}

struct token kjit_token_next(struct lexer *lexer) {
    const char *start = skip_blanks(lexer->at, lexer->end), *at = start, *end = lexer->end;
    enum token_kind kind;
    if (at == end) {
        kind = TOKEN_END;
    } else if (*at >= '0' && *at <= '9') {
        kind = TOKEN_NUMBER;
        at = skip_number(at, end);
    } else if (kjit_in_word(*at)) {
        while (at < end && kjit_in_word(*at)) at++;
        bool raw = at < end && *at == '"' &&
                   opens_raw_string((struct token){TOKEN_WORD, start, (size_t)(at - start)});
        kind = raw ? TOKEN_LITERAL : TOKEN_WORD;
        if (raw) at = skip_raw_string(at, end);
    } else if (*at == '"' || *at == '\'') {
        kind = TOKEN_LITERAL;
        at = skip_literal(at, end);
    } else {
        kind = *at++ == '\n' ? TOKEN_NEWLINE : TOKEN_SIGN;
    }
    lexer->at = at;
    return (struct token){kind, start, (size_t)(at - start)};
}

struct token kjit_token_skip_lines(struct lexer *lexer) {
    struct token token;
    do token = kjit_token_next(lexer);
    while (token.kind == TOKEN_NEWLINE);
    return token;
}

struct bytes kjit_token_rest_of_line(struct lexer *lexer) {
    const char *start = lexer->at = skip_blanks(lexer->at, lexer->end);
    for (struct lexer ahead = *lexer; kjit_token_next(&ahead).kind > TOKEN_NEWLINE;) *lexer = ahead;
    return (struct bytes){start, (size_t)(lexer->at - start)};
}

struct bytes kjit_token_group(struct lexer *lexer, char open, char close) {
    const char *start = lexer->at = skip_blanks(lexer->at, lexer->end), *end = start;
    for (size_t depth = 1;; end = lexer->at) {
        struct token token = kjit_token_next(lexer);
        if (token.kind == TOKEN_SIGN && *token.text == open) depth++;
        if (token.kind == TOKEN_SIGN && *token.text == close) depth--;
        if (token.kind == TOKEN_END || !depth) return (struct bytes){start, (size_t)(end - start)};
    }
}

static const char *find_splice(const char *at, const char *end) {
    while ((at = memchr(at, '\\', (size_t)(end - at))) && end - at > 1 && at[1] != '\n') at++;
    return at && end - at > 1 ? at : end;
}

kjit_status kjit_join_lines(struct arena *arena, struct bytes text, struct bytes *out) {
    const char *at = text.data, *end = at + text.size, *splice = find_splice(at, end);
    *out = text;
    if (splice == end) return KJIT_OK;
    char *joined = kjit_arena_alloc(arena, text.size + 1, 1);
    if (!joined) return FAIL_NO_MEMORY();
    size_t size = 0, owed = 0;
    for (;; at = splice + 2, splice = find_splice(at, end), owed++) {
        const char *line_end = owed ? memchr(at, '\n', (size_t)(splice - at)) : NULL;
        if (line_end) {
            memcpy(joined + size, at, (size_t)(line_end - at));
            size += (size_t)(line_end - at);
            for (at = line_end; owed; owed--) joined[size++] = '\n';
        }
        memcpy(joined + size, at, (size_t)(splice - at));
        size += (size_t)(splice - at);
        if (splice == end) break;
    }
    *out = (struct bytes){joined, size};
    return KJIT_OK;
}
