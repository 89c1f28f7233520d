// Addresses that the driver would take, and that a program must no longer use: those of a module's variables
// from before a reload, and the starts of freed allocations. They are looked at only for an address that is
// in none of kjit's allocations.
#ifndef KJIT_DEVICE_STALE_H
#define KJIT_DEVICE_STALE_H

#include "device/device.h"

enum { MOST_GIVEN = 1024 };

struct given_address {
    uintptr_t start;
    size_t size;
    bool is_old;
    atomic_bool is_refused;
};

// A zeroed one is empty. Its owner keeps its own threads apart.
struct address_list {
    struct given_address *items;
    size_t count;
    struct address_list *next;
    bool is_published;
};

static inline bool kjit_address_overlaps(const struct given_address *given, uintptr_t start, size_t size) {
    return given->start - start < size || start - given->start < given->size;
}

// Adds it in the place of any that it overlaps, or else of the oldest once there are MOST_GIVEN.
kjit_status kjit_addresses_give(struct address_list *list, struct given_address given);

// From now on, those that are marked are refused.
void kjit_addresses_publish(struct address_list *list);
void kjit_addresses_free(struct address_list *list);

bool kjit_address_is_stale(const void *address);

#define STALE_ADDRESS \
    "is that of a variable from before its module was reloaded; ask kjit_global_address again"

// Whether an allocation that began here has been freed lately.
void kjit_note_freed(uintptr_t start);
bool kjit_was_freed(const void *start);

#endif
