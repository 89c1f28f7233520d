// Runs a test of one thread just once, and serves its requests while it waits.
#ifndef KJIT_TOOLS_TESTING_WAITING_H
#define KJIT_TOOLS_TESTING_WAITING_H

#include "testing/requests.h"

// If `run->channel` still holds a request afterwards, the test gave up waiting, and has not ended.
kjit_status kjit_test_run_waiting(struct test_run *run);

#endif
