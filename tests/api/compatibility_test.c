// Keeps what has been released working, and makes sure that nothing public is left out of that.
#include "support/test.h"

#define API "'" SOURCE_DIR "/tests/api'"
#define BIN "'" BINARY_DIR "/bin'"

static void prints_nothing(const char *complaint, const char *command) {
    struct test_run run = test_shell("export LC_ALL=C; %s", command);
    ck_assert_msg(!*run.out && !*run.err, "%s:\n%.2000s%.1000s", complaint, run.out, run.err);
}

static const char *const programs[] = {"api_modules", "api_runtime"};

DEVICE_TEST_EACH(released_programs_still_work, programs) {
    struct test_run run = test_shell("%s", programs[_i]);
    ck_assert_msg(run.exit_code == 0, "%.3000s", run.err);
}

EMULATOR_TEST(released_flags_and_variables_still_work) {
    struct test_run run = test_shell("bash " API "/command.sh");
    ck_assert_msg(run.exit_code == 0, "%.3000s",
                  run.err + (strlen(run.err) > 3000 ? strlen(run.err) - 3000 : 0));
}

TEST(the_library_exports_the_listed_symbols_under_its_soname) {
    prints_nothing("the exports and symbols.txt differ",
                   "nm -D --defined-only '" BINARY_DIR
                   "/lib/libkjit.so' | awk '$2 == \"T\" {print $3}' | sort | diff - " API "/symbols.txt");
    CONTAINS(test_shell("readelf -d '" BINARY_DIR "/lib/libkjit.so'").out, "soname: [libkjit.so.0]");
}

TEST(the_programs_use_every_symbol) {
    prints_nothing("no program in tests/api calls",
                   "nm -u " BIN "/api_* | awk '{print $2}' | sort -u | comm -13 - " API "/symbols.txt");
}

TEST(the_programs_use_every_macro_and_constant) {
    prints_nothing("no file in tests/api names",
                   "cd '" SOURCE_DIR "/include/kjit'; "
                   "grep -ohP '^#define \\K(kjit|KJIT)_\\w+|KJIT_\\w+(?= = \\d)' *.h *.cuh | grep -vE "
                   "'_(H|CUH|)$|^KJIT_API$' | sort -u | "
                   "while read -r name; do grep -qw \"$name\" " API "/*.c " API
                   "/*.sh || echo \"$name\"; done");
}

TEST(the_script_uses_every_flag_and_variable) {
    prints_nothing(
        "tests/api/command.sh does not use",
        "cd '" SOURCE_DIR "'; { grep -rohP '\\{\"\\K[a-z-]+(?=\", (0|.\\w.), )' tools | sed 's/^/--/'; "
        "grep -rohP '\"\\KKJIT_[A-Z_]+(?=\")' src --include='*.c'; } | sort -u | "
        "while read -r name; do grep -qw -e \"$name\" tests/api/command.sh || echo \"$name\"; done");
}
