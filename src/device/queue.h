// Where a copy or the like goes, and whether the call waits for it.
#ifndef KJIT_DEVICE_QUEUE_H
#define KJIT_DEVICE_QUEUE_H

#include "device/span.h"

struct queue {
    kjit_device *device;
    kjit_stream *stream;
    bool wait;
    // Filled in by kjit_queue_open.
    void *handle;
    struct capture *capture;
};

kjit_status kjit_queue_open(struct queue *queue);

// Checks one side of a copy that is being captured, and notes it.
kjit_status kjit_queue_capture_side(const struct queue *queue, const void *address, struct span span,
                                    const char *role);

// Waits, if the call does.
kjit_status kjit_queue_finish(const struct queue *queue);

#endif
