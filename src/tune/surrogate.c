// Keeps the Cholesky factor of the covariance, which grows by a row for each point. The weights are fitted by
// coordinate ascent.
#include "tune/surrogate.h"

#include <math.h>

enum { TRAIT_IDENTITY, TRAIT_RANK, TRAIT_TWOS };

// The weights' logarithms have normal priors.
static const double PRIOR_MEANS[TRAITS] = {-1, 0, -2};
#define PRIOR_NOISE (-5.0)
#define PRIOR_DEVIATION 1.5
#define FIT_STEP 0.8

static bool read_number(const char *text, double *out) {
    char *end;
    *out = (double)strtoll(text, &end, 0);
    return *text && !*end;
}

// Values that are not all integers have no order.
static void find_traits(const struct dimension *dimension, float (*traits)[TRAITS], bool *is_odd_size) {
    size_t count = dimension->values.count;
    bool is_ordered = count > 2;
    double own, other;
    for (size_t i = 0; i < count; i++) {
        traits[i][TRAIT_IDENTITY] = (float)i;
        bool is_number = read_number(dimension->values.items[i], &own);
        is_odd_size[i] = is_number && own > 0 && frexp(own, &(int){0}) != 0.5;
        is_ordered &= is_number;
    }
    for (size_t i = 0; is_ordered && i < count; i++) {
        size_t below = 0;
        read_number(dimension->values.items[i], &own);
        for (size_t j = 0; j < count; j++)
            below += read_number(dimension->values.items[j], &other) && other < own;
        traits[i][TRAIT_RANK] = (float)below / (float)(count - 1);
        traits[i][TRAIT_TWOS] = own >= 1 && own < 0x1p62 ? (float)__builtin_ctzll((uint64_t)own) / 3 : 0;
    }
}

static double prior_mean(const struct surrogate *model, size_t index) {
    return index == model->dimensions * TRAITS ? PRIOR_NOISE
                                               : PRIOR_MEANS[index % TRAITS] - log((double)model->dimensions);
}

kjit_status kjit_surrogate_make(struct arena *arena, const struct search_space *space,
                                struct surrogate **out) {
    struct surrogate *model = *out = kjit_arena_alloc(arena, 1, sizeof *model);
    if (!model) return FAIL_NO_MEMORY();
    model->dimensions = space->count;
    for (size_t i = 0; i < space->count; i++) {
        model->traits[i] =
            kjit_arena_alloc(arena, space->dimensions[i].values.count, sizeof *model->traits[i]);
        model->is_odd_size[i] = kjit_arena_alloc(arena, space->dimensions[i].values.count, sizeof(bool));
        if (!model->traits[i] || !model->is_odd_size[i]) return FAIL_NO_MEMORY();
        find_traits(&space->dimensions[i], model->traits[i], model->is_odd_size[i]);
    }
    for (size_t i = 0; i <= space->count * TRAITS; i++)
        model->weights[i] = model->logarithms[i] = prior_mean(model, i);
    return KJIT_OK;
}

struct point kjit_surrogate_point(const struct surrogate *model, const struct search_space *space,
                                  uint64_t config) {
    struct point point = {0};
    for (size_t i = 0; i < model->dimensions; i++) {
        size_t digit = kjit_space_digit(space, config, i);
        memcpy(point.traits[i], model->traits[i][digit], sizeof point.traits[i]);
        point.odd_sizes += model->is_odd_size[i][digit];
    }
    return point;
}

static double trait_distance(const float *a, const float *b, size_t trait) {
    return trait == TRAIT_IDENTITY ? (double)(a[trait] != b[trait])
                                   : fabs((double)a[trait] - (double)b[trait]);
}

static double likeness(const struct surrogate *model, const struct point *a, const struct point *b) {
    double distance = 0;
    for (size_t i = 0; i < model->dimensions; i++)
        for (size_t trait = 0; trait < TRAITS; trait++)
            distance +=
                model->weights[i * TRAITS + trait] * trait_distance(a->traits[i], b->traits[i], trait);
    return 1 / (1 + distance);
}

// Solves for the point's row of the factor, and gives the share of its variance that is left.
static double project(const struct surrogate *model, const struct point *point, double *row) {
    double left = 1;
    for (size_t i = 0; i < model->count; i++) {
        double sum = likeness(model, point, &model->points[i]);
        for (size_t j = 0; j < i; j++) sum -= model->factor[i][j] * row[j];
        row[i] = sum / model->factor[i][i];
        left -= row[i] * row[i];
    }
    return fmax(left, 1e-9);
}

static double predicted(const struct surrogate *model, const double *row) {
    double score = model->mean;
    for (size_t i = 0; i < model->count; i++) score += row[i] * model->solved[i];
    return score;
}

// Extends the factor by the next of `points`.
static void add_next(struct surrogate *model) {
    size_t next = model->count;
    double *row = model->factor[next];
    row[next] = sqrt(project(model, &model->points[next], row) + model->weights[model->dimensions * TRAITS]);
    model->solved[next] = (model->scores[next] - predicted(model, row)) / row[next];
    model->count++;
}

// Gives the logarithm of the weights' posterior, less a constant.
static double factorize(struct surrogate *model, size_t count) {
    double squares = 1e-12, posterior = 0;
    for (size_t i = 0; i <= model->dimensions * TRAITS; i++) {
        model->weights[i] = exp(model->logarithms[i]);
        posterior -= pow((model->logarithms[i] - prior_mean(model, i)) / PRIOR_DEVIATION, 2) / 2;
    }
    model->count = 0;
    for (size_t i = 0; i < count; i++) {
        add_next(model);
        squares += model->solved[i] * model->solved[i];
        posterior -= log(model->factor[i][i]);
    }
    model->variance = squares / (double)count;
    return posterior - (double)count / 2 * log(model->variance);
}

static bool varies(const struct surrogate *model, size_t index, size_t count) {
    if (index == model->dimensions * TRAITS) return true;
    for (size_t i = 1; i < count; i++)
        if (trait_distance(model->points[0].traits[index / TRAITS], model->points[i].traits[index / TRAITS],
                           index % TRAITS) > 0)
            return true;
    return false;
}

// One step of coordinate ascent for each weight. The next fit goes on from there.
static void fit_weights(struct surrogate *model, size_t count) {
    double best = factorize(model, count);
    for (size_t i = 0; i <= model->dimensions * TRAITS; i++)
        for (int sign = -1; sign <= 1 && varies(model, i, count); sign += 2) {
            model->logarithms[i] += sign * FIT_STEP;
            double posterior = factorize(model, count);
            if (posterior > best) {
                best = posterior;
                break;
            }
            model->logarithms[i] -= sign * FIT_STEP;
        }
}

void kjit_surrogate_learn(struct surrogate *model, size_t count, bool fits_weights) {
    model->mean = 0;
    for (size_t i = 0; i < count; i++) model->mean += model->scores[i] / (double)count;
    if (fits_weights) fit_weights(model, count);
    factorize(model, count);
}

void kjit_surrogate_believe(struct surrogate *model, const struct point *point) {
    double row[MOST_POINTS];
    if (model->count == MOST_POINTS) return;
    project(model, point, row);
    model->points[model->count] = *point;
    model->scores[model->count] = predicted(model, row);
    add_next(model);
}

double kjit_surrogate_improvement(const struct surrogate *model, const struct point *point, double best) {
    double row[MOST_POINTS], deviation = sqrt(model->variance * project(model, point, row));
    double z = (predicted(model, row) - best) / deviation;
    return deviation * (z * erfc(-z / M_SQRT2) / 2 + exp(-z * z / 2) / sqrt(2 * M_PI));
}
