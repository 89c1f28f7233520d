// KJIT_PROFILE and KJIT_OPTIONS.
#include "support/modules.h"

#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static const char ADD[] = SOURCE(__global__ void add(int *x) { *x += 1; });

static kjit_profile_row row_of(kjit_device *device, kjit_profile_kind kind, const char *name) {
    const kjit_profile_row *row;
    for (size_t i = 0;; i++) {
        OK(kjit_profile(device, i, &row));
        if (!row) return (kjit_profile_row){0};
        if (row->kind == kind && strcmp(row->name, name) == 0) return *row;
    }
}

DEVICE_TEST(it_counts_what_ran_and_leaves_a_recording_alone) {
    kjit_device *device;
    kjit_module *module;
    kjit_stream *stream;
    kjit_graph *graph;
    int *x, host[3] = {0};
    OK(kjit_device_open(&(kjit_device_desc){kjit_device_describe(test_device())->kind, .profile = KJIT_ON},
                        &device));
    for (int i = 0; i < 2; i++)
        OK(module_load_or_build(device, &(kjit_module_desc){.name = "m", .code = ADD}, &module));
    OK(kjit_upload(device, &x, host, 3));
    for (int i = 0; i < 200; i++) OK(kjit_launch(module, "add", ONE_THREAD, x));
    OK(kjit_stream_create(device, &stream));
    OK(kjit_graph_begin(stream));
    OK(kjit_launch(module, "add", KJIT_CONFIG(.threads = {1}, .stream = stream), x));
    OK(kjit_graph_end(stream, &graph));
    for (int i = 0; i < 3; i++) OK(kjit_graph_launch(graph, stream));
    OK(kjit_copy(device, host, x, 1));
    ck_assert_int_eq(host[0], 203);
    ck_assert_uint_eq(row_of(device, KJIT_PROFILE_KERNEL, "add").count, 200);
    ck_assert(row_of(device, KJIT_PROFILE_KERNEL, "add").seconds > 0);
    ck_assert_uint_eq(row_of(device, KJIT_PROFILE_GRAPH, "replay").count, 3);
    ck_assert_uint_eq(row_of(device, KJIT_PROFILE_COPY, "host to device").bytes, 12);
    ck_assert_uint_eq(row_of(device, KJIT_PROFILE_COPY, "device to host").bytes, 4);
    ck_assert_uint_eq(row_of(device, KJIT_PROFILE_BUILD, "m").count, 1);
    ck_assert_uint_eq(row_of(device, KJIT_PROFILE_FETCH, "m").count, 1);
    ck_assert_uint_eq(row_of(device, KJIT_PROFILE_LOAD, "m").count, 2);
    ck_assert_uint_eq(row_of(test_device(), KJIT_PROFILE_KERNEL, "add").count, 0);
    kjit_device_close(device);
}

static const int CLOSES[] = {0, 1};

DEVICE_TEST_EACH(the_table_is_printed_once_at_the_close_or_the_exit, CLOSES) {
    pid_t child = fork();
    if (!child) {
        setenv("KJIT_PROFILE", "1", 1);
        if (!freopen("err", "w", stderr)) exit(1);
        OK(kjit_launch(test_module(ADD), "add", ONE_THREAD, test_zeros(4)));
        OK(kjit_synchronize(test_device()));
        if (CLOSES[_i]) test_close_device();
        exit(0);
    }
    ck_assert_int_eq(waitpid(child, NULL, 0), child);
    ck_assert_str_eq(test_shell("grep -cE '^kernel +1 .* add$|^build +1 .* test$' err").out, "2\n");
}

static int value_with(const char *more_options, const char *option) {
    kjit_module *module;
    int *x = test_zeros(4);
    const kjit_module_desc desc = {
        .code = "#ifndef N\n#define N 1\n#endif\n__global__ void set(int *x) { *x = N; }",
        .options = STRINGS(option),
        .more_options = more_options};
    OK(module_load_or_build(test_device(), &desc, &module));
    OK(kjit_launch(module, "set", ONE_THREAD, x));
    return test_int_at(x);
}

EMULATOR_TEST(options_from_the_environment_are_in_the_key_and_code_wins) {
    kjit_module *module;
    ck_assert_int_eq(value_with(NULL, NULL), 1);
    setenv("KJIT_OPTIONS", " -lineinfo  -D N=2 ", 1);
    ck_assert_int_eq(value_with(NULL, NULL), 2);
    ck_assert_int_eq(value_with(NULL, "-DN=3"), 3);
    ck_assert_int_eq(value_with("", NULL), 1);
    setenv("KJIT_OPTIONS", "--no-such", 1);
    FAILS(module_load_or_build(test_device(), &(kjit_module_desc){.code = ADD}, &module), KJIT_ERROR_ARGUMENT,
          "KJIT_OPTIONS is \"--no-such\"");
}

DEVICE_TEST(an_image_is_built_once_however_often_it_is_loaded) {
    kjit_device *device;
    kjit_module *module, *again;
    OK(kjit_device_open(&(kjit_device_desc){kjit_device_describe(test_device())->kind, .profile = KJIT_ON},
                        &device));
    OK(module_load_or_build(device, &(kjit_module_desc){.name = "test", .code = ADD}, &module));
    OK(kjit_module_load(device, kjit_module_image(module), &again));
    ck_assert_uint_eq(row_of(device, KJIT_PROFILE_LOAD, "test").count, 2);
    ck_assert_uint_eq(row_of(device, KJIT_PROFILE_BUILD, "test").count +
                          row_of(device, KJIT_PROFILE_FETCH, "test").count,
                      1);
    kjit_device_close(device);
}
