// Lets a kernel of one thread call the host, and go on afterwards. `kjit test` serves a test's launches so.
#ifndef KJIT_EMULATOR_HOST_CALL_H
#define KJIT_EMULATOR_HOST_CALL_H

#include <kjit/device.h>

// It may use the device. Findings wait until the kernel has ended, and an error ends it.
typedef kjit_status host_function(void *context);

// Has `pmevent 15` call `function`, or nothing if that is NULL. `device` is an emulator of one thread's.
void kjit_emulator_on_host_call(kjit_device *device, host_function *function, void *context);

#endif
