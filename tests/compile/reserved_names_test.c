// A user's macro may have any name that is not reserved, so the text that kjit puts beside a source uses no
// other. Its files are read word by word. What it generates is compiled under a macro for every word that it
// could hold.
#include "base/cxx/lexer.h"
#include "base/map.h"
#include "compile/inputs/includes.h"
#include "support/shell.h"

extern const struct named_bytes kjit_probe_texts[];
extern const size_t kjit_probe_texts_count;

static const char KEYWORDS[] =
    "and_eq bitand bitor compl not_eq or_eq xor xor_eq "
    "alignas alignof and asm auto bool break case catch char char8_t char16_t char32_t class concept const "
    "const_cast consteval constexpr continue decltype default defined delete do double else enum explicit "
    "extern false final float for friend goto if inline int long mutable namespace new noexcept not nullptr "
    "operator or override private protected public reinterpret_cast requires return short signed sizeof "
    "static static_assert static_cast struct switch template this throw true try typedef typename union "
    "unsigned using virtual void volatile wchar_t while";

// No source that is of use can make a macro of these.
static const char CUDA_NAMES[] =
    "threadIdx blockIdx blockDim gridDim warpSize dim3 uint3 uint4 x y z size_t atomic* "
    "memcpy memset printf fabs hypotf";

// CUDA's own macros, such as __device__, expand to these.
static const char ATTRIBUTES[] = "host device global shared constant managed aligned";

// The documented members of kjit_complex.
static const char KJIT_NAMES[] = "re im";

// What the stand-ins share with the toolkit's headers, and names that the host's headers only test or
// include.
static const char LIBRARY_NAMES[] =
    "NDEBUG U bit concepts cu* CU* CCCL_* THRUST_* thrust detail norm3d execute_with_allocator_*";

static struct arena arena;

static bool is_reserved(struct bytes word) {
    return kjit_is_among(word, "__* kjit_* KJIT_*") ||
           (word.size > 1 && word.data[0] == '_' && word.data[1] >= 'A' && word.data[1] <= 'Z');
}

static bool is_always_taken(struct bytes word) {
    return is_reserved(word) || kjit_is_among(word, KEYWORDS) || kjit_is_among(word, CUDA_NAMES) ||
           kjit_is_among(word, ATTRIBUTES) || kjit_is_among(word, KJIT_NAMES);
}

struct words {
    struct map set;
    VECTOR(struct bytes) all;
};

static bool has(const struct words *words, struct bytes word) {
    return kjit_map_get(&words->set, word.data, word.size);
}

static void add(struct words *words, struct bytes word) {
    if (has(words, word)) return;
    ck_assert(kjit_map_put(&arena, &words->set, word.data, word.size, words));
    ck_assert(PUSH(&arena, &words->all, word));
}

// Takes the start of a directive. A macro's parameters go to `parameters`, since no macro replaces them.
static void read_directive(struct lexer *lexer, struct words *parameters, struct words *out) {
    struct token directive = kjit_token_next(lexer);
    if (kjit_token_among(directive, "include pragma error line")) kjit_token_rest_of_line(lexer);
    if (!kjit_token_is(directive, "define")) return;
    struct token name = kjit_token_next(lexer);
    if (name.kind == TOKEN_WORD) add(out, kjit_token_bytes(name));
    if (lexer->at == lexer->end || *lexer->at != '(') return;
    kjit_token_next(lexer);
    struct lexer list = kjit_lexer(kjit_token_group(lexer, '(', ')'));
    for (struct token token; (token = kjit_token_next(&list)).kind != TOKEN_END;)
        add(parameters, kjit_token_bytes(token));
}

// The words of `text` that a macro would replace.
static void read_words(struct bytes text, struct words *out) {
    struct words parameters = {0};
    OK(kjit_join_lines(&arena, text, &text));
    struct lexer lexer = kjit_lexer(text);
    struct token last = {.kind = TOKEN_NEWLINE};
    for (struct token token; (token = kjit_token_next(&lexer)).kind != TOKEN_END; last = token) {
        if (token.kind == TOKEN_NEWLINE) parameters = (struct words){0};
        if (last.kind == TOKEN_NEWLINE && kjit_token_is(token, "#")) read_directive(&lexer, &parameters, out);
        // What is pasted to the token before it is no word of its own.
        bool is_pasted = kjit_token_is(last, "#");
        if (token.kind == TOKEN_WORD && !is_pasted && !has(&parameters, kjit_token_bytes(token)))
            add(out, kjit_token_bytes(token));
    }
}

// The words of the host's own headers, where a stand-in has one's name. The language reserves those too.
static struct words standard_words(void) {
    struct words words = {0};
    const char *text = "";
    for (size_t i = 0; i < kjit_standins_count; i++) {
        const char *name = kjit_standins[i].name;
        if (kjit_is_among(kjit_bytes(name), "kjit/* cub/* cuda/* cublas* cufft*")) continue;
        text = test_format("%s#if __has_include(<%s>)\n#include <%s>\n#endif\n", text, name, name);
    }
    test_write("standard.cpp", text);
    SUCCEEDS("c++ -std=c++20 -w -E -P -dD standard.cpp -o standard.ii");
    read_words(kjit_bytes(test_read("standard.ii")), &words);
    return words;
}

