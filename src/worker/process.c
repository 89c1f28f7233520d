// The child writes to a file in memory, not to a pipe: a pipe stays open for as long as any process that
// the application forks meanwhile, and its reader would wait for them all.
#include "worker/process.h"

#include "base/os/file.h"
#include "base/text.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

// Each step is skipped once one has failed.
#define STEP(call) (code = code ? code : (call))

static int spawn(const struct process *process, int output, pid_t *child) {
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t all, none;
    sigfillset(&all);
    sigemptyset(&none);
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    int code = 0;
    STEP(posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO));
    STEP(posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO));
    STEP(posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0));
    STEP(posix_spawnattr_setsigdefault(&attributes, &all));
    STEP(posix_spawnattr_setsigmask(&attributes, &none));
    STEP(posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK));
    STEP(posix_spawn(child, process->arguments.items[0], &actions, &attributes,
                     (char *const *)process->arguments.items, (char *const *)process->environment.items));
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return code;
}

static kjit_status run(struct arena *arena, const struct process *process, int output,
                       struct process_result *out) {
    pid_t child;
    int status = 0, code = spawn(process, output, &child);
    if (code)
        return FAIL(code == ENOMEM ? KJIT_ERROR_OUT_OF_MEMORY : KJIT_ERROR_UNAVAILABLE, "cannot start %s: %s",
                    kjit_file_name(process->arguments.items[0]), strerror(code));
    // If the application reaps it first, this fails, but only once it has ended.
    while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
    // A shell, and nvcc after it, exits with 128 more than the signal that ended its child.
    int signal = WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status) - 128;
    if (signal == SIGKILL || signal == SIGTERM || signal == SIGINT || signal == SIGHUP || signal == SIGXCPU)
        return FAIL(signal == SIGKILL ? KJIT_ERROR_OUT_OF_MEMORY : KJIT_ERROR_DRIVER,
                    "%s was ended from outside (%s)", kjit_file_name(process->arguments.items[0]),
                    strsignal(signal));
    struct bytes text;
    TRY(kjit_file_read_open(arena, output, "a program's output", MAX_SOURCE_BYTES, &text));
    *out = (struct process_result){.failed = status != 0, .output = text.data};
    return KJIT_OK;
}

kjit_status kjit_process_run(struct arena *arena, const struct process *process, struct process_result *out) {
    struct process ended = *process;
    if (!PUSH(arena, &ended.arguments, NULL) || !PUSH(arena, &ended.environment, NULL))
        return FAIL_NO_MEMORY();
    int output = memfd_create("kjit-output", MFD_CLOEXEC);
    if (output < 0) return FAIL(KJIT_ERROR_FILE, "cannot make a file in memory: %s", strerror(errno));
    kjit_status status = run(arena, &ended, output, out);
    close(output);
    return status;
}
