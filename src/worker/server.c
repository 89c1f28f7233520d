// The server is one loop with no threads. It starts jobs in the order that they came, as slots allow, and
// ends a worker whose job is late or no longer wanted. Whatever ends a worker, the server reaps all that it
// started and removes its temporary folders before the application hears of it.
#include "worker/server.h"

#include "base/os/scratch.h"
#include "base/os/waiting.h"
#include "worker/protocol.h"
#include "worker/slots.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    WORKER_IDLE_MS = 2000,
    SERVER_IDLE_MS = 5000,
    // A worker that has grown to this is kept only for a job that is waiting, since it holds no memory slot.
    LARGE_MIB = 200,
    HUGE_MIB = 1024, // And this not at all: NVRTC leaks.
    // An application with no job running waits this long at the head of the line for a core, and this long
    // for anything. Whoever holds the slots may be stopped.
    CORE_WAIT_MS = 5000,
    LONGEST_WAIT_MS = 600000,
    HEAD_CHECK_MS = 2,
    LINE_CHECK_MS = 10,
    LIMITS_AGE_MS = 1000,
};

struct job {
    struct job *next;
    int channel;
    struct job_limits limits;
    int64_t since_ms; // When it came, and then when it started.
    struct slots slots;
};

struct worker {
    struct worker *next;
    pid_t pid;
    int socket;
    struct job *job; // NULL while idle.
    int64_t idle_until_ms;
    char output[1024]; // The start of what it has printed during this job.
};

static struct {
    const struct service *service;
    const char *scratch_owner;
    struct job *waiting;
    struct worker *workers;
    size_t running;
    bool retired, ending;
    struct slot_line line;
    struct limits limits;
    int64_t limits_until_ms, idle_until_ms;
    struct packet packet;
} server;

// `why` is NULL for a job that has its answer, or that nobody waits for.
static void end_job(struct job *job, kjit_status status, const char *why) {
    char text[2048];
    snprintf(text, sizeof text, "%c%s", (char)status, why ? why : "");
    if (why) kjit_packet_send(job->channel, PACKET_FAILED, (struct bytes){text, strlen(text)}, -1);
    kjit_slots_release(&job->slots);
    close(job->channel);
    free(job);
    server.idle_until_ms = kjit_now_ms() + SERVER_IDLE_MS;
}

// Gives the status with which it ended.
static int kill_group(pid_t leader) {
    int ending = 0, status;
    kill(-leader, SIGKILL);
    for (pid_t ended; (ended = waitpid(-leader, &status, 0)) > 0 || errno == EINTR;)
        if (ended == leader) ending = status;
    return ending;
}

static void report_death(const struct worker *worker, int ending) {
    char why[sizeof worker->output + 256];
    int signal = WIFSIGNALED(ending) ? WTERMSIG(ending) : 0;
    bool ran_out_of_memory =
        strcasestr(worker->output, "out of memory") || strstr(worker->output, "bad_alloc");
    const char *how = ran_out_of_memory   ? "ran out of memory"
                      : signal == SIGKILL ? "was killed, perhaps for want of memory"
                      : signal == SIGSEGV ? "crashed, perhaps on source that is nested too deeply"
                                          : "ended early";
    snprintf(why, sizeof why, "the compiler %s (%s)%s%s", how, signal ? strsignal(signal) : "it exited",
             *worker->output ? ":\n" : "", worker->output);
    // These come from outside, and say nothing of the source.
    bool was_stopped = signal == SIGTERM || signal == SIGINT || signal == SIGHUP || signal == SIGXCPU;
    kjit_status status = ran_out_of_memory || signal == SIGKILL ? KJIT_ERROR_OUT_OF_MEMORY
                         : was_stopped                          ? KJIT_ERROR_UNAVAILABLE
                                                                : KJIT_ERROR_COMPILE;
    end_job(worker->job, status, why);
}

enum ending { UNWANTED, LATE, DIED };

