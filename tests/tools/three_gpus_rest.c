// Every function that kjit asks of a driver, as a weak one that fails. three_gpus.c replaces a few.
#include "device/cuda/driver.h"

enum { NOT_SUPPORTED = 801 };

static int refuse(void) {
    return NOT_SUPPORTED;
}

#define X(name, suffix, ...) \
    int weak_##name(void) __asm__(#name suffix) __attribute__((weak, alias("refuse")));
DRIVER_FUNCTIONS(X)
