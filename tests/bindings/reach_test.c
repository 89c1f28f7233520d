// What bindings cover beyond the kernels' plain structs: variables, classes that C++ cannot assert, and the
// cache.
#include "bindings/programs.h"

static const char *program(const char *body) {
    test_write("host.c",
               test_format("#include \"m.h\"\nint main(void) { kjit_device *gpu; kjit_module *m;\n"
                           "KJIT_CHECK(kjit_device_open(NULL, &gpu));\n%s\nkjit_device_close(gpu); }\n",
                           body));
    return CC " host.c -o host" LINK " && ./host";
}

#define LOAD "KJIT_CHECK(m_load(gpu, &(kjit_module_desc){.path = \"m.cu\"}, &m));"

DEVICE_TEST(variables_get_typed_functions) {
    test_write(
        "m.cu",
        "struct Light { float3 at; bool on; };\n"
        "namespace scene { __constant__ Light lights[2]; }\n"
        "static __device__ int grid[2][3]; __device__ float gain = 2; __device__ const int limit = 9;\n"
        "__device__ float *cursor;\n"
        "__global__ void k(const int **p) { grid[1][2] = gain * scene::lights[1].at.y; if (p) *p = &limit; "
        "}\n");
    const char *run = program(
        LOAD "int got[2]; Light light = {{1, 7, 3}, true}; float three = 3, *cursor;\n"
             "KJIT_CHECK(m_write_scene_lights(m, 1, &light, 1)); KJIT_CHECK(m_write_gain(m, &three));\n"
             "KJIT_CHECK(m_k(m, KJIT_CONFIG(.threads = {1}), NULL)); KJIT_CHECK(m_read_cursor(m, &cursor));\n"
             "KJIT_CHECK(m_read_grid(m, 5, got, 1)); KJIT_CHECK(m_read_limit(m, got + 1));\n"
             "printf(\"%d %d\", got[0], got[1]);");
    ck_assert_str_eq(
        SUCCEEDS("kjit header m.cu -o m.h && " CXX " -fsyntax-only -include m.h /dev/null && %s", run),
        "21 9");
    LACKS(test_read("m.h"), "m_write_limit");
    SUCCEEDS("sed -i 's/float3 at; bool on;/bool on; float3 at;/' m.cu");
    CONTAINS(test_shell("./host").err, "struct Light is not as the program's bindings have it");
}

// Neither edit moves a member that has an address, or changes a size.
static const struct {
    const char *before, *after;
} HIDDEN_EDITS[] = {
    {"struct S { unsigned a : 3, : 2, b : 3; };", "struct S { unsigned a : 3, : 4, b : 3; };"},
    {"struct B { unsigned a : 3, b : 5; }; struct S : B {};",
     "struct B { unsigned b : 5, a : 3; }; struct S : B {};"},
    {"class S { unsigned a : 3, b : 5; };", "class S { unsigned a : 4, b : 4; };"},
    {"struct S { struct { unsigned a : 3, b : 5; }; };", "struct S { struct { unsigned b : 5, a : 3; }; };"},
    {"struct S { int a; char b; __device__ S() {} };", "struct S { int a; char b, c; __device__ S() {} };"},
    {"union S { int a; };", "union S { int a; float b; };"},
    {"struct S { int &a; int &b; };", "struct S { int &b; int &a; };"},
    {"typedef int T; struct B { T a; }; struct S : B { int a; };",
     "typedef float T; struct B { T a; }; struct S : B { int a; };"},
    {"#define MORE\nunion S { int a; MORE };", "#define MORE float b;\nunion S { int a; MORE };"},
    {"union S { int a;\n#ifdef B\nfloat b;\n#endif\n};",
     "#define B\nunion S { int a;\n#ifdef B\nfloat b;\n#endif\n};"},
};

#define TAKES_S "\n__global__ void k(S *s) {}\n"
#define BUILD_BOUND "kjit build m.cu --bindings m.h --arch sm_90"

TEST_EACH(a_change_that_no_assertion_sees_is_refused, HIDDEN_EDITS) {
    test_write("m.cu", test_format("%s" TAKES_S, HIDDEN_EDITS[_i].before));
    SUCCEEDS("kjit header m.cu -o m.h");
    test_write("m.cu", test_format("// A comment.\n%s" TAKES_S "__global__ void other() {}",
                                   HIDDEN_EDITS[_i].before));
    SUCCEEDS(BUILD_BOUND);
    test_write("m.cu", test_format("%s" TAKES_S, HIDDEN_EDITS[_i].after));
    CONTAINS(test_shell(BUILD_BOUND).err, "S is not as the program's bindings have it");
}

TEST(a_pinned_class_may_change_its_methods_and_defaults) {
    SKIP_UNLESS(test_has_nvcc(), "nvcc");
    test_write("m.cu", "#define START 1\nclass S { unsigned a : 3; int b = START; __device__ int f() { "
                       "return 1; } };" TAKES_S);
    SUCCEEDS(
        "kjit header m.cu -o m.h && sed -i 's/START 1/START 2/; s/return 1/return b/' m.cu && " BUILD_BOUND);
    SUCCEEDS(BUILD_BOUND " --compiler nvcc");
}

TEST(a_class_that_cannot_be_pinned_is_refused) {
    test_write("m.cu", "constexpr int N = 3; class S { unsigned a : N, b : 5; };" TAKES_S);
    CONTAINS(test_shell("kjit header m.cu").err, "give their widths as plain numbers");
}

EMULATOR_TEST(kjit_build_prewarms_a_bound_module) {
    test_write("m.cu", "struct S { int a; }; template <int N> __global__ void k(S) { (void)TEXT; }");
    const char *run =
        program("KJIT_CHECK(m_load(gpu, &(kjit_module_desc){.path = \"m.cu\", .no_compile = KJIT_ON}, &m));");
    SUCCEEDS("kjit header m.cu -o m.h --instantiate 'k<1>' '-DTEXT=\"\\\\ \303\251?\?\"' && " BUILD_BOUND
             " && %s",
             run);
    CONTAINS(test_shell("kjit build m.cu --bindings m.cu --arch sm_90").err,
             "m.cu is not a header that kjit");
}

EMULATOR_TEST(a_module_that_was_loaded_without_them_is_still_checked) {
    test_write("m.cu", "struct S { int a; float b; }; __global__ void k(S) {}");
    const char *run =
        program("KJIT_CHECK(module_load_or_build(gpu, &(kjit_module_desc){.path = \"m.cu\"}, &m));\n"
                "if (m_k(m, KJIT_CONFIG(.threads = {1}), (S){1, 2})) puts(kjit_last_error());");
    CONTAINS(SUCCEEDS("kjit header m.cu -o m.h && sed -i 's/int a; float b/float b; int a/' m.cu && %s", run),
             "an int at offset 0");
}
