#include "frame/child.h"

#include "frame/memory.h"

#include <errno.h>
#include <fcntl.h>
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

const char *kjit_child_wait(struct arena *arena, pid_t child) {
    int status = 0;
    waitpid(child, &status, 0);
    if (WIFSIGNALED(status)) return kjit_text(arena, "its process died: %s", strsignal(WTERMSIG(status)));
    return status ? kjit_text(arena, "its process ended with code %d", WEXITSTATUS(status)) : NULL;
}
