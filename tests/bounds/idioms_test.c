// Idioms that strain the tracing of pointers, and the merging and hoisting of checks.
#include "module/handles.h"
#include "support/modules.h"

#include <kjit/algorithm.h>

#include <stdlib.h>

// x, y and z have 64 elements, and are pieces of one pool. Each kernel is right for n = 64, and for n = 65
// goes one element too far.
static const char KERNELS[] =
    "#define KERNEL(name) __global__ void name(int *x, int *y, int *z, int n)\n"
    "typedef unsigned long long word;\n"
    "KERNEL(leaves_early) { asm volatile(\"{ .reg .pred p; setp.gt.s32 p, %1, 0; st.u32 [%0], 1; @p bra "
    "OUT;\"\n"
    "    \"st.u32 [%0+4], 2; OUT: }\" :: \"l\"(x + n - 1), \"r\"(n)); }\n"
    "KERNEL(searches) { int i = 0; while (x[i] != 7 && ++i < n) continue; y[0] = i; }\n"
    "KERNEL(second_if) { int *p = x + n - 1; if (p[0] == 5) p[1] = 1; }\n"
    "KERNEL(backwards) { for (int i = 63; i > 63 - n; i--) x[i] = i; }\n"
    "KERNEL(by_pointer) { for (int *p = x + 63; p != x + 63 - n; p--) *p = n; }\n"
    "KERNEL(wraps) { for (unsigned i = -30u; i != n - 30u; i++) x[i + 30u] = i; }\n"
    "KERNEL(narrow) { for (unsigned char i = 200; i != (unsigned char)(200 + n); i++)\n"
    "    x[(unsigned char)(i + 56)] = i; }\n"
    "KERNEL(strided) { int step = z[0] - 1; for (int i = 0; i < n; i++) x[63 + i * step] = i; }\n"
    "KERNEL(swapped) { int *a = x, *b = y;\n"
    "    for (int i = 0; i < n; i++) { b[i] = a[i / 2] + 1; int *t = a; a = b; b = t; } }\n"
    "KERNEL(vectors) { for (int i = 0; i < (n + 3) / 4; i++) ((int4 *)y)[i] = ((int4 *)x)[i]; }\n"
    "KERNEL(atomics) { for (int i = 0; i < n; i++) atomicCAS(&x[i], 0, i); }\n"
    "KERNEL(padded) { int *p = (int *)((char *)x + (-(word)x & 15)); p[n - 1] = 1; }\n"
    "KERNEL(remainder) { int *p = (int *)((char *)x + (16 - (word)x % 16) % 16); p[n - 1] = 1; }\n"
    "KERNEL(counted) { for (int i = 0; i < (z - y) / 2 + n - 64; i++) x[i] = i; }\n"
    "__global__ void masked(int *x, long offset) { *(int *)(((word)x & ~0xffffULL) + offset) = 1; }\n"
    "__global__ void mirrored(int *from, int *to, int *at) { *(int *)((word)at + ((word)to - (word)from)) = "
    "1; }\n";

static const char *const NAMES[] = {"leaves_early", "searches", "second_if", "backwards", "by_pointer",
                                    "wraps",        "narrow",   "strided",   "swapped",   "vectors",
                                    "atomics",      "padded",   "remainder", "counted"};

static kjit_device *checking(void) {
    setenv("KJIT_CHECK_BOUNDS", "1", 1);
    return test_device();
}

DEVICE_TEST(each_idiom_is_reported_only_when_it_overruns) {
    kjit_device *device = checking();
    kjit_module *module = test_module(KERNELS);
    int *pool = test_zeros(2048);
    test_capture_log();
    for (size_t i = 0; i < sizeof NAMES / sizeof *NAMES; i++)
        for (int n = 64; n <= 65; n++) {
            OK(kjit_zero(device, pool, 512));
            OK(kjit_launch(module, NAMES[i], ONE_THREAD, KJIT_WITHIN(pool + 64, 64),
                           KJIT_WITHIN(pool + 192, 64), KJIT_WITHIN(pool + 320, 64), n));
            kjit_status status = kjit_synchronize(device);
            ck_assert_msg(status == (n == 64 ? KJIT_OK : KJIT_ERROR_OUT_OF_BOUNDS), "%s, %d: %s", NAMES[i], n,
                          status ? kjit_last_error() : "no error");
        }
    LACKS(test_log(), "not checked");
}

