// Bugs that a GPU may hide: each is an error that says where it is.
#include "support/modules.h"

#define KERNEL "__global__ void k(int *p, int n) {\n"

// Each runs as two blocks of 64 threads, with 100 ints at `p`, 100 in `n`, and 64 bytes of dynamic shared
// memory.
static const struct {
    const char *code, *where, *what, *missed;
} bugs[] = {
    {KERNEL "p[blockIdx.x * 64 + threadIdx.x] = 1; }", "test.cu:2, block (1, 0, 0), thread (36, 0, 0)",
     "out-of-bounds write of 4 bytes", "0 bytes past the end of the 400-byte allocation at 0x"},
    {KERNEL "\n p[1] = p[n - 102]; }", "test.cu:3,", "out-of-bounds read",
     "8 bytes before the 400-byte allocation"},
    // A vector with an element that is not used.
    {KERNEL "int4 v = ((int4 *)p)[n / 4]; *p = v.x + v.y + v.w; }", "test.cu:2,", "out-of-bounds read",
     "0 bytes past the end"},
    {KERNEL "int4 v = *(int4 *)(p + n / 50); *p = v.x + v.y + v.w; }", "test.cu:2,",
     "misaligned read of 16 bytes", "8 bytes into"},
    {KERNEL "p[0] = p[n * 20000000]; }", "test.cu:2,", "out-of-bounds read",
     "past the end of the 400-byte allocation"},
    {KERNEL "*(int *)((char *)p + n - 98) = 1; }", "test.cu:2,", "misaligned write of 4 bytes",
     "2 bytes into the 400-byte"},
    {KERNEL "*(int4 *)(p + n - 99) = int4{n, 2, n, 4}; }", "test.cu:2,", "misaligned write of 16 bytes",
     "4 bytes into"},
    {KERNEL "*p = **(int **)p; }", "test.cu:2,", "invalid read", "through a null pointer"},
    {KERNEL "__shared__ int *q[2]; *p = *((int *volatile *)q)[n & 1]; }", "test.cu:2,", "uninitialised read",
     "decides an address"},
    {KERNEL "atomicAdd(p + n, 1); }", "test.cu:2,", "out-of-bounds atomic update", "0 bytes past the end"},
    {KERNEL "__shared__ int a[63], b[64]; b[threadIdx.x] = n;\n a[threadIdx.x] = n; __syncthreads(); *p = "
            "a[n & 7] + b[n & 7]; }",
     "test.cu:3, block (0, 0, 0), thread (63, 0, 0)", "out-of-bounds write",
     "0 bytes past the end of the 252-byte shared variable a"},
    {"extern __shared__ int d[];" KERNEL "d[threadIdx.x] = n; }", "thread (16, 0, 0)", "out-of-bounds write",
     "the 64 bytes of dynamic shared memory"},
    {"__device__ int a[4], b[4];" KERNEL "a[n - 96] = 1; }", "test.cu:2,", "out-of-bounds write",
     "the 16-byte global variable a"},
    {"__constant__ int c[4], d[4];" KERNEL "*p = c[n - 95]; }", "test.cu:2,", "out-of-bounds read",
     "4 bytes past the end of the 16-byte constant variable c"},
    {"__constant__ int c[4]; __device__ int *q = c;" KERNEL "*q = 1; }", "test.cu:2,", "forbidden write",
     "constant variable c"},
    {KERNEL "int a[8], b[8]; for (int i = 0; i < 8; i++) a[i] = b[i] = p[i]; a[p[9]] = n; b[p[8]] = 1;\n *p "
            "= a[n - 92] + b[n - 92]; }",
     "test.cu:3,", "out-of-bounds read", "0 bytes past the end of a 32-byte local variable"},
    {"__device__ __noinline__ void f(int *volatile *out, int n) { int a[64]; a[n & 63] = n; *out = a; "
     "}" KERNEL "if (threadIdx.x) return; f((int **)p, n); p[4] = (*(int *volatile *)p)[36]; }",
     "test.cu:2,", "use-after-return read", "has returned"},
    {KERNEL "volatile int *q = (int *)malloc(8); free((int *)q);\n *p = q[1]; }", "test.cu:3,",
     "use-after-free read", "4 bytes into the freed 8-byte malloc block"},
    {KERNEL "volatile int *q = (int *)malloc(8); q[n - 98] = 1; }", "test.cu:2,", "out-of-bounds write",
     "the 8-byte malloc block"},
    {KERNEL "free(p); }", "test.cu:2,", "no live block from malloc", "the 400-byte allocation"},
    {KERNEL "printf(\"%s\", (char *)p + 4 * n); }", "test.cu:2,", "out-of-bounds read of 1 byte ",
     "400-byte allocation"},
    {KERNEL "assert(threadIdx.x + n != 105); }", "test.cu:2, block (0, 0, 0), thread (5, 0, 0)",
     "assertion failed", "threadIdx.x + n != 105"},
    {KERNEL "((void (*)(int))p)(n); }", "test.cu:2,", "call through the pointer", "no device function"},
    {"__device__ __noinline__ int f(int *p, int n) { volatile int a[999]; a[n] = *p; return a[n] ? 0 : f(p, "
     "n) + a[n]; }" KERNEL "*p = f(p, n); }",
     "test.cu:1,", "stack overflow", "calls deep"},
    {KERNEL "if (threadIdx.x < 40) { __syncthreads(); p[threadIdx.x] = 1; }\n __syncthreads(); }",
     "divergent barrier", "test.cu:2", "test.cu:3"},
    {KERNEL "if (threadIdx.x == 3) { p[1] = __shfl_sync(~0u, n, 0); }\n __syncthreads(); }",
     "deadlock: 63 of the block's 64 live threads", "test.cu:3,", "thread (3, 0, 0) waits at "},
    {KERNEL "asm volatile(\"bar.sync 1, 96;\"); }", "test.cu:2,", "deadlock: 64 of", "never reach"},
    {KERNEL "p[threadIdx.x] = __ballot_sync(0xffff, n); }", "thread (16, 0, 0)", "mask, 0x0000ffff,",
     "leaves it out"},
    {"#include <cuda_fp16.h>\n" KERNEL "atomicAdd((__half2 *)p + n, __half2(1, 1)); }", "test.cu:3,",
     "out-of-bounds atomic", "400-byte"},
    {"#include <algorithm>\n" KERNEL "std::fill(p, p + n + 1, 7); }", "kernel k at test.cu:3,",
     "out-of-bounds write", "400-byte"},
};

