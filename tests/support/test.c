// Each test's own folder, and the helpers for files, commands and the log.
#include "support/test.h"

#include "base/buffer.h"
#include "base/os/file.h"

#include <pthread.h>
#include <stdarg.h>
#include <sys/wait.h>
#include <unistd.h>

static struct arena arena;
static struct buffer log_lines;
static pthread_mutex_t log_lock = PTHREAD_MUTEX_INITIALIZER; // kjit's own threads log too.
static char folder[4096];

void test_fail(const char *file, int line, const char *format, ...) {
    char message[3500];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    _ck_assert_failed(file, line, "", "%s", message);
    abort();
}

void test_expect_part(const char *text, const char *part, bool wanted, const char *file, int line) {
    if (!text) test_fail(file, line, "the text is NULL");
    if ((strstr(text, part) != NULL) != wanted)
        test_fail(file, line, "\"%s\" is %s: %s", part, wanted ? "not in" : "in", text);
}

void test_expect_bytes(const void *got, const void *wanted, size_t size, const char *file, int line) {
    const unsigned char *a = got, *b = wanted;
    for (size_t i = 0; i < size; i++)
        if (a[i] != b[i]) test_fail(file, line, "byte %zu of %zu is %#x, not %#x", i, size, a[i], b[i]);
}

static const char *format_list(const char *format, va_list args) {
    char *text;
    ck_assert_int_ge(vasprintf(&text, format, args), 0);
    const char *kept = kjit_arena_string(&arena, text);
    free(text);
    ck_assert_ptr_nonnull(kept);
    return kept;
}

const char *test_format(const char *format, ...) {
    va_list args;
    va_start(args, format);
    const char *text = format_list(format, args);
    va_end(args);
    return text;
}

const char *test_read(const char *path) {
    struct bytes contents;
    OK(kjit_file_read(&arena, AT_FDCWD, path, SIZE_MAX / 4, &contents, NULL));
    return contents.data;
}

void test_write_bytes(const char *path, const void *data, size_t size) {
    for (const char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/'))
        mkdir(test_format("%.*s", (int)(slash - path), path), 0755);
    FILE *file = fopen(path, "wb");
    ck_assert_msg(file != NULL, "cannot write %s", path);
    ck_assert_uint_eq(fwrite(data, 1, size, file), size);
    ck_assert_int_eq(fclose(file), 0);
}

void test_write(const char *path, const char *text) {
    test_write_bytes(path, text, strlen(text));
}

struct test_run test_shell(const char *format, ...) {
    va_list args;
    va_start(args, format);
    const char *command = format_list(format, args);
    va_end(args);
    const char *out = test_format("%s.out", folder), *err = test_format("%s.err", folder);
    int status = system(
        test_format("PATH='%s/bin':$PATH; (%s\n) </dev/null >'%s' 2>'%s'", BINARY_DIR, command, out, err));
    int code = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    return (struct test_run){code, test_read(out), test_read(err)};
}

static void keep_line(kjit_log_level level, const char *message, void *user) {
    pthread_mutex_lock(&log_lock);
    kjit_buffer_format(user, "%s%s\n", level == KJIT_LOG_WARNING ? "warning: " : "", message);
    pthread_mutex_unlock(&log_lock);
}

void test_capture_log(void) {
    kjit_buffer_free(&log_lines);
    kjit_set_log_callback(keep_line, &log_lines);
}

const char *test_log(void) {
    pthread_mutex_lock(&log_lock);
    const char *lines = test_format("%s", kjit_buffer_string(&log_lines));
    pthread_mutex_unlock(&log_lock);
    return lines;
}

void test_note_skip(const char *need, const char *file, int line) {
    fprintf(stderr, "%s:%d: skipped, since it needs %s\n", file, line, need);
    test_write(test_format("%s/" SKIP_MARK, getenv("KJIT_TESTS_FOLDER")), "");
}

void test_begin(void) {
    snprintf(folder, sizeof folder, "%s/XXXXXX", getenv("KJIT_TESTS_FOLDER"));
    ck_assert_ptr_nonnull(mkdtemp(folder));
    ck_assert_int_eq(chdir(folder), 0);
    setenv("HOME", folder, 1);
    setenv("KJIT_CACHE_DIR", test_format("%s/cache", folder), 1);
}

void test_end(void) {
    test_close_device();
    kjit_set_log_callback(NULL, NULL);
    kjit_buffer_free(&log_lines);
    kjit_arena_free(&arena);
}
