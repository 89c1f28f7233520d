// Runs one KJIT_TEST on a device.
#ifndef KJIT_TOOLS_TESTING_EXECUTE_H
#define KJIT_TOOLS_TESTING_EXECUTE_H

#include <kjit/kjit.h>

// Fails with the test's failure as the error. A failed expectation is KJIT_ERROR_ARGUMENT.
kjit_status kjit_test_execute(kjit_device *device, const kjit_image *image, const char *symbol);

#endif
