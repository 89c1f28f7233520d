// A typo costs no run of nvcc, and yet whatever nvcc builds is still built.
#include "compile/nvcc/toolkits.h"

#include <sys/stat.h>

#define KERNEL(body) \
    "struct Pair { int left, right; };\n__global__ void k(int *o, Pair pair) {\n" body "\n}\n"

static kjit_status build(kjit_module_desc desc) {
    kjit_image *image = NULL;
    desc.arch = "compute_80";
    kjit_status status = kjit_image_build(&desc, &image);
    kjit_image_free(image);
    return status;
}

static const struct {
    const char *code, *message;
} TYPOS[] = {
    {"#define WHERE (prise > 0)\n" KERNEL("if (WHERE) *o = 1;"),
     "\"prise\" is undefined\n  if (WHERE) *o = 1;\n"},
    {"#include <cmath>\n#include <stdint.h>\n" KERNEL("*o = std::sqroot(4.0f);"), "no member \"sqroot\""},
    {KERNEL("*o = pair.rigth;"), "no member \"rigth\""},
    {KERNEL("*o = 1\n__syncthreads();"), "expected a \";\""},
    {KERNEL("*o = (1 + 2;"), "expected a \")\""},
};

TEST_EACH(a_typo_is_reported_without_nvcc, TYPOS) {
    SKIP_UNLESS(test_has_nvcc(), "nvcc");
    FAILS(
        build((kjit_module_desc){.code = TYPOS[_i].code, .cuda_home = test_toolkit_with_watched_nvcc("kit")}),
        KJIT_ERROR_COMPILE, TYPOS[_i].message);
    ck_assert_int_eq(test_nvcc_runs(), 0);
    test_write("a.cu", TYPOS[_i].code);
    ck_assert_int_ne(test_shell("%s -ptx a.cu", test_nvcc()).exit_code, 0);
}

// Each looks like a typo in NVRTC's log.
static const char *const NOT_TYPOS[] = {
    KERNEL("blksize_t size = 1; *o = size;"),
    KERNEL("Pair made = {left : 1}; *o = made.left;"),
    KERNEL("typeof(*o) copy = *o; o[1] = copy;"),
    KERNEL("__extension__ int one = 1; *o = one;"),
    "#include <wchar.h>\n" KERNEL("*o = sizeof(mbstate_t);"),
    "#include <cstdlib>\n" KERNEL("*o = sizeof(std::lldiv_t);"),
    "#ifndef __CUDACC_RTC__\nenum { prise };\n#endif\n" KERNEL("*o = prise;"),
    KERNEL("#ifdef __CUDACC_RTC__\n*o = prise;\n#endif"),
    "#define JOIN(a, b) a##b\n" KERNEL("JOIN(blk, size_t) size = 1; *o = size;"),
};

TEST_EACH(what_only_nvcc_knows_is_no_typo, NOT_TYPOS) {
    SKIP_UNLESS(test_has_nvcc(), "nvcc");
    OK(build((kjit_module_desc){.code = NOT_TYPOS[_i]}));
}

static const char USES_PRISE[] = KERNEL("*o = prise;");

TEST(a_header_that_nvcc_includes_by_itself_may_be_the_users) {
    SKIP_UNLESS(test_has_nvcc(), "nvcc");
    FAILS(build((kjit_module_desc){.code = USES_PRISE}), KJIT_ERROR_COMPILE, "prise");
    test_write("inc/endian.h", "#pragma once\n#include_next <endian.h>\nenum { prise };\n");
    OK(build((kjit_module_desc){.code = USES_PRISE, .options = STRINGS("-Iinc")}));
}

TEST(the_hosts_headers_are_read_again_only_when_they_change) {
    SKIP_UNLESS(test_has_nvcc(), "nvcc");
    test_write("gcc", test_format("#!/bin/sh\necho >>'%1$s/runs'\nexec gcc -isystem '%1$s/system' \"$@\"\n",
                                  getenv("HOME")));
    ck_assert_int_eq(chmod("gcc", 0755), 0);
    test_write("system/endian.h", "#pragma once\n#include_next <endian.h>\n");
    kjit_module_desc desc = {.code = USES_PRISE, .options = STRINGS("-ccbin", "./gcc")};
    for (int i = 0; i < 2; i++) FAILS(build(desc), KJIT_ERROR_COMPILE, "prise");
    ck_assert_int_eq(test_count(test_read("runs"), "\n"), 1);
    test_write("system/endian.h", "#pragma once\n#include_next <endian.h>\nenum { prise };\n");
    OK(build(desc));
}

// The headers have a `size` too, so nvcc is asked.
TEST(where_both_refuse_a_line_it_is_quoted_as_it_was_written) {
    SKIP_UNLESS(test_has_nvcc(), "nvcc");
    FAILS(build((kjit_module_desc){.code = "#define WHERE (size > 0)\n" KERNEL("if (WHERE) *o = 1;")}),
          KJIT_ERROR_COMPILE, "\"size\" is undefined\n  if (WHERE) *o = 1;\n");
}
