// kjit_tune: gives the search a harness that calls the caller's functions, and hands the winner over.
#include "base/log.h"
#include "base/settings.h"
#include "tune/check/outputs.h"
#include "tune/recall.h"
#include "tune/search.h"
#include "tune/timing.h"

#include <math.h>

// A configuration that only some absolute tolerance would have accepted.
struct near_miss {
    uint64_t config;
    double error;
    const char *where;
};

struct tuning {
    kjit_device *device;
    kjit_module_desc module;
    kjit_tune_desc desc;
    struct tune_search search;
    struct outputs outputs;
    struct stopwatch stopwatch;
    const kjit_trial *timed;
    VECTOR(struct near_miss) near_misses;
    bool has_warned_of_bytes;
};

static kjit_status begin(void *self) {
    struct tuning *tuning = self;
    if (tuning->search.harness.needs_reference) TRY(kjit_outputs_prepare(&tuning->outputs, &tuning->module));
    TRY(kjit_outputs_save(&tuning->outputs));
    if (!tuning->search.harness.is_timed) return KJIT_OK;
    return kjit_stopwatch_begin(tuning->device, &tuning->module, tuning->desc.flags & KJIT_TUNE_COLD_L2,
                                &tuning->stopwatch);
}

// A callback that fails by itself sets no message.
static kjit_status call(const struct tuning *tuning, kjit_trial_callback callback, const char *member,
                        const kjit_trial *trial) {
    kjit_set_error("%s failed", member);
    return callback ? callback(trial, tuning->desc.user) : KJIT_OK;
}

// `*failure` is the callback's. The result is that of kjit's own calls, which a fault overrules.
static kjit_status launch_and_wait(struct tuning *tuning, const kjit_trial *trial, kjit_status *failure) {
    TRY(kjit_outputs_reset(&tuning->outputs, true));
    TRY(kjit_synchronize(tuning->device));
    *failure = call(tuning, tuning->desc.launch, ".launch", trial);
    struct error callbacks;
    kjit_error_take(&callbacks);
    kjit_status status = kjit_synchronize(tuning->device);
    if (status == KJIT_OK)
        kjit_error_put_back(&callbacks);
    else
        kjit_error_drop(&callbacks);
    return status;
}

// It may be kjit's own copies of the buffers that leave the launch too little memory.
static kjit_status launch_with_room(struct tuning *tuning, const kjit_trial *trial, kjit_status *failure) {
    bool has_moved;
    TRY(launch_and_wait(tuning, trial, failure));
    if (*failure != KJIT_ERROR_OUT_OF_MEMORY) return KJIT_OK;
    const char *error = kjit_arena_string(&tuning->search.arena, kjit_last_error());
    if (!error) return FAIL_NO_MEMORY();
    TRY(kjit_outputs_move(&tuning->outputs, false, &has_moved));
    if (has_moved) TRY(launch_and_wait(tuning, trial, failure));
    if (*failure != KJIT_ERROR_OUT_OF_MEMORY) return KJIT_OK;
    if (has_moved) TRY(kjit_outputs_move(&tuning->outputs, true, &has_moved));
    kjit_set_error("%s", error);
    return KJIT_OK;
}

// Finds the types that the reference's kernels take the buffers as.
struct type_watch {
    struct tuning *tuning;
    pthread_mutex_t lock; // The callback may launch from several threads.
    kjit_status status;
};

static void note_types(void *self, const struct binding *binding, void *const *params) {
    struct type_watch *watch = self;
    struct tuning *tuning = watch->tuning;
    const kjit_kernel_info *kernel = binding->attributes.info;
    pthread_mutex_lock(&watch->lock);
    for (size_t i = 0; binding->layouts && i < kernel->param_count && watch->status == KJIT_OK; i++) {
        const void *address;
        if (kernel->param_types[i].kind != KJIT_KIND_POINTER) continue;
        memcpy(&address, params[i], sizeof address);
        watch->status = kjit_outputs_note_type(&tuning->search.arena, &tuning->desc, address,
                                               &binding->layouts[i], &tuning->outputs);
    }
    pthread_mutex_unlock(&watch->lock);
}

static kjit_status prepare_and_launch(struct tuning *tuning, const kjit_trial *trial, kjit_status *failure) {
    *failure = call(tuning, tuning->desc.prepare, ".prepare", trial);
    return *failure ? KJIT_OK : launch_with_room(tuning, trial, failure);
}

