// kjit header, judged by what C and C++ compilers and the device make of its output.
#include "bindings/programs.h"

#include "compile/compile.h"

// Makes a header act as on a host that lacks CUDA's headers, which this one may have on its default path.
#define WITHOUT_CUDA "sed -i 's/__has_include(<.*>)/0/' "

static void expect_refused(const char *command, int code, const char *text) {
    struct test_run run = test_shell("%s", command);
    ck_assert_msg(run.exit_code == code, "%s: exit %d: %.1000s", command, run.exit_code, run.err);
    CONTAINS(run.err, text);
}

// Compiles the text as C and as C++.
static void expect_compiles(const char *text) {
    test_write("use.c", text);
    SUCCEEDS(CC " -fsyntax-only use.c && " CXX " -fsyntax-only use.c");
}

DEVICE_TEST(device_reads_what_the_host_wrote) {
    SKIP_UNLESS(test_has_nvcc(), "nvcc");
    SUCCEEDS("cp " FIXTURES
             "/types* . && kjit header types.cu --instantiate 'geo::fill<int, -3>' -o types.h");
    SUCCEEDS(WITHOUT_CUDA "types.h && " CXX " -fsyntax-only types_host.c");
    ck_assert_str_eq(SUCCEEDS(CC " types_host.c -o host" LINK " && ./host"), "3121\n42\n");
}

TEST(cuda_headers_may_come_before_or_after) {
    const struct toolkit *toolkit;
    OK(kjit_toolkit_find(NULL, &toolkit));
    const char *cuda = toolkit->include_dirs.items[0];
    test_write("k.cu", "#include <cuda_fp16.h>\nstruct S { char c; float4 v; __half2 h; __half_raw r; };\n"
                       "__global__ void k(S s, dim3 d, uint3 *u, cudaExtent e) {}");
    SUCCEEDS("kjit header k.cu -o k.h");
    test_write("before.c", "#include <cuda_runtime_api.h>\n#include \"k.h\"\n");
    test_write("after.c", "#include \"k.h\"\n#include <cuda_fp16.h>\n#include <vector_types.h>\n");
    SUCCEEDS(CC " -fsyntax-only -isystem '%s' before.c after.c", cuda);
    SUCCEEDS(CXX " -fsyntax-only -isystem '%s' after.c", cuda);
    SUCCEEDS(WITHOUT_CUDA "k.h");
    expect_compiles("#include \"k.h\"\nS s;\n");
}

TEST(compiler_refuses_a_wrong_argument) {
    test_write("k.cu",
               "struct A { int x; }; struct B { int x; }; __global__ void k(float *x, A a, const B *b) {}");
    CONTAINS(SUCCEEDS("kjit header k.cu | tee k.h"), "float *x,\n    A a,\n    const B *b)");
#define CALL(x, a) "#include \"k.h\"\nvoid f(" x " x, " a " a) { k_k(NULL, NULL, x, a, NULL); }\n"
    expect_compiles(CALL("float *", "A"));
    test_write("use.c", CALL("double *", "A"));
    expect_refused(CC " -fsyntax-only use.c", 1, "incompatible");
    test_write("use.c", CALL("float *", "B"));
    expect_refused(CC " -fsyntax-only use.c", 1, "incompatible");
}

TEST(output_is_the_same_from_any_folder) {
    test_write("a/k.cu", "namespace { struct P { int x; enum { ONE } e; }; __global__ void k(P p) {} }\n"
                         "static __global__ void s(P *) {}");
    const char *first = SUCCEEDS("kjit header a/k.cu");
    CONTAINS(first, "k_k(");
    CONTAINS(first, "k_s(");
    ck_assert_str_eq(SUCCEEDS("mv a b && cd b && kjit header k.cu"), first);
}

