// The harness's checked run is a run of the tests, which also records their launches. Its timed runs replay
// those.
#include "tuning/worker.h"

#include "frame/child.h"
#include "testing/execute.h"
#include "tune/search.h"

struct search_worker {
    const struct tune_plan *plan;
    int events;
    kjit_device *device;
    kjit_tune_desc desc;
    struct tune_search search;
    struct stopwatch stopwatch;
};

static void send(const struct search_worker *worker, struct tune_event event, const char *text) {
    kjit_child_send(worker->events, &event, sizeof event, text);
}

static kjit_status begin(void *self) {
    struct search_worker *worker = self;
    if (!worker->search.harness.is_timed) return KJIT_OK;
    return kjit_stopwatch_begin(worker->device, &worker->plan->tests.module,
                                worker->desc.flags & KJIT_TUNE_COLD_L2, &worker->stopwatch);
}

static kjit_status run_tests(struct search_worker *worker, const kjit_image *image, test_vector tests,
                             struct replay *replay) {
    double seconds;
    for (size_t i = 0; i < tests.count; i++) {
        kjit_status status = kjit_test_execute(worker->device, image, tests.items[i].symbol, replay);
        if (status != KJIT_OK) return FAIL(status, "%s: %s", tests.items[i].name, kjit_last_error());
    }
    for (size_t i = 0; i < replay->modules.count; i++)
        TRY(kjit_module_specialize(replay->modules.items[i], KJIT_OFF));
    if (!replay->has_expected && worker->search.harness.is_checked)
        return FAIL(
            KJIT_ERROR_ARGUMENT,
            "no expectation ran, so nothing shows that it is right; add a KJIT_EXPECT, or give --unchecked");
    if (!replay->steps.count)
        return FAIL(KJIT_ERROR_ARGUMENT, "its tests launch %s",
                    *replay->kernels
                        ? "no kernel that --kernel names"
                        : "nothing to time; use KJIT_LAUNCH, or give a test more than one thread");
    return worker->search.harness.is_timed ? kjit_replay_time(replay, &worker->stopwatch, &seconds) : KJIT_OK;
}

static kjit_status run(void *self, struct candidate *candidate, enum run_kind kind,
                       struct journal_record *result) {
    struct search_worker *worker = self;
    const kjit_image *image = kjit_module_image(candidate->trial.shown.module);
    struct replay *replay = candidate->own = kjit_new(&worker->search.arena, 1, sizeof *replay);
    (void)kind;
    *replay = (struct replay){.device = worker->device,
                              .kernels = worker->plan->kernels,
                              .checks_later_launch = worker->search.harness.is_checked};
    test_vector tests = kjit_tests_list(&replay->arena, image, worker->plan->tests.filters);
    if (!tests.count) return kjit_tests_fail_with_none(&worker->plan->tests);
    kjit_status status = run_tests(worker, image, tests, replay);
    if (status == KJIT_ERROR_CONTEXT_LOST) return status;
    result->outcome = status == KJIT_OK              ? KJIT_OUTCOME_OK
                      : status == EXPECTATION_FAILED ? KJIT_OUTCOME_WRONG
                                                     : KJIT_OUTCOME_FAILED;
    if (result->outcome == KJIT_OUTCOME_FAILED && kjit_failure_kind(status) == FAILURE_PASSING)
        result->failure = FAILURE_PASSING;
    result->is_confirmed = status == KJIT_OK;
    if (status == KJIT_OK && worker->search.harness.is_timed)
        result->footprint = kjit_replay_footprint(replay);
    return KJIT_OK;
}

static kjit_status time_once(void *self, struct candidate *candidate, double *seconds) {
    return kjit_replay_time(candidate->own, &((struct search_worker *)self)->stopwatch, seconds);
}

static void drop(void *self, struct candidate *candidate) {
    (void)self;
    (void)kjit_replay_free(candidate->own);
}

static void running(void *self, uint64_t config) {
    send(self, (struct tune_event){TUNE_RUNNING, .config = config}, "");
}

static void tell(void *self, const struct journal_record *result, const kjit_tune_progress *progress) {
    send(self,
         (struct tune_event){TUNE_RESULT, result->config, result->outcome, result->cost, result->is_finalist,
                             .footprint = result->footprint, .done = progress->done,
                             .count = progress->count},
         result->reason);
}

// All that chooses what is run and timed, beyond the module.
static const char *problem_of(struct arena *arena, const struct tune_plan *plan) {
    struct buffer text = {0};
    WRITE(&text, "kjit tune");
    for (const char *const *it = plan->tests.filters; *it; it++) WRITE(&text, "\n--filter %s", *it);
    for (const char *const *it = plan->kernels; *it; it++) WRITE(&text, "\n--kernel %s", *it);
    return kjit_text_take(arena, &text);
}

static kjit_status search(struct search_worker *worker, struct resume_state resume) {
    const struct tune_plan *plan = worker->plan;
    struct tune_search *search = &worker->search;
    bool is_timed = worker->device->context, is_checked = !(plan->desc.flags & KJIT_TUNE_UNCHECKED);
    send(worker, (struct tune_event){TUNE_DEVICE, .is_timed = is_timed},
         kjit_device_text(&search->arena, worker->device));
    worker->desc = plan->desc;
    worker->desc.problem = problem_of(&search->arena, plan);
    if (!is_timed && !plan->desc.tries) worker->desc.tries = INT64_MAX;
    search->harness = (struct harness){worker,
                                       {is_checked, (uint64_t)plan->tests.timeout_seconds},
                                       is_checked,
                                       .is_timed = is_timed,
                                       .begin = begin,
                                       .run = run,
                                       .time = time_once,
                                       .drop = drop,
                                       .running = running,
                                       .tell = tell};
    search->is_supervised = true;
    search->blamed = resume.blamed;
    search->blame = resume.blame;
    TRY(kjit_search_begin(search, worker->device, &plan->tests.module, &worker->desc));
    search->history.spare_file = resume.journal;
    return kjit_search_run(search);
}

void kjit_tune_work(const struct tune_plan *plan, struct resume_state resume, int events) {
    struct search_worker worker = {plan, events, .search.history.journal = NO_JOURNAL};
    result_vector results = {0};
    kjit_status status = kjit_device_open(&plan->tests.device, &worker.device);
    if (status == KJIT_OK) status = search(&worker, resume);
    const char *error = kjit_text(&worker.search.arena, "%s", kjit_last_error());
    // With those of earlier runs and other processes, and the finalists' figures.
    kjit_need_memory(status == KJIT_ERROR_CONTEXT_LOST ||
                     kjit_search_results(&worker.search, &results) == KJIT_OK);
    for (size_t i = 0; i < results.count; i++) tell(&worker, results.items[i], &(kjit_tune_progress){0});
    if (status == KJIT_OK)
        send(&worker, (struct tune_event){TUNE_WINNER, .config = worker.search.history.verdict->config}, "");
    else
        send(&worker,
             (struct tune_event){.kind = status == KJIT_ERROR_CONTEXT_LOST ? TUNE_FAULT : TUNE_ERROR}, error);
    kjit_stopwatch_end(&worker.stopwatch);
    kjit_search_end(&worker.search);
    kjit_device_close(worker.device);
}
