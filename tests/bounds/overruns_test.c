// Checked kernels. On the emulator these run the same rewritten PTX as on a GPU.
#include "support/modules.h"

#include <stdlib.h>

static kjit_device *checking(void) {
    setenv("KJIT_CHECK_BOUNDS", "1", 1);
    return test_device();
}

// Each kernel is right for n = 7, and goes one element too far for n = 8. x and y have 8 elements.
static const char KERNELS[] =
    "#define KERNEL(name) __global__ void name(int *x, int *y, int n)\n"
    "KERNEL(store) { x[n] = 1; }\n"
    "KERNEL(load) { y[0] = x[6 - n + 1]; }\n"
    "KERNEL(atomic) { atomicAdd(&y[n], 1); }\n"
    "KERNEL(one_byte) { ((char *)x)[n + 24] = 1; }\n"
    "KERNEL(loop) { int s = 0; for (int i = 0; i < n * 4 + 1; i++) s += ((char *)x)[i]; y[0] = s; }\n"
    "KERNEL(chosen) { int *p = x[0] ? x : y; p[n] = 1; }\n"
    "KERNEL(biased) { int *p = x - 100000 * n; p[100001 * n + y[0]] = 0; }\n"
    "KERNEL(aligned) { ((int *)(((size_t)x + 15) & ~(size_t)15))[n] = 0; }\n"
    "KERNEL(in_shared) { __shared__ int a[8], b[8]; a[x[0]] = b[x[0]] = 1; a[n] = 2; y[0] = a[x[1]] + "
    "b[x[2]]; }\n"
    "KERNEL(in_dynamic) { extern __shared__ int d[]; d[x[0]] = 1; d[n] = 2; y[0] = d[x[1]]; }\n"
    "KERNEL(in_local) { int a[8], b[8]; a[x[0]] = b[x[0]] = 1; a[n] = b[n] = 2; y[0] = a[x[1]] + b[x[2]]; }\n"
    "__device__ int table[8], after[8];\n"
    "KERNEL(in_variable) { table[n] = after[0]; }\n"
    "__constant__ int weights[8] = {1, 2};\n"
    "KERNEL(in_constant) { y[0] = weights[n]; }\n"
    "__device__ __noinline__ void put(int *p, int i) { p[i] = 1; }\n"
    "KERNEL(called) { put(x - 1000, n + 1000); }\n"
    "KERNEL(called_shared) { __shared__ int a[8]; put(a, 0); put(a, n); y[0] = a[0]; }\n"
    "KERNEL(called_local) { int a[8]; put(a, 0); put(a, n); y[0] = a[0]; }\n"
    "KERNEL(generic) { __shared__ int a[8]; a[0] = 0; int *p = x[0] ? x : a; p[n] = 1; y[0] = a[0]; }\n"
    "__device__ void clear(int *p, int i) { p[i] = 0; }\n"
    "__device__ void (*actions[])(int *, int) = {clear, put};\n"
    "KERNEL(indirect) { actions[x[0]](y, n); }\n"
    "__device__ int *volatile kept;\n"
    "KERNEL(in_memory) { kept = y; kept[n] = 0; }\n"
    "KERNEL(kept_shared) { __shared__ int a[8]; kept = a; kept[n] = 0; }\n"
    "KERNEL(in_heap) { int *p = (int *)malloc(32); p[0] = 0; ((volatile int *)p)[n] = 1; free(p); }\n"
    "KERNEL(assembly) { asm volatile(\"{ .reg .pred p; setp.gt.s32 p, %1, 0; @p st.u32 [%0], 0;\"\n"
    "                                \"@!p st.u32 [%0+400], 0; }\" :: \"l\"(x + n), \"r\"(n)); }\n"
    "KERNEL(copied) { __shared__ int a; asm volatile(\"cp.async.ca.shared.global [%0], [%1], 4; "
    "cp.async.wait_all;\"\n"
    "    :: \"r\"((unsigned)__cvta_generic_to_shared(&a)), \"l\"(x + n) : \"memory\"); }\n"
    "KERNEL(other_base) { int *p = x + (y - x) * (x[0] + 1); p[n] = 0; }\n";

