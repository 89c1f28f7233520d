// Turns a kjit_config into a launch that the device and the kernel allow.
#ifndef KJIT_LAUNCH_SHAPE_H
#define KJIT_LAUNCH_SHAPE_H

#include "module/module.h"

#include <kjit/launch.h>

// `out->grid[0]` is 0 where there is nothing to launch.
kjit_status kjit_shape(kjit_device *device, struct binding *kernel, const kjit_config *config,
                       struct launch *out);

kjit_status kjit_check_block(const kjit_device_info *device, const kjit_kernel_attributes *kernel,
                             const int64_t block[3], size_t shared_bytes);

#endif
