// Checks each of the user's files against lists of known differences: macros that they test, pragmas,
// literals, headers and words. After a run, it reads NVRTC's warnings for what was ignored. The first finding
// ends the search.
#include "compile/meaning/differences.h"

#include "compile/meaning/host_macros.h"
#include "compile/options/parts.h"

// Names from a stand-in whose layout or results are not those of the real header.
static const struct inexact {
    const char *header, *names;
    const char *with; // If set, only beside one of these words.
    int since;        // Before this standard nvcc refuses it in a kernel, and so has no result to match.
} INEXACT[] = {
    {"tuple", "tuple make_tuple tuple_cat", NULL, 0},
    {"optional", "optional make_optional", NULL, 0},
    {"variant", "variant", NULL, 0},
    {"bitset", "bitset", NULL, 0},
    {"atomic", "atomic_flag", NULL, 0},
    {"iterator", "reverse_iterator make_reverse_iterator", NULL, 0},
    {"type_traits", "aligned_storage aligned_storage_t", NULL, 0},
    {"limits", "numeric_limits", "traps tinyness_before", 0},
    {"utility", "pair make_pair", "is_trivial* is_pod* __is_trivial* __is_pod", 0},
    {"algorithm", "sort partial_sort nth_element partition *_heap remove_if unique", NULL, 20},
    {"numeric", "reduce", NULL, 20},
    {"cmath", "lerp", NULL, 20},
};

// Their values differ even outside an #if.
#define DIFFERENT_ANYWHERE                                                                             \
    "__GNUC* __NVCC__ __EDG* __VERSION__ __cpp_* __PRETTY_FUNCTION__ __BASE_FILE__ __INCLUDE_LEVEL__ " \
    "__CUDA_FTZ "                                                                                      \
    "__CUDA_PREC* __has_builtin __has_attribute __has_cpp_attribute __has_feature __has_extension"

// Attributes that only guide the optimiser or the diagnostics.
#define HINTS                                                                                            \
    "*inline *hot *cold *unused *unused_result *likely *pure *flatten *nodiscard *fallthrough *nonnull " \
    "*noreturn "                                                                                         \
    "*artificial *nothrow *leaf *format *deprecated *visibility *optimize *assume"

kjit_status kjit_finding_at(const struct file *file, const char *at, const char *what, struct finding *out) {
    *out = (struct finding){file->name, kjit_line_at(file->scan.text.data, at), what};
    return what ? KJIT_OK : FAIL_NO_MEMORY();
}

// Ends the search with a finding.
#define FOUND(input, out, file, at, ...) \
    kjit_finding_at(file, at, kjit_arena_format((input)->includes.table->arena, __VA_ARGS__), out)

struct file_check {
    const struct nvrtc_input *input;
    struct finding *out;
    bool any_macro;                   // Some header may bring in the macros of any group.
    bool included[MACRO_GROUP_COUNT]; // One of the group's own headers may be included.
    const struct file *file;
    // For each group, one more than the depth of the #if in which this file has included its header, or 0.
    size_t included_at[MACRO_GROUP_COUNT];
    struct map followed; // The macros whose bodies have been looked through for this condition.
};

static bool standin_defines(const struct nvrtc_input *input, const struct macro_group *group,
                            struct bytes name) {
    for (size_t i = 0; i < input->includes.files.count; i++) {
        const struct file *file = input->includes.files.items[i];
        if (file->is_users || file->first || !kjit_is_among(kjit_bytes(file->name), group->headers)) continue;
        for (size_t k = 0; k < file->scan.macros.count; k++)
            if (file->scan.macros.items[k].name.size == name.size &&
                memcmp(file->scan.macros.items[k].name.data, name.data, name.size) == 0)
                return true;
    }
    return false;
}

static bool macro_differs(const struct file_check *check, struct bytes name) {
    const struct macro_group *group = kjit_macro_group_of(name);
    if (!group) return false;
    if (!group->headers) return !kjit_map_get(&check->input->supplied, name.data, name.size);
    size_t index = (size_t)(group - kjit_macro_groups);
    if (check->included_at[index]) return !standin_defines(check->input, group, name);
    return check->any_macro || check->included[index];
}

