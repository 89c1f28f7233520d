// A layer stands between a device and its back end, and sees the calls that it chooses to. Checking bounds
// and profiling are layers, so a device without them runs none of their code.
#ifndef KJIT_DEVICE_LAYER_H
#define KJIT_DEVICE_LAYER_H

#include "device/device.h"

// Embed it first. Its functions get the back end's own `self`, by which they find it.
struct layer {
    struct backend backend; // A copy of `below`, in which the layer puts its own functions.
    const struct backend *below;
    kjit_device *device;
    const void *kind;
    struct layer *next;
};

// `kind` is any address that is particular to the layer's code.
void kjit_layer_add(kjit_device *device, struct layer *layer, const void *kind);
void kjit_layer_remove(struct layer *layer);

// NULL where the device has no such layer.
void *kjit_layer_of(const void *self, const void *kind);

// Calls `visit` for each layer of that kind. None is removed meanwhile.
void kjit_layers_visit(const void *kind, void (*visit)(struct layer *layer));

// These put their layer on a new device. Closing its back end takes it off.
kjit_status kjit_bounds_attach(kjit_device *device);
kjit_status kjit_profile_attach(kjit_device *device, bool prints);

#endif
