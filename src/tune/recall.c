// Reads the journals once, with no lock, and loads the first candidate whose sources have not changed.
#include "tune/recall.h"

#include "base/log.h"

static bool has_same_check(const struct journal_record *a, const struct journal_record *b) {
    return kjit_digest_equal(a->check, b->check) && kjit_digest_equal(a->reference, b->reference);
}

static bool overrules(const struct history *history, const struct journal_record *later,
                      const struct journal_record *record) {
    if (later->kind != RECORD_RESULT || later->is_old || later->config != record->config ||
        !kjit_digest_equal(later->state, record->state))
        return false;
    if (later->outcome == KJIT_OUTCOME_FAILED) return later->failure != FAILURE_PASSING;
    if (later->outcome == KJIT_OUTCOME_WRONG)
        return has_same_check(later, record) || !history->stamp.is_checked;
    return has_same_check(later, record) && kjit_digest_equal(later->driver, record->driver);
}

// A configuration's last word counts: it may have been found wrong after it was found right.
static bool is_overruled(const struct history *history, record_vector records, size_t index) {
    for (size_t i = index + 1; i < records.count; i++)
        if (overrules(history, records.items[i], records.items[index])) return true;
    return false;
}

// `*module` stays NULL where the record, or one that it rests on, is out of date.
static kjit_status load_if_current(struct history *history, const struct journal_record *record,
                                   record_vector records, kjit_module **module) {
    for (size_t i = 0; i < record->other_states.count; i++) {
        size_t at = 0;
        bool is_current = false;
        while (at < records.count &&
               !kjit_digest_equal(records.items[at]->state, record->other_states.items[i]))
            at++;
        if (at < records.count) TRY(kjit_history_check_state(history, records.items[at], &is_current));
        if (!is_current) return KJIT_OK;
    }
    return kjit_history_load_if_current(history, record, module);
}

kjit_status kjit_recall_winner(struct history *history, const struct journal_record **winner,
                               kjit_module **module) {
    record_vector records = {0};
    *module = NULL;
    TRY(kjit_history_read(history, true, &records));
    for (size_t i = records.count; i-- && !*module;) {
        *winner = records.items[i];
        if (kjit_history_is_our_verdict(history, *winner) &&
            !kjit_history_may_have_passed(history, *winner) && !is_overruled(history, records, i))
            TRY(load_if_current(history, *winner, records, module));
    }
    return KJIT_OK;
}

static bool is_known_to_fail(record_vector records, uint64_t config) {
    for (size_t i = records.count; i--;) {
        const struct journal_record *it = records.items[i];
        if (it->kind == RECORD_RESULT && it->config == config && !it->is_old &&
            it->failure != FAILURE_PASSING && !it->time_limit_ms)
            return it->outcome == KJIT_OUTCOME_FAILED;
    }
    return false;
}

// The one that a search would take: the first that runs.
static kjit_status find_reference(struct history *history, record_vector records, uint64_t *out) {
    config_vector allowed = {0};
    bool is_whole;
    *out = 0;
    if (kjit_space_allows(history->space, 0) && !is_known_to_fail(records, 0)) return KJIT_OK;
    TRY(kjit_space_list(history->arena, history->space, &allowed, &is_whole));
    for (size_t i = 0; i < allowed.count; i++)
        if (!is_known_to_fail(records, *out = allowed.items[i])) break;
    return KJIT_OK;
}

// Why a right result does not count for this call, or NULL if it does.
static const char *doubt_about(const struct history *history, const struct journal_record *result,
                               struct digest reference) {
    if (result->is_old) return "they are from an older kjit, whose check let wrong ones through";
    if (!kjit_digest_equal(result->check, history->stamp.check) &&
        (history->stamp.is_checked || !result->is_checked))
        return "they passed another check";
    if (!kjit_digest_equal(result->reference, reference) &&
        !kjit_digest_equal(result->reference, (struct digest){0}))
        return "they were compared with another reference";
    return result->is_checked && !result->is_confirmed ? "they were checked on one launch only" : NULL;
}

// The reference is what is left to give, and the caller's own check may have refused it.
static kjit_status refuse_if_wrong(struct history *history, record_vector records, uint64_t reference) {
    for (size_t i = records.count; i--;) {
        const struct journal_record *it = records.items[i];
        bool is_current = false;
        if (it->kind != RECORD_RESULT || it->config != reference || it->is_old ||
            !kjit_digest_equal(it->check, history->stamp.check))
            continue;
        if (it->outcome == KJIT_OUTCOME_WRONG && kjit_digest_equal(it->reference, (struct digest){0}))
            TRY(kjit_history_check_state(history, it, &is_current));
        if (!is_current) break;
        return FAIL(KJIT_ERROR_UNAVAILABLE,
                    "%s is not tuned, nothing may run, and the configuration to fall back on is wrong: %s",
                    history->base.recipe.name, it->reason);
    }
    return KJIT_OK;
}

kjit_status kjit_recall_best(struct history *history, uint64_t reference,
                             const struct journal_record **winner, kjit_module **module) {
    record_vector records = {0}, by_driver[2] = {{0}};
    const char *doubt = NULL;
    *module = NULL;
    TRY(kjit_history_read(history, true, &records));
    if (reference == NO_CONFIG) TRY(find_reference(history, records, &reference));
    struct digest reference_id = kjit_history_config_id(history, reference);
    for (size_t i = 0; i < records.count; i++) {
        struct journal_record *it = records.items[i];
        if (it->kind != RECORD_RESULT || it->outcome != KJIT_OUTCOME_OK) continue;
        const char *why_not = doubt_about(history, it, reference_id);
        record_vector *usable = &by_driver[!kjit_digest_equal(it->driver, history->stamp.driver)];
        if (why_not) doubt = why_not;
        if (!why_not && !is_overruled(history, records, i) && !PUSH(history->arena, usable, it))
            return FAIL_NO_MEMORY();
    }
    for (record_vector *usable = by_driver; usable < by_driver + COUNT_OF(by_driver); usable++) {
        if (usable->count)
            qsort((void *)usable->items, usable->count, sizeof *usable->items, kjit_compare_results);
        for (size_t i = 0; i < usable->count && !*module; i++)
            TRY(load_if_current(history, *winner = usable->items[i], records, module));
    }
    if (!*module) TRY(refuse_if_wrong(history, records, reference));
    if (!*module && doubt)
        kjit_log(
            history->base.log, KJIT_LOG_WARNING,
            "%s is not tuned: it has results, but %s, and nothing may run to check them again. Tune it once "
            "with compiling on and a few .tries",
            history->base.recipe.name, doubt);
    return KJIT_OK;
}
