#include "testing/supervise.h"

#include "frame/child.h"
#include "frame/command.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

struct watch {
    const struct test_plan *plan;
    const char *path;
    struct test_results *results;
    size_t done;
    bool finished;

    // Of the worker that is running.
    int events;
    const char *test; // NULL between tests.
    double started;
};

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static void record(struct watch *watch, const char *failure) {
    kjit_test_record(watch->results, (struct test_result){watch->path, watch->test, failure,
                                                          watch->test ? now() - watch->started : 0});
    watch->done++;
    watch->test = NULL;
}

static bool read_all(int fd, void *data, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t got = read(fd, (char *)data + done, size - done);
        if (got <= 0) return false;
        done += (size_t)got;
    }
    return true;
}

static kjit_status handle(struct watch *watch, enum event_kind kind, const char *text) {
    switch (kind) {
    case EVENT_DEVICE:
        if (!watch->results->device) printf("device: %s\n", text);
        fflush(stdout);
        watch->results->device = text;
        break;
    case EVENT_NO_DEVICE: return FAIL(KJIT_ERROR_UNAVAILABLE, "%s", text);
    case EVENT_STARTED:
        watch->test = text;
        watch->started = now();
        break;
    case EVENT_PASSED: record(watch, NULL); break;
    case EVENT_FAILED: record(watch, text); break;
    case EVENT_FINISHED: watch->finished = true;
    }
    return KJIT_OK;
}

// Returns when the worker has gone, or has been silent for too long.
static kjit_status listen_to(struct watch *watch, bool *timed_out) {
    for (struct event event;;) {
        int wait_ms = watch->test ? watch->plan->timeout_seconds * 1000 : -1;
        *timed_out = poll(&(struct pollfd){.fd = watch->events, .events = POLLIN}, 1, wait_ms) == 0;
        if (*timed_out || !read_all(watch->events, &event, sizeof event)) return KJIT_OK;
        char *text = kjit_new(watch->results->arena, (size_t)event.text_size + 1, 1);
        if (!read_all(watch->events, text, event.text_size)) return KJIT_OK;
        TRY(handle(watch, event.kind, text));
    }
}

static _Noreturn void work(const struct watch *watch) {
    struct test_plan plan = *watch->plan;
    // The first worker has said why it took the emulator.
    if (watch->results->device && plan.device.kind == KJIT_DEVICE_AUTO) plan.device.log = KJIT_LOG_OFF;
    FILE *events = fdopen(watch->events, "w");
    if (events) kjit_test_work(&plan, watch->path, watch->done, events);
    exit(!events);
}

static kjit_status run_worker(struct watch *watch) {
    pid_t worker = kjit_child_start(&watch->events);
    if (worker < 0)
        return FAIL(KJIT_ERROR_RESOURCES, "cannot start a process for the tests: %s", strerror(errno));
    if (worker == 0) work(watch);

    size_t done_before = watch->done;
    bool timed_out;
    kjit_status status = listen_to(watch, &timed_out);
    if (timed_out || status != KJIT_OK) kill(worker, SIGKILL);
    close(watch->events);
    struct arena *arena = watch->results->arena;
    const char *ending = kjit_child_wait(arena, worker);
    TRY(status);
    if (!watch->test && (watch->finished || watch->done > done_before)) return KJIT_OK;

    // It ended in a test, or before the first: then another worker would do no better.
    watch->finished = !watch->test;
    if (timed_out)
        ending = kjit_text(arena, "it did not end within %d s (--timeout)", watch->plan->timeout_seconds);
    record(watch, ending ? ending : "its process ended early");
    return KJIT_OK;
}

kjit_status kjit_test_file(const struct test_plan *plan, const char *path, struct test_results *results) {
    struct watch watch = {.plan = plan, .path = path, .results = results};
    while (!watch.finished) TRY(run_worker(&watch));
    return KJIT_OK;
}
