// A child process that reports down a pipe, and does not outlive the command.
#ifndef KJIT_TOOLS_FRAME_CHILD_H
#define KJIT_TOOLS_FRAME_CHILD_H

#include "base/base.h"

#include <sys/types.h>

// Returns as fork does. `*fd` is the pipe's end for writing in the child, and for reading in the parent.
pid_t kjit_child_start(int *fd);

// Sends a struct and a text. The child ends if the parent has gone.
void kjit_child_send(int fd, const void *event, size_t size, const char *text);

enum receive_result { HEARD, CHILD_GONE, CHILD_SILENT };

// Takes them. With a negative `wait_seconds` it waits for ever.
enum receive_result kjit_child_receive(struct arena *arena, int fd, int wait_seconds, void *event,
                                       size_t size, const char **text);

// Waits for it. Gives NULL if it exited with 0, and else says how it ended.
const char *kjit_child_wait(struct arena *arena, pid_t child);

#endif
