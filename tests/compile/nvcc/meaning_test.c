// The rule: under default settings a source gives what nvcc gives, or an error. Each case is compiled by nvcc
// itself, by kjit, and by kjit with nvcc hidden, and the values that its kernel writes are compared.
#include "compile/nvcc/values.h"

// The kernel's `zero` is 0, but the compiler does not know that.
#define KERNEL(body) \
    "\nextern \"C\" __global__ void k(long long *o) { int zero = (int)*o; (void)zero; " body " }\n"
#define PUT(value) "*o++ = (long long)(" value "); "
#define BITS(value) PUT("__double_as_longlong(" value ")")
#define GIVES(value) KERNEL(PUT(value))
#define LAYOUT(type, member) \
    KERNEL(PUT("sizeof(" type ")") PUT("alignof(" type ")") PUT("offsetof(" type ", " member ")"))
#define TESTS(condition) "\n#" condition "\n#define V 1\n#else\n#define V 2\n#endif" GIVES("V")
// Gives 1 if the signature can be made from the value, and else 2.
#define TRIES(head, signature, value)                                                           \
    "\ntemplate <class T" head "> __device__ auto f(T t, int) -> " signature " { return 1; }\n" \
    "template <class T> __device__ int f(T, long) { return 2; }" GIVES("f(" value ", 0)")
// Gives 1 for that type, and else 2.
#define TAKES(type) "\n__device__ int f(" type ") { return 1; }\n__device__ int f(...) { return 2; }"
#define BOTH_LIBRARIES "#include <cuda/std/utility>\n#include <utility>\n"
#define FENCE "#ifndef __CUDACC_RTC__\nvoid launch(float *);\n#endif\n"

enum taken { NVRTC, NVCC, NEITHER };

