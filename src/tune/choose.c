// Says which configuration is next. A small space is gone through in order, after the best that relatives
// hint at. In a large one, those that are owed another try come first, and then the strategy chooses.
#include "tune/search.h"

#include <float.h>
#include <math.h>

// What was wrong beside another reference may be right beside this one.
bool kjit_search_has_result(const struct tune_search *search, const struct known *known) {
    return known && known->result &&
           (known->result->outcome != KJIT_OUTCOME_WRONG ||
            kjit_digest_equal(known->result->reference, search->history.stamp.reference));
}

static bool is_taken(const struct tune_search *search, uint64_t config) {
    const struct known *known = kjit_history_find(&search->history, config);
    return kjit_search_has_result(search, known) || (known && known->pending);
}

static uint64_t choose_in_order(struct tune_search *search) {
    for (size_t i = 0; i < search->hints.count && i < FIRST_HINTS; i++)
        if (!is_taken(search, search->hints.items[i].config)) return search->hints.items[i].config;
    for (size_t i = search->next_in_order; i < search->allowed.count; i++) {
        const struct known *known = kjit_history_find(&search->history, search->allowed.items[i]);
        if (i == search->next_in_order && kjit_search_has_result(search, known)) search->next_in_order++;
        if (!is_taken(search, search->allowed.items[i])) return search->allowed.items[i];
    }
    return NO_CONFIG;
}

static uint64_t choose_owed(const struct tune_search *search) {
    for (size_t i = 0; i < search->history.known.count; i++) {
        const struct known *known = search->history.known.items[i];
        if (known->is_owed && !is_taken(search, known->config)) return known->config;
    }
    return NO_CONFIG;
}

static double observed_cost(const struct journal_record *result) {
    if (!result) return NAN;
    return result->outcome == KJIT_OUTCOME_OK ? fmin(result->cost, DBL_MAX) : (double)INFINITY;
}

static kjit_status choose_by_strategy(struct tune_search *search, uint64_t *config) {
    const struct history *history = &search->history;
    struct observation *seen = calloc(history->known.count + search->hints.count + 1, sizeof *seen);
    size_t count = 0, spent = 0;
    if (!seen) return FAIL_NO_MEMORY();
    for (size_t i = 0; i < history->known.count; i++) {
        const struct known *known = history->known.items[i];
        const struct journal_record *result = kjit_search_has_result(search, known) ? known->result : NULL;
        if (!result && !known->pending) continue;
        seen[count++] = (struct observation){known->config, observed_cost(result)};
        spent += !result || kjit_digest_equal(result->space, history->stamp.space);
    }
    uint64_t first =
        search->reference_config != NO_CONFIG ? search->reference_config : search->allowed.items[0];
    bool starts_with_first = search->harness.needs_reference || !search->hints.count;
    if (spent < search->tries)
        *config = starts_with_first && !is_taken(search, first)
                      ? first
                      : kjit_strategy_next(&search->strategy, seen, count);
    free(seen);
    return kjit_space_check_use(&search->space);
}

kjit_status kjit_search_choose(struct tune_search *search, uint64_t *config) {
    *config = search->is_exhaustive ? choose_in_order(search) : choose_owed(search);
    // A search that has reached a verdict has spent its budget, even one of seconds.
    if (search->is_exhaustive || *config != NO_CONFIG || search->history.provisional) return KJIT_OK;
    return choose_by_strategy(search, config);
}
