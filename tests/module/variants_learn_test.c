// With KJIT_SPECIALIZE=1 a module finds its constants by itself.
#include "support/modules.h"

#include "device/cuda/application.h"
#include "device/device.h"

#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

struct step {
    int size, time;
};

static const char CODE[] = SOURCE(struct Step { int size, time; };
                                  __global__ void k(int *o, Step step, int by) { *o += step.size * by + (step.time < 0); });

struct program {
    kjit_module *module;
    kjit_kernel *kernel;
    int *out, time, sum;
};

static struct program begin(void) {
    struct program program = {.out = test_zeros(sizeof(int))};
    test_capture_log();
    OK(module_load_or_build(test_device(), &(kjit_module_desc){.code = CODE, .log = KJIT_LOG_INFO},
                            &program.module));
    OK(kjit_module_kernel(program.module, "k", &program.kernel));
    return program;
}

static void launch(struct program *program, int size, kjit_stream *stream) {
    OK(kjit_launch_kernel(program->kernel, KJIT_CONFIG(.threads = {1}, .stream = stream), program->out,
                          ((struct step){size, program->time++}), 3));
    program->sum += 3 * size;
}

// Goes round that many sizes until each has its variant.
static void settle(struct program *program, int sizes) {
    while (kjit_kernel_variant_count(program->kernel) < (size_t)sizes) {
        launch(program, 10 + program->time % sizes, NULL);
        OK(kjit_synchronize(test_device()));
        usleep(1000);
    }
}

static void await_build(void) {
    while (!strstr(test_log(), "specialised")) usleep(1000);
}

DEVICE_TEST(it_folds_what_stays_and_a_later_module_starts_with_that) {
    setenv("KJIT_SPECIALIZE", "1", 1);
    struct program program = begin();
    settle(&program, 2);
    for (int i = 0; i < 50; i++) launch(&program, 10 + i % 2, NULL);
    launch(&program, 99, NULL);
    ck_assert_int_eq(test_int_at(program.out), program.sum);
    kjit_module_unload(program.module);
    CONTAINS(test_log(), "specialised k(_, {10}, 3)");
    CONTAINS(test_log(), "specialised k(_, {11}, 3)");
    LACKS(test_log(), "{99}");

    setenv("KJIT_NO_COMPILE", "1", 1);
    program = begin();
    ck_assert_uint_eq(kjit_kernel_variant_count(program.kernel), 2);
    for (int size = 9; size <= 12; size++) launch(&program, size, NULL);
    ck_assert_int_eq(test_int_at(program.out), program.sum);
}

// A load would wait for every running kernel, and a stream that kjit has never seen may have an endless one.
DEVICE_TEST(code_is_loaded_only_where_the_program_waits_for_the_whole_device) {
    setenv("KJIT_SPECIALIZE", "1", 1);
    struct program program = begin();
    for (int i = 0; i < 10; i++) launch(&program, 10, NULL);
    await_build();
    for (int i = 0; i < 50; i++) {
        launch(&program, 10, NULL);
        OK(kjit_stream_wait(test_device(), NULL));
        usleep(1000);
    }
    ck_assert_uint_eq(kjit_kernel_variant_count(program.kernel), 0);
    ck_assert_ptr_null(strstr(strstr(test_log(), "specialised") + 1, "specialised"));
    kjit_module_unload(program.module);

    // The next module gets it as it is loaded, and no launch has to.
    OK(module_load_or_build(test_device(), &(kjit_module_desc){.code = CODE}, &program.module));
    OK(kjit_module_specialize(program.module, KJIT_OFF));
    OK(kjit_module_kernel(program.module, "k", &program.kernel));
    ck_assert_uint_eq(kjit_kernel_variant_count(program.kernel), 1);
}

DEVICE_TEST(a_late_template_starts_with_what_was_learnt) {
    const char *code = "template <int N> __global__ void k(int *o, int n) { *o = N * n; }";
    int *out = test_zeros(sizeof *out);
    kjit_kernel *kernel;
    for (size_t known = 0; known < 2; known++) {
        kjit_module *module = test_module(code);
        OK(kjit_module_specialize(module, KJIT_ON));
        OK(kjit_module_kernel(module, "k<6>", &kernel));
        ck_assert_uint_eq(kjit_kernel_variant_count(kernel), known);
        while (!kjit_kernel_variant_count(kernel)) {
            OK(kjit_launch_kernel(kernel, ONE_THREAD, out, 7));
            OK(kjit_synchronize(test_device()));
            usleep(1000);
        }
    }
    OK(kjit_zero(test_device(), out, 1));
    OK(kjit_launch_kernel(kernel, ONE_THREAD, out, 7));
    ck_assert_int_eq(test_int_at(out), 42);
}