TEST(two_headers_share_a_type_or_keep_theirs_apart) {
    test_write("common.cuh", "enum Kind { SOFT }; struct P { Kind kind; float2 at; };");
    test_write("a.cu", "#include \"common.cuh\"\n__global__ void k(P p) {}");
    test_write("b.cu", "#include \"common.cuh\"\n__global__ void k(float2 *, P *p) {}");
    test_write("c.cu", "struct P { float2 at; int kind; }; __global__ void k(P p) {}");
    SUCCEEDS("kjit header a.cu -o a.h && kjit header b.cu -o b.h && kjit header c.cu -o c.h");
    expect_compiles("#include \"a.h\"\n#include \"b.h\"\nvoid f(P p) { a_k(NULL, NULL, p); b_k(NULL, NULL, "
                    "NULL, &p); }\n");
    test_write("use.c", "#include \"a.h\"\n#include \"c.h\"\n");
    expect_refused(CC " -fsyntax-only use.c", 1, "another module has a different P; use --prefix-types");
    SUCCEEDS("kjit header c.cu --prefix-types -o c.h");
    expect_compiles(
        "#include \"a.h\"\n#include \"c.h\"\nvoid f(c_P c, P a) { c.at = a.at; c_k(NULL, NULL, c); }\n");
}

TEST(shared_definitions_are_checked_and_not_declared) {
    test_write("inc/inner.h", "#pragma once\nstruct inner { short s; };\n");
    test_write("inc/shared.h",
               "#pragma once\n#include \"inner.h\"\nenum mode { SLOW, FAST };\n"
               "typedef struct { int n; } bare;\n"
               "typedef struct tag { struct inner in[2]; struct { int u; } unnamed; enum mode mode;\n"
               "#ifdef SWAP\nint b, a;\n#else\nint a, b;\n#endif\n} options;\n");
    test_write("k.cu",
               "#include <shared.h>\nusing Local = options; struct Own { options p; };\n"
               "__global__ void k(Local p, Own own) {}\n"
               "template <class T> __global__ void t(T x) {}\ntemplate __global__ void t<bare>(bare);");
    SUCCEEDS("kjit header k.cu -Iinc --shared inc/shared.h -o k.h");
    expect_compiles("#include \"inc/shared.h\"\n#include \"k.h\"\n"
                    "void f(options p, Own own, bare b) { own.p = p; k_k(NULL, NULL, p, own); k_t_bare(NULL, "
                    "NULL, b); }\n");
    expect_refused(CC " -DSWAP -fsyntax-only use.c", 1, "tag::a differs on the device");
    expect_refused(CC " -fshort-enums -fsyntax-only use.c", 1, "mode differs on the device");
    expect_refused("kjit header k.cu -Iinc --shared sharde.h", 1, "--shared sharde.h: no type");
}

TEST(shared_definitions_may_be_cxx) {
    SKIP_UNLESS(test_has_nvcc(), "nvcc");
    test_write(
        "shared.hpp",
        "#pragma once\nnamespace n { enum class E { A, B };\n"
        "template <class T, int N> struct V { T v[N]; };\n"
        "class C : public V<int, 2> { struct In { int i; } in; public: E e; int f() { return in.i; } }; }\n");
    test_write("k.cu", "#include \"shared.hpp\"\n__global__ void k(n::C c, n::V<float, 3> v, n::E e) {}");
    test_write("use.cpp",
               "#include \"k.h\"\nvoid f(n::C c) { k_k(nullptr, nullptr, c, {{1, 2, 3}}, n::E::B); }\n");
    SUCCEEDS("kjit header k.cu --shared shared.hpp -o k.h && " CXX " -fsyntax-only use.cpp");
}

