#include "compile/dialect/outline.h"

#include "compile/tokens.h"

enum truth { NO, YES, UNKNOWN };

struct conditional {
    struct bytes tested; // The last name in its condition.
    long depth;          // Of brackets, where it starts.
    bool settled;        // An earlier branch is sure to be taken.
    bool dead, spare, outer_dead, outer_spare;
};

struct reader {
    struct arena *arena;
    struct outline *out;
    struct lexer lexer;
    struct bytes text;
    const char *joined;  // What the lexer reads: `text` with spaces for each backslash that ends a line.
    const char *counted; // `line` is the line of this place in `text`.
    uint32_t line;
    long depth;
    struct conditional now;
    VECTOR(struct conditional) outer;
};

bool kjit_text_among(struct bytes text, const char *list) {
    while (*list && text.size > 0) {
        size_t same = 0;
        while (same < text.size && list[same] == text.data[same] && list[same] != ' ') same++;
        const char *rest = list + same;
        if (same > 0 && (*rest == '*' || (same == text.size && (*rest == ' ' || !*rest)))) return true;
        while (*rest && *rest++ != ' ') {
        }
        list = rest;
    }
    return false;
}

static struct bytes in_text(const struct reader *reader, const char *joined, size_t size) {
    return (struct bytes){reader->text.data + (joined - reader->joined), size};
}

static struct word make_word(struct reader *reader, struct token token) {
    struct word word = {in_text(reader, token.text, token.size), .kind = WORD_LITERAL};
    for (; reader->counted < word.text.data; reader->counted++) reader->line += *reader->counted == '\n';
    word.line = reader->line;
    if (token.kind == TOKEN_WORD) word.kind = WORD_NAME;
    if (token.kind != TOKEN_SIGN) return word;
    word.kind = strchr("([{", *token.text) ? WORD_OPEN : strchr(")]}", *token.text) ? WORD_CLOSE : WORD_SIGN;
    if (token.text[1] && kjit_text_among((struct bytes){token.text, 2}, ":: -> << <= >= == != ##")) {
        word.text.size++;
        reader->lexer.at++;
    }
    return word;
}

static kjit_status read_line(struct reader *reader, struct words *words) {
    while (kjit_token_peek(reader->lexer).kind > TOKEN_NEWLINE)
        if (!PUSH(reader->arena, words, make_word(reader, kjit_token_next(&reader->lexer))))
            return FAIL_NO_MEMORY();
    return KJIT_OK;
}

static kjit_status pair_brackets(struct arena *arena, struct words *words) {
    if (!PUSH(arena, words, (struct word){{"", 0}, .kind = WORD_SIGN})) return FAIL_NO_MEMORY();
    words->count--;
    // Until a bracket is closed, its span holds the place of the open one before it, counted from 1.
    uint32_t open = 0;
    for (uint32_t i = 0; i < words->count; i++) {
        struct word *word = &words->items[i];
        if (word->kind == WORD_OPEN) {
            word->span = open;
            open = i + 1;
        } else if (word->kind == WORD_CLOSE) {
            struct word *opening = open ? &words->items[open - 1] : NULL;
            if (!opening || strchr("()[]{}", *opening->text.data)[1] != *word->text.data) return KJIT_OK;
            open = opening->span;
            opening->span = (uint32_t)(word - opening);
        }
    }
    words->balanced = open == 0;
    return KJIT_OK;
}

// Knows `0`, `1`, and whether one of NVRTC's own macros is defined.
static enum truth evaluate(const struct word *words, size_t count) {
    enum truth value = UNKNOWN;
    bool negated = false;
    for (const struct word *word = words; word < words + count; word++) {
        if (kjit_text_among(word->text, "( ) defined")) continue;
        if (value != UNKNOWN) return UNKNOWN;
        if (word_is(word, "!"))
            negated = !negated;
        else if (word_is(word, "0"))
            value = NO;
        else if (kjit_text_among(word->text, "1 __CUDACC_RTC__ __CUDACC__ __CUDA_ARCH__ __cplusplus"))
            value = YES;
        else
            return UNKNOWN;
    }
    return value == UNKNOWN ? UNKNOWN : (value == YES) != negated ? YES : NO;
}

