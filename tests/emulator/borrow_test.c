// The host's memory as the emulator's, a device that goes on after a fault, and an interpreter's interrupt.
#include "support/modules.h"

static const char code[] = SOURCE(
    __global__ void put(char *x, int i) { x[i] = 7; }
    __global__ void shift(int *to, const int *from) { to[threadIdx.x] = from[threadIdx.x]; }
    __global__ void spin(volatile char *x) { for (;;) ++*x; });

static void expect_report(const char *text) {
    char *report;
    FAILS(kjit_synchronize(test_device()), KJIT_ERROR_CONTEXT_LOST, text);
    OK(kjit_emulator_recover(test_device(), &report));
    CONTAINS(report, text);
    LACKS(report, "is lost");
    free(report);
    OK(kjit_synchronize(test_device()));
}

EMULATOR_TEST(borrowed_memory_is_used_in_place_and_to_the_byte) {
    kjit_module *module = test_module(code);
    char host[16] = {0};
    void *x, *fixed;
    OK(kjit_emulator_borrow(test_device(), host + 1, 5, false, "x", &x));
    ck_assert_uint_eq((uintptr_t)x % 256, (uintptr_t)(host + 1) % 256);
    OK(kjit_launch(module, "put", ONE_THREAD, x, 4));
    OK(kjit_synchronize(test_device()));
    OK(kjit_launch(module, "put", ONE_THREAD, x, 5));
    expect_report("0 bytes past the end of the 5-byte array x");
    OK(kjit_launch(module, "put", ONE_THREAD, x, -1));
    expect_report("1 bytes before the 5-byte array x");
    OK(kjit_emulator_borrow(test_device(), host, 4, true, NULL, &fixed));
    OK(kjit_launch(module, "put", ONE_THREAD, fixed, 0));
    expect_report("forbidden write");
    FAILS(kjit_zero(test_device(), fixed, 1), KJIT_ERROR_ARGUMENT, "read-only");
    SAME_BYTES(host, ((char[16]){[5] = 7}), sizeof host);
    OK(kjit_emulator_return(test_device(), x));
    FAILS(kjit_launch(module, "put", ONE_THREAD, x, 0), KJIT_ERROR_ARGUMENT, "cannot reach");
    FAILS(kjit_emulator_return(test_device(), x), KJIT_ERROR_ARGUMENT, "nothing is borrowed");
    FAILS(kjit_emulator_borrow(test_device(), NULL, 4, true, NULL, &x), KJIT_ERROR_ARGUMENT,
          "not all the host's");
    FAILS(kjit_emulator_borrow(NULL, host, 4, true, NULL, &x), KJIT_ERROR_UNSUPPORTED, "no emulator");
}

EMULATOR_TEST(a_race_in_borrowed_memory_is_found_each_time) {
    kjit_module *module = test_module(code);
    int host[130] = {0};
    void *bytes;
    OK(kjit_emulator_borrow(test_device(), (char *)host + 1, sizeof host - 1, false, NULL, &bytes));
    int *x = (int *)((char *)bytes + 3);
    for (int i = 0; i < 2; i++) {
        OK(kjit_launch(module, "shift", KJIT_CONFIG(.threads = {64}), x, x + 64));
        OK(kjit_synchronize(test_device()));
        OK(kjit_launch(module, "shift", KJIT_CONFIG(.threads = {64}), x, x + 1));
        expect_report("race");
    }
}

static _Thread_local int looks_left = -1; // kjit's own threads ask too.

static bool runs_out(void) {
    return looks_left > 0 ? !--looks_left : !looks_left;
}

EMULATOR_TEST(an_interrupt_ends_a_launch_a_compile_and_a_wait_for_a_task) {
    const kjit_module_desc slow = {.code = "#include <cub/cub.cuh>\n__global__ void k() {}"};
    kjit_module *module = test_module(code), *other;
    kjit_task *task;
    void *x = test_zeros(1);
    kjit_set_interrupt_callback(runs_out);
    looks_left = 3;
    FAILS(kjit_launch(module, "spin", ONE_THREAD, x), KJIT_ERROR_CANCELLED, "kernel spin");
    looks_left = 3;
    FAILS(module_load_or_build(test_device(), &slow, &other), KJIT_ERROR_CANCELLED, "cancelled");
    looks_left = 3;
    OK(kjit_modules_start(test_device(), &slow, 1, &task));
    FAILS(kjit_task_wait(task), KJIT_ERROR_CANCELLED, "cancelled");
    kjit_task_free(task);
    looks_left = -1;
    OK(kjit_launch(test_module("__global__ void k() {}"), "k", ONE_THREAD));
    OK(kjit_synchronize(test_device()));
}
