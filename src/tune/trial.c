// Tries one configuration: loads it, says in the journal that it is about to run, runs it, and records what
// came of that. Only a fault, or an error that is not the configuration's, ends the search.
#include "base/os/waiting.h"
#include "tune/search.h"
#include "tune/timing.h"

#include <kjit/specialize.h>

#include <math.h>

kjit_status kjit_candidate_make(struct arena *arena, struct search_space *space, uint64_t config,
                                kjit_module *module, struct candidate *out) {
    kjit_trial *shown = &out->trial.shown;
    kjit_trial_set(&out->trial, space, config);
    out->own = NULL;
    shown->module = module;
    const char *kernel = space->kernel && module ? kjit_config_kernel(arena, space, config) : "";
    if (!(shown->label = kjit_config_label(arena, space, config)) || !kernel) return FAIL_NO_MEMORY();
    return space->kernel && module ? kjit_module_kernel(module, kernel, &shown->kernel) : KJIT_OK;
}

void kjit_candidate_drop(struct tune_search *search, struct candidate *candidate) {
    if (candidate->own) CLEAN_UP(search->harness.drop(search->harness.self, candidate));
    kjit_module_unload(candidate->trial.shown.module);
    candidate->trial.shown.module = NULL;
    candidate->own = NULL;
}

static double best_cost(const struct tune_search *search, size_t *done) {
    double best = NAN;
    for (size_t i = 0; i < search->history.known.count; i++) {
        const struct journal_record *result = search->history.known.items[i]->result;
        if (result && result->outcome == KJIT_OUTCOME_OK) best = fmin(best, result->cost);
        *done += result &&
                 (search->is_exhaustive || kjit_digest_equal(result->space, search->history.stamp.space));
    }
    return best;
}

kjit_status kjit_trial_record(struct tune_search *search, struct journal_record result) {
    struct candidate candidate;
    TRY(kjit_history_add(&search->history, result));
    const struct journal_record *kept = kjit_history_find(&search->history, result.config)->result;
    if (!search->harness.tell || result.is_finalist) return KJIT_OK;
    TRY(kjit_candidate_make(&search->arena, &search->space, result.config, NULL, &candidate));
    candidate.trial.shown.cost = kept->cost;
    kjit_tune_progress progress = {&candidate.trial.shown, kept->outcome, kept->reason,
                                   .count = search->allowed.count < search->tries ? search->allowed.count
                                                                                  : search->tries};
    progress.best_cost = best_cost(search, &progress.done);
    if (progress.done > progress.count) progress.count = progress.done;
    search->harness.tell(search->harness.self, kept, &progress);
    return kjit_space_check_use(&search->space);
}

// The last error says why.
static kjit_status record_failure(struct tune_search *search, struct journal_record *result,
                                  kjit_status status, enum failure_kind failure) {
    if (!search->first_failure) search->first_failure = status;
    if (result->outcome != KJIT_OUTCOME_WRONG) result->outcome = KJIT_OUTCOME_FAILED;
    result->failure = failure;
    result->cost = NAN;
    result->is_finalist = result->is_confirmed = false;
    if (!(result->reason = kjit_arena_string(&search->arena, kjit_last_error()))) return FAIL_NO_MEMORY();
    if (failure == FAILURE_BUILD && kjit_history_note_failed_build(&search->history, result) != KJIT_OK)
        result->failure = FAILURE_PASSING;
    return kjit_trial_record(search, *result);
}

// A compile that ran past its time limit may have met a busy machine. After the second time it waits for a
// higher limit, so that not every call spends that time.
static kjit_status record_failed_load(struct tune_search *search, struct journal_record *result,
                                      kjit_status status) {
    const struct known *known = kjit_history_find(&search->history, result->config);
    enum failure_kind failure = status == KJIT_ERROR_COMPILE ? FAILURE_BUILD : kjit_failure_kind(status);
    if (failure == FAILURE_RUN) failure = status == KJIT_ERROR_RESOURCES ? FAILURE_PASSING : FAILURE_CALLER;
    if (status == KJIT_ERROR_TIMEOUT)
        result->time_limit_ms = (uint64_t)search->history.base.limits.timeout_ms;
    if (result->time_limit_ms && known && known->latest &&
        known->latest->time_limit_ms >= result->time_limit_ms)
        failure = FAILURE_BUILD;
    return record_failure(search, result, status, failure);
}