static void end_worker(struct worker *worker, enum ending reason) {
    struct worker **link = &server.workers;
    while (*link != worker) link = &(*link)->next;
    *link = worker->next;
    int ending = kill_group(worker->pid);
    close(worker->socket);
    if (worker->job) {
        char why[256];
        snprintf(why, sizeof why,
                 "the compiler was stopped after %g s; if the source needs longer, raise "
                 "KJIT_COMPILE_TIMEOUT or .compile_timeout",
                 (double)worker->job->limits.timeout_ms / 1000);
        kjit_scratch_remove_workers(server.scratch_owner, worker->pid);
        server.running--;
        if (reason == DIED)
            report_death(worker, ending);
        else
            end_job(worker->job, KJIT_ERROR_TIMEOUT, reason == LATE ? why : NULL);
    }
    free(worker);
}

// NULL leaves errno.
static struct worker *fork_worker(void) {
    int ends[2];
    pid_t self = getpid();
    struct worker *worker = calloc(1, sizeof *worker);
    if (!worker || !kjit_socket_pair(ends)) {
        free(worker);
        return NULL;
    }
    pid_t child = fork();
    if (child == 0) kjit_worker_run(server.service, ends[1], self, server.scratch_owner);
    close(ends[1]);
    if (child < 0) {
        close(ends[0]);
        free(worker);
        return NULL;
    }
    setpgid(child, child); // As the child does, so that the group is there whichever runs first.
    *worker = (struct worker){.next = server.workers, .pid = child, .socket = ends[0]};
    return server.workers = worker;
}

// Gives a worker that has been handed the job, or NULL.
static struct worker *hand_over(const struct job *job) {
    for (struct worker *worker = server.workers; worker; worker = worker->next)
        if (!worker->job && kjit_packet_send(worker->socket, PACKET_JOB, (struct bytes){0}, job->channel))
            return worker;
    struct worker *worker = fork_worker();
    if (worker) kjit_packet_send(worker->socket, PACKET_JOB, (struct bytes){0}, job->channel);
    return worker;
}

// False if the first job that waits has to go on waiting. `*retry_ms` is set if no event will say when.
static bool start_next(int64_t now, int *retry_ms) {
    struct job *job = server.waiting;
    if (now >= server.limits_until_ms) {
        server.limits = kjit_limits_read("");
        server.limits_until_ms = now + LIMITS_AGE_MS;
    }
    size_t cores = kjit_limits_cores(&server.limits);
    if (server.running >= (job->limits.jobs ? job->limits.jobs : cores)) return false;
    bool has_waited_too_long =
        !server.running && server.line.at_head && now - server.line.since_ms > CORE_WAIT_MS;
    bool needs_core = job->limits.jobs <= cores && !has_waited_too_long;
    if (!kjit_slots_take(&server.line, &server.limits, needs_core, &job->slots) &&
        (server.running || now - job->since_ms < LONGEST_WAIT_MS)) {
        *retry_ms = server.line.at_head ? HEAD_CHECK_MS : LINE_CHECK_MS;
        return false;
    }
    struct worker *worker = hand_over(job);
    // At the limit on processes, the end of a job makes room.
    if (!worker && server.running) {
        kjit_slots_release(&job->slots);
        return false;
    }
    server.waiting = job->next;
    if (!worker) {
        end_job(job, errno == ENOMEM ? KJIT_ERROR_OUT_OF_MEMORY : KJIT_ERROR_UNSUPPORTED,
                "cannot start a worker process");
        return true;
    }
    job->since_ms = now;
    worker->job = job;
    *worker->output = '\0';
    server.running++;
    return true;
}

static void hear_application(void) {
    struct packet *packet = &server.packet;
    if (!kjit_packet_receive(STDIN_FILENO, packet)) {
        server.ending = errno != EAGAIN;
        return;
    }
    server.retired = packet->kind == PACKET_RETIRE;
    if (packet->fd < 0) return;
    struct job *job = malloc(sizeof *job), **last = &server.waiting;
    if (!job) {
        close(packet->fd);
        return;
    }
    *job = (struct job){.channel = packet->fd, .since_ms = kjit_now_ms(), .slots = NO_SLOTS};
    memcpy(&job->limits, packet->body, sizeof job->limits);
    while (*last) last = &(*last)->next;
    *last = job;
}

