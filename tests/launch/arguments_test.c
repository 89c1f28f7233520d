// The rules for arguments, each through a real launch.
#include "support/modules.h"

#include "base/buffer.h"

#include <complex.h>

#define REFUSED(call, text) FAILS(call, KJIT_ERROR_ARGUMENT, text)

static const char scale[] = SOURCE(__global__ void scale(float *x, float by, int n) {
    if (threadIdx.x < n) x[threadIdx.x] *= by;
});

DEVICE_TEST(numbers_are_converted) {
    kjit_module *module = test_module(SOURCE(__global__ void k(double *o, float f, double d, int i, unsigned char u,
                                                               long long l, bool b, short s, char c) { o[0] = f, o[1] = d, o[2] = i, o[3] = u, o[4] = l, o[5] = b, o[6] = s, o[7] = c;
    }));
    enum { SEVEN = 7 };
    struct {
        int bits : 4;
    } field = {-3};
    double *out = test_zeros(8 * sizeof *out), got[8];
    OK(kjit_launch(module, "k", ONE_THREAD, out, 2.5, 3, (size_t)9, 255, -1, true, field.bits, SEVEN));
    OK(kjit_copy(test_device(), got, out, 8));
    const double wanted[] = {2.5, 3, 9, 255, -1, 1, -3, 7};
    for (int i = 0; i < 8; i++) ck_assert_double_eq(got[i], wanted[i]);
}

TEST(the_compilers_bfloat16_is_no_half) {
    SKIP_UNLESS(sizeof(kjit_bfloat16_) == 2, "a compiler with __bf16");
    ck_assert_int_eq(KJIT_TYPE_OF((kjit_bfloat16_ *)NULL).pointee_kind, KJIT_KIND_BFLOAT16);
}

DEVICE_TEST(a_mistyped_launch_is_named_and_does_nothing) {
    kjit_module *module = test_module(scale);
    float *x, host[1] = {2};
    OK(kjit_upload(test_device(), &x, host, 1));
    REFUSED(kjit_launch(module, "scale", ONE_THREAD, (double *)x, 2, 1), "");
    ck_assert_str_eq(
        kjit_last_error(),
        "scale: argument 1 is double *, but the kernel takes float * for x (scale(float *, float, int))");
    REFUSED(kjit_launch(module, "scale", ONE_THREAD, (int *)x, 2, 1), "argument 1 is int *");
    REFUSED(kjit_launch(module, "scale", ONE_THREAD, &x, 2, 1), "argument 1 is a pointer to a pointer");
    REFUSED(kjit_launch(module, "scale", ONE_THREAD, (const float *)x, 2, 1), "would drop const");
    REFUSED(kjit_launch(module, "scale", ONE_THREAD, (const void *)x, 2, 1), "would drop const");
    REFUSED(kjit_launch(module, "scale", ONE_THREAD, 0, 2, 1), "argument 1 is int,");
    REFUSED(kjit_launch(module, "scale", ONE_THREAD, (uintptr_t)x, 2, 1), "KJIT_RAW(address)");
    REFUSED(kjit_launch(module, "scale", ONE_THREAD, x, x, 1),
            "argument 2 is float *, but the kernel takes float");
    REFUSED(kjit_launch(module, "scale", ONE_THREAD, x, 1e39, 1),
            "argument 2 is 1e+39, but the kernel takes float");
    REFUSED(kjit_launch(module, "scale", ONE_THREAD, x, 2, 1.0),
            "argument 3 is double, but the kernel takes int");
    REFUSED(kjit_launch(module, "scale", ONE_THREAD, x, 2, 1UL << 31), "argument 3 is 2147483648");
    REFUSED(kjit_launch(module, "scale", ONE_THREAD, x, 2), "2 arguments given, but the kernel takes 3");
    REFUSED(kjit_launch(module, "scale", ONE_THREAD, x, 2, 1, 1), "4 arguments given");
    REFUSED(kjit_launch(module, "scale", ONE_THREAD), "0 arguments given");
    OK(kjit_launch(module, "scale", ONE_THREAD, x, 3, 1));
    OK(kjit_copy(test_device(), host, x, 1));
    ck_assert_float_eq(host[0], 6);
}

