// KJIT_SPECIALIZE: finds the values that stay the same, and builds their variants in the background.
#ifndef KJIT_MODULE_VARIANTS_LEARN_H
#define KJIT_MODULE_VARIANTS_LEARN_H

#include "module/variants/table.h"

// Notes a launch that no variant serves. It never fails one, and waits for nothing.
void kjit_learn(const struct checked_launch *checked);

// Loads the variants that earlier processes left in the cache, for code that is new to the module. That waits
// for running kernels, so call it only where the program has asked for a load. The caller does not hold the
// lock.
void kjit_learning_recall(kjit_module *module);

// Called as a module is destroyed.
void kjit_learning_stop(kjit_module *module);

#endif