kjit_status kjit_trial_status(const struct tune_search *search, const struct journal_record *failure) {
    if (failure->time_limit_ms) return KJIT_ERROR_TIMEOUT;
    if (failure->failure == FAILURE_BUILD) return KJIT_ERROR_COMPILE;
    bool is_of_this_run = failure->failure == FAILURE_CALLER || failure->failure == FAILURE_PASSING;
    return is_of_this_run && search->first_failure ? search->first_failure : KJIT_ERROR_ARGUMENT;
}

static kjit_status record_fault(struct tune_search *search, const struct candidate *candidate,
                                struct journal_record *result) {
    TRY(record_failure(search, result, KJIT_ERROR_CONTEXT_LOST, FAILURE_FAULT));
    return FAIL(KJIT_ERROR_CONTEXT_LOST, "%s faulted%s: %s", candidate->trial.shown.label,
                search->history.journal.fd < 0 ? "" : ", and the next run will pass over it", result->reason);
}

static void announce(const struct tune_search *search, uint64_t config) {
    if (search->harness.running) search->harness.running(search->harness.self, config);
}

// The one that ran `last` may have changed the inputs. `result` is its own, and takes the blame for a fault.
static kjit_status check_reference(struct tune_search *search, const struct candidate *last,
                                   struct journal_record *result) {
    const char *suspect = last == &search->reference ? NULL : last->trial.shown.label;
    struct journal_record again = {.config = search->reference_config};
    if (!search->reference.trial.shown.module) return KJIT_OK;
    kjit_status status = search->harness.run(search->harness.self, &search->reference, RUN_AGAIN, &again);
    if (status == KJIT_ERROR_CONTEXT_LOST) return record_fault(search, last, result);
    TRY(status);
    if (again.outcome == KJIT_OUTCOME_OK) return KJIT_OK;
    if (again.outcome == KJIT_OUTCOME_FAILED)
        return FAIL(again.failure == FAILURE_PASSING ? KJIT_ERROR_UNAVAILABLE : KJIT_ERROR_ARGUMENT,
                    "the reference, %s, no longer runs: %s", search->reference.trial.shown.label,
                    kjit_last_error());
    return FAIL(KJIT_ERROR_ARGUMENT,
                "the reference, %s, no longer gives its own result%s%s: %s. List all that the launch changes "
                "in .buffers, or raise the tolerance",
                search->reference.trial.shown.label, suspect ? " after " : "", suspect ? suspect : "",
                kjit_last_error());
}

static kjit_status run_once(struct tune_search *search, struct candidate *candidate, enum run_kind kind,
                            struct journal_record *result) {
    announce(search, result->config);
    kjit_status status = search->harness.run(search->harness.self, candidate, kind, result);
    announce(search, NO_CONFIG);
    TRY(kjit_space_check_use(&search->space));
    if (status == KJIT_ERROR_CONTEXT_LOST) return record_fault(search, candidate, result);
    if (status != KJIT_OK)
        return FAIL(status, "%s%s: %s", kind == RUN_REFERENCE ? "the reference, " : "",
                    candidate->trial.shown.label, kjit_last_error());
    if (result->outcome == KJIT_OUTCOME_OK) {
        if (kind == RUN_REFERENCE) search->history.reference_state = result->state;
        result->is_confirmed |= kind != RUN_FIRST;
        return kind == RUN_REFERENCE ? check_reference(search, candidate, result) : KJIT_OK;
    }
    const char *reason = kjit_arena_format(&search->arena, "%s%s",
                                           kind == RUN_AGAIN ? "on a later launch, " : "", kjit_last_error());
    if (!reason) return FAIL_NO_MEMORY();
    if (result->outcome == KJIT_OUTCOME_WRONG) TRY(check_reference(search, candidate, result));
    kjit_set_error("%s", reason);
    return record_failure(search, result,
                          result->failure == FAILURE_PASSING ? KJIT_ERROR_UNAVAILABLE : KJIT_ERROR_ARGUMENT,
                          result->failure ? result->failure : FAILURE_RUN);
}

