// The names and types that are read for kernels and variables.
#include "compile/compiled.h"

#include "base/buffer.h"

#include <pthread.h>

#define VALUE(kind, size, flags) \
    { KJIT_KIND_##kind, 0, flags, size, 0 }
#define POINTER(kind, size, flags) \
    { KJIT_KIND_POINTER, KJIT_KIND_##kind, flags, 8, size }

static const struct {
    const char *spelling;
    kjit_type type;
} PARAMS[] = {
    {"bool", VALUE(BOOL, 1, 0)},
    {"char", VALUE(CHAR, 1, 0)},
    {"signed char", VALUE(SIGNED, 1, 0)},
    {"unsigned short", VALUE(UNSIGNED, 2, 0)},
    {"long", VALUE(SIGNED, 8, 0)},
    {"unsigned long long", VALUE(UNSIGNED, 8, 0)},
    {"float", VALUE(FLOAT, 4, 0)},
    {"double", VALUE(FLOAT, 8, 0)},
    {"__half", VALUE(FLOAT, 2, 0)},
    {"__nv_bfloat16", VALUE(BFLOAT16, 2, 0)},
    {"Small", VALUE(UNSIGNED, 1, KJIT_TYPE_ENUM)},
    {"float4", VALUE(STRUCT, 16, 0)},
    {"Either", VALUE(STRUCT, 8, 0)},
    {"Pair<int, char>", VALUE(STRUCT, 8, 0)},
    {"Nothing", VALUE(EMPTY, 1, 0)},
    {"float *", POINTER(FLOAT, 4, 0)},
    {"const __half *", POINTER(FLOAT, 2, KJIT_TYPE_CONST)},
    {"volatile int *", POINTER(SIGNED, 4, 0)},
    {"const volatile bool *", POINTER(BOOL, 1, KJIT_TYPE_CONST)},
    {"void *", POINTER(VOID, 0, 0)},
    {"const void *", POINTER(VOID, 0, KJIT_TYPE_CONST)},
    {"const Small *", POINTER(UNSIGNED, 1, KJIT_TYPE_CONST | KJIT_TYPE_ENUM)},
    {"const float *const *", POINTER(POINTER, 8, KJIT_TYPE_CONST)},
    {"float (*)[3]", POINTER(STRUCT, 12, 0)},
    {"Opaque *", POINTER(VOID, 0, 0)},
    {"int (*)(int)", POINTER(VOID, 0, KJIT_TYPE_FUNCTION)},
    {"const double &", POINTER(FLOAT, 8, KJIT_TYPE_CONST | KJIT_TYPE_REFERENCE)},
};

static int nvrtc_runs(void) {
    return test_count(test_log(), "ran NVRTC");
}

TEST(each_kind_of_parameter_in_one_compile) {
    const char *list = PARAMS[0].spelling;
    for (size_t i = 1; i < COUNT_OF(PARAMS); i++) list = test_format("%s, %s", list, PARAMS[i].spelling);
    const char *code = test_format("#include <cuda_fp16.h>\n#include <cuda_bf16.h>\n"
                                   "enum class Small : unsigned char {}; union Either { int a; double b; };\n"
                                   "template <class X, class Y> struct Pair { X x; Y y; };\n"
                                   "struct Nothing {}; struct Opaque;\n"
                                   "#define T float\n#define value 1\n"
                                   "extern \"C\" __global__ void all(%s) {}\n",
                                   list);
    test_capture_log();
    const kjit_image *image = test_compile(DESC(.code = code, .log = KJIT_LOG_DEBUG));
    ck_assert_int_eq(nvrtc_runs(), 1);
    ck_assert_str_eq(test_signatures(image), test_format("all(%s);", list));
    for (size_t i = 0; i < COUNT_OF(PARAMS); i++)
        ck_assert_msg(memcmp(&image->kernels.items[0].param_types[i], &PARAMS[i].type, sizeof(kjit_type)) ==
                          0,
                      "%s", PARAMS[i].spelling);
    ck_assert_str_eq(image->log, "");
    LACKS(image->ptx.data, "__kjit");
}

static const struct {
    const char *code, *signatures;
    int runs;
} NAMES[] = {
    {"namespace a { namespace { static __global__ void k(int) {} } } void __global__ k(char) {}",
     "k(char);a::k(int);", 1},
    {"namespace a::b { extern \"C\" { __global__ void __launch_bounds__(64) k(int *__restrict__) {} } }",
     "a::b::k(int *);", 1},
    {"#define KERNEL extern \"C\" __global__\nKERNEL void k(long) {}", "k(long);", 1},
    {"#if 0\n__global__ void gone(int) {}\n#endif\n__global__ void k(int);\n__global__ void k(int) {}\\",
     "k(int);", 1},
    {"template <class T> __global__ void k(T) {}\ntemplate __global__ void k<short>(short);",
     "k<short>(short);", 1},
    {"typedef unsigned short __half; __global__ void k(__half) {}", "k(unsigned short);", 1},
    {"__global__ void k(int) {} __global__ void k(const float *) {} __global__ void k() {}",
     "k(int);k(const float *);k();", 1},
    {"#define MAKE(T) extern \"C\" __global__ void k_##T(T *) {}\nnamespace n { MAKE(int) }",
     "n::k_int(int *);", 2},
    {"#define NAME k\n__global__ void NAME(double) {}", "k(double);", 1},
    {"template <class T> struct Of { typedef T *type; };\n"
     "template <class T> __global__ void k(typename Of<T>::type) {}\n"
     "template __global__ void k<unsigned>(unsigned *);",
     "k<unsigned int>(unsigned int *);", 2},
};

TEST_EACH(kernels_are_named_as_in_the_source, NAMES) {
    test_capture_log();
    const kjit_image *image = test_compile(DESC(.code = NAMES[_i].code, .log = KJIT_LOG_DEBUG));
    ck_assert_str_eq(test_signatures(image), NAMES[_i].signatures);
    ck_assert_int_eq(nvrtc_runs(), NAMES[_i].runs);
    LACKS(image->log, "__kjit");
}

TEST(a_private_type_is_no_obstacle) {
    const kjit_image *image = test_compile(DESC(.code = SOURCE(
        class Outer { struct Hidden { int a[3]; }; public: typedef Hidden Open; };
        __global__ void k(Outer::Open) {} __global__ void k(int) {})));
    ck_assert_str_eq(test_signatures(image), "k(Outer::Hidden);k(int);");
}

TEST(a_kernel_that_cannot_be_named_has_only_sizes) {
    const kjit_image *image = test_compile(
        DESC(.code = SOURCE(
        struct { int a[3]; } unnamed __attribute__((device));
        __global__ void k(decltype(unnamed)) {} __global__ void k(int) {})));
    ck_assert_str_eq(test_signatures(image), "k(12 bytes);k(int);");
    ck_assert_int_eq(image->kernels.items[0].param_types[0].kind, KJIT_KIND_RAW);
    CONTAINS(image->log, "k takes only KJIT_RAW arguments");
}

TEST(instantiated_kernels_need_no_second_run) {
    test_capture_log();
    test_compile(DESC(.code = "template <class T, int N = 1> __global__ void fill(T *) {}",
                      .instantiate = STRINGS("fill<unsigned,2+2>", "fill<size_t>"), .log = KJIT_LOG_DEBUG));
    ck_assert_int_eq(nvrtc_runs(), 1);
}

TEST(each_instantiation_records_its_symbol) {
    const kjit_image *image =
        test_compile(DESC(.code = "template <class T, int N = 1> __global__ void fill(T *) {}\ntemplate "
                                  "<class T> __device__ T seed;",
                          .instantiate = STRINGS("fill<unsigned,2+2>", "fill<size_t>", "seed<short>")));
    ck_assert_str_eq(test_signatures(image),
                     "fill<unsigned long, 1>(unsigned long *);fill<unsigned int, 4>(unsigned int *);");
    ck_assert_str_eq(image->instantiated.items[0], image->kernels.items[0].symbol);
    ck_assert_str_eq(image->instantiated.items[1], image->kernels.items[1].symbol);
    ck_assert_str_eq(image->instantiated.items[2], image->globals.items[0].symbol);
    ck_assert_str_eq(image->globals.items[0].name, "seed<short>");
    ck_assert_str_eq(image->globals.items[0].type_spelling, "short");
}

TEST(a_long_symbol_is_named_as_any_other) {
    const char *type = test_format("T%01100d", 0), *name = test_format("k<%s>", type);
    const kjit_image *image = test_compile(
        DESC(.code = test_format("struct %s {}; template <class T> __global__ void k(float *) {}", type),
             .instantiate = STRINGS(name)));
    ck_assert_str_eq(test_signatures(image), test_format("%s(float *);", name));
}

// The symbol of the second is too long for the demangler even with short names.
static const int MANY[] = {40, 200};

TEST_EACH(a_kernel_with_a_long_symbol_keeps_its_name_and_its_checks, MANY) {
    const char *types = "", *params = "int";
    for (int i = 0; i < MANY[_i]; i++) {
        types = test_format("%sstruct terminal_node_number_%d { float v; };", types, i);
        params = test_format("%s, e::terminal_node_number_%d", params, i);
    }
    const kjit_image *image =
        test_compile(DESC(.code = test_format("namespace e { %s __global__ void k(%s) {} }", types, params)));
    ck_assert_str_eq(image->kernels.items->name, "e::k");
    ck_assert_int_eq(image->kernels.items->param_types[0].kind, KJIT_KIND_SIGNED);
    ck_assert_int_eq(image->param_layouts.items->items[MANY[_i]].children.items->kind, KJIT_KIND_FLOAT);
    if (_i == 0) ck_assert_str_eq(test_signatures(image), test_format("e::k(%s);", params));
}

// As "name@offset:kind/size{parts}".
static const char *spell(const struct layout *layout) {
    const char *parts = "";
    for (size_t i = 0; i < layout->children.count; i++)
        parts = test_format("%s%s%s", parts, i ? " " : "", spell(&layout->children.items[i]));
    const char *head = test_format("%s@%d:%d/%d", layout->name ? layout->name : "", (int)layout->offset,
                                   layout->kind, (int)layout->size);
    return *parts ? test_format("%s{%s}", head, parts) : head;
}

// The second is not guessed, so its answers come in errors.
static const char *const DECLARATORS[] = {"__global__ void k", "#define K(n) __global__ void k##n\nK(1)"};

TEST_EACH(a_layout_has_each_member_that_can_be_named, DECLARATORS) {
    const kjit_image *image = test_compile(
        DESC(.code = test_format(
                 "struct P { short a; }; struct Base { int first; };\n"
                 "struct S : Base { const P one, two[2]; int Base::*member; const float *__restrict__ in;\n"
                 "  union { int i; float f[2]; }; int bits : 3; double last; };\n%s(S) {}",
                 DECLARATORS[_i])));
    ck_assert_str_eq(spell(image->param_layouts.items->items),
                     "@0:8/56{first@0:3/4 one@4:8/2{a@0:3/2} two@6:11/4{@0:8/2{a@0:3/2}} member@16:8/8 "
                     "in@24:7/8{@0:5/4} f@32:10/8 last@48:5/8}");
    CONTAINS(test_signatures(image), "(S);");
}

TEST(a_struct_of_two_thousand_members) {
    struct buffer code = {0};
    for (int i = 0; i < 2000; i++) kjit_buffer_format(&code, "%s m%d;", i % 2 ? "int" : "float", i);
    const kjit_image *image =
        test_compile(DESC(.code = test_format("struct S { %s }; __global__ void k(S *) {}", code.data)));
    kjit_buffer_free(&code);
    const struct layout *layout = image->param_layouts.items->items;
    ck_assert_uint_eq(layout->children.count, 2000);
    for (int i = 0; i < 2000; i++)
        ck_assert_str_eq(spell(&layout->children.items[i]),
                         test_format("m%d@%d:%d/4", i, 4 * i, i % 2 ? 3 : 5));
}

TEST(structs_that_double_are_raw_only_past_the_limit) {
    const char *code = "struct S0 { float a; int b; };";
    for (int i = 0; i < 20; i++) code = test_format("%s struct S%d { S%d a, b; };", code, i + 1, i);
    const kjit_image *image =
        test_compile(DESC(.code = test_format("%s __global__ void k(S14 *, S15 *, S20 *) {}", code)));
    const struct layout *layouts = image->param_layouts.items->items, *last = layouts;
    for (int i = 0; i < 14; i++) last = &last->children.items[1];
    ck_assert_str_eq(spell(last), "b@8:8/8{a@0:5/4 b@4:3/4}");
    ck_assert_str_eq(spell(&layouts[1]), "@0:10/262144");
    ck_assert_uint_eq(layouts[2].size, 8 << 20);
}

// More names than one list may have, and more questions than one symbol.
TEST(each_of_many_structs_has_its_own_members) {
    struct buffer code = {0};
    for (int i = 0; i < 300; i++) {
        kjit_buffer_format(&code, "struct S%d { Shared shared;", i);
        for (int k = 0; k < 8; k++) kjit_buffer_format(&code, " char c%d_%d;", i, k);
        kjit_buffer_format(&code, " }; __device__ S%d v%d;\n", i, i);
    }
    const kjit_image *image =
        test_compile(DESC(.code = test_format("struct Shared { char s; }; %s", code.data)));
    kjit_buffer_free(&code);
    ck_assert_uint_eq(image->globals.count, 300);
    for (size_t i = 0; i < 300; i++) {
        const char *layout = spell(&image->variable_types.items[i].layout);
        CONTAINS(layout, "{shared@0:8/1{s@0:2/1} ");
        CONTAINS(layout, test_format(" c%s_7@8:2/1}", image->globals.items[i].name + 1));
    }
}

static const char RESOURCES[] = SOURCE(
    __constant__ float weights[5]; namespace n { __device__ double total = 1; } static __device__ short own[3];
    __global__ void k(int *p) {
        __shared__ int shared[100];
        int local[64];
        for (int i = 0; i < 64; i++) local[i] = p[i];
        shared[*p] = local[p[1]];
        __syncthreads();
        printf("%d", shared[3] + own[*p]++);
    });

static const char *const ARCHS[] = {"sm_80", "sm_90", "compute_80"};

TEST_EACH(globals_and_resources, ARCHS) {
    const kjit_image *image = test_compile(DESC(.code = RESOURCES, .arch = ARCHS[_i]));
    const char *globals = "";
    for (size_t i = 0; i < image->globals.count; i++)
        globals =
            test_format("%s%s:%zu ", globals, image->globals.items[i].name, image->globals.items[i].size);
    ck_assert_uint_eq(image->globals.count, 3);
    CONTAINS(globals, "weights:20 ");
    CONTAINS(globals, "n::total:8 ");
    CONTAINS(globals, "own:6 ");
    const kjit_kernel_info *kernel = image->kernels.items;
    bool real = !image->arch.ptx_only;
    ck_assert_int_eq(image->cubin.size > 0, real);
    ck_assert_int_eq(kernel->registers >= 8 && kernel->registers <= 255, real);
    ck_assert_uint_eq(kernel->shared_bytes, real ? 400 : 0);
    ck_assert_int_eq(kernel->local_bytes >= 256 && kernel->local_bytes < 300, real);
}

GPU_TEST(resources_are_what_the_driver_says) {
    kjit_kernel *kernel;
    const kjit_kernel_attributes *driver;
    OK(kjit_module_kernel(test_module(RESOURCES), "k", &kernel));
    OK(kjit_kernel_describe(kernel, &driver));
    ck_assert_int_eq(driver->info->registers, driver->registers);
    ck_assert_uint_eq(driver->info->shared_bytes, driver->shared_bytes);
    ck_assert_uint_eq(driver->info->local_bytes, driver->local_bytes);
}

TEST(a_thousand_kernels_in_one_compile) {
    struct buffer code = {0};
    for (int i = 0; i < 1000; i++)
        kjit_buffer_format(&code, "struct S%d { char c[%d]; }; __global__ void k%d(S%d *, int) {}\n", i,
                           i + 1, i, i);
    test_capture_log();
    const kjit_image *image = test_compile(DESC(.code = code.data, .log = KJIT_LOG_DEBUG));
    kjit_buffer_free(&code);
    ck_assert_int_eq(nvrtc_runs(), 1);
    ck_assert_uint_eq(image->kernels.count, 1000);
    for (int i = 0; i < 1000; i++) {
        ck_assert_str_eq(image->kernels.items[i].signature, test_format("k%d(S%d *, int)", i, i));
        ck_assert_uint_eq(image->kernels.items[i].param_types[0].pointee_size, i + 1);
    }
}

static void *compile_long_sum(void *code) {
    return (void *)test_compile(DESC(.code = code));
}

TEST(a_long_expression_from_a_small_stack) {
    struct buffer code = {0};
    kjit_buffer_text(&code, "__global__ void k(int *p, int x) { *p = x");
    for (int i = 1; i < 20000; i++) kjit_buffer_text(&code, " + x");
    kjit_buffer_text(&code, "; }");
    pthread_attr_t small;
    pthread_t thread;
    void *image;
    pthread_attr_init(&small);
    ck_assert_int_eq(pthread_attr_setstacksize(&small, 128 << 10), 0);
    ck_assert_int_eq(pthread_create(&thread, &small, compile_long_sum, code.data), 0);
    pthread_join(thread, &image);
    kjit_buffer_free(&code);
    CONTAINS(((const kjit_image *)image)->ptx.data, "20000");
}
