// A search tree of address ranges, under one lock. Each thread caches its latest hits, so that a launch
// seldom takes the lock.
#include "device/allocations.h"

#include "base/os/fork.h"
#include "device/span.h"
#include "device/stale.h"

#include <search.h>

static pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
HOLD_ACROSS_FORK(lock)
static void *tree;

// Counts removals. Alone in its cache line, since every launch of every thread reads it.
static struct { _Alignas(64) _Atomic uint64_t value; } generation;

// Each thread remembers the allocations that its launches used, until any allocation is removed.
// So a launch usually takes no lock, and writes nothing that another thread reads.
enum { REMEMBERED = 32 };
static _Thread_local struct memo {
    uint64_t generation;
    size_t added;
    struct allocation allocations[REMEMBERED];
} memo;

// Ranges that overlap are equal, so a range of one byte finds the allocation that holds it.
static int compare(const void *left, const void *right) {
    const struct allocation *a = left, *b = right;
    if (a->start < b->start) return b->start - a->start >= a->size ? -1 : 0;
    return a->start - b->start >= b->size;
}

static struct allocation *holding(uintptr_t address) {
    struct allocation **node = tfind(&(struct allocation){.start = address, .size = 1}, &tree, compare);
    return node ? *node : NULL;
}

static void erase(const struct allocation *allocation) {
    tdelete(allocation, &tree, compare);
    kjit_note_freed(allocation->start);
    generation.value++;
}

kjit_status kjit_allocations_add(struct allocation *allocation) {
    pthread_rwlock_wrlock(&lock);
    // What overlaps new memory was freed behind our back, by cudaFree or cudaDeviceReset.
    struct allocation **node;
    while ((node = tsearch(allocation, &tree, compare)) && *node != allocation) erase(*node);
    pthread_rwlock_unlock(&lock);
    return node ? KJIT_OK : FAIL_NO_MEMORY();
}

bool kjit_allocations_remove(struct allocation *allocation) {
    pthread_rwlock_wrlock(&lock);
    bool held = holding(allocation->start) == allocation;
    if (held) erase(allocation);
    pthread_rwlock_unlock(&lock);
    return held;
}

struct allocation *kjit_allocations_take(const void *start) {
    pthread_rwlock_wrlock(&lock);
    struct allocation *allocation = holding((uintptr_t)start);
    if (allocation && allocation->start != (uintptr_t)start) allocation = NULL;
    if (allocation) erase(allocation);
    pthread_rwlock_unlock(&lock);
    return allocation;
}

bool kjit_allocations_find(const void *address, struct allocation *out) {
    pthread_rwlock_rdlock(&lock);
    const struct allocation *found = holding((uintptr_t)address);
    if (!found) found = holding((uintptr_t)address - 1);
    if (found) *out = *found;
    pthread_rwlock_unlock(&lock);
    return found != NULL;
}

kjit_status kjit_device_locate(kjit_device *device, const kjit_stream *stream, const void *address,
                               size_t size, struct location *out) {
    const struct backend *backend = device->backend;
    TRY(backend->locate(device->self, address, size, out));
    if (kjit_address_is_deferred(address)) *out = (struct location){.on_device = true};
    if (out->start || !stream || !stream->is_exposed || stream->device != device ||
        !backend->is_capturing(device->self, stream->handle))
        return KJIT_OK;
    return backend->locate_in_capture(device->self, stream->handle, address, out);
}

static kjit_status ask_backend(kjit_device *device, const kjit_stream *stream, const char *address,
                               bool *reachable) {
    struct location location;
    TRY(kjit_device_locate(device, stream, address, 1, &location));
    // One past the end of another library's allocation may also be where one of ours was.
    if (!location.reachable && address && !kjit_was_freed(address))
        TRY(kjit_device_locate(device, stream, address - 1, 1, &location));
    if (!location.reachable && !location.on_device && device->backend->is_in_heap &&
        !kjit_was_freed(address) && !kjit_host_can_read(address, 1))
        location.reachable = device->backend->is_in_heap(device->self, address);
    *reachable = location.reachable && !kjit_address_is_stale(address);
    return KJIT_OK;
}

kjit_status kjit_device_reaches(kjit_device *device, const kjit_stream *stream, const void *address,
                                bool *reachable) {
    struct memo *mine = &memo;
    // Read before the table is, so that a removal in between voids what is remembered below.
    uint64_t now = atomic_load_explicit(&generation.value, memory_order_acquire);
    if (mine->generation != now) {
        mine->generation = now;
        mine->added = 0;
    }
    *reachable = true;
    size_t count = mine->added < REMEMBERED ? mine->added : REMEMBERED;
    for (const struct allocation *known = mine->allocations; known < mine->allocations + count; known++)
        if ((uintptr_t)address - known->start <= known->size && known->device == device) return KJIT_OK;

    struct allocation found;
    if (!kjit_allocations_find(address, &found) || found.device != device)
        return ask_backend(device, stream, address, reachable);
    mine->allocations[mine->added++ % REMEMBERED] = found;
    return KJIT_OK;
}
