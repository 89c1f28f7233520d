// Memory on a GPU.
#include "base/arena.h"
#include "device/cuda/default_stream.h"
#include "device/span.h"

enum { POOL_PINNED = 1, POOL_ON_DEVICE = 1, POOL_RELEASE_THRESHOLD = 4 };
enum { HOST_ALLOC_PORTABLE = 1, HOST_ALLOC_MAPPED = 2 };
enum { POINTER_TYPE = 2, POINTER_ON_DEVICE = 3, POINTER_MANAGED = 8, POINTER_START = 11, POINTER_SIZE = 12 };
enum {
    POINTER_GPU = 9,
    POINTER_MAPPED = 13,
    POINTER_POOL = 17,
    POINTER_MAPPING_SIZE = 18,
    POINTER_MAPPING_START = 19
};

// The driver packs allocations with no gap but what this takes.
enum { ALIGNMENT = 256 };

// The pool is our own, so that neither its setting nor its trimming touches another library's memory.
static kjit_status make_pool(struct gpu *gpu) {
    if (gpu->pool) return KJIT_OK;
    struct cu_pool_props props = {
        .allocation_type = POOL_PINNED, .location_type = POOL_ON_DEVICE, .location = gpu->ordinal};
    void *pool;
    TRY(DRIVER(cuMemPoolCreate, &pool, &props));
    uint64_t keep = UINT64_MAX; // By default a pool gives all back at each wait.
    kjit_status status = DRIVER(cuMemPoolSetAttribute, pool, POOL_RELEASE_THRESHOLD, &keep);
    if (status == KJIT_OK)
        gpu->pool = pool;
    else
        kjit_driver.cuMemPoolDestroy(pool);
    return status;
}

static kjit_status alloc_pooled(struct gpu *gpu, size_t size, void *stream, void **out) {
    if (!gpu->pool) {
        pthread_mutex_lock(&gpu->lock);
        kjit_status status = make_pool(gpu);
        pthread_mutex_unlock(&gpu->lock);
        TRY(status);
    }
    return DRIVER(cuMemAllocFromPoolAsync, out, size, gpu->pool, stream);
}

kjit_status kjit_cuda_alloc(void *self, enum memory_kind kind, size_t size, void *stream, void **out) {
    // Else one past its end, which a kernel may be given, could be the start of another, which may be freed.
    size += size % ALIGNMENT == 0;
    if (kind == MEMORY_POOLED) RETURN_ON_STREAM(self, stream, alloc_pooled(self, size, stream, out));
    RETURN_IN_CONTEXT(self, kind == MEMORY_PINNED
                                ? DRIVER(cuMemHostAlloc, out, size, HOST_ALLOC_PORTABLE | HOST_ALLOC_MAPPED)
                                : DRIVER(cuMemAlloc, out, size));
}

kjit_status kjit_cuda_free(void *self, enum memory_kind kind, void *address, void *stream) {
    if (kind == MEMORY_POOLED) RETURN_ON_STREAM(self, stream, DRIVER(cuMemFreeAsync, address, stream));
    RETURN_IN_CONTEXT(self,
                      kind == MEMORY_PINNED ? DRIVER(cuMemFreeHost, address) : DRIVER(cuMemFree, address));
}

void kjit_cuda_trim(void *self) {
    struct gpu *gpu = self;
    struct thread_state previous;
    if (!gpu->pool || kjit_gpu_enter(gpu, &previous) != KJIT_OK) return;
    kjit_gpu_wait(gpu); // A pool keeps what was freed until the host has seen that happen.
    kjit_driver.cuMemPoolTrimTo(gpu->pool, 0);
    kjit_gpu_leave(gpu, previous, KJIT_OK);
}

kjit_status kjit_cuda_memory_info(void *self, size_t *free_bytes, size_t *total_bytes) {
    RETURN_IN_CONTEXT(self, DRIVER(cuMemGetInfo, free_bytes, total_bytes));
}

