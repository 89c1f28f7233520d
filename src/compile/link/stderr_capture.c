// Points descriptor 2 at a file in memory, under a lock, and puts it back afterwards.
#include "compile/link/link.h"

#include "base/os/file.h"
#include "base/os/fork.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
UNLOCK_AFTER_FORK(lock)

kjit_status kjit_run_capturing_stderr(struct arena *arena, kjit_status (*run)(void *), void *argument,
                                      const char **said) {
    struct bytes text = kjit_bytes("");
    pthread_mutex_lock(&lock);
    fflush(stderr);
    int original = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    int file = original < 0 && errno != EBADF ? -1 : memfd_create("kjit-linker", MFD_CLOEXEC);
    bool is_caught = file >= 0 && dup2(file, STDERR_FILENO) >= 0;
    kjit_status status =
        is_caught ? run(argument)
                  : FAIL(KJIT_ERROR_FILE, "cannot catch the linker's messages: %s", strerror(errno));
    fflush(stderr);
    if (status == KJIT_OK)
        status = kjit_file_read_open(arena, file, "the linker's messages", MAX_SOURCE_BYTES, &text);
    if (file >= 0) close(file);
    if (is_caught && original < 0 && file != STDERR_FILENO) close(STDERR_FILENO);
    if (original >= 0 && dup2(original, STDERR_FILENO) >= 0) fputs(text.data, stderr);
    if (original >= 0) close(original);
    pthread_mutex_unlock(&lock);
    *said = text.data;
    return status;
}
