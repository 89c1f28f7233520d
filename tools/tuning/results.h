// Collects what a search finds, and reports it: line by line, as a table, and as JSON.
#ifndef KJIT_TOOLS_TUNING_RESULTS_H
#define KJIT_TOOLS_TUNING_RESULTS_H

#include "base/base.h"
#include "tuning/worker.h"

struct tune_results {
    struct arena *arena;
    const struct search_space *space;
    const char *path;
    bool is_json;

    const char *device;
    bool is_timed, shows_progress;
    struct map by_config;
    VECTOR(struct journal_record *) all; // The best first, once they are sorted.
    uint64_t winner;                     // NO_CONFIG for none.
};

// Prints its line, unless it has had that line.
void kjit_tune_record(struct tune_results *results, const struct tune_event *event, const char *reason);

// Ends the progress line, and sorts them.
void kjit_tune_results_end(struct tune_results *results);

void kjit_tune_print_table(const struct tune_results *results);
void kjit_tune_print_json(const struct tune_results *results);

const char *kjit_outcome_word(kjit_outcome outcome);
const char *kjit_seconds_text(struct arena *arena, double seconds);
const char *kjit_result_value(const struct tune_results *results, const struct journal_record *result,
                              size_t dimension);
const char *kjit_result_label(const struct tune_results *results, const struct journal_record *result);

// The line of the reason that says most.
const char *kjit_result_summary(const struct tune_results *results, const struct journal_record *result);

// Its -D options, for a shell.
const char *kjit_result_options(const struct tune_results *results, const struct journal_record *result);

// Such as "54 ok, 2 wrong, 4 failed".
const char *kjit_tune_tally(const struct tune_results *results);

#endif
