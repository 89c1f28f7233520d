// What the emulator presents, what it refuses, and what it leaves alone on the host.
#include "emulator/families/decoding.h"
#include "support/modules.h"

#include <math.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>

enum { POISON = (int)0xfff5fff5 };

EMULATOR_TEST(it_presents_the_architecture_asked_for) {
    ck_assert_str_eq(kjit_device_describe(test_device())->arch, "sm_90");
    test_close_device();
    setenv("KJIT_EMULATOR_ARCH", "sm_75", 1);
    int *p = test_zeros(4);
    OK(kjit_launch(test_module("__global__ void k(int *p) { *p = __CUDA_ARCH__; }"), "k", ONE_THREAD, p));
    ck_assert_int_eq(test_int_at(p), 750);
    kjit_device *device;
    OK(kjit_device_open(&(kjit_device_desc){.emulator_arch = "sm_86"}, &device));
    ck_assert_int_eq(kjit_device_describe(device)->minor, 6);
    ck_assert_uint_eq(kjit_device_describe(device)->max_shared_bytes, 99 << 10);
    kjit_device_close(device);
}

EMULATOR_TEST(it_loads_only_what_that_architecture_runs) {
    setenv("KJIT_EMULATOR_ARCH", "sm_86", 1);
    kjit_module_desc desc = {.code = "__global__ void k() {}"};
    kjit_module *module;
    for (const char *const *arch = STRINGS("sm_75", "compute_80", "sm_86"); (desc.arch = *arch); arch++)
        OK(module_load_or_build(test_device(), &desc, &module));
    for (const char *const *arch = STRINGS("sm_87", "compute_90", "sm_90a"); (desc.arch = *arch); arch++)
        FAILS(module_load_or_build(test_device(), &desc, &module), KJIT_ERROR_UNAVAILABLE,
              "does not run on sm_86");
}

EMULATOR_TEST(bad_settings_are_named) {
    kjit_device *device;
    FAILS(kjit_device_open(&(kjit_device_desc){.emulator_arch = "hopper"}, &device), KJIT_ERROR_ARGUMENT,
          ".emulator_arch is \"hopper\"");
    for (const char *const *text = STRINGS("0", "-1", "1e6", "99999999999999999999"); *text; text++) {
        setenv("KJIT_EMULATOR_STEPS", *text, 1);
        FAILS(kjit_device_open(NULL, &device), KJIT_ERROR_ARGUMENT, "KJIT_EMULATOR_STEPS is");
    }
}

EMULATOR_TEST(what_it_cannot_run_is_refused_by_name) {
    kjit_module *module = test_module(
        "__global__ void cube(float *p, cudaTextureObject_t t) { *p = texCubemap<float>(t, 0, 0, 1); }\n"
        "__global__ void counter(int *p) { asm volatile(\"mov.u32 %0, %%pm0;\" : \"=r\"(*p)); }\n"
        "__global__ void plain(int *p) { *p = 3; }\n");
    void *p = test_zeros(16);
    FAILS(kjit_launch(module, "cube", ONE_THREAD, p, 0), KJIT_ERROR_UNSUPPORTED,
          "does not support the .cube of tex.cube.v4.f32.f32");
    CONTAINS(kjit_last_error(), "test.cu:1,");
    FAILS(kjit_launch(module, "counter", ONE_THREAD, p), KJIT_ERROR_UNSUPPORTED, "mov.u32 with %pm0");
    OK(kjit_launch(module, "plain", ONE_THREAD, p));
    ck_assert_int_eq(test_int_at(p), 3);
}

EMULATOR_TEST(fresh_memory_is_poison) {
    kjit_module *module = test_module(SOURCE(__global__ void k(int *p, int i) {
        __shared__ volatile int shared[4];
        volatile int local[4];
        p[4 * blockIdx.x] = shared[i];
        p[4 * blockIdx.x + 1] = local[i];
        p[4 * blockIdx.x + 2] = *(volatile int *)malloc(4);
        shared[i] = local[i] = 1; // The next block must not see these.
    }));
    int *p, host[8];
    OK(kjit_alloc(test_device(), &p, 8));
    OK(kjit_launch(module, "k", KJIT_CONFIG(.grid = {2}, .block = {1}), p, 1));
    OK(kjit_copy(test_device(), host, p, 8));
    for (int i = 0; i < 8; i++) ck_assert_int_eq(host[i], POISON);
    double number;
    memcpy(&number, host, sizeof number);
    ck_assert(isnan(number));
}

EMULATOR_TEST(a_huge_buffer_costs_only_what_is_touched) {
    kjit_module *module = test_module(SOURCE(__global__ void k(int *p, size_t i) { p[i] = p[i / 2]; }));
    struct rusage before, after;
    getrusage(RUSAGE_SELF, &before);
    const size_t count = ((size_t)6 << 30) / 4;
    int *p;
    OK(kjit_alloc(test_device(), &p, count));
    OK(kjit_zero(test_device(), p + count / 2, count / 2 - 1));
    OK(kjit_launch(module, "k", ONE_THREAD, p, count - 2));
    ck_assert_int_eq(test_int_at(p + count - 3), 0);
    ck_assert_int_eq(test_int_at(p + count - 2), POISON);
    ck_assert_int_eq(test_int_at(p + count - 1), POISON);
    getrusage(RUSAGE_SELF, &after);
    ck_assert_int_lt(after.ru_maxrss - before.ru_maxrss, 100 << 10);
    FAILS(kjit_alloc(test_device(), &p, 2 * count), KJIT_ERROR_OUT_OF_MEMORY, "");
    FAILS(kjit_alloc_pinned(test_device(), &p, SIZE_MAX / 8), KJIT_ERROR_OUT_OF_MEMORY, "");
}

EMULATOR_TEST(no_host_memory_lies_at_a_device_address) {
    unsigned char resident;
    ck_assert_int_eq(mincore(test_zeros(4096), 1, &resident), -1);
}

EMULATOR_TEST(runs_repeat_exactly) {
    int results[2][512];
    for (int run = 0; run < 2; run++) {
        kjit_module *module = test_module(SOURCE(__device__ int next; __global__ void k(int *p) {
            for (int i = 0; i < 1 + threadIdx.x % 3; i++) atomicExch(p + atomicAdd(&next, 1) % 512, clock() + threadIdx.x);
        }));
        int *p = test_zeros(sizeof *results);
        OK(kjit_launch(module, "k", KJIT_CONFIG(.grid = {4}, .block = {96}), p));
        OK(kjit_copy(test_device(), results[run], p, 512));
        test_close_device();
    }
    ck_assert_int_ne(results[0][0], results[0][511]);
    SAME_BYTES(results[0], results[1], sizeof *results);
}

// With KJIT_UPDATE_DOCS=1 this rewrites the list.
TEST(the_manual_lists_what_the_tables_hold) {
    const char *path = SOURCE_DIR "/docs/emulator-instructions.md", *manual = test_read(path),
               *list = strstr(manual, "\n## ");
    struct buffer wanted = {0};
    kjit_buffer_add(&wanted, manual, list ? (size_t)(list - manual) : strlen(manual));
    kjit_emu_list_forms(&wanted);
    kjit_emu_list_specials(&wanted);
    if (getenv("KJIT_UPDATE_DOCS")) test_write(path, wanted.data);
    ck_assert_msg(strcmp(test_read(path), wanted.data) == 0,
                  "%s is out of date: run this test with KJIT_UPDATE_DOCS=1", path);
    kjit_buffer_free(&wanted);
}
