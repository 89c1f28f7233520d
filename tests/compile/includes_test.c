// What a compile records of its headers, and that NVRTC reads what was recorded.
#include "cache/inputs.h"
#include "compile/compiled.h"
#include "compile/meaning/differences.h"

#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

// The kernel's signature shows the value that the headers gave N.
#define SHOW_N "\n__global__ void k(char (*)[N]) {}\n"

static void expect_n(const kjit_image *image, int n) {
    ck_assert_str_eq(test_signatures(image), test_format("k(char (*)[%d]);", n));
}

// Such as "0:a.h -1:b.h ": the root, or "/" for none, with a minus for a search in vain.
static const char *users_inputs(const kjit_image *image) {
    const char *text = " ";
    for (size_t i = 0; i < image->inputs.count; i++) {
        const struct input *input = &image->inputs.items[i];
        if (input->base == INPUT_TOOLKIT) continue;
        text = test_format("%s%s%s:%s ", text, input->present ? "" : "-",
                           input->base == INPUT_USER ? test_format("%u", input->root) : "/", input->path);
    }
    return text;
}

// The searches of one -I folder for what nvcc reads unasked.
static const char *implicit_searches(int root) {
    const char *text = "";
    for (const char *at = IMPLICIT_HEADERS " " VITAL_HEADERS " "; *at; at = strchr(at, ' ') + 1) {
        int length = (int)strcspn(at, "/ ");
        const char *search = test_format("-%d:%.*s ", root, length + (at[length] == '/'), at);
        if (!strstr(text, search)) text = test_format("%s%s", text, search);
    }
    return text;
}

TEST(records_what_was_read_and_each_search_in_vain) {
    test_write("src/m.cu",
               "#include \"a.h\"\n#include <sub/b.h>\n#if __has_include(\"maybe.h\")\n#endif" SHOW_N);
    test_write("two/a.h", "#pragma once\n#define N 3\n");
    test_write("two/sub/b.h", "#include \"a.h\"\n");
    ck_assert_int_eq(test_shell("mkdir -p one/a.h").exit_code, 0);
    const kjit_image *image = test_compile(DESC(.path = "src/m.cu", .options = STRINGS("-Ione", "-Itwo")));
    expect_n(image, 3);
    ck_assert_str_eq(
        users_inputs(image),
        test_format(" -0:a.h -1:a.h 2:a.h -1:sub/b.h 2:sub/b.h -2:sub/a.h -0:maybe.h -1:maybe.h -2:maybe.h "
                    "-/:/usr/include/maybe.h -/:/usr/local/include/maybe.h -/:/usr/include/" MULTIARCH
                    "/maybe.h %s%s",
                    implicit_searches(1), implicit_searches(2)));
    ck_assert_str_eq(image->inputs.items[2].contents.data, test_read("two/a.h"));
    ck_assert(kjit_digest_equal(image->inputs.items[2].digest,
                                kjit_digest(test_read("two/a.h"), strlen(test_read("two/a.h")))));
    ck_assert_pstr_eq(image->uncacheable, NULL);
}

TEST(text_in_memory_searches_no_folder_that_it_was_not_given) {
    SKIP_UNLESS(test_has_nvcc(), "nvcc");
    test_write("a.h", "#define N 1\n");
    test_write("inc/a.h", "#define N 2\n");
    FAILS(test_try_compile(DESC(.code = "#include \"a.h\"")), KJIT_ERROR_COMPILE, "a.h: No such file");
    FAILS(test_try_compile(DESC(.code = "#include \"a.h\"", .compiler = "nvrtc")), KJIT_ERROR_COMPILE,
          "cannot open source file \"a.h\"");
    const kjit_header headers[] = {{"outer.h", "#include \"a.h\""}, {0}};
    const kjit_image *image = test_compile(DESC(.code = "#include \"outer.h\"\n#include \"a.h\"" SHOW_N,
                                                .headers = headers, .options = STRINGS("-Iinc")));
    expect_n(image, 2);
    // A file of the same text would have found one beside it.
    CONTAINS(users_inputs(image), " -0:a.h ");
}

