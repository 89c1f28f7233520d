// kjit inside a plugin that is loaded and unloaded.
#include "support/test.h"

static const char *const linkages[] = {"-lkjit", "-l:libkjit.a -lm"};

DEVICE_TEST_EACH(a_plugin_is_loaded_and_unloaded_twice, linkages) {
    struct test_run run = test_shell("set -e; s='%s'; lib='%s/lib'\n"
                                     "cc -shared -fPIC -I\"$s/include\" \"$s/tests/package/plugin/plugin.c\" "
                                     "-L\"$lib\" -Wl,-rpath,\"$lib\" %s -o plugin.so\n"
                                     "cc \"$s/tests/package/plugin/host.c\" -pthread -ldl -o host\n"
                                     "./host ./plugin.so",
                                     SOURCE_DIR, BINARY_DIR, linkages[_i]);
    ck_assert_msg(run.exit_code == 0, "exit %d: %.3000s", run.exit_code, run.err);
    ck_assert_str_eq(run.out, "42 unloaded\n42 unloaded\n");
}