// A reload waits for the device with the module locked, to carry its variables over.
DEVICE_TEST(a_variant_that_awaits_its_load_is_dropped_by_a_reload) {
    struct program program = {.out = test_zeros(sizeof(int))};
    test_capture_log();
    test_write("k.cu", "__constant__ int c; __global__ void k(int *o, int n) { *o = c + n; }");
    OK(module_load_or_build(test_device(), &(kjit_module_desc){.path = "k.cu", .log = KJIT_LOG_INFO},
                            &program.module));
    OK(kjit_module_specialize(program.module, KJIT_ON));
    OK(kjit_global_write(program.module, "c", &(int){6}, 1));
    for (int i = 0; i < 10; i++) OK(kjit_launch(program.module, "k", ONE_THREAD, program.out, 7));
    await_build();
    test_write("k.cu", "__constant__ int c; __global__ void k(int *o, int n) { *o = c * n; }");
    OK(kjit_module_reload(program.module));
    OK(kjit_synchronize(test_device()));
    OK(kjit_launch(program.module, "k", ONE_THREAD, program.out, 7));
    ck_assert_int_eq(test_int_at(program.out), 42);
}

// The thread that builds never ends, however long the exit takes.
static void hold_the_builder(kjit_log_level level, const char *message, void *user) {
    (void)level, (void)user;
    if (strstr(message, "specialised")) pause();
}

EMULATOR_TEST(a_program_may_exit_during_a_build) {
    int status;
    setenv("KJIT_SPECIALIZE", "1", 1);
    pid_t child = fork();
    if (child == 0) {
        struct program program = begin();
        kjit_set_log_callback(hold_the_builder, NULL);
        for (int i = 0; i < 10; i++) launch(&program, 10, NULL);
        exit(42);
    }
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert(WIFEXITED(status));
    ck_assert_int_eq(WEXITSTATUS(status), 42);
    struct program program = begin();
    settle(&program, 1);
    ck_assert_int_eq(test_int_at(program.out), program.sum);
}

// A device on which a variant needs twice the registers of the kernel that was asked about first.
static struct backend real;
static const struct function *general, *launched;

static kjit_status occupancy(void *self, struct function *function, int threads, size_t shared, int *blocks) {
    (void)self, (void)threads, (void)shared;
    if (!general) general = function;
    *blocks = function == general ? 2 : 1;
    return KJIT_OK;
}

static kjit_status note_launch(void *self, struct function *function, const struct launch *launch,
                               void **params) {
    launched = function;
    return real.launch(self, function, launch, params);
}

static bool runs_variant(kjit_kernel *kernel, int blocks, unsigned flags, bool is_marked) {
    const kjit_config *config = KJIT_CONFIG(.grid = {blocks}, .block = {1}, .flags = flags);
    OK(is_marked ? kjit_launch_kernel(kernel, config, KJIT_CONSTANT(1))
                 : kjit_launch_kernel(kernel, config, 1));
    OK(kjit_synchronize(test_device()));
    return general && launched != general;
}

EMULATOR_TEST(blocks_that_fit_at_once_still_do) {
    static struct backend crowded;
    kjit_device *device = test_device();
    kjit_module *module = test_module("__global__ void k(int) {}");
    kjit_kernel *kernel;
    int fit = device->info.multiprocessors;
    crowded = real = *device->backend;
    crowded.occupancy = occupancy;
    crowded.launch = note_launch;
    device->backend = &crowded;
    OK(kjit_module_specialize(module, KJIT_ON));
    OK(kjit_module_kernel(module, "k", &kernel));
    while (!runs_variant(kernel, fit, 0, false)) usleep(1000);
    ck_assert(!runs_variant(kernel, fit + 1, 0, false));
    ck_assert(!runs_variant(kernel, 2 * fit, 0, false));
    ck_assert(runs_variant(kernel, 2 * fit + 1, 0, false));
    ck_assert(runs_variant(kernel, fit + 1, 0, true));
    ck_assert(runs_variant(kernel, fit, KJIT_LAUNCH_COOPERATIVE, true));
    ck_assert(!runs_variant(kernel, fit + 1, KJIT_LAUNCH_COOPERATIVE, true));
}

