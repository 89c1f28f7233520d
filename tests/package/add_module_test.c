// kjit_add_module, in a project outside the checkout.
#include "bindings/project.h"

static const struct {
    const char *generator, *language, *main;
} PROJECTS[] = {{"Ninja", "C", "main.c"}, {"Unix Makefiles", "CXX", "main.cpp"}};

EMULATOR_TEST_EACH(program_is_rebuilt_when_a_header_changes, PROJECTS) {
    write_project();
    test_write(
        "my project/CMakeLists.txt",
        test_format(
            "cmake_minimum_required(VERSION 3.16)\nproject(app %s)\nset(CMAKE_CXX_STANDARD 17)\n"
            "find_package(kjit REQUIRED)\nadd_executable(app %s)\n"
            "target_link_libraries(app PRIVATE kjit::kjit_static)\n"
            "kjit_add_module(app SOURCES \"my scale.cu\" ARCHS 90 compute_80 WITH_SOURCE OPTIONS -DEXTRA=1\n"
            "    INCLUDE_DIRECTORIES \"my include\" INSTANTIATE scale<int> SHARED_HEADERS params.h)\n",
            PROJECTS[_i].language, PROJECTS[_i].main));
    SUCCEEDS("cmake --install '%s' --prefix 'my prefix' && cp my*/main.c 'my project/main.cpp'", BINARY_DIR);
    SUCCEEDS("cmake -S 'my project' -B 'my build' -G '%s' -DCMAKE_PREFIX_PATH=\"$PWD/my prefix\"",
             PROJECTS[_i].generator);
    CONTAINS(SUCCEEDS("cmake --build 'my build'"), "Embedding");
    ck_assert_str_eq(SUCCEEDS("'my build/app'"), "7\n");
    LACKS(SUCCEEDS("cmake --build 'my build'"), "Embedding");

    test_write(FACTOR_HEADER, "#define FACTOR 10\n");
    SUCCEEDS("cmake --build 'my build' && mv 'my build/app' . && rm -r my*");
    ck_assert_str_eq(SUCCEEDS("KJIT_CUDA_HOME=/none ./app"), "31\n");
    ck_assert_str_eq(SUCCEEDS("KJIT_EMULATOR_ARCH=sm_75 ./app"), "31\n");
}
