// Runs one file's tests in a child process, and tells the parent through a pipe.
#ifndef KJIT_TOOLS_TESTING_WORKER_H
#define KJIT_TOOLS_TESTING_WORKER_H

#include <kjit/kjit.h>

struct test_plan {
    kjit_device_desc device;
    kjit_module_desc module;    // Its options define KJIT_TESTING.
    const char *const *filters; // Patterns for "module/test". Ends with NULL. With none, every test runs.
    int timeout_seconds;
};

enum event_kind {
    EVENT_DEVICE,    // The text describes the device.
    EVENT_NO_DEVICE, // The text says why.
    EVENT_STARTED,   // The text is the test's name.
    EVENT_PASSED,
    EVENT_FAILED,   // The text says why. With no test started, it is the file that failed.
    EVENT_FINISHED, // Without it, the parent starts another worker for the tests that are left.
};

// `text_size` bytes follow it.
struct event {
    enum event_kind kind;
    unsigned text_size;
};

// Leaves out the first `skip` tests that the filters pass.
void kjit_test_work(const struct test_plan *plan, const char *path, size_t skip, FILE *events);

#endif
