// Launches the kernels that check large buffers. They are built in the background, and each is waited for
// only when it is first needed: a search whose results all equal the reference's never waits for the tally.
#ifndef KJIT_TUNE_CHECK_KERNELS_H
#define KJIT_TUNE_CHECK_KERNELS_H

#include "tune/check/tally.h"

#include <kjit/task.h>

enum check_module { MODULE_SWEEP, MODULE_COMPARE, CHECK_MODULES };

// A zeroed one with a device has no kernels, and can be ended.
struct check_kernels {
    kjit_device *device;
    kjit_log_level log;
    kjit_task *builds[CHECK_MODULES];
    kjit_module *modules[CHECK_MODULES];
    struct tally *tally; // On the device.
};

kjit_status kjit_check_kernels_start(struct check_kernels *kernels, const kjit_module_desc *settings);
void kjit_check_kernels_end(struct check_kernels *kernels);

// False if they were not started, or that one cannot be built.
bool kjit_check_kernels_have(struct check_kernels *kernels, enum check_module module);

// How many of the first bytes the next two take: whole pieces of 16, if it is aligned and they are there.
size_t kjit_sweep_size(struct check_kernels *kernels, const unsigned char *memory, size_t size);
kjit_status kjit_sweep_fill(struct check_kernels *kernels, unsigned char *to, size_t size, unsigned word);
kjit_status kjit_sweep_equal(struct check_kernels *kernels, const unsigned char *got,
                             const unsigned char *wanted, size_t size, bool *are_equal);

kjit_status kjit_tally_on_device(struct check_kernels *kernels, const unsigned char *got,
                                 const unsigned char *wanted, struct column column, struct tally *out);

#endif