TEST(names_stay_inert) {
    test_write("9 * \u00e4?\?\\.cu",
               "struct div_t { int linux, typeof_, I; }; enum E { EOF = 0 };\n"
               "struct Ab { int c; };\n"
               "template <char C> __global__ void t(div_t d, Ab kjit_args, int unix) {}\n"
               "__global__ void k(E e) {}\n__device__ void k(float) {}");
    SUCCEEDS("kjit header 9* --compiler nvrtc --instantiate \"t<'\\\"'>\" '-DX=\"*/ ?\?/ \\\\\"' -o odd.h");
    expect_compiles("#include <complex.h>\n#include \"odd.h\"\ndiv_t_ mine;\n"
                    "void g(void) { m9_ptr_xc3xa4_k(NULL, NULL, EOF_); }\n");
    SUCCEEDS("kjit header 9* --name \"$(printf 'a\\n#error\\\\')\" -o odd.h");
    expect_compiles("#include \"odd.h\"\nvoid g(void) { a_error_k(NULL, NULL, EOF_); }\n");
    expect_refused("kjit header 9* --shared 'a\".h'", 1, "C cannot include");
}

TEST(names_of_the_c_library_are_left_to_it) {
    test_write("k.cu", "enum Op { read, write, rename, getc, atoi }; struct erf { int x; };\n"
                       "__global__ void k(Op, struct erf) {}");
    SUCCEEDS("kjit header k.cu -o k.h");
    expect_compiles("#include <unistd.h>\n#include \"k.h\"\nerf_ mine;\nvoid g(void) { k_k(NULL, NULL, "
                    "rename_, mine); }\n");
}

TEST(bad_input_is_named_and_nothing_is_lost) {
    test_write("k.cu", "__global__ void k(int *x) {}");
    test_write("k.h", "mine");
    expect_refused("kjit header k.cu -o k.h", 1, "k.h was not written by kjit");
    expect_refused("kjit header k.cu -o out.h --depfile k.cu", 1, "k.cu was not written by kjit");
    test_write("other.cu", "// No input of this command's.\n");
    expect_refused("kjit header k.cu -o out.h --depfile other.cu", 1, "other.cu was not written by kjit");
    ck_assert_str_eq(test_read("k.h"), "mine");
    const char *good = SUCCEEDS("kjit header k.cu -o good.h && cat good.h");
    test_write("k.cu", "__global__ void k(int *x) {\n  oops; }");
    expect_refused("kjit header k.cu -o good.h", 1, "k.cu:2");
    ck_assert_str_eq(test_read("good.h"), good);
    expect_refused("kjit header none.cu", 1, "none.cu");
    expect_refused("kjit header", 2, "FILE");
    expect_refused("kjit header k.cu k.cu", 2, "unexpected argument");
    expect_refused("kjit header k.cu --depfile k.d", 2, "--output");
    expect_refused("kjit embed k.cu", 2, "--output");
    expect_refused("kjit embed k.cu -o same --header same", 2, "same");
}

TEST(kernel_that_cannot_be_named_is_left_out_with_a_warning) {
    test_write("k.cu", "enum { X }; __global__ void odd(decltype(X) x) {}\n__global__ void odd(int) "
                       "{}\n__global__ void plain() {}");
    struct test_run run = test_shell("kjit header k.cu");
    CONTAINS(run.err, "odd gets no function");
    CONTAINS(run.out, "k_plain(");
    LACKS(run.out, "unnamed type");
}

TEST(rare_members_keep_their_neighbors_in_place) {
    test_write("k.cu",
               "struct E {}; struct B { int a; }; struct L : B {}; struct R : B {};\n"
               "struct S { [[no_unique_address]] E e; int first; [[no_unique_address]] E f; char8_t c;\n"
               "  int (S::*method)(); int (*unsized)[]; int &&r; int last; };\n"
               "class Twice : L, R { union { int u; float f; }; };\n"
               "__global__ void k(S s, Twice t) {}");
    SUCCEEDS("kjit header k.cu -std=c++20 -o k.h");
    expect_compiles(
        "#include \"k.h\"\nstatic_assert(offsetof(S, first) == 0 && offsetof(S, last) == 40, \"\");\n");
}
