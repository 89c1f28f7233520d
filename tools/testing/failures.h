// Puts a test's failed expectations into words.
#ifndef KJIT_TOOLS_TESTING_FAILURES_H
#define KJIT_TOOLS_TESTING_FAILURES_H

#include "compile/include/kjit/detail/test_channel.h"

#include <kjit/status.h>

// No call of the library gives this while a test runs.
#define EXPECTATION_FAILED KJIT_ERROR_CANCELLED

// KJIT_OK where there are none.
kjit_status kjit_test_failures(const struct kjit_test_channel *channel);

// Fails with the site's file and line before `reason`, which may be the last error.
kjit_status kjit_test_fail_at(const struct kjit_test_site *site, kjit_status status, const char *reason);

#endif
