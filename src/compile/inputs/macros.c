// kjit cannot tell which definition of a macro is in force. So it expands an operand by each of them, in
// every order, and takes all the results as possible names.
#include "compile/inputs/macros.h"

#include "base/buffer.h"
#include "base/cxx/demangle.h"

enum { MOST_TEXTS = 1000, DEEPEST = 16, LONGEST_TEXT = 4096 };

kjit_status kjit_macros_add(struct arena *arena, struct macros *macros, const struct macro *macro) {
    struct definition *added = kjit_arena_alloc(arena, 1, sizeof *added);
    if (!added) return FAIL_NO_MEMORY();
    *added = (struct definition){macro, kjit_map_get(&macros->by_name, macro->name.data, macro->name.size)};
    bool kept = kjit_map_put(arena, &macros->by_name, macro->name.data, macro->name.size, added);
    return kept ? KJIT_OK : FAIL_NO_MEMORY();
}

// A wrapper starts with the test, or its negation or a bracket: nothing else is followed, to stay quick.
static bool leads_to_test(const struct macros *macros, struct token word, int *steps) {
    if (kjit_token_is(word, "__has_include") || kjit_token_is(word, "__has_include_next")) return true;
    for (const struct definition *it = kjit_macros_find(macros, word); it && --*steps > 0; it = it->next) {
        struct bytes body = it->macro->body;
        if (kjit_bytes_have(body, "__has_include")) return true;
        struct lexer lexer = kjit_lexer(body);
        do word = kjit_token_next(&lexer);
        while (word.kind == TOKEN_SIGN);
        if (leads_to_test(macros, word, steps)) return true;
    }
    return false;
}

bool kjit_macros_test_for_header(const struct macros *macros, struct bytes name) {
    int steps = 2 * DEEPEST;
    return leads_to_test(macros, (struct token){TOKEN_WORD, name.data, name.size}, &steps);
}

struct expansion {
    struct arena *arena;
    const struct macros *macros;
    string_vector *out;
    bool complete;
    struct map seen;
};

static bool is_predefined(struct token word) {
    return word.kind == TOKEN_WORD && word.size > 4 && memcmp(word.text, "__", 2) == 0 &&
           memcmp(word.text + word.size - 2, "__", 2) == 0;
}

// The argument that stands for `word`, or `word` itself if it is no parameter.
static struct bytes argument_for(struct token word, const string_vector *params,
                                 const string_vector *arguments) {
    for (size_t i = 0; i < params->count && i < arguments->count; i++)
        if (kjit_token_is(word, params->items[i]))
            return (struct bytes){arguments->items[i], strlen(arguments->items[i])};
    return (struct bytes){word.text, word.size};
}

// Writes the body with the arguments as they stand, and with # and ## applied.
static kjit_status write_body(struct expansion *x, const struct macro *macro, struct bytes given,
                              struct buffer *text) {
    string_vector params = {0}, arguments = {0};
    TRY(kjit_list_split(x->arena, macro->params, &params));
    TRY(kjit_list_split(x->arena, given, &arguments));
    // The simplest variadic macros pass one argument on.
    if (params.count && strcmp(params.items[params.count - 1], "...") == 0)
        params.items[params.count - 1] = "__VA_ARGS__";
    if (params.count != arguments.count || (params.count && strstr(params.items[params.count - 1], "...")))
        x->complete = false;
    struct lexer lexer = kjit_lexer(macro->body);
    const char *done = lexer.at;
    int hashes = 0;
    for (struct token token; (token = kjit_token_next(&lexer)).kind != TOKEN_END;) {
        if (kjit_token_is(token, "#")) {
            hashes++;
            continue;
        }
        struct bytes part = argument_for(token, &params, &arguments);
        if (hashes == 1 && memchr(part.data, ' ', part.size)) x->complete = false;
        kjit_buffer_format(text, hashes == 1 ? "%s\"%.*s\"" : "%s%.*s",
                           !hashes && token.text != done ? " " : "", (int)part.size, part.data);
        done = lexer.at;
        hashes = 0;
    }
    return KJIT_OK;
}

// Gives `text` with `macro` expanded at `word`, or NULL if it has no arguments there and needs them.
static kjit_status substitute(struct expansion *x, const char *text, struct token word, struct lexer after,
                              const struct macro *macro, const char **out) {
    struct bytes given = {0}, made;
    *out = NULL;
    if (macro->takes_arguments && !kjit_token_is(kjit_token_next(&after), "(")) return KJIT_OK;
    if (macro->takes_arguments) given = kjit_token_group(&after, '(', ')');
    struct buffer result = {0};
    kjit_buffer_add(&result, text, (size_t)(word.text - text));
    kjit_status status = write_body(x, macro, given, &result);
    kjit_buffer_text(&result, after.at);
    TRY(kjit_buffer_finish(&result, x->arena, &made));
    *out = made.data;
    return status;
}

// Expands the macros in every order and by every definition, and also leaves each as it is. One of these
// ways is the preprocessor's.
static kjit_status expand(struct expansion *x, const char *text, int depth) {
    size_t size = strlen(text);
    if (kjit_map_get(&x->seen, text, size)) return KJIT_OK;
    if (depth > DEEPEST || x->seen.count > MOST_TEXTS || size > LONGEST_TEXT) {
        x->complete = false;
        return KJIT_OK;
    }
    if (!kjit_map_put(x->arena, &x->seen, text, size, x) || !PUSH(x->arena, x->out, text))
        return FAIL_NO_MEMORY();
    struct lexer lexer = {text, text + size};
    for (struct token word; (word = kjit_token_next(&lexer)).kind != TOKEN_END;) {
        const struct definition *it = kjit_macros_find(x->macros, word);
        if (!it && is_predefined(word)) x->complete = false;
        for (; it && x->complete; it = it->next) {
            const char *expanded;
            TRY(substitute(x, text, word, lexer, it->macro, &expanded));
            if (expanded) TRY(expand(x, expanded, depth + 1));
        }
    }
    return KJIT_OK;
}

kjit_status kjit_macros_expand(struct arena *arena, const struct macros *macros, struct bytes operand,
                               string_vector *out, bool *complete) {
    struct expansion x = {arena, macros, out, .complete = true};
    const char *text = kjit_arena_copy(arena, operand.data, operand.size);
    if (!text) return FAIL_NO_MEMORY();
    TRY(expand(&x, text, 0));
    if (!x.complete) *complete = false;
    return KJIT_OK;
}
