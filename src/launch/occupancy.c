// How many of a kernel's blocks a multiprocessor holds, and the block size that fills it best.
#include "launch/shape.h"

kjit_status kjit_kernel_occupancy(kjit_kernel *kernel, int block_threads, size_t shared_bytes, int *blocks) {
    REQUIRE(kernel);
    REQUIRE(blocks);
    struct binding *binding;
    struct visit visit;
    const kjit_device *device = kernel->module->device;
    if (block_threads < 1)
        return FAIL(KJIT_ERROR_ARGUMENT, "%s: a block cannot have %d threads", kernel->name, block_threads);
    TRY(kjit_kernel_enter(kernel, &binding, &visit));
    kjit_status status =
        kjit_check_block(&device->info, &binding->attributes, (int64_t[]){block_threads, 1, 1}, shared_bytes);
    if (status == KJIT_OK)
        status =
            device->backend->occupancy(device->self, &binding->function, block_threads, shared_bytes, blocks);
    kjit_readers_leave(visit);
    return status;
}

static kjit_status find_best_block(const kjit_device *device, struct binding *binding, size_t shared_bytes,
                                   size_t thread_shared_bytes, int *best) {
    const kjit_kernel_attributes *kernel = &binding->attributes;
    int warp = device->info.warp_size, fixed = (int)(kernel->block[0] * kernel->block[1] * kernel->block[2]),
        most = 0;
    size_t room = kernel->max_dynamic_shared_bytes;
    for (int threads = fixed ? fixed : kernel->max_block_threads; threads;
         threads = fixed ? 0 : (threads - 1) / warp * warp) {
        int blocks;
        if (shared_bytes > room || thread_shared_bytes > (room - shared_bytes) / (size_t)threads) continue;
        TRY(device->backend->occupancy(device->self, &binding->function, threads,
                                       shared_bytes + thread_shared_bytes * (size_t)threads, &blocks));
        if (blocks * threads <= most) continue;
        most = blocks * threads;
        *best = threads;
    }
    if (most) return KJIT_OK;
    return FAIL(KJIT_ERROR_RESOURCES, "%s: no block fits the limit of %zu bytes of dynamic shared memory",
                kernel->info->name, room);
}

kjit_status kjit_kernel_suggest_block(kjit_kernel *kernel, size_t shared_bytes, size_t thread_shared_bytes,
                                      int *block_threads) {
    REQUIRE(block_threads);
    *block_threads = 0;
    REQUIRE(kernel);
    struct binding *binding;
    struct visit visit;
    TRY(kjit_kernel_enter(kernel, &binding, &visit));
    kjit_status status =
        find_best_block(kernel->module->device, binding, shared_bytes, thread_shared_bytes, block_threads);
    kjit_readers_leave(visit);
    return status;
}
