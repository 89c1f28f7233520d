// A child process that reports down a pipe, and does not outlive the command.
#ifndef KJIT_TOOLS_FRAME_CHILD_H
#define KJIT_TOOLS_FRAME_CHILD_H

#include "base/buffer.h"

#include <sys/types.h>

// Returns as fork does. `*fd` is the pipe's end for writing in the child, and for reading in the parent.
pid_t kjit_child_start(int *fd);

// Waits for it. Gives NULL if it exited with 0, and else says how it ended.
const char *kjit_child_wait(struct arena *arena, pid_t child);

#endif
