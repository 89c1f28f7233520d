// The configurations that a search chooses among. Each has a number, whose digits are its parameters' values,
// with the last parameter's the lowest. So 0 is the first value of each.
#ifndef KJIT_TUNE_SPACE_H
#define KJIT_TUNE_SPACE_H

#include "base/arena.h"
#include "base/hash.h"

#include <kjit/tune.h>

enum { MOST_PARAMS = 32, MOST_VALUES = 4096 };

#define NO_CONFIG UINT64_MAX

struct dimension {
    const char *name;
    kjit_param_kind kind;
    string_vector values;
    uint64_t stride;
};

struct search_space {
    struct dimension *dimensions;
    size_t count;
    uint64_t size;      // With those that are ruled out.
    const char *kernel; // May be NULL.
    bool (*allow)(const kjit_trial *trial, void *user);
    void *user;
    char misuse[200]; // What a callback asked a trial for in vain, or "".
};

struct trial {
    kjit_trial shown; // First: callbacks are given its address.
    struct search_space *space;
    uint64_t config;
    const char *values[MOST_PARAMS + 1];
};

typedef VECTOR(uint64_t) config_vector;

// Checks the parameters, and copies them into `arena`.
kjit_status kjit_space_make(struct arena *arena, const kjit_tune_desc *desc, struct search_space *out);

static inline size_t kjit_space_digit(const struct search_space *space, uint64_t config, size_t dimension) {
    return config / space->dimensions[dimension].stride % space->dimensions[dimension].values.count;
}

static inline uint64_t kjit_space_with(const struct search_space *space, uint64_t config, size_t dimension,
                                       size_t digit) {
    return config +
           (digit - kjit_space_digit(space, config, dimension)) * space->dimensions[dimension].stride;
}

// Gives it its values, and no label.
void kjit_trial_set(struct trial *trial, struct search_space *space, uint64_t config);

bool kjit_space_allows(struct search_space *space, uint64_t config);
kjit_status kjit_space_check_use(const struct search_space *space);

// The allowed configurations in order. Where there are too many to list, a sample, and `*is_whole` is false.
kjit_status kjit_space_list(struct arena *arena, struct search_space *space, config_vector *out,
                            bool *is_whole);

// Of the parameters, their values, and a sample of what is allowed.
struct digest kjit_space_digest(struct search_space *space);

// NO_CONFIG where one of the values is not its parameter's.
uint64_t kjit_space_find(const struct search_space *space, const char *const *values);

// These give NULL when memory runs out. The kernel's name has the template arguments filled in.
const char *kjit_config_label(struct arena *arena, const struct search_space *space, uint64_t config);
const char *kjit_config_kernel(struct arena *arena, const struct search_space *space, uint64_t config);

// `base`, with what the configuration adds.
kjit_status kjit_config_desc(struct arena *arena, const struct search_space *space, uint64_t config,
                             const kjit_module_desc *base, kjit_module_desc *out);

// SplitMix64.
static inline uint64_t kjit_random_next(uint64_t *state) {
    uint64_t z = *state += 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
}

#endif
