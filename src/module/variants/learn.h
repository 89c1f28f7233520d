// KJIT_SPECIALIZE: finds the values that stay the same, and builds their variants in the background.
#ifndef KJIT_MODULE_VARIANTS_LEARN_H
#define KJIT_MODULE_VARIANTS_LEARN_H

#include "module/variants/table.h"

// Notes a launch that no variant serves. It never fails one, and waits for no lock. It sets `*wanted` only at
// a kernel's first launch, to a variant that an earlier process left in the cache.
void kjit_learn(const struct checked_launch *checked, struct specialization **wanted);

// Called as a module is destroyed.
void kjit_learning_stop(kjit_module *module);

#endif
