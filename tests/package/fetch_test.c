// A project that takes kjit through CMake's FetchContent.
#include "support/shell.h"

static const char answer[] = "#include \"answer.kjit.h\"\n"
                             "int main(void) {\n"
                             "    kjit_device *gpu;\n"
                             "    kjit_module *module;\n"
                             "    int *out, got;\n"
                             "    KJIT_CHECK(kjit_device_open(NULL, &gpu));\n"
                             "    KJIT_CHECK(answer_load(gpu, NULL, &module));\n"
                             "    KJIT_CHECK(kjit_alloc(gpu, &out, 1));\n"
                             "    KJIT_CHECK(answer_get(module, KJIT_CONFIG(.threads = {1}), out));\n"
                             "    KJIT_CHECK(kjit_copy(gpu, &got, out, 1));\n"
                             "    printf(\"%d\\n\", got);\n"
                             "    kjit_device_close(gpu);\n"
                             "}\n";

EMULATOR_TEST(fetch_content_gives_the_library_and_the_cmake_functions) {
    // A repository of the tree as it stands, since the checkout may have changes or be no repository.
    SUCCEEDS("mkdir repo && cd '%s' && cp -r CMakeLists.txt cmake include src modules tools \"$HOME/repo\"",
             SOURCE_DIR);
    SUCCEEDS("cd repo && git init -qb main && git add . && "
             "git -c user.name=test -c user.email=test@example.com commit -qm tree");
    SUCCEEDS("cp '%s/examples/scale.c' '%s'/tests/package/consumer/* .", SOURCE_DIR, SOURCE_DIR);
    test_write("answer.c", answer);
    SUCCEEDS("cmake -S . -B b -G Ninja -DKJIT_GIT_URL=\"file://$PWD/repo\"");
    SUCCEEDS("cmake --build b --target scale answer >log || (tail -30 log; false)");
    ck_assert_str_eq(SUCCEEDS("b/scale && b/answer"), "2.5 5 7.5 10\n42\n");

    SUCCEEDS("ctest --test-dir b -R right/answer --no-tests=error");
    struct test_run wrong = test_shell("ctest --test-dir b -R wrong/answer --output-on-failure");
    ck_assert_int_ne(wrong.exit_code, 0);
    CONTAINS(wrong.out, "41 is not 42");
}
