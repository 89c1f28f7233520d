// The program around a block of the manual that has no main. It gives the block the names that the manual
// takes for granted, and waits for the block's work, so that a fault in it fails the test. It is C and C++.
#include <kjit/kjit.h>

#include <string.h>

#define FRAGMENT_PARAMETERS \
    kjit_device *gpu, kjit_module *mod, kjit_stream *stream, float *x, float *host, int n

static void fragment(FRAGMENT_PARAMETERS);

int main(void) {
    enum { COUNT = 1024 };
    static float host[COUNT];
    float *x;
    kjit_device *gpu;
    kjit_module *mod;
    kjit_stream *stream;
    kjit_module_desc desc;
    memset(&desc, 0, sizeof desc);
    desc.code = "__global__ void scale(float *x, float by, int n) {\n"
                "  int i = blockIdx.x * blockDim.x + threadIdx.x;\n"
                "  if (i < n) x[i] *= by;\n"
                "}\n"
                "__global__ void blur(float *x, int radius, int n) {\n"
                "  int i = blockIdx.x * blockDim.x + threadIdx.x;\n"
                "  if (i < n) x[i] /= 2 * radius + 1;\n"
                "}\n";
    for (int i = 0; i < COUNT; i++) host[i] = (float)i / COUNT;
    KJIT_CHECK(kjit_device_open(NULL, &gpu));
    KJIT_CHECK(module_load_or_build(gpu, &desc, &mod));
    KJIT_CHECK(kjit_stream_create(gpu, &stream));
    KJIT_CHECK(kjit_upload(gpu, &x, host, COUNT));
    fragment(gpu, mod, stream, x, host, COUNT);
    KJIT_CHECK(kjit_synchronize(gpu));
    kjit_device_close(gpu);
}
