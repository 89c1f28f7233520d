// Threads that wait for one another get on, and those that never end are stopped.
#include "support/modules.h"

#include <stdlib.h>

static const struct {
    const char *body;
    int result;
} waits[] = {
    // Each block waits for the one before, then for the one after.
    {"if (!t) { while (*v != b); *v = b + 1; }", 6},
    {"if (!t) { while (*v != 5 - b); *v = 6 - b; }", 6},
    // Each thread waits for the one after, in its own warp too.
    {"if (!b) { while (*v != 63 - t); *v = 64 - t; }", 64},
    {"while (atomicCAS(p + 1, 0, 1)) __nanosleep(20); __threadfence(); *v = *v + 1; __threadfence(); "
     "atomicExch(p + 1, 0);",
     384},
    {"int ticket = atomicAdd(p + 1, 1); while (v[2] != ticket); *v = *v + 2; __threadfence(); v[2] = ticket "
     "+ 1;",
     768},
    // What the waiting thread polls never stays the same.
    {"if (!b && !t) { while (!v[1]) atomicAdd(p + 3, atomicAdd(p + 2, 1)); *v = 7; } if (b == 1 && !t) v[1] "
     "= 1;",
     7},
    {"if (!b && !t) { long long start = clock64(); while (clock64() - start < 10000000); *v = 1; }", 1},
    // Lanes that leave a loop at different times are together again after it.
    {"for (int i = 0; i < t; i++) { if (p[100 + i] == 7) break; if (!b) p[200 + t] = i; } int all = "
     "__activemask(); "
     "if (t == 9) *v = all;",
     -1},
};

EMULATOR_TEST_EACH(waiting_threads_make_progress, waits) {
    int *p = test_zeros(2000);
    kjit_module *module = test_module(test_format(
        "__global__ void k(int *p) { volatile int *v = p; int t = threadIdx.x, b = blockIdx.x; %s }",
        waits[_i].body));
    OK(kjit_launch(module, "k", KJIT_CONFIG(.grid = {6}, .block = {64}), p));
    ck_assert_int_eq(test_int_at(p), waits[_i].result);
}

EMULATOR_TEST(the_largest_cooperative_grid_synchronizes) {
    kjit_module *module = test_module("#include <cooperative_groups.h>\n" SOURCE(__global__ void k(int *p) {
        auto grid = cooperative_groups::this_grid();
        for (int round = 1; round <= 3; round++) {
            atomicAdd(p, 1);
            grid.sync();
            if (*p != round * grid.size()) __trap();
            grid.sync();
        }
    }));
    int *p = test_zeros(4), blocks = 32 * kjit_device_describe(test_device())->multiprocessors;
    OK(kjit_launch(module, "k",
                   KJIT_CONFIG(.grid = {blocks}, .block = {64}, .flags = KJIT_LAUNCH_COOPERATIVE), p));
    ck_assert_int_eq(test_int_at(p), 3 * 64 * blocks);
    FAILS(kjit_launch(module, "k",
                      KJIT_CONFIG(.grid = {blocks + 1}, .block = {64}, .flags = KJIT_LAUNCH_COOPERATIVE), p),
          KJIT_ERROR_RESOURCES, "cooperative");
}

static const char *const endless[] = {
    "while (!*(volatile int *)p);",
    "for (;;) atomicAdd(p, 1);",
    "for (;;) __syncthreads();",
};

EMULATOR_TEST_EACH(the_step_limit_ends_a_hang, endless) {
    setenv("KJIT_EMULATOR_STEPS", "5000", 1);
    kjit_module *module = test_module(test_format("__global__ void k(int *p) {\n%s }", endless[_i]));
    OK(kjit_launch(module, "k", KJIT_CONFIG(.grid = {3}, .block = {64}), test_zeros(4)));
    FAILS(kjit_synchronize(test_device()), KJIT_ERROR_CONTEXT_LOST, "step limit of 5000 instructions");
    CONTAINS(kjit_last_error(), "test.cu:2");
}

EMULATOR_TEST(the_limit_is_for_each_warp_and_code_wins) {
    setenv("KJIT_EMULATOR_STEPS", "2", 1);
    kjit_device *device;
    kjit_module *module;
    OK(kjit_device_open(&(kjit_device_desc){.emulator_steps = 1000}, &device));
    OK(module_load_or_build(device, &(kjit_module_desc){.code = SOURCE(__global__ void k(int n) { for (volatile int i = 0; i < n; i = i + 1); })}, &module));
    OK(kjit_launch(module, "k", KJIT_CONFIG(.grid = {50}, .block = {64}), 50));
    OK(kjit_synchronize(device));
    OK(kjit_launch(module, "k", ONE_THREAD, 1000));
    FAILS(kjit_synchronize(device), KJIT_ERROR_CONTEXT_LOST, "step limit of 1000");
    kjit_device_close(device);
}

#ifndef KJIT_SANITIZE // It would take many seconds.
EMULATOR_TEST(so_does_the_default_limit) {
    kjit_module *module = test_module(SOURCE(__global__ void k() { asm volatile("{ again: bra again; }"); }));
    OK(kjit_launch(module, "k", KJIT_CONFIG(.grid = {1000}, .block = {1024})));
    FAILS(kjit_synchronize(test_device()), KJIT_ERROR_CONTEXT_LOST, "step limit");
}
#endif
