// Which compiler is taken, what the user is told, and that nothing of theirs reaches nvcc's shell.
#include "compile/answer.h"
#include "compile/nvcc/toolkits.h"

#include <signal.h>
#include <unistd.h>

#define BY_GNUC "#ifdef __GNUC__\n#define VALUE 42\n#else\n#define VALUE 7\n#endif\n"
#define FOR_NVRTC "#ifdef __CUDACC_RTC__\n#endif\n"

static const char *compiler_of(kjit_module_desc desc) {
    return test_compile(&desc)->info.compiler;
}

TEST(code_wins_over_the_variable) {
    setenv("KJIT_COMPILER", "nvcc", 1);
    CONTAINS(compiler_of((kjit_module_desc){.code = ANSWER("1")}), "nvcc");
    CONTAINS(compiler_of((kjit_module_desc){.code = ANSWER("1"), .compiler = "auto"}), "NVRTC");
    CONTAINS(test_compile(DESC(.code = BY_GNUC ANSWER("VALUE"), .compiler = "nvrtc"))->ptx.data, ", 7;");
    kjit_image *image;
    FAILS(kjit_image_build(DESC(.code = "", .arch = "sm_80", .compiler = "clang"), &image),
          KJIT_ERROR_ARGUMENT, "use auto, nvrtc or nvcc");
    FAILS(
        kjit_image_build(DESC(.code = "", .arch = "sm_80", .cuda_home = test_toolkit_without_nvcc()), &image),
        KJIT_ERROR_UNAVAILABLE, "there is no nvcc in");
}

static const struct {
    const char *source, *tester, *other;
} FENCED[] = {
    {FOR_NVRTC "#include <lib/other.h>\n", "inc/unused.h", "inc/lib/other.h"},
    {"#include <lib/config.h>\n#include <lib/deep/other.h>\n", "inc/lib/config.h", "inc/lib/deep/other.h"},
    {"#include \"config.h\"\n#include \"other.h\"\n", "config.h", "other.h"},
    {FOR_NVRTC BY_GNUC, "inc/config.h", "inc/unused.h"},
};

TEST_EACH(a_test_for_nvrtc_exempts_nothing_from_the_scan, FENCED) {
    test_write(FENCED[_i].tester, FOR_NVRTC);
    test_write(FENCED[_i].other, BY_GNUC);
    test_write("a.cu", test_format("%s" ANSWER("VALUE"), FENCED[_i].source));
    kjit_module_desc desc = {
        .path = "a.cu", .options = STRINGS("-Iinc"), .cuda_home = test_toolkit_without_nvcc()};
    FAILS(test_try_compile(&desc), KJIT_ERROR_COMPILE, "it tests __GNUC__");
    desc.compiler = "nvrtc";
    OK(test_try_compile(&desc));
}

// Gives a folder a stand-in for each header that nvcc includes by itself, and lists those that it takes.
static const char SHADOW_ALL[] =
    "echo >empty.cu && for name in cuda_runtime.h stdc-predef.h $(%1$s -E -Xcompiler -dI empty.cu |"
    " sed -nE 's/^#include(_next)? [<\"](.*)[>\"].*/\\2/p' | sort -u); do"
    " mkdir -p all/$(dirname $name) && echo \"#include_next <$name>\" >all/$name; done &&"
    " %1$s -M -Iall empty.cu | grep -oE ' all/[^ ]+' | cut -c6- | sort -u";

TEST(each_header_that_nvcc_reads_unasked_may_be_the_users) {
    SKIP_UNLESS(test_has_nvcc(), "nvcc");
    const char *names = test_shell(SHADOW_ALL, test_format("%s -std=c++20", test_nvcc())).out;
    const char *home = test_toolkit_without_nvcc();
    CONTAINS(names, "\nbits/types.h\n");
    for (const char *at = names; *at; at = strchr(at, '\n') + 1) {
        const char *folder = test_format("inc%td", at - names);
        const char *path = test_format("%s/%.*s", folder, (int)strcspn(at, "\n"), at);
        test_write(path, "#include_next <any>\n");
        kjit_module_desc desc = {.code = ANSWER("1"), .options = STRINGS("-I", folder), .cuda_home = home};
        ck_assert_msg(test_try_compile(&desc) == KJIT_ERROR_COMPILE, "%s is not noticed", path);
        CONTAINS(kjit_last_error(), "nvcc may read");
    }
}

TEST(an_include_folder_that_changes_nothing_needs_no_nvcc) {
    test_write("inc/ext/own.h", "");
    kjit_module_desc desc = {.code = ANSWER("1"), .options = STRINGS("-Iinc", "-I/usr/include")};
    CONTAINS(compiler_of(desc), "NVRTC");
}

