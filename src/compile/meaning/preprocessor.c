// NVRTC has a preprocessor of its own, and nvcc uses gcc's. Only the directives, pragmas and forms of macro
// that the tests hold against nvcc are let through.
//
// Nothing is expanded. Each word gets the traits of all that it may expand to, by any of its definitions. A
// condition, or the call of a macro, is then judged by the traits of its words.
#include "compile/meaning/differences.h"

#include "compile/inputs/host_macros.h"
#include "compile/options/parts.h"

// The lower bits are one for each group of host_macros.h: the macro is nvcc's once its header is included.
enum {
    DIFFERS = 1 << MACRO_GROUP_COUNT, // nvcc may define it otherwise.
    PASTES = DIFFERS << 1,
    READS_LINE = DIFFERS << 2,
    QUOTES = DIFFERS << 3,           // It has the operator #.
    QUOTES_EXPANSION = DIFFERS << 4, // It gives that operator text in which macros have been expanded.
    UNEVEN = DIFFERS << 5,           // The compilers may spell or space its expansion differently.
    WIDE = DIFFERS << 6, // A number such as 0xffffffff, which only NVRTC's #if takes for unsigned.
    NEGATIVE = DIFFERS << 7,
    CHARACTER = DIFFERS << 8,
    IS_SET = DIFFERS << 9,
};

struct check {
    const struct nvrtc_input *input;
    const struct file *file;
    struct finding *out;
    unsigned *traits;     // Of each word, by its number.
    unsigned of_any;      // Those of all the macros that a paste may name.
    unsigned included;    // The groups whose macros nvcc may have.
    const char *call_end; // Of the outermost call of a macro so far.
    unsigned read;        // The groups whose header this file has included so far, whatever the macros are.
    struct token overridden; // A library's macro that this file has defined so far.
    struct directive last;   // The one before that which is being checked.
};

static const struct definition *definitions(const struct check *check, struct token word) {
    return kjit_macros_find(&check->input->includes.macros, word);
}

static bool header_defines(const struct includes *includes, const char *headers, struct bytes name) {
    for (size_t i = 0; i < includes->files.count; i++) {
        const struct file *file = includes->files.items[i];
        if (file->is_users || !kjit_is_among(kjit_bytes(file->name), headers)) continue;
        for (size_t k = 0; k < file->scan.macros.count; k++)
            if (kjit_bytes_equal(file->scan.macros.items[k].name, name)) return true;
    }
    return false;
}

// Not a default, as after #ifndef, which a host's macro of that name would replace.
static bool is_sources_own(const struct check *check, struct token name) {
    const string_vector *options = &check->input->includes.table->request->recipe->options;
    for (size_t i = 0; i < options->count; i++)
        if (kjit_starts_with(options->items[i], OPTION_DEFINE) &&
            kjit_bytes_equal(kjit_macro_option_name(options->items[i]), kjit_token_bytes(name)))
            return true;
    const struct word *first = kjit_word(&check->input->words, kjit_token_bytes(name));
    for (const struct definition *it = definitions(check, name); it; it = it->next)
        if (!it->macro->is_users || kjit_macro_is_like_a_guard(it->macro->name) ||
            (first && first->text.data == it->macro->name.data))
            return true;
    return false;
}

// What a word has apart from the user's definitions of it.
static unsigned own_traits(const struct check *check, struct token word) {
    struct bytes name = kjit_token_bytes(word);
    const struct macro_group *group = kjit_macro_group_of(name);
    if (kjit_token_is(word, "__LINE__")) return READS_LINE;
    unsigned traits = group || kjit_is_among(name, "__*__ NULL assert") ? UNEVEN : 0;
    if (kjit_token_is(word, "__VA_ARGS__")) traits = 0;
    for (const struct definition *it = definitions(check, word); it; it = it->next)
        if (!it->macro->is_users) traits |= UNEVEN;
    if (!group && (!kjit_macro_may_be_private(name) || is_sources_own(check, word))) return traits;
    if (kjit_is_among(name, "*_MIN *_EXP EOF FP_*")) traits |= NEGATIVE;
    if (!group || !group->headers)
        return kjit_map_get(&check->input->supplied, name.data, name.size) ? traits : traits | DIFFERS;
    unsigned bit = check->included & 1U << (group - kjit_macro_groups);
    return traits | (!bit || header_defines(&check->input->includes, group->headers, name) ? bit : DIFFERS);
}

