// Finds expressions that NVRTC reads otherwise with no error. Most are in a template's signature, which only
// tries what it holds: where NVRTC refuses something there, or lacks a function, it takes another overload.
//
// A signature runs from `template`, `requires` or `-> decltype` to the body or the next semicolon. An operand
// is that of decltype or of a requires expression, or in a signature that of sizeof.
#include "base/os/library.h"
#include "compile/meaning/differences.h"

// What a macro may expand to.
enum sought { TEMPLATE, BODY, OPERAND, CALL };
static const char *const TOKENS_OF[] = {"template", "{ ;", "decltype sizeof requires", "("};
enum { DEEPEST_MACRO = 64, LONGEST_SIGNATURE = 4096 };

// The host's headers declare these, and its libraries do not export them.
#define INLINE_ON_HOST "cuda* __builtin* iszero issignaling iscanonical iseqsig lerp"

// NVRTC or the stand-ins have these, but incomplete, private or with other overloads.
#define INCOMPLETE "pow hash istream ostream has_denorm* *signaling_NaN traps tinyness_before"

struct check {
    const struct nvrtc_input *input;
    const struct file *file;
    struct finding *out;
    bool may_find_std;      // An unqualified call may find a function in namespace std.
    bool may_name_built_in; // A macro may be given the name of a built-in function.
    unsigned char *known;   // For each word by its number, two bits for each `enum sought`.
    struct bytes params;    // Of the macro whose body this is.
    struct token before[6]; // The nearest first.
    const char *signature;  // Where it starts, or NULL outside one.
    bool is_constrained;    // It has a requires clause, or is a concept's.
    struct bytes operand;   // The latest.
    long depth;             // Of braces. Those of `extern "C"` do not count.
};

static bool follows(const struct check *check, size_t distance, const char *list) {
    return kjit_token_among(check->before[distance], list);
}

static bool in_operand(const struct check *check, struct token token) {
    return check->operand.data && token.text < check->operand.data + check->operand.size;
}

static bool may_expand_to(const struct check *check, struct token name, enum sought sought, int depth) {
    const struct definition *it = kjit_macros_find(&check->input->includes.macros, name);
    const struct word *word = it ? kjit_word(&check->input->words, kjit_token_bytes(name)) : NULL;
    if (!word) return false;
    unsigned char *known = &check->known[word->number];
    const unsigned char asked = (unsigned char)(1 << 2 * sought), found = (unsigned char)(asked << 1);
    if (*known & asked) return *known & found;
    *known |= depth == DEEPEST_MACRO ? asked | found : asked;
    for (; it; it = it->next) {
        struct lexer lexer = kjit_lexer(it->macro->body);
        for (struct token token;
             it->macro->is_users && !(*known & found) && (token = kjit_token_next(&lexer)).kind != TOKEN_END;)
            if (kjit_token_among(token, TOKENS_OF[sought]) || may_expand_to(check, token, sought, depth + 1))
                *known |= found;
    }
    return *known & found;
}

// After an opening brace. Those of a class or a body hold a semicolon, or else one follows soon.
static bool may_be_value(const struct check *check, struct lexer after) {
    struct token token;
    do token = kjit_token_skip_lines(&after);
    while (token.kind != TOKEN_END && !kjit_token_among(token, "; { }"));
    return !follows(check, 0, ") const noexcept") && kjit_token_among(token, "{ }");
}

static void follow_signature(struct check *check, struct token token, struct lexer after) {
    struct lexer ahead = after;
    struct token next = kjit_token_skip_lines(&ahead);
    bool is_decltype = kjit_token_is(token, "decltype");
    if (check->signature &&
        (kjit_token_is(token, ";") || (kjit_token_is(token, "{") && !may_be_value(check, after)))) {
        check->signature = NULL;
        check->is_constrained = false;
    }
    bool is_requires = kjit_token_is(token, "requires"), is_clause = is_requires && follows(check, 0, "> )");
    check->is_constrained |= is_clause || kjit_token_is(token, "concept");
    if (!check->signature &&
        ((kjit_token_is(token, "template") && kjit_token_is(next, "<")) || is_requires ||
         (is_decltype && follows(check, 0, ">")) ||
         (may_expand_to(check, token, TEMPLATE, 0) && !may_expand_to(check, token, BODY, 0))))
        check->signature = token.text;
    if (is_requires && !is_clause) {
        kjit_token_group(&after, 0, '{');
        kjit_token_group(&after, '{', '}');
        check->operand = (struct bytes){token.text, (size_t)(after.at - token.text)};
    } else if (is_decltype ||
               (check->signature && kjit_token_is(token, "sizeof") && !kjit_token_is(next, "."))) {
        kjit_token_group(&ahead, '(', ')');
        check->operand = (struct bytes){token.text, (size_t)(ahead.at - token.text)};
    }
}

