// A program with the module that an earlier release embedded, and the bindings that it generated.
#include "shift.kjit.h"

int main(void) {
    int host[2] = {1, 2}, *x;
    kjit_device *gpu;
    kjit_module *module;
    KJIT_CHECK(kjit_device_open(NULL, &gpu));
    KJIT_CHECK(shift_load(gpu, NULL, &module));
    KJIT_CHECK(kjit_upload(gpu, &x, host, 2));
    KJIT_CHECK(shift_shift(module, KJIT_CONFIG(.threads = {2}), x, (step){3, 4}));
    KJIT_CHECK(kjit_copy(gpu, host, x, 2));
    printf("%d %d from %s\n", host[0], host[1], kjit_image_describe(kjit_module_image(module))->arch);
    kjit_device_close(gpu);
}
