// Sends and receives one packet, with a descriptor if it has one. No socket takes the number of a standard
// stream.
#include "worker/protocol.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdalign.h>
#include <sys/socket.h>
#include <unistd.h>

bool kjit_packet_send(int socket, enum packet_kind kind, struct bytes body, int fd) {
    char first = (char)kind;
    alignas(struct cmsghdr) char extra[CMSG_SPACE(sizeof fd)] = {0};
    struct iovec parts[] = {{&first, 1},
                            {(void *)body.data, body.size < PACKET_LIMIT ? body.size : PACKET_LIMIT}};
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = COUNT_OF(parts)};
    if (fd >= 0) {
        message.msg_control = extra;
        message.msg_controllen = sizeof extra;
        struct cmsghdr *header = (struct cmsghdr *)extra;
        header->cmsg_len = CMSG_LEN(sizeof fd);
        header->cmsg_level = SOL_SOCKET;
        header->cmsg_type = SCM_RIGHTS;
        memcpy(CMSG_DATA(header), &fd, sizeof fd);
    }
    return sendmsg(socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL) > 0;
}

bool kjit_packet_receive(int socket, struct packet *out) {
    alignas(struct cmsghdr) char extra[CMSG_SPACE(sizeof out->fd)];
    struct iovec parts[] = {{&out->kind, 1}, {out->body, PACKET_LIMIT}};
    struct msghdr message = {.msg_iov = parts,
                             .msg_iovlen = COUNT_OF(parts),
                             .msg_control = extra,
                             .msg_controllen = sizeof extra};
    ssize_t size = recvmsg(socket, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    // An end that closes with packets unread gives this once, ahead of those that it sent.
    if (size < 0 && errno == ECONNRESET) errno = EAGAIN;
    if (size == 0) errno = EPIPE;
    if (size <= 0) return false;
    out->size = (size_t)size - 1;
    out->body[out->size] = '\0';
    out->fd = -1;
    const struct cmsghdr *header = CMSG_FIRSTHDR(&message);
    if (header && header->cmsg_len == CMSG_LEN(sizeof out->fd))
        memcpy(&out->fd, CMSG_DATA(header), sizeof out->fd);
    return true;
}

bool kjit_socket_ready(int socket, short events, int milliseconds) {
    return poll(&(struct pollfd){socket, events, 0}, 1, milliseconds) > 0;
}

int kjit_above_stderr(int fd) {
    if (fd < 0 || fd > STDERR_FILENO) return fd;
    int moved = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1), error = errno;
    close(fd);
    errno = error;
    return moved;
}

bool kjit_socket_pair(int ends[2]) {
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0) return false;
    for (int i = 0; i < 2; i++) ends[i] = kjit_above_stderr(ends[i]);
    if (ends[0] >= 0 && ends[1] >= 0) return true;
    for (int i = 0; i < 2; i++)
        if (ends[i] >= 0) close(ends[i]);
    errno = EMFILE;
    return false;
}
