// Allocates and frees.
#include "device/memory.h"

#include "device/allocations.h"

struct memory_block {
    struct resource resource;
    struct allocation allocation;
    void **holder; // May be NULL.
    struct deferred deferred;
    const void *allocated_in; // The handle of the capture that it was allocated in, or NULL.
    size_t capacity;          // More than its size, where it was used before in that capture.
};

static struct memory_block *block_of(struct allocation *allocation) {
    return (struct memory_block *)((char *)allocation - offsetof(struct memory_block, allocation));
}

kjit_status kjit_byte_count(size_t count, size_t element_size, size_t *bytes) {
    if (!__builtin_mul_overflow(count, element_size, bytes) && *bytes <= PTRDIFF_MAX) return KJIT_OK;
    return FAIL(KJIT_ERROR_ARGUMENT, "a count of %zu overflows with %zu-byte elements%s", count, element_size,
                count > PTRDIFF_MAX ? "; is it negative?" : "");
}

static kjit_status give_back(struct memory_block *block, void *stream) {
    struct allocation allocation = block->allocation;
    free(block);
    return allocation.device->backend->free(allocation.device->self, allocation.kind,
                                            (void *)allocation.start, stream);
}

static void release_held_block(struct deferred *deferred) {
    struct memory_block *block =
        (struct memory_block *)((char *)deferred - offsetof(struct memory_block, deferred));
    const kjit_device *device = deferred->device;
    void *stream = NULL;
    // A graph's scratch memory is idle once the graph is gone. Other work may be using any other.
    if (!deferred->scratch_of) (void)device->backend->synchronize(device->self);
    (void)device->backend->side_stream(device->self, &stream);
    (void)give_back(block, stream);
}

// `block` is on no list. Where it was not `in_table`, its memory is no longer ours to free.
static kjit_status destroy(struct memory_block *block, bool in_table, enum loss loss, void *stream) {
    const void *start = (void *)block->allocation.start;
    if (block->holder) *block->holder = NULL;
    if (!in_table) {
        free(block);
        return KJIT_OK;
    }
    kjit_graphs_lose(start, MEMORY_FREED, loss);
    if (!kjit_is_held(start)) return give_back(block, stream);
    block->deferred.device = block->allocation.device;
    block->deferred.thing = start;
    block->deferred.size = block->capacity;
    block->deferred.release = release_held_block;
    kjit_release_when_unheld(&block->deferred);
    return KJIT_OK;
}

static void release_block(struct resource *resource) {
    struct memory_block *block = (struct memory_block *)resource;
    (void)destroy(block, kjit_allocations_remove(&block->allocation), RECORDINGS_LOSE_IT, NULL);
}

static kjit_status out_of_memory(kjit_device *device, enum memory_kind kind, size_t size) {
    const double mebibyte = 1 << 20;
    size_t free_bytes, total_bytes;
    if (kind == MEMORY_PINNED)
        return FAIL(KJIT_ERROR_OUT_OF_MEMORY, "out of pinned host memory: asked for %zu bytes (%.1f MiB)",
                    size, (double)size / mebibyte);
    if (device->backend->memory_info(device->self, &free_bytes, &total_bytes) != KJIT_OK)
        free_bytes = total_bytes = 0;
    return FAIL(KJIT_ERROR_OUT_OF_MEMORY,
                "out of memory on %s: asked for %zu bytes (%.1f MiB), and %.1f of %.1f MiB are free",
                device->info.name, size, (double)size / mebibyte, (double)free_bytes / mebibyte,
                (double)total_bytes / mebibyte);
}

static kjit_status obtain(kjit_device *device, enum memory_kind kind, size_t size, void *stream, void **out) {
    const struct backend *backend = device->backend;
    // A pool would take all that is free before it gave up on such a request.
    if (kind != MEMORY_PINNED && size > device->info.memory_bytes) return out_of_memory(device, kind, size);
    kjit_release_deferred(device, false);
    kjit_status status = backend->alloc(device->self, kind, size, stream, out);
    if (status == KJIT_ERROR_OUT_OF_MEMORY && backend->trim) {
        backend->trim(device->self);
        status = backend->alloc(device->self, kind, size, stream, out);
    }
    return status == KJIT_ERROR_OUT_OF_MEMORY ? out_of_memory(device, kind, size) : status;
}