static const struct {
    const char *code, *option, *recorded;
    bool needs_nvcc;
} INDIRECT[] = {
    {"#include NAME", "-DNAME=\"v.h\"", .recorded = " -0:v.h 1:v.h "},
    {"#define STEM v\n#define NAME <STEM.h>\n#include NAME", NULL, .recorded = " 1:v.h "},
    {"#define QUOTE(...) #__VA_ARGS__\n#include QUOTE(v.h)", NULL, .recorded = " -0:v.h "},
    {"#define QUOTE(x, ...) #x\n#include QUOTE(v.h)", NULL, " 1:v.h ", .needs_nvcc = true},
    {"#define QUOTE(...) #__VA_ARGS__\n#line 9 \"/no/such.h\"\n#include QUOTE(bom.h)", NULL,
     .recorded = " 1:bom.h "},
    {"#define HAS(x) __has_include(x)\n#define NAME <w.h>\n#if !HAS(NAME)\n#define N 4\n#endif", NULL,
     " -1:w.h ", .needs_nvcc = true},
    {"#undef __CUDACC_RTC__\n#ifndef __CUDACC_RTC__\n#include <v.h>\n#endif", NULL, " 1:v.h ",
     .needs_nvcc = true},
    {"#define STR(x) #x\n#define JOIN(a, b) STR(a##b.h)\n#define NAME(a) JOIN(a, om)\n#include NAME(B)",
     "-DB=b", .recorded = " 1:bom.h "},
    {"#define NOTHING\n#include NOTHING <v.h>", NULL, .recorded = " 1:v.h "},
    {"", "--pre-include=v.h", .recorded = " 1:v.h "},
    {"", "--pre-include=inc/bom.h", .recorded = " 2:bom.h "},
};

TEST_EACH(records_headers_that_are_named_indirectly, INDIRECT) {
    SKIP_UNLESS(!INDIRECT[_i].needs_nvcc || test_has_nvcc(), "nvcc");
    test_write("inc/v.h", "#define N 4\n");
    test_write("inc/bom.h", "\xEF\xBB\xBF#define N 4\n");
    test_write("src/m.cu", test_format("%s" SHOW_N, INDIRECT[_i].code));
    const kjit_image *image =
        test_compile(DESC(.path = "src/m.cu", .options = STRINGS("-Iinc", INDIRECT[_i].option)));
    expect_n(image, 4);
    CONTAINS(users_inputs(image), INDIRECT[_i].recorded);
    ck_assert_pstr_eq(image->uncacheable, NULL);
}

#define CAT "#define CAT(a, b) a##b\n"

TEST(words_that_no_macro_pastes_make_no_clock) {
    const char *code = CAT "#define SUM(...) (__VA_ARGS__)\nenum { _, T, I, M, E };\n"
                           "__device__ int CAT(v, _) = SUM(_ + T + I + M + E);";
    ck_assert_pstr_eq(test_compile(DESC(.code = code))->uncacheable, NULL);
}

static const struct {
    const char *code, *option, *reason;
} DISTRUSTED[] = {
    {"__device__ char when[] = __TIME__;", NULL, "module.cu uses __TIME__"},
    {"__device__ char when[] = WHEN;", "-DWHEN=__DATE__", "<options> uses __DATE__"},
    {CAT "__device__ char when[] = CAT(__TI,\nME__);", NULL, "module.cu uses __TIME__"},
    {CAT
     "#define APPLY(f, a) f(a, TE__)\n#define LATE(a, b) CAT(a, b)\n__device__ char when[] = APPLY(LATE, A);",
     "-DA=__DA", "uses __DATE__"},
    {"#define WRAP(x) __##x##__\n#define SAME(x) x\n__device__ char when[] = SAME(WRAP)(DATE);", NULL,
     "uses __DATE__"},
    {"#define QUOTE(x, ...) #x\n#if __has_include(QUOTE(a.h))\n#endif", NULL,
     "tests for a header whose name is computed"},
    {"#if __has_include(<a//b.h>)\n#endif", NULL, "tests for a header"},
    {"#if __cplusplus < 1\n#include \"/dev/zero\"\n#endif", NULL, "it is a device"},
};

TEST_EACH(says_why_the_inputs_are_not_the_whole_truth, DISTRUSTED) {
    const char *reason = test_compile(DESC(.code = DISTRUSTED[_i].code, .compiler = "nvrtc",
                                           .options = STRINGS(DISTRUSTED[_i].option)))
                             ->uncacheable;
    CONTAINS(reason ? reason : "", DISTRUSTED[_i].reason);
}

TEST(under_nvrtc_a_computed_name_is_not_cached) {
    test_write("v.h", "#define N 4\n");
    test_write("m.cu", "#define QUOTE(x, ...) #x\n#include QUOTE(v.h)" SHOW_N);
    const kjit_image *image = test_compile(DESC(.path = "m.cu", .compiler = "nvrtc"));
    expect_n(image, 4);
    CONTAINS(image->uncacheable ? image->uncacheable : "", "m.cu computes the name of an #include");
}

