// What compiles leave in temporary folders.
#include "base/os/scratch.h"
#include "compile/compiled.h"

#include <unistd.h>

static bool exists(const char *path) {
    return access(path, F_OK) == 0;
}

TEST(what_a_killed_compile_left_goes_after_a_day) {
    test_write("tmp/kjit-scratch-oldest/headers.pch", "");
    test_write("tmp/kjit-scratch-recent/headers.pch", "");
    test_write("tmp/kjit-backup/file", "");
    const char *age = "cd tmp && ln -s kjit-backup kjit-scratch-linked && touch -h -d '2 days ago' * && "
                      "touch -d '1 hour ago' kjit-scratch-recent";
    ck_assert_int_eq(test_shell("%s", age).exit_code, 0);
    char here[4096];
    setenv("TMPDIR", test_format("%s/tmp", getcwd(here, sizeof here)), 1);
    struct arena arena = {0};
    struct scratch scratch = {0};
    OK(kjit_scratch_make(&arena, &scratch));
    kjit_scratch_remove(&scratch);
    kjit_arena_free(&arena);
    ck_assert_str_eq(test_shell("ls tmp").out, "kjit-backup\nkjit-scratch-linked\nkjit-scratch-recent\n");
    ck_assert(exists("tmp/kjit-backup/file"));
}

static const struct recipe *shown_recipe(const char *name) {
    const char *code = test_format("// %s %d", name, getpid());
    return test_request(DESC(.code = code, .options = STRINGS("-lineinfo"))).recipe;
}

TEST(texts_for_debuggers_go_after_a_week_without_a_load) {
    const struct recipe *recipes[] = {shown_recipe("unused"), shown_recipe("used"), shown_recipe("new")};
    char folders[3][DEBUG_FOLDER_SIZE];
    for (int i = 0; i < 3; i++) ck_assert(kjit_debug_sources_folder(recipes[i], folders[i]));
    const char *old = test_format("%s %s", folders[0], folders[1]);
    ck_assert_int_eq(test_shell("umask 077 && mkdir -p %s && touch -d '8 days ago' %s", old, old).exit_code,
                     0);
    kjit_debug_sources_write(recipes[1]);
    kjit_debug_sources_write(recipes[2]);
    ck_assert(!exists(folders[0]) && exists(folders[1]) && exists(folders[2]));
    ck_assert_int_eq(test_shell("rm -r %s %s", folders[1], folders[2]).exit_code, 0);
}
