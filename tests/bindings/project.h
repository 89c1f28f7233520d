// A user's project with an embedded module, in folders with awkward names. The program prints 3 * FACTOR + 1.
#ifndef KJIT_TESTS_BINDINGS_PROJECT_H
#define KJIT_TESTS_BINDINGS_PROJECT_H

#include "bindings/programs.h"

#define FACTOR_HEADER "my project/my include/the factor.cuh"

static inline void write_project(void) {
    test_write(FACTOR_HEADER, "#define FACTOR 2\n");
    test_write("my project/params.h", "#pragma once\ntypedef struct { int x; } params;\n");
    test_write(
        "my project/my scale.cu",
        "#include \"params.h\"\n#include <the factor.cuh>\n"
        "template <class T> __global__ void scale(T *out, params p) { *out = p.x * FACTOR + EXTRA; }\n");
    test_write("my project/main.c",
               "#include \"my scale.kjit.h\"\n"
               "int main(void) {\n"
               "    kjit_device *gpu;\n"
               "    kjit_module *module;\n"
               "    int *out, got = 0;\n"
               "    const params p = {3};\n"
               "    KJIT_CHECK(kjit_device_open(NULL, &gpu));\n"
               "    KJIT_CHECK(my_scale_load(gpu, NULL, &module));\n"
               "    KJIT_CHECK(kjit_alloc(gpu, &out, 1));\n"
               "    KJIT_CHECK(my_scale_scale_int(module, KJIT_CONFIG(.threads = {1}), out, p));\n"
               "    KJIT_CHECK(kjit_copy(gpu, &got, out, 1));\n"
               "    printf(\"%d\\n\", got);\n"
               "    kjit_device_close(gpu);\n"
               "}\n");
}

#endif