kjit_status kjit_trial_confirm(struct tune_search *search, struct candidate *candidate,
                               struct journal_record *result) {
    return search->harness.runs_again ? run_once(search, candidate, RUN_AGAIN, result) : KJIT_OK;
}

static kjit_status load(struct tune_search *search, struct pending_build build, struct candidate *candidate) {
    kjit_module *module;
    candidate->trial.shown.module = NULL;
    candidate->own = NULL;
    TRY(build.task ? kjit_task_module(build.task, 0, &module)
                   : kjit_history_load(&search->history, build.config, &module));
    TRY(kjit_candidate_make(&search->arena, &search->space, build.config, module, candidate));
    // Else its code could change between its check and the end of its timing.
    return kjit_module_specialize(module, KJIT_OFF);
}

static kjit_status begin_and_run(struct tune_search *search, struct candidate *candidate, bool is_reference,
                                 struct journal_record *result) {
    struct history *history = &search->history;
    const struct known *known = kjit_history_find(history, result->config);
    if (!search->has_begun) TRY(search->harness.begin(search->harness.self));
    search->has_begun = true;
    // One that has run before is not blamed for a death.
    if (!known || !known->result)
        TRY(kjit_history_add(history, kjit_history_draft(history, RECORD_STARTED, result->config,
                                                         candidate->trial.shown.module)));
    return run_once(search, candidate, is_reference ? RUN_REFERENCE : RUN_FIRST, result);
}

kjit_status kjit_trial_check(struct tune_search *search, struct pending_build build, bool is_reference,
                             struct candidate *candidate, struct journal_record *result) {
    kjit_status status = load(search, build, candidate);
    *result =
        kjit_history_draft(&search->history, RECORD_RESULT, build.config, candidate->trial.shown.module);
    kjit_search_take_gpu(search);
    if (status == KJIT_OK)
        status = begin_and_run(search, candidate, is_reference, result);
    else if (status != KJIT_ERROR_CONTEXT_LOST && status != KJIT_ERROR_CANCELLED)
        status = record_failed_load(search, result, status);
    if (status != KJIT_OK || result->outcome != KJIT_OUTCOME_OK) kjit_candidate_drop(search, candidate);
    return status;
}

kjit_status kjit_trial_time(struct tune_search *search, struct candidate *candidate,
                            struct journal_record *result, double *seconds) {
    announce(search, result->config);
    kjit_status status = search->harness.time(search->harness.self, candidate, seconds);
    announce(search, NO_CONFIG);
    if (status == KJIT_OK || status == KJIT_ERROR_CANCELLED) return status;
    return status == KJIT_ERROR_CONTEXT_LOST
               ? record_fault(search, candidate, result)
               : record_failure(search, result, status, kjit_failure_kind(status));
}

kjit_status kjit_trial_measure(struct tune_search *search, struct candidate *candidate,
                               struct journal_record *result) {
    // An idle GPU takes about this long to raise its clock.
    const double warm_up_seconds = 0.05;
    struct samples samples = {0};
    double best = best_cost(search, &(size_t){0}), seconds;
    for (int64_t end = kjit_now_ns() + (int64_t)(warm_up_seconds * 1e9);
         search->harness.is_timed && !search->is_warm && kjit_now_ns() < end;) {
        TRY(kjit_trial_time(search, candidate, result, &seconds));
        if (result->outcome != KJIT_OUTCOME_OK) return KJIT_OK;
    }
    search->is_warm = true;
    while (search->harness.is_timed && !kjit_samples_suffice(&samples, best)) {
        TRY(kjit_trial_time(search, candidate, result, &seconds));
        if (result->outcome != KJIT_OUTCOME_OK) return KJIT_OK;
        kjit_samples_add(&samples, seconds);
    }
    if (samples.count) result->cost = kjit_samples_median(&samples);
    // One that does not lead is spared this, and gets it if it comes to the final.
    bool is_behind = search->harness.is_timed && result->cost > best;
    if (!result->is_confirmed && !is_behind) TRY(kjit_trial_confirm(search, candidate, result));
    return result->outcome == KJIT_OUTCOME_OK ? kjit_trial_record(search, *result) : KJIT_OK;
}
