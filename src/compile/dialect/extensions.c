#include "compile/dialect/extensions.h"

#include "base/buffer.h"
#include "compile/dialect/outline.h"
#include "compile/tokens.h"

// A block is read once for each block around it, so its length in tokens is bounded.
enum { LONGEST_BLOCK = 4096, LONGEST_CASE_RANGE = 256, LOOK_AROUND = 4 };

// A token of code or of a macro's body. Where either ends there is one of kind TOKEN_END.
struct piece {
    struct token token;
    size_t partner; // The index of the matching bracket, or 0.
    const char *before, *instead;
};

struct pieces {
    struct arena *arena;
    VECTOR(struct piece) all;
    VECTOR(size_t) open;
    bool changed, designates, has_lambda, has_typeof;
};

static bool is(const struct piece *piece, const char *list) {
    return piece->token.size && kjit_text_among((struct bytes){piece->token.text, piece->token.size}, list);
}

static bool is_sign(const struct piece *piece, const char *signs) {
    return piece->token.kind == TOKEN_SIGN && strchr(signs, *piece->token.text);
}

// Brackets opened at or after `floor` are those that the token may close.
static kjit_status add(struct pieces *pieces, struct token token, size_t floor) {
    size_t index = pieces->all.count;
    if (!PUSH(pieces->arena, &pieces->all, (struct piece){.token = token})) return FAIL_NO_MEMORY();
    struct piece *all = pieces->all.items;
    if (is_sign(&all[index], "([{"))
        return PUSH(pieces->arena, &pieces->open, index) ? KJIT_OK : FAIL_NO_MEMORY();
    if (is_sign(&all[index], ")]}") && pieces->open.count > floor) {
        all[index].partner = pieces->open.items[--pieces->open.count];
        all[all[index].partner].partner = index;
    }
    return KJIT_OK;
}

static kjit_status add_ends(struct pieces *pieces, const char *at, int count) {
    while (count--) TRY(add(pieces, (struct token){TOKEN_END, at, 0}, 0));
    return KJIT_OK;
}

static struct token next_joined(struct lexer *lexer) {
    struct token token;
    while (kjit_token_is(token = kjit_token_next(lexer), "\\") &&
           kjit_token_peek(*lexer).kind == TOKEN_NEWLINE)
        kjit_token_next(lexer);
    return token;
}

// Of the directives, only a macro's body is code.
static kjit_status read_directive(struct pieces *pieces, struct lexer *lexer) {
    struct token token = next_joined(lexer);
    bool is_macro = kjit_token_is(token, "define");
    if (is_macro) token = next_joined(lexer);
    if (is_macro && token.kind == TOKEN_WORD && lexer->at < lexer->end && *lexer->at == '(')
        while (token.kind > TOKEN_NEWLINE && !kjit_token_is(token, ")")) token = next_joined(lexer);
    size_t floor = pieces->open.count;
    TRY(add_ends(pieces, lexer->at, is_macro));
    while (token.kind > TOKEN_NEWLINE && (token = next_joined(lexer)).kind > TOKEN_NEWLINE)
        if (is_macro) TRY(add(pieces, token, floor));
    pieces->open.count = floor;
    return add_ends(pieces, lexer->at, is_macro);
}

static kjit_status read_pieces(struct pieces *pieces, struct bytes text) {
    struct lexer lexer = kjit_lexer(text);
    TRY(add_ends(pieces, lexer.at, LOOK_AROUND));
    for (struct token token; (token = next_joined(&lexer)).kind != TOKEN_END;) {
        if (kjit_token_is(token, "#"))
            TRY(read_directive(pieces, &lexer));
        else if (token.kind != TOKEN_NEWLINE)
            TRY(add(pieces, token, 0));
    }
    return add_ends(pieces, lexer.at, 2 * LOOK_AROUND);
}

// Whether a bracket here starts an operand, and is not a call's, a declarator's or a lambda's.
static bool starts_operand(const struct piece *piece) {
    const struct piece *before = piece - 1;
    if (before->token.kind != TOKEN_SIGN) return before->token.kind == TOKEN_END || is(before, "return else");
    while (before > piece - LOOK_AROUND && before->token.kind == TOKEN_SIGN) before--;
    return !is_sign(piece - 1, ")]>") && !is(before, "operator");
}

// (T){...} becomes __kjit_same<T>{...}.
static void respell_literal(struct pieces *pieces, struct piece *open, struct piece *close) {
    open->instead = " __kjit_same<";
    close->instead = "> ";
    pieces->changed = true;
}

