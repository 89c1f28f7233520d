// What surfaces, textures and tensor maps have in common. A handle is a number that is never given twice, and
// is looked up in a table. So a handle that was destroyed is refused, and never taken for a newer one.
#ifndef KJIT_DEVICE_OBJECTS_OBJECT_H
#define KJIT_DEVICE_OBJECTS_OBJECT_H

#include "device/device.h"

struct object {
    struct resource resource;
    struct deferred deferred;
    kjit_device *device;
    kjit_kind kind;
    void *handle;
    kjit_type element; // As a pointer to it.
    struct texel texel;

    // What it views: a surface, or memory. `allocation` is the handle of that, where it is kjit's.
    const void *surface, *memory, *allocation;

    uint64_t native; // Of a surface or a texture.
    void *array;     // Of a surface.
    kjit_surface_desc shape;

    void *on_device; // A copy of a tensor map, made when a kernel first takes it by pointer.
    _Alignas(TENSOR_MAP_BYTES) unsigned char map[TENSOR_MAP_BYTES];
};

// Reads the element's kind and size. `what` is such as "a texture".
kjit_status kjit_texel_of(kjit_type pointer, kjit_kind kind, int channels, const char *what,
                          struct texel *out);

// Checks that the device reaches `size` bytes from `address` on, and makes that what the object views.
kjit_status kjit_object_view(struct object *object, const void *address, size_t size, const char *role);

// Makes a live object of a copy of `filled`. If that fails, what the back end made for it is destroyed.
kjit_status kjit_object_add(const struct object *filled, void **handle);

// Refuses one that is gone.
kjit_status kjit_object_find(const void *handle, kjit_kind kind, struct object **out);

// Checks a handle that is an argument for `param`, and gives the address of the value to pass. `*value` is
// NULL where the parameter is of another type.
kjit_status kjit_object_argument(kjit_device *device, const void *handle, kjit_kind kind, kjit_type param,
                                 const void **value);

// Notes it, and what it views, for a launch that is being captured.
kjit_status kjit_capture_needs_object(struct capture *capture, const void *handle, kjit_kind kind);

#endif