TEST(with_no_nvcc_the_error_for_pow_says_what_to_write) {
    kjit_module_desc desc = {
        .name = "a", .code = "\n" ANSWER("pow(2.f, *out)"), .cuda_home = test_toolkit_without_nvcc()};
    FAILS(test_try_compile(&desc), KJIT_ERROR_COMPILE, "a.cu:2: error: NVRTC would read this differently");
    CONTAINS(kjit_last_error(),
             "pow(float, int) is a float under NVRTC, and a double under nvcc or after std::");
    desc.compiler = "nvrtc";
    OK(test_try_compile(&desc));
}

EMULATOR_TEST(a_pow_of_the_users_links_with_nvccs_code) {
    test_write("b.cu", "struct V { int x; };\n__device__ V pow(V v, int n) { return {v.x * n}; }");
    ck_assert_int_eq(test_shell("%s -rdc=true -arch=compute_80 -ptx b.cu", test_nvcc()).exit_code, 0);
    const kjit_image_info *info = expect_answer((kjit_module_desc){
        .code = "struct V { int x; };\n__device__ V pow(V, int);\n" ANSWER("pow(V{6}, 7).x"),
        .link = (kjit_link_input[]){{.path = "b.ptx"}, {0}}});
    CONTAINS(info->compiler, "NVRTC");
}

TEST(with_no_nvcc_the_error_names_the_line_and_the_ways_out) {
    kjit_module_desc desc = {
        .name = "a", .code = "\n" BY_GNUC ANSWER("VALUE"), .cuda_home = test_toolkit_without_nvcc()};
    FAILS(test_try_compile(&desc), KJIT_ERROR_COMPILE,
          "a.cu:2: error: NVRTC would read this differently from nvcc: it tests __GNUC__");
    for (const char *const *way = STRINGS("Install nvcc", "ship a cache", "choose the compiler nvrtc"); *way;
         way++)
        CONTAINS(kjit_last_error(), *way);
    LACKS(kjit_last_error(), "#ifndef");
    desc.code = ANSWER("1") "int main() {}";
    FAILS(test_try_compile(&desc), KJIT_ERROR_COMPILE, "a.cu:2: error");
    CONTAINS(kjit_last_error(), "Host code that no kernel uses can go between `#ifndef __CUDACC_RTC__`");
    desc.code = ANSWER("({ 1; })");
    FAILS(test_try_compile(&desc), KJIT_ERROR_COMPILE, "a.cu:1: error");
    LACKS(kjit_last_error(), "#ifndef");
}

TEST(a_host_compiler_that_does_not_work_is_named) {
    setenv("NVCC_CCBIN", "/bin/false", 1);
    FAILS(test_try_compile(DESC(.name = "a", .code = BY_GNUC ANSWER("VALUE"))), KJIT_ERROR_COMPILE,
          "with /bin/false as its host compiler");
    setenv("NVCC_CCBIN", "no-such-compiler", 1);
    FAILS(test_try_compile(DESC(.code = "", .compiler = "nvcc")), KJIT_ERROR_UNAVAILABLE,
          "NVCC_CCBIN names \"no-such-compiler\"");
}

TEST(what_nvrtc_ignores_is_never_kept_quiet) {
    test_capture_log();
    const kjit_image *image = test_compile(DESC(
            .name = "a", .compiler = "nvrtc", .options = STRINGS("-w", "--diag-suppress=1835"),
            .code =
                "typedef struct { int a; } __attribute__((packed)) R;\n__global__ void k() { int unused; }"));
    CONTAINS(image->log, "a.cu:1: warning #1835");
    LACKS(image->log, "unused");
    CONTAINS(test_log(), "a.cu:1: NVRTC ignores something here");
}

TEST(where_both_refuse_the_better_log_is_shown) {
    // nvcc has no uint32_t without its header.
    FAILS(test_try_compile(DESC(.code = ANSWER("uint32_t(typo)"))), KJIT_ERROR_COMPILE, "\"typo\"");
    LACKS(kjit_last_error(), "\"uint32_t\"");
    FAILS(test_try_compile(DESC(.code = "int host();\n" ANSWER("typo"))), KJIT_ERROR_COMPILE, "\"typo\"");
    LACKS(kjit_last_error(), "JIT");
}

