// What a launch can ask for beyond its shape, and the limits that a device gives its kernels.
#include "device/cuda/application.h"
#include "support/modules.h"

#define COUNTER "void k(int *x) { atomicAdd(x, 1); }"

static int threads_run(kjit_module *module, const kjit_config *config) {
    int *x = test_zeros(sizeof *x);
    OK(kjit_launch(module, "k", config, x));
    return test_int_at(x);
}

static const char *const ARCHS[] = {"sm_90", "compute_90"};

DEVICE_TEST_EACH(a_fixed_block_size_is_used, ARCHS) {
    const char *code = "__block_size__((32, 2, 1)) __global__ " COUNTER;
    kjit_module *module;
    kjit_kernel *kernel;
    int threads;
    OK(module_load_or_build(test_device(), &(kjit_module_desc){.code = code, .arch = ARCHS[_i]}, &module));
    ck_assert_int_eq(threads_run(module, KJIT_CONFIG(.grid = {3})), 192);
    ck_assert_int_eq(threads_run(module, KJIT_CONFIG(.grid = {3}, .block = {32, 2})), 192);
    ck_assert_int_eq(threads_run(module, KJIT_CONFIG(.threads = {33, 4})), 256);
    FAILS(kjit_launch(module, "k", KJIT_CONFIG(.grid = {3}, .block = {1}), NULL), KJIT_ERROR_ARGUMENT,
          "fixes the block at 32 x 2 x 1");
    OK(kjit_module_kernel(module, "k", &kernel));
    OK(kjit_kernel_suggest_block(kernel, 0, 0, &threads));
    ck_assert_int_eq(threads, 64);
}

GPU_TEST(the_grid_is_in_blocks_whatever_the_source_fixes) {
    kjit_module *module = test_module("__block_size__((64, 1, 1), (2, 1, 1)) __global__ " COUNTER);
    ck_assert_int_eq(threads_run(module, KJIT_CONFIG(.grid = {4}, .block = {64})), 256);
    ck_assert_int_eq(threads_run(module, KJIT_CONFIG(.threads = {2})), 128);
    FAILS(kjit_launch(module, "k", KJIT_CONFIG(.grid = {3}), NULL), KJIT_ERROR_ARGUMENT, "no multiple");
}

GPU_TEST(a_cluster_can_have_16_blocks) {
    const char *body = "void k(int *x) { atomicAdd(x, __clusterSizeInBlocks()); }";
    kjit_module *fixed = test_module(test_format("__cluster_dims__(16) __global__ %s", body)),
                *open = test_module(test_format("__global__ %s", body));
    ck_assert_int_eq(threads_run(fixed, KJIT_CONFIG(.grid = {16}, .block = {1})), 256);
    ck_assert_int_eq(threads_run(open, KJIT_CONFIG(.grid = {4, 4}, .block = {1}, .cluster = {4, 4})), 256);
    int blocks = kjit_device_describe(test_device())->multiprocessors * 2 / 8 * 8 + 8;
    FAILS(kjit_launch(open, "k",
                      KJIT_CONFIG(.grid = {blocks}, .block = {1024}, .cluster = {8},
                                  .flags = KJIT_LAUNCH_COOPERATIVE),
                      NULL),
          KJIT_ERROR_RESOURCES, "holds at once");
    ck_assert_int_eq(threads_run(open, KJIT_CONFIG(.grid = {8}, .block = {1}, .cluster = {8},
                                                   .flags = KJIT_LAUNCH_COOPERATIVE)),
                     64);
}

DEVICE_TEST(a_dependent_chain_keeps_its_order) {
    kjit_module *module =
        test_module("__global__ void k(int *x, int step) { cudaTriggerProgrammaticLaunchCompletion();"
                    "  cudaGridDependencySynchronize(); if (*x == step) ++*x; }");
    kjit_stream *stream;
    int *x = test_zeros(sizeof *x);
    OK(kjit_stream_create(test_device(), &stream));
    for (int i = 0; i < 200; i++)
        OK(kjit_launch(module, "k",
                       KJIT_CONFIG(.threads = {1}, .stream = stream, .flags = KJIT_LAUNCH_DEPENDENT), x, i));
    ck_assert_int_eq(test_int_at(x), 200);
}

