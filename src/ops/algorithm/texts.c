// Reads a call's texts, once for each plan: the operands' names from the macro's own arguments, and how each
// pointer is indexed. Where more may be going on than the tokens show, the plan is in doubt.
#include "base/cxx/lexer.h"
#include "ops/algorithm/call.h"

enum { DEEPEST_BRACKETS = 256 };

const char *const kjit_text_roles[TEXTS] = {"the statement", "the condition", "the key",
                                            "the value",     "the operator",  "the identity"};

// A bracket that closed what it did not open would let the text out of its function, and a semicolon would
// end an expression early.
static kjit_status check_text(const struct call *call, enum text which) {
    const char *text = call->texts[which], *role = kjit_text_roles[which], *problem = NULL;
    struct lexer lexer = kjit_lexer(kjit_bytes(text));
    char closers[DEEPEST_BRACKETS];
    size_t depth = 0;
    struct token token = kjit_token_skip_lines(&lexer);
    if (token.kind == TOKEN_END) problem = "it is empty";
    for (struct token next; token.kind != TOKEN_END && !problem; token = next) {
        static const char brackets[] = "([{)]}";
        next = kjit_token_skip_lines(&lexer);
        const char *bracket = token.kind == TOKEN_SIGN ? strchr(brackets, *token.text) : NULL;
        if (bracket && bracket < brackets + 3 && depth == DEEPEST_BRACKETS)
            problem = "its brackets are nested too deeply";
        else if (bracket && bracket < brackets + 3)
            closers[depth++] = bracket[3];
        else if (bracket && (!depth || closers[--depth] != *bracket))
            problem = "it closes a bracket that is not open";
        else if (which != TEXT_STATEMENT && !depth && kjit_token_is(token, ";") && next.kind != TOKEN_END)
            problem = "it must be one expression, with no semicolon";
        else if (kjit_token_is(token, "#") && !kjit_token_is(next, "pragma"))
            problem = "a directive belongs in KJIT_USING's .code";
    }
    if (!problem && depth) problem = "a bracket is not closed";
    return problem ? FAIL(KJIT_ERROR_COMPILE, "%s: in %s \"%s\": %s", call->name, role, text, problem)
                   : KJIT_OK;
}

// Takes one of a macro's arguments, and the comma after it.
static struct bytes next_argument(struct lexer *lexer) {
    const char *start = NULL, *end = NULL;
    for (struct token token;
         (token = kjit_token_skip_lines(lexer)).kind != TOKEN_END && !kjit_token_is(token, ",");) {
        if (kjit_token_is(token, "(")) (void)kjit_token_group(lexer, '(', ')');
        start = start ? start : token.text;
        end = lexer->at;
    }
    return (struct bytes){start ? start : "", (size_t)(end - start)};
}

// Takes off parentheses, and the macros that go around an operand.
static struct bytes unwrapped(struct bytes argument) {
    struct lexer lexer = kjit_lexer(argument);
    struct token token = kjit_token_next(&lexer);
    if (kjit_token_among(token, "KJIT_AS KJIT_ARRAY KJIT_CONSTANT KJIT_OPERAND KJIT_RAW"))
        token = kjit_token_next(&lexer);
    else if (kjit_bytes_have(argument, ","))
        return argument;
    if (!kjit_token_is(token, "(")) return argument;
    struct lexer inside = kjit_lexer(kjit_token_group(&lexer, '(', ')'));
    return kjit_token_next(&lexer).kind == TOKEN_END ? unwrapped(next_argument(&inside)) : argument;
}

static bool is_name(struct bytes text) {
    struct lexer lexer = kjit_lexer(text);
    struct token token = kjit_token_next(&lexer);
    return token.kind == TOKEN_WORD && token.size == text.size;
}

// How an operand was written. Empty where a macro among the arguments has left that in doubt.
static struct bytes spelling_of(const struct call *call, size_t operand) {
    struct lexer lexer = kjit_lexer(kjit_bytes(call->spelling ? call->spelling : ""));
    struct bytes found = {"", 0};
    size_t count = 0;
    (void)next_argument(&lexer); // The text.
    for (; lexer.at < lexer.end; count++) {
        struct bytes argument = next_argument(&lexer);
        if (count == operand + (operand >= call->settings_place)) found = argument;
    }
    return count == call->spelled_count ? found : (struct bytes){"", 0};
}

static kjit_status name_operand(const struct call *call, size_t index, struct arena *arena,
                                struct plan *plan) {
    const char *given = call->operands[index]->name;
    struct bytes found = given ? kjit_bytes(given) : unwrapped(spelling_of(call, index));
    if (!found.size)
        return REFUSE(call, "operand %zu has no name; give it one with KJIT_NAMED(name, value)", index + 1);
    if (!is_name(found))
        return REFUSE(call,
                      "operand %zu, %.*s, is not a plain name; give it one with KJIT_NAMED(name, value)",
                      index + 1, BYTES_ARGS(found));
    const char *name = plan->names[index] = kjit_arena_copy(arena, found.data, found.size);
    if (!name) return FAIL_NO_MEMORY();
    if (kjit_is_among(found, "i kjit_*"))
        return REFUSE(call,
                      "an operand cannot be called %s, which is %s; rename it with KJIT_NAMED(name, value)",
                      name, name[1] ? "a name of kjit's" : "the index");
    for (size_t other = 0; other < index; other++)
        if (!strcmp(plan->names[other], name)) return REFUSE(call, "two operands are called %s", name);
    return KJIT_OK;
}

