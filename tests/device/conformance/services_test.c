// Runs services.cu: what the driver gives a kernel, such as printf and malloc.
#include "device/conformance/checks.h"

#include <fcntl.h>
#include <unistd.h>

// Sends `stream` to a file until end_capture, which gives what was written.
static int begin_capture(FILE *stream) {
    fflush(stream);
    int saved = dup(fileno(stream)), file = open("captured", O_WRONLY | O_CREAT | O_TRUNC, 0644);
    ck_assert(saved >= 0 && file >= 0 && dup2(file, fileno(stream)) >= 0);
    close(file);
    return saved;
}

static const char *end_capture(FILE *stream, int saved) {
    fflush(stream);
    ck_assert_int_ge(dup2(saved, fileno(stream)), 0);
    close(saved);
    return test_read("captured");
}

static void check_formats(kjit_module *module) {
    int returned[2], *out;
    OK(kjit_alloc(test_device(), &out, 2));
    int saved = begin_capture(stdout);
    OK(kjit_launch(module, "print_formats", KJIT_CONFIG(.grid = {1}, .block = {1}), 42, 1234.5678, out));
    OK(kjit_synchronize(test_device()));
    const char *text = end_capture(stdout, saved);
    ck_assert_str_eq(text, "-42    42|42   |00042 +42 4294967254 2a 0X2A 52 k\n"
                           "-42 -5000000000 -4611686018427387904 18446744073709551615 abcdef012345\n"
                           "1234.567800 1234.57  -1234.568 1.234568e+03 1.23457E-07 1.23457e+06 0x1.8p-1\n"
                           "from a global,       ab|cd      |tru yes\n"
                           "a1099511627776b0.500000 100%\n"
                           "nothing to format\n");
    // On a device, printf returns the number of arguments.
    OK(kjit_copy(test_device(), returned, out, 2));
    ck_assert_int_eq(returned[0], 10);
    ck_assert_int_eq(returned[1], 0);
}

static void check_each_thread_prints_once(kjit_module *module) {
    int saved = begin_capture(stdout);
    OK(kjit_launch(module, "print_from_some_threads", KJIT_CONFIG(.grid = {BLOCKS}, .block = {BLOCK})));
    OK(kjit_synchronize(test_device()));
    const char *text = end_capture(stdout, saved);
    size_t length = 0;
    for (int i = 7; i < THREADS; i += 50) {
        const char *line = test_format("<%d of %d>\n", i % BLOCK, i / BLOCK);
        CONTAINS(text, line);
        length += strlen(line);
    }
    ck_assert_uint_eq(strlen(text), length);
}

// Launches a kernel that must stop the device. Gives what a GPU printed and the error's message.
static const char *fault_of(kjit_module *module, const char *kernel, int argument) {
    int saved = begin_capture(stderr);
    kjit_status status =
        kjit_launch(module, kernel, KJIT_CONFIG(.grid = {BLOCKS}, .block = {BLOCK}), argument);
    if (status == KJIT_OK) status = kjit_synchronize(test_device());
    const char *printed = end_capture(stderr, saved);
    FAILS(status, KJIT_ERROR_CONTEXT_LOST, "");
    return test_format("%s%s", printed, kjit_last_error());
}

EXPECT(own_heap_blocks, (1 + x % 9) * x + (1 + x % 9) * (x % 9) / 2)
EXPECT(keep_on_the_heap, x)
EXPECT(take_from_the_heap, input((i + BLOCK) % THREADS))
EXPECT(exhausted_heap, 1)
EXPECT(clocks_advance, 1)

DEVICE_TEST_EACH(heap_printf_and_assert, builds) {
    static const struct check checks[] = {CHECK(own_heap_blocks), CHECK(keep_on_the_heap),
                                          CHECK(take_from_the_heap), CHECK(exhausted_heap),
                                          CHECK(clocks_advance)};
    kjit_module *module = load_kernels("services.cu", builds[_i]);
    run_checks(module, checks, COUNT_OF(checks));
    check_formats(module);
    check_each_thread_prints_once(module);

    OK(kjit_launch(module, "assert_below", KJIT_CONFIG(.grid = {BLOCKS}, .block = {BLOCK}), THREADS));
    OK(kjit_synchronize(test_device()));
    const char *report = fault_of(module, "assert_below", THREADS - 1);
    CONTAINS(report, "index < limit");
    CONTAINS(report, "services.cu:");
    CONTAINS(report, "127");
}

DEVICE_TEST(a_trap_stops_the_device) {
    kjit_module *module = load_kernels("services.cu", NULL);
    OK(kjit_launch(module, "trap_in", KJIT_CONFIG(.grid = {BLOCKS}, .block = {BLOCK}), -1));
    OK(kjit_synchronize(test_device()));
    fault_of(module, "trap_in", 200);
}
