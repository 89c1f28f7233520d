// Builds in the background, and from many threads.
#include "support/modules.h"
#include "worker/processes.h"

#include "compile/compiled.h"
#include "module/task.h"

#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

static kjit_module_desc writes(int value) {
    return (kjit_module_desc){.code = test_format("__global__ void k(int *out) { *out = %d; }", value)};
}

static int run(kjit_module *module, const char *name) {
    int *out = test_zeros(sizeof *out);
    OK(kjit_launch(module, name, ONE_THREAD, out));
    return test_int_at(out);
}

struct tally {
    pthread_t thread;
    size_t calls;
    kjit_status statuses[4];
};

static void count(const kjit_progress *progress, void *user) {
    struct tally *tally = user;
    kjit_module *module;
    ck_assert(pthread_equal(pthread_self(), tally->thread));
    ck_assert_uint_eq(progress->done, ++tally->calls);
    ck_assert_uint_eq(progress->count, 4);
    ck_assert_int_eq(*progress->error != '\0', progress->status != KJIT_OK);
    tally->statuses[progress->index] = kjit_task_module(progress->task, progress->index, &module);
    ck_assert_int_eq(tally->statuses[progress->index], progress->status);
}

DEVICE_TEST(a_list_of_modules_goes_on_past_failures) {
    kjit_module_desc descs[] = {
        writes(1), {.path = "absent.cu"}, {.code = "not CUDA", .compiler = "nvrtc"}, writes(4)};
    struct tally tally = {.thread = pthread_self()};
    kjit_task *task;
    kjit_module *module, *again;
    OK(kjit_modules_start(test_device(), descs, 4, &task));
    memset(descs, 0xff, sizeof descs);
    kjit_task_set_callback(task, count, &tally);
    AWAIT(kjit_task_poll(task));
    FAILS(kjit_task_wait(task), KJIT_ERROR_NOT_FOUND, "absent.cu");
    ck_assert_uint_eq(tally.calls, 4);
    ck_assert_int_eq(tally.statuses[2], KJIT_ERROR_COMPILE);
    OK(kjit_task_module(task, 3, &module));
    OK(kjit_task_module(task, 3, &again));
    ck_assert_ptr_eq(module, again);
    FAILS(kjit_task_module(task, 2, &again), KJIT_ERROR_COMPILE, "not CUDA");
    ck_assert_ptr_null(again);
    FAILS(kjit_task_module(task, 4, &again), KJIT_ERROR_ARGUMENT, "has 4 items");
    FAILS(kjit_task_image(task, 0, &(kjit_image *){0}), KJIT_ERROR_ARGUMENT, "builds something else");
    kjit_task_free(task);
    ck_assert_int_eq(run(module, "k"), 4);
}

TEST(images_need_no_device_and_a_list_may_be_empty) {
    kjit_module_desc descs[] = {writes(1), writes(2)};
    kjit_task *task;
    kjit_image *image;
    descs[0].arch = "sm_80";
    OK(kjit_images_start(descs, 2, &task));
    OK(kjit_task_image(task, 0, &image));
    FAILS(kjit_task_wait(task), KJIT_ERROR_ARGUMENT, "set .arch");
    kjit_task_free(task);
    ck_assert_str_eq(kjit_image_kernel(image, 0)->signature, "k(int *)");
    kjit_image_free(image);
    OK(kjit_images_start(NULL, 0, &task));
    ck_assert(kjit_task_poll(task));
    OK(kjit_task_wait(task));
    kjit_task_free(task);
}

EMULATOR_TEST(cancelling_stops_the_compilers_and_keeps_what_has_ended) {
    kjit_module_desc descs[20] = {writes(7)};
    kjit_task *task;
    kjit_module *module;
    OK(module_load_or_build(test_device(), descs, &module));
    for (int i = 1; i < 20; i++) descs[i].code = test_endless_source(i / 2);
    OK(kjit_modules_start(test_device(), descs, 20, &task));
    OK(kjit_task_module(task, 0, &module));
    AWAIT(test_workers(getpid()).busy);
    ck_assert(!kjit_task_poll(task));
    kjit_task_cancel(task);
    FAILS(kjit_task_wait(task), KJIT_ERROR_CANCELLED, "cancelled");
    ck_assert_int_eq(test_workers(getpid()).busy, 0);
    OK(kjit_task_module(task, 0, &module));
    kjit_task_free(task);
    ck_assert_int_eq(run(module, "k"), 7);
}

