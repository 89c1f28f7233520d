#include "device/device.h"

kjit_status kjit_device_count(int *count) {
    REQUIRE(count);
    *count = 0;
    return FAIL(KJIT_ERROR_UNAVAILABLE, "this build of kjit has no device");
}

kjit_status kjit_device_open_sized(const kjit_device_desc *desc, size_t desc_size, kjit_device **out) {
    (void)desc, (void)desc_size, (void)out;
    return FAIL(KJIT_ERROR_UNAVAILABLE, "this build of kjit has no device");
}

void kjit_device_close(kjit_device *device) {
    (void)device;
}