static void hear_worker(struct worker *worker) {
    struct packet *packet = &server.packet;
    if (!kjit_packet_receive(worker->socket, packet)) {
        if (errno != EAGAIN && kjit_socket_ready(worker->socket, POLLRDHUP, 0)) end_worker(worker, DIED);
    } else if (packet->kind != PACKET_DONE || !worker->job) {
        size_t size = strlen(worker->output);
        snprintf(worker->output + size, sizeof worker->output - size, "%c%.1000s", packet->kind,
                 packet->body);
    } else {
        uint32_t mebibytes;
        memcpy(&mebibytes, packet->body, sizeof mebibytes);
        end_job(worker->job, KJIT_OK, NULL);
        worker->job = NULL;
        worker->idle_until_ms = kjit_now_ms() + (mebibytes < LARGE_MIB ? WORKER_IDLE_MS : 0);
        server.running--;
        if (mebibytes >= HUGE_MIB) end_worker(worker, UNWANTED);
    }
}

// Lowers `*wait_ms`, where -1 is for ever. True if `due` has come.
static bool is_due(int64_t due, int64_t now, int *wait_ms) {
    int left = due - now > INT32_MAX ? INT32_MAX : (int)(due - now);
    if (due > now && (*wait_ms < 0 || left < *wait_ms)) *wait_ms = left;
    return due <= now;
}

// Does all that is due, and gives the time until more will be.
static int keep_time(void) {
    int64_t now = kjit_now_ms();
    int wait_ms = -1;
    while (server.waiting && start_next(now, &wait_ms)) continue;
    if (wait_ms < 0) kjit_slot_line_leave(&server.line);
    for (struct worker *worker = server.workers, *next; worker; worker = next) {
        const struct job *job = worker->job;
        next = worker->next;
        if (job ? !job->limits.timeout_ms || !is_due(job->since_ms + job->limits.timeout_ms, now, &wait_ms)
                : !is_due(worker->idle_until_ms, now, &wait_ms))
            continue;
        end_worker(worker, LATE);
        wait_ms = 0;
    }
    // The shared folder holds precompiled headers that only this server's workers can use.
    if (!server.waiting && !server.running)
        server.ending |= server.retired || (is_due(server.idle_until_ms, now, &wait_ms) &&
                                            !kjit_scratch_has_shared(server.scratch_owner));
    return wait_ms;
}

typedef VECTOR(struct pollfd) watch_list;

static bool list_sockets(struct arena *arena, watch_list *list) {
    bool ok = PUSH(arena, list, (struct pollfd){server.retired ? -1 : STDIN_FILENO, POLLIN, 0});
    for (const struct job *job = server.waiting; ok && job; job = job->next)
        ok = PUSH(arena, list, (struct pollfd){job->channel, POLLRDHUP, 0});
    for (const struct worker *worker = server.workers; ok && worker; worker = worker->next)
        ok = PUSH(arena, list, (struct pollfd){worker->socket, POLLIN, 0}) &&
             PUSH(arena, list, (struct pollfd){worker->job ? worker->job->channel : -1, POLLRDHUP, 0});
    return ok;
}

// `event` is in the order of list_sockets.
static void take_events(const struct pollfd *event) {
    bool application_has_data = event++->revents;
    for (struct job **link = &server.waiting, *job; (job = *link);) {
        if (!event++->revents) {
            link = &job->next;
            continue;
        }
        *link = job->next;
        end_job(job, KJIT_OK, NULL);
    }
    for (struct worker *worker = server.workers, *next; worker; worker = next, event += 2) {
        next = worker->next;
        if (event[1].revents)
            end_worker(worker, UNWANTED);
        else if (event[0].revents)
            hear_worker(worker);
    }
    if (application_has_data) hear_application();
}

// The loop then sees the application end.
static void stop_listening(int signal) {
    (void)signal;
    shutdown(STDIN_FILENO, SHUT_RD);
}

void kjit_server_run(const struct service *service, const char *scratch_owner) {
    struct arena arena = {0};
    watch_list list = {0};
    server.service = service;
    server.scratch_owner = scratch_owner;
    server.idle_until_ms = kjit_now_ms() + SERVER_IDLE_MS;
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    signal(SIGTERM, stop_listening);
    for (int wait_ms = SERVER_IDLE_MS; !server.ending; wait_ms = server.ending ? 0 : keep_time()) {
        list.count = 0;
        if (!list_sockets(&arena, &list)) break;
        if (poll(list.items, list.count, wait_ms) > 0) take_events(list.items);
    }
    while (server.workers) end_worker(server.workers, UNWANTED);
    kjit_scratch_remove_owned(scratch_owner);
    close(STDIN_FILENO);
    kjit_arena_free(&arena);
}
