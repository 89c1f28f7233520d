#include "compile/ptx.h"

#include "compile/tokens.h"

// The text ends in a NUL, or in the bracket that closes a group.
static size_t number_of(const char *text) {
    return *text >= '0' && *text <= '9' ? (size_t)strtoull(text, NULL, 0) : 0;
}

// The size that ".b8", ".f16x2" or ".v4" multiplies a declaration by.
static size_t factor_of(struct token word) {
    size_t letters = word.size > 2 && kjit_starts_with(word.text, "bf") ? 2 : 1;
    if (word.size <= letters || !strchr("bsufv", *word.text)) return 1;
    size_t number = number_of(word.text + letters);
    if (!number) return 1;
    return *word.text == 'v' ? number : number / 8 * (memchr(word.text, 'x', word.size) ? 2 : 1);
}

// Reads ".align 4 .b8 name[12]" up to the sign that ends it, and leaves that.
static size_t read_declaration(struct lexer *lexer, struct bytes *name) {
    size_t size = 1;
    for (;;) {
        struct lexer before = *lexer;
        struct token token = kjit_token_skip_lines(lexer);
        if (kjit_token_is(token, ".")) {
            size *= factor_of(kjit_token_next(lexer));
        } else if (kjit_token_is(token, "[")) {
            size *= number_of(kjit_token_group(lexer, '[', ']').data);
        } else if (kjit_token_is(token, "(")) {
            kjit_token_group(lexer, '(', ')');
        } else if (token.kind == TOKEN_WORD) {
            *name = (struct bytes){token.text, token.size};
        } else if (token.kind != TOKEN_NUMBER) {
            *lexer = before;
            return size;
        }
    }
}

static kjit_status read_params(struct arena *arena, struct bytes list, size_vector *out) {
    struct lexer lexer = kjit_lexer(list);
    do {
        struct bytes name = {0};
        size_t size = read_declaration(&lexer, &name);
        if (name.size && !PUSH(arena, out, (uint32_t)size)) return FAIL_NO_MEMORY();
    } while (kjit_token_is(kjit_token_skip_lines(&lexer), ","));
    return KJIT_OK;
}

static kjit_status read_function(struct arena *arena, struct lexer *lexer, struct ptx_item *item) {
    struct token last = {0};
    for (struct token token; (token = kjit_token_skip_lines(lexer)).kind != TOKEN_END; last = token) {
        if (token.kind == TOKEN_WORD && !item->name.size && !kjit_token_is(last, "."))
            item->name = (struct bytes){token.text, token.size};
        if (kjit_token_is(token, "(")) {
            struct bytes list = kjit_token_group(lexer, '(', ')');
            if (item->kind == PTX_KERNEL && last.text == item->name.data)
                TRY(read_params(arena, list, &item->param_sizes));
        }
        // A .pragma may stand between the parameters and the body.
        if (kjit_token_is(token, ";") && last.kind != TOKEN_LITERAL) break;
        if (!kjit_token_is(token, "{")) continue;
        item->head_size = (size_t)(token.text - item->text.data);
        kjit_token_group(lexer, '{', '}');
        break;
    }
    return KJIT_OK;
}

static void skip_past(struct lexer *lexer, const char *sign) {
    struct token token;
    do token = kjit_token_next(lexer);
    while (token.kind != TOKEN_END && !kjit_token_is(token, sign));
}

static void read_linkage(struct lexer *lexer, struct token *word, struct ptx_item *item) {
    if (kjit_token_is(*word, "extern")) item->linkage = PTX_EXTERN;
    if (kjit_token_is(*word, "visible")) item->linkage = PTX_VISIBLE;
    if (kjit_token_is(*word, "weak") || kjit_token_is(*word, "common")) item->linkage = PTX_WEAK;
    if (item->linkage == PTX_PRIVATE) return;
    kjit_token_skip_lines(lexer);
    *word = kjit_token_next(lexer);
}

// Starts after the item's first dot.
static kjit_status read_item(struct arena *arena, struct lexer *lexer, struct ptx_item *item) {
    struct token word = kjit_token_next(lexer);
    read_linkage(lexer, &word, item);
    item->is_shared = kjit_token_is(word, "shared") || kjit_token_is(word, "local");
    if (kjit_token_is(word, "entry") || kjit_token_is(word, "func")) {
        item->kind = kjit_token_is(word, "entry") ? PTX_KERNEL : PTX_FUNCTION;
        return read_function(arena, lexer, item);
    }
    if (item->is_shared || kjit_token_is(word, "global") || kjit_token_is(word, "const")) {
        item->kind = PTX_VARIABLE;
        item->size = read_declaration(lexer, &item->name);
        skip_past(lexer, ";");
    } else if (kjit_token_is(word, "section")) {
        item->kind = PTX_SECTION;
        kjit_token_next(lexer);
        word = kjit_token_next(lexer);
        item->name = (struct bytes){word.text, word.size};
        skip_past(lexer, "{");
        kjit_token_group(lexer, '{', '}');
    } else {
        if (kjit_token_is(word, "version")) item->kind = PTX_VERSION;
        if (kjit_token_is(word, "file")) item->kind = PTX_FILE;
        word = kjit_token_peek(*lexer);
        item->name = (struct bytes){word.text, word.size};
        kjit_token_rest_of_line(lexer);
    }
    return KJIT_OK;
}

kjit_status kjit_ptx_read(struct arena *arena, struct bytes ptx, ptx_items *out) {
    struct lexer lexer = kjit_lexer(ptx);
    for (struct token token; (token = kjit_token_next(&lexer)).kind != TOKEN_END;) {
        if (!kjit_token_is(token, ".")) continue;
        struct ptx_item item = {.text.data = token.text, .name.data = token.text};
        TRY(read_item(arena, &lexer, &item));
        item.text.size = (size_t)(lexer.at - token.text);
        if (!PUSH(arena, out, item)) return FAIL_NO_MEMORY();
    }
    return KJIT_OK;
}
