// Fails the first allocation in loading, decoding and running a kernel, then the second, and so on.
#include "base/error.h"
#include "cache/faults.h"
#include "support/modules.h"

// It takes frames, stacks, clocks for races, finer cells for them, a heap block and a large buffer.
static const char source[] = SOURCE(
    __device__ int start[2] = {3, 4};
    __device__ int *second = &start[1];
    __device__ __noinline__ int sum(const int *values, int n) {
        int copy[40];
        for (int i = 0; i < n; i++) copy[i] = values[i];
        return n ? copy[n - 1] + sum(copy, n - 1) : 0;
    }
    __global__ void k(int *out, int n, int at) {
        __shared__ char staged[64];
        int *volatile block = threadIdx.x ? 0 : (int *)malloc(8);
        free(block);
        staged[threadIdx.x] = sum(start, n) + *second;
        __syncwarp(3u << (threadIdx.x & 30));
        if (threadIdx.x == 0) out[at] = staged[at == 1 ? 63 : 1];
    });

enum { COUNT = 1 << 19 };

static kjit_status run(const kjit_image *image, int at, kjit_device **device, int *result) {
    kjit_module *module;
    int *out;
    TRY(kjit_device_open(NULL, device));
    TRY(kjit_module_load(*device, image, &module));
    TRY(kjit_alloc(*device, &out, COUNT));
    TRY(kjit_launch(module, "k", KJIT_CONFIG(.grid = {2}, .block = {64}), out, 2, at));
    return kjit_copy(*device, result, out, 1);
}

static const struct {
    int at;
    kjit_status status;
    int result;
} runs[] = {{0, KJIT_OK, 11}, {COUNT, KJIT_ERROR_CONTEXT_LOST, 0}, {1, KJIT_ERROR_CONTEXT_LOST, 0}};

EMULATOR_TEST_EACH(any_failed_allocation_is_reported_and_leaks_nothing, runs) {
    kjit_image *image;
    OK(kjit_image_build(&(kjit_module_desc){.code = source, .arch = "sm_90"}, &image));
    struct fault_outcome outcome;
    long nth = 0; // No failure at first: what lasts as long as the library is made then.
    do {
        kjit_device *device;
        int result = 0;
        faults_begin((struct fault_plan){.kind = FAULT_MEMORY, .nth = nth});
        kjit_status status = run(image, runs[_i].at, &device, &result);
        kjit_device_close(device);
        outcome = faults_end();
        ck_assert_msg(!nth || outcome.leaked_blocks == 0, "allocation %ld leaks", nth);
        if (outcome.failed && status == KJIT_ERROR_OUT_OF_MEMORY) continue;
        ck_assert_msg(status == runs[_i].status, "allocation %ld: %s", nth, kjit_last_error());
        if (status == KJIT_OK) ck_assert_int_eq(result, runs[_i].result);
    } while (!nth++ || outcome.failed);
    ck_assert_int_gt(nth, 20);
    kjit_image_free(image);
}