// Gives the end of the mapping that holds `address`, or `address` if there is none.
static kjit_status find_mapping_end(const char *address, const char **end) {
    const char *start = NULL;
    size_t size = 0;
    unsigned mapped = 0;
    int attributes[] = {POINTER_MAPPED, POINTER_MAPPING_START, POINTER_MAPPING_SIZE};
    TRY(DRIVER(cuPointerGetAttributes, COUNT_OF(attributes), attributes,
               (void *[]){&mapped, (void *)&start, &size}, address));
    *end = !mapped ? address : start ? start + size : (const char *)UINTPTR_MAX;
    return KJIT_OK;
}

// For memory from cuMemMap the driver gives the reservation, of which only some may be mapped.
static kjit_status keep_to_mappings(const char *address, size_t size, struct location *out) {
    const char *end = address, *limit = out->start + out->size;
    for (const char *last = NULL; end != last && end < limit && (size_t)(end - address) < size;)
        TRY(find_mapping_end(last = end, &end));
    if (end == address) *out = (struct location){.on_device = true};
    if (end != address && end < limit) out->size = (size_t)(end - out->start);
    return KJIT_OK;
}

// For an address that it does not know, the driver succeeds and gives zeros.
static kjit_status ask_driver(const struct gpu *gpu, const void *address, size_t size, struct location *out) {
    unsigned type = 0, managed = 0;
    int ordinal = gpu->ordinal;
    const void *on_device = NULL, *pool = NULL;
    *out = (struct location){0};
    int attributes[] = {POINTER_TYPE, POINTER_ON_DEVICE, POINTER_MANAGED, POINTER_START,
                        POINTER_SIZE, POINTER_POOL,      POINTER_GPU};
    void *values[] = {&type, &on_device, &managed, &out->start, &out->size, &pool, &ordinal};
    TRY(DRIVER(cuPointerGetAttributes, COUNT_OF(attributes), attributes, values, address));
    if (!type) *out = (struct location){0};
    // With the host's page tables, kernels reach just what the host does. Freed device memory is not that.
    out->reachable = type ? on_device == address : gpu->shares_page_tables && kjit_host_can_read(address, 1);
    out->on_device = type == CU_TYPE_DEVICE && !managed;
    out->in_other_pool = out->on_device && pool && ordinal != gpu->ordinal;
    // What is live in this pool is in kjit's own table.
    if (pool && pool == gpu->pool) *out = (struct location){.on_device = true};
    return out->on_device && out->start && !pool ? keep_to_mappings(address, size, out) : KJIT_OK;
}

kjit_status kjit_cuda_locate(void *self, const void *address, size_t size, struct location *out) {
    RETURN_IN_CONTEXT(self, ask_driver(self, address, size, out));
}

// The driver takes no pitch over this, and is not trusted with more rows or slices either.
enum { MOST_IN_BOX = INT32_MAX };

static kjit_status copy_rows(const struct copy *copy, void *stream) {
    bool fits_box = copy->to_pitch <= MOST_IN_BOX && copy->from_pitch <= MOST_IN_BOX;
    for (size_t row = 0, rows; row < copy->rows; row += rows) {
        char *to = (char *)copy->to + row * copy->to_pitch;
        const char *from = (const char *)copy->from + row * copy->from_pitch;
        rows = !fits_box ? 1 : copy->rows - row < MOST_IN_BOX ? copy->rows - row : MOST_IN_BOX;
        struct cu_copy_2d box = {
            .from = {.memory_type = CU_TYPE_UNIFIED, .device = from, .pitch = copy->from_pitch},
            .to = {.memory_type = CU_TYPE_UNIFIED, .device = to, .pitch = copy->to_pitch},
            .width = copy->width,
            .height = rows,
        };
        TRY(rows > 1 ? DRIVER(cuMemcpy2DAsync, &box, stream)
                     : DRIVER(cuMemcpyAsync, to, from, copy->width, stream));
    }
    return KJIT_OK;
}

