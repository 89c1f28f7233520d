// One run lists every finding, but for those that are waived, and says enough to mend each.
#include "support/modules.h"

#include <stdlib.h>

static const char SOURCE_TEXT[] = "__device__ inline int get(const int *at) { return *at; }\n"
                                  "__device__ inline int twice(const int *at) { return 2 * get(at); }\n"
                                  "template <int N> __global__ void k(int *p, const int *unwritten) {\n"
                                  "  __shared__ int s[64]; int t = threadIdx.x; s[t] = -1; __syncthreads();\n"
                                  "  s[t] = t;\n"
                                  "  p[t] = twice(s + 63 - t); __syncthreads();\n"
                                  "  s[t] = -t;\n"
                                  "  p[t] += get(s + (t ^ 32));\n"
                                  "  p[t] += unwritten[t];\n"
                                  "  p[64 + t * N] = 1;\n"
                                  "}\n";

// Gives the report, which is empty if there is none.
static const char *run(kjit_device *device, const char *kernel, int launches) {
    kjit_module *module;
    int *p, *unwritten;
    test_write("src/blur.cu", SOURCE_TEXT);
    OK(module_load_or_build(device, &(kjit_module_desc){.path = "src/blur.cu"}, &module));
    OK(kjit_alloc(device, &p, 128));
    OK(kjit_alloc(device, &unwritten, 64));
    for (int i = 0; i < launches; i++)
        OK(kjit_launch(module, kernel, KJIT_CONFIG(.grid = {1}, .block = {64}), p, unwritten));
    kjit_status status = kjit_synchronize(device);
    ck_assert(status == KJIT_OK || status == KJIT_ERROR_CONTEXT_LOST);
    return test_format("%s", status == KJIT_OK ? "" : kjit_last_error());
}

static int count_of(const char *text, const char *part) {
    int count = 0;
    for (; (text = strstr(text, part)); text++) count++;
    return count;
}

EMULATOR_TEST(each_is_listed_once_with_its_inlined_calls) {
    const char *report = run(test_device(), "k<1>", 3);
    ck_assert_int_eq(count_of(report, "shared-memory race"), 2);
    ck_assert_int_eq(count_of(report, "uninitialised read"), 1);
    CONTAINS(report, "blur.cu:2, inlined at ");
    CONTAINS(report, "blur.cu:6)");
    CONTAINS(report, "blur.cu:8)");
    CONTAINS(report, "\n3 findings in all; the context is lost");
}

EMULATOR_TEST(a_fault_comes_after_them) {
    const char *report = run(test_device(), "k<2>", 2);
    ck_assert_int_eq(count_of(report, "\n"), 3);
    CONTAINS(strrchr(report, '\n'), "out-of-bounds write");
}

EMULATOR_TEST(a_call_that_is_not_inlined_is_named_too) {
    kjit_module *module = test_module("__device__ __noinline__ void set(int *p) { *p = 1; }\n"
                                      "__global__ void k(int *p) { set(p);\n set(p + 1); }");
    OK(kjit_launch(module, "k", ONE_THREAD, test_zeros(4)));
    FAILS(kjit_synchronize(test_device()), KJIT_ERROR_CONTEXT_LOST, "test.cu:1, called at test.cu:3, block");
}

EMULATOR_TEST(the_launch_stops_at_the_limit) {
    const char *code = "__global__ void k(volatile int *p) {";
    for (int i = 0; i < 60; i++) code = test_format("%s\np[%d] = threadIdx.x;", code, i);
    OK(kjit_launch(test_module(test_format("%s }", code)), "k", KJIT_CONFIG(.grid = {1}, .block = {2}),
                   test_zeros(256)));
    FAILS(kjit_synchronize(test_device()), KJIT_ERROR_CONTEXT_LOST, "more findings than the limit of 50");
    ck_assert_int_eq(count_of(kjit_last_error(), "global-memory race"), 50);
}

static const struct {
    int threads;
    const char *advice;
} blocks[] = {{32, "__syncwarp()"}, {64, "__syncthreads()"}};

EMULATOR_TEST_EACH(the_advice_mends_the_race, blocks) {
    const kjit_config shape = {.grid = {1}, .block = {blocks[_i].threads}};
    const char *start = "__global__ void k(int *p) { int t = threadIdx.x, first = p[0];\n",
               *end = ";\np[t] = first + 1; }";
    OK(kjit_launch(test_module(test_format("%s%s%s", start, blocks[_i].advice, end)), "k", &shape,
                   test_zeros(256)));
    OK(kjit_synchronize(test_device()));
    OK(kjit_launch(test_module(test_format("%s%s", start, end)), "k", &shape, test_zeros(256)));
    FAILS(kjit_synchronize(test_device()), KJIT_ERROR_CONTEXT_LOST,
          test_format("; %s between", blocks[_i].advice));
    LACKS(kjit_last_error(), "\n");
}

