// What a template costs when it is instantiated late, as a module gains more of them. Each uses a variable
// of the module's. And how fast such a template reads constant memory.
#include "timing.h"

#include <kjit/kjit.h>

enum { TEMPLATES = 100, EARLY = 20, WINDOW = 10, SAMPLES = 1 << 26, ROUNDS = 21 };

#define STEP "template <int N> __global__ void step(float *x) { *x = sinf(*x + N) * gain; }"

static void measure(kjit_device *device, const char *label, const char *code) {
    double seconds[TEMPLATES];
    kjit_module *module;
    KJIT_CHECK(module_load_or_build(device, &(kjit_module_desc){.code = code, .no_cache = KJIT_ON}, &module));
    for (int i = 0; i < TEMPLATES; i++) {
        char name[32];
        kjit_kernel *kernel;
        snprintf(name, sizeof name, "step<%d>", i);
        double start = now_seconds();
        KJIT_CHECK(kjit_module_kernel(module, name, &kernel));
        seconds[i] = now_seconds() - start;
    }
    double early = summarize(seconds + EARLY - WINDOW, WINDOW).median,
           late = summarize(seconds + TEMPLATES - WINDOW, WINDOW).median;
    printf("%s: %.1f ms each up to the %dth, %.1f ms up to the %dth, ratio %.2f\n", label, early * 1e3, EARLY,
           late * 1e3, TEMPLATES, late / early);
    kjit_module_unload(module);
}

static double filter_seconds(kjit_device *device, kjit_module *module, float *x) {
    KJIT_CHECK(kjit_synchronize(device));
    double start = now_seconds();
    KJIT_CHECK(kjit_launch(module, "filter<64>", KJIT_CONFIG(.threads = {SAMPLES}), x, x + SAMPLES));
    KJIT_CHECK(kjit_synchronize(device));
    return now_seconds() - start;
}

static void compare_constants(kjit_device *device) {
    kjit_module_desc desc = {
        .code = "__constant__ float taps[64];\n"
                "template <int N> __global__ void filter(float *y, const float *x) {\n"
                "  size_t i = blockIdx.x * size_t(blockDim.x) + threadIdx.x; float sum = 0;\n"
                "  for (int k = 0; k < N; k++) sum += taps[k] * x[i + k];\n"
                "  y[i] = sum; }"};
    kjit_module *late, *ahead;
    double ratios[ROUNDS];
    float *x;
    KJIT_CHECK(module_load_or_build(device, &desc, &late));
    desc.instantiate = (const char *[]){"filter<64>", NULL};
    KJIT_CHECK(module_load_or_build(device, &desc, &ahead));
    KJIT_CHECK(kjit_alloc(device, &x, 2 * SAMPLES + 64));
    for (int i = 0; i < ROUNDS; i++)
        ratios[i] = filter_seconds(device, late, x) / filter_seconds(device, ahead, x);
    struct summary ratio = summarize(ratios, ROUNDS);
    printf("a 64-tap filter, late over listed ahead: %.2f (%.2f to %.2f)\n", ratio.median, ratio.low,
           ratio.high);
}

int main(void) {
    kjit_device *device;
    KJIT_CHECK(kjit_device_open(&(kjit_device_desc){.kind = KJIT_DEVICE_AUTO}, &device));
    measure(device, "no variable", "constexpr float gain = 2;" STEP);
    measure(device, "a __constant__ variable", "__constant__ float gain;" STEP);
    if (kjit_device_native(device)) compare_constants(device);
    kjit_device_close(device);
}