// `.prepare` is watched too, since it may record the launches in a graph.
static kjit_status launch_reference(struct tuning *tuning, const kjit_trial *trial, kjit_status *failure) {
    struct type_watch watch = {tuning, PTHREAD_MUTEX_INITIALIZER, KJIT_OK};
    const struct launch_watcher watcher = {note_types, &watch};
    TRY(kjit_outputs_forget_types(&tuning->search.arena, &tuning->desc, &tuning->outputs));
    trial->module->watcher = &watcher;
    kjit_status status = prepare_and_launch(tuning, trial, failure);
    trial->module->watcher = NULL;
    pthread_mutex_destroy(&watch.lock);
    return status == KJIT_OK && watch.status != KJIT_OK ? FAIL_NO_MEMORY() : status;
}

static kjit_status note_failure(kjit_status status, struct journal_record *result) {
    if (status == KJIT_ERROR_CANCELLED || status == KJIT_ERROR_CONTEXT_LOST) return status;
    result->outcome = KJIT_OUTCOME_FAILED;
    result->failure = kjit_failure_kind(status);
    return KJIT_OK;
}

// The last error says where, and stays.
static kjit_status warn_of_bytes(struct tuning *tuning, const kjit_trial *trial) {
    const char *where = kjit_arena_string(&tuning->search.arena, kjit_last_error());
    if (!where) return FAIL_NO_MEMORY();
    kjit_log(tuning->search.history.base.log, KJIT_LOG_WARNING,
             "tuning %s rejects %s by bytes whose type kjit cannot see, so it may be right: %s",
             tuning->search.history.base.recipe.name, trial->label, where);
    tuning->has_warned_of_bytes = true;
    kjit_set_error("%s", where);
    return KJIT_OK;
}

static kjit_status compare(struct tuning *tuning, const struct trial *tried, bool *is_right) {
    struct comparison comparison;
    TRY(kjit_outputs_compare(&tuning->outputs, &comparison));
    *is_right = comparison.agrees;
    if (comparison.is_untyped && !tuning->has_warned_of_bytes) return warn_of_bytes(tuning, &tried->shown);
    if (*is_right || tuning->outputs.has_own_tolerance || isinf(comparison.largest_error)) return KJIT_OK;
    struct arena *arena = &tuning->search.arena;
    struct near_miss miss = {tried->config, comparison.largest_error,
                             kjit_arena_string(arena, kjit_last_error())};
    return miss.where && PUSH(arena, &tuning->near_misses, miss) ? KJIT_OK : FAIL_NO_MEMORY();
}

// Names the closest, with a tolerance that also covers those that are off by about as much.
static void warn_of_near_misses(struct tuning *tuning) {
    const double about_as_much = 16, rounded_up = 1.06;
    const struct near_miss *all = tuning->near_misses.items, *closest = all;
    double tolerance = 0;
    if (!tuning->near_misses.count) return;
    for (size_t i = 0; i < tuning->near_misses.count; i++)
        if (all[i].error < closest->error) closest = &all[i];
    for (size_t i = 0; i < tuning->near_misses.count; i++)
        if (all[i].error <= about_as_much * closest->error) tolerance = fmax(tolerance, all[i].error);
    const char *label = kjit_config_label(&tuning->search.arena, &tuning->search.space, closest->config);
    kjit_log(tuning->search.history.base.log, KJIT_LOG_WARNING,
             "tuning %s rejects %s: %s. kjit cannot tell that this is rounding; if you know that it is, set "
             ".absolute_tolerance = %.2g",
             tuning->search.history.base.recipe.name, label ? label : "a configuration", closest->where,
             tolerance * rounded_up);
}

static kjit_status keep_reference(struct tuning *tuning, const kjit_trial *trial, kjit_status *failure) {
    TRY(kjit_outputs_keep_as_reference(&tuning->outputs));
    if (!kjit_outputs_need_other_poison(&tuning->outputs)) return KJIT_OK;
    tuning->outputs.takes_other_poison = true;
    TRY(launch_with_room(tuning, trial, failure));
    return *failure ? KJIT_OK : kjit_outputs_keep_as_reference(&tuning->outputs);
}