static void expect_bug(int index, const char *option) {
    kjit_module *module;
    const char *code = test_format("#include <assert.h>\n#line 1\n%s", bugs[index].code);
    OK(module_load_or_build(test_device(),
                            &(kjit_module_desc){.name = "test", .code = code, .options = STRINGS(option)},
                            &module));
    int *p = test_zeros(400);
    OK(kjit_launch(module, "k", KJIT_CONFIG(.grid = {2}, .block = {64}, .shared_bytes = 64), p, 100));
    FAILS(kjit_synchronize(test_device()), KJIT_ERROR_CONTEXT_LOST, "kernel k at ");
    CONTAINS(kjit_last_error(), bugs[index].where);
    CONTAINS(kjit_last_error(), bugs[index].what);
    CONTAINS(kjit_last_error(), bugs[index].missed);
}

EMULATOR_TEST_EACH(each_bug_is_located, bugs) {
    expect_bug(_i, NULL);
}

// Here the toolkit's functions are real calls, and every variable is on the stack.
static const int debug_bugs[] = {0, 7, 8, 13, 22, 26};

EMULATOR_TEST_EACH(so_it_is_in_debug_code, debug_bugs) {
    expect_bug(debug_bugs[_i], "-G");
}

static const char *const follow = SOURCE(__global__ void k(int **p, int i) { (*p)[i] = 1; });

// The launch checks its own arguments, so these pointers travel in memory.
static void launch_through(kjit_module *module, int *target, int index) {
    int **p;
    OK(kjit_upload(test_device(), &p, &target, 1));
    OK(kjit_launch(module, "k", ONE_THREAD, p, index));
}

EMULATOR_TEST(freed_memory_is_not_handed_out_again) {
    int *x, *y;
    OK(kjit_alloc(test_device(), &x, 10));
    int *stale = x;
    OK(kjit_free(test_device(), &x));
    OK(kjit_alloc(test_device(), &y, 10));
    launch_through(test_module(follow), stale, 2);
    FAILS(kjit_synchronize(test_device()), KJIT_ERROR_CONTEXT_LOST, "use-after-free write");
    CONTAINS(kjit_last_error(), "8 bytes into the freed 40-byte allocation");
}