// Instantiating `slow<1>` never ends.
#define TEMPLATES                                                                                        \
    "template <int V> __global__ void put(int *out) { *out = V + BASE; }\n"                              \
    "__global__ void plain(int *out) { *out = BASE; }\n"                                                 \
    "template <int N, long M> struct T { enum { v = T<N - 1, 2 * M>::v + T<N - 1, 2 * M + 1>::v }; };\n" \
    "template <long M> struct T<0, M> { enum { v = 0 }; };\n"                                            \
    "template <int V> __global__ void slow(int *out) { *out = T<40, V>::v; }\n"

EMULATOR_TEST(closing_the_device_or_unloading_the_module_cancels_a_task) {
    kjit_device *device;
    kjit_module *module;
    kjit_task *loading, *instantiating;
    OK(kjit_device_open(NULL, &device));
    OK(module_load_or_build(device, DESC(.code = "#define BASE 0\n" TEMPLATES), &module));
    OK(kjit_kernels_start(module, STRINGS("slow<1>"), 1, &instantiating));
    OK(kjit_modules_start(device, DESC(.code = test_endless_source(0)), 1, &loading));
    kjit_module_unload(module);
    FAILS(kjit_task_kernel(instantiating, 0, &(kjit_kernel *){0}), KJIT_ERROR_CANCELLED,
          "module was unloaded");
    ck_assert(!kjit_task_poll(loading));
    kjit_device_close(device);
    FAILS(kjit_task_module(loading, 0, &module), KJIT_ERROR_CANCELLED, "device was closed");
    kjit_task_free(loading);
    kjit_task_free(instantiating);
}

static const char *const BASES[] = {"#define BASE 100\n", "__device__ int BASE = 100;\n"};

DEVICE_TEST_EACH(templates_are_instantiated_together, BASES) {
    const char *const *names = STRINGS("put<1>", "put<2>", "plain", "put<1>", "put<nothing>", "absent");
    kjit_module *module = test_module(test_format("%s" TEMPLATES, BASES[_i]));
    kjit_task *task;
    kjit_kernel *kernel, *same;
    OK(kjit_kernels_start(module, names, 6, &task));
    FAILS(kjit_task_wait(task), KJIT_ERROR_COMPILE, "cannot instantiate put<nothing>");
    FAILS(kjit_task_kernel(task, 5, &kernel), KJIT_ERROR_NOT_FOUND, "no kernel \"absent\"");
    OK(kjit_task_kernel(task, 0, &kernel));
    OK(kjit_task_kernel(task, 3, &same));
    ck_assert_ptr_eq(kernel, same);
    kjit_task_free(task);
    setenv("KJIT_COMPILE_TIMEOUT", "0.001", 1);
    for (int i = 0; i < 3; i++) ck_assert_int_eq(run(module, names[i]), i < 2 ? 101 + i : 100);
}

DEVICE_TEST(a_reload_is_swapped_in_by_a_wait_and_takes_templates_from_meanwhile) {
    kjit_module *module;
    kjit_task *task;
    test_write("m.cu", "#define BASE 100\n" TEMPLATES);
    OK(module_load_or_build(test_device(), DESC(.path = "m.cu"), &module));
    test_write("m.cu", "#define BASE 200\n" TEMPLATES);
    OK(kjit_reload_start(module, &task));
    ck_assert_int_eq(run(module, "put<1>"), 101);
    OK(kjit_task_wait(task));
    kjit_task_free(task);
    ck_assert(!kjit_module_changed(module));
    ck_assert_int_eq(run(module, "put<1>"), 201);

    test_write("m.cu", "#define BASE 300\n" TEMPLATES);
    OK(kjit_reload_start(module, &task));
    kjit_task_cancel(task);
    FAILS(kjit_task_wait(task), KJIT_ERROR_CANCELLED, "");
    kjit_task_free(task);
    ck_assert(kjit_module_changed(module));
    ck_assert_int_eq(run(module, "plain"), 200);
}