static kjit_status check_tested(struct file_check *check, const char *at, struct bytes text, int depth) {
    enum { DEEPEST = 200 };
    const struct nvrtc_input *input = check->input;
    struct lexer lexer = kjit_lexer(text);
    if (depth == DEEPEST)
        return FOUND(input, check->out, check->file, at, "its macros nest too deep to follow");
    for (struct token word; !check->out->what && (word = kjit_token_next(&lexer)).kind != TOKEN_END;) {
        if (word.kind != TOKEN_WORD) continue;
        if (macro_differs(check, kjit_token_bytes(word)))
            return FOUND(input, check->out, check->file, at, "it tests %.*s, which nvcc defines otherwise",
                         (int)word.size, word.text);
        if (kjit_map_get(&check->followed, word.text, word.size)) continue;
        if (!kjit_map_put(input->includes.table->arena, &check->followed, word.text, word.size, check))
            return FAIL_NO_MEMORY();
        for (const struct definition *it = kjit_macros_find(&input->includes.macros, word); it; it = it->next)
            if (it->macro->is_users) TRY(check_tested(check, at, it->macro->body, depth + 1));
    }
    return KJIT_OK;
}

// A pragma can be a directive, or a string that _Pragma is given.
static const char *pragma_difference(struct bytes text) {
    static const char *const IGNORED[] = {"push_macro", "pop_macro", "redefine_extname",
                                          "scalar_storage_order"};
    for (size_t i = 0; i < COUNT_OF(IGNORED); i++)
        if (kjit_bytes_have(text, IGNORED[i])) return IGNORED[i];
    if (kjit_bytes_have(text, "system_header")) return "GCC system_header";
    struct lexer lexer = kjit_lexer(text);
    for (struct token token;
         kjit_bytes_have(text, "diag_") && (token = kjit_token_next(&lexer)).kind != TOKEN_END;)
        if (kjit_token_among(token, IGNORED_NUMBERS " attribute_* *_attribute unrecognized_char_escape"))
            return "nv_diag_suppress";
    return NULL;
}

// NVRTC takes source for Latin-1, where gcc takes it for UTF-8.
static bool literal_differs(struct token literal) {
    bool prefixed =
        *literal.text != '"' && *literal.text != '\'' ? *literal.text != 'R' : kjit_in_word(literal.text[-1]);
    for (size_t i = 0; i < literal.size; i++) {
        if (prefixed && (unsigned char)literal.text[i] >= 0x80) return true;
        if (literal.text[i] == '\\' && ++i < literal.size && (literal.text[i] | 32) == 'u') return true;
    }
    return false;
}

static kjit_status check_literal(struct file_check *check, struct token token) {
    if (token.kind != TOKEN_LITERAL || token.text == check->file->scan.text.data || token.size < 2)
        return KJIT_OK;
    if (literal_differs(token))
        return FOUND(check->input, check->out, check->file, token.text,
                     "NVRTC would encode the characters of this literal otherwise");
    struct lexer inside = {token.text + 1, token.text + token.size - 1};
    if (!kjit_token_among(kjit_token_next(&inside), "push_macro pop_macro GCC nv_diag_* diag_*"))
        return KJIT_OK;
    const char *pragma = pragma_difference((struct bytes){token.text + 1, token.size - 2});
    return pragma ? FOUND(check->input, check->out, check->file, token.text,
                          "NVRTC treats #pragma %s otherwise", pragma)
                  : KJIT_OK;
}

static kjit_status check_directive(struct file_check *check, const struct source_reader *reader) {
    const struct directive *directive = &reader->directive;
    const char *at = directive->name.text, *pragma;
    size_t depth = reader->conditions.depth;
    struct bytes header;
    for (size_t i = 1; i < MACRO_GROUP_COUNT; i++) {
        // A branch has ended, at this depth or inside it.
        if (kjit_token_among(directive->name, "el* endif") &&
            check->included_at[i] > depth + kjit_token_is(directive->name, "endif"))
            check->included_at[i] = 0;
        if (!check->included_at[i] && kjit_token_is(directive->name, "include") &&
            kjit_header_name(directive->rest, &header) && kjit_is_among(header, kjit_macro_groups[i].headers))
            check->included_at[i] = depth + 1;
    }
    if (reader->conditions.dead_from) return KJIT_OK;
    if (kjit_token_among(directive->name, "elifdef elifndef"))
        return FOUND(check->input, check->out, check->file, at, "NVRTC passes over #%.*s",
                     (int)directive->name.size, at);
    // With flag 3 the lines after it are a system header's, about which NVRTC gives no warning.
    if (directive->name.kind == TOKEN_NUMBER && kjit_is_among(directive->rest, "*3 *4"))
        return FOUND(check->input, check->out, check->file, at, "this line marker hides what NVRTC ignores");
    if (kjit_token_is(directive->name, "pragma") && (pragma = pragma_difference(directive->rest)))
        return FOUND(check->input, check->out, check->file, at, "NVRTC treats #pragma %s otherwise", pragma);
    check->followed = (struct map){0};
    if (directive->undecided) return check_tested(check, at, directive->rest, 0);
    struct lexer lexer = kjit_lexer(directive->rest);
    for (struct token token; kjit_token_is(directive->name, "define") && !check->out->what &&
                             (token = kjit_token_next(&lexer)).kind != TOKEN_END;)
        TRY(check_literal(check, token));
    return KJIT_OK;
}

