// The loop: claim configurations ahead, start their builds, and try the oldest. Claims of processes that have
// died are settled first. choose.c says which is next, trial.c runs it, and final.c chooses the winner.
#include "tune/search.h"

#include "base/log.h"
#include "base/os/waiting.h"
#include "tune/relatives.h"
#include "worker/limits.h"

#include <math.h>

enum { DEFAULT_TRIES = 200, POLL_MS = 20 };

// The strategy chooses less well the more results it has to do without. It is the same on any machine, so
// that a seed means the same.
enum { STRATEGY_AHEAD = 8 };

// Where the first configuration does not run, this many after it are tried as the reference, and then others.
enum { REFERENCES_IN_ORDER = 16 };

kjit_status kjit_search_begin(struct tune_search *search, kjit_device *device, const kjit_module_desc *module,
                              const kjit_tune_desc *desc) {
    search->desc = desc;
    search->history =
        (struct history){&search->arena,
                         device,
                         module,
                         &search->space,
                         .journal = NO_JOURNAL,
                         .spare_file = -1,
                         .stamp = {.check = search->harness.check, .is_checked = search->harness.is_checked}};
    if (desc->tries < KJIT_NO_TRIES || !isgreaterequal(desc->seconds, 0))
        return FAIL(KJIT_ERROR_ARGUMENT, "the budget of tries or seconds is negative");
    search->tries = desc->tries > 0 ? (size_t)desc->tries : desc->seconds > 0 ? SIZE_MAX : DEFAULT_TRIES;
    search->deadline_ns =
        desc->seconds > 0 && desc->seconds < 1e9 ? kjit_now_ns() + (int64_t)(desc->seconds * 1e9) : INT64_MAX;
    TRY(kjit_space_make(&search->arena, desc, &search->space));
    search->reference_config = desc->reference ? kjit_space_find(&search->space, desc->reference) : NO_CONFIG;
    if (desc->reference && (search->reference_config == NO_CONFIG ||
                            !kjit_space_allows(&search->space, search->reference_config)))
        return FAIL(KJIT_ERROR_ARGUMENT,
                    ".reference must have one of each parameter's values, in their order, and be allowed");
    return kjit_history_begin(&search->history, desc);
}

static uint64_t lock_name(const struct tune_search *search, uint64_t config) {
    return kjit_history_config_id(&search->history, config).low + search->harness.check.low;
}

static uint64_t gpu_lock_name(const struct tune_search *search) {
    return kjit_hash(search->history.device->info.uuid, sizeof search->history.device->info.uuid);
}

void kjit_search_take_gpu(struct tune_search *search) {
    if (search->history.device->context)
        kjit_lock_take(search->history.journal.gpus, gpu_lock_name(search), PATIENCE_MS);
}

void kjit_search_leave_gpu(struct tune_search *search) {
    kjit_lock_drop(search->history.journal.gpus, gpu_lock_name(search));
}

// Ends a claim, with or without a result.
static kjit_status release(struct tune_search *search, struct pending_build build) {
    struct history *history = &search->history;
    struct known *known = kjit_history_find(history, build.config);
    kjit_status status =
        known && known->pending
            ? kjit_history_add(history, kjit_history_draft(history, RECORD_RELEASED, build.config, NULL))
            : KJIT_OK;
    if (known) known->is_mine = false;
    kjit_task_free(build.task);
    kjit_lock_drop(history->journal.fd, lock_name(search, build.config));
    return status;
}

static void release_all(struct tune_search *search) {
    for (size_t i = 0; i < search->ahead_count; i++) kjit_task_cancel(search->ahead[i].task);
    while (search->ahead_count) CLEAN_UP(release(search, search->ahead[--search->ahead_count]));
}

void kjit_search_end(struct tune_search *search) {
    release_all(search);
    kjit_candidate_drop(search, &search->reference);
    CLEAN_UP(kjit_history_end(&search->history));
    kjit_arena_free(&search->arena);
}