static const struct source_case {
    enum taken by;
    const char *code, *options[3];
} CASES[] = {
    // Host code.
    {NEITHER, "struct Sum { int total; Sum() : total(42) {} };" GIVES("Sum().total"), {0}},
    {NEITHER,
     "struct Q { int raw; __device__ operator int() const { return raw; } };\n"
     "inline Q operator*(Q a, Q b) { return {a.raw * b.raw >> 8}; }" GIVES("Q{512} * Q{768}"),
     {0}},
    {NEITHER, "#include <cuda.h>\nint count = 5;" GIVES("count"), {0}},
    {NEITHER,
     "#include <thrust/fill.h>\nstruct Sum { int total; Sum() : total(42) {} };" GIVES("Sum().total"),
     {0}},
    {NEITHER,
     "int host(int x) { return x; }\nconstexpr int f(int x) { return x < 1 ? host(7) : 0; }" GIVES("f(zero)"),
     {0}},
    {NVCC,
     "template <class T> constexpr auto has(int) -> decltype(&T::size, 1) { return 1; }\n"
     "template <class T> constexpr int has(long) { return 2; }\n"
     "struct P { int size() const; };\nconstexpr int found = has<P>(0);" GIVES("found"),
     {0}},
    // Extensions.
    {NVCC,
     "#define LEAVE_IF(c) if (c) return\n" KERNEL(PUT("1") "({ LEAVE_IF(!zero); (void)0; });" PUT("666")),
     {0}},
    {NVCC,
     "struct P { int a, b; };" KERNEL("typeof(zero) n$ = zero ?: 4; P p = {.a = 1, .b = n$};"
                                      "switch (p.b) { case 3 ... 5: " PUT("((P){7, 8}).b + __COUNTER__") "}"),
     {0}},
    {NVRTC,
     "struct W { char c; __extension__ union { int i; double d[2]; }; };\n#ifdef __SIZEOF_INT128__\n"
     "typedef unsigned __int128 wide;\n#else\ntypedef long wide;\n#endif" KERNEL(
         PUT("__builtin_offsetof(W, d)") PUT("sizeof(wide)") PUT("sizeof(NULL)")
             PUT("__builtin_popcount(zero - 1)") "cudaGridDependencySynchronize(); "
                                                 "cudaTriggerProgrammaticLaunchCompletion();"),
     {0}},
    // Layouts.
    {NVCC, "typedef struct { char tag; int value; } __attribute__((packed)) R;" LAYOUT("R", "value"), {"-w"}},
    {NVCC, "struct R { char tag; int value; } __align__(16);" LAYOUT("R", "value"), {"--diag-suppress=1866"}},
    {NVCC,
     "#pragma nv_diag_suppress 1097\nstruct [[gnu::packed]] R { char tag; int value; };" LAYOUT("R", "value"),
     {0}},
    {NVRTC,
     "struct E {}; struct R { [[no_unique_address]] E e; int value; };" LAYOUT("R", "value"),
     {"-std=c++20"}},
    {NVCC,
     "#define ALIGN(n) __align__(n)\nstruct ALIGN(4) R { char tag; double value; };" LAYOUT("R", "value"),
     {0}},
    {NVCC,
     "#define WITH(x) __attribute__((x))\nstruct WITH(aligned(2)) R { char tag; int value; };" LAYOUT(
         "R", "value"),
     {0}},
    {NVCC, "struct R { char tag; int value __attribute__((aligned(2))); };" LAYOUT("R", "value"), {0}},
    {NVCC,
     "struct V { int x; __device__ V(); };\nstruct __attribute__((packed)) R { char tag; V value; };" LAYOUT(
         "R", "value"),
     {0}},
    {NVCC, "typedef struct { char tag; int value; } __align__(16) R;" LAYOUT("R", "value"), {0}},
    {NVCC,
     "#define WIDE __attribute__((aligned(16)))\n#define AS_WIDE WIDE\n"
     "__device__ struct R { char tag; int value; } AS_WIDE two[2];" LAYOUT("R", "value"),
     {0}},
    {NVCC,
     "typedef int Wide __align__(32);\nstruct __align__(16) R { char tag; Wide value; };" LAYOUT("R",
                                                                                                 "value"),
     {0}},
    {NVCC,
     "template <int N> struct alignas(N) Wide {};\nstruct __align__(16) R { Wide<64> value; };" LAYOUT(
         "R", "value"),
     {0}},
    {NVCC, "struct __align__(8) R { char tag; unsigned __int128 value; };" LAYOUT("R", "value"), {0}},
    {NVCC,
     "#define float double\nstruct __align__(4) R { char tag; float value; };" LAYOUT("R", "value"),
     {0}},
    {NVCC, "struct __align__(sizeof(short)) R { short tag; double value; };" LAYOUT("R", "value"), {0}},
    {NVRTC,
     "template <class T, int N> struct __align__(sizeof(T) * N) Pack { T v[N]; };\n"
     "typedef float4 Loose __attribute__((aligned(4)));\n"
     "struct R { char tag; Pack<double, 4> pack; char more; Loose value; };" LAYOUT("R", "value"),
     {0}},
    {NVRTC,
     "struct __attribute__((packed)) P { unsigned char tag; int value; };\n"
     "struct __align__(8) F { float x, y; __device__ float sum() { return x + y; } };\n"
     "struct __align__(16) R { P p; F value; };\n"
     "[[gnu::always_inline]] __device__ inline void f() {}" LAYOUT("R", "value"),
     {0}},
    {NVRTC,
     "#include <complex>\n#include <array>\nstruct R { float gain; std::complex<float> z; std::array<int, 0> "
     "none; char value; };" LAYOUT("R", "value"),
     {0}},
    {NVCC,
     "#include <tuple>\n" KERNEL(
         "std::tuple<char, int, char> t(1, 2, 3);" PUT("(char *)&std::get<0>(t) - (char *)&t")),
     {RELAXED}},
    {NVCC, "#include <bitset>\nusing namespace std;" GIVES("sizeof(bitset<3>)"), {0}},
    {NVCC, "#include <optional>\nstruct R : std::optional<int> { char value; };" GIVES("sizeof(R)"), {0}},
    {NVCC, "#include <atomic>\n" GIVES("sizeof(std::atomic<char>)"), {0}},
    {NVCC, "enum E { e };" GIVES("(__underlying_type(E))-1 < 0"), {0}},
    // Macros.
    {NVCC, TESTS("ifdef __GNUC__"), {0}},
    {NVCC, "#define IS_NVCC defined(__NVCC__)\n#define WANTED IS_NVCC" TESTS("if WANTED"), {0}},
    {NVRTC, TESTS("ifdef _OPENMP"), {0}},
    {NVCC, TESTS("ifdef _OPENMP"), {"-Xcompiler=-fopenmp"}},
    {NVRTC, TESTS("ifdef _OPENMP"), {"-O3"}},
    {NVCC, TESTS("ifdef _OPENMP"), {"-Xcompiler=-fopenmp,-fno-openmp"}},
    {NVCC, TESTS("ifdef __OPTIMIZE__"), {"-O2", "-Xcompiler=-O0"}},
    {NVCC, TESTS("ifdef __OPTIMIZE__"), {"--optimize=0"}},
    {NVCC, TESTS("ifdef __cpp_exceptions"), {"--no-exceptions"}},
    {NVCC,
     "#include <math.h>" TESTS("if defined FP_FAST_FMAF || defined __AVX2__"),
     {"-Xcompiler=-march=native"}},
    {NVCC, "#define HAS(x) __##x##__" TESTS("if HAS(OPTIMIZE)"), {"-O3"}},
    {NVCC, TESTS("ifdef __PIE__"), {"-Xcompiler=-fPIC"}},
    {NVCC, GIVES("__GXX_ABI_VERSION"), {"-Xcompiler=-fabi-version=11"}},
    {NVCC, GIVES("__STDCPP_DEFAULT_NEW_ALIGNMENT__"), {"-Xcompiler=-faligned-new=64"}},
    {NVCC, TESTS("ifdef _REENTRANT"), {"-Xcompiler=-ftree-parallelize-loops=2"}},
    {NVRTC, TESTS("if N == 1"), {"-DN=1", "-Xcompiler=-DN=2,-w"}},
    {NVCC, TESTS("ifdef PATH_MAX"), {0}},
    {NVCC, TESTS("ifdef __FD_SETSIZE"), {0}},
    {NVCC, "#ifndef __FD_SETSIZE\n#define __FD_SETSIZE 256\n#endif" GIVES("__FD_SETSIZE"), {0}},
    {NVCC, "#ifndef __S32_TYPE\n#define __S32_TYPE\n#define V 1\n#else\n#define V 2\n#endif" GIVES("V"), {0}},
    {NVRTC, "#ifndef __OWN_CUH\n#define __OWN_CUH\n#define V 1\n#endif" GIVES("V"), {0}},
    {NVRTC, TESTS("if __OWN_SIZE > 4"), {"-D__OWN_SIZE=8"}},
    {NVCC, TESTS("ifdef __SM_60_ATOMIC_FUNCTIONS_H__"), {0}},
    {NVRTC,
     "#ifndef __OWN_H__\n#define __OWN_H__\n#endif" TESTS(
         "if defined __CUDA_FP16_H__ || __INTEL_COMPILER || _DOUBLE"),
     {0}},
    {NVCC, "#include <sys/param.h>" TESTS("if MAXPATHLEN > 256"), {0}},
    {NVCC, "#include <cerrno>" TESTS("ifdef ENOSYS"), {0}},
    {NVCC, "#include <memory>" TESTS("ifdef UINT32_MAX"), {0}},
    {NVCC, TESTS("if __has_include(<unistd.h>)"), {0}},
    {NVCC, TESTS("if __has_include(\"unistd.h\")"), {0}},
    {NVCC, TESTS("if __cplusplus >= 201402L"), {"-std=c++11"}},
    {NVCC,
     "#define V 1\n#pragma push_macro(\"V\")\n#undef V\n#define V 2\n_Pragma(\"pop_macro(\\\"V\\\")\")" GIVES(
         "V"),
     {0}},
    {NVCC, "#if 0\n#elifndef X\n#define V 1\n#else\n#define V 2\n#endif" GIVES("V"), {0}},
    {NVRTC,
     "#include <stdint.h>\n#include <cuda/std/version>\n#define NDEBUG\n#include <assert.h>\n"
     "#if UINTPTR_MAX > UINT32_MAX && defined(M_PI) && INT_MAX > 32767 && !defined(__USE_FAST_MATH__) && \\\n"
     "    __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ && defined __linux__ && !defined _WIN32 && "
     "!__has_include(\"no.h\")\n"
     "#define V 1\n#else\n#define V 2\n#endif" KERNEL("assert(++zero == 9);" PUT("V") PUT("zero")),
     {"--use_fast_math"}},
    {NVRTC,
     "#ifndef FLT_MAX\n#define FLT_MAX 100.f\n#endif\n#ifndef M_PI\n#define M_PI 3\n#endif" KERNEL(
         BITS("FLT_MAX") BITS("M_PI")),
     {0}},
    {NVRTC, "#define INFINITY 40\n" KERNEL(BITS("INFINITY") BITS("M_PI")), {"-DM_PI=2"}},
    {NVRTC,
     "#include <cuda.h>\n#include <cstdint>\n#include <cuda_pipeline.h>\n"
     "#if CUDA_VERSION >= 11000 && !defined STA_COUNT && !defined LC_DEBUG\n#define V uint64_t\n#endif" GIVES(
         "sizeof(V)"),
     {0}},
    {NVRTC,
     "#include <stdint.h>\n#ifdef _MSC_VER\ntypedef long long int64_t;\n#endif\n"
     "__device__ int f(long) { return 1; }\n__device__ int f(long long) { return 2; }" GIVES("f(int64_t())"),
     {0}},
    {NVCC,
     "#define N 1\n#pragma pack(push, N)\nstruct R { char tag; int value; };\n#pragma pack(pop)" LAYOUT(
         "R", "value"),
     {0}},
    {NVCC, GIVES("NAME_MAX"), {"-DNAME_MAX=64"}},
    {NVCC, GIVES("BUFSIZ"), {"-DBUFSIZ=64"}},
    {NVRTC, GIVES("sizeof(CUdeviceptr)"), {"-include", "cuda.h"}},
    {NVCC, GIVES("O_RDWR"), {"-include", "fcntl.h"}},
    {NVCC, GIVES("ENOSYS"), {"-include", "errno.h"}},
    {NVCC, TESTS("ifdef UINT32_MAX"), {"-include", "memory"}},
    {NVRTC,
     "#ifndef A_H\n#define A_H\n#include <cfloat>\n#include <memory>\n#endif" TESTS("if FLT_DIG == 6"),
     {0}},
    {NVCC, "#define INT_MAX 99999\n#include <limits>" GIVES("INT_MAX"), {0}},
    {NVCC, "#define NDEBUG\n#include <cooperative_groups.h>" KERNEL("assert(++zero);" PUT("zero")), {0}},
    {NVCC,
     "#ifdef INT_MAX\n#undef INT_MAX\n#endif\n#define INT_MAX 99999\n#include <limits>" GIVES("INT_MAX"),
     {0}},
    {NVRTC,
     "#ifndef M_PI\n#define M_PI 1\n#endif\n#if !defined(M_E)\n#define M_E 1\n#endif\n#include "
     "<limits>" GIVES("M_PI + M_E"),
     {0}},
    {NVCC, TESTS("ifdef __FD_SETSIZE"), {"-U__FD_SETSIZE"}},
    {NVCC, "#ifndef _STRUCT_TIMESPEC\n#define _STRUCT_TIMESPEC\n#define OWN\n#endif" TESTS("ifdef OWN"), {0}},
    {NVCC,
     "#include <memory>\n#ifndef _ALLOCATOR_H\n#define _ALLOCATOR_H\n#define OWN\n#endif" TESTS("ifdef OWN"),
     {0}},
    // A fence hides only what is in it.
    {NVCC, FENCE "struct R { char tag; int value; } __attribute__((packed));" LAYOUT("R", "value"), {0}},
    {NVCC, FENCE TESTS("ifdef __NVCC__"), {0}},
    {NVRTC,
     "#ifndef __CUDACC_RTC__\n#ifdef __GNUC__\nstruct R { int i; } "
     "__attribute__((packed));\n#endif\n#endif" GIVES("1"),
     {0}},
    // Literals.
    {NVCC, GIVES("'\\e'"), {0}},
    {NVCC, KERNEL(PUT("L\"\xc3\xa9\"[0]") PUT("sizeof u8\"\xc3\xa9\"")), {0}},
    {NVCC,
     "template <class T> __device__ int f() { return sizeof __PRETTY_FUNCTION__; }" GIVES("f<int>()"),
     {0}},
    {NVCC, GIVES("noexcept(sqrtf(1))"), {0}},
    {NVCC, GIVES("sizeof(fmax(1.f, 1.L))"), {0}},
    {NVCC, "struct __align__(32) __align__(8) R { char tag; int value; };" LAYOUT("R", "value"), {0}},
    {NVCC,
     "#define DECLARE(...) typedef struct __VA_ARGS__\nDECLARE({ char tag; int value; }) __align__(16) "
     "R;" LAYOUT("R", "value"),
     {0}},
    {NVCC, "namespace n { __device__ int f() { return sizeof __func__; } }" GIVES("n::f()"), {0}},
    // Functions.
    {NVRTC,
     KERNEL("float x = 1.1f + zero;" BITS("(std::pow)(x, 7)") BITS("pow(x, 7.f)") BITS("pow(1.1 + zero, 7)")
                BITS("fmax(x, 16777217)") BITS("atan2(x, 3)") BITS("fmod(x, 0.7)") BITS("sqrt(zero + 2)")
                    BITS("std::pow(x, 3)") BITS("fma(x, 3, 1.f)")),
     {RELAXED}},
    {NVRTC,
     "#include <cuda_runtime.h>\n__global__ void pow(int *) {}" GIVES(
         "sizeof(std::isnan(1.f + zero)) + 10 * signbit(zero - 1.)"),
     {0}},
    {NVCC, KERNEL(BITS("OPERATION(1.1f + zero, 7)")), {"-DOPERATION=pow"}},
    {NVCC, "#define JOIN(a, b) a##b\nenum { N = 100 };" KERNEL(BITS("(JOIN(p, ow))(1.1f + zero, N)")), {0}},
    {NVRTC,
     "#ifdef FAST\n#define pow(a, b) __powf(a, b)\n#define fmax max\n#endif\nstruct Law { double pow; };\n"
     "#define JOIN(a, b) a##b\n#define TEXT(x) #x\n#define EXPANDED(x) TEXT(x)" KERNEL(
         BITS("(pow)(Law{1.1 + zero}.pow, 100)") BITS("fmax(1.5f + zero, 16777217)")
             BITS("JOIN(f, min)(2e7f + zero, 16777217)") PUT("sizeof EXPANDED(pow(2,3))")),
     {RELAXED}},
    {NVRTC,
     KERNEL("float x = 1.f / zero; bool a = isnan(x); if (isinf(x)) o[3] = signbit(-x);" PUT(
         "a || !isfinite(x)") PUT("sizeof(std::isnan(x))")),
     {0}},
    {NVCC, KERNEL("decltype(auto) a = isnan(1.f + zero);" PUT("sizeof a")), {0}},
    {NVCC, GIVES("[a = isnan(1.f + zero)] { return sizeof a; }()"), {0}},
    {NVCC, KERNEL("auto a = isnan(1.f + zero);" PUT("sizeof a")), {0}},
    {NVCC,
     "template <class T> __device__ auto f(T x) -> decltype(x + pow(x, 2), 1) { return 1; }\n__device__ int "
     "f(...) { return 2; }" GIVES("f(1.f)"),
     {0}},
    {NVCC,
     "struct W { int v; __device__ W(bool) : v(1) {} __device__ W(int) : v(2) {} };" KERNEL(
         "W w(0); w = isnan(1.f + zero);" PUT("w.v")),
     {0}},
    {NVCC,
     "struct W {};\ntemplate <class T> __device__ int operator+(T x, W) { return sizeof x; }" GIVES(
         "isnan(1.f + zero) + W()"),
     {0}},
    {NVCC,
     "struct W {};\ntemplate <class T> __device__ int operator&&(T x, W) { return sizeof x; }" KERNEL(
         "int n = isnan(1.f + zero) && W();" PUT("n")),
     {0}},
    {NVRTC,
     "struct W { float x; __device__ W(float x) : x(x) {} };" KERNEL(
         "W w(1.f / zero); bool a = isinf(w.x); if (isnan(w.x) || !isfinite(w.x)) " PUT("a")),
     {0}},
    {NVCC,
     "template <class T, class = void> struct Has { enum { n = 2 }; };\n"
     "template <class T> struct Has<T, decltype(void(sizeof(T)))> { enum { n = 1 }; };" GIVES(
         "Has<int()>::n"),
     {0}},
    {NVCC,
     "template <class T> __device__ auto f(T p, int) -> decltype(p + 1, 1) { return 1; }\n"
     "template <class T> __device__ int f(T, long) { return 2; }" GIVES("f((void *)o, 0)"),
     {0}},
    {NVRTC,
     "template <class T> __device__ auto sum(T a, T b) -> decltype(a + b) { return a + b; }" GIVES(
         "sum(1, 2)"),
     {0}},
    {NVCC, "#define IS_NAN(x) isnan(x)" KERNEL("auto a = IS_NAN(1.f + zero);" PUT("sizeof a")), {0}},
    {NVCC, "#undef assert\n#define assert(x) sizeof(x)" GIVES("assert(isnan(1.f))"), {0}},
    {NVCC,
     "#undef assert\ntemplate <class T> __device__ int assert(T) { return sizeof(T); }" GIVES(
         "assert(isnan(1.f))"),
     {0}},
    // What a signature only tries.
    {NVCC, TRIES("", "decltype(div(t, t), 1)", "1"), {0}},
    {NVCC, TRIES(", int = sizeof(atoi(T()))", "int", "\"7\""), {0}},
    {NVCC, TRIES(", int = sizeof(T() + 1)", "int", "(void *)o"), {0}},
    {NVCC, "using namespace std;" TRIES("", "decltype(riemann_zeta(t), 1)", "1."), {0}},
    {NVCC,
     "#define INNER(x) decltype(x)\n#define TYPE(x) INNER(x)" TRIES("", "TYPE((t + 1, 1))", "(void *)o"),
     {0}},
    {NVCC,
     "#include <array>" TRIES(", class = typename T::reverse_iterator", "int", "std::array<int, 2>{}"),
     {0}},
    {NVCC, "#include <complex>" GIVES("(+std::complex<float>(2)).real()"), {"-std=c++20", RELAXED}},
    {NVRTC,
     "#include <complex>" GIVES("(std::complex<float>(2) == 2.f) + 2 * (2.f != std::complex<float>(2, 1))"),
     {"-std=c++20", RELAXED}},
    {NVRTC,
     "#include <complex>" TRIES("", "decltype(+t, 1)", "std::complex<float>()"),
     {"-std=c++20", RELAXED}},
    {NVRTC,
     "#include <complex>\n#include <type_traits>" GIVES(
         "std::is_convertible_v<std::complex<double>, std::complex<float>>"),
     {0}},
    {NVCC,
     "template <class T> concept C = requires(T t) { { t * t }; div(t, t); };" GIVES("C<int>"),
     {"-std=c++20"}},
    {NVCC,
     "#define HAS(e) requires { e; }\ntemplate <class T> __device__ int f(T t) { return HAS(div(t, t)); "
     "}" GIVES("f(1)"),
     {"-std=c++20"}},
    {NVCC, "template <class T> concept C = sizeof(T) > 0;" GIVES("C<void>"), {"-std=c++20"}},
    {NVRTC,
     "template <int N> requires (N > 1) __device__ int f() { return abs(N); }" GIVES("f<3>()"),
     {"-std=c++20"}},
    {NVRTC,
     "template <class F> __device__ auto f(F op, int n) -> decltype(op(n)) { decltype(abs(n)) m = op(n); "
     "return m; }" GIVES("f([](int a) { return a + 1; }, 3)"),
     {0}},
    {NVRTC,
     "#include <type_traits>\nstruct S { __device__ int size(); };" TRIES(
         ", std::enable_if_t<sizeof(T) == 1, int> = 0", "decltype(t.size())", "S()"),
     {0}},
    {NVCC, "#include <type_traits>" TRIES("", "std::enable_if_t<sizeof *t == 1, int>", "(void *)o"), {0}},
    {NVCC,
     "#include <complex>\nnamespace m { using std::conj; }" TRIES("", "decltype(m::conj(t), 1)", "1.f"),
     {0}},
    {NVCC, "#include <functional>" TRIES("", "decltype(std::hash<T>{}(t), 1)", "1"), {0}},
    {NVCC, "template <class T> concept C = requires(T t) { t <=> t; };" GIVES("C<int>"), {"-std=c++20"}},
    {NVCC,
     "#include <cuda_fp16.h>\n#include <type_traits>" TRIES(", class = std::common_type_t<T, float>", "int",
                                                            "__half()"),
     {0}},
    {NVRTC,
     "#include <stdint.h>\n__device__ int square(int x) { return x * x; }" TRIES(
         "", "decltype(square(uint32_t(t)))", "1"),
     {0}},
    {NVRTC,
     "template <class T, int N = 16 / sizeof(T)> struct V { T v[N]; };" GIVES("sizeof(V<int>) + !(void *)o"),
     {0}},
    {NVRTC,
     "#define WIDTH(T) (16 / sizeof(T))\ntemplate <class T> struct V { T v[WIDTH(T)]; };\n"
     "#define MAKE(f) template <class T> __device__ int f(T) { return WIDTH(T); }\nMAKE(a) MAKE(b)" GIVES(
         "a(1) + b(1.) + sizeof(V<int>)"),
     {0}},
    {NVCC,
     "#include <cuda/std/tuple>\n#include <utility>" TRIES("", "decltype(std::get<0>(t), 1)",
                                                           "cuda::std::tuple<int>()"),
     {0}},
    {NVCC,
     "template <int> struct X { int v; };" TRIES(", int = X<1>{1}.v, int = sizeof(atoi(T()))", "int",
                                                 "\"7\""),
     {0}},
    {NVCC,
     "#include <complex>\nnamespace t { using std::conj; }" TRIES("", "decltype(t::conj(t), 1)", "1.f"),
     {0}},
    {NVCC, "#include <algorithm>" TRIES("", "decltype(std::move(t, t, t), 1)", "o"), {0}},
    {NVCC,
     "#include <cuda_fp16.h>\n#include <type_traits>\n#include <cuda/std/type_traits>\nusing X = "
     "cuda::std::common_type<int>;" TRIES(", class = std::common_type_t<T, float>", "int", "__half()"),
     {0}},
    // A body for a built-in function, and what only looks like one.
    {NVCC, "__device__ float roundf(float a) { return floorf(a + .5f); }" GIVES("roundf(zero - 2.5f)"), {0}},
    {NVCC, "extern \"C\" {\ninline __device__ int min(int, int) { return 7; }\n}" GIVES("min(zero, 1)"), {0}},
    {NVCC,
     "using real = double;\n__device__ real erf(const real) { return 7; }" GIVES("erf(1. + zero)"),
     {0}},
    {NVCC,
     "#ifdef A\nstruct B {\n#else\nstruct C {\n#endif\n};\n#define T float\n__device__ T tanhf(T) { return "
     "7; }" GIVES("tanhf(zero)"),
     {0}},
    {NVCC,
     "#define DEF(f) __device__ float f(float) { return 7; }\nDEF(roundf)" GIVES("roundf(1.f + zero)"),
     {0}},
    {NVCC,
     "#define DEF(n) __device__ float n##f(float) { return 7; }\nDEF(round)" GIVES("roundf(1.f + zero)"),
     {0}},
    {NVCC, "#define own roundf\n__device__ float own(float) { return 7; }" GIVES("roundf(1.f + zero)"), {0}},
    {NVCC, "__device__ float (roundf)(float) { return 7; }" GIVES("roundf(1.f + zero)"), {0}},
    {NVCC,
     "#define HEAD __device__ float roundf(float)\nHEAD { return 7; }" GIVES("roundf(1.f + zero)"),
     {0}},
    {NVCC,
     "typedef float(real);\n__device__ real roundf(volatile real) { return 7; }" GIVES("roundf(1.f + zero)"),
     {0}},
    {NVRTC, "#define ODD(x) (2 * floorf(x) - 1)" GIVES("ODD(zero + 2.5f)"), {0}},
    {NVRTC, "namespace own {\n__device__ int min(int, int) { return 7; }\n}" GIVES("own::min(zero, 1)"), {0}},
    {NVRTC,
     "typedef struct { int i; } V;\n__device__ int abs(V) { return 7; }\n__device__ float fminf(float2, "
     "float2) { return 1; }" GIVES("abs(V()) + fminf(float2(), float2())"),
     {0}},
    // A template of the user's, which one of the libraries beats.
    {NVCC, "template <class T> __device__ T pow(T, int) { return 7; }" GIVES("pow(2. + zero, 3)"), {0}},
    {NVCC, "template <class T> __device__ T abs(T) { return 7; }" GIVES("abs(__int128(2))"), {RELAXED}},
    {NVCC,
     "template <class T> __device__ T lerp(T, T, T) { return 7; }" GIVES("lerp(1.f, 3.f, 1.f)"),
     {"-std=c++20", RELAXED}},
    {NEITHER,
     "template <class T> __device__ T lerp(T, T, T) { return 7; }\nint main() {}" GIVES(
         "lerp(1.f, 3.f, 1.f)"),
     {"-std=c++20"}},
    {NVCC,
     "__device__ float lerp(float, float, float) { return 7; }" GIVES("lerp(1, 3, 1.f)"),
     {"-std=c++20", RELAXED}},
    {NVCC,
     "#include <array>\nusing namespace std;\n__device__ float clamp(float, float, float) { return 7; "
     "}" GIVES("clamp(1, 0, 3)"),
     {0}},
    {NVCC,
     "#include <numeric>\nusing namespace std;\n__device__ float midpoint(float, float) { return 7; }" GIVES(
         "midpoint(1, 3)"),
     {"-std=c++20", RELAXED}},
    {NVRTC,
     "using namespace std;\nstruct S { int count; __device__ S(int n) : count(n) {} __device__ int size() "
     "const { return count; } };" GIVES("sizeof(min(short(1), short(2))) + S(10).size()"),
     {RELAXED}},
    {NVRTC,
     "using namespace std;\n__global__ void fill(int *) {}\n"
     "template <class T> __device__ auto f(T t) -> decltype(t) {\n"
     "if constexpr (sizeof t > 4) { t++; } else if (t) { t--; } else while (t < 3) { t++; } return t; "
     "}" GIVES("f(zero)"),
     {0}},
    {NVCC, "__device__ auto pow(auto, int) { return 7; }" GIVES("pow(2. + zero, 3)"), {"-std=c++20"}},
    {NEITHER,
     "#include <type_traits>\ntemplate <class T> __device__ T pow(T, "
     "std::enable_if_t<std::is_arithmetic_v<T>, int>) { return 7; }" GIVES("pow(2. + zero, 3)"),
     {0}},
    {NVCC, "template <class T> __device__ T abs(T) { return 7; }" GIVES("abs(__int128_t(2))"), {RELAXED}},
    {NEITHER,
     "#define MAKE(f) template <class T> __device__ T f(T, T, T) { return 7; }\nMAKE(lerp)\nint main() "
     "{}" GIVES("lerp(1.f, 3.f, 1.f)"),
     {"-std=c++20"}},
    {NVCC,
     "#include <array>\nusing namespace ::std;\n#define SAFE noexcept\n__device__ float clamp(float, float, "
     "float) SAFE { return 7; }" GIVES("clamp(1, 0, 3)"),
     {0}},
    {NVCC,
     "#include <array>\nusing namespace std;\n#define MAKE(f) __device__ float f(float, float, float) { "
     "return 7; }\nMAKE(clamp)" GIVES("clamp(1, 0, 3)"),
     {0}},
    {NVRTC, "namespace s = std;\nusing namespace s;" GIVES("sizeof(min(short(1), short(2)))"), {RELAXED}},
    // The standard library.
    {NVRTC, "#include <algorithm>" GIVES("std::clamp(zero - 4, 0, -1)"), {RELAXED}},
    {NVCC,
     "#include <array>\n#include <utility>\nusing A = std::array<float, 2>;" KERNEL(
         "float x = 0.f / zero;" PUT("(A{x, 1} < A{1, 2})")
             PUT("std::make_pair(x, 1) < std::make_pair(1.f, 2)")),
     {"-std=c++20", RELAXED}},
    {NVRTC,
     "#include <utility>" KERNEL(
         "int a = 1, b = 2; std::pair<int &, int> p(a, 0), q(b, 0); std::swap(p, q);" PUT("10 * a + b")),
     {"-std=c++20", RELAXED}},
    {NVRTC,
     "#include <limits>\nstruct Q {};\ntemplate <> struct std::numeric_limits<Q> { static constexpr int "
     "digits = 15; };" GIVES(
         "std::numeric_limits<const Q>::digits + std::numeric_limits<volatile Q>::digits"),
     {0}},
    {NVCC,
     "#include <cuda/std/utility>\n#include <utility>" GIVES(
         "std::is_same_v<std::pair<int, int>, cuda::std::pair<int, int>>"),
     {0}},
    {NVCC, BOTH_LIBRARIES TAKES("std::true_type") GIVES("f(cuda::std::is_integral<int>())"), {0}},
    {NVCC, BOTH_LIBRARIES TAKES("cuda::std::true_type") GIVES("f(std::is_integral<int>())"), {0}},
    {NVCC,
     BOTH_LIBRARIES TAKES("std::index_sequence<0>") GIVES("f(cuda::std::make_index_sequence<1>())"),
     {0}},
    {NVCC,
     BOTH_LIBRARIES "namespace lib = cuda::std;" TAKES("std::true_type") GIVES("f(lib::true_type())"),
     {0}},
    {NVCC,
     BOTH_LIBRARIES
     "struct H {};\ntemplate <> struct cuda::std::is_signed<H> : true_type {};" GIVES("std::is_signed_v<H>"),
     {0}},
    {NVCC,
     "#include <type_traits>\nnamespace std { __device__ int f(true_type) { return 1; } }\n"
     "template <class T> __device__ int f(T) { return 2; }" GIVES("f(std::true_type())"),
     {0}},
    {NVCC, BOTH_LIBRARIES "#define LIB cuda::std" TAKES("std::true_type") GIVES("f(LIB::true_type())"), {0}},
    {NVCC, BOTH_LIBRARIES "#define LIB cuda" TAKES("std::true_type") GIVES("f(LIB::std::true_type())"), {0}},
    {NVCC, BOTH_LIBRARIES GIVES("std::is_same_v<std::remove_cv<int>, cuda::std::remove_cv<int>>"), {0}},
    {NVCC,
     "#include <atomic>\n#include <cuda/atomic>\n#include <type_traits>" GIVES(
         "std::is_same_v<std::memory_order, cuda::memory_order>"),
     {0}},
    {NVCC,
     "#include <utility>\n#define MAKE make_pair" GIVES("std::MAKE(1, NAN) >= std::MAKE(1, 2.f)"),
     {"-std=c++20", RELAXED}},
    {NVRTC, BOTH_LIBRARIES GIVES("std::is_signed_v<int> + cuda::std::is_integral_v<int>"), {0}},
    {NVRTC, BOTH_LIBRARIES GIVES("std::is_signed<int>::value + cuda::std::make_pair(zero, 2).second"), {0}},
    {NVCC,
     "#include <array>" GIVES("(std::array<float, 1>{0.f / 0.f} <= std::array<float, 1>{1})"),
     {"-std=c++20", RELAXED}},
    {NVCC,
     "#include <utility>" GIVES("std::make_pair(1, NAN) >= std::make_pair(1, 2.f)"),
     {"-std=c++20", RELAXED}},
    {NVRTC,
     "#include <utility>" GIVES("std::make_pair(zero, 1) < std::make_pair(1, 0)"),
     {"-std=c++20", RELAXED}},
    {NVCC, "#include <bit>\n" GIVES("sizeof(std::bit_width(1ull))"), {"-std=c++20"}},
    {NVCC,
     "#include <limits>\nconstexpr float nan_ = std::numeric_limits<float>::signaling_NaN();" GIVES(
         "__float_as_int(nan_)"),
     {0}},
    {NVCC,
     "#include <numeric>\n" KERNEL("unsigned char a[] = {200, 100};" PUT("std::reduce(a, a + 2)")),
     {"-std=c++20", RELAXED}},
    {NVCC,
     "#include <algorithm>\n" KERNEL(
         "int a[] = {21, 10, 22, 11, 23}; a[0] += zero;"
         "std::partition(a, a + 5, [](int x) { return x < 20; }); for (int x : a) " PUT("x")),
     {"-std=c++20", RELAXED}},
    {NVCC, "#include <cuda_fp16.h>\n#include <limits>\n" GIVES("std::numeric_limits<__half>::digits"), {0}},
    // The macros of a library that only one of the compilers brings in.
    {NVCC, "#include <type_traits>" TESTS("ifdef CCCL_VERSION"), {0}},
    {NVCC, "#include <complex>" TESTS("ifdef __CUDA_FP16_TYPES_EXIST__"), {0}},
    {NVCC, "#include <thrust/sort.h>" TESTS("ifdef CUB_VERSION"), {0}},
    {NVRTC, "#include <cuda_fp16.h>\n#include <limits>" TESTS("ifdef __CUDA_FP16_TYPES_EXIST__"), {0}},
    {NVRTC, "#include <cuda/std/array>\n#include <limits>" TESTS("ifdef CCCL_VERSION"), {0}},
};

