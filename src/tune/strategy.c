// Each choice trains the surrogate on the results' ranks, and on its own guesses for those that are still
// being built. It then scores the candidates.
#include "tune/strategy.h"

#include <math.h>

enum { FIRST_SAMPLE = 16, DRAWS_PER_SAMPLE = 8, PARENTS = 4, MUTANTS = 100, RANDOM_CANDIDATES = 150 };
enum { MOST_SCALES = 32 };

// The kinds of choice that take turns where there are hints.
enum { NEXT_HINT, WITH_HINTS, WITHOUT_HINTS, TURNS };

enum { MOST_NEIGHBOURS = 32, RESULTS_PER_FIT = 5, MOST_BELIEVED = 32 };

struct selection {
    struct strategy *strategy;
    const struct observation *seen;
    size_t count;
    uint64_t config;
    double best_score, improvement;
};

kjit_status kjit_strategy_make(struct arena *arena, struct search_space *space, config_vector allowed,
                               uint64_t seed, struct strategy *out) {
    *out = (struct strategy){space, allowed, .random = seed};
    return kjit_surrogate_make(arena, space, &out->model);
}

static size_t draw(struct strategy *strategy, size_t count) {
    return kjit_random_next(&strategy->random) % count;
}

static const struct observation *find_seen(const struct selection *choice, uint64_t config) {
    for (size_t i = 0; i < choice->count; i++)
        if (choice->seen[i].config == config) return &choice->seen[i];
    return NULL;
}

static bool is_seen(const struct selection *choice, uint64_t config) {
    return find_seen(choice, config);
}

static uint64_t draw_unseen(const struct selection *choice) {
    const config_vector *allowed = &choice->strategy->allowed;
    for (size_t start = draw(choice->strategy, allowed->count), i = 0; i < allowed->count; i++)
        if (!is_seen(choice, allowed->items[(start + i) % allowed->count]))
            return allowed->items[(start + i) % allowed->count];
    return NO_CONFIG;
}

// Of a few draws, the one with most powers of two, and least in common with those before it.
static uint64_t draw_sample(const struct selection *choice) {
    const struct search_space *space = choice->strategy->space;
    uint64_t chosen = NO_CONFIG;
    double least = INFINITY;
    for (uint64_t i = 0, config; i < DRAWS_PER_SAMPLE && (config = draw_unseen(choice)) != NO_CONFIG; i++) {
        double penalty = kjit_surrogate_point(choice->strategy->model, space, config).odd_sizes;
        for (size_t j = 0; j < choice->count && j < FIRST_SAMPLE; j++) {
            double same = 0;
            for (size_t k = 0; k < space->count; k++)
                same +=
                    kjit_space_digit(space, config, k) == kjit_space_digit(space, choice->seen[j].config, k);
            penalty += same * same / (double)space->count / 2;
        }
        if (penalty < least) chosen = config;
        least = fmin(least, penalty);
    }
    return chosen;
}

static void consider(struct selection *choice, uint64_t config) {
    struct strategy *strategy = choice->strategy;
    if (is_seen(choice, config) || !kjit_space_allows(strategy->space, config)) return;
    struct point point = kjit_surrogate_point(strategy->model, strategy->space, config);
    double improvement =
        kjit_surrogate_improvement(strategy->model, &point, choice->best_score) * exp(-point.odd_sizes / 2.0);
    if (!(improvement > choice->improvement)) return;
    choice->improvement = improvement;
    choice->config = config;
}

static void consider_neighbours(struct selection *choice, uint64_t parent) {
    const struct search_space *space = choice->strategy->space;
    for (size_t i = 0; i < space->count; i++) {
        size_t count = space->dimensions[i].values.count, own = kjit_space_digit(space, parent, i);
        // Of a long list, the nearest half and a random half.
        for (size_t j = 0; j < count && j < MOST_NEIGHBOURS; j++) {
            size_t digit = count > MOST_NEIGHBOURS && j % 2 ? draw(choice->strategy, count)
                           : count > MOST_NEIGHBOURS ? (own + count + j / 2 - MOST_NEIGHBOURS / 4) % count
                                                     : j;
            consider(choice, kjit_space_with(space, parent, i, digit));
        }
    }
}

static uint64_t mutate(struct strategy *strategy, uint64_t config) {
    const struct search_space *space = strategy->space;
    for (size_t changes = 2 + draw(strategy, 2); changes--;) {
        size_t i = draw(strategy, space->count);
        config = kjit_space_with(space, config, i, draw(strategy, space->dimensions[i].values.count));
    }
    return config;
}

