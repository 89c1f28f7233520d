// Points descriptor 2 at a file in memory, under a lock, and puts it back afterwards.
#include "compile/link/stderr_capture.h"

#include "base/os/fork.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MOST_BYTES = 1 << 20 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
UNLOCK_AFTER_FORK(lock)

kjit_status kjit_stderr_capture_begin(struct stderr_capture *out) {
    pthread_mutex_lock(&lock);
    fflush(stderr);
    out->original = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    out->file = out->original < 0 && errno != EBADF ? -1 : memfd_create("kjit-linker", MFD_CLOEXEC);
    if (out->file >= 0 && dup2(out->file, STDERR_FILENO) >= 0) return KJIT_OK;
    kjit_status status = FAIL(KJIT_ERROR_FILE, "cannot catch the linker's messages: %s", strerror(errno));
    if (out->original >= 0) close(out->original);
    if (out->file >= 0) close(out->file);
    pthread_mutex_unlock(&lock);
    return status;
}

kjit_status kjit_stderr_capture_end(struct arena *arena, struct stderr_capture capture, const char **said) {
    fflush(stderr);
    char *text = kjit_arena_alloc(arena, MOST_BYTES + 1, 1);
    ssize_t size = text ? pread(capture.file, text, MOST_BYTES, 0) : 0;
    if (capture.file != STDERR_FILENO) close(capture.file);
    if (capture.original < 0) {
        close(STDERR_FILENO);
    } else {
        dup2(capture.original, STDERR_FILENO);
        close(capture.original);
        if (size > 0) fputs(text, stderr);
    }
    pthread_mutex_unlock(&lock);
    return (*said = text) ? KJIT_OK : FAIL_NO_MEMORY();
}
