#include "compile/dialect/answer.h"

static const char *const programs[] = {"vector_add", "modern",         "shared_types",
                                       "library",    "thrust_on_host", "nvcc_only"};

DEVICE_TEST_EACH(whole_programs_give_their_kernels, programs) {
    expect_answer((kjit_module_desc){.path = test_format(DIALECT_DIR "programs/%s.cu", programs[_i])});
}

static const char *const snippets[] = {
    "int blocks(int n) { return n; } __host__ void f(); float table[4]; " ANSWER("42"),
    "struct A { std::string s; }; struct B { int x; }; int main() { A a; } " ANSWER("B{42}.x"),
    "float twice(float x) { return 0; }\n__device__ int twice(int x) { return 2 * x; }\n" ANSWER("twice(21)"),
    "__device__ int f();\nint f() { return 42; }\nint main() {}\n" ANSWER("f()"),
    "struct S { int x; } instance;\n" ANSWER("S{42}.x"),
    "constexpr auto half = [](int x) { return x / 2; };\n" ANSWER("half(84)"),
    "#define __device__\nint main() {}\n#undef __device__\n" ANSWER("42"),
    "#pragma pack(push, 1)\nvoid f() {\n#define LATE 37\n}\nstruct S { char c; int i; };\n" ANSWER(
        "LATE + sizeof(S)"),
    "#include <iostream>\n__host__ __device__ void show(int x) { std::cout << x; }\n" ANSWER("42"),
    "int host() { return 1; }\n__host__ __device__ int both() { return host(); }\n" ANSWER("42"),
    "namespace util { int f(); }\nusing util::f;\nint (*pick())(int) { return 0; }\nauto main() -> int "
    "{}\n" ANSWER("42"),
    "template <class T, std::enable_if_t<sizeof(T) < 4, int> = 0> void small() {}\n" ANSWER("42"),
    "#include <vector>\nusing namespace std;\n" ANSWER("numeric_limits<unsigned char>::max() - 213"),
    "#include <jni.h>\nJNIEXPORT void JNICALL f(JNIEnv *env) { env->g(); }\n" ANSWER("42"),
    "#include <cuda.h>\n#include <gtest/gtest.h>\nTEST(Suite, Name) {\n EXPECT_EQ(1, 1);\n}\n" ANSWER("42"),
    "#include <torch/extension.h>\n" ANSWER(
        "42") "PYBIND11_MODULE(NAME, m) { m.def(\"f\", &f); }\nTORCH_LIBRARY_IMPL(a, b);",
    "#include <vector>\nint f(const std::vector<int> &v) { return 0; }\n__device__ int f(int x) { return x; "
    "}\n" ANSWER("f(42)"),
    "struct A { A &operator=(const A &) { return *this; } int a; char b; };\nstruct B : A { char c; "
    "};\n" ANSWER("34 + sizeof(B)"),
    "#include <string>\nstruct A { typedef std::string type; int x; };\nstruct B { typedef int type; "
    "};\n" ANSWER("B::type(A{42}.x)"),
    "#include <iostream>\n__host__ __device__ int f(int x) { return x; }\n__host__ __device__ int f(float x) "
    "{\n std::cout << x; }\n" ANSWER("f(42)"),
    "#ifdef __linux__\n#include <mntent.h>\n#endif\n" ANSWER("42"),
    "#ifdef __linux__\n#include <unistd.h>\n#define V 42\n#endif\n" ANSWER("V"),
    "// A comment that goes on \\\n{ int\nint main() { puts(\"a \\\n}\"); }\n" ANSWER("__LINE__ + 37"),
};

EMULATOR_TEST_EACH(host_code_is_ignored, snippets) {
    expect_answer((kjit_module_desc){.code = snippets[_i]});
}

EMULATOR_TEST(marks_may_come_from_options_and_headers_in_memory) {
    expect_answer((kjit_module_desc){
        .code = "#include <util.h>\nDEV int two() { return 2; }\nint main() {}\n" ANSWER("forty() + two()"),
        .options = STRINGS("-DDEV=__device__"),
        .headers = (kjit_header[]){{"util.h", "void host() {}\nDEV int forty() { return 40; }"}, {0}}});
}

