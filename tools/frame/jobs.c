#include "frame/jobs.h"

#include "frame/child.h"
#include "frame/memory.h"

#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <string.h>
#include <unistd.h>

struct job {
    pid_t process;
    json_t *result;
    const char *trouble;
};

struct pool {
    struct arena *arena;
    const struct jobs *jobs;
    struct job *all;
    size_t started, ended, finished;
    struct pollfd *pipes; // One for each running job, which sends its result down it.
    size_t *indexes;      // Of the same jobs.
    size_t running;
    bool shows_progress;
};

size_t kjit_core_count(void) {
    cpu_set_t cores;
    long count =
        sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : sysconf(_SC_NPROCESSORS_ONLN);
    return count > 1 ? (size_t)count : 1;
}

static _Noreturn void work(const struct pool *pool, int fd) {
    for (size_t i = 0; i < pool->running; i++) close(pool->pipes[i].fd);
    // Whatever a vendor's library prints stays out of the command's output.
    dup2(STDERR_FILENO, STDOUT_FILENO);
    json_t *result = pool->jobs->work(pool->jobs->context, pool->started);
    FILE *out = fdopen(fd, "w");
    bool sent = out && json_dumpf(result, out, JSON_COMPACT) == 0 && fclose(out) == 0;
    json_decref(result);
    exit(!sent);
}

// Gives 0, or the system's error.
static int start(struct pool *pool) {
    int fd;
    pid_t process = kjit_child_start(&fd);
    if (process < 0) return errno;
    if (process == 0) work(pool, fd);
    pool->pipes[pool->running] = (struct pollfd){.fd = fd, .events = POLLIN};
    pool->indexes[pool->running++] = pool->started;
    pool->all[pool->started++].process = process;
    return 0;
}

static void start_more(struct pool *pool) {
    while (pool->started < pool->jobs->count && pool->running < pool->jobs->at_once) {
        int error = start(pool);
        // At the limit on processes or files, the end of a job makes room.
        if (error && pool->running) return;
        if (!error) continue;
        pool->all[pool->started++].trouble =
            kjit_text(pool->arena, "cannot start a process: %s", strerror(error));
        pool->ended++;
    }
}

static void collect(struct pool *pool, size_t slot) {
    struct job *job = &pool->all[pool->indexes[slot]];
    FILE *in = fdopen(pool->pipes[slot].fd, "r");
    kjit_need_memory(in);
    json_t *result = json_loadf(in, 0, NULL);
    fclose(in);
    job->trouble = kjit_child_wait(pool->arena, job->process);
    if (!job->trouble && !result) job->trouble = "its process ended early";
    if (!job->trouble) job->result = json_incref(result);
    json_decref(result);
    pool->pipes[slot] = pool->pipes[--pool->running];
    pool->indexes[slot] = pool->indexes[pool->running];
    pool->ended++;
}

static void wait_for_some(struct pool *pool) {
    // The cursor goes back to the start, so that a job's own message covers the count.
    if (pool->shows_progress) fprintf(stderr, "[%zu/%zu]\r", pool->ended, pool->jobs->count);
    while (poll(pool->pipes, pool->running, -1) < 0) kjit_need_memory(errno == EINTR);
    if (pool->shows_progress) fputs("\033[K", stderr);
    for (size_t slot = pool->running; slot--;)
        if (pool->pipes[slot].revents) collect(pool, slot);
}

static void finish_in_order(struct pool *pool) {
    for (; pool->finished < pool->started; pool->finished++) {
        struct job *job = &pool->all[pool->finished];
        if (!job->result && !job->trouble) break;
        pool->jobs->finish(pool->jobs->context, pool->finished, job->result, job->trouble);
        json_decref(job->result);
    }
    fflush(stdout);
}

void kjit_jobs_run(struct arena *arena, const struct jobs *jobs) {
    const char *terminal = getenv("TERM");
    struct pool pool = {
        .arena = arena,
        .jobs = jobs,
        .all = kjit_new(arena, jobs->count, sizeof *pool.all),
        .pipes = kjit_new(arena, jobs->count, sizeof *pool.pipes),
        .indexes = kjit_new(arena, jobs->count, sizeof *pool.indexes),
        .shows_progress =
            jobs->progress && isatty(STDERR_FILENO) && terminal && strcmp(terminal, "dumb") != 0,
    };
    while (pool.finished < jobs->count) {
        start_more(&pool);
        if (pool.running) wait_for_some(&pool);
        finish_in_order(&pool);
    }
}
