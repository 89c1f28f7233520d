// Whatever the compiler does, the application gets a right result or an error, and its next build works.
#include "worker/processes.h"

#include "base/buffer.h"
#include "support/shell.h"

#include <fenv.h>
#include <math.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

TEST(a_crash_is_an_error) {
    enum { DEPTH = 300000 };
    struct buffer code = {0};
    kjit_buffer_text(&code, "__global__ void k(int *o) { *o = ");
    for (int i = 0; i < 2 * DEPTH + 1; i++) kjit_buffer_text(&code, i < DEPTH ? "(" : i > DEPTH ? ")" : "1");
    kjit_buffer_text(&code, "; }");
    FAILS(test_build((kjit_module_desc){.name = "deep", .code = code.data}), KJIT_ERROR_COMPILE,
          "cannot build module deep: the compiler ");
    kjit_buffer_free(&code);
    OK(test_build_small(1));
}

// The sanitizers need all the address space that there is.
#ifndef KJIT_SANITIZE
TEST(running_out_of_memory_is_an_error) {
    const char *code = "#define A0 0,0,0,0,0,0,0,0,\n";
    for (int i = 1; i <= 10; i++)
        code = test_format("%s#define A%d A%d A%d A%d A%d A%d A%d\n", code, i, i - 1, i - 1, i - 1, i - 1,
                           i - 1, i - 1);
    ck_assert_int_eq(setrlimit(RLIMIT_AS, &(struct rlimit){600 << 20, 600 << 20}), 0);
    kjit_status status = test_build(
        (kjit_module_desc){.code = test_format("%s__device__ int x[] = {A10};", code), .compiler = "nvrtc"});
    ck_assert_msg(status == KJIT_ERROR_OUT_OF_MEMORY, "%s: %s", kjit_status_name(status), kjit_last_error());
    CONTAINS(kjit_last_error(), "memory");
    OK(test_build_small(1));
}

TEST(a_static_program_compiles) {
    test_write("main.c",
               "#include <kjit/kjit.h>\nint main(void) {\n    kjit_image *image;\n"
               "    kjit_module_desc desc = {.code = \"__global__ void k(int) {}\", .arch = \"sm_80\"};\n"
               "    KJIT_CHECK(kjit_image_build(&desc, &image));\n"
               "    puts(kjit_image_kernel(image, 0)->signature);\n}\n");
    ck_assert_str_eq(
        SUCCEEDS("cc -static main.c -I'%s/include' '%s/lib/libkjit.a' -pthread -lm -o main && ./main",
                 SOURCE_DIR, BINARY_DIR),
        "k(int)\n");
}
#endif

TEST(a_runaway_compile_is_stopped) {
    const char *runaway =
        "template <int N, long M> struct T { enum { v = T<N - 1, 2 * M>::v + T<N - 1, 2 * M + 1>::v }; };\n"
        "template <long M> struct T<0, M> { enum { v = 0 }; };\n__device__ int x = T<40, 0>::v;";
    FAILS(test_build((kjit_module_desc){.code = runaway, .compile_timeout = 0.3}), KJIT_ERROR_TIMEOUT,
          "stopped after 0.3 s; if the source needs longer, raise KJIT_COMPILE_TIMEOUT");
    setenv("KJIT_COMPILE_TIMEOUT", "0.25", 1);
    FAILS(test_build((kjit_module_desc){.code = test_endless_source(0)}), KJIT_ERROR_TIMEOUT, "after 0.25 s");
    ck_assert_int_eq(test_workers(getpid()).count, 0);
    setenv("KJIT_COMPILE_TIMEOUT", "0.001", 1);
    OK(test_build((kjit_module_desc){.code = "__global__ void k() {}", .compile_timeout = INFINITY}));
    setenv("KJIT_COMPILE_TIMEOUT", "0", 1);
    OK(test_build_small(1));
}

static const char *const BAD_SETTINGS[][2] = {
    {"KJIT_COMPILE_TIMEOUT", "5m"},
    {"KJIT_COMPILE_TIMEOUT", "-1"},
    {"KJIT_COMPILE_TIMEOUT", "nan"},
    {"KJIT_JOBS", "0"},
    {"KJIT_JOBS", "-2"},
    {"KJIT_JOBS", "all"},
    {"KJIT_INTERMEDIATES_MAX_SIZE", "big"},
};

TEST_EACH(a_bad_setting_is_named, BAD_SETTINGS) {
    setenv(BAD_SETTINGS[_i][0], BAD_SETTINGS[_i][1], 1);
    FAILS(test_build_small(1), KJIT_ERROR_ARGUMENT,
          test_format("%s is \"%s\"", BAD_SETTINGS[_i][0], BAD_SETTINGS[_i][1]));
}

static const char *folded_ptx(void) {
    kjit_image *image;
    OK(kjit_image_build(
        &(kjit_module_desc){.code = "__global__ void k(double *o) { o[0] = sqrt(2.0); o[1] = log(0.); }",
                            .arch = "compute_80",
                            .no_cache = KJIT_ON,
                            .log = KJIT_LOG_DEBUG},
        &image));
    const char *ptx = test_format("%s", kjit_image_describe(image)->ptx);
    kjit_image_free(image);
    return ptx;
}

static const bool IN_A_SANDBOX[] = {false, true};

TEST_EACH(the_floating_point_mode_does_not_reach_the_compiler, IN_A_SANDBOX) {
    if (IN_A_SANDBOX[_i]) test_forbid(SYS_execve);
    test_capture_log();
    fesetround(FE_DOWNWARD);
    feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW);
    const char *ptx = folded_ptx();
    ck_assert_int_eq(fegetround(), FE_DOWNWARD);
    fesetenv(FE_DFL_ENV);
    CONTAINS(ptx, "4609047870845172685"); // The double that is nearest to the root of 2.
    ck_assert_int_eq(strstr(test_log(), "in this process") != NULL, IN_A_SANDBOX[_i]);
}

static void reap_all(int signal) {
    (void)signal;
    while (waitpid(-1, NULL, WNOHANG) > 0) continue;
}

TEST(the_application_may_reap_all_its_children) {
    signal(SIGCHLD, reap_all);
    OK(test_build_small(1));
    signal(SIGCHLD, SIG_DFL);
    ck_assert_int_ne(test_workers(getpid()).server, 0);
    ck_assert_int_eq(wait(NULL), -1);
    OK(test_build_small(2));
}

TEST(the_application_may_close_all_its_descriptors) {
    OK(test_build_small(1));
    pid_t child = fork();
    if (child == 0) {
        bool built = test_build_small(2) == KJIT_OK;
        closefrom(0);
        _exit(!built || test_build_small(3) != KJIT_OK);
    }
    ck_assert_int_eq(test_exit_code(child), 0);
}

TEST(workers_take_no_descriptor_or_signal_of_the_application) {
    int ends[2];
    char byte;
    pid_t child = fork();
    if (child == 0) {
        setpgid(0, 0);
        signal(SIGINT, SIG_IGN);
        if (pipe(ends) != 0 || test_build_small(1) != KJIT_OK) _exit(1);
        pid_t server = test_workers(getpid()).server;
        close(ends[1]);
        kill(0, SIGINT);
        _exit(read(ends[0], &byte, 1) != 0 || test_build_small(2) != KJIT_OK ||
              test_workers(getpid()).server != server);
    }
    ck_assert_int_eq(test_exit_code(child), 0);
}