static const struct {
    const char *kernel, *message;
} OVERRUNS[] = {
    {"store",
     "kernel store at test.cu:2, block (0, 0, 0), thread (0, 0, 0): out-of-bounds write of 4 bytes at 0x"},
    {"store", ", 0 bytes past the end of the 32-byte allocation at 0x"},
    {"store", "; the pointer is argument 1"},
    {"load", ", 4 bytes before the 32-byte allocation"},
    {"atomic", "out-of-bounds atomic update of 4 bytes"},
    {"one_byte", "write of 1 byte at"},
    {"loop", "read of 1 byte at"},
    {"chosen", "past the end of the 32-byte allocation"},
    {"biased", "past the end of the 32-byte allocation"},
    {"aligned", "past the end of the 32-byte allocation"},
    {"in_shared", "0 bytes past the end of the 32-byte shared variable a"},
    {"in_dynamic", "0 bytes past the end of the 32-byte block of dynamic shared memory"},
    {"in_local", "0 bytes past the end of the 32-byte local variable"},
    {"in_variable", "0 bytes past the end of the 32-byte global variable table"},
    {"in_constant", "0 bytes past the end of the 32-byte constant variable weights"},
    {"called", "kernel called at test.cu:17"},
    {"called_shared", "0 bytes past the end of the 32-byte shared variable"},
    {"called_local", "0 bytes past the end of the 32-byte local variable"},
    {"generic", "0 bytes past the end of the 32-byte shared variable"},
    {"indirect", "kernel indirect at test.cu:22"},
    {"in_memory", "0 bytes past the end of the 32-byte allocation"},
    {"kept_shared", "outside every shared variable"},
    {"in_heap", "0 bytes past the end of the 32-byte allocation"},
    {"assembly", "0 bytes past the end of the 32-byte allocation"},
    {"copied", "out-of-bounds read of 4 bytes"},
    {"other_base", "0 bytes past the end of the 32-byte allocation"},
};

static const char *const BUILDS[] = {NULL, "-G"};

DEVICE_TEST_EACH(each_kind_of_memory_is_held_to_its_extent, BUILDS) {
    kjit_device *device = checking();
    kjit_module *module;
    test_capture_log();
    OK(module_load_or_build(
        device, &(kjit_module_desc){.name = "test", .code = KERNELS, .options = STRINGS(BUILDS[_i])},
        &module));
    int *x = test_zeros(32), *y = test_zeros(32);
    for (size_t i = 0; i < sizeof OVERRUNS / sizeof *OVERRUNS; i++)
        for (int n = 7; n <= 8; n++) {
            OK(kjit_zero(device, x, 8));
            OK(kjit_zero(device, y, 8));
            OK(kjit_launch(module, OVERRUNS[i].kernel, KJIT_CONFIG(.threads = {1}, .shared_bytes = 32), x, y,
                           n));
            kjit_status status = kjit_synchronize(device);
            ck_assert_msg(status == (n == 7 ? KJIT_OK : KJIT_ERROR_OUT_OF_BOUNDS), "%s, %d: %s",
                          OVERRUNS[i].kernel, n, status ? kjit_last_error() : "no error");
            if (status && !BUILDS[_i]) CONTAINS(kjit_last_error(), OVERRUNS[i].message);
        }
    LACKS(test_log(), "not checked");
}

static const char FILL[] = SOURCE(
    struct Span { long size; int *data; };
    __global__ void fill(int *x, int n) { for (int i = threadIdx.x; i < n; i += blockDim.x) x[i] = 1; }
    __global__ void at(int *x, long i) { x[i] = 1; }
    __global__ void member(Span span, int from) { span.data[from + span.size - 1] = 1; }
    __global__ void through(int **rows, int i) { rows[0][i] = 1; }
    __device__ int counts[4];
    __global__ void count(int i) { counts[i]++; }
    template <class T> __global__ void late(T *x, int i) { x[i] = counts[0]; });

typedef struct {
    long size;
    int *data;
} span;

