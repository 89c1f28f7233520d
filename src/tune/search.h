// The search itself, for kjit_tune and for the command. Each gives it a harness, which runs and checks one
// configuration.
//
// A process claims a few configurations ahead, and has them built in the background. It then tries each in
// turn: one checked run, timed runs until the figure settles, and another checked run if it leads. When none
// is left and the other processes are done, one of them measures the best few again, in turns, and records
// the winner.
#ifndef KJIT_TUNE_SEARCH_H
#define KJIT_TUNE_SEARCH_H

#include "tune/history.h"
#include "tune/strategy.h"
#include "tune/timing.h"

#include <kjit/task.h>

// A configuration that is loaded.
struct candidate {
    struct trial trial;
    void *own; // The harness's.
};

enum run_kind {
    RUN_FIRST,     // Its module has just been loaded.
    RUN_REFERENCE, // Likewise, and it is to be the reference.
    RUN_AGAIN,     // Only to check it once more.
};

struct harness {
    void *self;
    struct digest check; // Of all that decides what is right.
    bool is_checked, needs_reference, is_timed;
    bool runs_again; // It takes RUN_AGAIN. Else its one run sets `is_confirmed`.

    // Called once, before the first run.
    kjit_status (*begin)(void *self);
    // Runs it once and checks it. It sets `outcome`, and may set `failure`, `footprint` and, if it is not
    // timed, `cost`. Unless the outcome is OK, the last error says why. A failure of this call ends the
    // search.
    kjit_status (*run)(void *self, struct candidate *candidate, enum run_kind kind,
                       struct journal_record *result);
    kjit_status (*time)(void *self, struct candidate *candidate, double *seconds);
    void (*drop)(void *self, struct candidate *candidate); // May be NULL.
    // These may be NULL. `config` is on the device from now on, or none is.
    void (*running)(void *self, uint64_t config);
    void (*tell)(void *self, const struct journal_record *result, const kjit_tune_progress *progress);
};

enum { MOST_AHEAD = 48 };

// A configuration that this process has claimed.
struct pending_build {
    uint64_t config;
    kjit_task *task;
};

struct tune_search {
    struct arena arena;
    const kjit_tune_desc *desc;
    struct search_space space;
    struct history history;
    struct harness harness;
    // With this, a configuration whose process died is tried again, unless it is `blamed` for `blame`.
    bool is_supervised;
    uint64_t blamed;
    const char *blame;

    config_vector allowed;
    bool is_exhaustive, has_begun, is_warm;
    size_t tries, next_in_order;
    int64_t deadline_ns;
    hint_vector hints;
    struct strategy strategy;
    struct pending_build ahead[MOST_AHEAD];
    size_t ahead_count, ahead_limit;
    uint64_t reference_config;
    struct candidate reference; // Its module is NULL until it has run.
    kjit_status first_failure;
};

// `search` starts zeroed but for `harness` and the members for supervision. End it whether or not this
// succeeds.
kjit_status kjit_search_begin(struct tune_search *search, kjit_device *device, const kjit_module_desc *module,
                              const kjit_tune_desc *desc);
void kjit_search_end(struct tune_search *search);

// Leaves the winner in `history.verdict`.
kjit_status kjit_search_run(struct tune_search *search);

// trial.c

// Makes a candidate of a configuration's module. `arena` gets its label.
kjit_status kjit_candidate_make(struct arena *arena, struct search_space *space, uint64_t config,
                                kjit_module *module, struct candidate *out);
void kjit_candidate_drop(struct tune_search *search, struct candidate *candidate);

// Loads a configuration from its task, or else from the cache, and runs it once. `candidate` keeps its module
// only if it is right, and then nothing has been recorded. It takes the GPU, and the caller leaves it.
kjit_status kjit_trial_check(struct tune_search *search, struct pending_build build, bool is_reference,
                             struct candidate *candidate, struct journal_record *result);

// Adds one timed run. If that fails, the failure is recorded and `result` says so.
kjit_status kjit_trial_time(struct tune_search *search, struct candidate *candidate,
                            struct journal_record *result, double *seconds);

// Checks one that has run on one more launch. If it fails that, the failure is recorded and `result` says so.
kjit_status kjit_trial_confirm(struct tune_search *search, struct candidate *candidate,
                               struct journal_record *result);

// Times a right one until its figure settles, and records it.
kjit_status kjit_trial_measure(struct tune_search *search, struct candidate *candidate,
                               struct journal_record *result);

// Adds a result to the history, and tells the harness.
kjit_status kjit_trial_record(struct tune_search *search, struct journal_record result);

// What a call fails with when this failure leaves it with no winner.
kjit_status kjit_trial_status(const struct tune_search *search, const struct journal_record *failure);

// choose.c

// Whether it has a result that counts beside the present reference. `known` may be NULL.
bool kjit_search_has_result(const struct tune_search *search, const struct known *known);

// The next to claim, or NO_CONFIG.
kjit_status kjit_search_choose(struct tune_search *search, uint64_t *config);

// final.c
kjit_status kjit_choose_winner(struct tune_search *search);

// search.c: runs the reference, if that is still to do.
kjit_status kjit_search_need_reference(struct tune_search *search);

// The results that stand, the best first.
typedef VECTOR(const struct journal_record *) result_vector;
kjit_status kjit_search_results(struct tune_search *search, result_vector *out);

// Lets one process at a time use a GPU, so that they do not spoil each other's times.
void kjit_search_take_gpu(struct tune_search *search);
void kjit_search_leave_gpu(struct tune_search *search);

// What one process waits for another that shows no progress, such as one that is stopped.
enum { PATIENCE_MS = 300000 };

#endif