// Gives a line for each file that has words which are free to be macros.
static const char *free_words(const struct named_bytes *files, size_t count, const struct words *standard) {
    const char *report = "";
    for (size_t i = 0; i < count; i++) {
        struct words words = {0};
        const char *line = "";
        read_words(files[i].contents, &words);
        for (size_t j = 0; j < words.all.count; j++) {
            struct bytes word = words.all.items[j];
            if (is_always_taken(word)) continue;
            if (standard && (has(standard, word) || kjit_is_among(word, LIBRARY_NAMES))) continue;
            line = test_format("%s %.*s", line, BYTES_ARGS(word));
        }
        if (*line) report = test_format("%s%s:%s\n", report, files[i].name, line);
    }
    return report;
}

static void expect_none(const char *report) {
    ck_assert_msg(!*report, "these names are not reserved:\n%.3000s", report);
    kjit_arena_free(&arena);
}

TEST(the_reader_finds_free_words_and_no_others) {
    const struct named_bytes file = {
        "a.h", kjit_bytes("#include <path>\n#define KJIT_TWICE(each) each * factor // comment\n"
                          "template <class Type, class _Up> int __f(Type each) { return *\"text\"; }\n")};
    ck_assert_str_eq(free_words(&file, 1, NULL), "a.h: factor Type each\n");
    kjit_arena_free(&arena);
}

TEST(the_headers_for_kernels_use_reserved_names) {
    expect_none(free_words(kjit_kernel_headers, kjit_kernel_headers_count, NULL));
}

TEST(the_probe_uses_reserved_names) {
    expect_none(free_words(kjit_probe_texts, kjit_probe_texts_count, NULL));
}

TEST(the_stand_ins_use_reserved_and_standard_names) {
    struct words standard = standard_words();
    expect_none(free_words(kjit_standins, kjit_standins_count, &standard));
}

// It draws in kjit's headers, several parts of the prelude, and each kind of question that the probe asks.
static const char SOURCE[] =
    "#include <kjit/complex.h>\n"
    "#include <kjit/test.cuh>\n"
    "#include <stdint.h>\n"
    "struct My_pair { float my_a; uint32_t my_b[2]; };\n"
    "__constant__ My_pair my_table[2];\n"
    "namespace my_space { __global__ void my_two(int *) {} __global__ void my_two(float *) {} }\n"
    "template <class My_t> __global__ void my_fill(My_t *my_x) { *my_x = isnan(pow(*my_x, 2)) + INT_MAX; }\n"
    "extern \"C\" __global__ void my_plain(My_pair my_p, kjit_complex *my_z) {\n"
    "    *my_z = *my_z * kjit_complex_make(my_p.my_a + my_table[1].my_a, sqrt(2) + INFINITY);\n"
    "}\n"
    "KJIT_TEST(my_test) {\n"
    "    float *my_x = KJIT_BUFFER(float, count);\n"
    "    KJIT_LAUNCH(my_fill<float>, grid, block)(my_x);\n"
    "    KJIT_EXPECT(my_x);\n"
    "    KJIT_EXPECT_EQ(*my_x, 1);\n"
    "    KJIT_EXPECT_NEAR(*my_x, 1, 0.5);\n"
    "}\n";

// All that kjit generates is put together from the strings of its C files.
static void read_literals(struct words *out) {
    SUCCEEDS("find '%s/src/compile' -name '*.c' -exec cat {} + > all.c", SOURCE_DIR);
    struct lexer lexer = kjit_lexer(kjit_bytes(test_read("all.c")));
    for (struct token token; (token = kjit_token_next(&lexer)).kind != TOKEN_END;) {
        if (token.kind != TOKEN_LITERAL || *token.text != '"') continue;
        const char *text = kjit_unquote(&arena, kjit_token_bytes(token));
        ck_assert_ptr_nonnull(text);
        read_words(kjit_bytes(text), out);
    }
}

static const char *const COMPILERS[] = {"nvrtc", "nvcc"};

TEST_EACH(a_module_builds_whatever_its_macros_are_named, COMPILERS) {
    SKIP_UNLESS(_i == 0 || test_has_nvcc(), "nvcc");
    struct words standard = standard_words(), words = {0};
    string_vector options = {0};
    OK(kjit_strings_split(&arena, "-DKJIT_TESTING -Dblock=32 -Dgrid=1 -Dcount=32 -DType=@", " ", &options));
    read_literals(&words);
    for (size_t i = 0; i < words.all.count; i++) {
        struct bytes word = words.all.items[i];
        bool is_plain = !kjit_bytes_have(word, "_") && !kjit_bytes_have(word, "$");
        if (is_plain && !is_always_taken(word) && !has(&standard, word) &&
            !kjit_is_among(word, LIBRARY_NAMES) && !kjit_is_among(word, "block grid count Type"))
            OK(kjit_strings_add(&arena, &options, test_format("-D%.*s=@", BYTES_ARGS(word))));
    }
    ck_assert_uint_gt(options.count, 300);
    ck_assert(PUSH(&arena, &options, NULL));
    for (size_t is_plain_build = 0; is_plain_build < 2; is_plain_build++) {
        kjit_image *image;
        OK(kjit_image_build(&(kjit_module_desc){.code = SOURCE,
                                                .options = options.items + is_plain_build,
                                                .instantiate = STRINGS("my_fill<double>"),
                                                .arch = "sm_90",
                                                .compiler = COMPILERS[_i]},
                            &image));
        kjit_image_free(image);
    }
    kjit_arena_free(&arena);
}