// ({ ...; value; }) becomes a lambda that is called at once, unless it may jump out of itself.
static void respell_block(struct pieces *pieces, struct piece *open, struct piece *close) {
    struct piece *all = pieces->all.items, *last = open + 1;
    if (!is_sign(close - 1, ";}") || close - open > LONGEST_BLOCK) return;
    for (struct piece *piece = open + 1; piece < close; piece++)
        if (is(piece, "return goto break continue")) return;
    for (struct piece *piece = open + 1; piece < close - 1; piece++) {
        bool is_body = is_sign(piece, "{") &&
                       (piece == last || is_sign(piece - 1, ")") || is(piece - 1, "else")) &&
                       !piece[-1].instead;
        if (is_sign(piece, "([{") && piece->partner) piece = &all[piece->partner];
        if (is_body || is_sign(piece, ";")) last = piece + 1;
    }
    if (last < close - 1 && is_sign(close - 1, ";") && !is(last, "if else for while do switch"))
        last->before = "return ";
    open->instead = "[&]{";
    close->instead = "}()";
    pieces->changed = pieces->has_lambda = true;
}

static bool read_bound(const struct piece *piece, long *out) {
    const char *text = piece->token.text;
    char *end = NULL;
    if (piece->token.kind == TOKEN_NUMBER) *out = strtol(text, &end, 0);
    if (piece->token.kind != TOKEN_LITERAL) return end == text + piece->token.size && *out < INT32_MAX;
    *out = (unsigned char)text[piece->token.size / 2];
    return piece->token.size == 3 && *text == '\'';
}

// `case 1 ... 3:` becomes a case for each value.
static kjit_status respell_range(struct pieces *pieces, struct piece *word) {
    long low, high;
    if (!is(word + 2, ".") || !is(word + 3, ".") || !is(word + 4, ".") || !is(word + 6, ":") ||
        !read_bound(word + 1, &low) || !read_bound(word + 5, &high) || high <= low ||
        high - low >= LONGEST_CASE_RANGE)
        return KJIT_OK;
    struct buffer cases = {0};
    struct bytes text;
    for (long value = low + 1; value < high; value++) kjit_buffer_format(&cases, ": case %ld", value);
    TRY(kjit_buffer_finish(&cases, pieces->arena, &text));
    word[2].instead = text.data;
    word[3].instead = ": ";
    word[4].instead = "case ";
    pieces->changed = true;
    return KJIT_OK;
}

static kjit_status respell(struct pieces *pieces, struct piece *piece) {
    static const char *const words[][2] = {
        {"register", ""},
        {"typeof __typeof __typeof__", "__kjit_typeof"},
        {"__builtin_popcount", "__popc"},
        {"__builtin_popcountl __builtin_popcountll", "__popcll"},
        {"__builtin_clz", "__clz"},
        {"__builtin_clzl __builtin_clzll", "__clzll"},
        {"__builtin_ctz __builtin_ctzl __builtin_ctzll", "__kjit_ctz"},
    };
    for (size_t i = 0; piece->token.kind == TOKEN_WORD && i < COUNT_OF(words); i++) {
        if (!is(piece, words[i][0])) continue;
        piece->instead = words[i][1];
        pieces->has_typeof |= strstr(piece->instead, "typeof") != NULL;
        pieces->changed = true;
    }
    if (is(piece, "case")) return respell_range(pieces, piece);
    pieces->designates |= is_sign(piece, "{,") && is(piece + 1, ".") && piece[2].token.kind == TOKEN_WORD &&
                          is_sign(piece + 3, "={");
    if (!is_sign(piece, "(") || !piece->partner || !starts_operand(piece)) return KJIT_OK;
    struct piece *close = &pieces->all.items[piece->partner];
    if (is_sign(piece + 1, "{") && piece[1].partner == piece->partner - 1)
        respell_block(pieces, piece + 1, close - 1);
    else if (piece[1].token.kind == TOKEN_WORD && is_sign(close + 1, "{"))
        respell_literal(pieces, piece, close);
    return KJIT_OK;
}

kjit_status kjit_respell_extensions(struct arena *arena, struct bytes text, struct respelled *out) {
    struct pieces pieces = {.arena = arena};
    TRY(read_pieces(&pieces, text));
    // From the end, so that a block knows which of its braces are a literal's.
    for (size_t i = pieces.all.count - 2 * (size_t)LOOK_AROUND; i-- > LOOK_AROUND;)
        TRY(respell(&pieces, &pieces.all.items[i]));
    // In MAX(MAX(a, b), c) one macro takes the type of the other's lambda.
    *out = (struct respelled){text, pieces.designates || (pieces.has_lambda && pieces.has_typeof)};
    if (!pieces.changed) return KJIT_OK;
    struct buffer result = {0};
    const char *copied = text.data;
    for (const struct piece *piece = pieces.all.items; piece < pieces.all.items + pieces.all.count; piece++) {
        if (!piece->before && !piece->instead) continue;
        kjit_buffer_add(&result, copied, (size_t)(piece->token.text - copied));
        kjit_buffer_format(&result, "%s%s", piece->before ? piece->before : "",
                           piece->instead ? piece->instead : "");
        copied = piece->token.text + (piece->instead ? piece->token.size : 0);
    }
    kjit_buffer_add(&result, copied, (size_t)(text.data + text.size - copied));
    return kjit_buffer_finish(&result, arena, &out->text);
}
