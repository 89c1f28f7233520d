/// What only the emulator does. On any other device, and for NULL, these calls do nothing, and those that
/// give a status fail.
#ifndef KJIT_EMULATOR_H
#define KJIT_EMULATOR_H

#include <kjit/device.h>

#include <stdbool.h>

/// Stops the launch, or the graph, that is running on `device`. The call that queued it then fails with
/// KJIT_ERROR_CANCELLED, and says where the kernel was. What it wrote stays, and the device remains usable.
/// Returns at once: false where nothing is running, and then no later launch is affected.
/// Safe in any thread and in a signal handler, as long as the device is open.
KJIT_API bool kjit_emulator_cancel(kjit_device *device);

/// Forgets the fault and the findings that a wait has reported, so that the device can be used again. Memory
/// holds what the kernels left. `report`, which may be NULL, gets their text, or NULL if there were none.
/// Release it with free().
KJIT_API kjit_status kjit_emulator_recover(kjit_device *device, char **report);

/// Makes `size` bytes of the host's memory an allocation of the device, in place, and sets `*out` to its
/// address there, which has the same alignment up to 256. Kernels are held to just those bytes, and with
/// `is_read_only` to reading them. They count as written. `name`, which may be NULL, is for reports. To have
/// races found between two arrays that overlap, borrow them as one.
KJIT_API kjit_status kjit_emulator_borrow(kjit_device *device, const void *memory, size_t size,
                                          bool is_read_only, const char *name, void **out);

/// Waits for the device, and gives back what was borrowed at `address`. Closing the device does too. A fault
/// is left for the next wait.
KJIT_API kjit_status kjit_emulator_return(kjit_device *device, const void *address);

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
/// adds to them. Unless this has been called, closing a device that has run a kernel logs their counts.
KJIT_API const kjit_waiver *kjit_emulator_waiver(kjit_device *device, size_t index);

#endif
