// Looks at the headers that the user's files include and the words that they hold, and then calls the checks
// of the preprocessor, of expressions and of layouts. After a run, it reads NVRTC's warnings for what was
// ignored. The first finding ends the search.
#include "compile/meaning/differences.h"

#include "compile/options/parts.h"
#include "image/host_options.h"

// Their values differ even outside an #if.
#define DIFFERENT_ANYWHERE                                                                                \
    "__GNUC* __NVCC__ __EDG* __VERSION__ __cpp_* __PRETTY_FUNCTION__ __BASE_FILE__ __INCLUDE_LEVEL__ "    \
    "__CUDA_FTZ __CUDA_PREC* __STDCPP_* __has_builtin __has_attribute __has_cpp_attribute __has_feature " \
    "__has_extension __func__ __FUNCTION__ __builtin_FUNCTION"

// Attributes that only guide the optimiser or the diagnostics.
#define HINTS                                                                                            \
    "*inline *hot *cold *unused *unused_result *likely *pure *flatten *nodiscard *fallthrough *nonnull " \
    "*noreturn "                                                                                         \
    "*artificial *nothrow *leaf *format *deprecated *visibility *optimize *assume"

kjit_status kjit_finding_at(const struct file *file, const char *at, const char *what, struct finding *out) {
    *out = (struct finding){file->name, kjit_line_at(file->scan.text.data, at), what};
    return what ? KJIT_OK : FAIL_NO_MEMORY();
}

struct check {
    const struct nvrtc_input *input;
    const struct file *file;
    struct finding *out;
};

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

static kjit_status check_inclusion(struct check *check, const struct inclusion *inclusion) {
    const char *at = inclusion->reference->operand.data;
    bool is_hosts = false;
    check->file = inclusion->from;
    if (inclusion->outcome == NAME_UNKNOWN)
        return FOUND(check, at, "kjit cannot tell which header %.*s names", BYTES_ARGS(inclusion->name));
    if (inclusion->reference->is_option && inclusion->outcome == FOUND_NOTHING)
        return FOUND(check, at, "NVRTC has no header %.*s for -include", BYTES_ARGS(inclusion->name));
    if (inclusion->reference->through.size && inclusion->outcome == FOUND_NOTHING)
        TRY(may_be_hosts(check->input->includes.table, inclusion, &is_hosts));
    if (!is_hosts) return KJIT_OK;
    return FOUND(check, at, "it tests for the header %.*s, which the host may have",
                 BYTES_ARGS(inclusion->name));
}

// `name` is one of IMPLICIT_HEADERS or VITAL_HEADERS.
static kjit_status is_shadowed(struct file_table *table, uint32_t root, const char *name, bool *shadowed) {
    struct lookup *lookup;
    const char *file = kjit_file_name(name);
    // A folder that is missing stands for all the names in it.
    if (file != name) {
        const char *folder = kjit_arena_copy(table->arena, name, (size_t)(file - name));
        if (!folder) return FAIL_NO_MEMORY();
        TRY(kjit_files_have_folder(table, root, folder, shadowed));
        if (!*file || !*shadowed) return KJIT_OK;
    }
    TRY(kjit_files_look(table, INPUT_USER, root, name, &lookup));
    *shadowed = lookup->file && lookup->file->is_users &&
                (!kjit_is_among(kjit_bytes(name), VITAL_HEADERS) ||
                 kjit_bytes_have(lookup->file->text, "include_next"));
    return KJIT_OK;
}

