// Work that would wait for every running kernel, and that the program has not asked to wait for. It is put
// off until the program itself has waited for the whole device, and then runs on that thread. So it holds up
// no launch behind a queue, and a persistent kernel cannot make it hang.
#ifndef KJIT_DEVICE_IDLE_H
#define KJIT_DEVICE_IDLE_H

#include "device/device.h"

// Embed it. It must be dropped before its device is closed.
struct idle_work {
    struct idle_work *next;
    const void *owner;
    bool (*run)(struct idle_work *work); // False to be tried again the next time.
    void (*release)(struct idle_work *work);
};

void kjit_idle_add(kjit_device *device, struct idle_work *work);

// The device has just been waited for.
void kjit_idle_run(kjit_device *device);

// Releases the owner's work. None of it is running afterwards.
void kjit_idle_drop(kjit_device *device, const void *owner);

#endif