static kjit_status check_file(struct file_check *check, const struct file *file) {
    struct bytes text = kjit_users_own_text(file);
    check->file = file;
    memset(check->included_at, 0, sizeof check->included_at);
    if (file->scan.poses_as_host)
        return FOUND(check->input, check->out, file, text.data, "it undefines __CUDACC__");
    for (const char *at = text.data; (at = strchr(at, '\\')); at++)
        if (at[1] != '\n' && at[1 + strspn(at + 1, " \t")] == '\n')
            return FOUND(check->input, check->out, file, at,
                         "a space follows the last backslash, and only nvcc joins such a line to the next");
    struct source_reader reader = kjit_source_reader(text);
    for (struct token token; !check->out->what && (token = kjit_source_next(&reader)).kind != TOKEN_END;) {
        if (token.kind == TOKEN_DIRECTIVE) TRY(check_directive(check, &reader));
        if (!reader.conditions.dead_from) TRY(check_literal(check, token));
    }
    return KJIT_OK;
}

static bool is_strict(const struct nvrtc_input *input, const struct file *file) {
    for (size_t i = 0; i < input->words.strict.count; i++)
        if (input->words.strict.items[i] == file) return true;
    return false;
}

// "name" is searched in the host's folders too. A name with no ending would be one of C++'s.
static kjit_status may_be_hosts(struct file_table *table, const struct inclusion *test, bool *found) {
    static const char *const FOLDERS[] = {"/usr/include", "/usr/local/include", ("/usr/include/" MULTIARCH)};
    *found = !test->quoted || !memchr(test->name.data, '.', test->name.size) ||
             kjit_is_among(test->name, "*intrin.h omp.h");
    for (size_t i = 0; i < COUNT_OF(FOLDERS) && !*found; i++) {
        struct lookup *lookup;
        const char *path = kjit_arena_format(table->arena, "%s/%.*s", FOLDERS[i], BYTES_ARGS(test->name));
        if (!path) return FAIL_NO_MEMORY();
        TRY(kjit_files_look(table, INPUT_ABSOLUTE, 0, path, &lookup));
        *found = lookup->file;
    }
    return KJIT_OK;
}

static kjit_status check_inclusion(struct file_check *check, const struct inclusion *inclusion) {
    const struct nvrtc_input *input = check->input;
    const char *at = inclusion->reference->operand.data;
    bool is_test = inclusion->reference->through.size, is_hosts = false;
    if (!is_test && (inclusion->outcome == FOUND_BUILTIN || inclusion->outcome == FOUND_SYSTEMS))
        check->any_macro |= kjit_header_has_any_macro(inclusion->name);
    if (!is_strict(input, inclusion->from)) return KJIT_OK;
    if (inclusion->outcome == NAME_UNKNOWN)
        return FOUND(input, check->out, inclusion->from, at, "kjit cannot tell which header %.*s names",
                     BYTES_ARGS(inclusion->name));
    if (is_test && inclusion->outcome == FOUND_NOTHING)
        TRY(may_be_hosts(input->includes.table, inclusion, &is_hosts));
    if (!is_hosts) return KJIT_OK;
    return FOUND(input, check->out, inclusion->from, at,
                 "it tests for the header %.*s, which the host may have", BYTES_ARGS(inclusion->name));
}

static kjit_status check_standins(const struct nvrtc_input *input, struct finding *out) {
    const struct words *words = &input->words;
    unsigned named = words->opens_std ? WORD_IN_STD | WORD_BARE : WORD_IN_STD;
    for (const struct inexact *row = INEXACT; row < INEXACT + COUNT_OF(INEXACT); row++) {
        if (input->standard < row->since || !kjit_includes_have_builtin(&input->includes, row->header) ||
            (row->with && !kjit_strict_word(words, row->with)))
            continue;
        for (size_t i = 0; i < words->all.count; i++) {
            const struct word *word = words->all.items[i];
            if (word->uses & named && kjit_is_among(word->text, row->names))
                return FOUND(input, out, word->file, word->at,
                             "std::%.*s has another layout or other results under NVRTC",
                             BYTES_ARGS(word->text));
        }
    }
    return KJIT_OK;
}

