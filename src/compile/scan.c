#include "compile/scan.h"

#include "compile/conditions.h"

bool kjit_header_name(struct bytes operand, struct bytes *name) {
    if (operand.size < 2 || (*operand.data != '"' && *operand.data != '<')) return false;
    const char *end = memchr(operand.data + 1, *operand.data == '"' ? '"' : '>', operand.size - 1);
    if (end) *name = (struct bytes){operand.data + 1, (size_t)(end - operand.data - 1)};
    return end != NULL;
}

const char *const kjit_clock_macros[] = {"__TIME__", "__DATE__", "__TIMESTAMP__", NULL};

static void note_clock(struct scan *scan, struct token token) {
    if (token.kind != TOKEN_WORD || *token.text != '_') return;
    for (const char *const *name = kjit_clock_macros; *name; name++)
        if (kjit_token_is(token, *name)) scan->clock = *name;
}

static kjit_status scan_include(struct arena *arena, struct lexer *lexer, struct reference reference,
                                struct scan *scan) {
    // In a header's name, "//" and "/*" start no comment.
    const char *start = kjit_token_peek(*lexer).text,
               *end = memchr(start, '\n', (size_t)(lexer->end - start));
    struct bytes name;
    if (kjit_header_name((struct bytes){start, (size_t)((end ? end : lexer->end) - start)}, &name)) {
        reference.operand = (struct bytes){start, name.size + 2};
        lexer->at = start + reference.operand.size;
    } else {
        reference.operand = kjit_token_rest_of_line(lexer);
    }
    return PUSH(arena, &scan->references, reference) ? KJIT_OK : FAIL_NO_MEMORY();
}

// Any macro may stand for __has_include, and which ones do is known only once all files are scanned.
static kjit_status scan_calls(struct arena *arena, struct bytes line, struct reference like,
                              struct scan *scan) {
    enum { LONGEST_OPERAND = 4096 }; // Keeps nested calls linear.
    struct lexer lexer = kjit_lexer(line);
    for (struct token token, last = {0}; (token = kjit_token_next(&lexer)).kind != TOKEN_END; last = token) {
        note_clock(scan, token);
        if (last.kind != TOKEN_WORD || !kjit_token_is(token, "(") || kjit_token_is(last, "defined")) continue;
        struct lexer inside = lexer;
        if (inside.end - inside.at > LONGEST_OPERAND) inside.end = inside.at + LONGEST_OPERAND;
        like.through = (struct bytes){last.text, last.size};
        like.operand = kjit_token_group(&inside, '(', ')');
        if (!PUSH(arena, &scan->references, like)) return FAIL_NO_MEMORY();
    }
    return KJIT_OK;
}

static kjit_status scan_define(struct arena *arena, struct bytes line, struct reference like,
                               struct scan *scan) {
    struct lexer inside = kjit_lexer(line);
    struct token name = kjit_token_next(&inside);
    struct macro macro = {.name = {name.text, name.size},
                          .takes_arguments = inside.at < inside.end && *inside.at == '('};
    if (macro.takes_arguments) {
        inside.at++;
        macro.params = kjit_token_group(&inside, '(', ')');
    }
    const char *body = kjit_token_peek(inside).text;
    macro.body = (struct bytes){body, (size_t)(inside.end - body)};
    if (!PUSH(arena, &scan->macros, macro)) return FAIL_NO_MEMORY();
    if (scan->is_library && !kjit_bytes_have(macro.body, "_include") &&
        !kjit_bytes_have(macro.body, "_INCLUDE") && !kjit_bytes_have(macro.body, "__TIME") &&
        !kjit_bytes_have(macro.body, "__DATE"))
        return KJIT_OK;
    like.in_macro = true;
    like.in_function_macro = macro.takes_arguments;
    return scan_calls(arena, macro.body, like, scan);
}

static kjit_status scan_line_mark(struct arena *arena, struct bytes line, struct scan *scan) {
    struct lexer inside = kjit_lexer(line);
    for (struct token token; (token = kjit_token_next(&inside)).kind != TOKEN_END;) {
        struct bytes name;
        if (!kjit_header_name((struct bytes){token.text, token.size}, &name)) continue;
        const char *kept = kjit_arena_copy(arena, name.data, name.size);
        if (!kept || !PUSH(arena, &scan->line_names, kept)) return FAIL_NO_MEMORY();
    }
    return KJIT_OK;
}

static kjit_status scan_directive(struct arena *arena, struct lexer *lexer, struct conditions *conditions,
                                  struct scan *scan) {
    if (kjit_token_peek(*lexer).kind <= TOKEN_NEWLINE) return KJIT_OK;
    struct token name = kjit_token_next(lexer);
    struct reference like = {.next = kjit_token_is(name, "include_next"), .host_only = conditions->dead_from};
    if (like.next || kjit_token_is(name, "include")) return scan_include(arena, lexer, like, scan);
    struct bytes line = kjit_token_rest_of_line(lexer);
    if (kjit_token_is(name, "define")) return scan_define(arena, line, like, scan);
    if (kjit_token_is(name, "line") || name.kind == TOKEN_NUMBER) return scan_line_mark(arena, line, scan);
    if (kjit_token_is(name, "undef") && kjit_conditions_rely_on(kjit_token_peek(kjit_lexer(line))))
        scan->poses_as_host = true;
    // An #elif is evaluated although the branch before it is skipped.
    like.host_only = conditions->dead_from && conditions->dead_from < conditions->depth;
    kjit_conditions_follow(conditions, name, line);
    return scan_calls(arena, line, like, scan);
}

// Most of a file is plain code, in which only comments, literals and the clock macros matter.
static void skip_plain_code(struct lexer *lexer) {
    const char *at = lexer->at;
    while (at < lexer->end && *at != '\n' && *at != '/' && *at != '"' && *at != '\'' &&
           !(*at == '_' && lexer->end - at > 2 && (at[2] == 'T' || at[2] == 'D')))
        at++;
    // A quote may belong to the word or number before it.
    if (at < lexer->end && *at != '\n')
        while (at > lexer->at && (kjit_in_word(at[-1]) || at[-1] == '.')) at--;
    lexer->at = at;
}

// Takes the rest of a '#' that is spelled as a digraph or a trigraph.
static bool opens_directive(struct lexer *lexer, struct token token) {
    static const char *const SPELLINGS[] = {"#", "%:", "?\?="};
    for (size_t i = 0; token.kind == TOKEN_SIGN && i < COUNT_OF(SPELLINGS); i++) {
        size_t size = strlen(SPELLINGS[i]);
        if ((size_t)(lexer->end - token.text) < size || memcmp(token.text, SPELLINGS[i], size) != 0) continue;
        lexer->at = token.text + size;
        return true;
    }
    return false;
}

kjit_status kjit_scan(struct arena *arena, struct bytes text, struct scan *out) {
    TRY(kjit_join_lines(arena, text, &text));
    struct lexer lexer = kjit_lexer(text);
    struct conditions conditions = {0};
    bool starts_line = true;
    for (struct token token; (token = kjit_token_next(&lexer)).kind != TOKEN_END;) {
        if (starts_line && opens_directive(&lexer, token))
            TRY(scan_directive(arena, &lexer, &conditions, out));
        note_clock(out, token);
        starts_line = token.kind == TOKEN_NEWLINE;
        if (!starts_line) skip_plain_code(&lexer);
    }
    return KJIT_OK;
}
