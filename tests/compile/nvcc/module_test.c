// A module that nvcc builds has all that one from NVRTC has.
#include "compile/answer.h"
#include "compile/nvcc/toolkits.h"

#define MAIN "int main() {}\n"

static kjit_module *load(kjit_module_desc desc) {
    kjit_module *module;
    OK(module_load_or_build(test_device(), &desc, &module));
    CONTAINS(kjit_image_describe(kjit_module_image(module))->compiler, "nvcc");
    return module;
}

static const char KERNELS[] = SOURCE(
    enum Mode : short { FAST };
    struct Pair { float a; int b; };
    class Hidden { struct Key { char c[3]; }; friend struct Make; };
    __global__ void plain(const float *, unsigned long, bool, char, signed char *, void *, double) {}
    namespace img { static __global__ void blur(Pair, Pair *, Mode) {} }
    namespace { __global__ void unnamed(int (*)[2]) {} }
    __global__ void over(Pair) {}
    __global__ void over(const Mode *) {}
    template <class T, int N> __global__ void fill(T *, typename T::size) {}
    struct Sized { typedef long size; };
    template __global__ void fill<Sized, 3>(Sized *, long););

TEST(signatures_are_those_that_nvrtc_gives) {
    const char *code = test_format(
        "%s\n#define MAKE(n) extern \"C\" __global__ void n##_c(size_t, Pair) {}\nMAKE(made)", KERNELS);
    const kjit_image *ours = test_compile(DESC(.code = code, .compiler = "nvcc"));
    const kjit_image *theirs = test_compile(DESC(.code = code, .compiler = "nvrtc"));
    ck_assert_uint_eq(ours->kernels.count, 7);
    ck_assert_uint_eq(theirs->kernels.count, 7);
    CONTAINS(test_signatures(ours), "made_c(size_t, Pair);");
    CONTAINS(test_signatures(ours), "fill<Sized, 3>(Sized *, long);");
    LACKS(ours->log, "warning: only");
    LACKS(ours->ptx.data, "__kjit_address");
    LACKS(ours->ptx.data, "__tell");
    for (size_t i = 0; i < ours->kernels.count; i++) {
        const kjit_kernel_info *kernel = &ours->kernels.items[i], *twin = theirs->kernels.items;
        CONTAINS(test_signatures(theirs), kernel->signature);
        while (strcmp(twin->signature, kernel->signature) != 0) twin++;
        SAME_BYTES(kernel->param_types, twin->param_types, kernel->param_count * sizeof(kjit_type));
    }
}

DEVICE_TEST(templates_that_only_the_host_launches_are_in_the_module) {
    test_capture_log();
    kjit_module *module = load((kjit_module_desc) {
        .log = KJIT_LOG_DEBUG,
        .code = SOURCE(
        struct Step { int by; };
        template <class T, int N> static __global__ void add(T *x, Step step) { *x += N * step.by; }
        void run(int *x) { add<int, 6><<<1, 1>>>(x, {7}); })
    });
    struct {
        int by;
    } step = {7};
    int *out = test_zeros(sizeof *out);
    OK(kjit_launch(module, "add<int, 6>", ONE_THREAD, out, step));
    ck_assert_int_eq(test_int_at(out), 42);
    FAILS(kjit_launch(module, "add<int, 6>", ONE_THREAD, (float *)out, step), KJIT_ERROR_ARGUMENT,
          "argument 1");
    ck_assert_int_eq(test_count(test_log(), ": ran nvcc"), 2);
    LACKS(test_log(), "ran NVRTC");
}

DEVICE_TEST(templates_are_instantiated_by_name_and_variables_keep_their_values) {
    kjit_module *module = load((kjit_module_desc) {
        .instantiate = STRINGS("put<2 + 2>"),
        .code = MAIN SOURCE(
        namespace { __device__ int base = 1; }
        static __constant__ int scale[2];
        template <int N, class T = int> __global__ void put(T *out) { *out = base + N * scale[1]; })
    });
    int *out = test_zeros(sizeof *out), base = 2, scale[2] = {0, 10};
    OK(kjit_global_write(module, "base", &base, 1));
    OK(kjit_global_write(module, "scale", scale, 2));
    OK(kjit_launch(module, "put<2 + 2>", ONE_THREAD, out));
    ck_assert_int_eq(test_int_at(out), 42);
    OK(kjit_launch(module, "put<5>", ONE_THREAD, out));
    ck_assert_int_eq(test_int_at(out), 52);
    FAILS(kjit_launch(module, "put<nothing>", ONE_THREAD, out), KJIT_ERROR_COMPILE,
          "\"nothing\" is undefined");
}