static kjit_status check_implicit_headers(struct check *check, uint32_t root) {
    struct file_table *table = check->input->includes.table;
    const char *folder = table->request->recipe->roots.items[root];
    string_vector names = {0};
    uint32_t number;
    // nvcc would read the same headers without this option.
    if (kjit_files_root_is_systems(table, root, &number) ||
        kjit_is_among(kjit_bytes(folder), "/usr/include /usr/include/" MULTIARCH))
        return KJIT_OK;
    TRY(kjit_strings_split(table->arena, IMPLICIT_HEADERS " " VITAL_HEADERS, " ", &names));
    for (size_t i = 0; i < names.count; i++) {
        bool shadowed;
        TRY(is_shadowed(table, root, names.items[i], &shadowed));
        if (shadowed)
            return FOUND(check, check->file->scan.text.data, "nvcc may read %s/%s before the source", folder,
                         names.items[i]);
    }
    return KJIT_OK;
}

static kjit_status found_word(struct check *check, const struct word *word, const char *what) {
    check->file = word->file;
    return FOUND(check, word->text.data, "%.*s %s", BYTES_ARGS(word->text), what);
}

// A stand-in may bring in libcu++, and with it the small floats, where nvcc reads only the host's library.
// And under NVRTC Thrust does without CUB. So their macros are alike only if the source asks for them itself.
static const struct word *find_library_macro(const struct nvrtc_input *input) {
    static const char *const HEADERS_OF[][2] = {
        {"CCCL_*VERSION _CUDA_STD_*", "cuda/* cub/* thrust/*"},
        {"__CUDA_FP16_*", "cuda_fp*.h cuda_bf16.h mma.h"},
        {"__CUDA_BF16_*", "cuda_bf16.h mma.h"},
        {"__CUDA_FP8_*", "cuda_fp8.h"},
        {"__CUDA_FP6_* __CUDA_FP4_*", "cuda_fp4.h"},
        {"CUB_*VERSION", "cub/*"},
    };
    for (size_t i = 0; input->has_libcudacxx && i < COUNT_OF(HEADERS_OF); i++) {
        const struct word *word = kjit_word_among(&input->words, HEADERS_OF[i][0]);
        if (word && !kjit_includes_name(&input->includes, HEADERS_OF[i][1], "")) return word;
    }
    return NULL;
}

// The stand-ins give libcu++'s own classes, where the host's are others. That shows where one of each meet,
// or where the source adds to a namespace. A family has the classes, and what derives from or returns them.
static const struct word *find_shared_class(const struct nvrtc_input *input) {
    static const char *const FAMILIES[] = {
        "true_type false_type *_constant is_* has_* conjunction* disjunction* negation* rank* extent* "
        "alignment_of*",
        "*pair minmax* mismatch equal_range *_by_key *_by_key_copy *partition_copy piecewise_construct*",
        "*_sequence *_sequence_for",
        "add_* remove_* decay enable_if conditional make_*signed underlying_type invoke_result type_identity",
        "in_place*",
        "memory_order",
        "common_type*",
        "ref cref " FUNCTORS};
    static const char NO_CLASSES[] = "is_*_v has_*_v add_*_t remove_*_t";
    const struct words *words = &input->words;
    if (!kjit_includes_have_builtin(&input->includes, "type_traits")) return NULL;
    for (size_t i = 0; i < COUNT_OF(FAMILIES); i++) {
        const struct word *word = NULL;
        if (words->extends_std)
            word = kjit_word_in(words, WORD_IN_STD | WORD_IN_LIBRARY | WORD_CLASS, FAMILIES[i], "");
        if (!word && kjit_word_in(words, WORD_IN_LIBRARY, FAMILIES[i], NO_CLASSES))
            word = kjit_word_in(words, WORD_IN_STD, FAMILIES[i], NO_CLASSES);
        if (word) return word;
    }
    return NULL;
}

const struct word *kjit_find_host_macro(const struct words *words, size_t group) {
    return kjit_word_in(words, 0, kjit_host_groups[group].macros, kjit_host_groups[group].other_macros);
}

static const struct word *find_macro_of_host_option(const struct nvrtc_input *input) {
    const struct word *word = NULL;
    for (size_t i = 0; !word && i < HOST_GROUP_COUNT; i++)
        if (kjit_host_options_id(input->includes.table->request->recipe, kjit_host_group_bit(i)).low)
            word = kjit_find_host_macro(&input->words, i);
    return word;
}

