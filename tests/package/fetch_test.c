#include "support/test.h"

EMULATOR_TEST(fetch_content_builds_kjit_from_a_git_url) {
    // A repository of the tree as it stands, since the checkout may have changes or be no repository.
    struct test_run run =
        test_shell("set -e; from='%s'; mkdir repo; for part in CMakeLists.txt cmake include src modules "
                   "tools; do cp -r \"$from/$part\" repo; done\n"
                   "(cd repo; git init -qb main; git add .; git -c user.name=test -c "
                   "user.email=test@example.com commit -qm tree)\n"
                   "cp \"$from/examples/scale.c\" \"$from/tests/package/consumer/CMakeLists.txt\" .\n"
                   "cmake -S . -B b -G Ninja -DKJIT_GIT_URL=\"file://$PWD/repo\" >&2; cmake --build b "
                   "--target scale >log; b/scale",
                   SOURCE_DIR);
    ck_assert_msg(run.exit_code == 0, "%.3000s", run.err);
    ck_assert_str_eq(run.out, "2.5 5 7.5 10\n");
}
