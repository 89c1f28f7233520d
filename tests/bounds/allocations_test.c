// Fails the first allocation in checking and profiling a launch, then the second, and so on.
#include "base/error.h"
#include "cache/faults.h"
#include "support/modules.h"

static const char source[] = SOURCE(
    __device__ int counts[4];
    __device__ __noinline__ void put(int *p, int i) { p[i] = counts[i & 3]; }
    __global__ void k(int **rows, int *x, int n) { for (int i = 0; i < n; i++) x[i] = i; put(rows[0], n); });

static kjit_status run(const kjit_image *image, kjit_device **device) {
    kjit_module *module;
    int *x, *spare, **rows;
    TRY(kjit_device_open(&(kjit_device_desc){.check_bounds = KJIT_ON, .profile = KJIT_ON}, device));
    TRY(kjit_module_load(*device, image, &module));
    TRY(kjit_alloc(*device, &x, 8));
    TRY(kjit_alloc(*device, &spare, 8));
    TRY(kjit_free(*device, &spare));
    TRY(kjit_upload(*device, &rows, &x, 1));
    TRY(kjit_launch(module, "k", ONE_THREAD, rows, x, 8));
    return kjit_synchronize(*device);
}

EMULATOR_TEST(no_failed_allocation_hides_an_overrun_or_leaks) {
    kjit_image *image;
    OK(kjit_image_build(&(kjit_module_desc){.code = source, .arch = "sm_90"}, &image));
    struct fault_outcome outcome;
    long nth = 0; // No failure at first: what lasts as long as the library is made then.
    do {
        kjit_device *device;
        faults_begin((struct fault_plan){.kind = FAULT_MEMORY, .nth = nth});
        kjit_status status = run(image, &device);
        bool is_named = strstr(kjit_last_error(), "0 bytes past the end of the 32-byte allocation");
        kjit_device_close(device);
        outcome = faults_end();
        ck_assert_msg(!nth || outcome.leaked_blocks == 0, "allocation %ld leaks", nth);
        if (outcome.failed && status == KJIT_ERROR_OUT_OF_MEMORY) continue;
        ck_assert_msg(status == KJIT_ERROR_OUT_OF_BOUNDS, "allocation %ld gives %d: %s", nth, status,
                      kjit_last_error());
        ck_assert_msg(is_named || outcome.failed, "%s", kjit_last_error());
    } while (!nth++ || outcome.failed);
    ck_assert_int_gt(nth, 20);
    kjit_image_free(image);
}
