// Modules of several parts: sources, PTX and binaries.
#include "compile/compiled.h"

#include "compile/nvrtc/library.h"

#define LINK(...) ((const kjit_link_input[]){__VA_ARGS__, {0}})

// Both have private things of the same names, and the same instance of a template.
static const char MAIN[] =
    SOURCE(
    extern __device__ int scale(int); extern __device__ int offset;
    static __device__ int own[2] = {1, 2};
    template <class T> __device__ __noinline__ T same(T x) { return x; }
    __global__ void run(int *p, int i) { *p = scale(same(own[i]++)) + offset; });
static const char PART[] =
    SOURCE(
    __device__ int offset = 7;
    static __device__ int own[2] = {100, 200};
    template <class T> __device__ __noinline__ T same(T x) { return x; }
    __device__ int scale(int x) { return x * same(own[x - 1]++); }
    __global__ void other(int *p, short value) { *p = value; });

static void expect_linked(const kjit_module_desc *desc) {
    kjit_module *module;
    int *result = test_zeros(sizeof *result), offset = 0;
    OK(module_load_or_build(test_device(), desc, &module));
    OK(kjit_launch(module, "run", ONE_THREAD, result, 1));
    ck_assert_int_eq(test_int_at(result), 407);
    OK(kjit_global_read(module, "offset", &offset, 1));
    ck_assert_int_eq(offset, 7);
    OK(kjit_launch(module, "other", ONE_THREAD, result, -3));
    ck_assert_int_eq(test_int_at(result), -3);
    FAILS(kjit_launch(module, "other", ONE_THREAD, result, 1.5), KJIT_ERROR_ARGUMENT, "other(int *, short)");
}

// PART as another tool would have built it.
static struct run_result build_elsewhere(struct arena *arena, const char *arch) {
    const char *options[] = {"-rdc=true", test_format("-arch=%s", arch)};
    struct nvrtc_job job = {.name = "part.cu", .source = PART, .options = {options, COUNT_OF(options), 0}};
    struct run_result result;
    struct compile_request request = test_request(DESC(.code = ""));
    OK(kjit_nvrtc_run(arena, &request, &job, &result));
    ck_assert_msg(result.compiled, "%s", result.log);
    return result;
}

static const char *const OPTIONS[] = {NULL, "-dlto", "-G"};

DEVICE_TEST_EACH(a_kernel_calls_into_another_source, OPTIONS) {
    test_write("lib/part.cu", PART);
    expect_linked(DESC(.code = MAIN, .link = LINK({.path = "lib/part.cu"}), .options = STRINGS(OPTIONS[_i])));
}

DEVICE_TEST(a_kernel_calls_into_ptx) {
    struct arena arena = {0};
    struct bytes ptx = build_elsewhere(&arena, "compute_75").ptx;
    expect_linked(DESC(.code = MAIN, .link = LINK({"part.ptx", ptx.data, ptx.size + 1, NULL})));
    kjit_arena_free(&arena);
}

// A fatbin is a header, and each cubin after a header of its own.
static void write_fatbin(const char *path, struct bytes cubin, struct arch arch) {
    size_t size = (cubin.size + 7) / 8 * 8;
    uint32_t words[20] = {0xBA55ED50, 0x00100001, (uint32_t)size + 64, 0, 0x01010002, 64, (uint32_t)size};
    words[10] = 0x00010007;
    words[11] = arch.major * 10 + arch.minor;
    words[14] = 0x11;
    char *file = calloc(1, sizeof words + size);
    ck_assert_ptr_nonnull(file);
    memcpy(file, words, sizeof words);
    memcpy(file + sizeof words, cubin.data, cubin.size);
    test_write_bytes(path, file, sizeof words + size);
    free(file);
}

static const char *const BINARIES[] = {"part.cubin", "part.fatbin"};

static void write_binaries(const char *target) {
    struct arena arena = {0};
    struct arch arch;
    struct bytes cubin = build_elsewhere(&arena, target).cubin;
    OK(kjit_arch_parse(target, &arch));
    test_write_bytes("part.cubin", cubin.data, cubin.size);
    write_fatbin("part.fatbin", cubin, arch);
    kjit_arena_free(&arena);
}

