// Structs, arrays and pointers to pointers are checked member by member, in launches, copies and variables.
#include "support/modules.h"

#include <complex.h>

#define REFUSED(call, text) FAILS(call, KJIT_ERROR_ARGUMENT, text)

struct params {
    float dt;
    int n;
};

struct swapped {
    int n;
    float dt;
};

static const char KERNELS[] = "#include <cuda_fp16.h>\n" SOURCE(
    struct Params { float dt; int n; };
    struct Flags { unsigned a : 3, b : 9; float x; union { int i; float f; }; __half h[2]; };
    __global__ void value(float *o, Params p) { *o = p.dt * p.n; }
    __global__ void pointer(const Params *) {}
    __global__ void vector(float2 *, float4) {}
    __global__ void rows(float (*)[2]) {}
    __global__ void indirect(float **) {}
    __global__ void flags(Flags) {}
    template <class T> __global__ void scale(T *x, float by) { *x = (float)*x * by; }
    __constant__ Params params[2]; __device__ float gain; __device__ const int limit = 4;
    __global__ void keep(const int **o) { *o = &limit; });

DEVICE_TEST(a_wrong_member_is_named) {
    kjit_module *module = test_module(KERNELS);
    void *p = test_zeros(64);
    struct ints {
        int x, y;
    };
    struct quad {
        float x, y, z, w;
    } quad = {0};
    REFUSED(kjit_launch(module, "value", ONE_THREAD, p, ((struct swapped){2, 3})),
            "argument 2 has an int at offset 0, where Params has a float (dt)");
    REFUSED(kjit_launch(module, "pointer", ONE_THREAD, (struct swapped *)p), "an int at offset 0");
    REFUSED(kjit_launch(module, "vector", ONE_THREAD, (struct ints *)p, quad), "float2 has a float (x)");
    REFUSED(kjit_launch(module, "rows", ONE_THREAD, (int(*)[2])p), "an int at offset 0");
    REFUSED(kjit_launch(module, "indirect", ONE_THREAD, (double **)p), "a double * at offset 0");
}

DEVICE_TEST(what_means_the_same_is_taken) {
    kjit_module *module = test_module(KERNELS);
    void *p = test_zeros(64);
    float product;
    struct quad {
        float lanes[4];
    } quad = {0};
    struct bytes {
        unsigned char each[8];
    } bytes = {0};
    struct flags {
        unsigned a : 3, b : 9;
        float x;
        union {
            int i;
            float f;
        };
        unsigned short h0, h1;
    } flags = {0};
    OK(kjit_launch(module, "value", ONE_THREAD, p, bytes));
    OK(kjit_launch(module, "vector", ONE_THREAD, (float complex *)p, quad));
    OK(kjit_launch(module, "rows", ONE_THREAD, (float(*)[2])p));
    OK(kjit_launch(module, "indirect", ONE_THREAD, (float **)p));
    OK(kjit_launch(module, "indirect", ONE_THREAD, (void **)p));
    OK(kjit_launch(module, "flags", ONE_THREAD, flags));
    OK(kjit_launch(module, "value", ONE_THREAD, p, ((struct params){1.5F, 3})));
    OK(kjit_copy(test_device(), &product, (float *)p, 1));
    ck_assert(product == 4.5F);
}

static const char STORAGE[] = SOURCE(
    struct Six { int w, h, n; float dt, g, mu; }; __global__ void six(Six) {} __device__ Six variable;
    struct Named { char name[64]; float m[8][8], dt; }; __global__ void named(Named *) {}
    struct Large { float dt; int n; float w[8000]; }; __global__ void large(Large *) {}
    struct Wide { double x; }; __global__ void wide(Wide) {}
    struct Address { float *p; }; __global__ void address(Address) {}
    struct Words { unsigned v[2]; }; __global__ void words(Words) {}
    struct Conv { int stride, pad; float *w; }; __global__ void conv(Conv) {}
    struct Step { double dt; float *w; }; __global__ void step(Step) {}
    struct Gain { float by; short shift; float *w; }; __global__ void gain(Gain) {}
    struct Tail { float *w; int n, last; }; __global__ void tail(Tail) {}
    struct Log { char name[64]; float dt; double w[1000]; }; __global__ void logged(Log *) {}
    struct Cell { double x; char tag; }; struct Row { Cell cells[5]; int a, b; long c; };
    struct Table { long first; Row rows[2]; int n, m; }; __global__ void table(Table *) {}
    __global__ void planes(float (*)[2][10000]) {}
    struct Scaled { float a, b; float *w; }; __global__ void scaled(Scaled) {});

