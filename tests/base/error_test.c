// Each thread's last error, the names of statuses, and the log.
#include "support/test.h"

#include "base/log.h"
#include "base/settings.h"

#include <pthread.h>

TEST(long_message_is_whole_and_can_be_added_to) {
    const char *log = test_format("%0100000d", 7);
    kjit_set_error("%s", log);
    kjit_set_error("before: %s", kjit_last_error());
    ck_assert(strcmp(kjit_last_error(), test_format("before: %s", log)) == 0);
    kjit_set_error("%.6s!", kjit_last_error());
    ck_assert_str_eq(kjit_last_error(), "before!");
}

static const int LENGTHS[] = {1, SHORT_MESSAGE_SIZE - 1, SHORT_MESSAGE_SIZE, 100000};

static void fail_twice(int length) {
    CLEAN_UP(kjit_set_error("%0*d", length, 3));
    kjit_set_error("%0*d", length, 2);
    ck_assert_uint_eq(strlen(kjit_last_error()), length);
}

TEST_EACH(clean_up_keeps_the_message_whole, LENGTHS) {
    const char *first = test_format("%0*d", LENGTHS[_i], 1);
    kjit_set_error("%s", first);
    for (size_t i = 0; i < sizeof LENGTHS / sizeof *LENGTHS; i++) {
        CLEAN_UP(fail_twice(LENGTHS[i]));
        ck_assert(strcmp(kjit_last_error(), first) == 0);
    }
}

// Each of these waits for the device, and so meets its fault again.
EMULATOR_TEST(freeing_keeps_the_message) {
    kjit_device *device;
    kjit_module *module;
    kjit_stream *stream;
    kjit_matrix *matrix;
    float *x;
    OK(kjit_device_open(NULL, &device));
    OK(kjit_stream_create(device, &stream));
    OK(kjit_matrix_create(device, float, 2, 2, &matrix));
    OK(kjit_matrix_device(matrix, KJIT_READ, &x));
    OK(module_load_or_build(device, &(kjit_module_desc){.code = "__global__ void k() { __trap(); }"},
                            &module));
    OK(kjit_launch(module, "k", KJIT_CONFIG(.threads = {1})));
    FAILS(kjit_synchronize(device), KJIT_ERROR_CONTEXT_LOST, "trap");
    kjit_set_error("mine");
    kjit_matrix_destroy(matrix);
    kjit_stream_destroy(stream);
    kjit_module_unload(module);
    ck_assert_str_eq(kjit_last_error(), "mine");
    kjit_device_close(device);
}

static void *fail_elsewhere(void *was_empty) {
    *(bool *)was_empty = !*kjit_last_error();
    kjit_set_error("%01000d", 1);
    return NULL;
}

TEST(each_thread_has_its_own_message) {
    kjit_set_error("mine");
    pthread_t thread;
    bool was_empty = false;
    ck_assert_int_eq(pthread_create(&thread, NULL, fail_elsewhere, &was_empty), 0);
    pthread_join(thread, NULL);
    ck_assert(was_empty);
    ck_assert_str_eq(kjit_last_error(), "mine");
}

TEST(the_version_is_also_numbers) {
#if KJIT_VERSION_MAJOR == 0 && KJIT_VERSION_MINOR < 3
#error "the preprocessor cannot test the version"
#endif
    ck_assert_str_eq(kjit_version(),
                     test_format("%d.%d.%d", KJIT_VERSION_MAJOR, KJIT_VERSION_MINOR, KJIT_VERSION_PATCH));
}

TEST(log_level_in_code_wins_over_the_variable) {
    test_capture_log();
    kjit_log(KJIT_LOG_DEFAULT, KJIT_LOG_WARNING, "a");
    kjit_log(KJIT_LOG_DEFAULT, KJIT_LOG_INFO, "b");
    setenv("KJIT_LOG", "INFO", 1);
    kjit_log(KJIT_LOG_DEFAULT, KJIT_LOG_INFO, "c");
    kjit_log(KJIT_LOG_OFF, KJIT_LOG_WARNING, "d");
    ck_assert_str_eq(test_log(), "warning: a\nc\n");
    kjit_log_level level;
    setenv("KJIT_LOG", "loud", 1);
    FAILS(kjit_log_resolve(KJIT_LOG_DEFAULT, &level), KJIT_ERROR_ARGUMENT, "KJIT_LOG is \"loud\"");
}

TEST(options_from_another_release_are_resized) {
    int ours[2], older[1] = {5}, newer[3] = {1, 2, 0};
    OK(kjit_copy_options("t", ours, sizeof ours, newer, sizeof newer));
    ck_assert_int_eq(ours[1], 2);
    OK(kjit_copy_options("t", ours, sizeof ours, older, sizeof older));
    ck_assert(ours[0] == 5 && ours[1] == 0);
    newer[2] = 1;
    FAILS(kjit_copy_options("t", ours, sizeof ours, newer, sizeof newer), KJIT_ERROR_ARGUMENT,
          "use a newer kjit");
}