// NULL for a token that is not among the source's words.
static unsigned *traits_of(const struct check *check, struct token token) {
    const struct word *word = kjit_word(&check->input->words, kjit_token_bytes(token));
    unsigned *traits = word ? &check->traits[word->number] : NULL;
    if (traits && !*traits) *traits = IS_SET | own_traits(check, token);
    return traits;
}

static bool is_wide(struct token number) {
    bool is_binary = number.size > 2 && (number.text[1] | 32) == 'b';
    if (*number.text != '0' || number.size < 10) return false;
    char *end;
    unsigned long long value = strtoull(number.text, &end, 0);
    return is_binary || *end == '\'' || (value >> 31 == 1 && end == number.text + number.size);
}

static unsigned traits_in(const struct check *check, struct bytes text) {
    struct lexer lexer = kjit_lexer(text);
    unsigned traits = 0;
    for (struct token token, last = {0}; (token = kjit_token_skip_lines(&lexer)).kind != TOKEN_END;
         last = token) {
        const unsigned *its = token.kind == TOKEN_WORD ? traits_of(check, token) : NULL;
        if (its) traits |= *its | (*its & QUOTES ? QUOTES_EXPANSION : 0);
        if (token.kind == TOKEN_NUMBER && is_wide(token)) traits |= WIDE;
        if (token.kind == TOKEN_LITERAL && *token.text == '\'') traits |= CHARACTER;
        if (token.kind != TOKEN_SIGN) continue;
        if (strchr("-~", *token.text)) traits |= NEGATIVE;
        if (strchr(",)", *token.text) && kjit_token_among(last, "( ,"))
            traits |= UNEVEN; // An empty argument.
        if (*token.text == '#' && lexer.at < lexer.end && *lexer.at == '#') {
            traits |= kjit_token_is(last, ",") ? UNEVEN : PASTES;
            lexer.at++;
        } else if (*token.text == '#') {
            traits |= QUOTES;
        }
    }
    return traits;
}

static bool may_be_pasted(const struct words *words, struct bytes name) {
    for (size_t size = 1; words->pastes && size < name.size; size++)
        if (kjit_word(words, (struct bytes){name.data, size}) &&
            kjit_is_made_of(&words->by_text, (struct bytes){name.data + size, name.size - size}))
            return true;
    return false;
}

// Each round passes traits on from bodies to their macros. False if there is no end to that in sight.
static bool spread_traits(struct check *check) {
    enum { MOST_ROUNDS = 32 };
    const struct words *words = &check->input->words;
    bool changed = true;
    for (int round = 0; changed && round < MOST_ROUNDS; round++) {
        changed = false;
        for (size_t i = 0; i < words->all.count; i++) {
            struct token word = {TOKEN_WORD, words->all.items[i]->text.data, words->all.items[i]->text.size};
            for (const struct definition *it = definitions(check, word); it; it = it->next) {
                const struct macro *macro = it->macro;
                if (!macro->is_users || macro->host_only) continue;
                bool may_omit = kjit_bytes_have(macro->params, "...") && kjit_bytes_have(macro->params, ",");
                unsigned *its = traits_of(check, word),
                         more = traits_in(check, macro->body) | (may_omit || !macro->body.size ? UNEVEN : 0);
                changed |= (more & ~*its) != 0;
                *its |= more;
                if (may_be_pasted(words, macro->name)) check->of_any |= *its;
            }
        }
    }
    return !changed;
}

