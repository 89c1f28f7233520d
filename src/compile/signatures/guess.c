// Reads tokens, keeps track of namespaces, and takes the name after each __global__, __device__ or
// __constant__.
#include "compile/signatures/guess.h"

#include "compile/inputs/directives.h"

enum { DEEPEST_NAMESPACE = 16 };

struct guesser {
    struct arena *arena;
    struct guesses *out;
    struct source_reader reader;
    VECTOR(const struct cxx_namespace *) open;
    enum { PLAIN, TEMPLATE, EXPLICIT } declaration;
    size_t blocks; // How many of the open braces are no namespace's.
};

static const struct cxx_namespace *current(const struct guesser *walk) {
    return walk->open.items[walk->open.count - 1];
}

static kjit_status enter(struct guesser *walk, struct cxx_namespace like) {
    if (!like.prefix || !like.opening) return FAIL_NO_MEMORY();
    struct map *known = &walk->out->scopes_by_opening;
    struct cxx_namespace *scope = kjit_map_get(known, like.opening, strlen(like.opening));
    if (!scope) {
        if (!(scope = kjit_arena_alloc(walk->arena, 1, sizeof *scope))) return FAIL_NO_MEMORY();
        *scope = like;
        scope->number = walk->out->scopes.count;
        if (!kjit_map_put(walk->arena, known, like.opening, strlen(like.opening), scope) ||
            !PUSH(walk->arena, &walk->out->scopes, scope))
            return FAIL_NO_MEMORY();
    }
    return PUSH(walk->arena, &walk->open, scope) ? KJIT_OK : FAIL_NO_MEMORY();
}

static kjit_status read_namespace(struct guesser *walk) {
    struct lexer ahead = walk->reader.lexer;
    struct token first = kjit_token_skip_lines(&ahead), token = first;
    int size = 0;
    for (; token.kind == TOKEN_WORD || kjit_token_is(token, ":"); token = kjit_token_skip_lines(&ahead))
        size = (int)(ahead.at - first.text);
    walk->reader.lexer.at = token.text;
    const struct cxx_namespace *outer = current(walk);
    if (!kjit_token_is(token, "{") || outer->depth == DEEPEST_NAMESPACE) return KJIT_OK;
    walk->reader.lexer = ahead;
    return enter(walk, (struct cxx_namespace){kjit_arena_format(walk->arena, "%s%.*s%s", outer->prefix, size,
                                                                first.text, size ? "::" : ""),
                                              kjit_arena_format(walk->arena, "%snamespace %.*s { ",
                                                                outer->opening, size, first.text),
                                              .depth = outer->depth + 1});
}

static kjit_status read_directive(struct guesser *walk) {
    struct bytes line = walk->reader.directive.rest;
    struct lexer inside = kjit_lexer(line);
    struct token name = kjit_token_next(&inside);
    if (!kjit_token_is(walk->reader.directive.name, "define") || !kjit_bytes_have(line, "__global__"))
        return KJIT_OK;
    walk->out->has_kernel_macro |= kjit_bytes_have(line, "(");
    if (inside.at == inside.end || *inside.at == '(') return KJIT_OK;
    return kjit_map_put(walk->arena, &walk->out->global_macros, name.text, name.size, walk->out)
               ? KJIT_OK
               : FAIL_NO_MEMORY();
}

// The name is the last word before a bracket that is not an attribute's.
static struct bytes read_name(struct lexer *lexer, struct bytes *params) {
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
            struct bytes inside = kjit_token_group(lexer, '(', ')');
            if (last.kind != TOKEN_WORD || kjit_token_is(before_last, ":")) {
                name = (struct bytes){0};
            } else if (!kjit_starts_with(last.text, "__") && !kjit_token_is(last, "noexcept")) {
                name = (struct bytes){last.text, last.size};
                *params = inside;
            }
        }
        before_last = last;
        last = token;
    }
}

// Whether each is a number or points to one.
static bool look_plain(struct bytes params) {
    struct lexer lexer = kjit_lexer(params);
    bool has_type = false, has_star = false, has_name = false;
    for (struct token token; (token = kjit_token_skip_lines(&lexer)).kind != TOKEN_END;) {
        if (kjit_token_is(token, ","))
            has_type = has_star = has_name = false;
        else if (has_name || (token.kind != TOKEN_WORD && (has_star || !kjit_token_is(token, "*"))))
            return false;
        else if (kjit_token_among(
                     token,
                     "void bool char signed unsigned short int long float double size_t int*_t uint*_t"))
            has_type = true;
        else if (token.kind == TOKEN_SIGN)
            has_star = true;
        else if (!kjit_token_among(token, "const __restrict__"))
            has_name = true;
        if (has_name && !has_type) return false;
    }
    return true;
}

