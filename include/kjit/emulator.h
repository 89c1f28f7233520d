/// What only the emulator does. On any other device, and for NULL, these calls do nothing.
#ifndef KJIT_EMULATOR_H
#define KJIT_EMULATOR_H

#include <kjit/device.h>

#include <stdbool.h>

/// Stops the launch, or the graph, that is running on `device`. The call that queued it then fails with
/// KJIT_ERROR_CANCELLED, and says where the kernel was. What it wrote stays, and the device remains usable.
/// Returns at once: false where nothing is running, and then no later launch is affected.
/// Safe in any thread and in a signal handler, as long as the device is open.
KJIT_API bool kjit_emulator_cancel(kjit_device *device);

/// One line of the file that `.emulator_waivers` names. Members may be added at the end.
typedef struct kjit_waiver {
    const char *file;
    int line;
    const char *text; ///< Such as "race blur.cu:40".
    /// The findings that it has matched. Each launch counts its distinct findings.
    uint64_t matched;
    uint64_t waived; ///< Those of them that no earlier line matched, so that these add up.
} kjit_waiver;

/// The device's waivers in the file's order, or NULL past the last. The device owns them, and its next launch
/// adds to them. Unless this has been called, closing the device logs their counts.
KJIT_API const kjit_waiver *kjit_emulator_waiver(kjit_device *device, size_t index);

#endif