TEST(headers_as_people_save_them_give_the_same_code) {
    const char *code =
        "#include \"caf\xC3\xA9 2/a.h\"\n#include \"caf\xC3\xA9 2/../once.h\"\n#include \"once.h\"\n"
        "__device__ char file[] = FILE_NAME;" SHOW_N;
    test_write("m.cu", code);
    test_write("once.h", "#pragma once\nstruct Once {};\n");
    test_write("caf\xC3\xA9 2/b.h", "#define N 5\n");
    test_write("caf\xC3\xA9 2/a.h", "#include \"b.h\"\n#define FILE_NAME __FILE__\n");
    const kjit_image *clean = test_compile(DESC(.path = "m.cu"));
    test_write("caf\xC3\xA9 2/a.h", "\xEF\xBB\xBF#include \"b.h\"\r#define FILE_NAME __FILE__\r\n");
    setenv("TMPDIR", test_format("%s", getenv("HOME")), 1);
    const kjit_image *saved = test_compile(DESC(.path = "m.cu"));
    expect_n(saved, 5);
    ck_assert_str_eq(saved->ptx.data, clean->ptx.data);
    LACKS(test_shell("ls").out, "kjit-");
}

TEST(a_header_that_cannot_be_compiled_matters_only_if_included) {
    test_write_bytes("wide.h", "\xFF\xFEx\0", 4);
    ck_assert_int_eq(mkfifo("pipe.h", 0600), 0);
    test_write("m.cu",
               "#ifdef WIDE\n#include \"wide.h\"\n#endif\n#ifdef PIPE\n#include \"pipe.h\"\n#endif\n");
    OK(test_try_compile(DESC(.path = "m.cu")));
    FAILS(test_try_compile(DESC(.path = "m.cu", .options = STRINGS("-DWIDE"))), KJIT_ERROR_COMPILE, "UTF-16");
    FAILS(test_try_compile(DESC(.path = "m.cu", .options = STRINGS("-DPIPE"))), KJIT_ERROR_COMPILE,
          "it is a pipe");
}

TEST(a_user_s_header_and_the_standard_one_of_its_name_live_together) {
    SKIP_UNLESS(test_has_nvcc(), "nvcc");
    test_write("limits.h", "#include <limits.h>\n#define N CHAR_BIT\n");
    test_write("m.cu", "#include \"limits.h\"" SHOW_N);
    expect_n(test_compile(DESC(.path = "m.cu")), 8);
    test_write("inc/limits.h", "#include_next <limits.h>\n#define N (CHAR_BIT + 1)\n");
    expect_n(test_compile(DESC(.code = "#include <limits.h>" SHOW_N, .options = STRINGS("-Iinc"))), 9);
}

TEST(dots_after_a_link_lead_where_the_system_takes_them) {
    test_write("real/deep/a.h", "#include \"../b.h\"\n");
    test_write("real/b.h", "#include \"c.h\"\n");
    test_write("real/c.h", "#define N 6\n");
    test_write("src/c.h", "#define N 7\n");
    test_write("src/m.cu", "#include \"link/a.h\"" SHOW_N);
    ck_assert_int_eq(symlink("../real/deep", "src/link"), 0);
    const kjit_image *image = test_compile(DESC(.path = "src/m.cu"));
    expect_n(image, 6);
    CONTAINS(users_inputs(image), " 0:link/../c.h ");
}

TEST(a_staged_header_is_still_one_file_through_a_link) {
    test_write("real/once.h", "\xEF\xBB\xBF#pragma once\nstruct Once {};\n#define N 3\n");
    ck_assert_int_eq(symlink("real", "link"), 0);
    test_write("m.cu", "#include \"real/once.h\"\n#include \"link/once.h\"" SHOW_N);
    expect_n(test_compile(DESC(.path = "m.cu")), 3);
}

TEST(a_cycle_of_headers_ends) {
    test_write("d/a.h", "#pragma once\n#include \"../d/a.h\"\n#include \"./a.h\"\n#define N 2\n");
    test_write("m.cu", "#include \"d/a.h\"" SHOW_N);
    const kjit_image *image = test_compile(DESC(.path = "m.cu"));
    ck_assert_str_eq(users_inputs(image), " 0:d/a.h 0:d/../d/a.h 0:d/./a.h ");
    ck_assert_pstr_eq(image->uncacheable, NULL);
}

TEST(stored_headers_stand_in_for_the_disk) {
    const char *absolute = test_format("%s/far/f.h", getenv("HOME"));
    test_write(absolute, "#include \"g.h\"\n");
    test_write("far/g.h", "#define G 100\n");
    test_write("inc/a.h", "#include \"../up.h\"\n#define A 10\n");
    test_write("up.h", "#define UP 1\n");
    test_write("src/m.cu",
               test_format("#include \"a.h\"\n#include \"%s\"\n#define N (A + UP + G)" SHOW_N, absolute));
    struct compile_request request = test_request(DESC(.path = "src/m.cu", .options = STRINGS("-Iinc")));
    const kjit_image *again;
    OK(test_compile_request(request, &request.headers_from));
    ck_assert_int_eq(test_shell("rm -r inc far up.h && echo '#error new' > src/a.h").exit_code, 0);
    OK(test_compile_request(request, &again));
    expect_n(again, 111);
    ck_assert_str_eq(again->ptx.data, request.headers_from->ptx.data);
    ck_assert_uint_eq(again->inputs.count, request.headers_from->inputs.count);
    ck_assert_pstr_eq(again->uncacheable, NULL);
}