static kjit_status make_block(kjit_device *device, enum memory_kind kind, size_t size, void *stream,
                              struct memory_block **out) {
    struct memory_block *block = malloc(sizeof *block);
    void *address = NULL;
    kjit_status status = block ? obtain(device, kind, size, stream, &address) : FAIL_NO_MEMORY();
    if (status != KJIT_OK) {
        free(block);
        return status;
    }
    *block = (struct memory_block){.allocation = {(uintptr_t)address, size, device, .kind = kind},
                                   .capacity = size};
    *out = block;
    return KJIT_OK;
}

static kjit_status publish(struct memory_block *block, void *stream, void **out) {
    block->allocation.handle = kjit_unique_handle();
    if (kjit_allocations_add(&block->allocation) != KJIT_OK) {
        (void)destroy(block, true, RECORDINGS_KEEP_IT, stream);
        return FAIL_NO_MEMORY();
    }
    kjit_device_own(block->allocation.device, &block->resource, release_block);
    kjit_variable_write(out, (void *)block->allocation.start);
    return KJIT_OK;
}

// The memory is allocated now, not by each replay. So it has one address, and the graph can be updated.
static kjit_status allocate_in_capture(kjit_stream *stream, const struct capture *capture, size_t size,
                                       void **out) {
    kjit_device *device = stream->device;
    struct deferred *used = kjit_deferred_take_scratch(capture, stream, size);
    struct memory_block *block =
        used ? (struct memory_block *)((char *)used - offsetof(struct memory_block, deferred)) : NULL;
    void *side = NULL;
    if (!block) {
        TRY(device->backend->side_stream(device->self, &side));
        TRY(make_block(device, MEMORY_POOLED, size, side, &block));
        // A fault of earlier work is left for the next wait to report.
        (void)device->backend->stream_wait(device->self, side);
    }
    block->allocation.size = size;
    block->allocated_in = capture->handle;
    block->deferred = (struct deferred){0};
    return publish(block, side, out);
}

kjit_status kjit_memory_alloc(kjit_device *device, void **out, kjit_type type, size_t count,
                              kjit_memory_kind kind, kjit_stream *stream) {
    static const enum memory_kind kinds[] = {[KJIT_MEMORY_DEVICE] = MEMORY_DEVICE,
                                             [KJIT_MEMORY_POOLED] = MEMORY_POOLED,
                                             [KJIT_MEMORY_PINNED] = MEMORY_PINNED};
    const char *called = kind == KJIT_MEMORY_POOLED   ? "kjit_alloc_async"
                         : kind == KJIT_MEMORY_PINNED ? "kjit_alloc_pinned"
                                                      : "kjit_alloc";
    REQUIRE_FOR(called, out);
    kjit_variable_write(out, NULL);
    REQUIRE_FOR(called, device);
    if ((unsigned)kind >= COUNT_OF(kinds))
        return FAIL(KJIT_ERROR_ARGUMENT, "%d is no kjit_memory_kind", (int)kind);
    void *handle = NULL;
    struct capture *capture;
    struct memory_block *block;
    if (kind == KJIT_MEMORY_POOLED)
        TRY(kjit_device_stream(device, stream, &handle));
    else if (stream)
        return FAIL(KJIT_ERROR_ARGUMENT, "only pooled memory is allocated on a stream");
    TRY(kjit_stream_capture(stream, &capture));
    size_t size;
    TRY(kjit_byte_count(count, kjit_element_size(type), &size));
    if (!size) return KJIT_OK;
    if (capture) return allocate_in_capture(stream, capture, size, out);
    TRY(make_block(device, kinds[kind], size, handle, &block));
    return publish(block, handle, out);
}

kjit_status kjit_memory_alloc_held(kjit_device *device, size_t size, void **holder) {
    struct memory_block *block;
    TRY(make_block(device, MEMORY_DEVICE, size, NULL, &block));
    block->holder = holder;
    return publish(block, NULL, holder);
}