struct attribute {
    int id;
    _Alignas(8) int value[16];
};

enum { CLUSTER = 4, PRIORITY = 8, SYNC_DOMAIN = 10, CARVEOUT = 14 };

// The driver says what a captured launch was given.
GPU_TEST(hints_and_attributes_reach_the_driver) {
    const struct attribute domain = {SYNC_DOMAIN, {1}};
    kjit_module *module = test_module("__global__ " COUNTER);
    kjit_stream *stream;
    void *graph, *node;
    size_t count = 1;
    OK(kjit_stream_create(test_device(), &stream));
    const kjit_config config = {.threads = {1},
                                .stream = stream,
                                .priority = 2,
                                .shared_carveout = 50,
                                .attributes = &domain,
                                .attribute_count = 1};
    ck_assert_int_eq(threads_run(module, &config), 1);
    DRIVER(cuCtxSetCurrent, kjit_device_native(test_device()));
    DRIVER(cuStreamBeginCapture_v2, kjit_stream_native(stream), 0);
    OK(kjit_launch(module, "k", &config, NULL));
    DRIVER(cuStreamEndCapture, kjit_stream_native(stream), &graph);
    DRIVER(cuGraphGetNodes, graph, &node, &count);
    const int wanted[][2] = {{PRIORITY, -2}, {CARVEOUT, 50}, {SYNC_DOMAIN, 1}};
    for (int i = 0; i < 3; i++) {
        struct attribute got = {0};
        DRIVER(cuGraphKernelNodeGetAttribute, node, wanted[i][0], got.value);
        ck_assert_int_eq(got.value[0], wanted[i][1]);
    }
    DRIVER(cuGraphDestroy, graph);
}

DEVICE_TEST(bad_hints_are_refused) {
    kjit_module *module = test_module("__global__ " COUNTER);
    const struct attribute cluster = {CLUSTER, {2, 1, 1}}, ignored = {0};
#define REFUSED(text, ...) \
    FAILS(kjit_launch(module, "k", KJIT_CONFIG(.threads = {1}, __VA_ARGS__), NULL), KJIT_ERROR_ARGUMENT, text)
    REFUSED("counts up from 0", .priority = -1);
    REFUSED("no percentage", .shared_carveout = 101);
    REFUSED(".attributes is NULL", .attribute_count = 1);
    REFUSED("use .cluster", .attributes = &cluster, .attribute_count = 1);
    FAILS(kjit_launch(module, "k", KJIT_CONFIG(.threads = {1}, .attributes = &ignored, .attribute_count = 1),
                      1.5),
          KJIT_ERROR_ARGUMENT, "argument 1");
    ck_assert_int_eq(threads_run(module, KJIT_CONFIG(.threads = {2}, .priority = 1000,
                                                     .shared_carveout = KJIT_CARVEOUT_LEAST)),
                     2);
}

DEVICE_TEST(a_suggested_block_fits_its_shared_memory) {
    kjit_kernel *kernel;
    int threads, blocks;
    OK(kjit_module_kernel(test_module("__global__ " COUNTER), "k", &kernel));
    OK(kjit_kernel_suggest_block(kernel, 0, 0, &threads));
    ck_assert_int_eq(threads, 1024);
    OK(kjit_kernel_suggest_block(kernel, 0, 1000, &threads));
    OK(kjit_kernel_occupancy(kernel, threads, (size_t)threads * 1000, &blocks));
    ck_assert_int_eq(threads * blocks, 224);
    FAILS(kjit_kernel_suggest_block(kernel, 0, SIZE_MAX, &threads), KJIT_ERROR_RESOURCES, "no block fits");
}

