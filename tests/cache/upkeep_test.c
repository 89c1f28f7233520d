// The cap on the cache's size, and cleaning.
#include "cache/fixture.h"

#include <unistd.h>

static const struct cache_folder folder = {.path = "cache"};

// Entries are made from a stored one, which needs no compiler.
static const char *store_named(const char *name, time_t age, uint64_t max_bytes) {
    kjit_image *image = open_entry(SOURCE_DIR "/tests/image/format-1.kjit");
    image->recipe.name = name;
    const char *path = store_image("cache", image, max_bytes);
    kjit_image_free(image);
    set_age(path, age);
    return path;
}

static uint64_t total_bytes(void) {
    entry_vector entries = entries_in("cache");
    uint64_t total = 0;
    for (size_t i = 0; i < entries.count; i++) total += entries.items[i].size;
    return total;
}

static bool exists(const char *path) {
    return access(path, F_OK) == 0;
}

TEST(stays_under_its_cap_by_occasional_sweeps_of_the_least_recently_used) {
    enum { FITTING = 64, STORES = 200 };
    const char *favourite = store_named("m---", 0, UINT64_MAX), *paths[STORES];
    uint64_t size = total_bytes(), cap = FITTING * size, before = size;
    int sweeps = 0;
    for (int i = 0; i < STORES; i++) {
        paths[i] = store_named(test_format("m%03d", i), 10000 - i, cap);
        uint64_t now = total_bytes();
        ck_assert_uint_le(now, cap);
        sweeps += now <= before;
        before = now;
    }
    ck_assert_int_gt(sweeps, 0);
    ck_assert_int_lt(sweeps, STORES / 5);
    ck_assert(exists(favourite));
    for (int i = 0; i < STORES - FITTING; i++) ck_assert(!exists(paths[i]));
    for (int i = STORES - FITTING * 3 / 4; i < STORES; i++) ck_assert(exists(paths[i]));
    ck_assert(!exists("cache/m000"));
}

TEST(load_applies_the_cap) {
    const char *old = store_named("old", 100, UINT64_MAX);
    setenv("KJIT_CACHE_MAX_SIZE", test_format("%d", (int)total_bytes()), 1);
    BUILDS(DESC(.code = VALUE_IS(1) KERNEL), 1, "");
    ck_assert(!exists(old));
    HITS(DESC(.code = VALUE_IS(1) KERNEL), 1);
    BUILDS(DESC(.code = VALUE_IS(2) KERNEL, .cache_max_bytes = 100), 2,
           "warning: module module is not cached");
    CONTAINS(test_log(), "over the cache's cap of 100");
    HITS(DESC(.code = VALUE_IS(1) KERNEL), 1);
}

TEST(keeps_a_few_states_for_each_architecture) {
    kjit_image *image = open_entry(SOURCE_DIR "/tests/image/format-1.kjit");
    const char *other_arch = store_image("cache", image, UINT64_MAX), *paths[7];
    set_age(other_arch, 1000);
    image->arch.major++;
    for (int i = 0; i < 7; i++) {
        image->toolchain.compiler.low++;
        set_age(paths[i] = store_image("cache", image, UINT64_MAX), 100 - i);
    }
    for (int i = 0; i < 7; i++) ck_assert_int_eq(exists(paths[i]), i >= 3);
    ck_assert(exists(other_arch));
    kjit_image_free(image);
}

TEST(prunes_by_age_and_by_size) {
    const char *a = store_named("a", 300, UINT64_MAX), *b = store_named("b", 100, UINT64_MAX);
    const char *c = store_named("c", 200, UINT64_MAX);
    uint64_t size = total_bytes() / 3;
    struct prune_result result;
    OK(kjit_cache_prune(&folder, UINT64_MAX, time(NULL) - 250, &result));
    ck_assert(!exists(a) && exists(b) && exists(c));
    ck_assert(result.removed == 1 && result.removed_bytes == size && result.kept == 2 &&
              result.kept_bytes == 2 * size);
    OK(kjit_cache_prune(&folder, 2 * size - 1, 0, &result));
    ck_assert(exists(b) && !exists(c));
}

TEST(clearing_removes_only_kjits_own_files) {
    const char *entry = store_named("blur", 0, UINT64_MAX), *file = strrchr(entry, '/') + 1;
    const char *entry_folder = test_format("%.*s", (int)(file - 1 - entry), entry),
               *key = strrchr(entry_folder, '/') + 1;
    const char *const others[] = {
        "cache/README.md",
        "cache/saved.kjit",
        "cache/blur/notes.txt",
        test_format("cache/photos/2020/%s", file),
        test_format("%s/mine.kjit", entry_folder),
        test_format("%s/my.lock", entry_folder),
        test_format("%s.bak", entry),
        test_format("outside/%s/%s", key, file),
    };
    for (size_t i = 0; i < COUNT_OF(others); i++) test_write(others[i], "mine");
    SHELL(
        "mkdir cache/empty cache/inner && ln -s ../outside cache/link && ln -s ../../outside/%s cache/inner",
        key);
    ck_assert_str_eq(only_entry(), entry);

    struct prune_result result;
    OK(kjit_cache_prune(&folder, 0, 0, &result));
    ck_assert(result.removed == 1 && !exists(entry) && !exists("cache/" TALLY_FILE) && exists("cache/empty"));
    for (size_t i = 0; i < COUNT_OF(others); i++) ck_assert_str_eq(test_read(others[i]), "mine");
}

TEST(clearing_goes_on_past_what_it_cannot_remove) {
    const char *stuck = store_named("a", 0, UINT64_MAX), *other = store_named("b", 10, UINT64_MAX);
    SHELL("chmod a-w cache/a/*");
    drop_privileges();
    struct prune_result result;
    FAILS(kjit_cache_prune(&folder, 0, 0, &result), KJIT_ERROR_FILE, "Permission denied");
    ck_assert(exists(stuck) && !exists(other) && result.kept == 1);
    SHELL("chmod u+w cache/a/*");
}

TEST(missing_folder_is_an_empty_cache) {
    struct prune_result result;
    ck_assert_uint_eq(entries_in("cache").count, 0);
    OK(kjit_cache_prune(&folder, 0, 0, &result));
    ck_assert(!exists("cache"));
}