static bool is_parameter(const struct check *check, struct token name, bool is_type) {
    struct lexer lexer = {check->signature, check->operand.data};
    if (lexer.end - lexer.at > LONGEST_SIGNATURE) return false;
    for (struct token token, last = {0}, before = {0};
         (token = kjit_token_skip_lines(&lexer)).kind != TOKEN_END; before = last, last = token)
        if (kjit_token_among(token, ", ) > =") && (!is_type || kjit_token_among(before, "class typename")) &&
            kjit_bytes_equal(kjit_token_bytes(last), kjit_token_bytes(name)))
            return true;
    return false;
}

static bool c_library_may_have(struct token name) {
    char text[64];
    void *address;
    snprintf(text, sizeof text, "%.*s", (int)name.size, name.text);
    // A search of libm goes on to libc.
    const struct library_symbol symbol = {text, .optional = true};
    return kjit_token_among(name, INLINE_ON_HOST) ||
           kjit_library_load("libm.so.6", &symbol, 1, &address) != KJIT_OK || address;
}

// Whether it may be a function of the host's, or hide one as a macro or a macro's parameter.
static bool may_be_hosts(const struct check *check, struct token word, struct lexer after) {
    struct token next = kjit_token_skip_lines(&after);
    if (word.kind != TOKEN_WORD || follows(check, 0, ".") ||
        (follows(check, 0, ">") && follows(check, 1, "-")))
        return false;
    if (kjit_token_among(word, INCOMPLETE " __VA_ARGS__") ||
        kjit_has_word(check->params, kjit_token_bytes(word)) || may_expand_to(check, word, CALL, 0))
        return true;
    if ((!kjit_token_is(next, "(") && !kjit_token_is(word, "get")) ||
        kjit_token_among(
            word, "void bool char short int long unsigned float double *_t decltype sizeof alignof requires"))
        return false;
    if (kjit_token_is(word, "move") && !kjit_bytes_have(kjit_token_group(&after, '(', ')'), ","))
        return false;
    bool is_qualified = follows(check, 0, ":") && follows(check, 1, ":");
    if (is_qualified && follows(check, 2, "std")) return !follows(check, 5, "cuda");
    // A using-declaration brings one function in.
    const struct word *elsewhere = kjit_word(&check->input->words, kjit_token_bytes(word));
    return (check->may_find_std || (elsewhere && elsewhere->uses & WORD_IN_STD) ||
            c_library_may_have(word)) &&
           !is_parameter(check, is_qualified ? check->before[2] : word, is_qualified);
}

// A kernel, or a class that is no specialisation, has no other to fall back on unless it asks for that.
static bool may_fall_back(const struct check *check, const char *end) {
    struct lexer lexer = {check->signature, end - check->signature > LONGEST_SIGNATURE
                                                ? check->signature + LONGEST_SIGNATURE
                                                : end};
    bool stands_alone = false;
    for (struct token token, last = {0}, before = {0};
         (token = kjit_token_skip_lines(&lexer)).kind != TOKEN_END; before = last, last = token) {
        if (kjit_token_among(token, "enable_if* void_t")) return true;
        if (kjit_token_among(token, "{ ;")) return !stands_alone;
        stands_alone |= kjit_token_is(token, "__global__") ||
                        (kjit_token_is(before, ">") && kjit_token_among(last, "struct class") &&
                         kjit_token_among(kjit_token_peek(lexer), "{ :"));
    }
    return true;
}

