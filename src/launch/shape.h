// Turns a kjit_config into a launch that the device and the kernel allow.
#ifndef KJIT_LAUNCH_SHAPE_H
#define KJIT_LAUNCH_SHAPE_H

#include "module/module.h"

#include <kjit/launch.h>

// `out->grid[0]` is 0 where there is nothing to launch.
kjit_status kjit_shape(kjit_device *device, struct binding *kernel, const kjit_config *config,
                       struct launch *out);

#endif