static kjit_status check_condition(const struct check *check, const struct directive *directive) {
    const char *at = directive->name.text;
    unsigned differing = DIFFERS | ((DIFFERS - 1) & ~check->read), traits = traits_in(check, directive->rest);
    struct lexer lexer = kjit_lexer(directive->rest);
    for (struct token word; traits & differing && (word = kjit_token_next(&lexer)).kind != TOKEN_END;)
        if (traits_in(check, kjit_token_bytes(word)) & differing)
            return FOUND(check, at, "it tests %.*s, which nvcc may define otherwise", (int)word.size,
                         word.text);
    if (kjit_token_among(directive->name, "ifdef ifndef")) return KJIT_OK;
    if (traits & PASTES) return FOUND(check, at, "it may test a name that is pasted together");
    if (traits & CHARACTER || (traits & WIDE && traits & NEGATIVE))
        return FOUND(check, at, "NVRTC may give a constant in this condition another sign");
    return KJIT_OK;
}

// `after` is just past the macro's name.
static kjit_status check_call(struct check *check, struct token name, struct lexer after) {
    const char *start = after.at;
    for (struct lexer ahead = after; kjit_token_is(kjit_token_skip_lines(&ahead), "("); after = ahead)
        kjit_token_group(&ahead, '(', ')');
    struct bytes arguments = {start, (size_t)(after.at - start)};
    const unsigned *own = traits_of(check, name);
    unsigned traits = (own ? *own : 0) | traits_in(check, arguments);
    if (traits & PASTES) traits |= check->of_any;
    check->call_end = after.at;
    if (traits & READS_LINE && kjit_bytes_have(arguments, "\n"))
        return FOUND(check, name.text, "NVRTC gives __LINE__ another value in a call that spans lines");
    if (traits & QUOTES_EXPANSION && traits & UNEVEN)
        return FOUND(check, name.text, "NVRTC may spell the string that this macro makes otherwise");
    return KJIT_OK;
}

// gcc expands no macro in a pragma, and NVRTC does. That matters only in those that take a number or a name.
static kjit_status check_pragma(const struct check *check, const char *at, struct bytes text) {
    struct lexer lexer = kjit_lexer(text);
    struct token name = kjit_token_next(&lexer);
    if (kjit_token_among(name, "GCC clang")) name = kjit_token_next(&lexer);
    bool is_covered = kjit_token_among(name, COVERED_PRAGMAS), packs = kjit_token_is(name, "pack");
    for (struct token token; (packs || kjit_token_among(name, "nv_diag_* diag_*")) &&
                             (token = kjit_token_next(&lexer)).kind != TOKEN_END;)
        if (definitions(check, token) ||
            (packs && token.kind == TOKEN_WORD && !kjit_token_among(token, "push pop")) ||
            kjit_token_among(token, IGNORED_NUMBERS " attribute_* *_attribute unrecognized_char_escape"))
            is_covered = false;
    return is_covered ? KJIT_OK
                      : FOUND(check, at, "NVRTC may treat #pragma %.*s otherwise", BYTES_ARGS(text));
}

// A macro whose body starts with `_Pragma(#` is judged where it is called.
static bool wraps_pragma(const struct definition *it) {
    for (; it; it = it->next)
        if (it->macro->is_users && kjit_is_among(it->macro->body, "_Pragma(#*)")) return true;
    return false;
}

static kjit_status check_pragma_operator(const struct check *check, struct token name, struct lexer after) {
    struct bytes text = {0};
    if (kjit_token_is(kjit_token_next(&after), "(")) text = kjit_token_group(&after, '(', ')');
    struct lexer inside = kjit_lexer(text);
    struct token first = kjit_token_next(&inside);
    const unsigned *traits = traits_of(check, first);
    if (first.kind == TOKEN_LITERAL && first.size > 1) text = (struct bytes){first.text + 1, first.size - 2};
    if (traits && *traits & QUOTES && kjit_token_is(kjit_token_next(&inside), "("))
        text = kjit_token_group(&inside, '(', ')');
    return check_pragma(check, name.text, text);
}

// NVRTC takes source for Latin-1, where gcc takes it for UTF-8.
static bool literal_differs(struct token literal, bool follows_word) {
    bool prefixed = *literal.text == '"' || *literal.text == '\'' ? follows_word : *literal.text != 'R';
    for (size_t i = 0; i < literal.size; i++) {
        if (prefixed && (unsigned char)literal.text[i] >= 0x80) return true;
        if (literal.text[i] == '\\' && ++i < literal.size && (literal.text[i] | 32) == 'u') return true;
    }
    return false;
}

