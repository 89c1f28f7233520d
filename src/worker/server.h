// The other side of pool.h: what the worker program runs.
#ifndef KJIT_WORKER_SERVER_H
#define KJIT_WORKER_SERVER_H

#include "base/buffer.h"

struct service {
    // Runs once, in the server. Each worker is forked from it, and so finds what it loaded at the same
    // addresses. `fixed_addresses` says that another server would have them there too.
    void (*prepare)(const char *argument, bool fixed_addresses);
    // Runs in a worker, for each job. False asks for a fresh worker afterwards.
    bool (*answer)(struct bytes request, struct buffer *out);
};

int kjit_server_main(int argc, char **argv, const struct service *service);

// The rest are its steps.

// Serves the application on stdin until it ends, or has had no job for a while.
void kjit_server_run(const struct service *service, const char *scratch_owner);

// Does the jobs that come over `socket`, in a process that the server has just forked.
_Noreturn void kjit_worker_run(const struct service *service, int socket, int server,
                               const char *scratch_owner);

// Closes every descriptor above `last`.
void kjit_close_above(int last);

#endif