static kjit_status judge(struct tuning *tuning, const struct trial *tried, enum run_kind kind,
                         bool *is_right) {
    const kjit_trial *trial = &tried->shown;
    *is_right = true;
    if (kind == RUN_REFERENCE) return KJIT_OK;
    if (tuning->search.harness.needs_reference) return compare(tuning, tried, is_right);
    if (!tuning->desc.check) return KJIT_OK;
    *is_right = tuning->desc.check(trial, tuning->desc.user);
    TRY(kjit_synchronize(tuning->device));
    kjit_set_error(".check refuses its result");
    return KJIT_OK;
}

static kjit_status ask_cost(struct tuning *tuning, const kjit_trial *trial, struct journal_record *result) {
    TRY(kjit_outputs_reset(&tuning->outputs, false));
    TRY(kjit_synchronize(tuning->device));
    kjit_set_error(".cost failed");
    kjit_status status = tuning->desc.cost(trial, tuning->desc.user, &result->cost);
    if (status == KJIT_OK && !isfinite(result->cost))
        status = FAIL(KJIT_ERROR_ARGUMENT, ".cost gives %g", result->cost);
    return status == KJIT_OK ? kjit_synchronize(tuning->device) : note_failure(status, result);
}

static kjit_status run(void *self, struct candidate *candidate, enum run_kind kind,
                       struct journal_record *result) {
    struct tuning *tuning = self;
    const kjit_trial *trial = &candidate->trial.shown;
    const struct known *known = kjit_history_find(&tuning->search.history, result->config);
    bool is_right;
    kjit_status failure = KJIT_OK;
    // A later launch takes the other poison. The reference's own must repeat its first.
    tuning->outputs.takes_other_poison = kind == RUN_AGAIN && candidate != &tuning->search.reference;
    if (kind == RUN_REFERENCE) TRY(launch_reference(tuning, trial, &failure));
    if (kind == RUN_FIRST) TRY(prepare_and_launch(tuning, trial, &failure));
    if (kind == RUN_AGAIN) TRY(launch_with_room(tuning, trial, &failure));
    if (failure == KJIT_OK && kind == RUN_REFERENCE) TRY(keep_reference(tuning, trial, &failure));
    if (failure != KJIT_OK) return note_failure(failure, result);
    TRY(judge(tuning, &candidate->trial, kind, &is_right));
    result->outcome = is_right ? KJIT_OUTCOME_OK : KJIT_OUTCOME_WRONG;
    if (!is_right || !tuning->desc.cost || kind == RUN_AGAIN) return KJIT_OK;
    if (!known || !known->result || known->result->outcome != KJIT_OUTCOME_OK)
        return ask_cost(tuning, trial, result);
    result->cost = known->result->cost;
    return KJIT_OK;
}

static kjit_status launch_timed(void *self) {
    const struct tuning *tuning = self;
    return call(tuning, tuning->desc.launch, ".launch", tuning->timed);
}

static kjit_status time_once(void *self, struct candidate *candidate, double *seconds) {
    struct tuning *tuning = self;
    tuning->timed = &candidate->trial.shown;
    TRY(kjit_outputs_reset(&tuning->outputs, false));
    return kjit_stopwatch_time(&tuning->stopwatch, launch_timed, tuning, seconds);
}

static void tell(void *self, const struct journal_record *result, const kjit_tune_progress *progress) {
    const struct tuning *tuning = self;
    (void)result;
    if (tuning->desc.progress) tuning->desc.progress(progress, tuning->desc.user);
}

// The winner outlives the search, so it gets a space of its own, in its module's memory.
static kjit_status hand_over(struct tuning *tuning, uint64_t config, double cost, kjit_module *module,
                             const kjit_trial **best) {
    struct arena arena = {0};
    struct {
        struct search_space space;
        struct candidate candidate;
    } *kept = kjit_arena_alloc(&arena, 1, sizeof *kept);
    kjit_status status = kept ? kjit_space_make(&arena, &tuning->desc, &kept->space) : FAIL_NO_MEMORY();
    if (status == KJIT_OK)
        status = kjit_candidate_make(&arena, &kept->space, config, module, &kept->candidate);
    kjit_arena_absorb(&module->arena, &arena);
    TRY(status);
    kept->candidate.trial.shown.cost = cost;
    TRY(call(tuning, tuning->desc.prepare, ".prepare", &kept->candidate.trial.shown));
    TRY(kjit_space_check_use(&kept->space));
    *best = &kept->candidate.trial.shown;
    return KJIT_OK;
}

