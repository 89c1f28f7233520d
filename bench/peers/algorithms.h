// What algorithms.c asks of the library that nvcc makes from cub_algorithms.cu.
#ifndef KJIT_BENCH_PEERS_ALGORITHMS_H
#define KJIT_BENCH_PEERS_ALGORITHMS_H

#include <stdbool.h>
#include <stddef.h>

enum algorithm { REDUCE, SCAN, SELECT, SORT, SORT_PAIRS, ALGORITHMS };

struct job {
    enum algorithm algorithm;
    bool is_wide; // The elements are 64-bit integers, not floats.
    size_t count;
    void *x, *y, *out, *out_values; // A sort of pairs takes its values from y.
    size_t *kept;
    void *scratch;
    size_t scratch_bytes;
    void *stream;
};

#endif