static const struct {
    const char *text;
    int races, unwritten; // That are left.
    int unmatched;
} waivers[] = {
    {"race blur.cu:5", 1, 1, 0},
    {"race src/blur.cu:6\nrace ./src/blur.cu:8\n", 0, 1, 0},
    {"race blur.cu:1", 0, 1, 0},
    {"race lur.cu:5\nrace other/blur.cu:5\nrace blur.cu:50\nunwritten blur.cu:5\nwait k", 2, 1, 5},
    {"race k", 0, 1, 0},
    {"race k<2>\nrace kk\nunwritten k<1>", 2, 0, 2},
    {"\xEF\xBB\xBF# Known.\r\n\r\n  race\t* # All.\r\nrace k\r\nunwritten blur.cu:9", 0, 0, 0},
    {"race k\runwritten k\r", 0, 0, 0},
};

EMULATOR_TEST_EACH(a_waiver_turns_off_what_it_names_and_no_more, waivers) {
    kjit_device *device;
    const kjit_waiver *waiver;
    test_write("waivers", waivers[_i].text);
    OK(kjit_device_open(&(kjit_device_desc){.emulator_waivers = "waivers"}, &device));
    const char *report = run(device, "k<1>", 2);
    ck_assert_int_eq(count_of(report, "shared-memory race"), waivers[_i].races);
    ck_assert_int_eq(count_of(report, "uninitialised read"), waivers[_i].unwritten);
    int waived = 0, unmatched = 0;
    for (size_t i = 0; (waiver = kjit_emulator_waiver(device, i)); i++) {
        waived += (int)waiver->waived;
        unmatched += !waiver->matched;
    }
    ck_assert_int_eq(waived, 2 * (3 - waivers[_i].races - waivers[_i].unwritten));
    ck_assert_int_eq(unmatched, waivers[_i].unmatched);
    kjit_device_close(device);
}

// The access on line 3 is to the same bytes as that on line 2, and later.
static const char *const hiders[] = {
    "if (!t) p[1] = *p;\nif (!t) p[2] = p[p[9]];\nif (t == 32) *p = 1;",
    "if (!t) *p = 1;\nif (!t) p[p[9]] = 2;\nif (t == 32) p[1] = *p;",
    "if (!t) *p = 1;\nif (t == 32 + p[8]) p[p[9]] = 2;\nif (t == 32) p[1] = p[p[9]];",
};

EMULATOR_TEST_EACH(a_waived_line_hides_no_other, hiders) {
    test_write("waivers", "race test.cu:3");
    setenv("KJIT_EMULATOR_WAIVERS", "waivers", 1);
    kjit_module *module =
        test_module(test_format("__global__ void k(int *p) { int t = threadIdx.x;\n%s }", hiders[_i]));
    OK(kjit_launch(module, "k", KJIT_CONFIG(.grid = {1}, .block = {64}), test_zeros(64)));
    FAILS(kjit_synchronize(test_device()), KJIT_ERROR_CONTEXT_LOST, "at test.cu:2 with no barrier");
    LACKS(kjit_last_error(), "test.cu:3");
}

EMULATOR_TEST(closing_the_device_says_what_was_waived) {
    test_write("waivers", "race k\nunwritten k\nbarrier k\n");
    setenv("KJIT_EMULATOR_WAIVERS", "waivers", 1);
    test_capture_log();
    test_device();
    test_close_device();
    LACKS(test_log(), "waive");
    ck_assert_str_eq(run(test_device(), "k<1>", 1), "");
    test_close_device();
    CONTAINS(test_log(), "3 findings waived");
    CONTAINS(test_log(), "waivers:3: \"barrier k\" matched nothing");
    ck_assert_int_eq(count_of(test_log(), "matched nothing"), 1);
}

EMULATOR_TEST(a_waived_read_hides_none_that_its_value_is_combined_with) {
    const char *code = "__global__ void k(int *u) {\nint x = u[0];\nint y = u[1];\nu[2] = x * y; }";
    for (int waived = 2; waived <= 3; waived++) {
        kjit_device *device;
        kjit_module *module;
        int *unwritten;
        test_write("waivers", test_format("unwritten m.cu:%d", waived));
        OK(kjit_device_open(&(kjit_device_desc){.emulator_waivers = "waivers"}, &device));
        OK(module_load_or_build(device, &(kjit_module_desc){.name = "m", .code = code}, &module));
        OK(kjit_alloc(device, &unwritten, 3));
        OK(kjit_launch(module, "k", KJIT_CONFIG(.threads = {1}), unwritten));
        FAILS(kjit_synchronize(device), KJIT_ERROR_CONTEXT_LOST, test_format("read at m.cu:%d", 5 - waived));
        kjit_device_close(device);
    }
}

EMULATOR_TEST(a_bad_file_of_waivers_is_refused) {
    const kjit_device_desc desc = {.emulator_waivers = "waivers"};
    kjit_device *device;
    FAILS(kjit_device_open(&desc, &device), KJIT_ERROR_NOT_FOUND, "the emulator's waivers");
    for (const char *const *line = STRINGS("blur.cu:5", "races k", "race", "race blur.cu", "race blur.cu:0",
                                           "race :5", "race blur.cu:5-9");
         *line; line++) {
        test_write("waivers", test_format("race k\n%s\n", *line));
        FAILS(kjit_device_open(&desc, &device), KJIT_ERROR_ARGUMENT,
              test_format("waivers:2: \"%s\" is no waiver", *line));
    }
    test_write_bytes("waivers", "\xff\xfer\0a\0", 6);
    FAILS(kjit_device_open(&desc, &device), KJIT_ERROR_ARGUMENT, "not UTF-16");
}
