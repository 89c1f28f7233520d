// Runs one KJIT_TEST on a device.
#ifndef KJIT_TOOLS_TESTING_EXECUTE_H
#define KJIT_TOOLS_TESTING_EXECUTE_H

#include "base/arena.h"

#include <kjit/kjit.h>

// A source file, built with its tests.
struct test_module {
    struct arena arena;
    kjit_device *device;
    kjit_module_desc desc;
    kjit_image *image;
};

// Fails with the test's failure as the error. A failed expectation is KJIT_ERROR_ARGUMENT.
// Where the test launches a template that the image lacks, it sets `*missing` to the name instead.
kjit_status kjit_test_execute(struct test_module *module, const char *symbol, const char **missing);

#endif
