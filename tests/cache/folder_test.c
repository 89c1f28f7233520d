// Where the cache is, who may use it, and what happens without one.
#include "cache/fixture.h"

#include <sys/resource.h>
#include <unistd.h>

#define PLAIN(...) DESC(.code = VALUE_IS(1) KERNEL, __VA_ARGS__)
#define WARNING "warning: module module is not cached: "

static unsigned mode_of(const char *path) {
    struct stat info;
    ck_assert_int_eq(stat(path, &info), 0);
    return info.st_mode & 07777;
}

static const char *chosen_folder(const char *named) {
    struct cache_folder folder;
    OK(kjit_cache_folder(fixture_arena(), named, &folder));
    return folder.path ? folder.path : "none";
}

TEST(code_wins_over_the_variables_and_they_over_the_default) {
    ck_assert_int_eq(chdir("/usr"), 0);
    setenv("HOME", "/home", 1);
    setenv("XDG_CACHE_HOME", "/xdg", 1);
    setenv("KJIT_CACHE_DIR", "/cache", 1);
    ck_assert_str_eq(chosen_folder("mine"), "/usr/mine");
    ck_assert_str_eq(chosen_folder(NULL), "/cache");
    setenv("KJIT_CACHE_DIR", "", 1);
    ck_assert_str_eq(chosen_folder(NULL), "/xdg/kjit");
    setenv("XDG_CACHE_HOME", "relative", 1);
    ck_assert_str_eq(chosen_folder(NULL), "/home/.cache/kjit");
    unsetenv("HOME");
    ck_assert_str_eq(chosen_folder(NULL), "none");
}

TEST(default_folder_is_private_and_unused_if_others_can_write_it) {
    unsetenv("KJIT_CACHE_DIR");
    umask(0);
    BUILDS(PLAIN(), 1, "");
    ck_assert_uint_eq(mode_of(".cache/kjit"), 0700);
    FINDS_NOTHING("find .cache -perm /022");
    HITS(PLAIN(), 1);

    ck_assert_int_eq(chmod(".cache/kjit", 0770), 0);
    CONTAINS(miss_reason(PLAIN()), "other users can write it");
    ck_assert_int_eq(chmod(".cache/kjit", 0707), 0);
    BUILDS(PLAIN(), 1, WARNING);
    CONTAINS(test_log(), "other users can write it; chmod it to 700");
    HITS(PLAIN(.cache_dir = ".cache/kjit"), 1);
}

TEST(default_folder_of_another_user_is_unused) {
    unsetenv("KJIT_CACHE_DIR");
    if (geteuid() != 0) {
        // Only root can give a folder away, so look at one that root has.
        FAILS(kjit_cache_open(&(struct cache_folder){"/", true}, false, &(struct cache_root){0}),
              KJIT_ERROR_FILE, "another user owns it");
        return;
    }
    BUILDS(PLAIN(), 1, "");
    ck_assert_int_eq(chown(".cache/kjit", 12345, 12345), 0);
    BUILDS(PLAIN(), 1, WARNING);
    CONTAINS(test_log(), "another user owns it");

    SHELL("rm -r .cache/kjit && chown 12345 .cache");
    BUILDS(PLAIN(), 1, WARNING);
    ck_assert_int_ne(access(".cache/kjit", F_OK), 0);
}

TEST(team_folder_passes_its_permissions_on) {
    SHELL("mkdir -m 2770 team && mkdir -m 1777 public");
    umask(077);
    BUILDS(PLAIN(.cache_dir = "team"), 1, "");
    ck_assert_str_eq(test_shell("find team -printf '%%y %%m\\n' | sort -u").out, "d 2770\nf 660\n");
    BUILDS(PLAIN(.cache_dir = "public"), 1, "");
    FINDS_NOTHING("find public -mindepth 1 -perm /077");
}

TEST(read_only_folder_costs_one_warning_and_still_hits) {
    BUILDS(PLAIN(), 1, "");
    set_age(only_entry(), 3600);
    SHELL("chmod -R a-w cache");
    drop_privileges();
    HITS(PLAIN(), 1);
    BUILDS(DESC(.code = VALUE_IS(2) KERNEL), 2, WARNING);
    CONTAINS(test_log(), "Permission denied");
    BUILDS(PLAIN(.cache_dir = "cache/inner"), 1, WARNING);
    SHELL("chmod -R u+w cache");
}

TEST(no_home_or_a_file_in_the_way_costs_one_warning) {
    test_write("file", "mine");
    BUILDS(PLAIN(.cache_dir = "file"), 1, WARNING);
    ck_assert_str_eq(test_read("file"), "mine");
    unsetenv("KJIT_CACHE_DIR");
    unsetenv("HOME");
    BUILDS(PLAIN(), 1, WARNING "there is no cache folder, since HOME is not set");
}

