// The device that a test runs on.
#include "support/test.h"

static kjit_device *device;

kjit_device *test_device(void) {
    if (!device) OK(kjit_device_open(NULL, &device));
    return device;
}

void test_close_device(void) {
    kjit_device_close(device);
    device = NULL;
}
