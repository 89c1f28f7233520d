// `kjit test`, through the built command.
#include "support/modules.h"

#include <stdlib.h>

#define WITH_TESTS "#include <kjit/test.cuh>\n"

static const char *run(const char *arguments, int exit_code) {
    struct test_run result = test_shell("kjit test %s", arguments);
    ck_assert_msg(result.exit_code == exit_code, "exit %d: %.2000s%.1000s", result.exit_code, result.out,
                  result.err);
    return test_format("%s%s", result.out, result.err);
}

static const char passing[] = WITH_TESTS SOURCE(
    struct Span {
    int *at;
    int n; };
    __device__ int launches = 10;
    __constant__ int step = 3;
    namespace math {
    __global__ void add(Span span, const int &more, char times) {
        extern __shared__ int staged[];
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        staged[threadIdx.x] = more * times * step;
        if (i < span.n) span.at[i] += staged[threadIdx.x];
        if (i == 0) launches++;
    }
    }
    template <class T, int N> __global__ void fill(T *to) {
    to[threadIdx.x] = N;
    if (!threadIdx.x) launches++; }

    KJIT_TEST(shape, dim3(2, 3), 64, 128) {
    KJIT_EXPECT_EQ(gridDim.x * 10 + gridDim.y, 23);
    KJIT_EXPECT_EQ(__syncthreads_count(1), 64);
    }
    KJIT_TEST(real_launches) {
    Span span = {KJIT_BUFFER(int, 70), 69};
    int *more = KJIT_BUFFER(int, 1);
    for (int i = 0; i < 70; i++) span.at[i] += i;
    for (*more = 1; *more <= 2; ++*more) KJIT_LAUNCH(math::add, 3, 32, 128)(span, *more, 100);
    KJIT_EXPECT_EQ(span.at[68], 68 + 900);
    KJIT_EXPECT_EQ(span.at[69], 69);
    KJIT_EXPECT_EQ(launches, 12);
    }
    namespace more {
    KJIT_TEST(templates) {
        launches *= 2;
        double *x = KJIT_BUFFER(double, 5);
        KJIT_LAUNCH((fill<double, 7>), 1, 5)(x);
        KJIT_EXPECT_NEAR(x[4], 7.001, 0.01);
        KJIT_EXPECT_EQ(launches, 21);
}
});

DEVICE_TEST(tests_run_at_their_shapes_and_launch_real_kernels) {
    test_write("k/m.cu", passing);
    const char *out = run("k", 0);
    CONTAINS(out, "device: ");
    CONTAINS(out, "ok   m/shape\n");
    CONTAINS(out, "ok   m/real_launches\n");
    CONTAINS(out, "ok   m/more::templates\n");
    CONTAINS(out, "\n3 passed, 0 failed\n");
}

static const char *const other_builds[] = {"-G", "-std=c++14"};

DEVICE_TEST_EACH(so_they_do_with_other_options, other_builds) {
    test_write("m.cu", passing);
    CONTAINS(run(test_format("m.cu %s", other_builds[_i]), 0), "\n3 passed, 0 failed\n");
}

DEVICE_TEST(a_launch_finds_the_kernel_that_the_language_would) {
    test_write(
        "m.cu", WITH_TESTS
        "#define GIVES(kernel, value) { int *p = KJIT_BUFFER(int, 1); KJIT_LAUNCH(kernel, 1, 1)(p); "
        "KJIT_EXPECT_EQ(*p, value); }\n"
        "typedef char T;\n"
        "__global__ void k(int *p) { *p = 1; }\n"
        "extern \"C\" __global__ void plain(int *p) { *p = 3; }\n"
        "static __global__ void own(int *p) { *p = 4; }\n"
        "namespace { __global__ void unnamed(int *p) { *p = 5; } }\n"
        "template <class U, int N = 10> __global__ void size(int *p) { *p = N * sizeof(U); }\n"
        "template <class T> __device__ void check_size() GIVES(size<T>, 10 * sizeof(T))\n"
        "KJIT_TEST(kinds) { GIVES(plain, 3) GIVES(own, 4) GIVES(unnamed, 5) GIVES((size<T, -1>), -1) }\n"
        "KJIT_TEST(generic) { check_size<double>(); check_size<const float *>(); check_size<short>(); }\n"
        "namespace v2 {\n__global__ void k(int *p) { *p = 2; }\n"
        "KJIT_TEST(inner) { GIVES(k, 2) GIVES(::k, 1) }\n}\n");
    CONTAINS(run("m.cu", 0), "\n3 passed, 0 failed\n");
}