void kjit_memory_release_held(kjit_device *device, void **holder) {
    struct allocation *allocation = *holder ? kjit_allocations_take(*holder) : NULL;
    if (!allocation) return;
    kjit_device_disown(device, &block_of(allocation)->resource);
    CLEAN_UP(destroy(block_of(allocation), true, RECORDINGS_KEEP_IT, NULL));
}

static kjit_status refuse_unknown(const void *address) {
    return FAIL(KJIT_ERROR_ARGUMENT, "cannot free %p: it is already freed, or kjit did not allocate it",
                address);
}

static kjit_status check_free(const kjit_device *device, const void *address, bool wait) {
    struct allocation found;
    if (!kjit_allocations_find(address, &found)) return refuse_unknown(address);
    if (found.start != (uintptr_t)address)
        return FAIL(KJIT_ERROR_ARGUMENT,
                    "cannot free %p: it is not the start of an allocation, but %zu bytes into one", address,
                    (size_t)((uintptr_t)address - found.start));
    if (found.device != device)
        return FAIL(KJIT_ERROR_ARGUMENT, "cannot free %p: it is another device's", address);
    if (!wait && found.kind != MEMORY_POOLED)
        return FAIL(KJIT_ERROR_ARGUMENT,
                    "cannot free %p on a stream: it is not from kjit_alloc_async; use kjit_free", address);
    return KJIT_OK;
}

kjit_status kjit_memory_free(kjit_device *device, void **pointer, kjit_stream *stream, bool wait) {
    const char *called = wait ? "kjit_free" : "kjit_free_async";
    REQUIRE_FOR(called, device);
    REQUIRE_FOR(called, pointer);
    void *address = kjit_variable_read(pointer), *handle;
    if (!address) return KJIT_OK;
    TRY(check_free(device, address, wait));
    if (wait) TRY(kjit_device_not_recording(device, "free memory"));
    struct capture *capture;
    TRY(wait ? kjit_device_running_stream(device, stream, "wait", &handle)
             : kjit_device_stream(device, stream, &handle));
    TRY(kjit_stream_capture(stream, &capture));
    if (capture) TRY(kjit_capture_adopt(capture, address));
    // The memory goes even where the wait reports a fault.
    kjit_status waited = wait ? kjit_synchronize(device) : KJIT_OK;
    struct allocation *allocation = kjit_allocations_take(address);
    if (!allocation) return refuse_unknown(address);
    kjit_variable_write(pointer, NULL);
    struct memory_block *block = block_of(allocation);
    kjit_device_disown(device, &block->resource);
    if (capture && block->allocated_in == capture->handle)
        block->deferred = (struct deferred){.scratch_of = capture->handle, .scratch_stream = handle};
    kjit_status freed = destroy(block, true, capture ? RECORDINGS_KEEP_IT : RECORDINGS_LOSE_IT, handle);
    return waited != KJIT_OK ? waited : freed;
}

static bool is_block(const struct resource *resource, const void *pinned) {
    return resource->release == release_block && (((const struct memory_block *)resource)->allocation.kind ==
                                                  MEMORY_PINNED) == *(const bool *)pinned;
}

static kjit_status free_each(kjit_device *device, bool pinned) {
    TRY(kjit_device_not_recording(device, "free memory"));
    kjit_status status = kjit_synchronize(device);
    kjit_device_release_each(device, is_block, &pinned);
    if (!pinned && device->backend->trim) device->backend->trim(device->self);
    return status;
}

kjit_status kjit_free_all(kjit_device *device) {
    REQUIRE(device);
    return free_each(device, false);
}

kjit_status kjit_free_all_pinned(kjit_device *device) {
    REQUIRE(device);
    return free_each(device, true);
}

kjit_status kjit_memory_info(kjit_device *device, size_t *free_bytes, size_t *total_bytes) {
    REQUIRE(device);
    size_t unwanted;
    return device->backend->memory_info(device->self, free_bytes ? free_bytes : &unwanted,
                                        total_bytes ? total_bytes : &unwanted);
}
