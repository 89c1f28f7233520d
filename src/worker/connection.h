// Starts a server, and holds the control socket to it. The caller keeps threads apart.
#ifndef KJIT_WORKER_CONNECTION_H
#define KJIT_WORKER_CONNECTION_H

#include "base/hash.h"
#include "base/os/scratch.h"
#include "worker/pool.h"

// A zeroed one is closed.
struct connection {
    pid_t owner; // The process that opened it.
    int socket;
    ino_t inode; // Of the socket. An application may close descriptors that are not its own.
    pid_t child; // The server, where the application adopts orphans, as process 1 does. Else 0.
    struct digest setting;
    char scratch_owner[SCRATCH_OWNER_SIZE];
};

// A checksum of all that a server would get from this process, such as its user and its limits.
struct digest kjit_connection_setting(const struct worker_program *program);

kjit_status kjit_connection_open(const struct worker_program *program, struct connection *out);

bool kjit_connection_is_open(const struct connection *connection);

// Ends the server and its jobs, and waits for that.
void kjit_connection_close(struct connection *connection);

// Closes only this process's descriptor.
void kjit_connection_drop(struct connection *connection);

#endif
