// What the benchmarks share: a clock, and the median and spread of repeated runs.
#ifndef KJIT_BENCH_TIMING_H
#define KJIT_BENCH_TIMING_H

#include <stdlib.h>
#include <time.h>

struct summary {
    double median, low, high; // `low` and `high` are the quartiles.
};

static inline double now_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static inline int compare_samples(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

// Sorts `samples`.
static inline struct summary summarize(double *samples, size_t count) {
    qsort(samples, count, sizeof *samples, compare_samples);
    return (struct summary){samples[count / 2], samples[count / 4], samples[count * 3 / 4]};
}

#endif
