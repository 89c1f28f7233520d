// Moves the values of a module's variables when its code is replaced.
#ifndef KJIT_MODULE_GLOBAL_H
#define KJIT_MODULE_GLOBAL_H

#include "module/module.h"

enum carry { CARRY_ALL, CARRY_HOST_WRITTEN };

// Copies the variables that the main part and the newest both have at the same size, and swaps the two.
// If that fails it drops the newest. The caller holds the lock.
kjit_status kjit_module_swap_carrying(kjit_module *module, enum carry which);

#endif
