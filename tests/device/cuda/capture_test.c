// kjit beside captures, contexts and kernels that the application makes with the real driver.
#include "device/cuda/application.h"
#include "support/modules.h"

#include <pthread.h>
#include <unistd.h>

static const char CODE[] =
    "__device__ int v = 1;\n"
    "__global__ void add(int *x, int n) { atomicAdd(x, n); }\n"
    "template <int N> __global__ void late(int *x) { atomicAdd(x, v * N); }\n"
    "__global__ void slow(int *x) { for (long t = clock64(); clock64() - t < 1e8;); *x = 7; }\n";

static kjit_device *gpu;
static kjit_module *module;
static kjit_stream *stream;
static void *native;
static int *x;

#define ON(queue) KJIT_CONFIG(.threads = {1}, .stream = (queue))

static void set_up(unsigned flags) {
    gpu = test_device();
    module = test_module(CODE);
    x = test_zeros(sizeof *x);
    DRIVER(cuCtxSetCurrent, kjit_device_native(gpu));
    DRIVER(cuStreamCreate, &native, flags);
}

static void begin(void) {
    DRIVER(cuStreamBeginCapture_v2, native, MODE_GLOBAL);
}

// The driver refuses to end a capture that was ruined.
static void end_and_replay(int times) {
    void *graph, *ready;
    DRIVER(cuStreamEndCapture, native, &graph);
    DRIVER(cuGraphInstantiateWithFlags, &ready, graph, 0ULL);
    DRIVER(cuGraphDestroy, graph);
    while (times--) DRIVER(cuGraphLaunch, ready, native);
    DRIVER(cuStreamSynchronize, native);
    DRIVER(cuGraphExecDestroy, ready);
}

static kjit_random *generator;

static void *do_everything(void *unused) {
    int value = 5, *y, *pooled, *pinned;
    float *numbers, first = 0;
    kjit_device *other;
    kjit_stream *own;
    kjit_surface *surface;
    kjit_matrix *matrix;
    kjit_module *loaded = test_module(CODE);
    OK(kjit_upload(gpu, &y, &value, 1));
    OK(kjit_global_write(loaded, "v", &value, 1));
    OK(kjit_stream_create(gpu, &own));
    OK(kjit_launch(loaded, "slow", ON(own), y));
    OK(kjit_launch(loaded, "late<2>", ONE_THREAD, y));
    OK(kjit_launch(loaded, "add", ON(own), y, 100));
    ck_assert_int_eq(test_int_at(y), 117);
    OK(kjit_alloc_async(gpu, &pooled, 1, NULL));
    OK(kjit_alloc_pinned(gpu, &pinned, 1));
    OK(kjit_alloc(gpu, &numbers, 5));
    OK(kjit_random_normal(generator, numbers, 5, 100, 1, NULL));
    OK(kjit_copy(gpu, &first, numbers, 1));
    ck_assert(first > 90 && first < 110);
    OK(kjit_surface_create(gpu, int, &(kjit_surface_desc){.size = {1}}, &surface));
    OK(kjit_surface_write(surface, NULL, y, 1));
    OK(kjit_matrix_create(gpu, float, 2, 2, &matrix));
    OK(kjit_matrix_device(matrix, KJIT_READ, &numbers));
    OK(kjit_synchronize(gpu));
    OK(kjit_free(gpu, &y));
    OK(kjit_free(gpu, &pooled));
    OK(kjit_free_all_pinned(gpu));
    kjit_matrix_destroy(matrix);
    kjit_surface_destroy(surface);
    kjit_random_destroy(generator);
    test_unload_beside_capture(loaded);
    kjit_stream_destroy(own);
    OK(kjit_device_open(NULL, &other));
    OK(kjit_alloc_async(other, &pooled, 1, NULL));
    OK(kjit_device_reset(other));
    kjit_device_close(other);
    return unused;
}

// kjit is never told of the stream that is captured.
GPU_TEST(nothing_ruins_a_capture_on_any_thread) {
    for (int i = 0; i < 4; i++) {
        pthread_t thread;
        set_up(i % 2 ? BLOCKING : NON_BLOCKING);
        OK(kjit_random_create(gpu, NULL, &generator));
        begin();
        DRIVER(cuMemsetD8Async, x, 1, (size_t)1, native);
        if (i < 2) do_everything(NULL);
        if (i >= 2)
            ck_assert(!pthread_create(&thread, NULL, do_everything, NULL) && !pthread_join(thread, NULL));
        end_and_replay(1);
        ck_assert_int_eq(test_int_at(x), 1);
    }
}

