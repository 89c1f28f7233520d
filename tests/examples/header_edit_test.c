// An example takes up an edit to its header.
#include "support/test.h"

static const char *run_assembled(void) {
    return test_shell("%s/examples/bin/assembled ./kernels.cu", BINARY_DIR).out;
}

DEVICE_TEST(editing_the_header_rebuilds_the_assembled_module) {
    ck_assert_int_eq(test_shell("cp %s/examples/assembled/*.cu* .", SOURCE_DIR).exit_code, 0);
    ck_assert_str_eq(run_assembled(), "built\nright\n");
    ck_assert_str_eq(run_assembled(), "cached\nright\n");
    ck_assert_int_eq(test_shell("sed -i 's/z + z/z - z/' arithmetic.cuh").exit_code, 0);
    ck_assert_str_eq(run_assembled(), "built\nWRONG\n");
}