DEVICE_TEST(linked_parts_may_have_tests_too) {
    test_write("part.cu", WITH_TESTS
               "__global__ void set(int *p) { *p = 7; }\nKJIT_TEST(of_part) { KJIT_EXPECT_EQ(1, 2); }\n");
    test_write("m.cu", WITH_TESTS "__global__ void set(int *p);\n"
                                  "KJIT_TEST(of_main) { int *p = KJIT_BUFFER(int, 1); KJIT_LAUNCH(set, 1, "
                                  "1)(p); KJIT_EXPECT_EQ(*p, 7); }\n");
    const char *out = run("m.cu --link part.cu", 1);
    CONTAINS(out, "ok   m/of_main\n");
    CONTAINS(out, "1 is not 2\n");
}

DEVICE_TEST(large_integers_are_near_only_if_they_are) {
    test_write("m.cu",
               WITH_TESTS "const long long big = 1ll << 60;\n"
                          "KJIT_TEST(near) { KJIT_EXPECT_NEAR(big + 1, big, 1); KJIT_EXPECT_NEAR(-big, 1 - "
                          "big, 1); KJIT_EXPECT_NEAR(-1, 1u, 2); KJIT_EXPECT_NEAR(INFINITY, INFINITY, 0); }\n"
                          "KJIT_TEST(above) { KJIT_EXPECT_NEAR(big + 2, big, 1); }\n"
                          "KJIT_TEST(below) { KJIT_EXPECT_NEAR(-big - 2, -big, 1); }\n");
    const char *out = run("m.cu", 1);
    CONTAINS(out, "ok   m/near\n");
    CONTAINS(out, "1152921504606846978 is not within 1 of 1152921504606846976\n");
    CONTAINS(out, "\n1 passed, 2 failed\n");
}

DEVICE_TEST(a_failure_shows_the_line_the_thread_and_both_values) {
    test_write("m.cu", WITH_TESTS
               "enum class E : short { a = -2, b = 9 }; struct S { char c[2]; __device__ bool operator==(S) "
               "const { return false; } };\n"
               "KJIT_TEST(one, 2, 8) { KJIT_EXPECT_EQ(blockIdx.x == 1 && threadIdx.x == 5 ? 41 : 42, 42); }\n"
               "KJIT_TEST(kinds) { KJIT_EXPECT_EQ(-1, ~0u); KJIT_EXPECT_EQ(0.1f, 0.1); KJIT_EXPECT_EQ(E::a, "
               "E::b); KJIT_EXPECT_EQ(S{1, 2}, S{3, 4}); }\n"
               "KJIT_TEST(near) { KJIT_EXPECT_NEAR(1.5f, 1, 0.25); KJIT_EXPECT_NEAR(NAN, NAN, 1); "
               "KJIT_EXPECT_EQ((int *)16, nullptr); }\n"
               "KJIT_TEST(many, 1, 100) { KJIT_EXPECT(threadIdx.x > 200); }\n"
               "__global__ void inner() { KJIT_EXPECT(threadIdx.x != 2); }\n"
               "KJIT_TEST(in_kernel) { KJIT_LAUNCH(inner, 1, 3)(); }\n");
    const char *out = run("m.cu", 1);
    CONTAINS(out, "FAIL m/one\n");
    CONTAINS(out, "m.cu:3: block (1, 0, 0), thread (5, 0, 0): KJIT_EXPECT_EQ(blockIdx.x == 1");
    static const char *const parts[] = {": 41 is not 42\n",
                                        ": -1 is not 4294967295\n",
                                        ": 0.100000001 is not 0.10000000000000001\n",
                                        ": -2 is not 9\n",
                                        ": bytes 01 02 is not bytes 03 04\n",
                                        ": 1.5 is not within 0.25 of 1\n",
                                        "nan is not within 1 of",
                                        ": 0x10 is not 0\n",
                                        "KJIT_EXPECT(threadIdx.x > 200): it is false\n",
                                        "and 96 more\n",
                                        "m.cu:7: block (0, 0, 0), thread (2, 0, 0)",
                                        "\n0 passed, 5 failed\n"};
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) CONTAINS(out, parts[i]);
}

