// Programs and a script that were written for 0.1.0 still work.
#include "support/test.h"

static const char *const programs[] = {"api_modules", "api_runtime"};

DEVICE_TEST_EACH(released_programs_still_work, programs) {
    struct test_run run = test_shell("%s", programs[_i]);
    ck_assert_msg(run.exit_code == 0, "%.3000s", run.err);
}

EMULATOR_TEST(released_flags_and_variables_still_work) {
    struct test_run run = test_shell("bash '" SOURCE_DIR "/tests/api/command.sh'");
    ck_assert_msg(run.exit_code == 0, "%.3000s",
                  run.err + (strlen(run.err) > 3000 ? strlen(run.err) - 3000 : 0));
}

TEST(they_find_the_library_under_its_soname) {
    CONTAINS(test_shell("readelf -d '" BINARY_DIR "/lib/libkjit.so'").out, "soname: [libkjit.so.0]");
}