DEVICE_TEST(a_pointer_must_be_one_that_the_device_can_reach) {
    kjit_module *module = test_module(scale);
    float *x = test_zeros(1000 * sizeof *x), *gone, *pinned, stack[1] = {0};
    OK(kjit_alloc(test_device(), &gone, 1 << 20));
    float *dangling = gone;
    OK(kjit_launch(module, "scale", ONE_THREAD, dangling, 2, 0));
    OK(kjit_alloc_pinned(test_device(), &pinned, 1));
    OK(kjit_free(test_device(), &gone));
    REFUSED(kjit_launch(module, "scale", ONE_THREAD, dangling, 2, 0), "which the device cannot reach");
    REFUSED(kjit_launch(module, "scale", ONE_THREAD, stack, 2, 0), "which the device cannot reach");
    REFUSED(kjit_launch(module, "scale", ONE_THREAD, (void *)stack, 2, 0), "which the device cannot reach");
    OK(kjit_launch(module, "scale", ONE_THREAD, x + 1000, 2, 0));
    OK(kjit_launch(module, "scale", ONE_THREAD, NULL, 2, 0));
    OK(kjit_launch(module, "scale", ONE_THREAD, (void *)(x + 7), 2, 1));
    *pinned = 4;
    OK(kjit_launch(module, "scale", ONE_THREAD, pinned, 2, 1));
    OK(kjit_synchronize(test_device()));
    ck_assert_float_eq(*pinned, 8);
}

DEVICE_TEST(pointees_agree_in_kind_and_size) {
    kjit_module *module = test_module(
        SOURCE(
        struct Pair { int a, b; }; struct Hidden; enum class Mode { on };
        __global__ void wide(const long long *) {} __global__ void text(unsigned char *) {}
        __global__ void pairs(Pair *) {} __global__ void anything(void *, Hidden *) {}
        __global__ void modes(Mode *) {} __global__ void rows(float (*)[3], float *const *) {}));
    struct two {
        int x, y;
    };
    struct three {
        int x, y, z;
    };
    enum mode { ON };
    void *p = test_zeros(64);
    OK(kjit_launch(module, "wide", ONE_THREAD, (long *)p));
    OK(kjit_launch(module, "text", ONE_THREAD, (char *)p));
    OK(kjit_launch(module, "pairs", ONE_THREAD, (struct two *)p));
    OK(kjit_launch(module, "anything", ONE_THREAD, (struct two *)p, (double *)p));
    OK(kjit_launch(module, "modes", ONE_THREAD, (enum mode *)p));
    OK(kjit_launch(module, "rows", ONE_THREAD, (float(*)[3])p, (float **)p));
    REFUSED(kjit_launch(module, "wide", ONE_THREAD, (unsigned long *)p),
            "is unsigned long *, but the kernel takes const long long *");
    REFUSED(kjit_launch(module, "wide", ONE_THREAD, (double *)p), "is double *");
    REFUSED(kjit_launch(module, "text", ONE_THREAD, (signed char *)p), "is signed char *");
    REFUSED(kjit_launch(module, "pairs", ONE_THREAD, (struct three *)p), "a pointer to a struct of 12 bytes");
    CONTAINS(kjit_last_error(), "what that points to has 8 bytes");
    REFUSED(kjit_launch(module, "pairs", ONE_THREAD, (double *)p), "is double *");
    REFUSED(kjit_launch(module, "anything", ONE_THREAD, (const int *)p, p), "would drop const");
    REFUSED(kjit_launch(module, "anything", ONE_THREAD, test_device, p), "a pointer to a host function");
    REFUSED(kjit_launch(module, "modes", ONE_THREAD, (float *)p), "is float *");
    REFUSED(kjit_launch(module, "rows", ONE_THREAD, (float(*)[4])p, NULL), "of 16 bytes");
}

