// The main job: compile a kernel, or load it from the cache, and launch it.
#include <kjit/kjit.h>

static const char *source = "__global__ void scale(float *x, float by, int n) {\n"
                            "  int i = blockIdx.x * blockDim.x + threadIdx.x;\n"
                            "  if (i < n) x[i] *= by;\n"
                            "}\n";

int main(void) {
    float host[4] = {1, 2, 3, 4}, *x;
    kjit_device *gpu;
    kjit_module *mod;
    KJIT_CHECK(kjit_device_open(NULL, &gpu));
    KJIT_CHECK(module_load_or_build(gpu, &(kjit_module_desc){.name = "scale", .code = source}, &mod));
    KJIT_CHECK(kjit_alloc(gpu, &x, 4));     // Counts are elements.
    KJIT_CHECK(kjit_copy(gpu, x, host, 4)); // Destination first.
    KJIT_CHECK(kjit_launch(mod, "scale", KJIT_CONFIG(.threads = {4}), x, 2.5, 4));
    KJIT_CHECK(kjit_copy(gpu, host, x, 4));
    kjit_device_close(gpu); // Frees all that the device owns.
    printf("%g %g %g %g\n", host[0], host[1], host[2], host[3]);
    return !(host[0] == 2.5 && host[1] == 5 && host[2] == 7.5 && host[3] == 10);
}
