#include "testing/supervise.h"

#include "frame/child.h"
#include "frame/command.h"

#include <errno.h>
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
    for (;;) {
        enum event_kind kind;
        const char *text;
        enum hearing hearing =
            kjit_child_hear(watch->results->arena, watch->events,
                            watch->test ? watch->plan->timeout_seconds : -1, &kind, sizeof kind, &text);
        *timed_out = hearing == CHILD_SILENT;
        if (hearing != HEARD) return KJIT_OK;
        TRY(handle(watch, kind, text));
    }
}

static _Noreturn void work(const struct watch *watch) {
    struct test_plan plan = *watch->plan;
    // The first worker has said why it took the emulator.
    if (watch->results->device && plan.device.kind == KJIT_DEVICE_AUTO) plan.device.log = KJIT_LOG_OFF;
    kjit_test_work(&plan, watch->path, watch->done, watch->events);
    exit(0);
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
