// A recursive-descent parser evaluates each condition, and a stack follows the nested #ifs. Anything that it
// does not know makes the answer "maybe".
#include "compile/inputs/conditions.h"

// In this order, && takes the lesser and || the greater.
enum truth { NO, MAYBE, YES };

enum { DEEPEST = 32 };

struct condition_parser {
    struct lexer lexer;
    bool lost; // It met something else than `defined`, a digit or logic. A macro may expand to anything.
};

bool kjit_conditions_rely_on(struct token name) {
    return kjit_token_is(name, "__CUDACC_RTC__") || kjit_token_is(name, "__CUDACC__");
}

static bool take(struct condition_parser *parser, const char *sign) {
    const char *at = kjit_token_peek(parser->lexer).text;
    size_t size = strlen(sign);
    if ((size_t)(parser->lexer.end - at) < size || memcmp(at, sign, size) != 0) return false;
    parser->lexer.at = at + size;
    return true;
}

static enum truth is_defined(struct condition_parser *parser) {
    return kjit_conditions_rely_on(kjit_token_next(&parser->lexer)) ? YES : MAYBE;
}

static enum truth any_of(struct condition_parser *parser, int depth);

static enum truth term(struct condition_parser *parser, int depth) {
    struct token token = kjit_token_next(&parser->lexer);
    if (kjit_token_is(token, "0")) return NO;
    if (kjit_token_is(token, "1")) return YES;
    if (depth < DEEPEST && kjit_token_is(token, "!")) return (enum truth)(YES - term(parser, depth + 1));
    bool defined = kjit_token_is(token, "defined");
    if (defined && !take(parser, "(")) return is_defined(parser);
    if (defined || (depth < DEEPEST && kjit_token_is(token, "("))) {
        enum truth inside = defined ? is_defined(parser) : any_of(parser, depth + 1);
        if (take(parser, ")")) return inside;
    }
    parser->lost = true;
    return MAYBE;
}

static enum truth any_of(struct condition_parser *parser, int depth) {
    enum truth any = NO;
    do {
        enum truth all = YES;
        do {
            enum truth one = term(parser, depth);
            if (one < all) all = one;
        } while (take(parser, "&&"));
        if (all > any) any = all;
    } while (take(parser, "||"));
    return any;
}

static enum truth evaluate(struct token directive, struct bytes rest) {
    struct condition_parser parser = {kjit_lexer(rest), false};
    if (kjit_token_is(directive, "else")) return YES;
    if (kjit_token_is(directive, "ifdef")) return is_defined(&parser);
    if (kjit_token_is(directive, "ifndef")) return (enum truth)(YES - is_defined(&parser));
    if (!kjit_token_is(directive, "if") && !kjit_token_is(directive, "elif")) return MAYBE;
    enum truth truth = any_of(&parser, 0);
    return parser.lost || kjit_token_next(&parser.lexer).kind != TOKEN_END ? MAYBE : truth;
}

bool kjit_conditions_follow(struct conditions *conditions, struct token directive, struct bytes rest) {
    bool opens = *directive.text == 'i', closes = kjit_token_is(directive, "endif");
    conditions->depth += opens;
    if (!conditions->depth) return false;
    uint64_t bit = conditions->depth < 64 ? (uint64_t)1 << conditions->depth : 0;
    if (opens) conditions->settled &= ~bit;
    if (conditions->dead_from == conditions->depth) conditions->dead_from = 0;
    if (closes && conditions->undecided_from == conditions->depth) conditions->undecided_from = 0;
    conditions->depth -= closes;
    if (closes || conditions->dead_from) return false;
    enum truth truth = conditions->settled & bit ? NO : evaluate(directive, rest);
    if (truth == NO) conditions->dead_from = conditions->depth;
    if (truth == YES) conditions->settled |= bit;
    if (truth == MAYBE && !conditions->undecided_from) conditions->undecided_from = conditions->depth;
    return truth == MAYBE;
}
