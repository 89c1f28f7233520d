// Chooses the winner. The best few are timed in turns, so that a drift in the GPU's clock or heat falls on
// all of them alike. Each is checked before that, on its module's first launch, and again after it.
#include "base/log.h"
#include "tune/search.h"
#include "tune/timing.h"

enum { MOST_FINALISTS = 6, LEAST_ROUNDS = 5, MOST_ROUNDS = 31 };

#define NEAR_THE_BEST 1.1
#define ENOUGH_SECONDS 1.0

struct finalist {
    struct candidate candidate;
    struct journal_record result;
    struct samples samples;
};

struct final {
    struct finalist all[MOST_FINALISTS];
    size_t count;
    bool has_failed_finalist; // One of them has failed, so they must be chosen again.
};

kjit_status kjit_search_results(struct tune_search *search, result_vector *out) {
    *out = (result_vector){0};
    for (size_t i = 0; i < search->history.known.count; i++) {
        const struct known *known = search->history.known.items[i];
        const struct journal_record *result =
            known->result || !search->history.verdict ? known->result : known->latest;
        if (result && !PUSH(&search->arena, out, result)) return FAIL_NO_MEMORY();
    }
    if (out->count) qsort((void *)out->items, out->count, sizeof *out->items, kjit_compare_results);
    return KJIT_OK;
}

static int compare_costs(const void *left, const void *right) {
    struct journal_record a = **(const struct journal_record *const *)left,
                          b = **(const struct journal_record *const *)right, *both[] = {&a, &b};
    a.is_finalist = b.is_finalist = false;
    return kjit_compare_results((const void *)&both[0], (const void *)&both[1]);
}

static kjit_status fail_with_none(struct tune_search *search, result_vector results) {
    const char *name = search->history.base.recipe.name;
    if (!results.count) return FAIL(KJIT_ERROR_TIMEOUT, "cannot tune %s: no configuration was tried", name);
    const struct journal_record *first = results.items[0];
    const char *label = kjit_config_label(&search->arena, &search->space, first->config);
    if (!label) return FAIL_NO_MEMORY();
    return FAIL(kjit_trial_status(search, first),
                "cannot tune %s: none of the %zu configurations that were tried is right. %s %s: %s", name,
                results.count, label, first->outcome == KJIT_OUTCOME_WRONG ? "is wrong" : "failed",
                first->reason);
}

static kjit_status enter(struct tune_search *search, struct final *final,
                         const struct journal_record *earlier) {
    struct finalist *finalist = &final->all[final->count++];
    TRY(kjit_trial_check(search, (struct pending_build){.config = earlier->config}, false,
                         &finalist->candidate, &finalist->result));
    final->has_failed_finalist = finalist->result.outcome != KJIT_OUTCOME_OK;
    if (final->has_failed_finalist || kjit_history_matches(earlier, finalist->candidate.trial.shown.module))
        return KJIT_OK;
    return FAIL(KJIT_ERROR_FILE,
                "cannot tune %s: its source or a header changed during the search; run it again",
                search->history.base.recipe.name);
}

static kjit_status time_in_turns(struct tune_search *search, struct final *final) {
    double spent = 0;
    for (size_t round = 0; round < LEAST_ROUNDS || (round < MOST_ROUNDS && spent < ENOUGH_SECONDS); round++)
        for (size_t turn = 0; turn < final->count; turn++) {
            struct finalist *it = &final->all[(round + turn) % final->count];
            double seconds;
            TRY(kjit_trial_time(search, &it->candidate, &it->result, &seconds));
            if ((final->has_failed_finalist = it->result.outcome != KJIT_OUTCOME_OK)) return KJIT_OK;
            kjit_samples_add(&it->samples, seconds);
            it->result.cost = kjit_samples_median(&it->samples);
            spent += seconds;
        }
    return KJIT_OK;
}

static kjit_status hold_final(struct tune_search *search, result_vector results, struct final *final) {
    const struct journal_record *winner = NULL;
    for (size_t i = 0; i < results.count && i < (search->harness.is_timed ? MOST_FINALISTS : 1) &&
                       !final->has_failed_finalist;
         i++)
        if (!i || (results.items[i]->outcome == KJIT_OUTCOME_OK &&
                   results.items[i]->cost <= NEAR_THE_BEST * results.items[0]->cost))
            TRY(enter(search, final, results.items[i]));
    if (!final->has_failed_finalist && search->harness.is_timed) TRY(time_in_turns(search, final));
    for (struct finalist *it = final->all; it < final->all + final->count && !final->has_failed_finalist;
         it++) {
        TRY(kjit_trial_confirm(search, &it->candidate, &it->result));
        final->has_failed_finalist = it->result.outcome != KJIT_OUTCOME_OK;
    }
    if (final->has_failed_finalist) return KJIT_OK;
    for (struct finalist *it = final->all; it < final->all + final->count; it++) {
        it->result.is_finalist = true;
        it->result.space = kjit_history_find(&search->history, it->result.config)->result->space;
        TRY(kjit_trial_record(search, it->result));
        if (!winner || it->result.cost < winner->cost) winner = &it->result;
    }
    return kjit_history_conclude(&search->history, winner);
}

// What is not timed gains nothing from a final, if it has been checked in full beside this reference.
static bool needs_final(const struct tune_search *search, const struct journal_record *best) {
    return search->harness.is_timed || (best->is_checked && !best->is_confirmed) ||
           !kjit_digest_equal(best->reference, search->history.stamp.reference);
}

static kjit_status reach_verdict(struct tune_search *search) {
    if (search->history.provisional)
        return kjit_history_conclude(&search->history, search->history.provisional);
    while (!search->history.verdict) {
        result_vector results;
        TRY(kjit_search_results(search, &results));
        if (results.count) qsort((void *)results.items, results.count, sizeof *results.items, compare_costs);
        if (!results.count || results.items[0]->outcome != KJIT_OUTCOME_OK)
            return fail_with_none(search, results);
        TRY(kjit_search_need_reference(search));
        if (!needs_final(search, results.items[0]))
            return kjit_history_conclude(&search->history, results.items[0]);
        struct final *final = kjit_arena_alloc(&search->arena, 1, sizeof *final);
        if (!final) return FAIL_NO_MEMORY();
        kjit_status status = hold_final(search, results, final);
        for (size_t i = 0; i < final->count; i++) kjit_candidate_drop(search, &final->all[i].candidate);
        kjit_search_leave_gpu(search);
        TRY(status);
    }
    return KJIT_OK;
}

kjit_status kjit_choose_winner(struct tune_search *search) {
    const struct history *history = &search->history;
    TRY(reach_verdict(search));
    for (size_t i = 0; i < history->known.count; i++) {
        const struct journal_record *result = history->known.items[i]->result;
        if (!result || result->failure != FAILURE_PASSING) continue;
        const char *label = kjit_config_label(&search->arena, &search->space, result->config);
        if (!label) return FAIL_NO_MEMORY();
        kjit_log(
            history->base.log, KJIT_LOG_WARNING,
            "tuning %s could not try every configuration, and the next call will try those again. %s: %s",
            history->base.recipe.name, label, result->reason);
        break;
    }
    return KJIT_OK;
}