static void *instantiate_slowly(void *module) {
    static kjit_status status;
    status = kjit_module_kernel(module, "slow<1>", &(kjit_kernel *){0});
    return &status;
}

DEVICE_TEST(a_compile_holds_no_lock_of_its_module) {
    kjit_module *module;
    pthread_t thread;
    void *status;
    OK(module_load_or_build(test_device(), DESC(.code = "__constant__ int BASE;\n" TEMPLATES, .jobs = 64),
                            &module));
    AWAIT(!test_workers(getpid()).count);
    ck_assert_int_eq(pthread_create(&thread, NULL, instantiate_slowly, module), 0);
    AWAIT(test_workers(getpid()).busy);
    pid_t compiler = test_workers(getpid()).one;
    OK(kjit_global_write(module, "BASE", &(int){5}, 1));
    ck_assert_int_eq(run(module, "plain"), 5);
    ck_assert_int_eq(run(module, "put<2>"), 7);
    ck_assert(!kjit_module_changed(module));
    ck_assert_int_eq(kill(compiler, SIGKILL), 0);
    pthread_join(thread, &status);
    ck_assert_int_eq(*(kjit_status *)status, KJIT_ERROR_OUT_OF_MEMORY);
}

static const struct {
    const char *tail;
    kjit_switch no_cache;
    kjit_status status;
    int most_compiles; // One that began before a thread asked may have read an older header.
} EQUAL[] = {
    {"", KJIT_OFF, KJIT_OK, 1}, {"", KJIT_ON, KJIT_OK, 1}, {"not CUDA", KJIT_OFF, KJIT_ERROR_COMPILE, 2}};

static pthread_barrier_t together;

static void *build_together(void *desc) {
    pthread_barrier_wait(&together);
    return test_build(*(kjit_module_desc *)desc) == KJIT_OK ? NULL : desc;
}

TEST_EACH(equal_requests_from_many_threads_compile_once, EQUAL) {
    enum { THREADS = 12 };
    pthread_t threads[THREADS];
    kjit_module_desc desc = {
        .code = test_format("#include <cuda/std/limits>\n__global__ void k() {}\n%s", EQUAL[_i].tail),
        .no_cache = EQUAL[_i].no_cache,
        .compiler = "nvrtc",
        .log = KJIT_LOG_INFO};
    test_capture_log();
    pthread_barrier_init(&together, NULL, THREADS);
    for (int i = 0; i < THREADS; i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, build_together, &desc), 0);
    for (int i = 0; i < THREADS; i++) {
        void *failed;
        pthread_join(threads[i], &failed);
        ck_assert_int_eq(failed != NULL, EQUAL[_i].status != KJIT_OK);
    }
    ck_assert_int_ge(test_count(test_log(), "building"), 1);
    ck_assert_int_le(test_count(test_log(), "building"), EQUAL[_i].most_compiles);
}

static kjit_status ask_for_many_jobs(void *item, size_t index, const void *argument, size_t *jobs) {
    (void)item, (void)index, (void)argument;
    *jobs = 1000;
    return KJIT_OK;
}

// As a search of the cache does on a slow disk.
static kjit_status hold_files(void *item, const atomic_bool *cancelled) {
    (void)item, (void)cancelled;
    int ends[2];
    if (pipe(ends) != 0) return FAIL(KJIT_ERROR_FILE, "no descriptors are left");
    usleep(20000);
    close(ends[0]);
    close(ends[1]);
    return KJIT_OK;
}

static void drop_nothing(void *item, bool abandoned) {
    (void)item, (void)abandoned;
}

TEST(starts_no_more_threads_than_there_are_descriptors_for) {
    static const struct task_kind kind = {1, ask_for_many_jobs, hold_files, NULL, drop_nothing};
    kjit_task *task;
    ck_assert_int_eq(setrlimit(RLIMIT_NOFILE, &(struct rlimit){64, 64}), 0);
    OK(kjit_task_start(&(struct task_desc){.kind = &kind, .count = 100}, &task));
    OK(kjit_task_wait(task));
    kjit_task_free(task);
}
