// A Gaussian process that predicts a configuration's score from those that have been measured.
//
// Two configurations are less alike where their values differ, lie far
// apart in their order, or have different powers of two as factors. How much each
// of these matters for each parameter is fitted by marginal likelihood.
#ifndef KJIT_TUNE_SURROGATE_H
#define KJIT_TUNE_SURROGATE_H

#include "tune/space.h"

enum { MOST_POINTS = 160, TRAITS = 3 };

// A configuration's values, as the kernel compares them.
struct point {
    float traits[MOST_PARAMS][TRAITS];
    int odd_sizes; // How many of them are positive integers and no power of two.
};

struct surrogate {
    size_t dimensions;
    float (*traits[MOST_PARAMS])[TRAITS]; // For each value of each parameter.
    bool *is_odd_size[MOST_PARAMS];
    // For each trait of each parameter, and then for the noise.
    double weights[MOST_PARAMS * TRAITS + 1], logarithms[MOST_PARAMS * TRAITS + 1];
    size_t count;
    struct point points[MOST_POINTS];
    double scores[MOST_POINTS];
    double mean, variance;
    double factor[MOST_POINTS][MOST_POINTS]; // Cholesky's, of the points' covariance.
    double solved[MOST_POINTS];              // The scores less the mean, divided by the factor.
};

kjit_status kjit_surrogate_make(struct arena *arena, const struct search_space *space,
                                struct surrogate **out);

struct point kjit_surrogate_point(const struct surrogate *model, const struct search_space *space,
                                  uint64_t config);

// Takes the first `count` of `points` and `scores` as what is known. It fits the weights too, if asked.
void kjit_surrogate_learn(struct surrogate *model, size_t count, bool fits_weights);

// Takes it that the point scores what is predicted, so that the next choice is not made beside it.
void kjit_surrogate_believe(struct surrogate *model, const struct point *point);

// How much the point is expected to score over `best`.
double kjit_surrogate_improvement(const struct surrogate *model, const struct point *point, double best);

#endif