GPU_TEST(what_a_graph_cannot_hold_is_refused_before_it_does_harm) {
    float *numbers;
    int host = 0;
    bool done;
    kjit_graph *graph;
    set_up(NON_BLOCKING);
    OK(kjit_stream_borrow(gpu, native, &stream));
    OK(kjit_alloc(gpu, &numbers, 4));
    OK(kjit_random_create(gpu, NULL, &generator));
    OK(kjit_graph_begin(stream));
    OK(kjit_graph_end(stream, &graph));
    begin();
    OK(kjit_launch(module, "late<3>", ON(stream), x));
    FAILS(kjit_stream_wait(gpu, stream), KJIT_ERROR_ARGUMENT, "end the capture first");
    FAILS(kjit_stream_query(gpu, stream, &done), KJIT_ERROR_ARGUMENT, "end the capture first");
    FAILS(kjit_graph_launch(graph, stream), KJIT_ERROR_ARGUMENT, "end the capture first");
    FAILS(kjit_random_uniform(generator, numbers, 4, stream), KJIT_ERROR_ARGUMENT, "end the capture first");
    FAILS(kjit_random_seed(generator, 1, 0), KJIT_ERROR_ARGUMENT, "being recorded");
    FAILS(kjit_graph_begin(stream), KJIT_ERROR_ARGUMENT, "already recording");
    FAILS(kjit_copy_async(gpu, x, &host, 1, stream), KJIT_ERROR_ARGUMENT, "pinned");
    FAILS(kjit_stream_after(gpu, stream, NULL), KJIT_ERROR_ARGUMENT, "only for work in that graph");
    FAILS(kjit_stream_after(gpu, NULL, stream), KJIT_ERROR_ARGUMENT, "default stream cannot wait");
    OK(kjit_synchronize(gpu));
    end_and_replay(2);
    ck_assert_int_eq(test_int_at(x), 6);
}

static size_t free_bytes(void) {
    size_t bytes;
    OK(kjit_synchronize(gpu));
    OK(kjit_memory_info(gpu, &bytes, NULL));
    return bytes;
}

GPU_TEST(the_graph_keeps_its_code_and_memory_until_it_goes) {
    enum { BYTES = 1 << 30 };
    int *large, *pooled, *theirs;
    kjit_stream *side;
    set_up(NON_BLOCKING);
    OK(kjit_stream_borrow(gpu, native, &stream));
    OK(kjit_stream_create(gpu, &side));
    begin();
    OK(kjit_alloc(gpu, &large, BYTES / sizeof(int)));
    OK(kjit_alloc_async(gpu, &pooled, 1, stream));
    DRIVER(cuMemAllocAsync, &theirs, (size_t)64, native);
    OK(kjit_zero_async(gpu, theirs, 16, stream));
    FAILS(kjit_zero_async(gpu, theirs, 17, stream), KJIT_ERROR_ARGUMENT, "past the end");
    OK(kjit_launch(module, "late<4>", ON(stream), theirs + 1));
    OK(kjit_stream_after(gpu, side, stream));
    OK(kjit_copy_async(gpu, pooled, theirs + 1, 1, side));
    OK(kjit_stream_after(gpu, stream, side));
    OK(kjit_copy_async(gpu, large, pooled, 1, stream));
    OK(kjit_copy_async(gpu, x, large, 1, stream));
    DRIVER(cuMemFreeAsync, theirs, native);
    OK(kjit_free_async(gpu, &pooled, stream));
    OK(kjit_free(gpu, &large));
    kjit_module_unload(module);
    size_t held = free_bytes();
    end_and_replay(2);
    ck_assert_int_eq(test_int_at(x), 4);
    // The driver tells of a graph's end from a thread of its own.
    for (int i = 0; i < 500 && free_bytes() < held + BYTES / 2; i++) usleep(10000);
    ck_assert_uint_ge(free_bytes(), held + BYTES / 2);
}

GPU_TEST(a_wait_covers_streams_that_kjit_does_not_know) {
    int *pinned;
    set_up(NON_BLOCKING);
    OK(kjit_alloc_pinned(gpu, &pinned, 1));
    *pinned = 0;
    OK(kjit_stream_borrow(gpu, native, &stream));
    OK(kjit_launch(module, "slow", ON(stream), pinned));
    kjit_stream_destroy(stream);
    OK(kjit_synchronize(gpu));
    ck_assert_int_eq(*pinned, 7);
}

static void *wait_for_device(void *unused) {
    OK(kjit_synchronize(gpu));
    return unused;
}

GPU_TEST(a_prepared_module_serves_a_kernel_that_waits_for_another) {
    kjit_stream *own;
    pthread_t waiter;
    set_up(NON_BLOCKING);
    int *seen = test_zeros(sizeof *seen);
    module = test_module("__global__ void await(volatile int *flag, int *seen) {"
                         "  for (long t = clock64(); !*flag && clock64() - t < 6e9;); *seen = *flag; }"
                         "__global__ void set(int *flag) { *flag = 1; }");
    OK(kjit_module_prepare(module));
    OK(kjit_stream_borrow(gpu, native, &stream));
    OK(kjit_stream_create(gpu, &own));
    OK(kjit_synchronize(gpu));
    OK(kjit_launch(module, "await", ON(stream), x, seen));
    ck_assert_int_eq(pthread_create(&waiter, NULL, wait_for_device, NULL), 0);
    usleep(50000);
    OK(kjit_launch(module, "set", ON(own), x));
    pthread_join(waiter, NULL);
    ck_assert_int_eq(test_int_at(seen), 1);
}

