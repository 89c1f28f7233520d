// Watches the worker processes of an application, and takes system calls away from it as a sandbox does.
#ifndef KJIT_TESTS_WORKER_PROCESSES_H
#define KJIT_TESTS_WORKER_PROCESSES_H

#include "support/test.h"

#include <sys/types.h>

// Takes the preprocessor hours, and little memory. Each `variant` is another source.
const char *test_endless_source(int variant);

// Builds for compute_80, and frees the image.
kjit_status test_build(kjit_module_desc desc);

// A small kernel, which differs for each number.
kjit_status test_build_small(int number);

struct workers {
    pid_t server; // 0 if there is none.
    int count;    // Of its workers.
    int busy;     // Those that have used a tenth of a second.
    pid_t one;
};

// `application` may be 0, for all those whose HOME is this test's.
struct workers test_workers(pid_t application);

// Fails the test if `condition` does not come true within a minute.
#define AWAIT(condition)                                        \
    for (int tries_ = 0; !(condition); tries_++, usleep(10000)) \
        if (tries_ == 6000) test_fail(__FILE__, __LINE__, "never came true: %s", #condition)

// From now on the call fails with EPERM, in this process and all that it starts.
void test_forbid(int system_call);

int test_exit_code(pid_t child);

#endif
