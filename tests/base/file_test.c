// Reading and replacing whole files, and what is refused.
#include "support/test.h"

#include "base/hash.h"
#include "base/os/file.h"

TEST(only_a_regular_file_within_the_limit_is_read) {
    struct arena arena = {0};
    struct bytes out;
    test_write("d/five", "12345");
    ck_assert_int_eq(mkfifo("pipe", 0600), 0);
    OK(kjit_file_read(&arena, AT_FDCWD, "d/five", 5, &out, NULL));
    ck_assert_str_eq(out.data, "12345");
    FAILS(kjit_file_read(&arena, AT_FDCWD, "d/five", 4, &out, NULL), KJIT_ERROR_FILE, "over the limit");
    FAILS(kjit_file_read(&arena, AT_FDCWD, "d", 9, &out, NULL), KJIT_ERROR_FILE, "a folder");
    FAILS(kjit_file_read(&arena, AT_FDCWD, "pipe", 9, &out, NULL), KJIT_ERROR_FILE, "a pipe");
    FAILS(kjit_file_read(&arena, AT_FDCWD, "/dev/zero", 9, &out, NULL), KJIT_ERROR_FILE, "a device");
    FAILS(kjit_file_read(&arena, AT_FDCWD, "gone", 9, &out, NULL), KJIT_ERROR_NOT_FOUND, "cannot read gone");
    kjit_arena_free(&arena);
}

TEST(replace_leaves_no_temporary_file) {
    test_write("d/a", "old");
    test_write("d/folder/x", "");
    OK(kjit_file_replace(AT_FDCWD, "d/a", (struct bytes){"new", 3}, 0644));
    FAILS(kjit_file_replace(AT_FDCWD, "d/folder", (struct bytes){"new", 3}, 0644), KJIT_ERROR_FILE,
          "d/folder");
    ck_assert_str_eq(test_read("d/a"), "new");
    ck_assert_str_eq(test_shell("ls -A d").out, "a\nfolder\n");
}

TEST(digest_is_xxh3_128) {
    char text[DIGEST_TEXT_SIZE];
    kjit_digest_text(kjit_digest("", 0), text);
    ck_assert_str_eq(text, "99aa06d3014798d86001c324468d497f");
}
