// The example newton, as its users run it.
#include "bindings/programs.h"

#define NEWTON "'" BINARY_DIR "/examples/bin/newton' --width 16 --height 8 --passes 1"

EMULATOR_TEST(formula_changes_the_picture) {
    SUCCEEDS("KJIT_NO_COMPILE=1 " NEWTON " && " NEWTON " --output cubic.png 'z * z * z - 1'");
    SAME_BYTES(test_read("cubic.png"), "\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x10\0\0\0\x08", 24);
    SUCCEEDS("! cmp newton.png cubic.png");
    struct test_run run = test_shell(NEWTON " 'z * w'");
    ck_assert_int_eq(run.exit_code, 1);
    CONTAINS(run.err, "formula.cuh:1: error: identifier \"w\" is undefined");
}

EMULATOR_TEST(watching_survives_a_bad_edit_and_draws_a_good_one) {
    const char *seen = SUCCEEDS(
        "cp '" SOURCE_DIR "'/examples/newton/*.cu* . && mkfifo said || exit\n" NEWTON
        " --watch newton.cu >said 2>&1 &\n"
        "trap \"kill $!\" EXIT; exec <said\n"
        "await() { while read -r line; do case $line in *$1*) echo $1; return; esac; done; exit 1; }\n"
        "await wrote\n"
        "echo 'z * w' >new; mv new formula.cuh; await undefined\n"
        "echo 'z * z * z - 1' >new; mv new formula.cuh; await wrote");
    ck_assert_str_eq(seen, "wrote\nundefined\nwrote\n");
    SUCCEEDS(NEWTON " --output cubic.png 'z * z * z - 1' && cmp newton.png cubic.png");
}
