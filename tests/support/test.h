// What every suite uses. Each test runs in its own process, in an empty folder that is also its HOME,
// with KJIT_CACHE_DIR set to "cache" inside it.
#ifndef KJIT_TESTS_TEST_H
#define KJIT_TESTS_TEST_H

#include <kjit/kjit.h>

#include <check.h>
#include <stdbool.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { ON_HOST = 1, ON_EMULATOR = 2, ON_GPU = 4 };

void test_register(const char *suite, const TTest *test, int places, int count);

#define TEST_ON(places, name, count)                                        \
    static void test_##name(int _i);                                        \
    __attribute__((constructor)) static void register_##name(void) {        \
        static const TTest test = {#name, test_##name, __FILE__, __LINE__}; \
        test_register(SUITE, &test, places, count);                         \
    }                                                                       \
    static void test_##name(__attribute__((unused)) int _i)

// Start these in the first column: the build looks for them there.
#define TEST(name) TEST_ON(ON_HOST, name, 1)
#define DEVICE_TEST(name) TEST_ON(ON_EMULATOR | ON_GPU, name, 1)
#define EMULATOR_TEST(name) TEST_ON(ON_EMULATOR, name, 1)
#define GPU_TEST(name) TEST_ON(ON_GPU, name, 1)

// The same, once for each element of `cases`, whose index is `_i`.
#define TEST_EACH(name, cases) TEST_ON(ON_HOST, name, sizeof(cases) / sizeof *(cases))
#define DEVICE_TEST_EACH(name, cases) TEST_ON(ON_EMULATOR | ON_GPU, name, sizeof(cases) / sizeof *(cases))
#define EMULATOR_TEST_EACH(name, cases) TEST_ON(ON_EMULATOR, name, sizeof(cases) / sizeof *(cases))

// Ends a test that cannot run here. Its suite then counts as skipped, unless another of its tests fails.
#define SKIP_UNLESS(condition, need)              \
    do {                                          \
        if (condition) break;                     \
        test_note_skip(need, __FILE__, __LINE__); \
        return;                                   \
    } while (0)

#define OK(...) test_expect_status((__VA_ARGS__), KJIT_OK, "", __FILE__, __LINE__)

// The call fails with `status`, and its message contains `text`.
#define FAILS(call, status, text) test_expect_status((call), status, text, __FILE__, __LINE__)

#define CONTAINS(text, part) test_expect_part(text, part, true, __FILE__, __LINE__)
#define LACKS(text, part) test_expect_part(text, part, false, __FILE__, __LINE__)

// A shell command, such as grep or find, prints nothing. One that cannot read its input prints an error.
#define FINDS_NOTHING(...)                                                                 \
    do {                                                                                   \
        struct test_run found = test_shell(__VA_ARGS__);                                   \
        ck_assert_msg(!*found.out && !*found.err, "%.1000s%.1000s", found.out, found.err); \
    } while (0)

// In place of ck_assert_mem_eq, whose expansion misleads clang's analyzer, and can crash it.
#define SAME_BYTES(got, wanted, size) test_expect_bytes(got, wanted, size, __FILE__, __LINE__)

#define STRINGS(...) ((const char *const[]){__VA_ARGS__, NULL})

void test_fail(const char *file, int line, const char *format, ...)
    __attribute__((noreturn, format(printf, 3, 4)));
void test_note_skip(const char *need, const char *file, int line);
void test_expect_bytes(const void *got, const void *wanted, size_t size, const char *file, int line);
void test_expect_part(const char *text, const char *part, bool wanted, const char *file, int line);

static inline void test_expect_status(kjit_status got, kjit_status wanted, const char *text, const char *file,
                                      int line) {
    if (got != wanted)
        test_fail(file, line, "got %s, not %s: %s", kjit_status_name(got), kjit_status_name(wanted),
                  got == KJIT_OK ? "" : kjit_last_error());
    test_expect_part(kjit_last_error(), text, true, file, line);
}

// The strings that these return last until the test ends. Each fails the test if it cannot do its job.
const char *test_format(const char *format, ...) __attribute__((format(printf, 1, 2)));
const char *test_read(const char *path);
void test_write(const char *path, const char *text); // Makes the folders too.
void test_write_bytes(const char *path, const void *data, size_t size);

struct test_run {
    int exit_code; // 128 and the signal's number, if one ended it.
    const char *out, *err;
};

// Runs a shell command, with the kjit command of this build first on the PATH.
struct test_run test_shell(const char *format, ...) __attribute__((format(printf, 1, 2)));

// From now on keeps the log, one line a message, for test_log.
void test_capture_log(void);
const char *test_log(void);

// CUDA 12's wheels have none. The suites in compile/nvcc are then skipped whole.
bool test_has_nvcc(void);

// The device that this run is for. It is opened on first use and closed after the test.
kjit_device *test_device(void);

// For the runner.
#define SKIP_MARK "skipped" // A file in the run's folder.
void test_begin(void);
void test_end(void);
void test_close_device(void);

#ifdef __cplusplus
}
#endif

#endif
