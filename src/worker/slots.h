// Shares a machine's cores and memory among all of one user's applications, such as the ranks of an MPI job.
// A job runs only while it holds a slot of each kind. A slot is the name of an abstract socket, which only
// one process can hold, which leaves no file, and which the kernel takes back when its holder dies.
#ifndef KJIT_WORKER_SLOTS_H
#define KJIT_WORKER_SLOTS_H

#include "worker/limits.h"

#include <stdbool.h>

enum slot_kind { SLOT_MEMORY, SLOT_QUOTA, SLOT_CORE, SLOT_KINDS };

// A socket for each kind, or -1.
struct slots {
    int fds[SLOT_KINDS];
};

#define NO_SLOTS ((struct slots){{-1, -1, -1}})

// An application's place in the line. Only the one at its head looks for slots, so that one with many jobs
// cannot take back each slot that it frees.
struct slot_line {
    bool at_head;
    int fd;
    int64_t since_ms; // When it came to the head.
};

// Takes all that a job needs, or nothing. Without `needs_core` that is memory alone.
bool kjit_slots_take(struct slot_line *line, const struct limits *limits, bool needs_core, struct slots *out);

void kjit_slots_release(struct slots *slots);
void kjit_slot_line_leave(struct slot_line *line);

#endif
