// Runs a family's forms on a device: one kernel for each line, one thread for each case.
#ifndef KJIT_TESTS_KERNELS_H
#define KJIT_TESTS_KERNELS_H

#include "device/differential/forms.h"

#include <kjit/kjit.h>

struct kernels {
    kjit_device *device;
    kjit_module *module;
    const struct test_family *family;
    int cases; // A multiple of 128.
};

struct kernels build_kernels(kjit_device *device, const struct test_family *family, int cases);

// Gives `cases` rows for the line's first form, then for its second, and so on. The caller frees them.
struct row *run_line(const struct kernels *kernels, size_t index);

#endif
