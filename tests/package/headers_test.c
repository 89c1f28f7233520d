// The public headers, the library's exports, and the layer check.
#include "support/test.h"

static const char *const compilers[] = {
    "gcc -std=c11 -x c",         "clang -std=c11 -x c",   "g++ -std=c++11 -x c++",
    "clang++ -std=c++11 -x c++", "g++ -std=c++14 -x c++", "g++ -std=c++17 -x c++",
    "clang++ -std=c++20 -x c++",
};

#define STRICT \
    " -Wall -Wextra -pedantic -Wconversion -Wshadow -Werror -fsyntax-only -I'" SOURCE_DIR "/include' "

TEST_EACH(each_header_stands_alone, compilers) {
    struct test_run run = test_shell(
        "for h in '%s'/include/kjit/*.h; do n=${h##*/}; echo \"#include <kjit/$n>\" >$n.c; done; %s" STRICT
        "*.c",
        SOURCE_DIR, compilers[_i]);
    ck_assert_msg(run.exit_code == 0, "%.3000s", run.err);
}

TEST_EACH(macros_expand_without_a_warning, compilers) {
    test_write(
        "use.c",
        "#include <kjit/kjit.h>\n"
        "struct pair { int a; unsigned bits : 3; };\n"
        "void use(kjit_device *d, kjit_module *m, kjit_kernel *k, float *x, int n, struct pair p) {\n"
        "  const float table[3] = {0};\n"
        "  KJIT_CHECK(kjit_alloc(d, &x, sizeof p));\n"
        "  KJIT_CHECK(kjit_copy(d, x, table, 3));\n"
        "  KJIT_CHECK(kjit_launch(m, \"none\", KJIT_CONFIG(.threads = {n})));\n"
        "  KJIT_CHECK(kjit_launch(m, \"all\", KJIT_CONFIG(.grid = {n, 2}, .block = {32}, .shared_bytes = "
        "8),\n"
        "                         x, 2.5, p, p.bits, table, NULL, \"text\", &p, KJIT_RAW(p), KJIT_EMPTY));\n"
        "  KJIT_CHECK(kjit_launch_kernel(k, KJIT_CONFIG(.threads = {4}), x));\n"
        "  KJIT_CHECK(kjit_global_write(m, \"g\", table, 3));\n"
        "  KJIT_CHECK(kjit_global_read_at(m, \"g\", n, &p, 1));\n"
        "  KJIT_CHECK(kjit_free(d, &x));\n"
        "}\n");
    struct test_run run = test_shell("%s" STRICT "use.c", compilers[_i]);
    ck_assert_msg(run.exit_code == 0, "%.3000s", run.err);
}

TEST(the_library_exports_what_the_headers_declare) {
    const char *declared = test_shell("cat '" SOURCE_DIR "'/include/kjit/*.h | tr '\\n' ' ' | "
                                      "grep -oP ' KJIT_API [\\w *]+?\\K\\w+(?=\\()' | grep -v '^_' | sort")
                               .out;
    const char *exported = test_shell("nm -D --defined-only '" BINARY_DIR "/lib/libkjit.so' | "
                                      "awk '$2 == \"T\" {print $3}' | sort")
                               .out;
    CONTAINS(declared, "\nkjit_device_count\n");
    SAME_BYTES(exported, declared, strlen(declared) + 1);
}

TEST(layer_check_refuses_an_upward_include) {
    test_write("src/cache/a.c", "#include \"image/image.h\"\n#include \"cache/a.h\"\n");
    ck_assert_int_eq(test_shell("'%s/.ci/layers' src", SOURCE_DIR).exit_code, 0);
    test_write("src/cache/a.h", "");
    test_write("tools/main.c", "#include \"cache/a.h\"\n");
    test_write("src/cache/b.c", "#include \"compile/compile.h\"\n#include <kjit/module.h>\n");
    struct test_run run = test_shell("'%s/.ci/layers' src", SOURCE_DIR);
    ck_assert_int_eq(run.exit_code, 1);
    CONTAINS(run.err, "src/cache/b.c:1: cache may not include compile");
    CONTAINS(run.err, "src/cache/b.c:2: cache may not include module");
    CONTAINS(run.err, "tools/main.c:1: the command may not include cache/a.h");
}