GPU_TEST(a_green_context_keeps_the_order_and_has_its_own_share) {
    int value;
    OK(kjit_device_open(&(kjit_device_desc){.context = green_context(16)}, &gpu));
    ck_assert_int_eq(kjit_device_describe(gpu)->multiprocessors, 16);
    OK(module_load_or_build(gpu, &(kjit_module_desc){.code = CODE}, &module));
    OK(kjit_module_prepare(module));
    OK(kjit_alloc(gpu, &x, 1));
    for (int round = 0; round < 2; round++) {
        OK(kjit_zero(gpu, x, 1));
        OK(kjit_launch(module, "slow", ONE_THREAD, x));
        if (!round) OK(kjit_stream_create(gpu, &stream));
        OK(kjit_launch(module, "add", ON(stream), x, 1));
        OK(kjit_copy(gpu, &value, x, 1));
        ck_assert_int_eq(value, 8);
        OK(kjit_launch(module, "slow", ON(stream), x));
        if (round) kjit_stream_destroy(stream);
        OK(kjit_copy(gpu, &value, x, 1));
        ck_assert_int_eq(value, 7);
    }
    FAILS(kjit_launch(module, "add",
                      KJIT_CONFIG(.grid = {33}, .block = {1024}, .flags = KJIT_LAUNCH_COOPERATIVE), x, 1),
          KJIT_ERROR_RESOURCES, "limit of 32");
    kjit_device_close(gpu);
}

static kjit_kernel *borrow(void *loaded, const char *symbol) {
    void *function;
    kjit_kernel *kernel;
    DRIVER(cuModuleGetFunction, &function, loaded, symbol);
    OK(kjit_kernel_borrow(gpu, function, &kernel));
    return kernel;
}

GPU_TEST(a_foreign_function_is_checked_as_far_as_its_symbol_tells) {
    struct pair {
        int a, b;
    } pair = {10, 20};
    set_up(BLOCKING);
    void *loaded =
        kjit_module_native(test_module("struct P { int a, b; };"
                                       "__global__ void k(int *__restrict__ x, const P *none, float f, P p) "
                                       "{ *x += f + p.b + (none ? 1000 : 0); }"
                                       "extern \"C\" __global__ void c(int *x, int n) { *x += n; }"));
    kjit_kernel *k = borrow(loaded, "_Z1kPiPK1PfS0_"), *c = borrow(loaded, "c");
    OK(kjit_launch_kernel(k, KJIT_CONFIG(.threads = {1}, .shared_bytes = 100000), x, NULL, 3,
                          KJIT_RAW(pair)));
    OK(kjit_launch_kernel(c, ONE_THREAD, KJIT_RAW(x), KJIT_RAW(100)));
    ck_assert_int_eq(test_int_at(x), 123);
    FAILS(kjit_launch_kernel(k, ONE_THREAD, (float *)x, NULL, 3, KJIT_RAW(pair)), KJIT_ERROR_ARGUMENT,
          "k: argument 1 is float *, but the kernel takes int * (k(int *, const P *, float, P))");
    FAILS(kjit_launch_kernel(k, ONE_THREAD, x, &pair, 3, KJIT_RAW(pair)), KJIT_ERROR_ARGUMENT,
          "cannot reach");
    FAILS(kjit_launch_kernel(k, ONE_THREAD, x, NULL, 3, pair), KJIT_ERROR_ARGUMENT, "pass KJIT_RAW");
    FAILS(kjit_launch_kernel(c, ONE_THREAD, KJIT_RAW(x), KJIT_RAW(1L)), KJIT_ERROR_ARGUMENT,
          "that has 4 bytes");
    FAILS(kjit_launch_kernel(c, ONE_THREAD, KJIT_RAW(x)), KJIT_ERROR_ARGUMENT, "the kernel takes 2");
    kjit_kernel_destroy(k);
}

GPU_TEST(the_suggested_block_is_the_driver_s) {
    set_up(BLOCKING);
    module = test_module(
        "__global__ void light() {}"
        "__global__ void __launch_bounds__(700) bounded() {}"
        "__global__ void heavy(double *x) { double a[30]; for (int i = 0; i < 30; i++) a[i] = x[i];"
        "  __syncthreads(); for (int i = 0; i < 30; i++) x[i] = a[29 - i]; }");
    const char *const names[] = {"light", "bounded", "heavy"};
    for (int i = 0; i < 6; i++) {
        const kjit_kernel_attributes *attributes;
        kjit_kernel *kernel;
        size_t shared = (size_t)(i / 3) * 40000;
        int ours, theirs, grid;
        OK(kjit_module_kernel(module, names[i % 3], &kernel));
        OK(kjit_kernel_describe(kernel, &attributes));
        OK(kjit_kernel_suggest_block(kernel, shared, 0, &ours));
        DRIVER(cuOccupancyMaxPotentialBlockSize, &grid, &theirs, attributes->native, NULL, shared, 0);
        ck_assert_int_eq(ours, theirs);
    }
}