static kjit_status check_try(const struct check *check, struct token token, struct lexer after) {
    struct lexer ahead = after;
    struct token next = kjit_token_skip_lines(&ahead);
    bool is_inside = in_operand(check, token), has_sizeless = check->input->words.has_sizeless;
    // gcc gives void and functions a size of 1, and so lets pointers to them move.
    bool takes_size = kjit_token_among(token, "sizeof alignof __alignof__") && next.kind != TOKEN_NUMBER &&
                      kjit_token_skip_lines(&ahead).kind != TOKEN_NUMBER;
    bool steps = kjit_token_among(token, "+ - [") && !kjit_starts_with(token.text, "->");
    bool is_tried = is_inside || check->is_constrained;
    if ((is_tried && takes_size) || (is_tried && steps && has_sizeless) ||
        (check->signature && takes_size && has_sizeless && !kjit_token_is(next, ".") &&
         may_fall_back(check, after.end)))
        return FOUND(check, token.text, "%.*s may be tried on void or a function, which only nvcc allows",
                     (int)token.size, token.text);
    if (!check->signature) return KJIT_OK;
    if ((is_inside && (may_be_hosts(check, token, after) || kjit_starts_with(token.text, "<=>"))) ||
        may_expand_to(check, token, OPERAND, 0))
        return FOUND(check, token.text, "a template may only try %.*s, and NVRTC has fewer functions",
                     (int)token.size, token.text);
    return KJIT_OK;
}

// NVRTC's own functions are not noexcept, and have no overloads for long double.
static kjit_status check_token(const struct check *check, struct token token, struct lexer after) {
    if (follows(check, 0, "noexcept") && kjit_token_is(token, "(") &&
        kjit_bytes_have(kjit_token_group(&after, '(', ')'), "("))
        return FOUND(check, token.text, "NVRTC may not know that a function is noexcept");
    if ((token.kind == TOKEN_NUMBER && memchr(token.text, '.', token.size) &&
         strchr("lL", token.text[token.size - 1])) ||
        (follows(check, 0, "long") && kjit_token_is(token, "double")))
        return FOUND(check, token.text, "NVRTC may choose other overloads for a long double");
    return KJIT_OK;
}

static kjit_status check_rival(const struct check *check, struct token token, struct lexer after) {
    if (token.kind != TOKEN_WORD || follows(check, 1, "__global__")) return KJIT_OK;
    struct declarator it = {check->before[0], token, after, check->params, check->signature};
    bool is_built_in =
        check->depth <= 0 && kjit_may_define_built_in(check->input, it, check->may_name_built_in);
    if (!is_built_in && !kjit_may_lose_to_library(check->input, it)) return KJIT_OK;
    return FOUND(check, token.text,
                 "only one of the compilers may call this %.*s, and the other its library's", (int)token.size,
                 token.text);
}

static kjit_status check_text(struct check start, struct bytes params, struct bytes text) {
    struct check check = start;
    check.params = params;
    struct source_reader reader = kjit_source_reader(text);
    for (struct token token; !check.out->what && (token = kjit_source_next(&reader)).kind != TOKEN_END;) {
        if (reader.conditions.dead_from || token.kind == TOKEN_DIRECTIVE) continue;
        TRY(check_token(&check, token, reader.lexer));
        if (!check.out->what) TRY(check_try(&check, token, reader.lexer));
        if (!check.out->what) TRY(check_rival(&check, token, reader.lexer));
        if (!in_operand(&check, token)) follow_signature(&check, token, reader.lexer);
        if (kjit_token_is(token, "{") && check.before[0].kind != TOKEN_LITERAL) check.depth++;
        if (kjit_token_is(token, "}") && check.depth) check.depth--;
        memmove(check.before + 1, check.before, sizeof check.before - sizeof *check.before);
        check.before[0] = token;
    }
    // Where braces do not pair up, as when each branch of an #if opens one, anything may be global.
    start.depth = -(long)text.size;
    return check.depth > 0 ? check_text(start, params, text) : KJIT_OK;
}

kjit_status kjit_find_expression_difference(const struct nvrtc_input *input, struct finding *out) {
    struct check check = {input, .out = out,
                          .known =
                              kjit_arena_alloc(input->includes.table->arena, input->words.all.count + 1, 1)};
    if (!check.known) return FAIL_NO_MEMORY();
    check.may_name_built_in = kjit_macro_may_name_built_in(&input->words);
    check.may_find_std = input->words.opens_std ||
                         (kjit_word_among(&input->words, "std") &&
                          kjit_word_among(&input->words, "array complex *pair initializer_list " FUNCTORS));
    for (size_t i = 0; i < input->includes.files.count; i++) {
        const struct scan *scan = &(check.file = input->includes.files.items[i])->scan;
        if (!check.file->is_users) continue;
        TRY(check_text(check, kjit_bytes(""), kjit_users_own_text(check.file)));
        for (size_t k = 0; k < scan->macros.count; k++) {
            const struct macro *macro = &scan->macros.items[k];
            if (!macro->host_only) TRY(check_text(check, macro->params, macro->body));
        }
    }
    return KJIT_OK;
}
