// The live allocations of every device, by address. All devices share the process's address space.
#ifndef KJIT_DEVICE_ALLOCATIONS_H
#define KJIT_DEVICE_ALLOCATIONS_H

#include "device/device.h"

struct allocation {
    uintptr_t start;
    size_t size;
    kjit_device *device;
    enum memory_kind kind;
    const void *handle; // Tells it from a later one at the same address.
};

// The table keeps the pointer, not a copy.
kjit_status kjit_allocations_add(struct allocation *allocation);

// False where the table does not hold it.
bool kjit_allocations_remove(struct allocation *allocation);

// Removes and returns the allocation that starts at `start`, or NULL. Of two threads, one gets it.
struct allocation *kjit_allocations_take(const void *start);

// Copies out the allocation that holds `address`, or else the one that ends there.
bool kjit_allocations_find(const void *address, struct allocation *out);

#endif
