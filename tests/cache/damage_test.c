// A bad entry is a miss, and damage is replaced. image/format tries each byte.
#include "cache/fixture.h"

#include <sys/resource.h>
#include <unistd.h>

#define PLAIN DESC(.code = VALUE_IS(1) KERNEL)

static void expect_replaced(const char *entry, const char *reason) {
    CONTAINS(miss_reason(PLAIN), reason);
    ck_assert_msg(access(entry, F_OK) == 0, "a dry run removed the entry");
    BUILDS(PLAIN, 1, reason);
    ck_assert_str_eq(only_entry(), entry);
    HITS(PLAIN, 1);
}

TEST(empty_truncated_or_flipped_entry_is_replaced) {
    BUILDS(PLAIN, 1, "");
    const char *entry = only_entry();
    struct bytes good = read_bytes(entry);
    test_write(entry, "");
    expect_replaced(entry, "is damaged: it is empty");
    test_write_bytes(entry, good.data, good.size - 1);
    expect_replaced(entry, "is damaged: it has");
    ((char *)good.data)[good.size / 2] ^= 4;
    test_write_bytes(entry, good.data, good.size);
    expect_replaced(entry, "is damaged: its checksum");
}

TEST(pipe_in_an_entrys_place_does_not_block) {
    BUILDS(PLAIN, 1, "");
    const char *entry = only_entry();
    SHELL("rm %s && mkfifo %s", entry, entry);
    expect_replaced(entry, "it is a pipe");
}

TEST(entry_of_another_recipe_or_architecture_is_not_served) {
    BUILDS(PLAIN, 1, "");
    const char *entry = only_entry();
    BUILDS(DESC(.code = VALUE_IS(2) KERNEL, .cache_dir = "other"), 2, "");
    SHELL("cp %s %s", entries_in("other").items[0].path, entry);
    expect_replaced(entry, "does not belong");

    kjit_image *image = open_entry(entry);
    image->arch.major = 9;
    OK(kjit_image_save(image, entry));
    kjit_image_free(image);
    expect_replaced(entry, "does not belong");
}

TEST(damage_under_another_name_is_removed_and_a_future_format_is_left) {
    BUILDS(PLAIN, 1, "");
    const char *entry = only_entry();
    struct bytes contents = read_bytes(entry);
    int stem = (int)(strrchr(entry, '-') - entry);
    const char *damaged = test_format("%.*s-%032d.kjit", stem, entry, 1);
    const char *future = test_format("%.*s-%032d.kjit", stem, entry, 2);
    ((char *)contents.data)[IMAGE_VERSION_AT]++;
    test_write_bytes(damaged, contents.data, contents.size);
    set_age(damaged, 10);
    kjit_image_sign((char *)contents.data, contents.size);
    test_write_bytes(future, contents.data, contents.size);
    ck_assert_int_eq(unlink(entry), 0);

    BUILDS(PLAIN, 1, "has a format that is newer than kjit");
    ck_assert_int_ne(access(damaged, F_OK), 0);
    ck_assert_int_eq(access(future, F_OK), 0);
    HITS(PLAIN, 1);
}

TEST(verify_tells_damage_from_a_future_format) {
    BUILDS(PLAIN, 1, "");
    struct cache_folder folder = {.path = "cache"};
    struct cache_entry entry = entries_in("cache").items[0];
    const char *path = entry.path;
    entry.path += strlen("cache/");
    kjit_image *image;
    bool damaged;
    OK(kjit_cache_verify(&folder, &entry, &image, &damaged));
    ck_assert_int_eq(value_in(image), 1);
    kjit_image_free(image);

    struct bytes contents = read_bytes(path);
    ((char *)contents.data)[IMAGE_VERSION_AT]++;
    test_write_bytes(path, contents.data, contents.size);
    FAILS(kjit_cache_verify(&folder, &entry, &image, &damaged), KJIT_ERROR_FILE, "checksum");
    ck_assert(damaged);
    kjit_image_sign((char *)contents.data, contents.size);
    test_write_bytes(path, contents.data, contents.size);
    FAILS(kjit_cache_verify(&folder, &entry, &image, &damaged), KJIT_ERROR_FILE, "newer");
    ck_assert(!damaged);

    OK(kjit_cache_remove(&folder, &entry));
    ck_assert_int_ne(access("cache/module", F_OK), 0);
}

// As `ulimit -v` does, with 32 MiB to spare. AddressSanitizer cannot work under such a limit.
static void limit_memory(void) {
#ifndef KJIT_SANITIZE
    long pages = strtol(test_shell("cat /proc/%d/statm", (int)getpid()).out, NULL, 10);
    struct rlimit limit;
    ck_assert_int_eq(getrlimit(RLIMIT_AS, &limit), 0);
    limit.rlim_cur = (rlim_t)(pages * getpagesize()) + (32 << 20);
    ck_assert_int_eq(setrlimit(RLIMIT_AS, &limit), 0);
#endif
}

TEST(absurd_sources_are_refused_within_little_memory) {
    SHELL("truncate -s 67108865 big.cu && truncate -s 8G huge.cu && mkdir folder.cu && mkfifo pipe.cu");
    static const char *const cases[][2] = {
        {"big.cu", "over the limit of 64 MiB"}, {"huge.cu", "over the limit of 64 MiB"},
        {"folder.cu", "it is a folder"},        {"pipe.cu", "it is a pipe"},
        {"/dev/zero", "it is a device"},
    };
    limit_memory();
    kjit_image *image;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        FAILS(kjit_image_build(DESC(.path = cases[i][0]), &image), KJIT_ERROR_FILE, cases[i][1]);
}

TEST(absurd_string_is_refused_within_little_memory) {
    size_t size = ((size_t)64 << 20) + 1;
    char *code = calloc(size + 1, 1);
    ck_assert_ptr_nonnull(code);
    memset(code, ' ', size);
    limit_memory();
    kjit_image *image;
    FAILS(kjit_image_build(DESC(.code = code), &image), KJIT_ERROR_ARGUMENT, "64 MiB");
    free(code);
}

TEST(absurd_entries_are_refused_within_little_memory) {
    BUILDS(PLAIN, 1, "");
    const char *entry = only_entry();
    struct bytes contents = read_bytes(entry);
    limit_memory();
    ck_assert_int_eq(truncate(entry, 900 << 20), 0);
    CONTAINS(miss_reason(PLAIN), "is damaged: it has 943718400 bytes");

    uint64_t claim = UINT64_C(1) << 33;
    memcpy((char *)contents.data + IMAGE_SIZE_AT, &claim, sizeof claim);
    test_write_bytes(entry, contents.data, contents.size);
    CONTAINS(miss_reason(PLAIN), "claims 8589934592");
    ck_assert_int_eq(truncate(entry, (off_t)claim), 0);
    CONTAINS(miss_reason(PLAIN), "over the limit of 1 GiB");
}