DEVICE_TEST(structs_and_escapes_agree_in_size) {
    kjit_module *module = test_module(SOURCE(
        struct Tag {}; struct Item { char c; double d; int v[3]; };
        __global__ void k(int *o, Tag, Item item, unsigned bits) { *o = item.c + int(item.d) + item.v[2] + (bits >> 23); }));
    struct item {
        char c;
        double d;
        int v[3];
    } item = {1, 20, {0, 0, 300}};
    struct {
        int a;
    } small = {0};
    int *out = test_zeros(sizeof *out);
    unsigned long long deviceptr = (uintptr_t)out;
    OK(kjit_launch(module, "k", ONE_THREAD, KJIT_RAW(deviceptr), KJIT_EMPTY, item,
                   KJIT_RAW((float[]){0, 1}[1])));
    ck_assert_int_eq(test_int_at(out), 321 + 127);
    OK(kjit_launch(module, "k", ONE_THREAD, out, KJIT_EMPTY, KJIT_RAW(item), 0));
    ck_assert_int_eq(test_int_at(out), 321);
    REFUSED(kjit_launch(module, "k", ONE_THREAD, out, KJIT_EMPTY, small, 0),
            "a struct of 4 bytes, but the kernel takes Item");
    CONTAINS(kjit_last_error(), "that has 32 bytes");
    REFUSED(kjit_launch(module, "k", ONE_THREAD, out, KJIT_EMPTY, &item, 0), "argument 3 is a pointer");
    REFUSED(kjit_launch(module, "k", ONE_THREAD, out, KJIT_EMPTY, item, small), "argument 4 is a struct");
    REFUSED(kjit_launch(module, "k", ONE_THREAD, out, KJIT_EMPTY, item, KJIT_RAW(1.0)),
            "a raw value of 8 bytes");
    REFUSED(kjit_launch(module, "k", ONE_THREAD, out, KJIT_EMPTY, item, KJIT_EMPTY), "a class with no data");
    REFUSED(kjit_launch(module, "k", ONE_THREAD, out, 0, item, 0), "pass KJIT_EMPTY");
}

DEVICE_TEST(cuda_and_cxx_types_have_rules) {
    kjit_module *module = test_module("#include <cuda_bf16.h>\n#include <cuda_fp16.h>\n#include <cuComplex.h>\n" SOURCE(
        enum class Sign : signed char { minus = -1 };
        __device__ float twice(float x) { return 2 * x; }
        __device__ float (*chosen)(float) = twice;
        __global__ void k(float *o, __half h, __nv_bfloat16 b, float4 v, cuComplex z, Sign s, const float &r,
                          float (*f)(float), const __half *hp) {
            o[0] = h, o[1] = b, o[2] = v.w, o[3] = z.y, o[4] = int(s), o[5] = r, o[6] = f(4), o[7] = *hp;
        }));
    struct {
        float x, y, z, w;
    } v = {0, 0, 0, 3};
    float *out = test_zeros(8 * sizeof *out), *six, got[8];
    uint16_t *one;
    void *twice;
    OK(kjit_upload(test_device(), &six, &(float){6}, 1));
    OK(kjit_upload(test_device(), &one, &(uint16_t){0x3c00}, 1));
    OK(kjit_global_read(module, "chosen", &twice, 1));
    float complex z = 1 + 4 * I;
    OK(kjit_launch(module, "k", ONE_THREAD, out, 1.5, -2, v, z, -1, six, twice, one));
    OK(kjit_copy(test_device(), got, out, 8));
    const float wanted[] = {1.5F, -2, 3, 4, -1, 6, 8, 1};
    for (int i = 0; i < 8; i++) ck_assert_float_eq(got[i], wanted[i]);
    REFUSED(kjit_launch(module, "k", ONE_THREAD, out, 70000, 0, v, z, 0, six, twice, one),
            "argument 2 is 70000");
    REFUSED(kjit_launch(module, "k", ONE_THREAD, out, 0, 0, v, z, 200, six, twice, one), "argument 6 is 200");
    REFUSED(kjit_launch(module, "k", ONE_THREAD, out, 0, 0, v, z, 0, NULL, twice, one), "argument 7 is NULL");
    REFUSED(kjit_launch(module, "k", ONE_THREAD, out, 0, 0, v, z, 0, 6.0F, twice, one),
            "argument 7 is float,");
    REFUSED(kjit_launch(module, "k", ONE_THREAD, out, 0, 0, v, z, 0, six, cabsf, one), "a host function");
    REFUSED(kjit_launch(module, "k", ONE_THREAD, out, 0, 0, v, z, 0, six, twice, six),
            "argument 9 is float *");
}