// Launches with a struct of these members, or with a pointer to one.
#define WITH(kernel, ...) kjit_launch(module, kernel, ONE_THREAD, ((struct {__VA_ARGS__}){0}))
#define POINTING(kernel, ...) kjit_launch(module, kernel, ONE_THREAD, (struct {__VA_ARGS__} *)0)

DEVICE_TEST(only_bytes_and_arrays_of_words_are_plain_storage) {
    kjit_module *module = test_module(STORAGE);
    unsigned words[6] = {0};
    int ints[6] = {0};
    REFUSED(WITH("six", int w, h, n, dt, g, mu;), "an int at offset 12, where Six has a float (dt)");
    REFUSED(WITH("wide", int a, b;), "an int at offset 0, where Wide has a double");
    REFUSED(WITH("address", int a, b;), "an int at offset 0");
    REFUSED(kjit_global_write(module, "variable", ints, 6), "an int at offset 12");
    OK(kjit_global_write(module, "variable", words, 6));
    OK(WITH("six", char bytes[24];));
    OK(WITH("address", uint64_t p;));
    OK(WITH("words", float lo, hi;));
}

DEVICE_TEST(a_member_is_compared_after_long_arrays) {
    kjit_module *module = test_module(STORAGE);
    REFUSED(POINTING("named", char name[64]; float m[8][8]; int dt;), "an int at offset 320");
    OK(POINTING("named", char name[64]; float m[8][8], dt;));
}

DEVICE_TEST(a_missing_or_narrower_member_is_seen) {
    kjit_module *module = test_module(STORAGE);
    REFUSED(WITH("conv", int stride; float *w;), "padding at offset 4, where Conv has an int (pad)");
    REFUSED(WITH("tail", float *w; int n;), "padding at offset 12");
    REFUSED(WITH("step", float dt, *w;), "a float at offset 0, where Step has a double");
    REFUSED(WITH("gain", float by, *w;), "padding at offset 4");
    OK(WITH("scaled", float complex z; float *w;));
    // Only gcc tells that padding from an imaginary part. clang calls itself gcc 4.
    if (__GNUC__ >= 11) REFUSED(WITH("scaled", float a, *w;), "padding at offset 4");
}

DEVICE_TEST(the_start_of_a_large_struct_is_compared) {
    kjit_module *module = test_module(STORAGE);
    REFUSED(POINTING("large", float dt, n, w[8000];), "a float at offset 4");
    OK(POINTING("large", float dt; int n; float w[8000];));
    REFUSED(POINTING("logged", char name[64]; int dt; double w[1000];), "an int at offset 64");
    OK(POINTING("logged", char name[64]; float dt; double w[1000];));
    REFUSED(kjit_launch(module, "planes", ONE_THREAD, (int(*)[2][10000])0), "an int at offset 0");
    OK(kjit_launch(module, "planes", ONE_THREAD, (float(*)[2][10000])0));
}

DEVICE_TEST(padding_is_found_after_an_array_of_padded_structs) {
    kjit_module *module = test_module(STORAGE);
    struct row {
        struct {
            double x;
            char tag;
        } cells[5];
        int a, b;
        long c;
    };
    OK(POINTING("table", long first; struct row rows[2]; int n, m;));
    REFUSED(POINTING("table", long first; struct row rows[2]; int n;), "padding at offset 204");
}

DEVICE_TEST(an_atomic_member_hides_nothing) {
    kjit_module *module = test_module(STORAGE);
    OK(POINTING("table", _Atomic long first; char rest[200];));
    OK(WITH("tail", float *w; _Atomic int n, last;));
    REFUSED(POINTING("logged", char name[64]; _Atomic int dt; void *_Atomic w[1000];), "an int at offset 64");
    OK(kjit_launch(test_module(KERNELS), "indirect", ONE_THREAD, (float *_Atomic *)0));
}

DEVICE_TEST(a_program_that_was_built_with_earlier_headers_is_still_checked) {
    kjit_module *module = test_module(KERNELS);
    static const struct {
        struct params value;
        char rest[4];
    } right[] = {{{1, 1}, {1}}, {{-1, -1}, {-1}}};
    static const struct {
        struct swapped value;
        char rest[4];
    } wrong[] = {{{1, 1}, {1}}, {{-1, -1}, {-1}}};
    void *none = NULL;
    kjit_arg arg = {&none, {KJIT_KIND_POINTER, KJIT_KIND_STRUCT, 0, sizeof none, sizeof right->value}};
    arg.type.flags = (uint16_t)kjit_layout_of_samples(right, sizeof right->value, sizeof *right);
    OK(kjit_launch_args(module, "pointer", ONE_THREAD, &arg, 1));
    arg.type.flags = (uint16_t)kjit_layout_of_samples(wrong, sizeof wrong->value, sizeof *wrong);
    REFUSED(kjit_launch_args(module, "pointer", ONE_THREAD, &arg, 1), "an int at offset 0");
}