// A worker does not wait for the log's callback.
static const kjit_image *compile_here(const kjit_module_desc *desc) {
    static kjit_image *image;
    struct compile_request request = test_request(desc);
    OK(kjit_compile(&request, &image));
    return image;
}

// Runs a command just after NVRTC's first run, before kjit looks at the files again.
static void meddle(kjit_log_level level, const char *message, void *command) {
    static int runs;
    if (level == KJIT_LOG_DEBUG && strstr(message, "ran NVRTC") && runs++ == 0)
        test_shell("%s", (const char *)command);
}

static const char *const MEDDLING[] = {
    "echo '#define N 2' > inc/a.h",
    "cp -p inc/a.h old && echo '#define N 2' > inc/a.h && cp -p old inc/a.h",
    "echo '#define N 2' > src/a.h",
    "rm inc/a.h",
};

TEST_EACH(an_edit_during_the_compile_is_left_for_the_next_load, MEDDLING) {
    test_write("inc/a.h", "#define N 1\n");
    test_write("src/m.cu", "#include \"a.h\"" SHOW_N);
    kjit_set_log_callback(meddle, (void *)MEDDLING[_i]);
    const kjit_image *image =
        compile_here(DESC(.path = "src/m.cu", .options = STRINGS("-Iinc"), .log = KJIT_LOG_DEBUG));
    expect_n(image, 1);
    ck_assert_pstr_eq(image->uncacheable, NULL);
    ck_assert_int_eq(kjit_image_outdated(image), strstr(MEDDLING[_i], "cp -p") == NULL);
}

// Where the compiler reads the user's folders itself, an edit keeps the result out of the cache.
static void meddle_with_nvcc(kjit_log_level level, const char *message, void *unused) {
    if (level == KJIT_LOG_DEBUG && strstr(message, "ran nvcc")) test_write("v.h", "#define N 2\n");
    (void)unused;
}

TEST(an_edit_to_a_header_that_was_read_in_place_is_noticed) {
    SKIP_UNLESS(test_has_nvcc(), "nvcc");
    test_write("v.h", "#define N 1\n");
    test_write("m.cu", "#define QUOTE(x, ...) #x\n#include QUOTE(v.h)" SHOW_N);
    kjit_set_log_callback(meddle_with_nvcc, NULL);
    const char *reason =
        compile_here(DESC(.path = "m.cu", .compiler = "nvcc", .log = KJIT_LOG_DEBUG))->uncacheable;
    CONTAINS(reason ? reason : "", "/v.h changed during the compile");
}

TEST(the_toolkit_s_folder_as_an_option_does_not_hide_kjit_s_headers) {
    const string_vector *folders = &test_request(DESC(.code = "")).toolkit->include_dirs;
    const char *option = test_format("-I%s", folders->items[0]);
    // The toolkit's own header of this name is for the host, and does not compile.
    expect_n(
        test_compile(DESC(.code = "#include <cublas_v2.h>\n#define N 1" SHOW_N, .options = STRINGS(option))),
        1);
}

TEST(a_header_behind_a_link_is_still_one_file_when_it_is_stored) {
    test_write("a.h", "#pragma once\nstruct Once {};\n#define N 3\n");
    ck_assert_int_eq(symlink("a.h", "b.h"), 0);
    test_write("m.cu", "#include \"a.h\"\n#include \"b.h\"" SHOW_N);
    kjit_image *stored;
    OK(kjit_image_build(DESC(.path = "m.cu", .arch = "compute_80"), &stored));
    struct compile_request request = test_request(DESC(.path = "m.cu"));
    const kjit_image *image;
    request.headers_from = stored;
    OK(test_compile_request(request, &image));
    expect_n(image, 3);
    kjit_image_free(stored);
}

TEST(a_toolkit_header_brings_in_only_what_nvrtc_reads) {
    const kjit_image *image = test_compile(DESC(.code = "#include <cuda_fp16.h>"));
    ck_assert_uint_lt(image->inputs.count, 40);
    ck_assert(image->inputs.items[0].base == INPUT_TOOLKIT && image->inputs.items[0].present);
    ck_assert_uint_eq(image->inputs.items[0].contents.size, 0);
}
