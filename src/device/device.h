// An open device, as the layers above see it.
#ifndef KJIT_DEVICE_DEVICE_H
#define KJIT_DEVICE_DEVICE_H

#include "device/backend.h"

#include <pthread.h>

// Something that a device owns, and releases when it is closed or reset, newest first. Embed it.
struct resource {
    struct resource *older, *newer;
    void (*release)(struct resource *resource); // Called with no lock held, once it is off the list.
};

struct kjit_device {
    const struct backend *backend;
    void *self;
    void *context;
    kjit_device_info info;
    kjit_log_level log;
    pthread_mutex_t lock; // Guards `resources`.
    struct resource *resources;
    struct allocations *allocations;
};

struct kjit_stream {
    struct resource resource;
    kjit_device *device;
    void *handle;
    bool borrowed;
};

void kjit_device_own(kjit_device *device, struct resource *resource, void (*release)(struct resource *));

// Takes the resource off the device's list, and releases it.
void kjit_device_release(kjit_device *device, struct resource *resource);

// The back end's handle for `stream`, which may be NULL. Refuses a stream of another device.
static inline kjit_status kjit_device_stream(const kjit_device *device, const kjit_stream *stream,
                                             void **handle) {
    if (stream && stream->device != device)
        return FAIL(KJIT_ERROR_ARGUMENT, "the stream is another device's");
    *handle = stream ? stream->handle : NULL;
    return KJIT_OK;
}

// Whether kernels can reach `address`. Looks in the device's live allocations, where one past the end
// counts, and only then asks the back end. On each launch's path, so it allocates nothing.
kjit_status kjit_device_reaches(kjit_device *device, const void *address, bool *reachable);

#endif