TEST(limit_on_file_size_costs_one_warning) {
    char padding[300000] = "";
    memset(padding, '\n', sizeof padding - 1);
    const char *code = test_format(VALUE_IS(1) KERNEL "%s", padding);
    ck_assert_int_eq(setrlimit(RLIMIT_FSIZE, &(struct rlimit){200000, 200000}), 0);
    BUILDS(DESC(.code = code), 1, WARNING);
    CONTAINS(test_log(), "ulimit -f");

    kjit_image *image;
    OK(kjit_image_build(DESC(.code = code, .with_source = KJIT_ON), &image));
    FAILS(kjit_image_save(image, "saved.kjit"), KJIT_ERROR_FILE, "ulimit -f");
    kjit_image_free(image);

    // The count of what was stored is a file too.
    ck_assert_int_eq(truncate("cache/" TALLY_FILE, 200000), 0);
    BUILDS(PLAIN(.cache_max_bytes = UINT64_MAX), 1, "");
    HITS(PLAIN(), 1);
}

TEST(name_cannot_reach_outside_the_folder) {
    BUILDS(PLAIN(), 1, "");
    kjit_image *image = open_entry(only_entry());
    const char *const names[] = {"..",        ".",
                                 "../../out", test_format("%s/out", getenv("HOME")),
                                 "a/b",       "",
                                 TALLY_FILE,  "new\nline",
                                 "ünï",       test_format("%0300d", 0)};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        image->recipe.name = names[i];
        store_image("a/b/cache", image, UINT64_MAX);
    }
    kjit_image_free(image);
    ck_assert_uint_eq(entries_in("a/b/cache").count, COUNT_OF(names));
    SHELL("rm -r cache a/b/cache && rmdir a/b a");
    ck_assert_str_eq(test_shell("ls -A").out, "");
}

TEST(module_can_opt_out) {
    BUILDS(PLAIN(.no_cache = KJIT_ON), 1, "building module: the cache is turned off");
    ck_assert_int_ne(access("cache", F_OK), 0);
    setenv("KJIT_NO_CACHE", "1", 1);
    BUILDS(PLAIN(.no_cache = KJIT_OFF), 1, "it is not in the cache");
    BUILDS(PLAIN(.cache_path = "cache"), 1, "the cache is turned off");
    setenv("KJIT_NO_CACHE", "0", 1);
    HITS(PLAIN(), 1);
}

TEST(sizes_are_read_as_people_write_them) {
    static const struct {
        const char *text;
        uint64_t bytes;
    } good[] = {{"0", 0},
                {"123", 123},
                {"123B", 123},
                {"2k", 2048},
                {"500M", 500 << 20},
                {"500 MB", 500 << 20},
                {"1.5GiB", 1536 << 20},
                {"3T", 3ULL << 40}};
    static const char *const bad[] = {"", "G", "-1", "1X", "1GG", "1iB", "1e3", "0x10", "1,5G", "9999999T"};
    uint64_t bytes;
    for (size_t i = 0; i < COUNT_OF(good); i++) {
        OK(kjit_cache_parse_size("it", good[i].text, &bytes));
        ck_assert_uint_eq(bytes, good[i].bytes);
    }
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        FAILS(kjit_cache_parse_size("it", bad[i], &bytes), KJIT_ERROR_ARGUMENT, "like 500M");
    OK(kjit_cache_max_bytes(0, &bytes));
    ck_assert_uint_eq(bytes, 1 << 30);
    setenv("KJIT_CACHE_MAX_SIZE", "2M", 1);
    OK(kjit_cache_max_bytes(0, &bytes));
    ck_assert_uint_eq(bytes, 2 << 20);
    OK(kjit_cache_max_bytes(5, &bytes));
    ck_assert_uint_eq(bytes, 5);
}

TEST(bad_settings_are_refused_by_name) {
    static const char *const variables[][2] = {{"KJIT_NO_CACHE", "yes"},
                                               {"KJIT_NO_COMPILE", "2"},
                                               {"KJIT_CACHE_MAX_SIZE", "lots"},
                                               {"KJIT_CACHE_MAX_SIZE", "0"}};
    kjit_image *image;
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        setenv(variables[i][0], variables[i][1], 1);
        FAILS(kjit_image_build(PLAIN(), &image), KJIT_ERROR_ARGUMENT, variables[i][0]);
        unsetenv(variables[i][0]);
    }
    FAILS(kjit_image_build(PLAIN(.no_compile = (kjit_switch)3), &image), KJIT_ERROR_ARGUMENT, ".no_compile");
    FAILS(kjit_image_build(PLAIN(.reserved = 1), &image), KJIT_ERROR_ARGUMENT, "newer kjit");
    FAILS(kjit_image_build(&(kjit_module_desc){.code = KERNEL}, &image), KJIT_ERROR_ARGUMENT, "set .arch");
    FAILS(kjit_image_build(NULL, &image), KJIT_ERROR_ARGUMENT, "desc is NULL");
    ck_assert_ptr_null(image);
}
