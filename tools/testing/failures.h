// Puts a test's failed expectations into words.
#ifndef KJIT_TOOLS_TESTING_FAILURES_H
#define KJIT_TOOLS_TESTING_FAILURES_H

#include "compile/include/kjit/detail/test_channel.h"

#include <kjit/image.h>

// No call of the library gives this while a test runs.
#define EXPECTATION_FAILED KJIT_ERROR_CANCELLED

// KJIT_OK where there are none.
kjit_status kjit_test_failures(const kjit_image *image, const struct kjit_test_channel *channel);

// Puts the line before the last error, and gives `status`.
kjit_status kjit_test_fail_at(const kjit_image *image, const struct kjit_test_site *site, kjit_status status);

#endif
