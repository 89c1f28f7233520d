// What a template costs when it is instantiated late, as a module gains more of them. Each uses a variable
// of the module's.
#include "timing.h"

#include <kjit/kjit.h>

enum { TEMPLATES = 200, EARLY = 20, WINDOW = 10 };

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

int main(void) {
    kjit_device *device;
    KJIT_CHECK(kjit_device_open(&(kjit_device_desc){.kind = KJIT_DEVICE_AUTO}, &device));
    measure(device, "no variable", "constexpr float gain = 2;" STEP);
    measure(device, "a __constant__ variable", "__constant__ float gain;" STEP);
    kjit_device_close(device);
}