static kjit_status check_words(const struct nvrtc_input *input, struct finding *out) {
    const struct words *words = &input->words;
    const struct word *word = kjit_strict_word(words, DIFFERENT_ANYWHERE);
    if (!word && input->standard < 20) word = kjit_strict_word(words, "__VA_OPT__");
    if (!word && input->standard != kjit_recipe_standard(input->includes.table->request->recipe))
        word = kjit_strict_word(words, "__cplusplus");
    if (!word && input->has_libcudacxx) word = kjit_strict_word(words, "time_t");
    if (word)
        return FOUND(input, out, word->file, word->at, "%.*s has another meaning under NVRTC",
                     BYTES_ARGS(word->text));
    for (size_t i = 0; i < words->all.count; i++) {
        word = words->all.items[i];
        if ((word->uses & (WORD_CALLED | WORD_UNCALLED | WORD_DEFINED)) == (WORD_CALLED | WORD_UNCALLED) &&
            word->file && kjit_is_among(word->text, RENAMED_FUNCTIONS))
            return FOUND(input, out, word->file, word->at,
                         "%.*s names something else too, and NVRTC's function returns another type",
                         BYTES_ARGS(word->text));
    }
    word = kjit_strict_word(words, "*underlying_type underlying_type_t to_underlying");
    if (word && words->has_plain_enum)
        return FOUND(input, out, word->file, word->at,
                     "NVRTC gives an enum with no type of its own another underlying type");
    return KJIT_OK;
}

kjit_status kjit_find_difference(const struct nvrtc_input *input, struct finding *out) {
    const struct includes *includes = &input->includes;
    struct file_check check = {.input = input, .out = out};
    *out = (struct finding){0};
    for (size_t i = 0; i < includes->inclusions.count && !out->what; i++)
        TRY(check_inclusion(&check, &includes->inclusions.items[i]));
    for (size_t i = 0; i < includes->files.count; i++)
        for (size_t k = 1; k < MACRO_GROUP_COUNT; k++)
            check.included[k] |=
                kjit_is_among(kjit_bytes(includes->files.items[i]->name), kjit_macro_groups[k].headers);
    for (size_t i = 0; i < input->words.strict.count && !out->what; i++)
        TRY(check_file(&check, input->words.strict.items[i]));
    if (!out->what) TRY(check_words(input, out));
    if (!out->what) TRY(check_standins(input, out));
    return out->what ? KJIT_OK : kjit_find_layout_difference(input, out);
}

static bool is_lenient_file(const struct nvrtc_input *input, struct bytes name) {
    for (size_t i = 0; i < input->includes.files.count; i++)
        if (bytes_are(name, input->includes.files.items[i]->name))
            return !is_strict(input, input->includes.files.items[i]);
    return !input->words.strict.count; // A #line gave the name.
}

// The attribute's name is the first thing in quotes.
static bool is_about_a_hint(const struct diagnostic *warning) {
    const char *quote = memchr(warning->message.data, '"', warning->message.size);
    if (!quote || warning->number != 1097) return false;
    struct bytes name = {quote + 1, strcspn(quote + 1, "\"\n")};
    while (name.size && name.data[name.size - 1] == '_') name.size--;
    return kjit_is_among(name, HINTS);
}

kjit_status kjit_find_ignored(const struct nvrtc_input *input, const diagnostics *log, struct finding *out) {
    *out = (struct finding){0};
    for (size_t i = 0; i < log->count; i++) {
        const struct diagnostic *warning = &log->items[i];
        if (kjit_diagnostic_is_ignoring(warning) && !is_about_a_hint(warning) &&
            !is_lenient_file(input, warning->file))
            return kjit_finding_of(input->includes.table->arena, warning,
                                   "NVRTC ignores something here: ", out);
    }
    return KJIT_OK;
}

kjit_status kjit_find_host_program(const struct source *source, struct finding *out) {
    struct bytes text;
    *out = (struct finding){0};
    TRY(kjit_join_lines(source->table->arena, source->file->text, &text));
    struct source_reader reader = kjit_source_reader(text);
    for (struct token token, last = {0}; (token = kjit_source_next(&reader)).kind != TOKEN_END;
         last = token) {
        if (!kjit_conditions_certain(&reader.conditions)) continue;
        if (kjit_token_is(token, "<") && kjit_starts_with(token.text, "<<<") &&
            !kjit_token_is(last, "operator"))
            out->what = "it launches a kernel";
        if (kjit_token_is(token, "main") && kjit_token_is(last, "int") &&
            kjit_token_is(kjit_token_peek(reader.lexer), "("))
            out->what = "it has a main function";
        if (!out->what) continue;
        *out = (struct finding){source->file->name, kjit_line_at(text.data, token.text), out->what};
        break;
    }
    return KJIT_OK;
}
