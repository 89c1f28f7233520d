// What a specialised variant costs to build, beside the kernel's first build. And how long the longest launch
// takes while KJIT_SPECIALIZE changes over, with the device kept busy.
#include "timing.h"

#include <kjit/kjit.h>

enum { ROUNDS = 21, CHANGES = 5, QUEUED = 8 };

static const char SMALL[] = "__global__ void blur(float *y, const float *x, int radius, int n) {\n"
                            "  int i = blockIdx.x * blockDim.x + threadIdx.x; float sum = 0;\n"
                            "  if (i < radius || i + radius >= n) return;\n"
                            "  for (int k = -radius; k <= radius; k++) sum += x[i + k];\n"
                            "  y[i] = sum / (2 * radius + 1); }";

static const char SLOW[] = "__global__ void spin(long long cycles) {\n"
                           "  for (long long start = clock64(); clock64() - start < cycles;); }";

static void compare_builds(kjit_device *device) {
    double first[ROUNDS], ratios[ROUNDS];
    for (int i = 0; i < ROUNDS; i++) {
        kjit_module *module;
        double start = now_seconds();
        KJIT_CHECK(
            module_load_or_build(device, &(kjit_module_desc){.code = SMALL, .no_cache = KJIT_ON}, &module));
        KJIT_CHECK(kjit_launch(module, "blur", KJIT_CONFIG(.threads = {32}), NULL, NULL, 3, 0));
        first[i] = now_seconds() - start;
        KJIT_CHECK(
            kjit_launch(module, "blur", KJIT_CONFIG(.threads = {32}), NULL, NULL, KJIT_CONSTANT(3), 0));
        ratios[i] = (now_seconds() - start) / first[i] - 1;
        kjit_module_unload(module);
    }
    struct summary ratio = summarize(ratios, ROUNDS);
    printf("a first build: %.1f ms; a new variant over that: %.2f (%.2f to %.2f)\n",
           summarize(first, ROUNDS).median * 1e3, ratio.median, ratio.low, ratio.high);
}

// A few kernels are nearly always queued, but too few for a launch to wait for room.
static double longest_launch(kjit_device *device, long long cycles) {
    kjit_module *module;
    kjit_kernel *kernel;
    kjit_stream *stream;
    kjit_event *done[QUEUED];
    double longest = 0;
    KJIT_CHECK(module_load_or_build(device, &(kjit_module_desc){.code = SLOW, .no_cache = KJIT_ON}, &module));
    KJIT_CHECK(kjit_module_specialize(module, KJIT_ON));
    KJIT_CHECK(kjit_module_kernel(module, "spin", &kernel));
    KJIT_CHECK(kjit_stream_create(device, &stream));
    for (int i = 0; i < QUEUED; i++) KJIT_CHECK(kjit_event_create(device, &done[i]));
    for (int i = 0, after = 0; after < QUEUED; i++) {
        if (i >= QUEUED) KJIT_CHECK(kjit_event_wait(done[i % QUEUED]));
        after += kjit_kernel_variant_count(kernel) > 0;
        double start = now_seconds();
        KJIT_CHECK(kjit_launch_kernel(kernel, KJIT_CONFIG(.threads = {1}, .stream = stream), cycles));
        KJIT_CHECK(kjit_event_record(done[i % QUEUED], stream));
        double seconds = now_seconds() - start;
        if (i && seconds > longest) longest = seconds;
        if (i % (3 * QUEUED) == 0) KJIT_CHECK(kjit_synchronize(device)); // Where a variant is loaded.
    }
    kjit_module_unload(module);
    return longest;
}

int main(void) {
    kjit_device *device;
    double longest[CHANGES];
    KJIT_CHECK(kjit_device_open(&(kjit_device_desc){.kind = KJIT_DEVICE_AUTO}, &device));
    compare_builds(device);
    if (kjit_device_native(device)) {
        for (int i = 0; i < CHANGES; i++) longest[i] = longest_launch(device, 10000000);
        printf("the longest launch during a change-over, behind %d kernels of 10 million cycles: %.3f ms\n",
               QUEUED, summarize(longest, CHANGES).median * 1e3);
    }
    kjit_device_close(device);
}
