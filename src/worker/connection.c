// The program is written to a file in memory and started from there, so it needs no path. It forks at once
// and lets its first process end. So the server is no child of the application, whose wait() and SIGCHLD
// handler never meet it.
#include "worker/connection.h"

#include "base/os/file.h"
#include "base/text.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { START_MS = 30000, END_MS = 2000 };

struct digest kjit_connection_setting(const struct worker_program *program) {
    struct {
        gid_t groups[64];
        uint64_t ids[4];
        struct rlimit limits[3];
        cpu_set_t cpus;
    } state;
    struct stat root = {0};
    memset(&state, 0, sizeof state);
    stat("/", &root);
    memcpy(state.ids, (uint64_t[]){geteuid(), getegid(), root.st_dev, root.st_ino}, sizeof state.ids);
    state.ids[1] |= (uint64_t)getgroups(COUNT_OF(state.groups), state.groups) << 32;
    getrlimit(RLIMIT_AS, &state.limits[0]);
    getrlimit(RLIMIT_DATA, &state.limits[1]);
    getrlimit(RLIMIT_FSIZE, &state.limits[2]);
    sched_getaffinity(getpid(), sizeof state.cpus, &state.cpus);
    struct digest sum = kjit_digest(&state, sizeof state);
    for (const char **variable = program->environment.items; *variable; variable++)
        sum = kjit_digest_more(sum, *variable, strlen(*variable));
    return kjit_digest_more(sum, program->argument, strlen(program->argument));
}

// Running short is no sign of a sandbox.
static kjit_status fail_to_start(const char *step, int error) {
    kjit_status status = error == ENOMEM                      ? KJIT_ERROR_OUT_OF_MEMORY
                         : error == EMFILE || error == ENFILE ? KJIT_ERROR_FILE
                                                              : KJIT_ERROR_UNSUPPORTED;
    return FAIL(status, "cannot start a worker process: %s: %s", step, strerror(error));
}

static kjit_status write_program(struct bytes program, int *out) {
    enum { EXECUTABLE = 0x10 }; // MFD_EXEC, which kernels before 6.3 refuse, and later ones may need.
    if (!kjit_file_may_have(program.size)) return fail_to_start("ulimit -f", EFBIG);
    int fd = memfd_create(WORKER_PROGRAM_NAME, MFD_CLOEXEC | EXECUTABLE);
    if (fd < 0 && errno == EINVAL) fd = memfd_create(WORKER_PROGRAM_NAME, MFD_CLOEXEC);
    if ((*out = kjit_above_stderr(fd)) < 0) return fail_to_start("memfd_create", errno);
    if (write(*out, program.data, program.size) == (ssize_t)program.size) return KJIT_OK;
    close(*out);
    return fail_to_start("write", ENOMEM);
}

// Each step is skipped once one has failed.
#define STEP(call) (code = code ? code : (call))

static int spawn(const struct worker_program *program, int file, int control, const char *scratch_owner) {
    char path[32], application[16];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    snprintf(application, sizeof application, "%d", (int)getpid());
    const char *arguments[] = {WORKER_PROGRAM_NAME, "start",           application,
                               scratch_owner,       program->argument, NULL};
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t all, none;
    pid_t child;
    sigfillset(&all);
    sigemptyset(&none);
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    int code = 0;
    STEP(posix_spawn_file_actions_adddup2(&actions, control, STDIN_FILENO));
    STEP(posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0));
    STEP(posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO));
    STEP(posix_spawnattr_setsigdefault(&attributes, &all));
    STEP(posix_spawnattr_setsigmask(&attributes, &none));
    STEP(posix_spawnattr_setflags(&attributes,
                                  POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSID));
    STEP(posix_spawn(&child, path, &actions, &attributes, (char *const *)arguments,
                     (char *const *)program->environment.items));
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    // If the application reaps it first, this fails, but only once it has ended.
    while (!code && waitpid(child, NULL, 0) < 0 && errno == EINTR) continue;
    return code;
}

static kjit_status await_hello(struct connection *connection) {
    struct packet *packet = malloc(sizeof *packet);
    if (!packet) return FAIL_NO_MEMORY();
    bool greeted = false;
    for (int64_t end = kjit_now_ms() + START_MS; !greeted && kjit_now_ms() < end;) {
        if (!kjit_socket_ready(connection->socket, POLLIN, START_MS)) continue;
        greeted = kjit_packet_receive(connection->socket, packet);
        if (!greeted && errno != EAGAIN) break;
    }
    pid_t server = 0;
    if (greeted) memcpy(&server, packet->body, sizeof server);
    free(packet);
    if (!greeted) return FAIL(KJIT_ERROR_UNSUPPORTED, "cannot start a worker process: it ended at once");
    if (waitid(P_PID, (id_t)server, &(siginfo_t){0}, WEXITED | WNOHANG | WNOWAIT) == 0)
        connection->child = server;
    return KJIT_OK;
}

static kjit_status start(const struct worker_program *program, int file, struct connection *out) {
    uint64_t unique;
    struct stat info;
    int ends[2];
    if (getrandom(&unique, sizeof unique, 0) != sizeof unique) return fail_to_start("getrandom", errno);
    snprintf(out->scratch_owner, sizeof out->scratch_owner, "%016" PRIx64, unique);
    if (!kjit_socket_pair(ends)) return fail_to_start("socketpair", errno);
    int code = fstat(ends[0], &info) == 0 ? spawn(program, file, ends[1], out->scratch_owner) : errno;
    close(ends[1]);
    out->socket = ends[0];
    out->inode = code ? 0 : info.st_ino;
    kjit_status status = code ? fail_to_start("posix_spawn", code) : await_hello(out);
    if (status != KJIT_OK) close(ends[0]);
    return status;
}

kjit_status kjit_connection_open(const struct worker_program *program, struct connection *out) {
    struct connection made = {.owner = getpid(), .setting = kjit_connection_setting(program)};
    int file;
    TRY(write_program(program->file, &file));
    kjit_status status = start(program, file, &made);
    close(file);
    if (status == KJIT_OK) *out = made;
    return status;
}

static bool holds_socket(const struct connection *connection) {
    struct stat info;
    return connection->owner && fstat(connection->socket, &info) == 0 && S_ISSOCK(info.st_mode) &&
           info.st_ino == connection->inode;
}

bool kjit_connection_is_open(const struct connection *connection) {
    return connection->owner == getpid() && holds_socket(connection);
}

void kjit_connection_drop(struct connection *connection) {
    if (holds_socket(connection)) close(connection->socket);
    *connection = (struct connection){0};
}

void kjit_connection_close(struct connection *connection) {
    if (kjit_connection_is_open(connection)) {
        shutdown(connection->socket, SHUT_WR);
        bool ended = kjit_socket_ready(connection->socket, POLLIN, END_MS);
        // A server that was killed has not cleaned up.
        if (ended) kjit_scratch_remove_owned(connection->scratch_owner);
        if (ended && connection->child) waitpid(connection->child, NULL, 0);
    }
    kjit_connection_drop(connection);
}
