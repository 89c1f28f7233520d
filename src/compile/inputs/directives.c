// Runs the lexer, and takes a whole line where a '#' starts one. A caller that wants only directives gets a
// quicker scan that skips plain code.
#include "compile/inputs/directives.h"

bool kjit_header_name(struct bytes operand, struct bytes *name) {
    if (operand.size < 2 || (*operand.data != '"' && *operand.data != '<')) return false;
    const char *end = memchr(operand.data + 1, *operand.data == '"' ? '"' : '>', operand.size - 1);
    if (end) *name = (struct bytes){operand.data + 1, (size_t)(end - operand.data - 1)};
    return end != NULL;
}

// Looks back, so that a caller may move the lexer by itself. Only a comment ends in "*/".
static bool starts_line(const struct source_reader *reader, const char *at) {
    while (at > reader->start && (at[-1] == ' ' || at[-1] == '\t' || at[-1] == '\f' || at[-1] == '\v')) at--;
    return at == reader->start || at[-1] == '\n' ||
           (at - reader->start > 1 && at[-2] == '*' && at[-1] == '/');
}

// Takes the rest of a '#' that is spelled as a digraph or a trigraph.
static bool opens_directive(struct source_reader *reader, struct token token) {
    static const char *const SPELLINGS[] = {"#", "%:", "?\?="};
    for (size_t i = 0; token.kind == TOKEN_SIGN && i < COUNT_OF(SPELLINGS); i++) {
        if (*token.text != *SPELLINGS[i]) continue;
        size_t size = strlen(SPELLINGS[i]);
        if ((size_t)(reader->lexer.end - token.text) < size || memcmp(token.text, SPELLINGS[i], size) != 0 ||
            !starts_line(reader, token.text))
            return false;
        reader->lexer.at = token.text + size;
        return true;
    }
    return false;
}

// In a header's name, "//" and "/*" start no comment.
static struct bytes read_header_operand(struct lexer *lexer) {
    const char *start = kjit_token_peek(*lexer).text,
               *end = memchr(start, '\n', (size_t)(lexer->end - start));
    struct bytes name;
    if (!kjit_header_name((struct bytes){start, (size_t)((end ? end : lexer->end) - start)}, &name))
        return kjit_token_rest_of_line(lexer);
    lexer->at = start + name.size + 2;
    kjit_token_rest_of_line(lexer);
    return (struct bytes){start, name.size + 2};
}

static void read_directive(struct source_reader *reader) {
    struct directive *directive = &reader->directive;
    struct lexer *lexer = &reader->lexer;
    struct bytes guard = kjit_token_is(directive->name, "ifndef") ? directive->rest : (struct bytes){0};
    *directive = (struct directive){.name = {TOKEN_END, lexer->at, 0}};
    if (kjit_token_peek(*lexer).kind > TOKEN_NEWLINE) directive->name = kjit_token_next(lexer);
    struct bytes name = kjit_token_bytes(directive->name);
    directive->rest = kjit_is_among(name, "include include_next import") ? read_header_operand(lexer)
                                                                         : kjit_token_rest_of_line(lexer);
    directive->is_condition = kjit_is_among(name, "if ifdef ifndef elif elifdef elifndef else endif");
    if (directive->is_condition)
        directive->undecided = kjit_conditions_follow(&reader->conditions, directive->name, directive->rest);
    // A file that starts by defining what it has tested with #ifndef has an include guard.
    if (++reader->count == 2 && guard.size && bytes_are(name, "define") &&
        kjit_bytes_equal(directive->rest, guard))
        reader->conditions.undecided_from = 0;
}

struct token kjit_source_next(struct source_reader *reader) {
    struct token token = kjit_token_skip_lines(&reader->lexer);
    if (!opens_directive(reader, token)) return token;
    read_directive(reader);
    return (struct token){TOKEN_DIRECTIVE, token.text, (size_t)(reader->lexer.at - token.text)};
}

// Most of a file is plain code, in which only comments and literals can hide a '#'.
static void skip_plain_code(struct lexer *lexer) {
    const char *at = lexer->at;
    while (at < lexer->end && *at != '#' && *at != '/' && *at != '"' && *at != '\'' && *at != '%' &&
           *at != '?')
        at++;
    // A quote may belong to the word or number before it.
    if (at < lexer->end && (*at == '"' || *at == '\''))
        while (at > lexer->at && (kjit_in_word(at[-1]) || at[-1] == '.')) at--;
    lexer->at = at;
}

bool kjit_source_next_directive(struct source_reader *reader) {
    for (;;) {
        skip_plain_code(&reader->lexer);
        enum token_kind kind = kjit_source_next(reader).kind;
        if (kind == TOKEN_DIRECTIVE || kind == TOKEN_END) return kind == TOKEN_DIRECTIVE;
    }
}
