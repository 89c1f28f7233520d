// A small problem to tune. MODE chooses how its kernel behaves, and a configuration costs what COST says.
#ifndef KJIT_TESTS_TUNE_FIXTURE_H
#define KJIT_TESTS_TUNE_FIXTURE_H

#include "support/modules.h"

enum { ELEMENTS = 64 };

struct problem {
    kjit_device *device;
    kjit_module_desc module;
    kjit_tune_desc desc;
    kjit_param params[4];
    kjit_buffer buffers[3];
    float *sums, *out; // The kernel adds 1 to each of `sums`, and writes twice that to `out`.
    const kjit_trial *best;
    const char *told; // A line for each call of `.progress`.
    int launches, costs;
};

// Both lists end with NULL. A MODE is right, wrong, skips, near, once, faults, later (which faults on its
// second launch), typo or huge, or a number, which is right too.
struct problem *problem_make(const char *const *modes, const char *const *costs);

kjit_status problem_launch(const kjit_trial *trial, void *user);

// Starts the counts again.
kjit_status problem_tune(struct problem *it);

#endif
