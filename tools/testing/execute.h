// Runs one KJIT_TEST on a device.
#ifndef KJIT_TOOLS_TESTING_EXECUTE_H
#define KJIT_TOOLS_TESTING_EXECUTE_H

#include "testing/failures.h"
#include "testing/replay.h"

// Fails with the test's failure as the error. A failed expectation is EXPECTATION_FAILED. With no `replay` it
// frees all of the device's memory, and else `replay` gets the launches and what they use.
kjit_status kjit_test_execute(kjit_device *device, const kjit_image *image, const char *symbol,
                              struct replay *replay);

#endif