// nvcc alone would build each of these, into a kernel that does something else.
static const struct {
    const char *code, *options[3];
} DROPPED_CALLS[] = {
    {"int host();\ntemplate <class T> __host__ __device__ T both() {\n return host(); }\n" ANSWER(
         "both<int>()"),
     {0}},
    {"#include <complex>\nint main() {}\n__global__ void k(std::complex<float> *z) { z[0] = z[1] * z[2]; }",
     {"-std=c++20", "--expt-relaxed-constexpr"}},
};

TEST_EACH(a_call_that_nvcc_would_drop_is_an_error, DROPPED_CALLS) {
    FAILS(test_try_compile(
              DESC(.name = "a", .code = DROPPED_CALLS[_i].code, .options = DROPPED_CALLS[_i].options)),
          KJIT_ERROR_COMPILE, "error: device code reaches a call to a host function");
    CONTAINS(kjit_last_error(), _i ? "complex:" : "a.cu:3: error");
}

#define HOSTILE "$(touch ran) `touch ran` 'a' b;c\\d"

EMULATOR_TEST(names_paths_and_values_stay_text) {
    const char *home = getenv("HOME");
    test_write("tmp " HOSTILE "/.keep", "");
    setenv("TMPDIR", test_format("%s/tmp " HOSTILE, home), 1);
    test_write("src " HOSTILE "/" HOSTILE ".cu", "#include \"a.h\"\n#include <b.h>\nint main() {}\n" ANSWER(
                                                     "A + B + sizeof TEXT + sizeof _EARLY"));
    test_write("src " HOSTILE "/a.h", "#define A 10\n");
    test_write("inc \"" HOSTILE "/b.h", "#define B 2\n");
    const char *before = test_shell("find . ! -path './cache*' ! -name 'shell*' | sort").out;
    // The shell would run these in nvcc's own folder, so they name the test's.
    const char *touch = test_format("$(touch %s/ran)`touch %s/ran`", home, home);
    expect_answer((kjit_module_desc){
        .name = touch,
        .path = "src " HOSTILE "/" HOSTILE ".cu",
        .no_cache = KJIT_ON,
        .options = STRINGS(test_format("-Iinc \"%s", HOSTILE), "-DTEXT=\"$(a) `b` 'c' \\\\\"",
                           "-D_EARLY=\"$(a) `b` 'c' \\\\\"", test_format("-D_UNUSED=\"%s\"", touch),
                           test_format("-I%s", touch), "-Xlinker", touch)});
    ck_assert_str_eq(test_shell("find . ! -path './cache*' ! -name 'shell*' | sort").out, before);
    FAILS(
        test_try_compile(DESC(.code = "", .compiler = "nvcc", .options = STRINGS("--maxrregcount=$(true)"))),
        KJIT_ERROR_ARGUMENT, "characters that a shell would read");
}

EMULATOR_TEST(a_toolkit_may_have_any_path) {
    const char *folder = "kit $(false) `false` a";
    expect_answer((kjit_module_desc){.code = BY_GNUC ANSWER("VALUE"),
                                     .cuda_home = test_toolkit_with_watched_nvcc(folder)});
    ck_assert_int_eq(test_nvcc_runs(), 1);
}

EMULATOR_TEST(an_application_may_reap_all_children_and_close_its_standard_streams) {
    signal(SIGCHLD, SIG_IGN);
    close(STDIN_FILENO);
    expect_answer((kjit_module_desc){.code = BY_GNUC ANSWER("VALUE")});
    FAILS(test_try_compile(DESC(.code = BY_GNUC ANSWER("typo"))), KJIT_ERROR_COMPILE, "\"typo\"");
}

TEST(the_command_says_which_compiler_and_why) {
    test_write("a.cu", BY_GNUC ANSWER("VALUE"));
    CONTAINS(test_shell("kjit info").out, "/bin/nvcc, with /");
    CONTAINS(test_shell("KJIT_CUDA_HOME='%s' kjit info", test_toolkit_without_nvcc()).out,
             "nvcc       none: there is no nvcc in");
    const char *shown = test_shell("kjit inspect a.cu --arch sm_80").out;
    CONTAINS(shown, "by nvcc 1");
    CONTAINS(shown, "because   a.cu:1: it tests __GNUC__");
    CONTAINS(test_shell("kjit inspect a.cu --arch sm_80 --compiler nvrtc").out, "because   it was asked for");
    kjit_image *image;
    test_capture_log();
    OK(kjit_image_build(DESC(.path = "a.cu", .arch = "sm_80", .log = KJIT_LOG_INFO), &image));
    kjit_image_free(image);
    CONTAINS(test_log(), "built with nvcc 1");
    CONTAINS(test_log(), "a.cu:1: it tests __GNUC__");
}
