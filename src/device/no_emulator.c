#include "device/backend.h"

kjit_status kjit_emulator_open(const kjit_device_desc *desc, struct opened_backend *out) {
    (void)desc, (void)out;
    return FAIL(KJIT_ERROR_UNAVAILABLE, "this build of kjit has no emulator");
}
