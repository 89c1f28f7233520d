// Follows which configuration the worker is running. If the worker is late, the next one starts by recording
// that configuration as failed. If it dies, the next one tries it once more, since a signal may have come
// from anywhere.
#include "tuning/supervise.h"

#include "base/base.h"
#include "frame/child.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

// How a worker's run went.
struct worker_run {
    uint64_t running, last_run;
    struct tune_event last;
    const char *text;
    enum receive_result ending;
};

static void listen_to(int events, int timeout_seconds, struct tune_results *results, struct worker_run *run) {
    struct tune_event event;
    const char *text;
    while ((run->ending =
                kjit_child_receive(results->arena, events, run->running == NO_CONFIG ? -1 : timeout_seconds,
                                   &event, sizeof event, &text)) == HEARD) {
        run->last = event;
        run->text = text;
        if (event.kind == TUNE_RESULT) kjit_tune_record(results, &event, text);
        if (event.kind == TUNE_RUNNING && (run->running = event.config) != NO_CONFIG)
            run->last_run = event.config;
        if (event.kind != TUNE_DEVICE || results->device) continue;
        results->device = text;
        results->is_timed = event.is_timed;
        if (!results->is_json) printf("device: %s\n", text);
        fflush(stdout);
    }
}

// Sets `resume->blame` where the worker has died, or has been stopped.
static kjit_status run_worker(const struct tune_plan *plan, struct resume_state *resume,
                              struct tune_results *results, struct worker_run *run) {
    int events;
    pid_t worker = kjit_child_start(&events);
    if (worker < 0)
        return FAIL(KJIT_ERROR_RESOURCES, "cannot start a process for the search: %s", strerror(errno));
    if (worker == 0) {
        dup2(STDERR_FILENO, STDOUT_FILENO); // What kernels print is no result.
        kjit_tune_work(plan, *resume, events);
        exit(0);
    }
    listen_to(events, plan->tests.timeout_seconds, results, run);
    if (run->ending == CHILD_SILENT) kill(worker, SIGKILL);
    close(events);
    const char *ending = kjit_child_wait(results->arena, worker);
    if (run->ending == CHILD_SILENT)
        ending =
            kjit_text(results->arena, "it did not end within %d s (--timeout)", plan->tests.timeout_seconds);
    resume->blamed = run->running;
    resume->blame = run->last.kind >= TUNE_WINNER ? NULL : ending ? ending : "its process ended early";
    return KJIT_OK;
}

static bool has(const config_vector *configs, uint64_t config) {
    for (size_t i = 0; i < configs->count; i++)
        if (configs->items[i] == config) return true;
    return false;
}

static kjit_status run_workers(struct tune_plan *plan, struct resume_state resume,
                               struct tune_results *results) {
    config_vector fatal = {0}, pardoned = {0};
    int64_t began = kjit_now_ns();
    for (double seconds = plan->desc.seconds;;) {
        struct worker_run run = {NO_CONFIG, NO_CONFIG, .text = ""};
        TRY(run_worker(plan, &resume, results, &run));
        if (run.last.kind == TUNE_WINNER) results->winner = run.last.config;
        if (run.last.kind == TUNE_WINNER) return KJIT_OK;
        // Where no new configuration is to blame, another worker would do no better.
        bool goes_on = resume.blame ? run.running != NO_CONFIG
                                    : run.last.kind == TUNE_FAULT && run.last_run != NO_CONFIG;
        if (!goes_on || has(&fatal, run.last_run))
            return FAIL(KJIT_ERROR_UNAVAILABLE, "%s%s", resume.blame ? "the search stopped: " : "",
                        resume.blame ? resume.blame : run.text);
        bool is_pardoned = resume.blame && run.ending == CHILD_GONE && !has(&pardoned, run.last_run);
        config_vector *list = is_pardoned ? &pardoned : &fatal;
        APPEND(results->arena, list, run.last_run);
        if (is_pardoned) resume.blame = NULL;
        if (seconds > 0) plan->desc.seconds = fmax(seconds - (double)(kjit_now_ns() - began) * 1e-9, 1e-9);
        // The first worker has said why it took the emulator.
        if (plan->tests.device.kind == KJIT_DEVICE_AUTO) plan->tests.device.log = KJIT_LOG_OFF;
    }
}

kjit_status kjit_tune_supervise(struct tune_plan plan, struct tune_results *results) {
    int journal = memfd_create("kjit-tune", MFD_CLOEXEC);
    if (journal >= 0) fcntl(journal, F_SETFL, O_APPEND);
    kjit_status status = run_workers(&plan, (struct resume_state){.journal = journal}, results);
    if (journal >= 0) close(journal);
    kjit_tune_results_end(results);
    return status;
}
