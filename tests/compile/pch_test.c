#include "compile/compiled.h"

#include "compile/nvrtc/library.h"

static const kjit_image *build(const char *body, const char *instantiate) {
    test_write(
        "src/m.cu",
        test_format("// A comment.\n#include \"before.h\"\n#include <cuda/std/limits>\n#include \"after.h\"\n"
                    "template <class T> __global__ void k(T (*)[BEFORE][AFTER]) { %s }\n",
                    body));
    return test_compile(DESC(.path = "src/m.cu", .instantiate = STRINGS(instantiate), .log = KJIT_LOG_DEBUG));
}

static int count(const char *what) {
    return test_count(test_log(), what);
}

TEST(rebuilds_reuse_precompiled_headers_until_one_changes) {
    if (!kjit_toolkit_since(test_request(DESC(.code = "")).toolkit, 12, 8)) return;
    setenv("TMPDIR", test_format("%s", getenv("HOME")), 1);
    test_capture_log();
    test_write("src/before.h", "#warning early\n#define BEFORE 1\n");
    test_write("src/after.h", "#define AFTER 2\n");
    const kjit_image *first = build("int unused;", "k<int>");
    ck_assert_int_eq(count("precompiled"), 0);
    CONTAINS(first->log, "before.h:1: warning");
    CONTAINS(first->log, "m.cu:5: warning");

    ck_assert_str_eq(build("int unused;", "k<int>")->log, first->log);
    ck_assert_int_eq(count("made precompiled"), 1);
    LACKS(test_shell("ls").out, "kjit-");

    const kjit_image *third = build("int unused;", "k<int>");
    ck_assert_int_eq(count("reused precompiled"), 1);
    ck_assert_str_eq(third->ptx.data, first->ptx.data);
    ck_assert_str_eq(third->log, first->log);
    ck_assert_uint_eq(third->inputs.count, first->inputs.count);

    // As for a template's first launch, which keeps to the headers that the module was built with.
    struct compile_request late =
        test_request(DESC(.path = "src/m.cu", .instantiate = STRINGS("k<long>"), .log = KJIT_LOG_DEBUG));
    const kjit_image *image;
    late.headers_from = first;
    OK(test_compile_request(late, &image));
    ck_assert_int_eq(count("reused precompiled"), 2);
    test_write("src/after.h", "#define AFTER 3\n");
    OK(test_compile_request(late, &image));
    ck_assert_str_eq(test_signatures(image), "k<long>(long (*)[1][2]);");

    ck_assert_str_eq(test_signatures(build("", "k<char>")), "k<char>(char (*)[1][3]);");
    ck_assert_int_eq(count("reused precompiled"), 3);

    test_write("src/before.h", "#warning early\n#define BEFORE 4\n");
    ck_assert_str_eq(test_signatures(build("", "k<char>")), "k<char>(char (*)[4][3]);");
    ck_assert_int_eq(count("reused precompiled"), 3);
}

TEST(the_names_of_headers_in_memory_are_in_the_key) {
    static const char *const NAMES[] = {"a.h", "a.h", "b.h"};
    test_capture_log();
    for (int i = 0; i < 3; i++) {
        const char *code = test_format("#if __has_include(\"a.h\")\n#define N 1\n#else\n#define N 2\n#endif\n"
                                       "#include <cuda/std/tuple>\n__global__ void k(int (*)[N]) {} // %d",
                                       i);
        const kjit_header headers[] = {{NAMES[i], "\n"}, {0}};
        const kjit_image *image = test_compile(DESC(.code = code, .headers = headers, .log = KJIT_LOG_DEBUG));
        ck_assert_str_eq(test_signatures(image), i < 2 ? "k(int (*)[1]);" : "k(int (*)[2]);");
    }
    ck_assert_int_eq(count("made precompiled"),
                     kjit_toolkit_since(test_request(DESC(.code = "")).toolkit, 12, 8));
}