// One death may have been a Ctrl-C or a scheduler's doing, so it is only noted.
static kjit_status record_death(struct tune_search *search, const struct known *known,
                                struct journal_record death) {
    struct history *history = &search->history;
    death.kind = known->deaths ? RECORD_RESULT : RECORD_RELEASED;
    death.outcome = KJIT_OUTCOME_FAILED;
    death.failure = FAILURE_FAULT;
    death.reason = known->deaths ? "its process has twice ended while it ran" : "";
    const char *label = kjit_config_label(&search->arena, &search->space, known->config);
    if (!label) return FAIL_NO_MEMORY();
    if (known->deaths)
        kjit_log(history->base.log, KJIT_LOG_WARNING, "tuning %s passes over %s: %s",
                 history->base.recipe.name, label, death.reason);
    return kjit_history_add(history, death);
}

// Settles the claims of processes that have died. The turn is held. Gives how many claims of others are live.
static kjit_status settle_dead_claims(struct tune_search *search, size_t *live) {
    struct history *history = &search->history;
    *live = 0;
    for (size_t i = 0; i < history->known.count; i++) {
        struct known *known = history->known.items[i];
        if (!known->pending || known->is_mine) continue;
        if (kjit_lock_is_taken(history->journal.fd, lock_name(search, known->config))) {
            ++*live;
            continue;
        }
        struct journal_record death = *known->pending;
        known->pending = NULL;
        if (death.kind != RECORD_STARTED || known->result || search->is_supervised) continue;
        TRY(record_death(search, known, death));
    }
    return KJIT_OK;
}

static kjit_status start_build(struct tune_search *search, struct pending_build *build) {
    struct arena arena = {0};
    kjit_module_desc desc;
    kjit_status status =
        kjit_config_desc(&arena, &search->space, build->config, search->history.module, &desc);
    if (status == KJIT_OK) status = kjit_modules_start(search->history.device, &desc, 1, &build->task);
    kjit_arena_free(&arena);
    return status;
}

// Its lock is held.
static kjit_status note_claim(struct tune_search *search, uint64_t config) {
    TRY(kjit_history_add(&search->history,
                         kjit_history_draft(&search->history, RECORD_CLAIMED, config, NULL)));
    kjit_history_find(&search->history, config)->is_mine = true;
    return KJIT_OK;
}

// The turn is held. `*config` stays NO_CONFIG where there is none to take.
static kjit_status claim(struct tune_search *search, size_t *live, uint64_t *config) {
    TRY(settle_dead_claims(search, live));
    if (search->history.verdict || (search->has_begun && kjit_now_ns() > search->deadline_ns)) return KJIT_OK;
    TRY(kjit_search_choose(search, config));
    if (*config == NO_CONFIG) return KJIT_OK;
    if (kjit_lock_take(search->history.journal.fd, lock_name(search, *config), 0))
        return note_claim(search, *config);
    *config = NO_CONFIG;
    ++*live;
    return KJIT_OK;
}

static kjit_status claim_ahead(struct tune_search *search, size_t *live) {
    while (search->ahead_count < search->ahead_limit) {
        struct pending_build build = {NO_CONFIG, NULL};
        TRY(kjit_history_take_turn(&search->history));
        kjit_status status = claim(search, live, &build.config);
        kjit_history_end_turn(&search->history);
        if (status != KJIT_OK || build.config == NO_CONFIG) return status;
        search->ahead[search->ahead_count++] = build;
        TRY(start_build(search, &search->ahead[search->ahead_count - 1]));
    }
    return KJIT_OK;
}

static struct pending_build take_ahead(struct tune_search *search, size_t index) {
    struct pending_build build = search->ahead[index];
    memmove(search->ahead + index, search->ahead + index + 1, (--search->ahead_count - index) * sizeof build);
    return build;
}

// Tries a claimed one, and ends the claim. `candidate` keeps its module only as the reference.
static kjit_status try_one(struct tune_search *search, struct pending_build build, bool is_reference,
                           struct candidate *candidate) {
    struct journal_record result;
    kjit_status status = kjit_trial_check(search, build, is_reference, candidate, &result);
    if (status == KJIT_OK && result.outcome == KJIT_OUTCOME_OK &&
        !kjit_search_has_result(search, kjit_history_find(&search->history, build.config)))
        status = kjit_trial_measure(search, candidate, &result);
    if (!is_reference || result.outcome != KJIT_OUTCOME_OK) kjit_candidate_drop(search, candidate);
    kjit_search_leave_gpu(search);
    if (status == KJIT_OK) return release(search, build);
    CLEAN_UP(release(search, build));
    return status;
}