DEVICE_TEST(a_test_that_faults_fails_alone) {
    test_write(
        "m.cu", WITH_TESTS
        "KJIT_TEST(a) { __trap(); }\nKJIT_TEST(b) { KJIT_EXPECT(true); }\nKJIT_TEST(c) { __trap(); }\n");
    const char *out = run("m.cu", 1);
    CONTAINS(out, "FAIL m/a\n");
    CONTAINS(out, "context is lost");
    CONTAINS(out, "ok   m/b\n");
    CONTAINS(out, "\n1 passed, 2 failed\n");
}

EMULATOR_TEST(a_test_that_hangs_or_overruns_fails_alone) {
    test_write("m.cu", WITH_TESTS "__device__ volatile int never;\n"
                                  "__global__ void overrun(int *x) { x[threadIdx.x] = 1; }\n"
                                  "KJIT_TEST(hangs) { while (!never) {} }\n"
                                  "KJIT_TEST(overruns) { KJIT_LAUNCH(overrun, 1, 4)(KJIT_BUFFER(int, 3)); }\n"
                                  "KJIT_TEST(fine) { KJIT_EXPECT(!never); }\n");
    setenv("KJIT_EMULATOR_STEPS", "100000", 1);
    const char *out = run("m.cu", 1);
    CONTAINS(out, "FAIL m/hangs\n");
    CONTAINS(out, "m.cu:3");
    CONTAINS(out, "\n1 passed, 2 failed\n");
    setenv("KJIT_EMULATOR_STEPS", "1000000000000", 1);
    out = run("m.cu --timeout 1", 1);
    CONTAINS(out, "FAIL m/hangs\n     it did not end within 1 s");
    CONTAINS(out, "\n1 passed, 2 failed\n");
}

DEVICE_TEST(arrays_are_compared_with_a_relative_tolerance) {
    test_write(
        "m.cu", WITH_TESTS
        "__device__ float a[] = {0, 1000.5f, 3, 4, INFINITY}; __device__ double b[] = {0, 1000, 2, 5, "
        "INFINITY};\n"
        "KJIT_TEST(near) { KJIT_EXPECT_ARRAY_NEAR(a, b, 2, 1e-3); KJIT_EXPECT_ARRAY_NEAR(a, b, 5, 0, 1); }\n"
        "KJIT_TEST(far) { KJIT_EXPECT_ARRAY_NEAR(a, b, 5, 1e-3); KJIT_EXPECT_ARRAY_NEAR(a, b + 4, 1, 9, 2); "
        "}\n"
        "KJIT_TEST(odd) { *a = NAN; KJIT_EXPECT_ARRAY_NEAR(a, a, 5, 1); KJIT_EXPECT_ARRAY_NEAR(a, b, -1, 1); "
        "}\n");
    const char *out = run("m.cu", 1);
    CONTAINS(out, "ok   m/near\n");
    CONTAINS(out, "KJIT_EXPECT_ARRAY_NEAR(a, b, 5, 1e-3): at index 2, 3 is not within a relative 0.001 of 2; "
                  "2 of 5 differ\n");
    CONTAINS(out, "at index 0, 0 is not within a relative 9 plus 2 of inf; 1 of 1 differ\n");
    CONTAINS(out, "nan; 1 of 5 differ\n");
    CONTAINS(out, "an array cannot have -1 elements\n");
}

DEVICE_TEST(an_unwritten_buffer_shows_a_missing_initialisation) {
    test_write(
        "m.cu", WITH_TESTS
        "__global__ void add(float *sum, bool clears) { *sum = (clears ? 0 : *sum) + 1; }\n"
        "#define ADDS(clears) { float *sum = KJIT_UNWRITTEN_BUFFER(float, 1); KJIT_LAUNCH(add, 1, 1)(sum, "
        "clears); KJIT_EXPECT_EQ(*sum, 1); }\n"
        "KJIT_TEST(clears) ADDS(true)\nKJIT_TEST(forgets) ADDS(false)\n");
    const char *out = run("m.cu", 1);
    CONTAINS(out, "ok   m/clears\n");
    CONTAINS(out, "nan is not 1");
    if (strstr(out, "kjit emulator")) CONTAINS(out, "uninitialised read at ");
    LACKS(out, "inlined at");
}

DEVICE_TEST(a_test_runs_once_however_many_launches_it_makes) {
    SKIP_UNLESS(!getenv("NV_SANITIZER_INJECTION_PORT_BASE"), "a GPU that runs kernels side by side");
    test_write("m.cu", WITH_TESTS "__global__ void add(int *x) { ++*x; }\n"
                                  "KJIT_TEST(many) { printf(\"begun\\n\"); int *x = KJIT_BUFFER(int, 1); for "
                                  "(int i = 1; i <= 300; i++) "
                                  "{ KJIT_LAUNCH(add, 1, 1)(x); KJIT_EXPECT_EQ(*x, i); } }\n");
    const char *begun = strstr(run("m.cu", 0), "begun");
    ck_assert_ptr_nonnull(begun);
    LACKS(begun + 1, "begun");
}

