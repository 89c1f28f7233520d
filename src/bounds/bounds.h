// Checks bounds on a device. It is a layer over the back end: it keeps a table of the allocations, launches
// each kernel's checked twin with the extents of its arguments, and reads what they have recorded after each
// wait.
#ifndef KJIT_BOUNDS_BOUNDS_H
#define KJIT_BOUNDS_BOUNDS_H

#include "device/device.h"

// Gives the image a cubin for its PTX, if it can.
typedef kjit_status (*assembler)(const void *argument, kjit_image *image);

// The back end's `load`, for a device that checks bounds. What cannot be checked is loaded as it is, and
// logged.
kjit_status kjit_bounds_load(const kjit_device *device, kjit_image *image, assembler assemble,
                             const void *argument, void **module);

// Notes the allocations that a launch into a graph holds to extents, which must not outlive them.
kjit_status kjit_bounds_note_needs(kjit_device *device, struct capture *capture,
                                   const struct function *function, void *const *params);

// Tells a kernel that is running of the allocations since its launch.
kjit_status kjit_bounds_refresh(const kjit_device *device);

// Logs that launches by a native handle are not checked.
void kjit_bounds_note_native(const kjit_device *device, const char *name);

#endif