// The first kernel's types are read from its symbol, and the second's come from the compiler.
TEST(well_known_types_need_no_second_run) {
    static const char *const PARAMS =
        "__half, const __half2 *, __nv_bfloat16, __nv_bfloat162 *, __nv_fp8_e4m3 *, __nv_fp8_e5m2, float2, "
        "float4 *, int2, const int4 *, uint3";
    test_capture_log();
    const kjit_image *image = test_compile(
        DESC(.log = KJIT_LOG_DEBUG,
             .code = test_format("#include <cuda_fp8.h>\n"
                                 "template <int> __global__ void a(%s) {}\n__global__ void b(%s) {}\n"
                                 "int main() { (void)a<1>; }",
                                 PARAMS, PARAMS)));
    ck_assert_int_eq(test_count(test_log(), ": ran "), 1);
    ck_assert_uint_eq(image->kernels.count, 2);
    SAME_BYTES(image->kernels.items[0].param_types, image->kernels.items[1].param_types,
               11 * sizeof(kjit_type));
}

TEST(a_template_s_arguments_may_be_the_toolkit_s_types) {
    const char *code = "#include <cuda_fp16.h>\ntemplate <class T> __global__ void scale(T *, T) {}";
    const kjit_image *image =
        test_compile(DESC(.code = code, .compiler = "nvcc", .instantiate = STRINGS("scale<half>")));
    ck_assert_str_eq(test_signatures(image), "scale<__half>(__half *, __half);");
}

static const char *const LINKING[] = {"-DPLAIN", "-dlto"};

DEVICE_TEST_EACH(one_part_that_needs_nvcc_takes_the_module_there, LINKING) {
    const kjit_link_input parts[] = {
        {.name = "b.cu",
         .data = "static __device__ int own = 40;\n__device__ int forty() { return own++; }\n" MAIN},
        {0}};
    const kjit_image_info *info = expect_answer((kjit_module_desc){
        .code = "static __device__ int own = 2;\n__device__ int forty();\n" ANSWER("forty() + own++"),
        .link = parts,
        .options = STRINGS(LINKING[_i])});
    CONTAINS(info->compiler_reason, "b.cu:3: it has a main function");
}

EMULATOR_TEST(a_fault_names_the_line) {
    test_write("inc/poke.h", "\n__device__ void poke(int *x) { x[1 << 20] = 1; }");
    kjit_module *module = load((kjit_module_desc){
        .name = "m",
        .options = STRINGS("-Iinc"),
        .code = "#include <poke.h>\n" MAIN
                "__global__ void a(int *x) { x[1 << 20] = 1; }\n__global__ void b(int *x) { poke(x); }"});
    kjit_status status = kjit_launch(module, "a", ONE_THREAD, (int *)test_zeros(4));
    ck_assert_int_ne(status ? status : kjit_synchronize(test_device()), KJIT_OK);
    CONTAINS(kjit_last_error(), "at m.cu:3");
    CONTAINS(kjit_image_describe(kjit_module_image(module))->ptx, "\"/poke.h\"");
    LACKS(kjit_image_describe(kjit_module_image(module))->ptx, "kjit-scratch");
}

DEVICE_TEST(a_saved_module_builds_templates_from_the_headers_that_it_holds) {
    kjit_image *image;
    kjit_module *module;
    test_write("src/a.cu", "#include \"../value.h\"\n" MAIN
                           "template <int N> __global__ void put(int *out) { *out = N + VALUE; }");
    test_write("value.h", "#include <unistd.h>\n#define VALUE (39 + STDOUT_FILENO)\n");
    OK(kjit_image_build(DESC(.path = "src/a.cu", .arch = "sm_80", .with_source = KJIT_ON), &image));
    OK(kjit_image_save(image, "a.kjit"));
    kjit_image_free(image);
    test_write("value.h", "#error not this one\n");
    OK(kjit_image_open("a.kjit", &image));
    CONTAINS(kjit_image_describe(image)->compiler, "nvcc");
    OK(kjit_module_load(test_device(), image, &module));
    kjit_image_free(image);
    int *out = test_zeros(sizeof *out);
    OK(kjit_launch(module, "put<2>", ONE_THREAD, out));
    ck_assert_int_eq(test_int_at(out), 42);
}

TEST(a_header_in_memory_hides_the_one_that_a_module_has_stored) {
    test_write("src/v.h", "#define V 1\n");
    test_write("src/m.cu", "#include \"v.h\"\n" MAIN "__global__ void k(int (*)[V]) {}");
    const kjit_header headers[] = {{"v.h", "#define V 2\n"}, {0}};
    struct compile_request request = test_request(DESC(.path = "src/m.cu", .headers = headers));
    const kjit_image *image;
    request.headers_from = test_compile(DESC(.path = "src/m.cu"));
    OK(test_compile_request(request, &image));
    ck_assert_str_eq(test_signatures(image), "k(int (*)[2]);");
}