TEST_EACH(a_binary_part_leaves_a_cubin_alone, BINARIES) {
    write_binaries("sm_80");
    const kjit_image *image =
        test_compile(DESC(.code = MAIN, .link = LINK({.path = BINARIES[_i]}), .arch = "sm_80"));
    ck_assert_uint_eq(image->ptx.size, 0);
    CONTAINS(test_signatures(image), "run(int *, int);");
    CONTAINS(test_signatures(image), "other(int *, short);");
    FAILS(test_try_compile(DESC(.code = MAIN, .link = LINK({.path = BINARIES[_i]}))), KJIT_ERROR_UNSUPPORTED,
          "only for a real GPU");
}

TEST_EACH(a_symbol_that_a_binary_defines_again_is_an_error, BINARIES) {
    write_binaries("sm_80");
    FAILS(
        test_try_compile(DESC(.code = MAIN, .link = LINK({"again.cu", PART, 0, NULL}, {.path = BINARIES[_i]}),
                              .arch = "sm_80")),
        KJIT_ERROR_COMPILE, "Multiple definition");
}

GPU_TEST(a_kernel_calls_into_a_binary) {
    write_binaries(kjit_image_describe(kjit_module_image(test_module("")))->arch);
    for (size_t i = 0; i < COUNT_OF(BINARIES); i++)
        expect_linked(DESC(.code = MAIN, .link = LINK({.path = BINARIES[i]})));
}

GPU_TEST(the_joined_ptx_runs_on_a_gpu) {
    expect_linked(DESC(.code = MAIN, .link = LINK({"part.cu", PART, 0, NULL}), .arch = "compute_75"));
}

TEST(a_declaration_gives_a_foreign_kernel_its_types) {
    const char *ptx =
        ".version 8.0\n.target sm_75\n.address_size 64\n"
        ".visible .entry known(.param .u64 a) { ret; }\n.visible .entry bare(.param .u64 a) { ret; }\n";
    const kjit_image *image = test_compile(
        DESC(.code = "extern \"C\" __global__ void known(float *);", .link = LINK({"k.ptx", ptx, 0, NULL})));
    ck_assert_str_eq(test_signatures(image), "known(float *);bare(8 bytes);");
}

TEST(each_source_searches_its_own_folder_and_is_tracked) {
    test_write("a/m.cu", "#include \"n.h\"\n#include <both.h>\n__global__ void a(char (*)[N]) {}");
    test_write("b/p.cu", "#include \"n.h\"\n#include <both.h>\n__global__ void b(char (*)[N]) {}");
    test_write("a/n.h", "#define HEADER <one.h>\n");
    test_write("b/n.h", "#define HEADER <two.h>\n");
    test_write("inc/both.h", "#include HEADER\n");
    test_write("inc/one.h", "#define N 1\n");
    test_write("inc/two.h", "#define N 2\n");
    const kjit_image *image =
        test_compile(DESC(.path = "a/m.cu", .link = LINK({.path = "b/p.cu"}), .options = STRINGS("-Iinc")));
    ck_assert_str_eq(test_signatures(image), "a(char (*)[1]);b(char (*)[2]);");
    const char *present = "";
    for (size_t i = 0; i < image->inputs.count; i++)
        if (image->inputs.items[i].present)
            present =
                test_format("%s%u:%s ", present, image->inputs.items[i].root, image->inputs.items[i].path);
    ck_assert_str_eq(present, "0:n.h 1:both.h 1:one.h 2:n.h 1:two.h ");
}