static void expect_same(const long long *got, const long long *wanted) {
    ck_assert_ptr_nonnull(wanted);
    ck_assert_msg(got, "%s", kjit_last_error());
    for (size_t i = 0; i < MOST_VALUES; i++)
        ck_assert_msg(got[i] == wanted[i], "value %zu is %lld (%#llx), and nvcc's is %lld (%#llx)", i, got[i],
                      got[i], wanted[i], wanted[i]);
}

static void check_case(const struct source_case *it) {
    const char *compiler = "";
    test_write("a.cu", it->code);
    test_capture_log();
    kjit_module_desc desc = {
        .path = "a.cu", .options = it->options, .no_cache = KJIT_ON, .log = KJIT_LOG_DEBUG};
    const long long *wanted = test_values_from_nvcc(it->options);
    ck_assert_msg(!wanted == (it->by == NEITHER), "nvcc says: %.2000s", test_read("nvcc.log"));
    const long long *got = test_values(desc, &compiler);
    ck_assert_int_le(test_count(test_log(), "a.cu: ran "), 3);
    if (wanted) expect_same(got, wanted);
    if (wanted) CONTAINS(compiler, it->by == NVRTC ? "NVRTC" : "nvcc");
    if (!wanted) ck_assert_ptr_null(got);

    desc.cuda_home = test_toolkit_without_nvcc();
    got = test_values(desc, NULL);
    if (it->by == NVRTC) return expect_same(got, wanted);
    ck_assert_ptr_null(got);
    CONTAINS(kjit_last_error(), " error: ");
    CONTAINS(kjit_last_error(), "Install nvcc");
}

DEVICE_TEST_EACH(a_source_means_what_it_means_to_nvcc, CASES) {
    check_case(&CASES[_i]);
}
