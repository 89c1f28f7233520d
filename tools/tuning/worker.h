// Runs a search in a child process, with the module's tests as its harness, and tells the parent through a
// pipe.
#ifndef KJIT_TOOLS_TUNING_WORKER_H
#define KJIT_TOOLS_TUNING_WORKER_H

#include "testing/plan.h"
#include "tune/search.h"

struct tune_plan {
    struct test_plan tests;
    kjit_tune_desc desc;
    struct search_space space;
    const char *const *kernels; // Those to time. Ends with NULL.
};

// What a worker takes over from the one before it.
struct resume_state {
    int journal;       // For a search with no cache.
    uint64_t blamed;   // It ran when that worker died, or hung.
    const char *blame; // NULL if none did.
};

enum tune_event_kind {
    TUNE_DEVICE,  // The text describes the device.
    TUNE_RUNNING, // `config` is on the device, or NO_CONFIG.
    TUNE_RESULT,  // The text is the reason.
    TUNE_WINNER,
    TUNE_FAULT, // Another worker must go on.
    TUNE_ERROR, // The text says why the search has ended with no winner.
};

struct tune_event {
    enum tune_event_kind kind;
    uint64_t config;
    kjit_outcome outcome;
    double cost;
    bool is_finalist, is_timed;
    struct footprint footprint;
    size_t done, count;
};

void kjit_tune_work(const struct tune_plan *plan, struct resume_state resume, int events);

#endif
