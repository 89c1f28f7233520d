// Lexes the header, finds the variables in NAME_load, and reads the string literals of their initializers.
#include "header_reader.h"

#include "base/base.h"

static kjit_status join_literals(struct arena *arena, struct lexer *lexer, struct token *token,
                                 const char **out) {
    struct buffer joined = {0};
    for (; token->kind == TOKEN_LITERAL; *token = kjit_token_skip_lines(lexer)) {
        const char *piece = kjit_unquote(arena, (struct bytes){token->text, token->size});
        if (!piece) {
            kjit_buffer_free(&joined);
            return FAIL_NO_MEMORY();
        }
        kjit_buffer_text(&joined, piece);
    }
    return kjit_buffer_finish_text(&joined, arena, out);
}

// Gives the strings in the initializer of the variable `name`. Those that no comma parts are one.
static kjit_status read_strings(struct arena *arena, struct lexer *lexer, const char *name,
                                string_vector *out) {
    struct token token;
    do token = kjit_token_skip_lines(lexer);
    while (token.kind != TOKEN_END && !kjit_token_is(token, name));
    for (token = kjit_token_skip_lines(lexer); token.kind != TOKEN_END && !kjit_token_is(token, ";");) {
        const char *text;
        if (token.kind != TOKEN_LITERAL) token = kjit_token_skip_lines(lexer);
        if (token.kind != TOKEN_LITERAL) continue;
        TRY(join_literals(arena, lexer, &token, &text));
        TRY(kjit_strings_add(arena, out, text));
    }
    return PUSH(arena, out, NULL) ? KJIT_OK : FAIL_NO_MEMORY();
}

kjit_status kjit_header_read(struct arena *arena, const char *path, struct bytes text, kjit_bindings *out) {
    struct lexer lexer = kjit_lexer(text);
    string_vector options = {0}, instantiate = {0}, assertions = {0}, known = {0};
    TRY(read_strings(arena, &lexer, "kjit_options", &options));
    TRY(read_strings(arena, &lexer, "kjit_instantiate", &instantiate));
    TRY(read_strings(arena, &lexer, "kjit_assertions", &assertions));
    TRY(read_strings(arena, &lexer, "kjit_known", &known));
    if (assertions.count != 2 || known.count < 2)
        return FAIL(KJIT_ERROR_ARGUMENT, "%s is not a header that kjit header or kjit embed wrote", path);
    *out = (kjit_bindings){known.items[0], options.items, instantiate.items, assertions.items[0],
                           .compiler = known.items[1]};
    return KJIT_OK;
}
