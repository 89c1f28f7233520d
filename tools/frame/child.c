// The child is forked, and dies with its parent. Each message is a fixed event and a text, and the parent
// reads with a time limit.
#include "frame/child.h"

#include "frame/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

pid_t kjit_child_start(int *fd) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) return -1;
    // If the command's caller ignores this signal, the child's exit code would be lost.
    signal(SIGCHLD, SIG_DFL);
    fflush(NULL);
    pid_t parent = getpid(), child = fork();
    int error = errno;
    close(ends[child > 0]);
    *fd = ends[child <= 0];
    if (child < 0) close(*fd);
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        if (getppid() != parent) _exit(1);
    }
    errno = error;
    return child;
}

static bool transfer(int fd, bool writes, void *data, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t moved =
            writes ? write(fd, (char *)data + done, size - done) : read(fd, (char *)data + done, size - done);
        if (moved < 0 && errno == EINTR) continue;
        if (moved <= 0) return false;
        done += (size_t)moved;
    }
    return true;
}

void kjit_child_send(int fd, const void *event, size_t size, const char *text) {
    size_t length = strlen(text);
    // What the kernels printed comes before the parent's verdict.
    fflush(stdout);
    if (!transfer(fd, true, (void *)event, size) || !transfer(fd, true, &length, sizeof length) ||
        !transfer(fd, true, (void *)text, length))
        _exit(1);
}

enum receive_result kjit_child_receive(struct arena *arena, int fd, int wait_seconds, void *event,
                                       size_t size, const char **text) {
    size_t length;
    if (poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, wait_seconds < 0 ? -1 : wait_seconds * 1000) ==
        0)
        return CHILD_SILENT;
    if (!transfer(fd, false, event, size) || !transfer(fd, false, &length, sizeof length)) return CHILD_GONE;
    char *room = length ? kjit_new(arena, length + 1, 1) : NULL;
    *text = room ? room : "";
    return transfer(fd, false, room, length) ? HEARD : CHILD_GONE;
}

const char *kjit_child_wait(struct arena *arena, pid_t child) {
    int status = 0;
    waitpid(child, &status, 0);
    if (WIFSIGNALED(status)) return kjit_text(arena, "its process died: %s", strsignal(WTERMSIG(status)));
    return status ? kjit_text(arena, "its process ended with code %d", WEXITSTATUS(status)) : NULL;
}
