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
    _Atomic(struct learner *) learner;
    atomic_bool has_twin;
};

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
    // The usual sizes are one load each, and the rest need no call either.
    if (value->size == 4)
        memcpy(&bits, at, 4);
    else if (value->size == 8)
        memcpy(&bits, at, 8);
    else
        for (unsigned i = 0; i < value->size; i++) bits |= (uint64_t)(unsigned char)at[i] << 8 * i;
    return bits;
}

struct variant_choice {
    struct binding *binding; // The code that is to run. It starts as the general kernel.
    // What the launch has to wait for, or NULL. The caller then leaves the module, calls
    // kjit_specialization_await, and starts again.
    struct specialization *wanted;
};

kjit_status kjit_variant_choose(const struct checked_launch *checked, struct variant_choice *choice);

// Gives the general kernel its table, if it has none. The caller holds the lock.
kjit_status kjit_variants_make(kjit_module *module, struct binding *general);

// Appends the numbers of a parameter, with no bits yet, until there are `most`.
kjit_status kjit_values_list(struct arena *arena, const struct binding *general, size_t param, size_t most,
                             struct folding *out);

#endif
