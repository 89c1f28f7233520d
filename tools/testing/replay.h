// Keeps the launches of tests that have passed, so that they can be timed again and again.
//
// Each launch is kept with a copy of what the test's memory held before it. A replay puts back only what has
// changed since, and that is not timed.
#ifndef KJIT_TOOLS_TESTING_REPLAY_H
#define KJIT_TOOLS_TESTING_REPLAY_H

#include "tune/search.h"

#include <kjit/kjit.h>

// A buffer or a variable: memory that each run of the test must find as the first did.
struct test_memory {
    char *address;
    size_t size;
    const char *initial; // NULL for zeros.
    const char *name;    // NULL for a buffer.
};

struct test_launch {
    kjit_kernel *kernel;
    kjit_config shape;
    const kjit_arg *args;
    size_t arg_count;
};

struct memory_snapshot;
struct replay_step;

struct replay {
    struct arena arena;
    kjit_device *device;
    const char *const *kernels; // The names of those to keep. Ends with NULL. With none, all are kept.
    bool has_expected;          // Some expectation has run.
    bool checks_later_launch;   // A test that changes variables is run once more, from there.
    VECTOR(struct replay_step *) steps;
    VECTOR(struct memory_snapshot *) snapshots;
    VECTOR(kjit_module *) modules;
    VECTOR(char *) memory;
};

// `before` and `after` have the contents of each region. With no `after`, any may have changed.
kjit_status kjit_replay_add(struct replay *replay, struct test_launch launch,
                            const struct test_memory *regions, size_t count, const char *const *before,
                            const char *const *after);

// Gives the sum of the launches' times.
kjit_status kjit_replay_time(struct replay *replay, struct stopwatch *watch, double *seconds);

// Of the launch that took longest.
struct footprint kjit_replay_footprint(const struct replay *replay);

kjit_status kjit_replay_free(struct replay *replay);

#endif
