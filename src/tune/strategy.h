// Chooses what to try next in a space that is too large to search in full: Bayesian optimisation.
//
// It starts with a sample that is spread out. After that it takes the candidate from which the surrogate
// expects the most improvement. The candidates are the neighbours of the best so far, and a fresh random
// sample. Both steps lean towards powers of two, which hardware favours.
#ifndef KJIT_TUNE_STRATEGY_H
#define KJIT_TUNE_STRATEGY_H

#include "tune/surrogate.h"

// A cost of INFINITY is a failure, and NaN is a result that is still to come.
struct observation {
    uint64_t config;
    double cost;
};

struct strategy {
    struct search_space *space;
    config_vector allowed;
    uint64_t random;
    struct surrogate *model;
    size_t fitted_at; // How many results there were when the weights were last fitted.
};

kjit_status kjit_strategy_make(struct arena *arena, struct search_space *space, config_vector allowed,
                               uint64_t seed, struct strategy *out);

// Gives one that is not among `seen`, which it reorders, or NO_CONFIG where none is left.
uint64_t kjit_strategy_next(struct strategy *strategy, struct observation *seen, size_t count);

#endif