// Of code, or of a macro's body.
static kjit_status check_token(const struct check *check, struct token token, struct lexer after) {
    bool follows_word = token.text > check->file->scan.text.data && kjit_in_word(token.text[-1]);
    if (token.kind == TOKEN_LITERAL && literal_differs(token, follows_word))
        return FOUND(check, token.text, "NVRTC would encode the characters of this literal otherwise");
    if (kjit_token_is(token, "%") && after.at < after.end && *after.at == ':')
        return FOUND(check, token.text, "it spells # as a digraph");
    const struct word *word = kjit_word(&check->input->words, kjit_token_bytes(token));
    if (kjit_token_is(token, "_Pragma") ||
        (word && check->traits[word->number] & QUOTES && wraps_pragma(definitions(check, token))))
        return check_pragma_operator(check, token, after);
    return KJIT_OK;
}

// The compilers disagree on when `, ## __VA_ARGS__` drops its comma. In the call of a function, one that nvcc
// keeps is an error. In the call of a macro it is another argument.
static kjit_status check_body(const struct check *check, const struct macro *macro) {
    struct lexer lexer = kjit_lexer(macro->body);
    uint64_t in_function = 0; // A bit for each open bracket, the innermost lowest.
    long depth = 0;
    struct token name = {TOKEN_WORD, macro->name.data, macro->name.size};
    if (strcmp(check->file->name, OPTIONS_NAME) == 0 && *name.text != '_' &&
        own_traits(check, name) & DIFFERS)
        return FOUND(check, name.text, "the host's headers would define %.*s again", BYTES_ARGS(macro->name));
    if (kjit_is_among(macro->body, "_Pragma(#*)")) return KJIT_OK;
    for (struct token token, last = {0}, before = {0};
         !check->out->what && depth >= 0 && (token = kjit_token_next(&lexer)).kind != TOKEN_END;
         before = last, last = token) {
        if (kjit_token_is(token, "("))
            in_function =
                in_function << 1 | (last.kind == TOKEN_WORD && !definitions(check, last) &&
                                    !kjit_token_is(before, "#") && !kjit_token_is(last, "__VA_ARGS__") &&
                                    !kjit_has_word(macro->params, kjit_token_bytes(last)));
        if (kjit_token_is(token, ")")) in_function >>= 1;
        depth += kjit_token_is(token, "(") - kjit_token_is(token, ")");
        if (kjit_token_is(before, ",") && kjit_token_is(last, "#") && kjit_token_is(token, "#") &&
            !(in_function & 1))
            return FOUND(check, token.text, "NVRTC may drop this comma where nvcc keeps it");
        TRY(check_token(check, token, lexer));
    }
    return depth && !check->out->what
               ? FOUND(check, macro->name.data, "the brackets of this macro do not match")
               : KJIT_OK;
}

// Whether the directive before asks that `name` be undefined. check_condition has judged that one.
static bool is_default(const struct check *check, struct token name) {
    const struct directive *last = &check->last;
    return kjit_has_word(last->rest, kjit_token_bytes(name)) &&
           (kjit_token_is(last->name, "ifndef") ||
            (kjit_is_among(last->rest, "!defined*") && !kjit_bytes_have(last->rest, "|")));
}