DEVICE_TEST(a_distance_between_allocations_leads_from_one_to_the_other) {
    kjit_device *device = checking();
    kjit_module *module = test_module(KERNELS);
    int *from = test_zeros(32), *to = test_zeros(32);
    OK(kjit_launch(module, "mirrored", ONE_THREAD, from, to, from + 7));
    OK(kjit_synchronize(device));
    ck_assert_int_eq(test_int_at(to + 7), 1);
    OK(kjit_launch(module, "mirrored", ONE_THREAD, from, to, from + 8));
    FAILS(kjit_synchronize(device), KJIT_ERROR_OUT_OF_BOUNDS, "0 bytes past the end");
}

DEVICE_TEST(an_integer_argument_is_not_taken_for_the_pointer) {
    kjit_device *device = checking();
    kjit_module *module = test_module(KERNELS);
    int *x = test_zeros(32);
    long offset = (long)((uintptr_t)x & 0xffff);
    OK(kjit_launch(module, "masked", ONE_THREAD, x, offset + 28));
    OK(kjit_synchronize(device));
    OK(kjit_launch(module, "masked", ONE_THREAD, x, offset + 32));
    FAILS(kjit_synchronize(device), KJIT_ERROR_OUT_OF_BOUNDS, "0 bytes past the end");
    LACKS(kjit_last_error(), "argument 2");
}

DEVICE_TEST(a_graph_does_not_outlive_the_memory_in_a_struct) {
    kjit_device *device = checking();
    kjit_module *module = test_module("struct S { int *p; }; __global__ void set(S s) { *s.p = 1; }");
    kjit_stream *stream;
    kjit_graph *graph;
    struct {
        int *p;
    } argument = {test_zeros(4)};
    OK(kjit_stream_create(device, &stream));
    OK(kjit_graph_begin(stream));
    OK(kjit_launch(module, "set", KJIT_CONFIG(.threads = {1}, .stream = stream), argument));
    OK(kjit_graph_end(stream, &graph));
    OK(kjit_graph_launch(graph, stream));
    OK(kjit_free(device, &argument.p));
    FAILS(kjit_graph_launch(graph, stream), KJIT_ERROR_ARGUMENT, "freed");
}

// That is what a native handle launches, and a launch that has no room for the twin.
DEVICE_TEST(the_plain_kernel_may_pass_its_variables_to_a_checked_function) {
    kjit_device *device = checking();
    kjit_module *module = test_module(SOURCE(
        __device__ __noinline__ void put(int *p, int i) { p[i] = 3; }
        __global__ void plain(int *x) { __shared__ int a[2]; int b[2]; put(x, 0); put(a, 1); put(b, 1); *x += a[1] + b[1]; }));
    kjit_kernel *kernel;
    struct binding *binding;
    struct visit visit;
    int *x = test_zeros(4);
    OK(kjit_module_kernel(module, "plain", &kernel));
    OK(kjit_kernel_enter(kernel, &binding, &visit));
    binding->function.twin = NULL;
    kjit_readers_leave(visit);
    OK(kjit_launch_kernel(kernel, ONE_THREAD, x));
    OK(kjit_synchronize(device));
    ck_assert_int_eq(test_int_at(x), 9);
}

static const char *const SWITCHES[] = {"1", "0"};

DEVICE_TEST_EACH(a_report_names_the_text_of_an_algorithm, SWITCHES) {
    setenv("KJIT_CHECK_BOUNDS", SWITCHES[_i], 1);
    kjit_device *device = test_device();
    if (_i && kjit_device_native(device)) return; // Only the emulator checks without the switch.
    int *x = test_zeros(32);
    OK(kjit_for_each(device, NULL, 8, "x[i + 1] = 1", x));
    FAILS(kjit_synchronize(device), _i ? KJIT_ERROR_CONTEXT_LOST : KJIT_ERROR_OUT_OF_BOUNDS,
          " at the statement:1");
}

