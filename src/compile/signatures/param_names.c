// Reads them from the kernel's definition, as it is written. Any definition of that name may be the one that
// was compiled, whatever its namespace or its #if. So a name counts only if all those agree on it that could
// have that many parameters.
#include "compile/signatures/param_names.h"

#define NOT_NAMES "void bool char char*_t wchar_t signed unsigned short int long float double auto"
#define QUALIFIERS "const volatile struct class union enum typename __grid_constant__"

struct param_list {
    struct arena *arena;
    const struct macros *macros;
    VECTOR(struct token) names; // Of kind TOKEN_END where there is none.
    bool may_have_more;         // A macro, a directive or a pack may stand for any number.
};

// A name is the last word, if a type comes before it. In `float (*rows)[4]` it is within the brackets.
static struct token read_param(struct param_list *list, struct lexer *lexer, bool has_type) {
    struct token name = {0};
    bool is_settled = false;
    for (struct token token, last = {0};
         (token = kjit_token_skip_lines(lexer)).kind != TOKEN_END && !kjit_token_is(token, ",");
         last = token) {
        const struct definition *macro =
            token.kind == TOKEN_WORD ? kjit_macros_find(list->macros, token) : NULL;
        list->may_have_more |=
            macro && (macro->macro->takes_arguments || kjit_bytes_have(macro->macro->body, ","));
        list->may_have_more |= kjit_token_is(token, "#") || (!is_settled && kjit_token_is(token, "."));
        if (kjit_token_is(token, "(")) {
            struct lexer inside = kjit_lexer(kjit_token_group(lexer, '(', ')'));
            struct token first = kjit_token_peek(inside);
            bool is_declarator = kjit_token_is(first, "*") || kjit_token_is(first, "&");
            if (!is_settled) name = is_declarator ? read_param(list, &inside, true) : (struct token){0};
            is_settled |= is_declarator;
        } else if (token.kind == TOKEN_SIGN && strchr("<[{", *token.text)) {
            kjit_token_group(lexer, *token.text, (char)(*token.text + 2));
            is_settled |= *token.text == '[' && has_type;
            if (!is_settled) name = (struct token){0};
        } else if (!(is_settled |= kjit_token_is(token, "=")) && !kjit_token_among(token, QUALIFIERS)) {
            bool is_name = token.kind == TOKEN_WORD && has_type && !macro && !kjit_token_is(last, ":") &&
                           !kjit_token_among(token, NOT_NAMES " __*");
            name = is_name ? token : (struct token){0};
            // A macro may be a qualifier.
            has_type |= macro ? kjit_token_among(kjit_token_peek(kjit_lexer(macro->macro->body)), NOT_NAMES)
                              : !kjit_token_is(token, ":");
        }
    }
    return name;
}

static kjit_status read_params(struct param_list *list, struct bytes text) {
    for (struct lexer lexer = kjit_lexer(text); lexer.at < lexer.end;) {
        struct token name = read_param(list, &lexer, false);
        if (!PUSH(list->arena, &list->names, name)) return FAIL_NO_MEMORY();
    }
    return KJIT_OK;
}

// "img::fill<float>" as "fill".
static struct token plain_name(const char *name) {
    struct lexer lexer = kjit_lexer((struct bytes){name, strcspn(name, "<")});
    struct token last = {0};
    for (struct token token; (token = kjit_token_next(&lexer)).kind != TOKEN_END;) last = token;
    return last;
}

kjit_status kjit_param_names_find(struct arena *arena, const struct kernel *kernel, const char **out) {
    enum { MOST_NAMESAKES = 64 };
    const size_t count = kernel->code.param_sizes.count;
    const struct token own = plain_name(kernel->name);
    const struct kernel_definition *it =
        kjit_map_get(&kernel->source->guesses.definitions, own.text, own.size);
    bool is_first = true;
    for (size_t i = 0; i < count; i++) out[i] = "";
    if (kernel->source->guesses.has_kernel_macro) return KJIT_OK;
    for (size_t seen = 0; it && seen <= MOST_NAMESAKES; it = it->namesake, seen++) {
        struct param_list list = {kernel->source->declarations.arena, kernel->source->declarations.macros,
                                  .may_have_more = seen == MOST_NAMESAKES};
        TRY(read_params(&list, it->params));
        if (!list.may_have_more && list.names.count != count) continue;
        for (size_t i = 0; i < count; i++) {
            struct token name = list.may_have_more ? (struct token){0} : list.names.items[i];
            if (!name.size || (!is_first && !kjit_token_is(name, out[i])))
                out[i] = "";
            else if (is_first && !(out[i] = kjit_arena_copy(arena, name.text, name.size)))
                return FAIL_NO_MEMORY();
        }
        is_first = false;
    }
    return KJIT_OK;
}
