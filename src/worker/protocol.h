// What the application, the server and its workers say to each other, over sockets that keep packets whole.
//
// The application starts the server, with the control socket as its stdin. For each job it makes a channel,
// and sends one end to the server. When the job's turn comes the server hands that end to a worker, which
// reads the request from it and answers. The server keeps a copy, to see the application give up, and to
// report a worker's death. A job has left nothing behind once the server has closed that copy.
#ifndef KJIT_WORKER_PROTOCOL_H
#define KJIT_WORKER_PROTOCOL_H

#include "base/arena.h"

#include <stdint.h>
#include <sys/types.h>

#define WORKER_PROGRAM_NAME "kjit-worker"

// The first byte of a packet. None is printable, since what a worker prints comes as packets too.
enum packet_kind {
    PACKET_HELLO = 1, // From the server, once: its pid_t.
    PACKET_JOB,       // To the server, and on to a worker: a struct job_limits, and the channel.
    PACKET_RETIRE,    // To the server: finish the jobs, and end. If the socket just closes, it ends at once.
    PACKET_DATA,      // A piece of a request or an answer.
    PACKET_END,       // No more pieces.
    PACKET_LOG,       // From a worker: a kjit_log_level in one byte, and a message.
    PACKET_FAILED,    // From the server: a kjit_status in one byte, and why there is no answer.
    PACKET_DONE,      // From a worker to the server: the MiB of memory that it holds, as a uint32_t.
};

enum { PACKET_LIMIT = 32 << 10 };

struct job_limits {
    size_t jobs;        // How many of the application's jobs may run with this one. 0 for one a core.
    int64_t timeout_ms; // 0 for none.
};

struct packet {
    size_t size; // Of `body`.
    int fd;      // The descriptor that came with it, or -1.
    char kind;
    char body[PACKET_LIMIT + 1]; // Followed by a NUL.
};

// These never wait, and raise no signal. `fd` is a descriptor to send too, or -1. False leaves errno, which
// is EAGAIN if the socket is not ready, and EPIPE at its end.
bool kjit_packet_send(int socket, enum packet_kind kind, struct bytes body, int fd);
bool kjit_packet_receive(int socket, struct packet *out);

// Waits for POLLIN or POLLOUT, or for the socket's end. False if the time ran out, or a signal came.
bool kjit_socket_ready(int socket, short events, int milliseconds);

// Both ends are above stderr, where a program that has closed that would write to them. False leaves errno.
bool kjit_socket_pair(int ends[2]);

// The same for one descriptor. Gives -1 after a failure, and then has closed it.
int kjit_above_stderr(int fd);

#endif