DEVICE_TEST(an_overrun_into_a_live_neighbour_is_skipped) {
    kjit_device *device = checking();
    kjit_module *module = test_module(FILL);
    int *x = test_zeros(4), *y = test_zeros(4), got;
    OK(kjit_launch(module, "at", ONE_THREAD, x, (long)(((intptr_t)y - (intptr_t)x) / 4)));
    FAILS(kjit_copy(device, &got, y, 1), KJIT_ERROR_OUT_OF_BOUNDS, "the 4-byte allocation");
    ck_assert_int_eq(test_int_at(y), 0);
}

DEVICE_TEST(a_view_is_tighter_and_the_good_accesses_are_made) {
    kjit_device *device = checking();
    kjit_module *module = test_module(FILL);
    int *pool = test_zeros(4000);
    OK(kjit_launch(module, "fill", KJIT_CONFIG(.grid = {1}, .block = {4}), KJIT_WITHIN(pool + 10, 101), 101));
    OK(kjit_synchronize(device));
    OK(kjit_launch(module, "fill", KJIT_CONFIG(.grid = {1}, .block = {4}), KJIT_WITHIN(pool + 200, 101),
                   102));
    FAILS(kjit_synchronize(device), KJIT_ERROR_OUT_OF_BOUNDS, "thread (1, 0, 0)");
    CONTAINS(kjit_last_error(), "0 bytes past the end of the 404-byte view");
    ck_assert_int_eq(test_int_at(pool + 297), 1);
    ck_assert_int_eq(test_int_at(pool + 300), 1);
    ck_assert_int_eq(test_int_at(pool + 301), 0);
}

DEVICE_TEST(pointers_in_structs_and_in_memory_are_followed_until_they_are_freed) {
    kjit_device *device = checking();
    kjit_module *module = test_module(FILL);
    int *x = test_zeros(32), **rows;
    OK(kjit_upload(device, &rows, &x, 1));
    span whole = {8, x}, too_long = {9, x}, from_one = {8, x - 1};
    OK(kjit_launch(module, "member", ONE_THREAD, whole, 0));
    OK(kjit_launch(module, "member", ONE_THREAD, from_one, 1));
    OK(kjit_launch(module, "through", ONE_THREAD, rows, 7));
    OK(kjit_synchronize(device));
    OK(kjit_launch(module, "member", ONE_THREAD, too_long, 0));
    FAILS(kjit_synchronize(device), KJIT_ERROR_OUT_OF_BOUNDS, "argument 1's member at offset 8");
    OK(kjit_free(device, &x));
    test_zeros(32);
    OK(kjit_launch(module, "member", ONE_THREAD, whole, 0));
    FAILS(kjit_synchronize(device), KJIT_ERROR_OUT_OF_BOUNDS, "28 bytes into the freed 32-byte allocation");
    OK(kjit_launch(module, "through", ONE_THREAD, rows, 0));
    FAILS(kjit_synchronize(device), KJIT_ERROR_OUT_OF_BOUNDS, "use-after-free write");
    FAILS(kjit_launch(module, "at", ONE_THREAD, whole.data, 0), KJIT_ERROR_ARGUMENT, "cannot reach");
    OK(kjit_launch(module, "at", ONE_THREAD, (int *)NULL, 3));
    FAILS(kjit_synchronize(device), KJIT_ERROR_OUT_OF_BOUNDS, "through a null pointer");
}

DEVICE_TEST(a_free_in_stream_order_does_not_catch_up_with_earlier_work) {
    kjit_device *device = checking();
    kjit_module *module = test_module(FILL);
    kjit_stream *stream;
    int **rows = test_zeros(8);
    OK(kjit_stream_create(device, &stream));
    for (int i = 0; i < 50; i++) {
        int *x;
        OK(kjit_alloc_async(device, &x, 8 + i, stream));
        OK(kjit_copy_async(device, rows, &x, 1, stream));
        OK(kjit_launch(module, "through", KJIT_CONFIG(.threads = {1}, .stream = stream), rows, 7 + i));
        OK(kjit_free_async(device, &x, stream));
    }
    OK(kjit_stream_wait(device, stream));
}

