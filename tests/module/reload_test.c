// Hot reload, and what lasts across it.
#include "compile/compile.h"
#include "support/modules.h"

#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

static kjit_module *load(const char *code) {
    kjit_module *module;
    test_write("dir/m.cu", code);
    OK(module_load_or_build(test_device(), &(kjit_module_desc){.path = "dir/m.cu"}, &module));
    return module;
}

static kjit_kernel *find(kjit_module *module, const char *name) {
    kjit_kernel *kernel;
    OK(kjit_module_kernel(module, name, &kernel));
    return kernel;
}

static int run(kjit_kernel *kernel) {
    int *out = test_zeros(sizeof *out);
    OK(kjit_launch_kernel(kernel, ONE_THREAD, out));
    return test_int_at(out);
}

DEVICE_TEST(an_edit_is_seen_and_swapped_in_under_the_same_handle) {
    test_write("dir/gain.h", "#define GAIN 1");
    kjit_module *module = load("#include \"gain.h\"\n__global__ void k(int *o) { *o = GAIN; }");
    kjit_kernel *kernel = find(module, "k");
    ck_assert_int_eq(test_shell("touch dir/*").exit_code, 0);
    ck_assert(!kjit_module_changed(module));

    ck_assert_int_eq(chdir("dir"), 0);
    test_write("gain.h", "#define GAIN 2");
    ck_assert(kjit_module_changed(module));
    ck_assert_int_eq(run(kernel), 1);
    OK(kjit_module_reload(module));
    ck_assert(!kjit_module_changed(module));
    ck_assert_int_eq(run(kernel), 2);

    test_write("m.cu", "__global__ void k(int *o) { *o = 3; }\n__global__ void added(int *o) { *o = 4; }");
    ck_assert(kjit_module_changed(module));
    OK(kjit_module_reload(module));
    ck_assert(!kjit_module_changed(module));
    ck_assert_int_eq(run(kernel), 3);
    ck_assert_int_eq(run(find(module, "added")), 4);
    ck_assert_uint_eq(kjit_image_describe(kjit_module_image(module))->kernel_count, 2);
}

EMULATOR_TEST(a_relative_toolkit_is_still_found_from_another_folder) {
    const struct toolkit *toolkit;
    kjit_module *module;
    OK(kjit_toolkit_find(NULL, &toolkit));
    test_write("dir/m.cu", "template <int N> __global__ void k(int *o) { *o = N; }");
    ck_assert_int_eq(symlink(toolkit->home, "toolkit"), 0);
    OK(module_load_or_build(test_device(), &(kjit_module_desc){.path = "dir/m.cu", .cuda_home = "toolkit"},
                            &module));
    ck_assert_int_eq(chdir("dir"), 0);
    ck_assert_int_eq(run(find(module, "k<3>")), 3);
}

DEVICE_TEST(the_old_code_runs_until_the_new_compiles) {
    kjit_module *module = load("__global__ void k(int *o) { *o = 1; }");
    kjit_kernel *kernel = find(module, "k");
    test_write("dir/m.cu", "#include \"new.h\"\n__global__ void k(int *o) { *o = VALUE; }");
    FAILS(kjit_module_reload(module), KJIT_ERROR_COMPILE, "new.h");
    ck_assert_int_eq(run(kernel), 1);
    ck_assert(!kjit_module_changed(module));

    test_write("dir/new.h", "#define VALUE oops");
    ck_assert(kjit_module_changed(module));
    FAILS(kjit_module_reload(module), KJIT_ERROR_COMPILE, "oops");
    ck_assert(!kjit_module_changed(module));

    // Some editors save by removing the file first.
    ck_assert_int_eq(rename("dir/m.cu", "aside"), 0);
    FAILS(kjit_module_reload(module), KJIT_ERROR_NOT_FOUND, "m.cu");
    ck_assert_int_eq(rename("aside", "dir/m.cu"), 0);
    ck_assert_int_eq(run(kernel), 1);

    // Others empty it first.
    ck_assert_int_eq(test_shell("cp dir/m.cu aside; : > dir/m.cu").exit_code, 0);
    FAILS(kjit_module_reload(module), KJIT_ERROR_COMPILE, "the new has no kernel");
    ck_assert_int_eq(run(kernel), 1);
    ck_assert(!kjit_module_changed(module));
    ck_assert_int_eq(rename("aside", "dir/m.cu"), 0);

    test_write("dir/new.h", "#define VALUE 2");
    ck_assert(kjit_module_changed(module));
    OK(kjit_module_reload(module));
    ck_assert_int_eq(run(kernel), 2);
}