static kjit_status add_definition(struct guesser *walk, struct bytes name, struct bytes params) {
    struct lexer ahead = walk->reader.lexer, start = kjit_lexer(name);
    if (kjit_token_is(kjit_token_skip_lines(&ahead), ";")) return KJIT_OK;
    struct token word = kjit_token_next(&start);
    struct map *all = &walk->out->definitions;
    struct kernel_definition *definition = kjit_arena_alloc(walk->arena, 1, sizeof *definition);
    if (definition) *definition = (struct kernel_definition){params, kjit_map_get(all, word.text, word.size)};
    return definition && kjit_map_put(walk->arena, all, word.text, word.size, definition) ? KJIT_OK
                                                                                          : FAIL_NO_MEMORY();
}

static kjit_status read_kernel(struct guesser *walk) {
    struct bytes params = {0}, found = read_name(&walk->reader.lexer, &params);
    if (!found.size) return KJIT_OK;
    TRY(add_definition(walk, found, params));
    struct guess guess = {current(walk), .name = kjit_arena_copy(walk->arena, found.data, found.size)};
    if (!guess.name) return FAIL_NO_MEMORY();
    if (walk->declaration == TEMPLATE)
        return PUSH(walk->arena, &walk->out->templates, guess.name) ? KJIT_OK : FAIL_NO_MEMORY();
    // A wrong guess with template arguments fails the compile.
    bool has_arguments = strchr(guess.name, '<');
    if (has_arguments != (walk->declaration == EXPLICIT) || (has_arguments && walk->reader.conditions.depth))
        return KJIT_OK;
    guess.has_plain_symbol = walk->declaration == PLAIN && !walk->out->has_c_linkage && look_plain(params);
    return PUSH(walk->arena, &walk->out->kernels, guess) ? KJIT_OK : FAIL_NO_MEMORY();
}

// Takes each name that the rest of the statement declares, unless it declares a function or a class.
static kjit_status read_variables(struct guesser *walk) {
    struct lexer ahead = walk->reader.lexer;
    bool in_value = false;
    for (struct token token, last = {0}, before = {0};
         (token = kjit_token_skip_lines(&ahead)).kind != TOKEN_END; before = last, last = token) {
        if (token.kind != TOKEN_SIGN) continue;
        char sign = *token.text;
        bool is_named = !in_value && last.kind == TOKEN_WORD && !kjit_starts_with(last.text, "__");
        if (sign == '#' ||
            (is_named && (sign == '(' || kjit_token_among(last, "operator struct class union enum"))))
            break;
        if (is_named && strchr(";,=[{", sign) && before.kind &&
            !kjit_token_among(before, ": struct class union enum")) {
            struct guess guess = {current(walk), .name = kjit_arena_copy(walk->arena, last.text, last.size)};
            if (!guess.name || !PUSH(walk->arena, &walk->out->variables, guess)) return FAIL_NO_MEMORY();
        }
        if (sign == ';' || (sign == '{' && !in_value) || (sign == '<' && in_value)) break;
        in_value = sign == '=' || (in_value && sign != ',');
        const char *pair = strchr("(){}[]<>", sign);
        if (sign && strchr("({[<", sign)) kjit_token_group(&ahead, sign, pair[1]);
    }
    return KJIT_OK;
}

static void read_template(struct guesser *walk) {
    struct lexer ahead = walk->reader.lexer;
    bool has_params =
        kjit_token_is(kjit_token_skip_lines(&ahead), "<") && !kjit_token_is(kjit_token_next(&ahead), ">");
    if (walk->declaration == PLAIN) walk->declaration = has_params ? TEMPLATE : EXPLICIT;
}

static kjit_status read_token(struct guesser *walk, struct token token, struct token last) {
    if (token.kind == TOKEN_WORD) {
        if (kjit_token_is(token, "namespace")) return read_namespace(walk);
        if (kjit_token_is(token, "template")) read_template(walk);
        if (!walk->blocks && walk->declaration == PLAIN &&
            kjit_token_among(token, "__device__ __constant__ __managed__"))
            return read_variables(walk);
        bool marks_kernel = kjit_token_is(token, "__global__") ||
                            kjit_map_get(&walk->out->global_macros, token.text, token.size);
        return marks_kernel ? read_kernel(walk) : KJIT_OK;
    }
    if (token.kind == TOKEN_DIRECTIVE) return read_directive(walk);
    if (token.kind == TOKEN_SIGN && strchr("{};", *token.text)) walk->declaration = PLAIN;
    if (kjit_token_is(token, "}") && walk->open.count > 1) walk->open.count--;
    if (kjit_token_is(token, "}") && walk->blocks) walk->blocks--;
    if (kjit_token_is(token, "{") && (walk->blocks || last.kind != TOKEN_LITERAL)) walk->blocks++;
    return kjit_token_is(token, "{") ? enter(walk, *current(walk)) : KJIT_OK;
}

kjit_status kjit_guess(struct arena *arena, struct bytes text, struct guesses *out) {
    struct guesser walk = {arena, out, kjit_source_reader(text), .declaration = PLAIN};
    out->has_c_linkage |= kjit_bytes_have(text, "\"C\"");
    TRY(enter(&walk, (struct cxx_namespace){"", "", .depth = 0}));
    for (struct token token, last = {0}; (token = kjit_source_next(&walk.reader)).kind != TOKEN_END;
         last = token)
        TRY(read_token(&walk, token, last));
    return KJIT_OK;
}