static bool is_box(size_t pitch, size_t slice_pitch, size_t rows) {
    return pitch <= MOST_IN_BOX && slice_pitch % pitch == 0 && slice_pitch / pitch >= rows &&
           slice_pitch / pitch <= MOST_IN_BOX;
}

static kjit_status copy_slices(const struct copy *copy, void *stream) {
    if (copy->more_slices && copy->more_slices < MOST_IN_BOX &&
        is_box(copy->to_pitch, copy->to_slice_pitch, copy->rows) &&
        is_box(copy->from_pitch, copy->from_slice_pitch, copy->rows)) {
        struct cu_copy_3d whole = {
            .from = {.memory_type = CU_TYPE_UNIFIED,
                     .device = copy->from,
                     .pitch = copy->from_pitch,
                     .height = copy->from_slice_pitch / copy->from_pitch},
            .to = {.memory_type = CU_TYPE_UNIFIED,
                   .device = copy->to,
                   .pitch = copy->to_pitch,
                   .height = copy->to_slice_pitch / copy->to_pitch},
            .width = copy->width,
            .height = copy->rows,
            .depth = copy->more_slices + 1,
        };
        return DRIVER(cuMemcpy3DAsync, &whole, stream);
    }
    for (size_t i = 0; i <= copy->more_slices; i++) {
        struct copy slice = kjit_copy_slice(copy, i);
        TRY(copy_rows(&slice, stream));
    }
    return KJIT_OK;
}

kjit_status kjit_cuda_copy(void *self, const struct copy *copy, void *stream) {
    RETURN_ON_STREAM(self, stream, copy_slices(copy, stream));
}

// One end of a peer copy. Another library's memory goes by its GPU's primary context.
struct peer {
    void *context;
    int ordinal;
    bool is_retained;
};

static kjit_status find_peer(const struct gpu *gpu, const void *address, struct peer *peer) {
    if (peer->context) return KJIT_OK;
    TRY(DRIVER(cuPointerGetAttributes, 1, (int[]){POINTER_GPU}, (void *[]){&peer->ordinal}, address));
    peer->context = gpu->context;
    if (peer->ordinal == gpu->ordinal) return KJIT_OK;
    TRY(DRIVER(cuDevicePrimaryCtxRetain, &peer->context, peer->ordinal));
    peer->is_retained = true;
    return KJIT_OK;
}

static kjit_status copy_between(const struct gpu *gpu, const struct copy *copy, struct peer to,
                                struct peer from, void *stream) {
    kjit_status status = find_peer(gpu, copy->to, &to);
    if (status == KJIT_OK) status = find_peer(gpu, copy->from, &from);
    for (size_t i = 0; i < copy->rows * (copy->more_slices + 1) && status == KJIT_OK; i++) {
        struct copy slice = kjit_copy_slice(copy, i / copy->rows);
        size_t row = i % copy->rows;
        status = DRIVER(cuMemcpyPeerAsync, (char *)slice.to + row * copy->to_pitch, to.context,
                        (const char *)slice.from + row * copy->from_pitch, from.context, copy->width, stream);
    }
    if (to.is_retained) kjit_driver.cuDevicePrimaryCtxRelease(to.ordinal);
    if (from.is_retained) kjit_driver.cuDevicePrimaryCtxRelease(from.ordinal);
    return status;
}

kjit_status kjit_cuda_copy_peer(void *self, const struct copy *copy, void *to_context, void *from_context,
                                void *stream) {
    struct peer to = {.context = to_context}, from = {.context = from_context};
    RETURN_ON_STREAM(self, stream, copy_between(self, copy, to, from, stream));
}

kjit_status kjit_cuda_zero(void *self, void *address, size_t size, void *stream) {
    RETURN_ON_STREAM(self, stream, DRIVER(cuMemsetD8Async, address, 0, size, stream));
}