EMULATOR_TEST(memory_freed_long_ago_still_faults) {
    int *x, *stale = NULL;
    for (int i = 0; i < 3000; i++) {
        OK(kjit_alloc(test_device(), &x, 1));
        if (!stale) stale = x;
        OK(kjit_free(test_device(), &x));
    }
    launch_through(test_module(follow), stale, 0);
    FAILS(kjit_synchronize(test_device()), KJIT_ERROR_CONTEXT_LOST, "one freed long ago");
}

EMULATOR_TEST(host_memory_is_not_written) {
    int host = 7;
    launch_through(test_module(follow), &host, 0);
    FAILS(kjit_synchronize(test_device()), KJIT_ERROR_CONTEXT_LOST, "is it a host pointer?");
    ck_assert_int_eq(host, 7);
}

EMULATOR_TEST(pinned_memory_has_exact_bounds) {
    int *pinned;
    kjit_module *module = test_module(follow);
    OK(kjit_alloc_pinned(test_device(), &pinned, 3));
    launch_through(module, pinned, 2);
    OK(kjit_synchronize(test_device()));
    ck_assert_int_eq(pinned[2], 1);
    launch_through(module, pinned, 3);
    FAILS(kjit_synchronize(test_device()), KJIT_ERROR_CONTEXT_LOST,
          "the end of the 12-byte pinned allocation");
}

EMULATOR_TEST(a_fault_stays_with_its_own_handle) {
    kjit_device *other;
    int *theirs, value = 5;
    OK(kjit_device_open(NULL, &other));
    OK(kjit_upload(other, &theirs, &value, 1));
    kjit_module *module = test_module(follow);
    int *ours = test_zeros(8);
    launch_through(module, theirs, 0);
    FAILS(kjit_copy(test_device(), &value, ours, 1), KJIT_ERROR_CONTEXT_LOST, "another device's memory");
    FAILS(kjit_synchronize(test_device()), KJIT_ERROR_CONTEXT_LOST, "another device's memory");
    FAILS(kjit_launch(module, "k", ONE_THREAD, (void *)ours, 0), KJIT_ERROR_CONTEXT_LOST, "kernel k at");
    OK(kjit_copy(other, &value, theirs, 1));
    ck_assert_int_eq(value, 5);
    kjit_device_close(other);
}

EMULATOR_TEST(a_fault_in_a_header_names_the_header) {
    test_write("my dir/\xc3\xa9.h", "\n__device__ inline void set(int *p) { p[9] = 1; }\n");
    test_write(
        "my dir/main.cu",
        "#include \"\xc3\xa9.h\"\n__global__ void k(int *p) { if (threadIdx.z && blockIdx.y) set(p); }\n");
    kjit_module *module;
    OK(module_load_or_build(test_device(), &(kjit_module_desc){.path = "my dir/main.cu"}, &module));
    OK(kjit_launch(module, "k", KJIT_CONFIG(.grid = {2, 2}, .block = {3, 2, 2}), test_zeros(4)));
    FAILS(kjit_synchronize(test_device()), KJIT_ERROR_CONTEXT_LOST, "my dir/\xc3\xa9.h:2 (inlined at ");
    CONTAINS(kjit_last_error(), "my dir/main.cu:2), block (0, 1, 0), thread (0, 0, 1)");
}

EMULATOR_TEST(so_does_one_in_a_header_held_in_memory) {
    const kjit_header headers[] = {{"sub/set.h", "\n__device__ inline void set(int *p) { p[9] = 1; }"}, {0}};
    const char *code = "#include \"sub/set.h\"\n__global__ void k(int *p) { set(p); }";
    kjit_module *module;
    OK(module_load_or_build(test_device(), &(kjit_module_desc){.code = code, .headers = headers}, &module));
    OK(kjit_launch(module, "k", ONE_THREAD, test_zeros(4)));
    FAILS(kjit_synchronize(test_device()), KJIT_ERROR_CONTEXT_LOST,
          "kernel k at sub/set.h:2 (inlined at module.cu:2),");
}
