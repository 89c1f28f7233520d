// Puts the emulator's profile into a table of the lines that waste most.
#ifndef KJIT_TOOLS_TESTING_PROFILE_H
#define KJIT_TOOLS_TESTING_PROFILE_H

#include "base/base.h"

#include <kjit/device.h>

const char *kjit_profile_table(struct arena *arena, kjit_device *device);

#endif