DEVICE_TEST(a_handle_follows_its_kernel_s_signature_and_absence) {
    kjit_module *module = load("__global__ void k(int *o) { *o = 1; }");
    kjit_kernel *kernel = find(module, "k");
    test_write("dir/m.cu", "__global__ void k(float *o) {}");
    OK(kjit_module_reload(module));
    FAILS(kjit_launch_kernel(kernel, ONE_THREAD, (int *)NULL), KJIT_ERROR_ARGUMENT, "takes float *");
    test_write("dir/m.cu", "__global__ void renamed(int *o) {}");
    OK(kjit_module_reload(module));
    FAILS(kjit_launch_kernel(kernel, ONE_THREAD, NULL), KJIT_ERROR_NOT_FOUND, "no kernel \"k\"");
    test_write("dir/m.cu", "__global__ void k(int *o) { *o = 1; }");
    OK(kjit_module_reload(module));
    ck_assert_int_eq(run(kernel), 1);
}

DEVICE_TEST(templates_in_use_are_rebuilt_with_the_rest) {
    kjit_module *module = load("template <int N> __global__ void k(int *o) { *o = N; }");
    kjit_kernel *kernel = find(module, "k<3>");
    test_write("dir/m.cu", "template <int N> __global__ void k(int *o) { static_assert(N < 3); }");
    FAILS(kjit_module_reload(module), KJIT_ERROR_COMPILE, "static assertion failed");
    ck_assert_int_eq(run(kernel), 3);
    test_write("dir/m.cu", "template <int N> __global__ void k(int *o) { *o = -N; }");
    OK(kjit_module_reload(module));
    ck_assert_int_eq(run(kernel), -3);
    ck_assert_int_eq(run(find(module, "k<4>")), -4);
}

DEVICE_TEST(only_what_the_host_wrote_survives_a_reload) {
    const char *kernel = "\n__global__ void k(int *o) { *o = set + initial + resized[0]; }";
    kjit_module *module = load(test_format("__constant__ int set, initial = 10, resized[1];%s", kernel));
    OK(kjit_global_write(module, "set", &(int){3}, 1));
    OK(kjit_global_write(module, "resized", &(int){500}, 1));
    ck_assert_int_eq(run(find(module, "k")), 513);
    test_write("dir/m.cu", test_format("__constant__ int set, initial = 20, resized[2];%s", kernel));
    OK(kjit_module_reload(module));
    ck_assert_int_eq(run(find(module, "k")), 23);

    // Neither a write that was lost nor one that failed hides a new initial value.
    FAILS(kjit_global_write(module, "initial", (int *)(uintptr_t)16, 1), KJIT_ERROR_ARGUMENT, "the source");
    test_write("dir/m.cu", test_format("__constant__ int set, initial = 30, resized[2] = {100};%s", kernel));
    OK(kjit_module_reload(module));
    ck_assert_int_eq(run(find(module, "k")), 133);
}

