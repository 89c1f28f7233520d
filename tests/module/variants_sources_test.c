// Sources whose meaning a wrapper or a fold could change. Each is run in two modules: one never marks its
// argument, and the other marks it in every other launch. They must agree.
#include "support/modules.h"

enum { THREADS = 4, RESULTS = 16 };

static const struct {
    const char *code, *name, *where;
    bool needs_nvcc;
} SOURCES[] = {
    {.code = "namespace a { namespace { __global__ void k(int *o, int n) { o[threadIdx.x] += n; } }\n"
             "__device__ void k(int *o, int n) { o[threadIdx.x] = -1; } }",
     "a::k",
     .where = "in the PTX"},
    {.code = "namespace a { namespace b { namespace { template <int N> __global__ void k(int *o, int n) { "
             "o[threadIdx.x] = N * n; }\n"
             "} } }",
     "a::b::k<2>"},
    {.code = "__global__ void k(int *o, int n) { if (threadIdx.x) return;\n"
             "  if (n == 1) { static int c; o[0] = ++c; } else { static int c = 50; o[1] = ++c; }\n"
             "  if (n != 3) { static int c = 70; o[2] = ++c; } else { static int c = 90; o[3] = ++c; } }"},
    {.code = "__device__ void f(int *o) { static int c; o[0] = ++c; }\n"
             "__device__ void f(int *o, int n) { static int c = 40; o[1] = c += n; }\n"
             "__global__ void other(int *o) { f(o); }\n"
             "__global__ void k(int *o, int n) { if (threadIdx.x) return; if (n == 1) f(o); f(o, n); }"},
    {.code = "__global__ void k(int *o, int n) { o[threadIdx.x] += __func__[n % 2] + sizeof "
             "__PRETTY_FUNCTION__ +\n"
             "  __builtin_FUNCTION()[0] + __LINE__ + __COUNTER__ + sizeof __FILE__; }",
     .needs_nvcc = true},
    {.code = "__device__ __noinline__ void bump(int *p) { *p += threadIdx.x; }\n"
             "__global__ void k(int *o, int n) { bump(&n); n *= 2; o[threadIdx.x] += n; }"},
    {.code = "__device__ __noinline__ int *slots() { __shared__ int s[4]; return s; }\n"
             "__global__ void k(int *o, int n) { __shared__ int t[4]; int i = threadIdx.x;\n"
             "  slots()[i] = n + i; t[i] = i; __syncthreads(); o[i] += slots()[3 - i] * t[(i + n) % 4]; }"},
    {.code =
         "__device__ int x = 1; __constant__ int *p = &x; __device__ int *q = &x;\n"
         "__global__ void k(int *o, int n) { if (!threadIdx.x) { *p += n; *q *= 2; *o = x + (p == &x); } }"},
    {.code = "template <class T> __device__ T v = 2; inline __device__ int w;\n"
             "template <int N> __global__ void k(int *o, int n) { static int c;\n"
             "  if (!threadIdx.x) *o = (v<int> += n) + 10 * (v<short> += N) + 100 * ++c + 1000 * ++w; }",
     "k<2>"},
    {.code = "__global__ void k(int *o, int n) { if (threadIdx.x) return;\n"
             "  auto next = [](int by) { static int c; return c += by; };\n"
             "  auto other = [](int by) { static int c = 9; return c += 2 * by; }; o[0] = next(n); o[1] = "
             "other(n); }"},
    {.code =
         "__global__ void __block_size__((4, 1, 1)) k(int *o, int n) { o[threadIdx.x] += n * blockDim.x; }",
     NULL,
     "in the PTX, since its source fixes the block"},
    {.code = "extern \"C\" __global__ void k(int *o, const __grid_constant__ int n) { int v = 7;\n"
             "  asm(\"{ .reg .pred p; setp.eq.u32 p, %1, 1; @p ld.param.u32 %0, [k_param_1]; }\"\n"
             "      : \"+r\"(v) : \"r\"(threadIdx.x)); o[threadIdx.x] += v; }",
     .where = "in the PTX"},
    {.code = "__global__ void k(int *o, int n) { o[threadIdx.x] += n; }\n"
             "__device__ void memcpy(void *to, unsigned long long *from, unsigned) { *(int *)to = 99; }"},
    {.code = "__device__ int f(int n) { return n; } __device__ int (*last)(int);\n"
             "__global__ void k(int *o, int n) { if (threadIdx.x) return; *o += last == f; last = f; }",
     .where = "the general kernel runs"},
    {.code = "__global__ void k(int *o, int n) { if (threadIdx.x) return;\n"
             "  asm volatile(\"{ .global .u32 mine; atom.global.add.u32 %0, [mine], %1; }\" : \"=r\"(*o) : "
             "\"r\"(n)); }",
     .where = "the general kernel runs"},
    {.code = "namespace a { namespace { struct T { enum { BY = 1 }; }; typedef T Own; } }\n"
             "template <class U> __global__ void k(int *o, int n) { o[threadIdx.x] += n * U::BY; }\n"
             "template __global__ void k<a::Own>(int *, int);\n"
             "namespace a { struct T { enum { BY = 2 }; }; }",
     "k<a::T>",
     "in the PTX"},
    {.code = "__global__ void k(int *o, int n) { o[threadIdx.x] += n; }\n"
             "#define static\n#define using typedef\n#define const volatile\n// ends with \\"},
};

DEVICE_TEST_EACH(a_variant_means_what_its_kernel_does, SOURCES) {
    SKIP_UNLESS(!SOURCES[_i].needs_nvcc || test_has_nvcc(), "nvcc");
    const char *name = SOURCES[_i].name ? SOURCES[_i].name : "k";
    const kjit_config *config = KJIT_CONFIG(.grid = {1}, .block = {THREADS});
    int results[2][RESULTS];
    for (int marks = 0; marks < 2; marks++) {
        kjit_module *module;
        int *out = test_zeros(sizeof results[0]);
        test_capture_log();
        OK(module_load_or_build(
            test_device(), &(kjit_module_desc){.code = SOURCES[_i].code, .log = KJIT_LOG_INFO}, &module));
        for (int i = 0; i < 4; i++)
            OK(marks && i % 2 ? kjit_launch(module, name, config, out, KJIT_CONSTANT(3))
                              : kjit_launch(module, name, config, out, 3));
        OK(kjit_copy(test_device(), results[marks], out, RESULTS));
    }
    for (int i = 0; i < RESULTS; i++) ck_assert_int_eq(results[1][i], results[0][i]);
    CONTAINS(test_log(), SOURCES[_i].where ? SOURCES[_i].where : "in the source");
}
