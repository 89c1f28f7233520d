// Runs another program to its end, without disturbing this one. The child gets none of the signal settings or
// the environment, and no shell reads its arguments. It inherits the working directory and open descriptors.
#ifndef KJIT_WORKER_PROCESS_H
#define KJIT_WORKER_PROCESS_H

#include "base/arena.h"

// For a compiler's environment. It touches much memory once, and with this takes fewer page faults.
#define HUGE_PAGES "GLIBC_TUNABLES=glibc.malloc.hugetlb=1"

struct process {
    string_vector arguments; // The program's path first.
    string_vector environment;
};

struct process_result {
    bool failed;        // It is known to have failed. An application that reaps all children hides that.
    const char *output; // What it wrote to stdout and stderr.
};

// Fails with KJIT_ERROR_UNAVAILABLE if the program cannot be started. It also fails where a signal
// from outside ended the program, which says nothing of its input.
kjit_status kjit_process_run(struct arena *arena, const struct process *process, struct process_result *out);

#endif