DEVICE_TEST(an_array_of_any_length_goes_by_its_elements) {
    kjit_module *module = test_module(KERNELS);
    int length = 2, (*ints)[length] = NULL, (*cube)[1][length] = NULL;
    const float(*floats)[length] = NULL;
    REFUSED(kjit_launch(module, "rows", ONE_THREAD, ints), "an int at offset 0");
    REFUSED(kjit_launch(module, "rows", ONE_THREAD, floats), "drop const");
    REFUSED(kjit_launch(module, "rows", ONE_THREAD, (const int(*)[1][2])0), "drop const");
    REFUSED(kjit_launch(module, "rows", ONE_THREAD, (int(*)[1][2])0), "an int at offset 0");
    ck_assert_uint_eq(KJIT_TYPE_OF(cube).pointee_size, 8);
}

// Only clang's sanitizer sees the read.
TEST(no_null_pointer_is_read_for_nested_lengths) {
    int length = 2, (*deep)[length][length][length][length] = NULL, (**indirect)[length] = NULL;
    ck_assert_uint_eq(KJIT_TYPE_OF(deep).pointee_size, 64);
    ck_assert_int_eq(KJIT_TYPE_OF(indirect).pointee_kind, KJIT_KIND_POINTER);
}

DEVICE_TEST(copies_are_checked_too) {
    struct params right = {1, 2}, *on_device;
    struct swapped wrong = {1, 2};
    OK(kjit_upload(test_device(), &on_device, &right, 1));
    REFUSED(kjit_copy(test_device(), on_device, &wrong, 1), "the element types differ");
    REFUSED(kjit_copy(test_device(), &wrong, on_device, 1), "at offset 0");
    REFUSED(kjit_upload(test_device(), &on_device, &wrong, 1), "at offset 0");
}

DEVICE_TEST(variables_are_checked_too) {
    kjit_module *module = test_module(KERNELS);
    int three = 3, *address;
    const int *readable;
    float half = 0.5F;
    REFUSED(kjit_global_write(module, "gain", &three, 1),
            "variable gain (float): the source has an int at offset 0, where the variable has a float");
    REFUSED(kjit_global_read(module, "gain", &three, 1), "the destination has an int");
    REFUSED(kjit_global_address(module, "gain", &address, NULL), "the pointee has an int");
    REFUSED(kjit_global_write_at(module, "params", 1, (&(struct swapped){1, 2}), 1), "at offset 8");
    REFUSED(kjit_global_write_at(module, "params", 3, &half, 1), "a float at offset 12");
    OK(kjit_global_write_at(module, "params", 1, (&(struct params){1, 2}), 1));
    OK(kjit_global_write_at(module, "params", 3, &three, 1));

    REFUSED(kjit_global_write(module, "limit", &three, 1), "declare it without const");
    REFUSED(kjit_global_address(module, "limit", &address, NULL), "pointer to const");
    OK(kjit_global_address(module, "limit", &readable, NULL));
    ck_assert_int_eq(test_int_at(readable), 4);
}

DEVICE_TEST(a_template_of_halves_keeps_its_signature) {
    kjit_module *module = test_module(KERNELS);
    unsigned short bits = 0x3c00, *x;
    OK(kjit_upload(test_device(), &x, &bits, 1));
    OK(kjit_launch(module, "scale<__half>", ONE_THREAD, (void *)x, 3));
    OK(kjit_copy(test_device(), &bits, x, 1));
    ck_assert_uint_eq(bits, 0x4200);
    REFUSED(kjit_launch(module, "scale<__half>", ONE_THREAD, (double *)x, 3), "takes __half *");
}

DEVICE_TEST(a_kernel_with_no_signature_takes_only_raw_arguments) {
    kjit_module *module =
        test_module(SOURCE(
        struct { int a; } unnamed __attribute__((device));
        __global__ void k(decltype(unnamed)) {} __global__ void k(int, int) {}));
    const char *symbol = kjit_image_kernel(kjit_module_image(module), 0)->symbol;
    float wrong = 1;
    REFUSED(kjit_launch(module, symbol, ONE_THREAD, wrong), "its arguments cannot be checked");
    OK(kjit_launch(module, symbol, ONE_THREAD, KJIT_RAW(wrong)));
}