static kjit_status check_words(struct check *check) {
    const struct nvrtc_input *input = check->input;
    const struct words *words = &input->words;
    const struct word *word = find_macro_of_host_option(input);
    if (word)
        return found_word(check, word, "depends on an option for the host's compiler, which only nvcc takes");
    word = kjit_word_among(words, DIFFERENT_ANYWHERE);
    if (!word && input->standard < 20) word = kjit_word_among(words, "__VA_OPT__");
    if (!word && input->standard != kjit_recipe_standard(input->includes.table->request->recipe))
        word = kjit_word_among(words, "__cplusplus");
    if (!word && input->has_libcudacxx) word = kjit_word_among(words, "time_t");
    if (!word) word = find_library_macro(input);
    if (!word) word = find_shared_class(input);
    if (!word && words->has_plain_enum)
        word = kjit_word_among(words, "*underlying_type underlying_type_t to_underlying");
    // libcu++'s pair is trivial to copy, and the host's is not.
    if (!word && kjit_includes_have_builtin(&input->includes, "utility") &&
        kjit_word_among(words, "pair make_pair"))
        word = kjit_word_among(words, "is_trivial* is_pod* __is_trivial* __is_pod has_unique_object*");
    // A template could find that kjit's std::array lacks members, and that libcu++ has a common type for
    // halves.
    if (!word && kjit_includes_have_builtin(&input->includes, "array"))
        word = kjit_word_among(words, "rbegin rend crbegin crend *reverse_iterator is_nothrow_swappable*");
    if (!word && kjit_includes_name(&input->includes, "cuda_fp*.h cuda_bf16.h mma.h", ""))
        word = kjit_word_in(words, WORD_IN_STD, "common_type common_type_t", "");
    if (word) return found_word(check, word, "has another meaning under NVRTC");
    if (words->has_own_logic) word = kjit_word_among(words, PREDICATES);
    if (words->has_conversions && words->passed_predicate.file) word = &words->passed_predicate;
    if (words->typed_predicate.file) word = &words->typed_predicate;
    if (word) return found_word(check, word, "has another type under NVRTC, unless it is written with std::");
    word = words->pastes && kjit_word_among(words, "is sign") ? kjit_word_among(words, "finite inf nan bit")
                                                              : NULL;
    return word ? found_word(check, word, "may be pasted into a function that NVRTC gives another type")
                : KJIT_OK;
}

kjit_status kjit_find_difference(const struct nvrtc_input *input, struct finding *out) {
    const struct includes *includes = &input->includes;
    struct check check = {input, includes->source.file, out};
    *out = (struct finding){0};
    if (includes->once_past_link)
        return FOUND(&check, check.file->scan.text.data, "NVRTC's #pragma once may take %s for another file",
                     includes->once_past_link->path);
    for (size_t i = 0; i < includes->inclusions.count && !out->what; i++)
        TRY(check_inclusion(&check, &includes->inclusions.items[i]));
    if (!out->what) TRY(kjit_find_preprocessor_difference(input, out));
    if (!out->what) TRY(kjit_find_expression_difference(input, out));
    check.file = includes->source.file;
    if (!out->what) TRY(check_words(&check));
    for (size_t i = 0; i < includes->user_roots.count && !out->what; i++)
        TRY(check_implicit_headers(&check, includes->user_roots.items[i]));
    return out->what ? KJIT_OK : kjit_find_layout_difference(input, out);
}

static bool is_toolkits(const struct includes *includes, struct bytes name) {
    for (size_t i = 0; i < includes->files.count; i++)
        if (bytes_are(name, includes->files.items[i]->name)) return !includes->files.items[i]->is_users;
    return false;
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
            !is_toolkits(&input->includes, warning->file))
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
