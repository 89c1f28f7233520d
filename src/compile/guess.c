#include "compile/guess.h"

#include "compile/tokens.h"

enum { DEEPEST_NAMESPACE = 16 };

struct walk {
    struct arena *arena;
    struct guesses *out;
    struct lexer lexer;
    VECTOR(const struct scope *) open;
    size_t conditions; // Open #ifs.
    enum { PLAIN, TEMPLATE, EXPLICIT } declaration;
};

static const struct scope *current(const struct walk *walk) {
    return walk->open.items[walk->open.count - 1];
}

static kjit_status enter(struct walk *walk, struct scope like) {
    if (!like.prefix || !like.opening) return FAIL_NO_MEMORY();
    struct map *known = &walk->out->scopes_by_opening;
    struct scope *scope = kjit_map_get(known, like.opening, strlen(like.opening));
    if (!scope) {
        if (!(scope = kjit_arena_alloc(walk->arena, 1, sizeof *scope))) return FAIL_NO_MEMORY();
        *scope = like;
        if (!kjit_map_put(walk->arena, known, like.opening, strlen(like.opening), scope) ||
            !PUSH(walk->arena, &walk->out->scopes, scope))
            return FAIL_NO_MEMORY();
    }
    return PUSH(walk->arena, &walk->open, scope) ? KJIT_OK : FAIL_NO_MEMORY();
}

static kjit_status read_namespace(struct walk *walk) {
    struct lexer ahead = walk->lexer;
    struct token first = kjit_token_skip_lines(&ahead), token = first;
    int size = 0;
    for (; token.kind == TOKEN_WORD || kjit_token_is(token, ":"); token = kjit_token_skip_lines(&ahead))
        size = (int)(ahead.at - first.text);
    walk->lexer.at = token.text;
    const struct scope *outer = current(walk);
    if (!kjit_token_is(token, "{") || outer->depth == DEEPEST_NAMESPACE) return KJIT_OK;
    walk->lexer = ahead;
    return enter(walk, (struct scope){kjit_arena_format(walk->arena, "%s%.*s%s", outer->prefix, size,
                                                        first.text, size ? "::" : ""),
                                      kjit_arena_format(walk->arena, "%snamespace %.*s { ", outer->opening,
                                                        size, first.text),
                                      outer->depth + 1});
}

static kjit_status read_directive(struct walk *walk) {
    struct bytes line = kjit_token_rest_of_line(&walk->lexer);
    struct lexer inside = kjit_lexer(line);
    struct token word = kjit_token_next(&inside), name = kjit_token_next(&inside);
    if (word.size >= 2 && kjit_starts_with(word.text, "if")) walk->conditions++;
    if (kjit_token_is(word, "endif") && walk->conditions) walk->conditions--;
    if (!kjit_token_is(word, "define") || inside.at == inside.end || *inside.at == '(' ||
        !kjit_bytes_have(line, "__global__"))
        return KJIT_OK;
    return kjit_map_put(walk->arena, &walk->out->global_macros, name.text, name.size, walk->out)
               ? KJIT_OK
               : FAIL_NO_MEMORY();
}

// The name is the last word before a bracket that is not an attribute's.
static struct bytes read_name(struct lexer *lexer) {
    struct bytes name = {0};
    struct token last = {0}, before_last = {0};
    for (;;) {
        struct lexer start = *lexer;
        struct token token = kjit_token_skip_lines(lexer);
        if (token.kind == TOKEN_END || (token.kind == TOKEN_SIGN && strchr("{};#", *token.text))) {
            *lexer = start;
            return name;
        }
        if (kjit_token_is(token, "<") && last.kind == TOKEN_WORD) {
            kjit_token_group(lexer, '<', '>');
            last.size = (size_t)(lexer->at - last.text);
            continue;
        }
        if (kjit_token_is(token, "(")) {
            kjit_token_group(lexer, '(', ')');
            if (last.kind != TOKEN_WORD || kjit_token_is(before_last, ":"))
                name = (struct bytes){0};
            else if (!kjit_starts_with(last.text, "__") && !kjit_token_is(last, "noexcept"))
                name = (struct bytes){last.text, last.size};
        }
        before_last = last;
        last = token;
    }
}

static kjit_status read_kernel(struct walk *walk) {
    struct bytes found = read_name(&walk->lexer);
    if (!found.size) return KJIT_OK;
    struct guess guess = {current(walk), kjit_arena_copy(walk->arena, found.data, found.size)};
    if (!guess.name) return FAIL_NO_MEMORY();
    if (walk->declaration == TEMPLATE)
        return PUSH(walk->arena, &walk->out->templates, guess.name) ? KJIT_OK : FAIL_NO_MEMORY();
    // A wrong guess with template arguments fails the compile.
    bool has_arguments = strchr(guess.name, '<');
    if (has_arguments != (walk->declaration == EXPLICIT) || (has_arguments && walk->conditions))
        return KJIT_OK;
    return PUSH(walk->arena, &walk->out->kernels, guess) ? KJIT_OK : FAIL_NO_MEMORY();
}

static void read_template(struct walk *walk) {
    struct lexer ahead = walk->lexer;
    bool has_params =
        kjit_token_is(kjit_token_skip_lines(&ahead), "<") && !kjit_token_is(kjit_token_next(&ahead), ">");
    if (walk->declaration == PLAIN) walk->declaration = has_params ? TEMPLATE : EXPLICIT;
}

static kjit_status read_token(struct walk *walk, struct token token) {
    if (token.kind == TOKEN_WORD) {
        if (kjit_token_is(token, "namespace")) return read_namespace(walk);
        if (kjit_token_is(token, "template")) read_template(walk);
        bool marks_kernel = kjit_token_is(token, "__global__") ||
                            kjit_map_get(&walk->out->global_macros, token.text, token.size);
        return marks_kernel ? read_kernel(walk) : KJIT_OK;
    }
    if (kjit_token_is(token, "#")) return read_directive(walk);
    if (token.kind == TOKEN_SIGN && strchr("{};", *token.text)) walk->declaration = PLAIN;
    if (kjit_token_is(token, "}") && walk->open.count > 1) walk->open.count--;
    return kjit_token_is(token, "{") ? enter(walk, *current(walk)) : KJIT_OK;
}

kjit_status kjit_guess(struct arena *arena, struct bytes text, struct guesses *out) {
    TRY(kjit_join_lines(arena, text, &text));
    struct walk walk = {arena, out, kjit_lexer(text), .declaration = PLAIN};
    TRY(enter(&walk, (struct scope){"", "", 0}));
    for (struct token token; (token = kjit_token_skip_lines(&walk.lexer)).kind != TOKEN_END;)
        TRY(read_token(&walk, token));
    return KJIT_OK;
}
