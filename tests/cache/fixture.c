// Builds modules through a cache, and checks whether each was a hit.
#include "cache/fixture.h"

#include "base/os/file.h"
#include "cache/cache.h"

#include <linux/capability.h>
#include <sys/syscall.h>
#include <unistd.h>

struct arena *fixture_arena(void) {
    // Still reachable at exit, so no leak.
    static struct arena arena;
    return &arena;
}

int value_in(const kjit_image *image) {
    const char *constant = strstr(kjit_image_describe(image)->ptx, " 700");
    return constant ? (int)strtol(constant, NULL, 10) - 7000000 : -1;
}

int count_of(const char *text, const char *part) {
    int count = 0;
    for (; (text = strstr(text, part)); text++) count++;
    return count;
}

void expect_load(const kjit_module_desc *desc, kjit_origin origin, int value, const char *reason,
                 const char *file, int line) {
    kjit_image *image;
    test_capture_log();
    test_expect_status(kjit_image_build(desc, &image), KJIT_OK, "", file, line);
    const char *log = test_log();
    if (kjit_image_describe(image)->origin != origin || value_in(image) != value)
        test_fail(file, line, "got VALUE %d, not %d, or the wrong origin: %s", value_in(image), value, log);
    test_expect_part(log, reason, true, file, line);
    int warnings = count_of(reason, "warning: ");
    if (count_of(log, "\n") != 1 + warnings || count_of(log, "warning: ") != warnings)
        test_fail(file, line, "the log has other lines too: %s", log);
    kjit_image_free(image);
}

const char *miss_reason(const kjit_module_desc *desc) {
    struct load_request request;
    struct obtain_report report;
    test_capture_log();
    OK(kjit_load_request_make(fixture_arena(), desc, (struct arch){0}, &request));
    OK(kjit_obtain_reporting(fixture_arena(), &request, &report, NULL));
    return report.missed ? report.missed : "hit";
}

entry_vector entries_in(const char *folder) {
    entry_vector entries = {0};
    OK(kjit_cache_list(fixture_arena(), &(struct cache_folder){.path = folder}, &entries));
    for (size_t i = 0; i < entries.count; i++)
        entries.items[i].path = test_format("%s/%s", folder, entries.items[i].path);
    return entries;
}

const char *only_entry(void) {
    entry_vector entries = entries_in("cache");
    ck_assert_uint_eq(entries.count, 1);
    return entries.items[0].path;
}

struct bytes read_bytes(const char *path) {
    struct bytes contents;
    OK(kjit_file_read(fixture_arena(), AT_FDCWD, path, MAX_IMAGE_BYTES, &contents, NULL));
    return contents;
}

void set_age(const char *path, time_t seconds) {
    struct timespec then = {.tv_sec = time(NULL) - seconds};
    ck_assert_int_eq(utimensat(AT_FDCWD, path, (struct timespec[]){then, then}, 0), 0);
}

const char *files_in(const char *folder) {
    return test_shell("cd '%s' && find . ! -type d | LC_ALL=C sort", folder).out;
}

kjit_image *open_entry(const char *path) {
    kjit_image *image;
    OK(kjit_image_read(AT_FDCWD, path, &(struct image_source){0}, &image));
    return image;
}

const char *store_image(const char *folder, const kjit_image *image, uint64_t max_bytes) {
    struct query query = {.arena = fixture_arena(), .recipe = &image->recipe, .arch = image->arch};
    struct claim claim;
    char path[CACHE_PATH_SIZE];
    OK(kjit_query_prepare(&query));
    OK(kjit_claim_begin(&query, &(struct cache_folder){.path = folder}, &claim));
    OK(kjit_claim_store(&claim, image, max_bytes, path));
    kjit_claim_end(&claim);
    return test_format("%s/%s", folder, path);
}

void drop_privileges(void) {
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};
    ck_assert_int_eq(syscall(SYS_capset, &header, none), 0);
}
