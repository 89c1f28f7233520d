// With KJIT_SPECIALIZE=1 a module finds its constants by itself.
#include "support/modules.h"

#include "device/cuda/application.h"

#include <pthread.h>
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
        usleep(1000);
    }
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
    launch(&program, 11, NULL);
    ck_assert_uint_eq(kjit_kernel_variant_count(program.kernel), 1);
    settle(&program, 2);
    ck_assert_int_eq(test_int_at(program.out), program.sum);
}

DEVICE_TEST(code_wins_over_the_variable) {
    setenv("KJIT_SPECIALIZE", "1", 1);
    struct program program = begin();
    OK(kjit_module_specialize(program.module, KJIT_OFF));
    for (int i = 0; i < 100; i++) launch(&program, 10, NULL);
    kjit_module_unload(program.module);
    program = begin();
    OK(kjit_module_prepare(program.module));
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

DEVICE_TEST(a_recording_goes_on_through_the_change) {
    setenv("KJIT_SPECIALIZE", "1", 1);
    struct program program = begin();
    kjit_stream *stream;
    kjit_graph *graph;
    OK(kjit_stream_create(test_device(), &stream));
    OK(kjit_graph_begin(stream));
    for (int i = 0; i < 10; i++) launch(&program, 10, stream);
    while (!kjit_kernel_variant_count(program.kernel)) usleep(1000);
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
    while (!kjit_kernel_variant_count(program.kernel)) usleep(1000);
    launch(&program, 10, stream);
    DRIVER(cuStreamEndCapture, native, &graph);
    DRIVER(cuGraphInstantiateWithFlags, &ready, graph, 0ULL);
    DRIVER(cuGraphLaunch, ready, native);
    OK(kjit_synchronize(test_device()));
    ck_assert_int_eq(test_int_at(program.out), program.sum);
}
