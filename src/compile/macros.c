#include "compile/macros.h"

#include "compile/tokens.h"

enum { MOST_STEPS = 1000, DEEPEST = 16, LONGEST_TEXT = 4096 };

struct definition {
    const struct macro *macro;
    struct definition *next;
};

kjit_status kjit_macros_add(struct arena *arena, struct macros *macros, const struct macro *macro) {
    struct definition *added = kjit_arena_alloc(arena, 1, sizeof *added);
    if (!added) return FAIL_NO_MEMORY();
    *added = (struct definition){macro, kjit_map_get(&macros->by_name, macro->name.data, macro->name.size)};
    bool kept = kjit_map_put(arena, &macros->by_name, macro->name.data, macro->name.size, added);
    return kept ? KJIT_OK : FAIL_NO_MEMORY();
}

static const struct definition *definitions_of(const struct macros *macros, struct token word) {
    return word.kind == TOKEN_WORD ? kjit_map_get(&macros->by_name, word.text, word.size) : NULL;
}

// A wrapper starts with the test, or its negation or a bracket: nothing else is followed, to stay quick.
static bool leads_to_test(const struct macros *macros, struct token word, int *steps) {
    if (kjit_token_is(word, "__has_include") || kjit_token_is(word, "__has_include_next")) return true;
    for (const struct definition *it = definitions_of(macros, word); it && --*steps > 0; it = it->next) {
        struct bytes body = it->macro->body;
        if (memmem(body.data, body.size, "__has_include", strlen("__has_include"))) return true;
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
    int steps;
};

static bool is_predefined(struct token word) {
    return word.kind == TOKEN_WORD && word.size > 4 && memcmp(word.text, "__", 2) == 0 &&
           memcmp(word.text + word.size - 2, "__", 2) == 0;
}

// All of `text` before `done` is final.
static kjit_status expand(struct expansion *x, const char *text, size_t done, int depth) {
    if (!text) return FAIL_NO_MEMORY();
    size_t size = strlen(text);
    if (depth > DEEPEST || ++x->steps > MOST_STEPS || size > LONGEST_TEXT) {
        x->complete = false;
        return KJIT_OK;
    }
    struct lexer lexer = {text + done, text + size};
    for (struct token word; (word = kjit_token_next(&lexer)).kind != TOKEN_END;) {
        const struct definition *it = definitions_of(x->macros, word);
        if (kjit_token_is(word, "(") || kjit_token_is(word, "#") || (!it && is_predefined(word)))
            x->complete = false;
        // Going on past a word covers the case that it is not defined at that point.
        for (int before = (int)(word.text - text); it && x->steps <= MOST_STEPS; it = it->next) {
            struct bytes body = it->macro->body;
            if (it->macro->takes_arguments) continue;
            TRY(expand(
                x,
                kjit_arena_format(x->arena, "%.*s%.*s%s", before, text, (int)body.size, body.data, lexer.at),
                (size_t)before, depth + 1));
        }
    }
    return PUSH(x->arena, x->out, text) ? KJIT_OK : FAIL_NO_MEMORY();
}

kjit_status kjit_macros_expand(struct arena *arena, const struct macros *macros, struct bytes operand,
                               string_vector *out, bool *complete) {
    struct expansion x = {arena, macros, out, true, 0};
    TRY(expand(&x, kjit_arena_copy(arena, operand.data, operand.size), 0, 0));
    if (!x.complete) *complete = false;
    return KJIT_OK;
}
