// The application's side of the workers: has a job done in another process, and waits for the answer.
// protocol.h says how. The server is started by the first job, and again whenever it has gone.
#ifndef KJIT_WORKER_POOL_H
#define KJIT_WORKER_POOL_H

#include "base/buffer.h"
#include "base/os/waiting.h"
#include "worker/protocol.h"

// A program that calls kjit_server_main.
struct worker_program {
    struct bytes file; // The executable itself.
    const char *argument;
    string_vector environment; // All that it gets. Ends with NULL.
};

struct pool_job {
    struct worker_program program;
    struct job_limits limits;
    struct bytes request;
    kjit_log_level log;
    const atomic_bool *cancelled; // May be NULL.
};

// Fails with KJIT_ERROR_UNSUPPORTED where this process cannot start another. The caller frees `answer`.
kjit_status kjit_pool_run(const struct pool_job *job, struct buffer *answer);

#endif