DEVICE_TEST(a_pointer_from_a_kernel_s_malloc_is_accepted) {
    kjit_module *module =
        test_module("__global__ void make(int **p, int n) { *p = (int *)malloc(n); **p = n; }"
                    "__global__ void get(int *to, const int *p) { *to = *p; }");
    int **slot = test_zeros(sizeof *slot), *x = test_zeros(sizeof *x), *made, *theirs, *freed;
    for (int bytes = 64; bytes <= 4 << 20; bytes *= 256) {
        OK(kjit_launch(module, "make", ONE_THREAD, slot, bytes));
        OK(kjit_copy(test_device(), &made, slot, 1));
        OK(kjit_launch(module, "get", ONE_THREAD, x, made));
        ck_assert_int_eq(test_int_at(x), bytes);
    }
    OK(kjit_alloc(test_device(), &theirs, 64 << 20));
    freed = theirs + 100;
    OK(kjit_free(test_device(), &theirs));
    FAILS(kjit_launch(module, "get", ONE_THREAD, x, freed), KJIT_ERROR_ARGUMENT, "cannot reach");
}

static kjit_status run_with(kjit_device_desc desc, const char *code, int threads, int *result) {
    kjit_device *device;
    kjit_module *module;
    int *x;
    *result = 0;
    OK(kjit_device_open(&desc, &device));
    OK(module_load_or_build(device, &(kjit_module_desc){.code = code}, &module));
    OK(kjit_upload(device, &x, result, 1));
    OK(kjit_launch(module, "k", KJIT_CONFIG(.threads = {threads}), x));
    kjit_status status = kjit_copy(device, result, x, 1);
    kjit_device_close(device);
    return status;
}

static const size_t HEAPS[] = {0, 128 << 20};

DEVICE_TEST_EACH(the_heap_can_be_raised, HEAPS) {
    int granted;
    OK(run_with((kjit_device_desc){.heap_bytes = HEAPS[_i]},
                "__global__ void k(int *x) { if (malloc(1 << 20)) atomicAdd(x, 1); }", 64, &granted));
    ck_assert(HEAPS[_i] ? granted == 64 : granted <= 8);
}

#define RECURSES                                                                                             \
    "__device__ __noinline__ int f(int n) { volatile int a[64]; a[n % 64] = 1; return n ? f(n - 1) + a[n % " \
    "64] : 0; }"                                                                                             \
    "__global__ void k(int *x) { *x = f(*x + 100); }"

DEVICE_TEST(the_stack_can_be_raised) {
    int depth;
    kjit_device *device;
    OK(run_with((kjit_device_desc){.stack_bytes = 40 << 10}, RECURSES, 1, &depth));
    ck_assert_int_eq(depth, 100);
    FAILS(kjit_device_open(&(kjit_device_desc){.stack_bytes = 1 << 20}, &device), KJIT_ERROR_ARGUMENT,
          ".stack_bytes");
}

EMULATOR_TEST(the_emulator_reports_a_kernel_that_passes_a_limit) {
    int unused;
    FAILS(run_with((kjit_device_desc){.stack_bytes = 1024}, RECURSES, 1, &unused), KJIT_ERROR_CONTEXT_LOST,
          "stack overflow");
    FAILS(run_with((kjit_device_desc){.printf_bytes = 3}, "__global__ void k(int *) { printf(\"four\"); }", 1,
                   &unused),
          KJIT_ERROR_CONTEXT_LOST, ".printf_bytes");
}

DEVICE_TEST(the_printf_buffer_can_be_raised) {
    int unused;
    ck_assert_ptr_nonnull(freopen("out", "w", stdout));
    OK(run_with((kjit_device_desc){.printf_bytes = 256 << 20},
                "__global__ void k(int *) { printf(\"%99d\\n\", 1); }", 180 * 1024, &unused));
    ck_assert_int_eq(ftell(stdout), 180 * 1024 * 100);
}