// The cheapest first, and those that are still to come last.
static int compare_observations(const void *left, const void *right) {
    const struct observation *a = left, *b = right;
    if (isnan(a->cost) != isnan(b->cost)) return isnan(a->cost) ? 1 : -1;
    if (isless(a->cost, b->cost) || isgreater(a->cost, b->cost)) return a->cost < b->cost ? -1 : 1;
    return (a->config > b->config) - (a->config < b->config);
}

// By rank, so that a cost may have any scale or sign. The power spreads the good ones out and packs the bad
// ones.
static double score_of(const struct observation *seen, size_t known, size_t index) {
    while (index && seen[index - 1].cost == seen[index].cost) index--;
    return isinf(seen[index].cost) ? 0 : pow(1 - (double)index / (double)known, 5);
}

// With more results than the surrogate takes, it gets the best half and an even sample of the rest.
static void train_surrogate(struct strategy *strategy, const struct observation *seen, size_t known,
                            size_t count) {
    struct surrogate *model = strategy->model;
    size_t taken = known < MOST_POINTS - MOST_BELIEVED ? known : MOST_POINTS - MOST_BELIEVED,
           half = taken / 2;
    for (size_t i = 0; i < taken; i++) {
        size_t index = i < half ? i : half + (i - half) * (known - half) / (taken - half);
        model->points[i] = kjit_surrogate_point(model, strategy->space, seen[index].config);
        model->scores[i] = score_of(seen, known, index);
    }
    bool fits = known >= strategy->fitted_at + RESULTS_PER_FIT + known / 20;
    if (fits) strategy->fitted_at = known;
    kjit_surrogate_learn(model, taken, fits);
    for (size_t i = known; i < count; i++) {
        struct point point = kjit_surrogate_point(model, strategy->space, seen[i].config);
        kjit_surrogate_believe(model, &point);
    }
}

static uint64_t choose_by_surrogate(struct strategy *strategy, struct observation *seen, size_t count) {
    struct selection choice = {strategy, seen, count, NO_CONFIG, 1, -1};
    size_t known = 0;
    if (count) qsort(seen, count, sizeof *seen, compare_observations);
    while (known < count && !isnan(seen[known].cost)) known++;
    if (count < FIRST_SAMPLE || known < 4 || !(seen[0].cost < seen[known - 1].cost))
        return draw_sample(&choice);
    train_surrogate(strategy, seen, known, count);
    size_t parents = known < PARENTS ? known : PARENTS;
    for (size_t i = 0; i < parents; i++) consider_neighbours(&choice, seen[i].config);
    for (size_t i = 0; i < MUTANTS; i++) consider(&choice, mutate(strategy, seen[i % parents].config));
    for (size_t i = 0; i < RANDOM_CANDIDATES; i++)
        consider(&choice, strategy->allowed.items[draw(strategy, strategy->allowed.count)]);
    return choice.config != NO_CONFIG ? choice.config : draw_unseen(&choice);
}

static uint64_t next_hint(const struct selection *choice) {
    const hint_vector *hints = &choice->strategy->hints;
    for (size_t i = 0; i < hints->count; i++)
        if (!is_seen(choice, hints->items[i].config)) return hints->items[i].config;
    return NO_CONFIG;
}

// What a hint's ratio is to be multiplied by: the median over those that have been measured here, or NaN.
static double scale_of_hints(const struct selection *choice) {
    const hint_vector *hints = &choice->strategy->hints;
    struct observation scales[MOST_SCALES];
    size_t count = 0;
    for (size_t i = 0; i < hints->count && count < MOST_SCALES; i++) {
        const struct observation *seen = find_seen(choice, hints->items[i].config);
        double scale = seen ? seen->cost / hints->items[i].ratio : 0;
        if (isfinite(scale) && scale > 0) scales[count++] = (struct observation){.cost = scale};
    }
    qsort(scales, count, sizeof *scales, compare_observations);
    return count ? scales[count / 2].cost : (double)NAN;
}

uint64_t kjit_strategy_next(struct strategy *strategy, struct observation *seen, size_t count) {
    const struct selection measured = {strategy, seen, .count = count};
    uint64_t hint = next_hint(&measured);
    if (hint != NO_CONFIG && (count <= FIRST_HINTS || count % TURNS == NEXT_HINT)) return hint;
    double scale = count % TURNS == WITHOUT_HINTS ? (double)NAN : scale_of_hints(&measured);
    for (size_t i = 0; i < strategy->hints.count; i++) {
        struct observation guess = {strategy->hints.items[i].config, scale * strategy->hints.items[i].ratio};
        if (isfinite(guess.cost) && !is_seen(&measured, guess.config)) seen[count++] = guess;
    }
    uint64_t chosen = choose_by_surrogate(strategy, seen, count);
    return chosen != NO_CONFIG ? chosen : hint;
}
