// Chooses what to try next in a space that is too large to search in full: Bayesian optimisation.
//
// It starts with a sample that is spread out. After that it takes the candidate from which the surrogate
// expects the most improvement. The candidates are the neighbours of the best so far, and a fresh random
// sample. Both steps lean towards powers of two, which hardware favours.
//
// Where relatives have left hints, the best of those go first. After that three kinds of choice take turns:
// the next hint, the surrogate's with the other hints as if they had been measured, and its choice without
// them, in case they mislead.
#ifndef KJIT_TUNE_STRATEGY_H
#define KJIT_TUNE_STRATEGY_H

#include "tune/surrogate.h"

// A cost of INFINITY is a failure, and NaN is a result that is still to come.
struct observation {
    uint64_t config;
    double cost;
};

// What a configuration cost in a relative, over that one's best. NaN where there is no such ratio.
struct hint {
    uint64_t config;
    double ratio;
};

typedef VECTOR(struct hint) hint_vector;

// How many are tried before anything else.
enum { FIRST_HINTS = 8 };

struct strategy {
    struct search_space *space;
    config_vector allowed;
    hint_vector hints;
    uint64_t random;
    struct surrogate *model;
    size_t fitted_at; // How many results there were when the weights were last fitted.
};

kjit_status kjit_strategy_make(struct arena *arena, struct search_space *space, config_vector allowed,
                               uint64_t seed, struct strategy *out);

// Gives one that is not among `seen`, which it reorders, or NO_CONFIG where none is left. `seen` has room
// for one more for each hint.
uint64_t kjit_strategy_next(struct strategy *strategy, struct observation *seen, size_t count);

#endif
