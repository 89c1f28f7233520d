// Allocation, for the layers above.
#ifndef KJIT_DEVICE_MEMORY_H
#define KJIT_DEVICE_MEMORY_H

#include "device/device.h"

#include <kjit/memory.h>

#include <string.h>

// The caller's variable is a `float *` or the like, which must not be accessed as a `void *`.
static inline void *kjit_variable_read(void *const *variable) {
    void *value;
    memcpy(&value, variable, sizeof value);
    return value;
}

static inline void kjit_variable_write(void **variable, void *value) {
    memcpy(variable, &value, sizeof value);
}

static inline size_t kjit_element_size(kjit_type pointer) {
    return pointer.pointee_size ? pointer.pointee_size : 1;
}

// Multiplies, and refuses a product that no object can have.
kjit_status kjit_byte_count(size_t count, size_t element_size, size_t *bytes);

// A copy of bytes that waits. `trusted` is one side, which is the device's own and is not checked.
kjit_status kjit_memory_copy_trusted(kjit_device *device, void *to, const void *from, size_t size,
                                     const void *trusted);

// Copies from the host at once, and waits for no other work.
kjit_status kjit_memory_write_now(kjit_device *device, void *to, const void *from, size_t size);

// Allocates device memory. `*holder` points to it, and is set to NULL however it comes to be freed.
kjit_status kjit_memory_alloc_held(kjit_device *device, size_t size, void **holder);

// Frees it during the release of its holder, whatever state the device is in.
void kjit_memory_release_held(kjit_device *device, void **holder);

#endif
