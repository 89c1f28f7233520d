// Calls the real driver, as an application that also uses kjit would.
#ifndef KJIT_TESTS_DEVICE_CUDA_APPLICATION_H
#define KJIT_TESTS_DEVICE_CUDA_APPLICATION_H

#include "support/test.h"

#include <dlfcn.h>

typedef int driver_function(); // NOLINT(clang-diagnostic-strict-prototypes)

static inline driver_function *driver_function_named(const char *name) {
    driver_function *function;
    *(void **)&function = dlsym(dlopen("libcuda.so.1", RTLD_NOW), name);
    if (!function) test_fail(__FILE__, __LINE__, "the driver has no %s", name);
    return function;
}

// Each argument must have the type that the driver takes.
#define DRIVER(name, ...) ck_assert_int_eq(driver_function_named(#name)(__VA_ARGS__), 0)

#endif