GPU_TEST(it_still_passes_where_kernels_cannot_run_side_by_side) {
    test_write("m.cu", passing);
    setenv("CUDA_LAUNCH_BLOCKING", "1", 1);
    CONTAINS(run("m.cu", 0), "\n3 passed, 0 failed\n");
}

EMULATOR_TEST(all_of_a_test_s_findings_are_shown_or_waived) {
    test_write("m.cu", WITH_TESTS
               "__global__ void one(int *x) { *x = threadIdx.x; }\n"
               "__global__ void two(int *x) { *x = blockIdx.x; }\n"
               "#define RACE { int *x = KJIT_BUFFER(int, 1); KJIT_LAUNCH(one, 1, 2)(x); KJIT_LAUNCH(two, 2, "
               "1)(x); }\n"
               "KJIT_TEST(a) RACE\nKJIT_TEST(b) RACE\nKJIT_TEST(c, 2, 64) { KJIT_EXPECT(true); }\n");
    setenv("KJIT_EMULATOR_FLAGS", "strict", 1);
    CONTAINS(run("m.cu", 1), "2 findings in all");
    test_write("some", "race one\nrace m.cu:99\n");
    const char *out = run("m.cu --waivers some", 1);
    LACKS(out, "kernel one");
    CONTAINS(out, "kernel two");
    CONTAINS(out, "\nsome:2: \"race m.cu:99\" matched nothing\n1 passed, 2 failed, 2 findings waived\n");
    ck_assert_str_eq(run("m.cu --waivers some -j 2", 1), out);
    test_write("all", "race one\nrace m.cu:3\n");
    CONTAINS(run("m.cu --waivers all", 0), "m/c\n3 passed, 0 failed, 4 findings waived\n");
    CONTAINS(run("m.cu --waivers none", 1), "the emulator's waivers");
}

EMULATOR_TEST(a_failure_names_the_file_s_path) {
    test_write("deep/m.cu", WITH_TESTS "KJIT_TEST(a) { KJIT_EXPECT(false); }");
    CONTAINS(run("deep", 1), "deep/m.cu:2: block");
}

EMULATOR_TEST(misuse_is_named) {
    test_write("m.cu", WITH_TESTS "__global__ void k() {}\n"
                                  "KJIT_TEST(wide, 1, 2) { KJIT_LAUNCH(k, 1, 1)(); }\n"
                                  "KJIT_TEST(empty, 0, 1) {}\n"
                                  "KJIT_TEST(negative) { KJIT_BUFFER(int, -1); }\n"
                                  "KJIT_TEST(huge) { KJIT_LAUNCH(k, 1, 2000)(); }\n"
                                  "KJIT_TEST(flat, 1, dim3(1, 1, 0)) {}\n"
                                  "KJIT_TEST(rounded_down) { KJIT_LAUNCH(k, dim3(1, 8 / 16), 1)(); }\n"
                                  "__global__ void outer() { KJIT_LAUNCH(k, 1, 1)(); }\n"
                                  "KJIT_TEST(nested) { KJIT_LAUNCH(outer, 1, 1)(); }\n");
    const char *out = run("m.cu", 1);
    CONTAINS(out, "m.cu:3: KJIT_BUFFER and KJIT_LAUNCH need a test of one thread");
    CONTAINS(out, "m/empty\n     the grid is 0 in x");
    CONTAINS(out, "m/flat\n     the block is 0 in z");
    CONTAINS(out, "m.cu:8: the grid is 0 in y");
    CONTAINS(out, "m.cu:5: a buffer cannot have -1 elements");
    CONTAINS(out, "m.cu:6: k: the block is 2000 in x");
    CONTAINS(out, "m.cu:10: the kernel uses KJIT_BUFFER or KJIT_LAUNCH");
    test_write("m.cu", WITH_TESTS
               "KJIT_TEST(swapped) { int a[] = {1}, b[] = {2}; KJIT_EXPECT_ARRAY_NEAR(a, b, 1e-5, 1); }");
    CONTAINS(run("m.cu", 1), "takes an integer count, and then the tolerance");
}