static bool is_at_i(struct lexer after) {
    return kjit_token_is(kjit_token_skip_lines(&after), "[") &&
           kjit_token_is(kjit_token_skip_lines(&after), "i") &&
           kjit_token_is(kjit_token_skip_lines(&after), "]");
}

static bool goes_back(struct lexer after) {
    struct token token = kjit_token_skip_lines(&after);
    if (kjit_token_is(token, "[")) token = kjit_token_skip_lines(&after);
    return kjit_token_is(token, "-") && !kjit_token_among(kjit_token_next(&after), "> -");
}

// Whether a & after this token is surely a binary operator, or the second half of &&.
static bool ends_value(struct token token) {
    return token.kind == TOKEN_NUMBER || kjit_token_among(token, "] &");
}

// Whether the subscript that follows is the left side of an assignment.
static bool is_assigned(struct lexer after) {
    (void)kjit_token_skip_lines(&after);
    (void)kjit_token_group(&after, '[', ']');
    struct token token = kjit_token_skip_lines(&after);
    if (token.kind == TOKEN_SIGN && strchr("+-*/%&|^", *token.text)) token = kjit_token_next(&after);
    return kjit_token_is(token, "=") && !kjit_token_is(kjit_token_next(&after), "=");
}

// Follows whether a text's tokens are evaluated for every i.
struct flow {
    bool is_sure, may_have_left;
    size_t depth;
};

static void follow(struct flow *flow, struct token last, struct token token) {
    bool doubles = kjit_token_among(token, "& |") && last.text && *last.text == *token.text;
    flow->depth += kjit_token_among(token, "( {");
    flow->depth -= kjit_token_among(token, ") }");
    flow->may_have_left |= kjit_token_among(token, "return goto");
    if (!flow->depth && kjit_token_is(last, ";")) flow->is_sure = true;
    if (doubles || flow->may_have_left ||
        kjit_token_among(token, "? { and or if else for while switch do sizeof decltype"))
        flow->is_sure = false;
}

static void find_use(const char *text, const char *name, bool is_unconditional, struct use *use) {
    struct lexer lexer = kjit_lexer(kjit_bytes(text));
    struct token before = {0}, last = {0};
    struct flow flow = {.is_sure = true};
    bool at_i = false, elsewhere = false, is_read = false;
    for (struct token token; (token = kjit_token_skip_lines(&lexer)).kind != TOKEN_END;
         before = last, last = token) {
        follow(&flow, last, token);
        // The text declares an i of its own.
        if (kjit_token_is(token, "i") && last.kind == TOKEN_WORD &&
            !kjit_token_among(last, "return else and or not")) {
            *use = (struct use){.is_bare = true};
            return;
        }
        bool may_end_cast = kjit_token_among(token, ") >"); // A typedef can hide the pointer.
        use->may_cast |= may_end_cast;
        use->is_bare |= may_end_cast && kjit_token_is(last, "&");
        if (!kjit_token_is(token, name) || kjit_token_is(last, ".")) continue;
        struct lexer after = lexer;
        bool takes_address = kjit_token_is(last, "&") && !ends_value(before);
        bool is_element = !takes_address && kjit_token_is(kjit_token_skip_lines(&after), "[");
        bool is_own = is_element && is_at_i(lexer);
        use->only_at_i &= is_own;
        use->is_bare |= !is_element;
        use->goes_back |= goes_back(lexer);
        // After -> or ::, it is another.
        if (kjit_token_among(last, "> :") && kjit_token_among(before, "- :")) continue;
        use->at_every_i |= is_own && is_unconditional && flow.is_sure;
        at_i |= is_own;
        elsewhere |= is_element && !is_own;
        is_read |= is_element && !is_assigned(lexer);
    }
    use->is_shared |= at_i && elsewhere && is_read;
}

// Whether code has a directive, or can get from an element to its neighbours by an address or a reference. A
// text can also give `i` another meaning, within braces.
static bool may_hide_uses(const char *code, bool is_text) {
    struct lexer lexer = kjit_lexer(kjit_bytes(code ? code : ""));
    for (struct token token, last = {0}; (token = kjit_token_skip_lines(&lexer)).kind != TOKEN_END;
         last = token) {
        bool is_and = is_text && (ends_value(last) || kjit_token_is(kjit_token_peek(lexer), "&"));
        if (kjit_token_among(token, "# this bitand") || (kjit_token_is(token, "&") && !is_and) ||
            (is_text && last.text && kjit_token_is(token, "{")))
            return true;
    }
    return false;
}

static bool is_in_doubt(const struct call *call) {
    bool doubts = may_hide_uses(call->settings.code, false) || kjit_call_has_options(call);
    for (enum text which = 0; which < TEXTS; which++) doubts |= may_hide_uses(call->texts[which], true);
    return doubts;
}

static struct use use_of(const struct call *call, const char *name) {
    struct use use = {.only_at_i = true};
    bool is_first = true;
    for (enum text which = 0; which < TEXTS; which++) {
        bool is_shadowed = which == TEXT_OPERATOR && kjit_is_among(kjit_bytes(name), "a b");
        if (!call->texts[which] || is_shadowed) continue;
        find_use(call->texts[which], name, is_first, &use);
        is_first = false;
    }
    return use;
}

kjit_status kjit_texts_read(const struct call *call, struct arena *arena, struct plan *plan) {
    for (enum text which = 0; which < TEXTS; which++)
        if (call->texts[which]) TRY(check_text(call, which));
    for (size_t i = 0; i < call->operand_count; i++) {
        TRY(name_operand(call, i, arena, plan));
        plan->uses[i] = use_of(call, plan->names[i]);
    }
    plan->is_in_doubt = is_in_doubt(call);
    return KJIT_OK;
}