EMULATOR_TEST(a_type_that_only_an_instantiation_names_is_kept) {
    kjit_module *module =
        test_module("struct Answer { static const int value = 42; };\n"
                    "template <class T> __global__ void put(int *out) { *out = T::value; }\n"
                    "int main() { put<Answer><<<1, 1>>>(0); }");
    int *out = test_zeros(sizeof *out);
    OK(kjit_launch(module, "put<Answer>", ONE_THREAD, out));
    ck_assert_int_eq(test_int_at(out), 42);
}

#define TESTING "#define KJIT_TESTING\n#include <kjit/test.cuh>\n"
#define MAIN "int main() { return 0; }\n"

// Host code must not hide the user's mistakes, nor let a kernel build into something else.
static const struct {
    const char *code, *error, *advice;
} failures[] = {
    {"int main() {\n  return 0;\n}\n" ANSWER("typo"), "a.cu:4: error: identifier \"typo\"", ""},
    {MAIN "struct S {\n  flaot x;\n};\n" ANSWER("sizeof(S)"), "a.cu:3: error: identifier \"flaot\"", ""},
    {MAIN "const int n = typo;\n" ANSWER("n"), "a.cu:2: error: identifier \"typo\"", ""},
    {MAIN "__device__ int unused() { return typo; }\n" ANSWER("1"), "a.cu:2: error", ""},
    {MAIN "static_assert(sizeof(int) == 8, \"wide\");\n" ANSWER("1"), "wide", ""},
    {MAIN "this is not code;\n" ANSWER("1"), "a.cu:2: error", ""},
    {"struct Unused { flaot x; };\n" ANSWER("1"), "flaot", ""},
    {MAIN "template <class T> struct W { enum { n = 1 }; };\ntemplate <> struct W<int> { enum { n = typo }; "
          "};\n" ANSWER("W<int>::n"),
     "a.cu:3: error: identifier \"typo\"", ""},
    {MAIN "constexpr int f(int) { return 1; }\nconstexpr int f(float) { return typo; }\n" ANSWER("f(1.5f)"),
     "a.cu:3: error: identifier \"typo\"", ""},
    {"#include <cmath>\n__host__ __device__ int f(int) { return 1; }\n"
     "__host__ __device__ int f(float x) { return std::flor(x); }\n" MAIN ANSWER("f(1.5f)"),
     "a.cu:3: error: namespace \"std\" has no member \"flor\"", ""},
    {MAIN "struct V { __device__ operator int() { return 1; } };\nconstexpr int operator+(V, V) { return "
          "typo; }\n" ANSWER("V() + V()"),
     "a.cu:3: error: identifier \"typo\"", ""},
    {MAIN "template <class T> constexpr int v = 1;\ntemplate <> constexpr int v<float> = typo;\n" ANSWER(
         "v<float>"),
     "a.cu:3: error: identifier \"typo\"", ""},
    {MAIN "const int n = 1;\nnamespace a { const int n = typo;\n" ANSWER("n") "}",
     "a.cu:3: error: identifier \"typo\"", ""},
    {MAIN "struct A { typedef char T; };\nstruct B : A { typedef flaot T; };\n" ANSWER("sizeof(B::T)"),
     "a.cu:3: error: identifier \"flaot\"", ""},
    {MAIN "struct A { typedef flaot type; };\ntemplate <class T> __device__ int has(typename T::type *) { "
          "return 1; }\n"
          "template <class T> __device__ int has(...) { return 0; }\n" ANSWER("has<A>(0)"),
     "a.cu:2: error: identifier \"flaot\"", ""},
    {"__device__ int f(int) { return 1; }\nint f(float) { return 2; }\n" ANSWER("f(1.5f)"), "a.cu:2: error",
     "a.cu:2: note: \"f\" is host code"},
    {TESTING MAIN "KJIT_TEST(a) { KJIT_EXPECT(typo); }\n", "a.cu:4: error: identifier \"typo\"", ""},
    {TESTING "#define MINE(name) KJIT_TEST(name)\n" MAIN "MINE(a) { Typo::f(); }\n", "a.cu:5: error", ""},
    {MAIN "__location__(global) void k(int *out) { *out = typo; }\n", "a.cu:2: error: identifier \"typo\"",
     ""},
    {MAIN "struct Unused { __device__ int f() { return typo; } };\n" ANSWER("1"), "a.cu:2: error", ""},
    {MAIN "int x = 3\n" ANSWER("1") "int y;", "a.cu:3: error", ""},
    {MAIN "__glboal__ void k(int *out) { *out = 1; }\n", "a.cu:2: error", ""},
    {MAIN "_global_ void k(int *out) { out[threadIdx.x] = 1; }\n", "a.cu:2: error",
     "marked neither __global__"},
    {"\nint helper() { return 1; }\n" ANSWER("helper()"), "a.cu:3: error",
     "a.cu:2: note: \"helper\" is host code"},
    {"// \u00a0\n__global__\u00a0void k(int *out) { *out = 1; }\n", "a.cu:2: error",
     "a.cu:2: note: the code has a no-break space"},
    {MAIN ANSWER("43 \u2013 1"), "a.cu:2: error", "a.cu:2: note: the code has a dash"},
    {"int scale = 2;\n" ANSWER("scale"), "a.cu:2: error", "a.cu:1: note: \"scale\" is host code"},
    {"#include <vector>\n" MAIN "struct S { std::vector<int> v; int x; };\n" ANSWER("((S *)out)->x"),
     "a.cu:3: error",
     "host code is the cause, and kjit could not set it aside. Put it between `#ifndef __CUDACC_RTC__`"},
    {"#include <vector>\nstruct S { std::vector<int> v; int x; };\n__global__ void k(S *s) {\n s->x = 1; }",
     "a.cu:2: error", "host code is the cause"},
    {"#include <settings.h>\n" MAIN ANSWER("1"), "\"settings.h\"", "__CUDACC_RTC__"},
    {"#include <vector>\n#ifdef A\nvoid f() {\n#endif\n#ifndef A\nvoid f(std::vector<int>) "
     "{\n#endif\n}\n" ANSWER("1"),
     "a.cu:6: error", "host code is the cause"},
};

