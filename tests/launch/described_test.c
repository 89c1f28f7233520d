// What another language needs: parameters' names, layouts as data, exact types, fp8, and numbers for vectors.
#include "support/modules.h"

#define REFUSED(call, text) FAILS(call, KJIT_ERROR_ARGUMENT, text)

static kjit_kernel *kernel_of(kjit_module *module, const char *name) {
    kjit_kernel *kernel;
    OK(kjit_module_kernel(module, name, &kernel));
    return kernel;
}

static const struct {
    const char *code, *kernel, *names;
} named[] = {
    {"__global__ void k(const float *__restrict__ x, unsigned n, long long m = 1 < 2) {}", "k", "x,n,m,"},
    {"struct T { int a; }; __global__ void k(const T, unsigned int, T *, ::T t, struct T u) {}", "k",
     ",,,t,u,"},
    {"__global__ void k(float (*rows)[4], float x[], void (*f)(int a, int b), int /* c */ d) {}", "k",
     "rows,x,f,d,"},
    {"__global__ void k(int old); __global__ void __launch_bounds__(32) k(int now) {}", "k", "now,"},
    {"template <class A, int N> struct S { A a; };\n"
     "namespace n { template <class T> __global__ void k(S<T, 2> s, T\nv) {} }",
     "n::k<int>", "s,v,"},
    {"#if 0\n__global__ void k(int a, int b) {}\n#else\n__global__ void k(int a, int c) {}\n#endif", "k",
     "a,,"},
    {"__global__ void k(int a) {} __global__ void k(int b, int c) {}", "k(int, int)", "b,c,"},
    {"#define REAL float\n#define NAME y\n__global__ void k(REAL x, int NAME) {}", "k", "x,,"},
    {"#define TWO int a, int b\n__global__ void k(TWO, int c) {}", "k", ",,,"},
    {"#define K(name) __global__ void name(int b, int a)\nK(k) {} namespace n { __global__ void k(int a, int "
     "b) {} }",
     "k", ",,"},
    {"template <class... T> __global__ void k(int n, T... rest) {}", "k<int>", ",,"},
};

EMULATOR_TEST_EACH(a_parameter_has_its_name_or_none, named) {
    for (int is_cached = 0; is_cached < 2; is_cached++) {
        const kjit_kernel_attributes *attributes;
        const char *names = "";
        OK(kjit_kernel_describe(kernel_of(test_module(named[_i].code), named[_i].kernel), &attributes));
        for (size_t i = 0; i < attributes->info->param_count; i++)
            names = test_format("%s%s,", names, attributes->info->param_names[i]);
        ck_assert_str_eq(names, named[_i].names);
    }
}

TEST(an_old_module_has_no_names) {
    kjit_image *image;
    OK(kjit_image_open(SOURCE_DIR "/tests/image/format-1.kjit", &image));
    ck_assert_str_eq(kjit_image_kernel(image, 0)->param_names[1], "");
    kjit_image_free(image);
}

static const char particles[] = SOURCE(
    struct P { float dt, dx; unsigned n; float w[3][100]; float2 at; int *out; int last; };
    __device__ P grid[2][3];
    __global__ void k(P p, const P *q) { *p.out = p.dx + p.last; });

struct p {
    float dt, dx;
    unsigned n;
    float w[300];
    _Alignas(8) float at[2];
    int *out;
    int last;
};

DEVICE_TEST(a_layout_is_read_and_described_again) {
    kjit_module *module = test_module(particles);
    kjit_layout *layout, *variable;
    kjit_type type;
    REFUSED(kjit_param_layout(kernel_of(module, "k"), 2, &layout), "no parameter with the index 2");
    OK(kjit_param_layout(kernel_of(module, "k"), 1, &layout));
    OK(kjit_global_layout(module, "grid", &variable));
    ck_assert(layout->size == sizeof(struct p) && layout->member_count == 7 && !layout->count);
    ck_assert(variable->size == sizeof(struct p) && variable->member_count == 7 && variable->count == 6);
    kjit_layout *members = (kjit_layout *)layout->members;
    ck_assert(members[3].kind == KJIT_KIND_FLOAT && members[3].size == 4 && members[3].count == 300);
    ck_assert(members[4].offset == offsetof(struct p, at) && members[5].kind == KJIT_KIND_POINTER);
    ck_assert_str_eq(members[4].members[1].name, "y");

    struct p p = {.dx = 2, .out = test_zeros(sizeof(int)), .last = 5};
    kjit_arg args[] = {{.value = &p}, {&(void *){NULL}, KJIT_TYPE_OF((void *)NULL)}};
#define LAUNCH() \
    (OK(kjit_type_of_layout(layout, &args[0].type)), kjit_launch_args(module, "k", ONE_THREAD, args, 2))
    OK(LAUNCH());
    ck_assert_int_eq(test_int_at(p.out), 7);
    OK(kjit_type_of_layout(layout, &type));
    SAME_BYTES(&type, &args[0].type, sizeof type);

    members[6].kind = KJIT_KIND_FLOAT; // Past all that a fill would show.
    REFUSED(LAUNCH(), "a float at offset 1232, where P has an int (last)");
    members[6].kind = members[2].kind = KJIT_KIND_SIGNED;
    REFUSED(LAUNCH(), "an int at offset 8, where P has an unsigned int (n)");
    members[2].kind = KJIT_KIND_UNSIGNED;
    members[0].name = "dx", members[1].name = "dt";
    REFUSED(LAUNCH(), "the member dx at offset 0, where P has it at 4");
    members[0].name = NULL, members[1].name = NULL;
    members[6].count = 2;
    REFUSED(LAUNCH(), "an int at offset 1236, where P has padding or a hidden member");
    members[1].offset = 2;
    REFUSED(kjit_type_of_layout(layout, &type), "overlaps an earlier one");
    members[1].size = 3;
    REFUSED(kjit_type_of_layout(layout, &type), "is no type");
    free(layout);
    free(variable);
}