// It gives up after some seconds, so a load that waits for it fails the test and does not hang.
GPU_TEST(a_persistent_kernel_holds_up_no_launch) {
    kjit_module *server = test_module(SOURCE(__global__ void serve(volatile int *is_stopped, int *gave_up) {
        for (long long start = clock64(); !*is_stopped && !*gave_up;) *gave_up = clock64() - start > 10000000000;
    }));
    int *is_stopped, *gave_up = test_zeros(sizeof *gave_up);
    kjit_stream *serving, *working;
    setenv("KJIT_SPECIALIZE", "1", 1);
    struct program program = begin();
    OK(kjit_alloc_pinned(test_device(), &is_stopped, 1));
    OK(kjit_stream_create(test_device(), &serving));
    OK(kjit_stream_create(test_device(), &working));
    *is_stopped = 0;
    OK(kjit_launch(server, "serve", KJIT_CONFIG(.threads = {1}, .stream = serving), is_stopped, gave_up));
    for (int after = 0; after < 100; after += strstr(test_log(), "specialised") != NULL) {
        launch(&program, 10, working);
        OK(kjit_stream_wait(test_device(), working));
        usleep(1000);
    }
    *(volatile int *)is_stopped = 1;
    OK(kjit_synchronize(test_device()));
    ck_assert_uint_eq(kjit_kernel_variant_count(program.kernel), 1);
    launch(&program, 10, working);
    ck_assert_int_eq(test_int_at(gave_up), 0);
    ck_assert_int_eq(test_int_at(program.out), program.sum);
}

DEVICE_TEST(code_wins_over_the_variable) {
    setenv("KJIT_SPECIALIZE", "1", 1);
    struct program program = begin();
    OK(kjit_module_specialize(program.module, KJIT_OFF));
    for (int i = 0; i < 100; i++) launch(&program, 10, NULL);
    kjit_module_unload(program.module);
    FINDS_NOTHING("find cache -name '*.learnt'");

    setenv("KJIT_SPECIALIZE", "0", 1);
    program = begin();
    OK(kjit_module_specialize(program.module, KJIT_ON));
    settle(&program, 1);
    CONTAINS(test_shell("find cache -name '*.learnt'").out, ".learnt");

    setenv("KJIT_SPECIALIZE", "yes", 1);
    FAILS(module_load_or_build(test_device(), &(kjit_module_desc){.code = CODE}, &program.module),
          KJIT_ERROR_ARGUMENT, "KJIT_SPECIALIZE is \"yes\"; use 1 or 0");
}

DEVICE_TEST(a_module_can_be_reloaded_or_unloaded_during_a_build) {
    setenv("KJIT_SPECIALIZE", "1", 1);
    struct program program = begin();
    for (int i = 0; i < 10; i++) launch(&program, 10, NULL);
    OK(kjit_module_reload(program.module));
    settle(&program, 1);
    for (int i = 0; i < 10; i++) launch(&program, 20, NULL);
    kjit_module_unload(program.module);
    ck_assert_int_eq(test_int_at(program.out), program.sum);
}

static void *settle_on_two_sizes(void *program) {
    settle(program, 2);
    return NULL;
}

DEVICE_TEST(threads_learn_together) {
    setenv("KJIT_SPECIALIZE", "1", 1);
    struct program mine = begin(), theirs = mine;
    pthread_t thread;
    theirs.out = test_zeros(sizeof(int));
    theirs.time = 1000;
    pthread_create(&thread, NULL, settle_on_two_sizes, &theirs);
    settle(&mine, 2);
    pthread_join(thread, NULL);
    ck_assert_int_eq(test_int_at(mine.out), mine.sum);
    ck_assert_int_eq(test_int_at(theirs.out), theirs.sum);
}

DEVICE_TEST(a_recording_goes_on_through_a_build) {
    setenv("KJIT_SPECIALIZE", "1", 1);
    struct program program = begin();
    kjit_stream *stream;
    kjit_graph *graph;
    OK(kjit_stream_create(test_device(), &stream));
    OK(kjit_graph_begin(stream));
    for (int i = 0; i < 10; i++) launch(&program, 10, stream);
    await_build();
    launch(&program, 10, stream);
    OK(kjit_graph_end(stream, &graph));
    OK(kjit_graph_launch(graph, stream));
    OK(kjit_synchronize(test_device()));
    ck_assert_int_eq(test_int_at(program.out), program.sum);
}

GPU_TEST(the_application_s_capture_is_unharmed) {
    setenv("KJIT_SPECIALIZE", "1", 1);
    struct program program = begin();
    kjit_stream *stream;
    void *graph, *ready;
    OK(kjit_stream_create(test_device(), &stream));
    void *native = kjit_stream_native(stream);
    for (int i = 0; i < 10; i++) launch(&program, 10, stream);
    DRIVER(cuCtxSetCurrent, kjit_device_native(test_device()));
    DRIVER(cuStreamBeginCapture_v2, native, 0);
    launch(&program, 10, stream);
    while (!kjit_kernel_variant_count(program.kernel)) OK(kjit_synchronize(test_device()));
    launch(&program, 10, stream);
    DRIVER(cuStreamEndCapture, native, &graph);
    DRIVER(cuGraphInstantiateWithFlags, &ready, graph, 0ULL);
    DRIVER(cuGraphLaunch, ready, native);
    OK(kjit_synchronize(test_device()));
    ck_assert_int_eq(test_int_at(program.out), program.sum);
}
