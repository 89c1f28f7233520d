// Checks a run of bytes that a caller wants read or written.
#ifndef KJIT_DEVICE_SPAN_H
#define KJIT_DEVICE_SPAN_H

#include "device/memory.h"

struct span {
    kjit_device *owner; // The handle that allocated it, or NULL.
    bool reachable;     // By the kernels of the device that was asked.
    bool on_device;     // The host cannot read it.
    bool in_other_pool; // As in a location.
    const void *start;  // Of its allocation, or NULL.
    size_t size;
};

// Refuses NULL, an address that is nobody's memory, and a run past the end of its allocation.
// `role` is such as "the source". `size` is not 0. `stream`, which may be NULL, is where the work goes.
kjit_status kjit_span_find(kjit_device *device, const kjit_stream *stream, const void *address, size_t size,
                           const char *role, struct span *out);

// The same for `count` elements that a kernel is to work on. They must be within its reach, and aligned.
kjit_status kjit_span_check_elements(kjit_device *device, const kjit_stream *stream, const void *address,
                                     size_t count, size_t element_size, const char *role);

bool kjit_host_can_read(const char *address, size_t size);

// Refuses a pointer to const.
kjit_status kjit_pointer_check_writable(kjit_pointer to);

// Refuses a copy between different element types, and gives the size of one element.
kjit_status kjit_pointers_check_copy(kjit_pointer to, kjit_pointer from, size_t *element_size);

static inline bool kjit_spans_overlap(const void *a, size_t a_size, const void *b, size_t b_size) {
    return (uintptr_t)a - (uintptr_t)b < b_size || (uintptr_t)b - (uintptr_t)a < a_size;
}

#endif
