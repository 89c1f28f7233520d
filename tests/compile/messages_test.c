// What the user is told when a source does not compile.
#include "compile/compiled.h"

#include <unistd.h>

TEST(an_error_gives_a_path_that_opens) {
    test_write("src/m.cu", "\n#include \"deep/a.h\"\n__global__ void k(int) {}");
    test_write("src/deep/a.h", "\xEF\xBB\xBF\n\nint broken(;\n");
    FAILS(test_try_compile(DESC(.path = "src/m.cu")), KJIT_ERROR_COMPILE, "/src/deep/a.h:3: error");
    const char *path = strchr(kjit_last_error(), '\n') + 1;
    CONTAINS(test_read(test_format("%.*s", (int)strcspn(path, ":"), path)), "broken");
}

static const struct {
    const char *code, *instantiate, *message;
} ERRORS[] = {
    {"__global__ void k(int) {\n  nothing;\n}", NULL,
     "\nblur.cu:2: error: identifier \"nothing\" is undefined"},
    {"__global__ void k(int) {", NULL, "expected a \"}\""},
    {"__global__ void k(int) {} /* open", NULL, "blur.cu:1: error: comment unclosed"},
    {"template <class T> __global__ void k(T) {}", "k<flaot>", "identifier \"flaot\" is undefined"},
    {"__device__ int f(int); __global__ void k(int *p) { *p = f(1); }", NULL,
     "'f(int)'\nIf it is defined in another file"},
    {"__global__ void k(int *p) { __shared__ int s[20000]; s[*p] = 1; __syncthreads(); *p = s[1]; }", NULL,
     "use dynamic shared memory"},
};

TEST_EACH(an_error_shows_nothing_of_kjit_s_own, ERRORS) {
    SKIP_UNLESS(test_has_nvcc() || !ERRORS[_i].instantiate, "nvcc");
    FAILS(test_try_compile(DESC(.name = "blur", .code = ERRORS[_i].code, .arch = "sm_80",
                                .instantiate = STRINGS(ERRORS[_i].instantiate))),
          KJIT_ERROR_COMPILE, ERRORS[_i].message);
    LACKS(kjit_last_error(), "__kjit");
    LACKS(kjit_last_error(), "nv_mangled_name");
    LACKS(kjit_last_error(), "/dev/null");
}

TEST(any_file_name_builds) {
    const char *path = "d \"\\\n/a<&\">\x01\t\xff\xC3\xA9.cu";
    test_write(path, "#include <stdint.h>\n#include \"f.h\"\n__global__ void k(int8_t x) { f(x); }");
    test_write("d \"\\\n/f.h", "__device__ int v; __device__ void f(int x) { v = x; }");
    ck_assert_str_eq(test_signatures(test_compile(DESC(.path = path, .arch = "sm_80"))), "k(signed char);");
}

TEST(warnings_are_kept_and_the_probe_adds_none) {
    const kjit_image *image =
        test_compile(DESC(.code = "[[deprecated]] __global__ void k(int) {\n int unused;\n}"));
    CONTAINS(image->log, "module.cu:2: warning");
    ck_assert_int_eq(test_count(image->log, "warning"), 1);
    ck_assert_str_eq(test_signatures(image), "k(int);");
}

static const struct {
    const char *code, *reason;
} EMPTY[] = {
    {"__device__ int f() { return 1; }", "no function is marked __global__"},
    {"template <class T> __global__ void fill(T) {}", "fill is a template, and nothing instantiates it"},
    {"#ifdef FAST\n__global__ void k(int) {}\n#endif", "k is only declared, or an #if leaves it out"},
};

TEST_EACH(a_source_with_no_kernel_says_why, EMPTY) {
    CONTAINS(test_compile(DESC(.code = EMPTY[_i].code))->log, EMPTY[_i].reason);
}

TEST(assertions_see_the_source) {
    OK(test_try_compile(
        DESC(.code = "struct S { int a; }; // \\", .assertions = "static_assert(sizeof(S) == 4, \"\");")));
    FAILS(test_try_compile(
              DESC(.code = "struct S {};", .assertions = "static_assert(sizeof(S) == 4, \"moved\");")),
          KJIT_ERROR_COMPILE, "<assertions>:1: error");
}

TEST(debuggers_find_the_text_of_a_string) {
    const char *code =
        test_format("// %d\n#include \"dir/h.h\"\n__global__ void k(int *p) { *p = f(*p); }", getpid());
    const kjit_header headers[] = {{"dir/h.h", "__device__ int f(int x) { return x * x; }"}, {0}};
    const char *ptx =
        test_compile(DESC(.code = code, .headers = headers, .options = STRINGS("-lineinfo")))->ptx.data;
    const char *texts[] = {code, headers[0].code}, *folder = "";
    for (int i = 0; i < 2; i++) {
        const char *path = strchr(strstr(ptx, test_format(".file\t%d", i + 1)), '"') + 1;
        path = test_format("%.*s", (int)strcspn(path, "\""), path);
        ck_assert_str_eq(test_read(path), texts[i]);
        if (i == 0) folder = test_format("%.*s", (int)(strrchr(path, '/') - path), path);
    }
    CONTAINS(folder, "/tmp/kjit-sources-");
    ck_assert_int_eq(test_shell("rm -r '%s'", folder).exit_code, 0);
}
