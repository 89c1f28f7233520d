// Counts a launch's allocations, through the CUDA back end and a substitute driver.
#include "cache/faults.h"
#include "device/cuda/fake_driver.h"
#include "support/modules.h"

static long allocations_of_a_launch(kjit_module *module, float *x) {
    faults_begin((struct fault_plan){.kind = FAULT_MEMORY});
    kjit_status status = kjit_launch(module, "axpy", KJIT_CONFIG(.threads = {100, 3}), x, x + 1, 2.5, 100UL);
    long count = faults_end().calls;
    OK(status);
    return count;
}

TEST(only_the_first_launch_of_a_name_may_allocate) {
    kjit_device *gpu;
    kjit_module *module;
    float *x;
    fake_install();
    OK(kjit_device_open(&(kjit_device_desc){.kind = KJIT_DEVICE_GPU}, &gpu));
    const char *code = "__global__ void axpy(float *y, const float *x, float a, int n) {}";
    OK(module_load_or_build(gpu, &(kjit_module_desc){.code = code}, &module));
    OK(kjit_alloc(gpu, &x, 100));
    allocations_of_a_launch(module, x);
    ck_assert_int_eq(allocations_of_a_launch(module, x), 0);

    // The count does see the library's allocations.
    faults_begin((struct fault_plan){.kind = FAULT_MEMORY});
    kjit_status status = kjit_alloc(gpu, &x, 1);
    ck_assert_int_gt(faults_end().calls, 0);
    OK(status);
    kjit_device_close(gpu);
}