TEST(link_errors_name_the_cause) {
    FAILS(test_try_compile(DESC(.code = MAIN, .link = LINK({"p.cu", "__device__ int offset;", 0, NULL}))),
          KJIT_ERROR_COMPILE, "scale(int)");
    FAILS(test_try_compile(
              DESC(.code = PART, .link = LINK({"p.cu", "__device__ int scale(int) { return 0; }", 0, NULL}))),
          KJIT_ERROR_COMPILE, "scale(int) is defined in both module.cu and p.cu");
    FAILS(test_try_compile(DESC(.code = "", .link = LINK({"p.cu", "\nbroken", 0, NULL}))), KJIT_ERROR_COMPILE,
          "p.cu:2: error");
    FAILS(test_try_compile(DESC(.code = "",
                                .link = LINK({"p.cubin", "this is not what a cubin looks like", 32, NULL}),
                                .arch = "sm_80")),
          KJIT_ERROR_COMPILE, "refuses p.cubin");
}

static const char *const ROUNDING[] = {"--fmad=false", "--ftz=true", "--prec-div=false", "--prec-sqrt=false"};

static struct bytes lto_code(const char *option, const char *another) {
    const char *code =
        "__global__ void k(float *x) { x[0] = x[1] * x[2] + x[3] + x[4] / x[5] + sqrtf(x[6]); }";
    return test_compile(DESC(.code = code, .arch = "sm_80", .options = STRINGS("-dlto", option, another)))
        ->cubin;
}

// The cubin's notes list the options too, so only the instructions are compared.
static const char *instructions(struct bytes cubin) {
    test_write_bytes("k.cubin", cubin.data, cubin.size);
    const char *dump = test_shell("readelf -x .text._Z1kPf k.cubin").out;
    CONTAINS(dump, "0x00000010");
    return dump;
}

TEST_EACH(link_time_optimisation_heeds_the_options_for_rounding, ROUNDING) {
    const char *plain = instructions(lto_code(NULL, NULL));
    ck_assert_msg(strcmp(instructions(lto_code(ROUNDING[_i], NULL)), plain) != 0, "%s is lost", ROUNDING[_i]);
}

TEST(link_time_optimisation_heeds_each_option_of_the_assembler) {
    const char *alone = instructions(lto_code("-Xptxas=-O0", NULL));
    ck_assert(strcmp(instructions(lto_code(NULL, NULL)), alone) != 0);
    ck_assert(strcmp(instructions(lto_code("-Xptxas=-O0", "-Xptxas=--warn-on-spills")), alone) == 0);
}

DEVICE_TEST(a_product_is_rounded_before_its_sum_if_that_was_asked) {
    kjit_module *module;
    float host[] = {0, 1 + 0x1p-12f, -1 - 0x1p-11f}, *x = test_zeros(sizeof host);
    OK(module_load_or_build(test_device(),
                            DESC(.code = "__global__ void k(float *x) { x[0] = x[1] * x[1] + x[2]; }",
                                 .options = STRINGS("-dlto", "--fmad=false")),
                            &module));
    OK(kjit_copy(test_device(), x, host, 3));
    OK(kjit_launch(module, "k", ONE_THREAD, x));
    OK(kjit_copy(test_device(), host, x, 1));
    ck_assert(host[0] == 0); // Fused, it would be 2^-24.
}

static const struct {
    const char *name, *part, *advice;
    bool is_about_rdc;
} FAILURES[] = {
    {"p.ptx", ".version 99.0\n.target sm_80\n.address_size 64\n", "from no later release than the linker",
     false},
    {"p.cubin", "This is text.", "The linker refuses p.cubin", false},
    {"p.cu", "", "give that file in .link", false},
    {"p.ptx", ".version 8.0\n.target sm_80\n.address_size 64\n", "give that file in .link", true},
};

TEST_EACH(a_failed_link_gives_the_advice_that_fits, FAILURES) {
    const char *part = FAILURES[_i].part;
    FAILS(test_try_compile(DESC(.code = MAIN, .link = LINK({FAILURES[_i].name, part, strlen(part), NULL}),
                                .arch = "sm_80")),
          KJIT_ERROR_COMPILE, FAILURES[_i].advice);
    ck_assert_int_eq(strstr(kjit_last_error(), "-rdc") != NULL, FAILURES[_i].is_about_rdc);
}