DEVICE_TEST(graphs_are_checked_in_each_replay) {
    kjit_device *device = checking();
    kjit_module *module = test_module(FILL);
    kjit_stream *stream;
    kjit_graph *graph;
    int *x = test_zeros(32), **rows;
    OK(kjit_upload(device, &rows, &x, 1));
    OK(kjit_stream_create(device, &stream));
    OK(kjit_graph_begin(stream));
    OK(kjit_launch(module, "at", KJIT_CONFIG(.threads = {1}, .stream = stream), x, 7));
    OK(kjit_launch(module, "through", KJIT_CONFIG(.threads = {1}, .stream = stream), rows, 8));
    OK(kjit_graph_end(stream, &graph));
    for (int i = 0; i < 2; i++) {
        OK(kjit_graph_launch(graph, stream));
        FAILS(kjit_stream_wait(device, stream), KJIT_ERROR_OUT_OF_BOUNDS, "kernel through");
    }
    int *longer = test_zeros(36);
    OK(kjit_copy(device, rows, &longer, 1));
    OK(kjit_graph_launch(graph, stream));
    OK(kjit_stream_wait(device, stream));
    ck_assert_int_eq(test_int_at(longer + 8), 1);
}

DEVICE_TEST(variants_are_checked_and_a_finding_outlives_its_module) {
    kjit_device *device = checking();
    kjit_module *module = test_module(FILL);
    int *x = test_zeros(32);
    OK(kjit_launch(module, "late<int>", ONE_THREAD, x, 7));
    OK(kjit_launch(module, "count", ONE_THREAD, KJIT_CONSTANT(3)));
    OK(kjit_synchronize(device));
    OK(kjit_launch(module, "late<int>", ONE_THREAD, x, 8));
    FAILS(kjit_synchronize(device), KJIT_ERROR_OUT_OF_BOUNDS, "kernel late<int>");
    OK(kjit_launch(module, "count", ONE_THREAD, KJIT_CONSTANT(4)));
    FAILS(kjit_synchronize(device), KJIT_ERROR_OUT_OF_BOUNDS, "past the end of the 16-byte variable counts");
    OK(kjit_launch(module, "fill", ONE_THREAD, x, KJIT_CONSTANT(9)));
    kjit_module_unload(module);
    FAILS(kjit_synchronize(device), KJIT_ERROR_OUT_OF_BOUNDS, "kernel fill at");
}

DEVICE_TEST(what_is_not_checked_is_named) {
    checking();
    test_capture_log();
    test_module("__global__ void load(unsigned *x) {\n"
                "  __shared__ __align__(16) unsigned tile[32];\n"
                "  asm volatile(\"ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%0}, [%1];\" : \"=r\"(*x)"
                " : \"r\"((unsigned)__cvta_generic_to_shared(tile)));\n"
                "}");
    CONTAINS(test_log(), "module test: bounds are not checked for ldmatrix at test.cu:3");
}

DEVICE_TEST(memory_of_a_kernels_malloc_is_not_reported) {
    kjit_device *device = checking();
    test_capture_log();
    kjit_module *module = test_module(SOURCE(
        __global__ void make(int **rows) { rows[0] = (int *)malloc(32); }
        __global__ void use(int **rows, int *x) { rows[0][7] = 5; *x = ((volatile int *)rows[0])[7]; }));
    int **rows = test_zeros(8), *x = test_zeros(4);
    OK(kjit_launch(module, "make", ONE_THREAD, rows));
    OK(kjit_launch(module, "use", ONE_THREAD, rows, x));
    OK(kjit_synchronize(device));
    ck_assert_int_eq(test_int_at(x), 5);
    CONTAINS(test_log(), "kernel use at test.cu:1: bounds are not checked for 0x");
}

