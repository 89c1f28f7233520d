// Each kind of value reaches a variant bit for bit, by either way of folding.
#include "support/modules.h"

static const char *const WAYS[] = {NULL, "-G"};

static kjit_module *load(const char *code, const char *option) {
    kjit_module *module;
    test_capture_log();
    OK(module_load_or_build(
        test_device(), &(kjit_module_desc){.code = code, .options = STRINGS(option), .log = KJIT_LOG_INFO},
        &module));
    return module;
}

#define MIXED                     \
    struct mixed {                \
        bool flag;                \
        signed char tiny;         \
        short small;              \
        int low : 3, high : 29;   \
        union {                   \
            int whole;            \
            float real;           \
        } either;                 \
        float subnormal;          \
        double nan;               \
        unsigned long long where; \
    }
#define TEXT(...) SOURCE(__VA_ARGS__)

DEVICE_TEST_EACH(every_member_arrives, WAYS) {
    MIXED value = {true, -3, -300, 0, 0, {0}, -1e-42f, __builtin_nans("0x123"), 0}, got;
    kjit_module *module = load(
        "typedef bool _Bool;" TEXT(MIXED; __global__ void k(mixed m) { *(mixed *)m.where = m; }), WAYS[_i]);
    struct mixed *out = test_zeros(sizeof *out);
    value.where = (uintptr_t)out;
    for (int i = 1; i <= 2; i++) {
        value.low = value.either.whole = -i;
        value.high = 1000 * i;
        OK(kjit_launch(module, "k", ONE_THREAD, KJIT_CONSTANT(value)));
        OK(kjit_copy(test_device(), &got, out, 1));
        SAME_BYTES(&got, &value, sizeof got);
    }
    CONTAINS(test_log(), "specialised k({1, -3, -300, ");
}

DEVICE_TEST_EACH(a_number_is_converted_before_it_is_folded, WAYS) {
    kjit_module *module =
        load("#include <cuda_fp16.h>\n"
             "__global__ void k(double *o, __half h, float f, signed char c, bool b, __int128 w) {\n"
             "  o[0] = __half2float(h); o[1] = f; o[2] = c; o[3] = b; o[4] = (long long)(w >> 64); }",
             WAYS[_i]);
    double *out = test_zeros(5 * sizeof *out), got[5];
    OK(kjit_launch(module, "k", ONE_THREAD, out, KJIT_CONSTANT(-1.5), KJIT_CONSTANT(0.1),
                   KJIT_CONSTANT(-128L), KJIT_CONSTANT(1), KJIT_CONSTANT(-1)));
    OK(kjit_copy(test_device(), got, out, 5));
    SAME_BYTES(got, ((double[]){-1.5, 0.1f, -128, 1, -1}), sizeof got);
    CONTAINS(test_log(), "specialised");
}

DEVICE_TEST(a_large_struct_is_told_apart_by_its_last_number) {
    struct table {
        int each[1000];
    } table = {{0}};
    kjit_module *module = load(
        "struct Table { int each[1000]; }; __global__ void k(int *o, Table t, int i) { *o += t.each[i]; }",
        NULL);
    int *out = test_zeros(sizeof *out);
    for (table.each[999] = 1; table.each[999] <= 10; table.each[999] *= 10)
        OK(kjit_launch(module, "k", ONE_THREAD, out, KJIT_CONSTANT(table), 999));
    ck_assert_int_eq(test_int_at(out), 11);
}

DEVICE_TEST(streams_share_a_copy_of_a_constant_variable) {
    kjit_module *module = load("__constant__ int c; __global__ void k(int *o, int n) { *o += c * n; }", NULL);
    int *c, *out = test_zeros(2 * sizeof *out);
    kjit_stream *streams[2];
    OK(kjit_global_address(module, "c", &c, NULL));
    OK(kjit_copy(test_device(), c, &(int){7}, 1));
    for (int i = 0; i < 2; i++) OK(kjit_stream_create(test_device(), &streams[i]));
    for (int i = 0; i < 4; i++)
        OK(kjit_launch(module, "k", KJIT_CONFIG(.threads = {1}, .stream = streams[i % 2]), out + i % 2,
                       KJIT_CONSTANT(3)));
    OK(kjit_synchronize(test_device()));
    for (int i = 0; i < 2; i++) ck_assert_int_eq(test_int_at(out + i), 42);
}

DEVICE_TEST(a_saved_module_keeps_to_its_own_headers) {
    kjit_image *image;
    kjit_module *module;
    int *out = test_zeros(sizeof *out);
    test_write("by.h", "#define BY 7\n");
    test_write(
        "k.cu",
        "#include \"by.h\"\n__device__ int sum; __global__ void k(int *o, int n) { *o = sum += n * BY; }");
    OK(module_load_or_build(test_device(), &(kjit_module_desc){.path = "k.cu"}, &module));
    OK(kjit_image_save(kjit_module_image(module), "k.kjit"));
    test_write("by.h", "#define BY 100\n");
    OK(kjit_image_open("k.kjit", &image));
    OK(kjit_module_load(test_device(), image, &module));
    kjit_image_free(image);
    OK(kjit_launch(module, "k", ONE_THREAD, out, 1));
    OK(kjit_launch(module, "k", ONE_THREAD, out, KJIT_CONSTANT(5)));
    ck_assert_int_eq(test_int_at(out), 42);
    kjit_kernel *kernel;
    OK(kjit_module_kernel(module, "k", &kernel));
    ck_assert_uint_eq(kjit_kernel_variant_count(kernel), 1);
}

