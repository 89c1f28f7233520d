// A kernel's specialised variants, and the choice among them that each launch makes. Launches read the table
// with no lock: a slot is filled once, under the module's lock, before the count covers it.
#ifndef KJIT_MODULE_VARIANTS_TABLE_H
#define KJIT_MODULE_VARIANTS_TABLE_H

#include "module/module.h"
#include "ptx/fold.h"

#include <kjit/specialize.h>

struct variant {
    struct folding folding;
    uint64_t marks;          // As its launches have them. 0 if it was learnt.
    struct binding *binding; // NULL if it could not be built.
    // How many of its blocks the device holds at once, and how many of the general kernel's.
    uint64_t resident, general_resident;
};

struct variants {
    const struct variant *slots[KJIT_MAX_VARIANTS];
    atomic_size_t count;
    atomic_bool warned_of_failure, warned_of_limit;
    struct learner *learner;
    atomic_bool has_twin;
};

struct specialization;

// A launch whose arguments have been checked.
struct checked_launch {
    kjit_module *module;
    struct binding *general;
    const struct launch *launch;
    const struct capture *capture;
    const kjit_arg *args; // With their marks. May be NULL where there are none.
    void *const *params;
    uint64_t marks; // A bit for each marked argument, modulo 64.
};

static inline uint64_t kjit_value_read(void *const *params, const struct folded_value *value) {
    const char *at = (const char *)params[value->param] + value->offset;
    uint64_t bits = 0;
    uint32_t word;
    if (value->size == sizeof word) return memcpy(&word, at, sizeof word), word;
    if (value->size == sizeof bits) return memcpy(&bits, at, sizeof bits), bits;
    return memcpy(&bits, at, value->size), bits;
}

// The oldest variant that was made for this launch's values, or NULL.
const struct variant *kjit_variant_find(const struct checked_launch *checked);

// Sets `*chosen` to the code that is to run, or to NULL if the launch has to wait for `*wanted`. Then the
// caller leaves the module, calls kjit_specialization_await, and starts again.
kjit_status kjit_variant_choose(const struct checked_launch *checked, struct binding **chosen,
                                struct specialization **wanted);

// Gives the general kernel its table, if it has none. The caller holds the lock.
kjit_status kjit_variants_make(kjit_module *module, struct binding *general);

// Appends the numbers of a parameter, with no bits yet, until there are `most`.
kjit_status kjit_values_list(struct arena *arena, const struct binding *general, size_t param, size_t most,
                             struct folding *out);

#endif