EMULATOR_TEST(filters_choose_and_finding_no_test_fails) {
    test_write("d/m.cu", WITH_TESTS
               "KJIT_TEST(alpha) { KJIT_EXPECT_EQ(N, 4); }\nKJIT_TEST(beta) { KJIT_EXPECT(false); }\n");
    test_write("d/plain.cu", "__global__ void k() {}\n");
    CONTAINS(run("d -DN=4 --filter lph", 0), "\n1 passed, 0 failed\n");
    CONTAINS(run("d -DN=4 --filter 'a*' --filter 'm/b*'", 1), "\n1 passed, 1 failed\n");
    CONTAINS(run("d -DN=4 --filter gamma", 1), "no test");
    CONTAINS(run("d/plain.cu", 1), "no test");
    test_write("d/broken.cu", "oops\n");
    const char *out = run("d -DN=4 --filter alpha", 1);
    CONTAINS(out, "FAIL d/broken.cu\n");
    CONTAINS(out, "\n1 passed, 1 failed\n");
    CONTAINS(run("d --device banana", 2), "banana");
    CONTAINS(run("d --timeout 0", 2), "--timeout");
    CONTAINS(run("d --device 99", 1), "GPU");
    CONTAINS(run("d/m.cu -DN=4 --filter alpha --junit no/such/file", 1), "no/such/file");
}

EMULATOR_TEST(junit_keeps_names_as_text) {
    test_write("a<&\">\x01\xff\xc3\xa9.cu",
               WITH_TESTS "KJIT_TEST(good) {}\nKJIT_TEST(bad) { KJIT_EXPECT(1 < 0 && \"]]>\"); }\n");
    run(". --junit r.xml", 1);
    const char *xml = test_read("r.xml");
    CONTAINS(xml, "tests=\"2\" failures=\"1\"");
    CONTAINS(xml, "classname=\"a&lt;&amp;&quot;&gt;\\x01\\xff\xc3\xa9\" name=\"good\"");
    CONTAINS(xml, "KJIT_EXPECT(1 &lt; 0 &amp;&amp; &quot;]]&gt;&quot;)");
}

EMULATOR_TEST(junit_replaces_only_a_report) {
    test_write("a.cu", "// mine\n");
    test_write("b.cu", WITH_TESTS "KJIT_TEST(good) {}\n");
    CONTAINS(run("--junit *.cu", 1), "a.cu, which is not XML");
    ck_assert_str_eq(test_read("a.cu"), "// mine\n");
    test_write("r.xml", "<old/>");
    run("b.cu --junit r.xml", 0);
    CONTAINS(test_read("r.xml"), "name=\"good\"");
}

TEST(tests_make_no_code_in_a_normal_build) {
    kjit_image *image;
    OK(kjit_image_build(&(kjit_module_desc){.code = passing, .arch = "sm_90"}, &image));
    const kjit_image_info *info = kjit_image_describe(image);
    ck_assert_str_eq(info->log, "");
    ck_assert_uint_eq(info->kernel_count, 1);
    ck_assert_uint_eq(info->global_count, 2);
    LACKS(info->ptx, "kjit_");
    kjit_image_free(image);
}

DEVICE_TEST(jobs_give_the_report_that_one_would) {
    for (int i = 0; i < 4; i++)
        test_write(test_format("k/%d.cu", i), i == 2 ? "typo"
                                                     : WITH_TESTS
                                                  "KJIT_TEST(a) {}\nKJIT_TEST(b) { __trap(); }\nKJIT_TEST(c) "
                                                  "{ KJIT_EXPECT(0); }\nKJIT_TEST(d) {}\nKJIT_TEST(e) {}");
    ck_assert_str_eq(run("k -j 3", 1), run("k", 1));
    ck_assert_str_eq(run("k/0.cu k/2.cu --jobs 7", 1), run("k/0.cu k/2.cu", 1));
    CONTAINS(run("k -j 2", 1), "9 passed, 7 failed");
}

DEVICE_TEST(a_waiting_test_is_held_to_a_buffer_that_it_has_just_got) {
    setenv("KJIT_CHECK_BOUNDS", "1", 1);
    test_write("own.cu", WITH_TESTS "KJIT_TEST(own) { volatile int n = 4; KJIT_BUFFER(int, 4)[n] = 1; }");
    const char *output = run("own.cu", 1);
    CONTAINS(output, "0 bytes past the end of the 16-byte allocation");
    LACKS(output, "not checked");
}