// k(o, a1, ..., an) sets *o to the sum of i * ai.
static kjit_module *weighted_sum(int n) {
    struct buffer code = {0};
    kjit_buffer_text(&code, "extern \"C\" __global__ void none() {}\n__global__ void k(int *o");
    for (int i = 1; i <= n; i++) kjit_buffer_format(&code, ", short a%d", i);
    kjit_buffer_text(&code, ") { *o = 0");
    for (int i = 1; i <= n; i++) kjit_buffer_format(&code, " + %d * a%d", i, i);
    kjit_buffer_text(&code, "; }");
    kjit_module *module = test_module(code.data);
    kjit_buffer_free(&code);
    return module;
}

DEVICE_TEST(the_macro_takes_from_0_to_64_arguments_and_evaluates_each_once) {
    kjit_module *module = weighted_sum(63);
    int *out = test_zeros(sizeof *out), n = 0;
    OK(kjit_launch(module, "none", ONE_THREAD));
#define NINE ++n, ++n, ++n, ++n, ++n, ++n, ++n, ++n, ++n
    OK(kjit_launch(module, "k", ONE_THREAD, out, NINE, NINE, NINE, NINE, NINE, NINE, NINE));
    ck_assert_int_eq(n, 63);
    ck_assert_int_eq(test_int_at(out), 63 * 64 * 127 / 6);
}

DEVICE_TEST(the_array_forms_take_any_number) {
    kjit_module *module = weighted_sum(199);
    int *out = test_zeros(sizeof *out), two = 2;
    short three = 3;
    kjit_arg args[200] = {{&out, KJIT_TYPE_OF(out)}};
    void *params[200] = {&out};
    for (int i = 1; i < 200; i++) args[i] = (kjit_arg){&two, KJIT_TYPE_OF(two)}, params[i] = &three;
    OK(kjit_launch_args(module, "k", ONE_THREAD, args, 200));
    ck_assert_int_eq(test_int_at(out), 199 * 200);
    kjit_kernel *kernel;
    OK(kjit_module_kernel(module, "k", &kernel));
    OK(kjit_launch_kernel_params(kernel, ONE_THREAD, params, 200));
    ck_assert_int_eq(test_int_at(out), 3 * 199 * 100);
    REFUSED(kjit_launch_kernel_params(kernel, ONE_THREAD, params, 199), "199 arguments given");
    FAILS(kjit_launch_kernel_params(kernel, KJIT_CONFIG(.grid = {1}, .block = {2048}), params, 200),
          KJIT_ERROR_RESOURCES, "limit of 1024");
    params[5] = NULL;
    REFUSED(kjit_launch_kernel_params(kernel, ONE_THREAD, params, 200), "params[5] is NULL");
    args[150].type = (kjit_type){200, .size = 3};
    REFUSED(kjit_launch_kernel_args(kernel, ONE_THREAD, args, 200),
            "argument 151 is a value of no known type");
    args[9].value = NULL;
    REFUSED(kjit_launch_kernel_args(kernel, ONE_THREAD, args, 200),
            "argument 10 is a kjit_arg whose .value is NULL");
    REFUSED(kjit_launch_kernel_args(kernel, NULL, args, 200), "config is NULL");
    REFUSED(kjit_launch_args(NULL, "k", ONE_THREAD, args, 200), "module is NULL");
}