EMULATOR_TEST(headers_in_memory_come_before_files) {
    test_write("src/a.cu",
               "#include \"outer.h\"\n#include \"../up.h\"\n" MAIN ANSWER("INNER + UP + EARLY + T(N)"));
    test_write("src/outer.h", "#include \"inner.h\"\n");
    test_write("src/inner.h", "#define INNER 0\n");
    test_write("early.h", "#define EARLY 2\n");
    expect_answer((kjit_module_desc){
        .path = "src/a.cu",
        .options = STRINGS("-include", "early.h", "-DT=int", "-DN=4"),
        .headers = (kjit_header[]){{"inner.h", "#define INNER 30\n"}, {"../up.h", "#define UP 6\n"}, {0}}});
}

static const char *const CODE_OPTIONS[][3] = {
    {"-O3", "-O3"}, {"--fmad=false", "--maxrregcount=24"}, {"-G", "--use_fast_math"}};

// kjit runs the assembler itself, so it has to give it the options that nvcc would.
TEST_EACH(the_machine_code_is_that_of_nvcc, CODE_OPTIONS) {
    const char *const *options = CODE_OPTIONS[_i];
    test_write("a.cu", "__global__ void k(float *f, int n) { for (int i = 0; i < n; i++) f[i] = f[i + 1] * "
                       "f[2] + sinf(f[3]) / f[4]; }");
    const kjit_image *image =
        test_compile(DESC(.path = "a.cu", .compiler = "nvcc", .arch = "sm_90a", .options = options));
    test_write_bytes("ours.cubin", image->cubin.data, image->cubin.size);
    ck_assert_int_eq(
        test_shell("%s -arch=sm_90a -cubin %s %s a.cu", test_nvcc(), options[0], _i ? options[1] : "")
            .exit_code,
        0);
    const char *wanted = test_shell("readelf -x .text._Z1kPfi a.cubin | grep 0x").out;
    ck_assert_uint_gt(strlen(wanted), 1000);
    ck_assert(strcmp(test_shell("readelf -x .text._Z1kPfi ours.cubin | grep 0x").out, wanted) == 0);
}

TEST(two_builds_give_the_same_bytes) {
    const kjit_module_desc desc = {
        .code = "namespace { __global__ void k(int *x) { *x = 1; } }", .compiler = "nvcc", .arch = "sm_90"};
    const kjit_image *first = test_compile(&desc), *second = test_compile(&desc);
    ck_assert_str_eq(first->ptx.data, second->ptx.data);
    ck_assert_uint_eq(first->cubin.size, second->cubin.size);
    SAME_BYTES(first->cubin.data, second->cubin.data, first->cubin.size);
}

EMULATOR_TEST(the_command_tests_and_binds_a_whole_program) {
    test_write("a.cu", "#include <kjit/test.cuh>\n#include <vector>\nstruct Box { char tag; double side; };\n"
                       "__global__ void grow(Box *box) { box->side *= 2; }\n"
                       "KJIT_TEST(right) { KJIT_EXPECT(sizeof(Box) == 16); }\nKJIT_TEST(wrong) { "
                       "KJIT_EXPECT(1 > 2); }\n" MAIN);
    struct test_run tested = test_shell("kjit test a.cu");
    ck_assert_int_eq(tested.exit_code, 1);
    CONTAINS(test_format("%s%s", tested.out, tested.err), "a.cu:6");
    CONTAINS(test_format("%s%s", tested.out, tested.err), "1 passed");
    struct test_run bound = test_shell("kjit header a.cu --compiler nvcc");
    ck_assert_msg(bound.exit_code == 0, "%s", bound.err);
    CONTAINS(bound.out, "double side;");
    CONTAINS(bound.out, "NULL, \"nvcc\"}");
}

// Templates are instantiated after the probe, and look names up again then.
TEST(the_probe_adds_no_overload_that_the_source_can_see) {
    const char *code = SOURCE(static __global__ void k(float *) {}
                              template <class T> void *address(T) { return (void *)k; }
                              int main() { return !address(1); });
    ck_assert_str_eq(test_signatures(test_compile(DESC(.code = code))), "k(float *);");
}

static const struct {
    const char *code;
    bool is_hidden; // Only nvcc's error shows it.
} LAMBDAS[] = {
    {"#define ON_DEVICE __device__\nvoid run() { apply<<<1, 1>>>([=] ON_DEVICE() {}); }", false},
    {"#define JOIN(a, b) a b\nvoid run() { apply<<<1, 1>>>(JOIN([=], __device__)() {}); }", true},
};

TEST_EACH(extended_lambdas_need_no_option, LAMBDAS) {
    test_capture_log();
    const kjit_image *image =
        test_compile(DESC(.log = KJIT_LOG_DEBUG,
                          .code = test_format("template <class F> __global__ void apply(F f) { f(); }\n%s",
                                              LAMBDAS[_i].code)));
    ck_assert_uint_eq(image->kernels.count, 1);
    ck_assert_int_eq(test_count(test_log(), "(it has an extended lambda)"), LAMBDAS[_i].is_hidden);
}