static kjit_status launch_array(kjit_module *module, const char *name, void *start, kjit_kind kind,
                                size_t size, size_t count) {
    const kjit_view view = {start, start, count * size, false};
    const kjit_arg arg =
        kjit_arg_view(&view, (kjit_type){KJIT_KIND_POINTER, kind, KJIT_TYPE_EXACT, sizeof start, size});
    return kjit_launch_args(module, name, ONE_THREAD, &arg, 1);
}

static const char vectors[] = "#include <cuda_fp8.h>\n" SOURCE(
    struct Pair { float a, b; };
    __global__ void four(float4 *v) { v->w = 1; } __global__ void three(float3 *v) {} __global__ void rows(float (*v)[3]) {}
    __global__ void pair(Pair *v) {} __global__ void half1(half *v) {} __global__ void halves(half2 *v) {}
    __global__ void e4(__nv_fp8_e4m3 *v) {} __global__ void e5x4(__nv_fp8x4_e5m2 *v) {}
    __global__ void widen(float *out, __nv_fp8_e4m3 a, __nv_fp8_e5m2 b) { out[0] = float(a), out[1] = float(b); });

DEVICE_TEST(numbers_pass_for_their_vectors_where_they_fit) {
    kjit_module *module = test_module(vectors);
    float *x = test_zeros(64), got[4];
    OK(kjit_launch(module, "four", ONE_THREAD, KJIT_WITHIN(x, 8)));
    OK(kjit_copy(test_device(), got, x, 4));
    ck_assert_float_eq(got[3], 1);
    OK(kjit_launch(module, "three", ONE_THREAD, KJIT_WITHIN(x + 1, 6)));
    OK(kjit_launch(module, "rows", ONE_THREAD, KJIT_WITHIN(x + 1, 6)));
    REFUSED(kjit_launch(module, "four", ONE_THREAD, x), "takes float4 * for v");
    REFUSED(kjit_launch(module, "four", ONE_THREAD, KJIT_WITHIN(x, 6)), "6 elements are no multiple of 4");
    REFUSED(kjit_launch(module, "four", ONE_THREAD, KJIT_WITHIN(x + 2, 4)), "not aligned to 16 bytes");
    REFUSED(kjit_launch(module, "four", ONE_THREAD, KJIT_WITHIN((int *)x, 4)), "argument 1 is int *");
    REFUSED(kjit_launch(module, "four", ONE_THREAD, KJIT_WITHIN((const float *)x, 4)), "drop const");
    REFUSED(kjit_launch(module, "pair", ONE_THREAD, KJIT_WITHIN(x, 4)), "takes Pair *");
    OK(launch_array(module, "halves", x, KJIT_KIND_FLOAT, 2, 4));
    REFUSED(launch_array(module, "halves", x, KJIT_KIND_BFLOAT16, 2, 4), "is bfloat16 *");
    OK(launch_array(module, "e5x4", x, KJIT_KIND_FP8_E5M2, 1, 8));
    REFUSED(launch_array(module, "e5x4", x, KJIT_KIND_FP8_E4M3, 1, 8), "is fp8_e4m3 *");
    REFUSED(launch_array(module, "e5x4", (char *)x + 2, KJIT_KIND_FP8_E5M2, 1, 8), "not aligned to 4");
}

DEVICE_TEST(bits_stand_in_for_a_small_float_only_from_c) {
    kjit_module *module = test_module(vectors);
    void *x = test_zeros(64);
    OK(kjit_launch(module, "half1", ONE_THREAD, (uint16_t *)x));
    OK(kjit_launch(module, "e4", ONE_THREAD, (uint8_t *)x));
    OK(kjit_launch(module, "e4", ONE_THREAD, (struct { unsigned char bits; } *)x));
    OK(launch_array(module, "e4", x, KJIT_KIND_FP8_E4M3, 1, 4));
    REFUSED(launch_array(module, "half1", x, KJIT_KIND_UNSIGNED, 2, 4), "is unsigned short *");
    REFUSED(launch_array(module, "e4", x, KJIT_KIND_UNSIGNED, 1, 4), "is unsigned char *");
    REFUSED(launch_array(module, "e4", x, KJIT_KIND_FP8_E5M2, 1, 4), "is fp8_e5m2 *");
}

DEVICE_TEST(a_number_is_rounded_to_fp8) {
    kjit_module *module = test_module(vectors);
    float *out = test_zeros(8), got[2];
    OK(kjit_launch(module, "widen", ONE_THREAD, out, KJIT_CONSTANT(-464), 0.35));
    OK(kjit_copy(test_device(), got, out, 2));
    ck_assert(got[0] == -448 && got[1] == 0.375);
    REFUSED(kjit_launch(module, "widen", ONE_THREAD, out, 465, 0), "does not fit");
    REFUSED(kjit_launch(module, "widen", ONE_THREAD, out, __builtin_inf(), 0), "does not fit");
    REFUSED(kjit_launch(module, "widen", ONE_THREAD, out, 0, 61440), "does not fit");
    OK(kjit_launch(module, "widen", ONE_THREAD, out, 0, __builtin_inf()));
}