static kjit_status load_first(struct tune_search *search, uint64_t *config, kjit_module **module) {
    bool is_whole;
    *config = search->desc->reference ? search->reference_config : 0;
    if (!kjit_space_allows(&search->space, *config)) {
        TRY(kjit_space_list(&search->arena, &search->space, &search->allowed, &is_whole));
        *config = search->allowed.items[0];
    }
    return kjit_history_load(&search->history, *config, module);
}

static kjit_status search_and_load(struct tuning *tuning, const struct journal_record **winner,
                                   kjit_module **module) {
    struct tune_search *search = &tuning->search;
    if (!tuning->desc.launch && (!tuning->desc.cost || search->harness.is_checked))
        return FAIL(KJIT_ERROR_ARGUMENT, "kjit_tune needs .launch");
    if (!search->harness.is_checked && !(tuning->desc.flags & KJIT_TUNE_UNCHECKED))
        return FAIL(KJIT_ERROR_ARGUMENT, "a wrong configuration could win: list what the launch writes in "
                                         ".buffers, or give .check, or set KJIT_TUNE_UNCHECKED");
    TRY(kjit_search_run(search));
    *winner = search->history.verdict;
    TRY(kjit_history_load(&search->history, (*winner)->config, module));
    if (kjit_history_matches(*winner, *module)) return KJIT_OK;
    return FAIL(KJIT_ERROR_FILE,
                "cannot tune %s: its source or a header changed during the search; run it again",
                search->history.base.recipe.name);
}

static kjit_status find_winner(struct tuning *tuning, uint64_t *config, double *cost, kjit_module **module) {
    const kjit_tune_desc *desc = &tuning->desc;
    struct tune_search *search = &tuning->search;
    struct harness *harness = &search->harness;
    const struct journal_record *winner;
    if (desc->flags & ~(uint64_t)(KJIT_TUNE_COLD_L2 | KJIT_TUNE_UNCHECKED))
        return FAIL(KJIT_ERROR_ARGUMENT, ".flags has a flag that kjit " KJIT_VERSION " does not know");
    *harness = (struct harness){tuning, .begin = begin, .run = run, .time = time_once, .tell = tell};
    TRY(kjit_outputs_describe(&search->arena, tuning->device, desc, &tuning->outputs, &harness->check));
    harness->check.low += desc->check != NULL;
    harness->is_checked = desc->check || tuning->outputs.all.count;
    harness->runs_again = harness->is_checked;
    harness->needs_reference = !desc->check && tuning->outputs.all.count;
    harness->is_timed = !desc->cost && tuning->device->context;
    TRY(kjit_search_begin(search, tuning->device, &tuning->module, desc));
    bool may_try = desc->tries != KJIT_NO_TRIES && !search->history.base.no_compile;
    TRY(kjit_recall_winner(&search->history, &winner, module));
    if (!*module && !may_try)
        TRY(kjit_recall_best(&search->history, search->reference_config, &winner, module));
    if (!*module && !may_try) return load_first(search, config, module);
    if (!*module) TRY(search_and_load(tuning, &winner, module));
    *config = winner->config;
    *cost = winner->cost;
    return kjit_space_check_use(&search->space);
}

kjit_status kjit_tune_sized(kjit_device *device, const kjit_module_desc *module, size_t module_size,
                            const kjit_tune_desc *desc, size_t desc_size, const kjit_trial **best) {
    REQUIRE(best);
    *best = NULL;
    REQUIRE(device);
    REQUIRE(module);
    REQUIRE(desc);
    struct tuning tuning = {device, .search.history.journal = NO_JOURNAL};
    TRY(kjit_copy_options("kjit_module_desc", &tuning.module, sizeof tuning.module, module, module_size));
    TRY(kjit_copy_options("kjit_tune_desc", &tuning.desc, sizeof tuning.desc, desc, desc_size));
    if (tuning.module.log == KJIT_LOG_DEFAULT) tuning.module.log = device->log;
    kjit_module *loaded = NULL;
    uint64_t config = 0;
    double cost = NAN;
    kjit_status status = find_winner(&tuning, &config, &cost, &loaded);
    CLEAN_UP(warn_of_near_misses(&tuning));
    if (status == KJIT_OK)
        status = kjit_outputs_restore(&tuning.outputs);
    else
        CLEAN_UP(kjit_outputs_restore(&tuning.outputs));
    if (status == KJIT_OK) status = hand_over(&tuning, config, cost, loaded, best);
    if (status != KJIT_OK) kjit_module_unload(loaded);
    kjit_stopwatch_end(&tuning.stopwatch);
    kjit_search_end(&tuning.search);
    return status;
}
