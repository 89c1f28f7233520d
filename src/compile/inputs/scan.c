// One pass over a file's directives lists its includes, its __has_include tests and its macro definitions.
// Another looks for words that could spell __TIME__ or __DATE__.
#include "compile/inputs/scan.h"

// A wrapper that passes its one argument on whole is followed where it is used, if it can be told for one:
// it has the test itself, or starts with another wrapper.
static bool hides_operand(const struct macro *macro, const struct reference *call) {
    if (!macro || !macro->takes_arguments || kjit_starts_with(call->operand.data, "\"")) return false;
    struct lexer body = kjit_lexer(macro->body);
    struct token first;
    do first = kjit_token_next(&body);
    while (first.kind == TOKEN_SIGN);
    return kjit_token_peek(kjit_lexer(call->operand)).size != call->operand.size ||
           kjit_bytes_have(macro->params, ",") ||
           (first.text != call->through.data && !kjit_bytes_have(macro->body, "__has_include"));
}

// Any macro may stand for __has_include, and which ones do is known only once all files are scanned. `macro`
// is NULL for a condition.
static kjit_status scan_calls(struct arena *arena, struct bytes line, const struct macro *macro,
                              struct reference like, struct scan *scan) {
    enum { LONGEST_OPERAND = 4096 }; // Keeps nested calls linear.
    struct lexer lexer = kjit_lexer(line);
    for (struct token token, last = {0}; (token = kjit_token_next(&lexer)).kind != TOKEN_END; last = token) {
        bool may_call =
            last.kind == TOKEN_WORD ? !kjit_token_is(last, "defined") : !macro && kjit_token_is(last, ")");
        if (!may_call || !kjit_token_is(token, "(")) continue;
        struct lexer inside = lexer;
        if (inside.end - inside.at > LONGEST_OPERAND) inside.end = inside.at + LONGEST_OPERAND;
        like.through = (struct bytes){last.text, last.size};
        like.operand = kjit_token_group(&inside, '(', ')');
        like.hides_operand = hides_operand(macro, &like);
        if (!PUSH(arena, &scan->references, like)) return FAIL_NO_MEMORY();
    }
    return KJIT_OK;
}

static kjit_status scan_define(struct arena *arena, struct bytes line, struct reference like,
                               struct scan *scan) {
    struct lexer inside = kjit_lexer(line);
    struct token name = kjit_token_next(&inside);
    struct macro macro = {.name = {name.text, name.size},
                          .takes_arguments = inside.at < inside.end && *inside.at == '(',
                          .host_only = like.host_only};
    if (macro.takes_arguments) {
        inside.at++;
        macro.params = kjit_token_group(&inside, '(', ')');
    }
    const char *body = kjit_token_peek(inside).text;
    macro.body = (struct bytes){body, (size_t)(inside.end - body)};
    if (!PUSH(arena, &scan->macros, macro)) return FAIL_NO_MEMORY();
    if (scan->is_library && !kjit_bytes_have(macro.body, "_include") &&
        !kjit_bytes_have(macro.body, "_INCLUDE"))
        return KJIT_OK;
    like.in_macro = true;
    return scan_calls(arena, macro.body, &macro, like, scan);
}

static kjit_status scan_directive(struct arena *arena, const struct source_reader *reader,
                                  struct scan *scan) {
    const struct directive *directive = &reader->directive;
    struct reference like = {.next = kjit_token_is(directive->name, "include_next"),
                             .host_only = reader->conditions.dead_from};
    if (directive->is_condition) {
        like.host_only = !directive->undecided;
        return scan_calls(arena, directive->rest, NULL, like, scan);
    }
    if (kjit_token_is(directive->name, "define")) return scan_define(arena, directive->rest, like, scan);
    if (kjit_token_is(directive->name, "undef"))
        scan->poses_as_host |= kjit_conditions_rely_on(kjit_token_peek(kjit_lexer(directive->rest)));
    if (!kjit_token_among(directive->name, "include include_next import")) return KJIT_OK;
    like.operand = directive->rest;
    return PUSH(arena, &scan->references, like) ? KJIT_OK : FAIL_NO_MEMORY();
}

// Single characters are too common to count as pieces.
kjit_status kjit_scan_for_clock(struct arena *arena, const struct scan *scan, struct map *pieces,
                                const char **clock) {
    static const char *const CLOCKS[] = {"__TIME__", "__DATE__", "__TIMESTAMP__"};
    struct lexer lexer = kjit_lexer(scan->text);
    *clock = NULL;
    if (scan->is_library && !kjit_bytes_have(scan->text, "__TIME") && !kjit_bytes_have(scan->text, "__DATE"))
        return KJIT_OK;
    for (struct token word; !*clock && (word = kjit_token_next(&lexer)).kind != TOKEN_END;)
        for (size_t i = 0; word.kind == TOKEN_WORD && word.size > 1 && i < COUNT_OF(CLOCKS); i++) {
            if (!memmem(CLOCKS[i], strlen(CLOCKS[i]), word.text, word.size)) continue;
            if (!kjit_map_put(arena, pieces, word.text, word.size, pieces)) return FAIL_NO_MEMORY();
            if (kjit_is_made_of(pieces, kjit_bytes(CLOCKS[i]))) *clock = CLOCKS[i];
        }
    return KJIT_OK;
}

kjit_status kjit_words_collect(struct arena *arena, struct map *words, struct bytes text) {
    struct lexer lexer = kjit_lexer(text);
    for (struct token token; (token = kjit_token_next(&lexer)).kind != TOKEN_END;)
        if ((token.kind == TOKEN_WORD || token.kind == TOKEN_NUMBER) &&
            !kjit_map_put(arena, words, token.text, token.size, words))
            return FAIL_NO_MEMORY();
    return KJIT_OK;
}

bool kjit_is_made_of(const struct map *words, struct bytes name) {
    bool reached[256] = {true};
    if (name.size >= COUNT_OF(reached)) return true;
    for (size_t from = 0; from < name.size; from++) {
        if (!reached[from]) continue;
        reached[from + 1] |= name.data[from] >= '0' && name.data[from] <= '9';
        for (size_t to = from + 1; to <= name.size; to++)
            reached[to] |= kjit_map_get(words, name.data + from, to - from) != NULL;
    }
    return reached[name.size];
}

const char *kjit_find_word(struct bytes text, const char *from, struct bytes word) {
    if (!text.size) return NULL;
    const char *end = text.data + text.size;
    for (const char *at = from; at < end && (at = memmem(at, (size_t)(end - at), word.data, word.size)); at++)
        if ((at == text.data || !kjit_in_word(at[-1])) &&
            (at + word.size == end || !kjit_in_word(at[word.size])))
            return at;
    return NULL;
}

// Most texts can be ruled out without the lexer, which is slower.
bool kjit_has_word(struct bytes text, struct bytes word) {
    const char *at = kjit_find_word(text, text.data, word);
    struct lexer lexer = kjit_lexer(text);
    for (struct token token; at && (token = kjit_token_next(&lexer)).kind != TOKEN_END;)
        if (kjit_bytes_equal(kjit_token_bytes(token), word)) return true;
    return false;
}

kjit_status kjit_scan_source(struct arena *arena, struct bytes text, struct scan *out) {
    TRY(kjit_join_lines(arena, text, &out->text));
    struct source_reader reader = kjit_source_reader(out->text);
    while (kjit_source_next_directive(&reader)) TRY(scan_directive(arena, &reader, out));
    return KJIT_OK;
}
