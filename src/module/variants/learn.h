// KJIT_SPECIALIZE: finds the values that stay the same, and builds their variants in the background.
#ifndef KJIT_MODULE_VARIANTS_LEARN_H
#define KJIT_MODULE_VARIANTS_LEARN_H

#include "module/variants/table.h"

// Notes a launch that no variant serves. It never fails one, and waits for nothing.
void kjit_learn(const struct checked_launch *checked);

// Loads the variants that earlier processes left in the cache, for a kernel whose own code has just been
// loaded. The caller holds the lock. True if it was let go meanwhile, so that `general` may be gone.
bool kjit_learning_recall(kjit_module *module, struct binding *general);

// Called as a module is destroyed.
void kjit_learning_stop(kjit_module *module);

#endif