DEVICE_TEST(a_call_that_does_not_compile_is_tried_once) {
    const kjit_module_desc desc = {.code =
                                       "__global__ void k(int *o, const __grid_constant__ int n) { *o = n; }",
                                   .log = KJIT_LOG_DEBUG};
    int *out = test_zeros(sizeof *out);
    for (int n = 1; n <= 2; n++) {
        kjit_module *module;
        test_capture_log();
        OK(module_load_or_build(test_device(), &desc, &module));
        OK(kjit_launch(module, "k", ONE_THREAD, out, KJIT_CONSTANT(n)));
        ck_assert_int_eq(test_int_at(out), n);
        CONTAINS(test_log(), "in the PTX, since a call to it does not compile");
        ck_assert_int_eq(strstr(test_log(), "error") != NULL, n == 1);
    }
}

// The marks of arguments 1 and 65 are the same bit.
DEVICE_TEST(marks_far_apart_share_no_values) {
    enum { COUNT = 66 };
    const char *params = "int *o";
    int *out = test_zeros(sizeof *out), values[COUNT] = {0};
    kjit_arg args[COUNT] = {KJIT_CONSTANT(out)};
    for (int i = 1; i < COUNT; i++) params = test_format("%s, int a%d", params, i);
    kjit_module *module = load(test_format("__global__ void k(%s) { *o += 10 * a1 + a65; }", params), NULL);
    for (int marked = 1; marked < COUNT; marked += 64) {
        values[marked] += 2;
        for (int i = 1; i < COUNT; i++) args[i] = (kjit_arg){&values[i], KJIT_TYPE_OF(values[i])};
        args[marked] = kjit_arg_constant(args[marked]);
        OK(kjit_launch_args(module, "k", ONE_THREAD, args, COUNT));
    }
    ck_assert_int_eq(test_int_at(out), 42);
}

// In the cubin, two private variables of one name cannot be told apart. Each part has sinf's table, which is
// harmless.
static const char *const SECOND_NAMES[] = {"product", "sum"};

DEVICE_TEST_EACH(a_linked_part_keeps_its_variables, SECOND_NAMES) {
    const char *name = SECOND_NAMES[_i];
    const kjit_link_input parts[] = {
        {.name = "a.cu",
         .data = "static __device__ int sum; __device__ int a(int n) { return sum += n + (sinf(n) > 2); }"},
        {.name = "b.cu",
         .data = test_format(
             "static __device__ int %s = 1; __device__ int b(int n) { return %s *= n + (sinf(n) > 2); }",
             name, name)},
        {0}};
    const char *code = "__device__ int a(int), b(int);\n"
                       "__global__ void k(int *o, int n) { *o = 100 * a(n) + b(n); }\n"
                       "template <int N> __global__ void late(int *o) { *o = b(N); }";
    kjit_module *module;
    int *out = test_zeros(sizeof *out);
    test_capture_log();
    OK(module_load_or_build(test_device(),
                            &(kjit_module_desc){.code = code, .link = parts, .log = KJIT_LOG_INFO}, &module));
    OK(kjit_launch(module, "k", ONE_THREAD, out, 2));
    OK(kjit_launch(module, "k", ONE_THREAD, out, KJIT_CONSTANT(3)));
    OK(kjit_launch(module, "k", ONE_THREAD, out, 4));
    ck_assert_int_eq(test_int_at(out), 924);
    CONTAINS(test_log(),
             _i ? "the general kernel runs: it cannot share variable sum" : "specialised k(_, 3)");
    FAILS(kjit_launch(module, "late<2>", ONE_THREAD, out), _i ? KJIT_ERROR_ARGUMENT : KJIT_OK,
          _i ? "list the template in .instantiate" : "");
    ck_assert_int_eq(test_int_at(out), _i ? 924 : 48);
    int sum = 0;
    FAILS(kjit_global_read(module, "sum", &sum, 1), _i ? KJIT_ERROR_ARGUMENT : KJIT_OK,
          _i ? "two linked parts" : "");
    ck_assert_int_eq(sum, _i ? 0 : 9);
}

DEVICE_TEST(a_texture_may_be_marked) {
    kjit_module *module =
        load("__global__ void k(int *o, cudaTextureObject_t t) { *o += tex1Dfetch<int>(t, 0); }", NULL);
    int *out = test_zeros(sizeof *out), *texel;
    for (int value = 20; value <= 22; value += 2) {
        kjit_texture *texture;
        OK(kjit_upload(test_device(), &texel, &value, 1));
        OK(kjit_texture_create(test_device(), texel, &(kjit_texture_desc){.size = {1}}, &texture));
        OK(kjit_launch(module, "k", ONE_THREAD, out, KJIT_CONSTANT(texture)));
        kjit_texture_destroy(texture);
    }
    ck_assert_int_eq(test_int_at(out), 42);
}
