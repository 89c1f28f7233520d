// Polls the workers' pipes, with a deadline for each test. When a worker dies or is late, its test fails, and
// a new worker goes on from the next.
#include "testing/supervise.h"

#include "base/base.h"
#include "frame/child.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

enum { POLL_MS = 100 };

// One worker's share of a file's tests.
struct share {
    const struct module_source *source;
    size_t first;
    VECTOR(struct test_result) done;
    const char *profile;
    bool is_finished;

    // Of the worker that is running.
    pid_t worker; // 0 for none.
    int events;
    size_t done_before;
    bool has_all;     // It has said that no test is left.
    const char *test; // NULL between tests.
    int64_t started_ns;
};

struct supervisor {
    const struct test_plan *plan;
    struct test_results *results;
    struct share *shares;
    size_t count, step; // A file has `step` shares.
    size_t file, next;  // The first share of the file that is being reported, and its next test.
};

static double seconds_in_test(const struct share *share) {
    return share->test ? (double)(kjit_now_ns() - share->started_ns) * 1e-9 : 0;
}

static void record(struct supervisor *all, struct share *share, const char *failure) {
    APPEND(all->results->arena, &share->done,
           (struct test_result){share->source->path, share->test, failure, seconds_in_test(share)});
    share->test = NULL;
}

static void report(struct supervisor *all) {
    for (; all->file < all->count; all->file += all->step, all->next = 0) {
        size_t ended = 0;
        for (; ended < all->step; all->next++) {
            const struct share *share = &all->shares[all->file + all->next % all->step];
            bool has_result = all->next / all->step < share->done.count;
            if (!has_result && !share->is_finished) return;
            if (has_result) kjit_test_record(all->results, share->done.items[all->next / all->step]);
            ended = has_result ? 0 : ended + 1;
        }
        if (all->shares[all->file].profile) printf("\n%s\n", all->shares[all->file].profile);
    }
}

// Each worker names all the waivers, in order, before it counts any.
static void count_waived(struct test_results *results, struct test_event event, const char *name) {
    if (event.waiver == results->waivers.count)
        APPEND(results->arena, &results->waivers, (struct test_waiver){.name = name});
    results->waivers.items[event.waiver].matched += event.matched;
    results->waived += event.waived;
}

static kjit_status handle(struct supervisor *all, struct share *share, struct test_event event,
                          const char *text) {
    switch (event.kind) {
    case EVENT_DEVICE:
        if (!all->results->device) printf("device: %s\n", text);
        fflush(stdout);
        all->results->device = text;
        break;
    case EVENT_NO_DEVICE: return FAIL(KJIT_ERROR_UNAVAILABLE, "%s", text);
    case EVENT_STARTED:
        share->test = text;
        share->started_ns = kjit_now_ns();
        break;
    case EVENT_PASSED: record(all, share, NULL); break;
    case EVENT_FAILED: record(all, share, text); break;
    case EVENT_WAIVER: count_waived(all->results, event, text); break;
    case EVENT_PROFILE: share->profile = text; break;
    case EVENT_FINISHED: share->has_all = true;
    }
    return KJIT_OK;
}

static kjit_status start(struct supervisor *all, struct share *share) {
    struct test_plan plan = *all->plan;
    // The first worker has said why it took the emulator.
    if (all->results->device && plan.device.kind == KJIT_DEVICE_AUTO) plan.device.log = KJIT_LOG_OFF;
    share->done_before = share->done.count;
    pid_t worker = kjit_child_start(&share->events);
    if (worker < 0)
        return FAIL(KJIT_ERROR_RESOURCES, "cannot start a process for the tests: %s", strerror(errno));
    if ((share->worker = worker)) return KJIT_OK;
    kjit_test_work(&plan, share->source->path, share->first + share->done.count * all->step, all->step,
                   share->events);
    exit(0);
}

static void end(struct supervisor *all, struct share *share, bool timed_out) {
    if (timed_out) kill(share->worker, SIGKILL);
    close(share->events);
    const char *ending = kjit_child_wait(all->results->arena, share->worker);
    share->worker = 0;
    share->is_finished = share->has_all;
    if (!share->test && (share->has_all || share->done.count > share->done_before)) return;
    // It ended in a test, or before the first: then another worker would do no better.
    share->is_finished = !share->test;
    if (timed_out)
        ending = kjit_text(all->results->arena, "it did not end within %d s (--timeout)",
                           all->plan->timeout_seconds);
    record(all, share, ending ? ending : "its process ended early");
}

static kjit_status read_event(struct supervisor *all, struct share *share) {
    struct test_event event;
    const char *text;
    enum receive_result hearing =
        kjit_child_receive(all->results->arena, share->events, 0, &event, sizeof event, &text);
    if (hearing == HEARD) return handle(all, share, event, text);
    if (hearing == CHILD_GONE || seconds_in_test(share) > all->plan->timeout_seconds)
        end(all, share, hearing == CHILD_SILENT);
    return KJIT_OK;
}

static kjit_status run_all(struct supervisor *all, size_t jobs) {
    struct pollfd *pipes = kjit_new(all->results->arena, all->count + 1, sizeof *pipes);
    for (report(all); all->file < all->count; report(all)) {
        struct share *first = all->shares + all->file, *last = all->shares + all->count;
        size_t running = 0, listed = 0;
        for (struct share *it = first; it < last; it++) running += it->worker != 0;
        for (struct share *it = first; it < last; it++) {
            if (!it->worker && !it->is_finished && running < (all->results->device ? jobs : 1)) {
                TRY(start(all, it));
                running++;
            }
            if (it->worker) pipes[listed++] = (struct pollfd){.fd = it->events, .events = POLLIN};
        }
        poll(pipes, listed, POLL_MS);
        for (struct share *it = first; it < last; it++)
            if (it->worker) TRY(read_event(all, it));
    }
    return KJIT_OK;
}

kjit_status kjit_test_files(const struct test_plan *plan, source_vector sources, size_t jobs,
                            struct test_results *results) {
    // With many files, one worker for each keeps all the jobs busy.
    const size_t step = sources.count <= 2 ? jobs : (2 * jobs + sources.count - 1) / sources.count;
    struct supervisor all = {plan, results,
                             kjit_new(results->arena, sources.count * step + 1, sizeof *all.shares),
                             sources.count * step, .step = step};
    for (size_t i = 0; i < all.count; i++) {
        struct share *share = &all.shares[i];
        *share = (struct share){&sources.items[i / step], i % step,
                                .is_finished = sources.items[i / step].trouble != NULL};
        if (share->is_finished && !share->first) record(&all, share, share->source->trouble);
    }
    kjit_status status = run_all(&all, jobs);
    for (size_t i = 0; i < all.count; i++)
        if (all.shares[i].worker) end(&all, &all.shares[i], true);
    return status;
}
