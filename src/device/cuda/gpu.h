// The CUDA back end's state, and what its files share.
#ifndef KJIT_DEVICE_CUDA_GPU_H
#define KJIT_DEVICE_CUDA_GPU_H

#include "device/backend.h"
#include "device/cuda/driver.h"

#include <pthread.h>

struct gpu {
    void *context;
    bool primary; // Retained by us, not borrowed.
    int ordinal;
    struct arch arch;
    bool shares_page_tables; // With the host, as Grace Hopper does: kernels reach all host memory.
    atomic_bool launch_needs_context;
    kjit_log_level log;
    pthread_mutex_t lock; // For making `pool`, and for raising a kernel's shared memory.
    void *_Atomic pool;
};

// Makes the GPU's context current. `*previous` goes to kjit_gpu_leave.
static inline kjit_status kjit_gpu_enter(const struct gpu *gpu, void **previous) {
    TRY(DRIVER(cuCtxGetCurrent, previous));
    return *previous == gpu->context ? KJIT_OK : DRIVER(cuCtxSetCurrent, gpu->context);
}

// Passes `status` through.
static inline kjit_status kjit_gpu_leave(const struct gpu *gpu, void *previous, kjit_status status) {
    if (previous != gpu->context) kjit_driver.cuCtxSetCurrent(previous);
    return status;
}

// Returns the status of `work`, evaluated with the GPU's context current.
#define RETURN_IN_CONTEXT(gpu, work)                 \
    do {                                             \
        void *previous_;                             \
        TRY(kjit_gpu_enter(gpu, &previous_));        \
        return kjit_gpu_leave(gpu, previous_, work); \
    } while (0)

// Calls a driver function that destroys `handle`. Its failure leaves nothing to be done, and sets no message.
void kjit_gpu_destroy(const struct gpu *gpu, int (*destroy)(void *), void *handle);

// Each fills in its file's part of the interface.
void kjit_gpu_add_kernels(struct backend *backend);
void kjit_gpu_add_memory(struct backend *backend);
void kjit_gpu_add_streams(struct backend *backend);

#endif