static kjit_status read_branch(struct reader *reader, struct bytes keyword) {
    struct conditional *now = &reader->now;
    if (keyword.data[0] == 'i') {
        if (!PUSH(reader->arena, &reader->outer, *now)) return FAIL_NO_MEMORY();
        *now =
            (struct conditional){.depth = reader->depth, .outer_dead = now->dead, .outer_spare = now->spare};
    } else if (reader->outer.count == 0) {
        return KJIT_OK;
    }
    struct words *conditions = &reader->out->conditions;
    size_t start = conditions->count;
    TRY(read_line(reader, conditions));
    enum truth truth = text_is(keyword, "else") ? YES : UNKNOWN;
    if (conditions->count > start && truth == UNKNOWN)
        truth = evaluate(conditions->items + start, conditions->count - start);
    if (truth != UNKNOWN && kjit_bytes_have(keyword, "ndef")) truth = truth == YES ? NO : YES;
    for (size_t i = start; i < conditions->count; i++)
        if (conditions->items[i].kind == WORD_NAME) now->tested = conditions->items[i].text;
    now->dead = now->outer_dead || now->settled || truth == NO;
    now->spare = now->outer_spare || reader->depth != now->depth;
    now->settled |= truth == YES;
    return KJIT_OK;
}

static kjit_status read_macro(struct reader *reader) {
    if (kjit_token_peek(reader->lexer).kind != TOKEN_WORD) return KJIT_OK;
    struct token name = kjit_token_next(&reader->lexer);
    struct macro macro = {.name = in_text(reader, name.text, name.size)};
    macro.guarded = same_text(macro.name, reader->now.tested);
    if (*reader->lexer.at == '(')
        while (kjit_token_peek(reader->lexer).kind > TOKEN_NEWLINE &&
               !kjit_token_is(kjit_token_next(&reader->lexer), ")")) {
        }
    TRY(read_line(reader, &macro.body));
    TRY(pair_brackets(reader->arena, &macro.body));
    return PUSH(reader->arena, &reader->out->macros, macro) ? KJIT_OK : FAIL_NO_MEMORY();
}

static kjit_status read_include_or_pragma(struct reader *reader, const char *hash) {
    struct bytes rest = kjit_token_rest_of_line(&reader->lexer);
    struct directive directive = {.text = in_text(reader, hash, (size_t)(reader->lexer.at - hash))};
    if (rest.size > 2 && strchr("<\"", rest.data[0]))
        directive.header = in_text(reader, rest.data + 1, rest.size - 2);
    return PUSH(reader->arena, &reader->out->directives, directive) ? KJIT_OK : FAIL_NO_MEMORY();
}

static kjit_status read_directive(struct reader *reader, const char *hash) {
    if (kjit_token_peek(reader->lexer).kind != TOKEN_WORD) return KJIT_OK;
    struct token token = kjit_token_next(&reader->lexer);
    struct bytes keyword = {token.text, token.size};
    if (kjit_text_among(keyword, "if ifdef ifndef elif* else")) return read_branch(reader, keyword);
    if (text_is(keyword, "endif") && reader->outer.count > 0)
        reader->now = reader->outer.items[--reader->outer.count];
    if (reader->now.dead) return KJIT_OK;
    if (text_is(keyword, "define")) return read_macro(reader);
    return kjit_text_among(keyword, "include pragma") ? read_include_or_pragma(reader, hash) : KJIT_OK;
}

static kjit_status read_code(struct reader *reader) {
    struct words *code = &reader->out->code;
    size_t start = code->count;
    TRY(read_line(reader, code));
    for (size_t i = start; i < code->count; i++) {
        struct word *word = &code->items[i];
        if (reader->now.spare && kjit_text_among(word->text, "( ) [ ] { } ;")) word->kind = WORD_SPARE;
        reader->depth += (word->kind == WORD_OPEN) - (word->kind == WORD_CLOSE);
    }
    return KJIT_OK;
}

kjit_status kjit_outline(struct arena *arena, struct bytes text, struct outline *out) {
    *out = (struct outline){0};
    char *joined = kjit_arena_copy(arena, text.data, text.size);
    if (!joined) return FAIL_NO_MEMORY();
    for (char *splice = joined; (splice = strstr(splice, "\\\n"));) splice[0] = splice[1] = ' ';
    struct reader reader = {arena,     out,      kjit_lexer((struct bytes){joined, text.size}), text, joined,
                            text.data, .line = 1};
    do {
        if (kjit_token_is(kjit_token_peek(reader.lexer), "#"))
            TRY(read_directive(&reader, kjit_token_next(&reader.lexer).text));
        else if (!reader.now.dead)
            TRY(read_code(&reader));
        kjit_token_rest_of_line(&reader.lexer);
    } while (kjit_token_next(&reader.lexer).kind != TOKEN_END);
    return pair_brackets(arena, &out->code);
}