static const struct journal_record *failure_of(const struct tune_search *search, uint64_t config) {
    const struct known *known = kjit_history_find(&search->history, config);
    return known && known->result && known->result->outcome == KJIT_OUTCOME_FAILED ? known->result : NULL;
}

// A busy machine must not move the caller's trust to another configuration, which may be wrong.
static bool fails_for_good(const struct tune_search *search, uint64_t config) {
    const struct journal_record *failure = failure_of(search, config);
    return failure && failure->failure != FAILURE_PASSING && !failure->time_limit_ms;
}

// Every process comes to the same one: the first of this list that does not fail for good.
static uint64_t next_reference(const struct tune_search *search) {
    const config_vector *allowed = &search->allowed;
    uint64_t state = 0;
    if (search->desc->reference)
        return failure_of(search, search->reference_config) ? NO_CONFIG : search->reference_config;
    for (size_t i = 0; i < allowed->count && (search->is_exhaustive || i < DEFAULT_TRIES); i++) {
        uint64_t config = allowed->items[search->is_exhaustive || i < REFERENCES_IN_ORDER
                                             ? i
                                             : kjit_random_next(&state) % allowed->count];
        if (!fails_for_good(search, config)) return config;
    }
    return NO_CONFIG;
}

static void name_reference(struct tune_search *search, uint64_t config) {
    search->reference_config = config;
    search->history.stamp.reference = kjit_history_config_id(&search->history, config);
    search->history.reference_state = (struct digest){0};
    search->next_in_order = 0;
}

// Another process that has claimed it is about to run it too.
static kjit_status run_reference(struct tune_search *search, uint64_t config) {
    size_t at = 0, live;
    while (at < search->ahead_count && search->ahead[at].config != config) at++;
    if (at < search->ahead_count) return try_one(search, take_ahead(search, at), true, &search->reference);
    kjit_lock_take(search->history.journal.fd, lock_name(search, config), PATIENCE_MS);
    TRY(kjit_history_take_turn(&search->history));
    kjit_status status = settle_dead_claims(search, &live);
    bool fails = failure_of(search, config);
    if (status == KJIT_OK && !fails) status = note_claim(search, config);
    kjit_history_end_turn(&search->history);
    if (status == KJIT_OK && !fails)
        return try_one(search, (struct pending_build){.config = config}, true, &search->reference);
    kjit_lock_drop(search->history.journal.fd, lock_name(search, config));
    return status;
}

static kjit_status fail_for_now(struct tune_search *search, uint64_t reference) {
    const struct journal_record *failure = failure_of(search, reference);
    const char *label = kjit_config_label(&search->arena, &search->space, reference);
    if (!label) return FAIL_NO_MEMORY();
    return FAIL(
        kjit_trial_status(search, failure),
        "cannot tune %s now, since its reference, %s, failed: %s. If that does not pass, name another "
        "configuration that you trust in .reference",
        search->history.base.recipe.name, label, failure->reason);
}

kjit_status kjit_search_need_reference(struct tune_search *search) {
    uint64_t first = search->desc->reference ? search->reference_config : search->allowed.items[0];
    if (!search->harness.needs_reference || search->reference.trial.shown.module) return KJIT_OK;
    while (!search->reference.trial.shown.module) {
        uint64_t config = next_reference(search);
        if (config == NO_CONFIG) break;
        if (failure_of(search, config)) return fail_for_now(search, config);
        name_reference(search, config);
        TRY(run_reference(search, config));
    }
    const struct journal_record *failure = failure_of(search, first);
    const char *name = search->history.base.recipe.name,
               *label = kjit_config_label(&search->arena, &search->space, first);
    if (!failure) return KJIT_OK;
    if (!label) return FAIL_NO_MEMORY();
    if (!search->reference.trial.shown.module)
        return FAIL(kjit_trial_status(search, failure),
                    "cannot tune %s, since no reference runs. %s failed: %s", name, label, failure->reason);
    kjit_log(search->history.base.log, KJIT_LOG_WARNING,
             "tuning %s takes %s as its reference, since %s failed", name,
             search->reference.trial.shown.label, label);
    return KJIT_OK;
}