DEVICE_TEST(a_graph_never_replays_replaced_code) {
    kjit_module *module = load("__global__ void k(int *o) { *o = 1; }");
    int *out = test_zeros(sizeof *out);
    kjit_stream *stream;
    kjit_graph *graph;
    OK(kjit_stream_create(test_device(), &stream));
    OK(kjit_graph_begin(stream));
    OK(kjit_launch(module, "k", KJIT_CONFIG(.threads = {1}, .stream = stream), out));
    FAILS(kjit_module_reload(module), KJIT_ERROR_ARGUMENT, "cannot reload a module");
    OK(kjit_graph_end(stream, &graph));
    test_write("dir/m.cu", "oops");
    FAILS(kjit_module_reload(module), KJIT_ERROR_COMPILE, "m.cu:1");
    OK(kjit_graph_launch(graph, stream));
    ck_assert_int_eq(test_int_at(out), 1);
    test_write("dir/m.cu", "__global__ void k(int *o) { *o = 2; }");
    OK(kjit_module_reload(module));
    FAILS(kjit_graph_launch(graph, stream), KJIT_ERROR_ARGUMENT, "reloaded");
}

DEVICE_TEST(a_template_that_brings_the_first_variable_harms_no_graph_or_handle) {
    const char *code = SOURCE(
        template <int N> __global__ void plain(int *o) { *o = N; }
        template <int N> __global__ void count(int *o) { static int n; *o += n += N; });
    kjit_module *module = load(code);
    kjit_kernel *plain = find(module, "plain<5>");
    int *out = test_zeros(sizeof *out);
    kjit_stream *stream;
    kjit_graph *graph, *early;
    OK(kjit_stream_create(test_device(), &stream));
    const kjit_config config = {.threads = {1}, .stream = stream};
    OK(kjit_graph_begin(stream));
    OK(kjit_launch_kernel(plain, &config, out));
    OK(kjit_graph_end(stream, &early));

    OK(kjit_graph_begin(stream));
    OK(kjit_launch_kernel(plain, &config, out));
    OK(kjit_launch(module, "count<2>", &config, out));
    OK(kjit_launch_kernel(plain, &config, out));
    OK(kjit_launch(module, "count<2>", &config, out));
    FAILS(kjit_global_read(module, "_ZZ5countILi2EEvPiE1n", (void *)out, 4), KJIT_ERROR_ARGUMENT,
          "cannot read or write a variable while a graph is being recorded");
    OK(kjit_graph_end(stream, &graph));
    OK(kjit_graph_launch(early, stream));
    OK(kjit_graph_launch(graph, stream));
    ck_assert_int_eq(test_int_at(out), 9);

    OK(kjit_module_reload(module));
    FAILS(kjit_graph_launch(early, stream), KJIT_ERROR_ARGUMENT, "reloaded");
}

struct launcher {
    kjit_kernel *kernel;
    int *counter;
    atomic_bool stop;
    atomic_int launches, failures;
};

static void *keep_launching(void *argument) {
    struct launcher *launcher = argument;
    while (!launcher->stop) {
        launcher->failures += kjit_launch_kernel(launcher->kernel, ONE_THREAD, launcher->counter) != KJIT_OK;
        launcher->launches++;
        usleep(200);
    }
    return NULL;
}

DEVICE_TEST(another_thread_launches_through_a_reload) {
    const char *format = "__global__ void k(int *n) { atomicAdd(n, 1); n[1] = %d; }";
    kjit_module *module = load(test_format(format, 0));
    struct launcher launcher = {.kernel = find(module, "k"), .counter = test_zeros(2 * sizeof(int))};
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, keep_launching, &launcher), 0);
    for (int version = 1; version <= 3; version++) {
        test_write("dir/m.cu", test_format(format, version));
        OK(kjit_module_reload(module));
    }
    for (int seen = launcher.launches; launcher.launches < seen + 2;) usleep(200);
    launcher.stop = true;
    pthread_join(thread, NULL);
    ck_assert_int_eq(launcher.failures, 0);
    ck_assert_int_eq(test_int_at(launcher.counter), launcher.launches);
    ck_assert_int_eq(test_int_at(launcher.counter + 1), 3);
}
