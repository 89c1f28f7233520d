#include "header_reader.h"

#include "base/buffer.h"
#include "compile/inputs/lexer.h"

// Undoes kjit_write_quoted.
static void unquote(struct buffer *out, struct token literal) {
    for (const char *at = literal.text + 1, *end = literal.text + literal.size - 1; at < end; at++) {
        char byte = *at;
        if (byte == '\\' && end - at > 3 && strspn(at + 1, "01234567") >= 3) {
            byte = (char)((at[1] - '0') << 6 | (at[2] - '0') << 3 | (at[3] - '0'));
            at += 3;
        } else if (byte == '\\') {
            byte = *++at;
            if (byte == 'n') byte = '\n';
        }
        kjit_buffer_add(out, &byte, 1);
    }
}

// Gives the strings in the initializer of the variable `name`. Those that no comma parts are one.
static kjit_status read_strings(struct arena *arena, struct lexer *lexer, const char *name,
                                string_vector *out) {
    struct token token;
    do token = kjit_token_skip_lines(lexer);
    while (token.kind != TOKEN_END && !kjit_token_is(token, name));
    for (token = kjit_token_skip_lines(lexer); token.kind != TOKEN_END && !kjit_token_is(token, ";");) {
        struct buffer joined = {0};
        const char *text;
        if (token.kind != TOKEN_LITERAL) token = kjit_token_skip_lines(lexer);
        if (token.kind != TOKEN_LITERAL) continue;
        for (; token.kind == TOKEN_LITERAL; token = kjit_token_skip_lines(lexer)) unquote(&joined, token);
        TRY(kjit_buffer_finish_text(&joined, arena, &text));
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
