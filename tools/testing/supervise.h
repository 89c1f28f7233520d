// Runs tests in child processes, so that one that faults or hangs fails alone.
//
// With several jobs, workers take a file's tests in turn. Results are reported in the order that one job
// would give.
#ifndef KJIT_TOOLS_TESTING_SUPERVISE_H
#define KJIT_TOOLS_TESTING_SUPERVISE_H

#include "frame/sources.h"
#include "testing/results.h"
#include "testing/worker.h"

// Fails only where no test can run at all.
kjit_status kjit_test_files(const struct test_plan *plan, source_vector sources, size_t jobs,
                            struct test_results *results);

#endif
