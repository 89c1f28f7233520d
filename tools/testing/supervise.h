// Runs tests in child processes, so that one that faults or hangs fails alone.
#ifndef KJIT_TOOLS_TESTING_SUPERVISE_H
#define KJIT_TOOLS_TESTING_SUPERVISE_H

#include "testing/results.h"
#include "testing/worker.h"

// Fails only where no test can run at all.
kjit_status kjit_test_file(const struct test_plan *plan, const char *path, struct test_results *results);

#endif