static size_t builds_ahead(const struct tune_search *search) {
    size_t jobs = search->history.base.limits.jobs;
    bool builds = false;
    for (size_t i = 0; i < search->space.count; i++)
        builds |= search->space.dimensions[i].kind != KJIT_PARAM_LAUNCH;
    if (!builds) return 1;
    if (!search->is_exhaustive) return STRATEGY_AHEAD;
    if (!jobs) {
        struct limits limits = kjit_limits_read("");
        jobs = kjit_limits_cores(&limits);
    }
    return jobs < MOST_AHEAD * 2 / 3 ? jobs + jobs / 2 + 1 : MOST_AHEAD;
}

static kjit_status record_blame(struct tune_search *search) {
    kjit_module *module = NULL;
    (void)kjit_history_load(&search->history, search->blamed, &module);
    struct journal_record result =
        kjit_history_draft(&search->history, RECORD_RESULT, search->blamed, module);
    result.outcome = KJIT_OUTCOME_FAILED;
    result.failure = module ? FAILURE_FAULT : FAILURE_PASSING;
    result.reason = search->blame;
    kjit_module_unload(module);
    return kjit_trial_record(search, result);
}

static kjit_status take_hints(struct tune_search *search) {
    TRY(kjit_relatives_hints(&search->history, &search->hints));
    search->strategy.hints = search->hints;
    // The reference has to run, and would leave nothing for the earlier winner.
    if (search->hints.count && search->harness.needs_reference && search->tries == 1) search->tries++;
    return KJIT_OK;
}

static kjit_status plan(struct tune_search *search) {
    bool is_whole;
    size_t live;
    TRY(kjit_space_list(&search->arena, &search->space, &search->allowed, &is_whole));
    search->is_exhaustive =
        is_whole && search->allowed.count <= search->tries && search->deadline_ns == INT64_MAX;
    if (!search->is_exhaustive)
        TRY(kjit_strategy_make(&search->arena, &search->space, search->allowed, search->desc->seed,
                               &search->strategy));
    search->ahead_limit = builds_ahead(search);
    TRY(kjit_synchronize(search->history.device)); // So that no configuration is blamed for an earlier fault.
    search->history.stamp.sketch = kjit_sketch_of(&search->history.base.recipe);
    TRY(kjit_history_open(&search->history));
    if (!search->history.verdict) TRY(take_hints(search));
    if (search->blame) TRY(record_blame(search));
    TRY(kjit_history_take_turn(&search->history));
    kjit_status status = settle_dead_claims(search, &live);
    kjit_history_end_turn(&search->history);
    uint64_t reference = search->harness.needs_reference ? next_reference(search) : NO_CONFIG;
    if (reference != NO_CONFIG) name_reference(search, reference);
    return status;
}

static kjit_status try_all(struct tune_search *search) {
    off_t progress = -1;
    for (int idle_ms = 0; idle_ms < PATIENCE_MS;) {
        struct candidate candidate;
        size_t live = 0;
        if (search->has_begun && kjit_now_ns() > search->deadline_ns) release_all(search);
        TRY(claim_ahead(search, &live));
        if (search->history.verdict || (!search->ahead_count && !live)) break;
        if (search->ahead_count && search->harness.needs_reference && !search->reference.trial.shown.module) {
            TRY(kjit_search_need_reference(search));
        } else if (search->ahead_count) {
            TRY(try_one(search, take_ahead(search, 0), false, &candidate));
        } else {
            idle_ms = search->history.journal.read_to == progress ? idle_ms + POLL_MS : 0;
            progress = search->history.journal.read_to;
            kjit_nap_ms(POLL_MS);
            if (kjit_is_interrupted()) return FAIL_CANCELLED();
        }
    }
    release_all(search);
    return KJIT_OK;
}

kjit_status kjit_search_run(struct tune_search *search) {
    struct history *history = &search->history;
    TRY(plan(search));
    TRY(try_all(search));
    if (history->verdict) return KJIT_OK;
    kjit_lock_take(history->journal.fd, JOURNAL_FINAL, PATIENCE_MS);
    // Another process may have chosen while this one waited.
    TRY(kjit_history_take_turn(history));
    kjit_history_end_turn(history);
    return kjit_choose_winner(search);
}
