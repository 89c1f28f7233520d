// Runs one file's tests in a child process, and tells the parent through a pipe.
#ifndef KJIT_TOOLS_TESTING_WORKER_H
#define KJIT_TOOLS_TESTING_WORKER_H

#include "testing/plan.h"

enum event_kind {
    EVENT_DEVICE,    // The text describes the device.
    EVENT_NO_DEVICE, // The text says why.
    EVENT_STARTED,   // The text is the test's name.
    EVENT_PASSED,
    EVENT_FAILED,   // The text says why. With no test started, it is the file that failed.
    EVENT_WAIVER,   // The text names one, which has matched so many more findings.
    EVENT_PROFILE,  // The text is the table of the worst lines.
    EVENT_FINISHED, // Without it, the parent starts another worker for the tests that are left.
};

struct test_event {
    enum event_kind kind;
    uint32_t waiver; // Its index.
    uint64_t matched, waived;
};

// Of the tests that the filters pass, it runs number `first`, and each `step`th after it.
void kjit_test_work(const struct test_plan *plan, const char *path, size_t first, size_t step, int events);

#endif
