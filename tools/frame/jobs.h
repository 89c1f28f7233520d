// Runs each job in a process of its own: NVRTC's compiles do not scale over threads, and a crash costs one
// job. The caller must not have touched a GPU, since the driver does not survive a fork.
#ifndef KJIT_TOOLS_FRAME_JOBS_H
#define KJIT_TOOLS_FRAME_JOBS_H

#include "frame/output.h"

struct jobs {
    size_t count;
    size_t at_once;
    bool progress; // Count the jobs on stderr, if that is a terminal.
    void *context;
    // Runs in the job's process, and gives an object or an array.
    json_t *(*work)(void *context, size_t index);
    // Runs in the caller's, in the order of `index`. `result` is borrowed. It is NULL for a job that died or
    // could not start, and `trouble` then says so.
    void (*finish)(void *context, size_t index, json_t *result, const char *trouble);
};

void kjit_jobs_run(struct arena *arena, const struct jobs *jobs);

// The cores that this process may use.
size_t kjit_core_count(void);

#endif
