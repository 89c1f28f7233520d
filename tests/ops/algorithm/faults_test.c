// Counts the algorithms' allocations, and fails each in turn.
#include "base/error.h"
#include "cache/faults.h"
#include "support/test.h"

enum { COUNT = 4200 }; // It takes several blocks, and so scratch memory.

static kjit_status add_up(kjit_device *gpu, kjit_switch no_compile, size_t count, int *sum) {
    int step = 2;
    return kjit_reduce(gpu, NULL, count, sum, KJIT_SUM, "step", step, KJIT_USING(.no_compile = no_compile));
}

static kjit_status open_and_add_up(kjit_device **gpu, kjit_switch no_compile, int *sum) {
    const uint64_t unchecked = KJIT_EMULATOR_NO_RACES | KJIT_EMULATOR_NO_WAITS | KJIT_EMULATOR_NO_UNWRITTEN;
    TRY(kjit_device_open(&(kjit_device_desc){.emulator_flags = unchecked}, gpu));
    return add_up(*gpu, no_compile, COUNT, sum);
}

EMULATOR_TEST(any_failed_allocation_is_reported_and_leaks_nothing) {
    kjit_device *gpu;
    int sum;
    OK(open_and_add_up(&gpu, KJIT_OFF, &sum)); // This fills the cache.
    kjit_device_close(gpu);
    for (long nth = 1;; nth++) {
        sum = 0;
        faults_begin((struct fault_plan){.kind = FAULT_MEMORY, .nth = nth});
        kjit_status status = open_and_add_up(&gpu, KJIT_ON, &sum);
        kjit_device_close(gpu);
        struct fault_outcome outcome = faults_end();
        ck_assert_msg(status != KJIT_OK || sum == 2 * COUNT, "allocation %ld: %d", nth, sum);
        ck_assert_msg(outcome.leaked_blocks == 0, "allocation %ld leaks", nth);
        if (outcome.failed) continue;
        OK(status);
        ck_assert_int_gt(nth, 15);
        return;
    }
}

// The emulator allocates to run a kernel, and a GPU does not.
GPU_TEST(a_repeated_call_allocates_nothing) {
    int sum;
    OK(add_up(test_device(), KJIT_OFF, COUNT, &sum));
    faults_begin((struct fault_plan){.kind = FAULT_MEMORY});
    kjit_status status = add_up(test_device(), KJIT_ON, COUNT + 1, &sum);
    struct fault_outcome outcome = faults_end();
    OK(status);
    ck_assert(outcome.calls == 0 && sum == 2 * (COUNT + 1));
}
