// Runs kernels of the shape that checks.cuh describes, and holds each thread's word against the host's.
#ifndef KJIT_TESTS_CHECKS_H
#define KJIT_TESTS_CHECKS_H

#include "base/arena.h"
#include "device/conformance/shape.h"
#include "support/test.h"

#include <stdint.h>

struct check {
    const char *kernel;
    uint32_t (*expected)(int index);
};

// The host's function has the kernel's name.
#define CHECK(name) \
    { #name, name }

// Defines such a function from an expression of the thread's index `i` and its input `x`.
#define EXPECT(name, ...)               \
    static uint32_t name(int i) {       \
        const uint32_t x = input(i);    \
        (void)x;                        \
        return (uint32_t)(__VA_ARGS__); \
    }

uint32_t input(int index);

// Over the inputs from `first` on.
uint32_t input_sum(int first, int count);
uint32_t input_max(int first, int count);

// The first thread of the group of `size` that holds thread `index`.
static inline int start(int index, int size) {
    return index - index % size;
}

// Optimized code and -G code use very different PTX, so each module is tried as both.
extern const char *const builds[2];

// Builds a file of this folder. `option` may be NULL.
kjit_module *load_kernels(const char *file, const char *option);

void run_checks(kjit_module *module, const struct check *checks, size_t count);

#endif
