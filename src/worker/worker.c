// A worker reads a request from each channel that it is handed, and answers it. It lasts for many jobs, since
// a fresh process spends a third of a small compile on touching its memory. It leads a process group, so that
// whatever it starts is killed with it.
#include "worker/server.h"

#include "base/os/scratch.h"
#include "worker/protocol.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

static struct packet packet;

static bool receive(int socket) {
    while (!kjit_packet_receive(socket, &packet)) {
        if (errno != EAGAIN) return false;
        kjit_socket_ready(socket, POLLIN, -1);
    }
    return true;
}

static bool send_packet(int socket, enum packet_kind kind, struct bytes body) {
    while (!kjit_packet_send(socket, kind, body, -1)) {
        if (errno != EAGAIN) return false;
        kjit_socket_ready(socket, POLLOUT, -1);
    }
    return true;
}

static void forward_log(kjit_log_level level, const char *message, void *channel) {
    char text[8192];
    snprintf(text, sizeof text, "%c%s", (char)level, message);
    send_packet(*(int *)channel, PACKET_LOG, (struct bytes){text, strlen(text)});
}

// False if this process is not fit for another job.
static bool do_job(const struct service *service, int channel) {
    struct buffer request = {0}, answer = {0};
    bool whole = false;
    while (!whole && receive(channel)) {
        kjit_buffer_add(&request, packet.body, packet.size);
        whole = packet.kind == PACKET_END;
    }
    kjit_set_log_callback(forward_log, &channel);
    bool fit =
        whole && !request.failed && service->answer((struct bytes){request.data, request.size}, &answer);
    kjit_set_log_callback(NULL, NULL);
    if (request.failed || answer.failed) fputs("out of memory\n", stderr);
    for (size_t at = 0; !answer.failed && at < answer.size; at += PACKET_LIMIT)
        send_packet(channel, PACKET_DATA, (struct bytes){answer.data + at, answer.size - at});
    if (answer.size && !answer.failed) send_packet(channel, PACKET_END, (struct bytes){0});
    fit = fit && !answer.failed;
    kjit_buffer_free(&request);
    kjit_buffer_free(&answer);
    return fit;
}

static void end_group(int signal) {
    (void)signal;
    kill(0, SIGKILL);
}

// When memory runs out, the kernel should take a compiler and not the application.
static void offer_to_the_oom_killer(void) {
    int fd = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    if (fd < 0) return;
    dprintf(fd, "1000");
    close(fd);
}

// NVRTC would hand its memory back after each compile, and fault it in again for the next.
static void keep_freed_memory(void) {
    mallopt(M_ARENA_MAX, 1);
    mallopt(M_MMAP_THRESHOLD, 16 << 20);
    mallopt(M_TRIM_THRESHOLD, 128 << 20);
    mallopt(M_TOP_PAD, 4 << 20);
}

// A job may use descriptors with high numbers. Once it has a second thread, the kernel takes 10 to 30 ms to
// grow their table.
static void make_room_for_descriptors(void) {
    enum { ROOM = 512 };
    int fd = fcntl(STDIN_FILENO, F_DUPFD, ROOM - 1);
    if (fd >= 0) close(fd);
}

_Noreturn void kjit_worker_run(const struct service *service, int socket, int server,
                               const char *scratch_owner) {
    if (setpgid(0, 0) != 0) _exit(1);
    signal(SIGTERM, SIG_DFL);
    signal(SIGRTMIN, end_group);
    prctl(PR_SET_PDEATHSIG, SIGRTMIN);
    if (getppid() != server) _exit(1);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) dup2(socket, fd);
    kjit_close_above(STDERR_FILENO);
    offer_to_the_oom_killer();
    keep_freed_memory();
    make_room_for_descriptors();
    kjit_scratch_set_owner(scratch_owner, getpid());
    while (receive(STDIN_FILENO)) {
        int channel = packet.fd;
        if (!do_job(service, channel)) break;
        close(channel);
        struct rusage usage = {0};
        getrusage(RUSAGE_SELF, &usage);
        uint32_t mebibytes = (uint32_t)(usage.ru_maxrss >> 10);
        send_packet(STDIN_FILENO, PACKET_DONE, (struct bytes){(const char *)&mebibytes, sizeof mebibytes});
    }
    _exit(0);
}