TEST_EACH(errors_keep_their_lines_and_name_the_cause, failures) {
    kjit_image *image;
    kjit_module_desc desc = {.name = "a", .code = failures[_i].code, .arch = "sm_80"};
    FAILS(kjit_image_build(&desc, &image), KJIT_ERROR_COMPILE, failures[_i].error);
    CONTAINS(kjit_last_error(), failures[_i].advice);
}

static const char *const quick_programs[] = {"vector_add", "modern", "shared_types", "nvcc_only"};

TEST_EACH(a_typo_in_a_programs_kernel_is_reported_on_its_line, quick_programs) {
    const char *text = test_read(test_format(DIALECT_DIR "programs/%s.cu", quick_programs[_i]));
    const char *store = strstr(text, "out[0] =");
    ck_assert_ptr_nonnull(store);
    int line = 1;
    for (const char *at = text; at < store; at++) line += *at == '\n';
    kjit_image *image;
    kjit_module_desc desc = {
        .name = "a", .code = test_format("%.*sp%s", (int)(store - text), text, store), .arch = "sm_80"};
    FAILS(kjit_image_build(&desc, &image), KJIT_ERROR_COMPILE,
          test_format("a.cu:%d: error: identifier \"pout\"", line));
    CONTAINS(kjit_last_error(), "1 error detected");
}

TEST(a_plain_mistake_gets_no_word_about_host_code) {
    kjit_image *image;
    FAILS(kjit_image_build(&(kjit_module_desc){.code = ANSWER("typo"), .arch = "sm_80"}, &image),
          KJIT_ERROR_COMPILE, "typo");
    LACKS(kjit_last_error(), "host");
}

EMULATOR_TEST(source_that_builds_as_it_stands_is_not_rewritten) {
    expect_answer(
        (kjit_module_desc){.code = "int forty = 40;\nint two() { return 2; }\n" ANSWER("forty + two()"),
                           .options = STRINGS("-default-device")});
}

TEST(an_edit_to_a_header_with_host_code_is_seen) {
    kjit_module_desc desc = {.path = "a.cu", .arch = "sm_80"};
    test_write("a.cu", "#include \"a.h\"\n" ANSWER("value"));
    for (int value = 1234; value < 1236; value++) {
        kjit_image *image;
        test_write("a.h", test_format("void host() {}\nconst int value = %d;\n", value));
        OK(kjit_image_build(&desc, &image));
        CONTAINS(kjit_image_describe(image)->ptx, test_format(", %d;", value));
        kjit_image_free(image);
    }
}