DEVICE_TEST(unknown_memory_is_named_once_for_each_place_that_reaches_it) {
    kjit_device *device = checking();
    test_capture_log();
    kjit_module *module = test_module(SOURCE(
        __global__ void make(int **rows) { rows[0] = (int *)malloc(32); }
        __global__ void first(int **rows) { rows[0][0] = 1; }
        __global__ void second(int **rows) { rows[0][1] = 1; }));
    static const char *const order[] = {"make", "first", "first", "second"};
    int **rows = test_zeros(8);
    for (size_t i = 0; i < sizeof order / sizeof *order; i++) {
        OK(kjit_launch(module, order[i], ONE_THREAD, rows));
        OK(kjit_synchronize(device));
    }
    CONTAINS(test_log(), "kernel first at test.cu:1: bounds are not checked");
    LACKS(strstr(test_log(), "kernel first") + 1, "kernel first");
    CONTAINS(test_log(), "kernel second at test.cu:1: bounds are not checked");
}

TEST(the_switch_takes_1_or_0_and_code_wins) {
    kjit_device *device;
    setenv("KJIT_CHECK_BOUNDS", "yes", 1);
    FAILS(kjit_device_open(&(kjit_device_desc){.kind = KJIT_DEVICE_EMULATOR}, &device), KJIT_ERROR_ARGUMENT,
          "KJIT_CHECK_BOUNDS is \"yes\"; use 1 or 0");
    OK(kjit_device_open(&(kjit_device_desc){.kind = KJIT_DEVICE_EMULATOR, .check_bounds = KJIT_OFF},
                        &device));
    kjit_device_close(device);
}

static const char BIG[] = SOURCE(
    __global__ void innocent(char *x) { x[threadIdx.x] = 0; }
    __global__ void big(char *x, int cols) { for (int c = threadIdx.x; c < cols; c += blockDim.x) x[(int)blockIdx.x * cols + c] = 1; }
    __global__ void wild(char *x) { x[1L << 44] = 1; });

GPU_TEST(an_index_that_overflows_is_caught_at_full_size) {
    kjit_device *device = checking();
    kjit_module *module = test_module(BIG);
    char *x;
    OK(kjit_alloc(device, &x, 47000L * 47000));
    OK(kjit_launch(module, "big", KJIT_CONFIG(.grid = {45000}, .block = {256}), x, 47000));
    OK(kjit_synchronize(device));
    OK(kjit_launch(module, "big", KJIT_CONFIG(.grid = {47000}, .block = {256}), x, 47000));
    FAILS(kjit_synchronize(device), KJIT_ERROR_OUT_OF_BOUNDS, "bytes before the 2209000000-byte allocation");
    OK(kjit_synchronize(device));
}

GPU_TEST(a_fault_names_the_kernels_since_the_last_wait) {
    setenv("KJIT_CHECK_BOUNDS", "0", 1);
    kjit_module *module = test_module(BIG);
    char *x = test_zeros(32);
    OK(kjit_launch(module, "big", ONE_THREAD, x, 1));
    OK(kjit_synchronize(test_device()));
    OK(kjit_launch(module, "innocent", ONE_THREAD, x));
    OK(kjit_launch(module, "wild", ONE_THREAD, x));
    FAILS(kjit_synchronize(test_device()), KJIT_ERROR_CONTEXT_LOST,
          "Kernels that may have caused it: innocent, wild. To find a bad access, run the program again with "
          "KJIT_CHECK_BOUNDS=1");
}

// Another handle's memory stands for another library's.
GPU_TEST(memory_that_kjit_did_not_allocate_is_known_to_the_driver) {
    kjit_device *device = checking(), *other;
    kjit_module *module = test_module(FILL);
    int *x, **rows;
    test_capture_log();
    OK(kjit_device_open(&(kjit_device_desc){.kind = KJIT_DEVICE_GPU, .check_bounds = KJIT_OFF}, &other));
    OK(kjit_alloc(other, &x, 8));
    OK(kjit_upload(device, &rows, &x, 1));
    OK(kjit_launch(module, "through", ONE_THREAD, rows, 7));
    OK(kjit_synchronize(device));
    CONTAINS(test_log(), "kjit did not allocate");
    OK(kjit_launch(module, "at", ONE_THREAD, x, 8));
    FAILS(kjit_synchronize(device), KJIT_ERROR_OUT_OF_BOUNDS, "the 32-byte allocation");
    kjit_device_close(other);
}