// Each overruns the view of x, and not that of y, which is followed.
static const char LOSING[] =
    "#define KERNEL(name) __global__ void name(int *x, int *y, long a)\n"
    "typedef unsigned long long word;\n"
    "__device__ __noinline__ int *at(int *p, long i) { return p + i; }\n"
    "KERNEL(any_alignment) { ((int *)(((word)x + a - 1) & ~(a - 1)))[a] = *y; }\n"
    "KERNEL(least) { *(int *)min((word)(x + a), (word)(x + a * a)) = *y; }\n"
    "KERNEL(shuffled) { ((int *)__shfl_sync(1, (word)x, 0))[a + *y] = 1; }\n"
    "KERNEL(returned) { *at(x, a) = *y; }\n"
    "struct Span { int *data; long size; };\n"
    "__device__ __noinline__ void put(Span s, int *from) { s.data[s.size] = *from; }\n"
    "KERNEL(in_struct) { put(Span{x, a}, y); }\n"
    "struct Big { int v[1010]; };\n"
    "__global__ void crowded(int *x, int *y, long a, Big big) { y[1] = big.v[0]; x[a] = y[0]; }\n";

DEVICE_TEST_EACH(a_view_that_is_lost_track_of_is_named, SWITCHES) {
    static const char *const names[] = {"any_alignment", "least", "shuffled", "returned", "in_struct"};
    setenv("KJIT_CHECK_BOUNDS", SWITCHES[_i], 1);
    kjit_device *device = test_device();
    if (_i && kjit_device_native(device)) return;
    kjit_module *module = test_module(LOSING);
    int *pool = test_zeros(256);
    test_capture_log();
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        OK(kjit_launch(module, names[i], ONE_THREAD, KJIT_WITHIN(pool, 4), KJIT_WITHIN(pool + 32, 4), 4L));
        OK(kjit_synchronize(device));
        CONTAINS(test_log(), test_format("kernel %s: %sargument 1 is ", names[i], _i ? "" : "the view of "));
    }
    LACKS(test_log(), "argument 2");
    if (_i) return;
    struct {
        int v[1010];
    } big = {{0}};
    OK(kjit_launch(module, "crowded", ONE_THREAD, KJIT_WITHIN(pool, 4), pool + 32, 4L, big));
    OK(kjit_synchronize(device));
    CONTAINS(test_log(), "kernel crowded: the view of argument 1 is not checked");
}

// A fault ends the device, so each has a test of its own.
static const char *const VIEWED[] = {"backwards", "vectors", "atomics", "padded"};

EMULATOR_TEST_EACH(the_emulator_holds_an_argument_to_its_view_without_the_switch, VIEWED) {
    setenv("KJIT_CHECK_BOUNDS", "0", 1);
    kjit_device *device = test_device();
    kjit_module *module = test_module(KERNELS);
    kjit_stream *stream;
    kjit_graph *graph;
    int *pool = test_zeros(2048);
    test_capture_log();
    OK(kjit_stream_create(device, &stream));
    for (size_t i = 0; i < sizeof NAMES / sizeof *NAMES; i++)
        OK(kjit_launch(module, NAMES[i], ONE_THREAD, KJIT_WITHIN(pool + 64, 64), KJIT_WITHIN(pool + 128, 64),
                       pool + 192, 64));
    OK(kjit_synchronize(device));
    CONTAINS(test_log(), "kernel swapped: argument 1 is stored, passed on or chosen");
    LACKS(test_log(), VIEWED[_i]);
    OK(kjit_graph_begin(stream));
    OK(kjit_launch(module, VIEWED[_i], KJIT_CONFIG(.threads = {1}, .stream = stream),
                   KJIT_WITHIN(pool + 64, 64), pool + 256, pool, 65));
    OK(kjit_graph_end(stream, &graph));
    OK(kjit_graph_launch(graph, stream));
    FAILS(kjit_synchronize(device), KJIT_ERROR_CONTEXT_LOST, " the 256-byte view at 0x");
    CONTAINS(kjit_last_error(), "the pointer is argument 1");
}