// A library such as CUB includes other headers under each compiler, and those define their macros again.
static kjit_status check_override(struct check *check, const struct directive *directive) {
    struct token name = kjit_token_peek(kjit_lexer(directive->rest));
    struct bytes header;
    if (check->included != ~0U || strcmp(check->file->name, OPTIONS_NAME) == 0) return KJIT_OK;
    if (kjit_token_among(directive->name, "define undef") &&
        (kjit_token_among(name, "NDEBUG assert") ||
         (kjit_macro_group_of(kjit_token_bytes(name)) && !is_default(check, name) &&
          !kjit_token_among(name, "_CCCL_* _LIBCUDACXX_* LIBCUDACXX_* THRUST_* CUB_*"))))
        check->overridden = name;
    // What follows a header is not known.
    bool may_include = check->file != check->input->includes.source.file ||
                       (kjit_token_is(directive->name, "include") &&
                        !(kjit_header_name(directive->rest, &header) && kjit_header_is_plain(header)));
    if (!check->overridden.size || !may_include) return KJIT_OK;
    return FOUND(check, check->overridden.text,
                 "a later header may act on %.*s under only one of the compilers",
                 (int)check->overridden.size, check->overridden.text);
}

static kjit_status check_directive(struct check *check, struct token whole,
                                   const struct directive *directive) {
    struct token name = directive->name;
    if (*whole.text != '#' || (name.size && !kjit_token_among(name, COVERED_DIRECTIVES)))
        return FOUND(check, whole.text, "NVRTC may treat %.*s otherwise",
                     (int)(name.text + name.size - whole.text), whole.text);
    if (whole.text < check->call_end)
        return FOUND(check, whole.text, "a directive stands among a macro's arguments");
    if (kjit_token_is(name, "pragma")) return check_pragma(check, whole.text, directive->rest);
    return directive->undecided ? check_condition(check, directive) : check_override(check, directive);
}

static kjit_status check_file(struct check *check) {
    const struct scan *scan = &check->file->scan;
    struct bytes text = kjit_users_own_text(check->file);
    check->read = 0;
    check->overridden = (struct token){0};
    check->last = (struct directive){0};
    check->call_end = text.data;
    if (scan->poses_as_host) return FOUND(check, text.data, "it undefines __CUDACC__");
    for (const char *at = text.data; (at = strpbrk(at, "\\?")); at++) {
        if (*at == '\\' && at[1] != '\n' && at[1 + strspn(at + 1, " \t")] == '\n')
            return FOUND(check, at,
                         "a space follows the last backslash, and only nvcc joins such a line to the next");
        if (*at == '?' && at[1] == '?' && at[2] && strchr("=/'()!<>-", at[2]))
            return FOUND(check, at, "it has a trigraph");
    }
    struct source_reader reader = kjit_source_reader(text);
    for (struct token token; !check->out->what && (token = kjit_source_next(&reader)).kind != TOKEN_END;) {
        struct bytes header;
        if (reader.conditions.dead_from) continue;
        if (token.kind == TOKEN_DIRECTIVE && kjit_token_is(reader.directive.name, "include") &&
            kjit_conditions_certain(&reader.conditions) && kjit_header_name(reader.directive.rest, &header))
            check->read |= kjit_macro_groups_of(header);
        TRY(token.kind == TOKEN_DIRECTIVE ? check_directive(check, token, &reader.directive)
                                          : check_token(check, token, reader.lexer));
        if (token.kind == TOKEN_DIRECTIVE) check->last = reader.directive;
        if (!check->out->what && token.text >= check->call_end && definitions(check, token))
            TRY(check_call(check, token, reader.lexer));
    }
    for (const struct macro *macro = scan->macros.items;
         macro && macro < scan->macros.items + scan->macros.count; macro++)
        if (!check->out->what && !macro->host_only && macro->name.data < text.data + text.size)
            TRY(check_body(check, macro));
    return KJIT_OK;
}

kjit_status kjit_find_preprocessor_difference(const struct nvrtc_input *input, struct finding *out) {
    const struct includes *includes = &input->includes;
    struct check check = {
        input, includes->source.file, out, .included = kjit_macro_groups_included(includes),
        .traits = kjit_arena_alloc(includes->table->arena, input->words.all.count + 1, sizeof(unsigned))};
    if (!check.traits) return FAIL_NO_MEMORY();
    if (!spread_traits(&check))
        return FOUND(&check, check.file->scan.text.data, "its macros nest too deep to follow");
    for (size_t i = 0; i < includes->files.count && !out->what; i++)
        if ((check.file = includes->files.items[i])->is_users) TRY(check_file(&check));
    return KJIT_OK;
}
