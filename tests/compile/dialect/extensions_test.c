// Forms from C and GNU C that nvcc takes.
#include "compile/dialect/answer.h"

#include "compile/dialect/extensions.h"

#define PAIR "struct P { int a, b; }; __device__ int sum(P p) { return p.a + p.b; }\n"

static const char *const snippets[] = {
    PAIR "#define MAKE(x) (P){x, \\\n 2}\n#define ONE (struct P){1, 0}\n"
         "__device__ P operator+(P p) { return (P){p.a, p.b + 1}; }\n"
         "__device__ int first(const int *x) { if (x) { return *x; } return 0; }\n" ANSWER(
             "sum(MAKE(30)) + sum(ONE) + sum(+(P){1, 1}) + (P){0, 4}.b + first((const int[]){2, 9})"),
    PAIR "int main() { P host = {.a = 1}; }\n__device__ P q = {.a = 2, .b = 30};\n" ANSWER(
        "sum(q) + sum((P){.b = 10})"),
    "#define MAX(a, b) ({ typeof(a) _a = (a); __typeof__(b) _b = (b); _a > _b ? _a : _b; })\n" PAIR
    "__device__ int f(int &n) { ({ n++; }); ({ if (n) { n++; } }); return ({ for (int i = 0; i < 2; i++) { "
    "n++; } (P){n, 1}.a; }); }\n"
    "__global__ void answer(int *out) { register int n = 0, m = f(n); *out = MAX(MAX(n++, 1) + 29, 3) + m + "
    "n; }",
    "__device__ int kind(int c) { switch (c) { case '0' ... '9': return 1; case 1 ... 2: return 10; } return "
    "0; }\n" ANSWER("kind('0') + kind('5') + kind('9') + kind(':') + kind(1) + kind(2) + kind(3) + 19"),
    ANSWER("__builtin_popcount(out[0] - 1) + __builtin_ctzll(1ull << (out[0] + 40)) - __builtin_clz(out[0] + "
           "2)"),
};

EMULATOR_TEST_EACH(they_compute_what_they_do_with_nvcc, snippets) {
    ck_assert_str_eq(expect_answer((kjit_module_desc){.code = snippets[_i]})->log, "");
}

DEVICE_TEST(they_work_in_a_header) {
    test_write("vector.h",
               "__device__ float2 twice(float2 v) { return (float2){.x = 2 * v.x, .y = 2 * v.y}; }\n");
    test_write("main.cu", "#include <algorithm>\n#include \"vector.h\"\n" ANSWER(
                              "std::max(0.f, twice((float2){0, 21}).y)"));
    expect_answer((kjit_module_desc){.path = "main.cu"});
}

TEST(a_block_that_jumps_out_stays_an_error_on_its_own_line) {
    kjit_image *image;
    const char *code =
        "__device__ int f(int x) {\n register int y = x;\n return ({ if (y) return 1; 2; }) + 1;\n}\n" ANSWER(
            "f(1)");
    FAILS(kjit_image_build(&(kjit_module_desc){.name = "m", .code = code, .arch = "sm_90"}, &image),
          KJIT_ERROR_COMPILE, "m.cu:3: error");
}

TEST(standard_code_is_left_alone) {
    const char *code =
        "#if (A) \n#include <register.h>\n#endif\n#define F(x) {x}\n"
        "struct S { S(int a) : m(a) {} int operator()(int a) { return a; } S &operator<<=(S o) { return "
        "*this; }\n"
        "  auto g(int) -> decltype(m) { return m; } int m; };\n"
        "template <> void f<int>(int a) { if (a) { g({1, 2}); } while (a) {} switch (a) { case 1: ; }\n"
        "  auto l = [](int b) { return b; }; puts(\"register (P){1}\"); /* typeof */ }\n"
        "int (*pick(int))(int) { return 0; }\n";
    struct arena arena = {0};
    struct respelled out;
    OK(kjit_respell_extensions(&arena, (struct bytes){code, strlen(code)}, &out));
    ck_assert_str_eq(out.text.data, code);
    ck_assert(!out.needs_cxx20);
    kjit_arena_free(&arena);
}
