// The CUDA back end's state, and what its files share.
#ifndef KJIT_DEVICE_CUDA_GPU_H
#define KJIT_DEVICE_CUDA_GPU_H

#include "device/backend.h"
#include "device/cuda/driver.h"

#include <pthread.h>

enum { MAX_GPUS = 64 };

struct gpu {
    void *context;
    bool primary; // Retained by us, not borrowed.
    int ordinal;
    struct arch arch;
    bool shares_page_tables; // With the host, as Grace Hopper does: kernels reach all host memory.
    atomic_bool launch_needs_context;
    kjit_log_level log;
    int driver_version;
    bool is_green;        // The context is a share of the GPU, and its streams never block.
    pthread_mutex_t lock; // For making what follows, and for raising a kernel's shared memory.
    void *_Atomic pool;
    void *_Atomic side_stream;
    void *_Atomic anchor;      // See wait.c.
    _Atomic uintptr_t in_heap; // An address in the heap, once one has been needed.
};

// What a thread had before it entered.
struct thread_state {
    void *context;
    int capture_mode;
};

// In the other modes, many calls ruin a capture even where they do not touch its stream.
enum { CAPTURE_RELAXED = 2 };

// Makes the GPU's context current, and relaxes the thread's capture mode. `*previous` goes to kjit_gpu_leave.
kjit_status kjit_gpu_enter(const struct gpu *gpu, struct thread_state *previous);

// Passes `status` through.
kjit_status kjit_gpu_leave(const struct gpu *gpu, struct thread_state previous, kjit_status status);

// Returns the status of `work`, evaluated with the GPU's context current.
#define RETURN_IN_CONTEXT(gpu, work)                 \
    do {                                             \
        struct thread_state previous_;               \
        TRY(kjit_gpu_enter(gpu, &previous_));        \
        return kjit_gpu_leave(gpu, previous_, work); \
    } while (0)

// These need the context current, and the first two give the driver's code. The first waits for all its work.
int kjit_gpu_wait(struct gpu *gpu);
int kjit_gpu_make_side_stream(struct gpu *gpu);
kjit_status kjit_gpu_side_stream(struct gpu *gpu, void **stream);

// Calls a driver function that destroys `handle`. Its failure leaves nothing to be done, and sets no message.
void kjit_gpu_destroy(const struct gpu *gpu, int (*destroy)(void *), void *handle);

enum { LIMIT_STACK = 0, LIMIT_PRINTF = 1, LIMIT_HEAP = 2 };

// heap.c
void kjit_gpu_note_code(const kjit_image *image);
bool kjit_gpu_is_in_heap(void *self, const void *address);

// Each fills in its file's part of the interface.
void kjit_gpu_add_kernels(struct backend *backend);
void kjit_gpu_add_memory(struct backend *backend);
void kjit_gpu_add_streams(struct backend *backend);
void kjit_gpu_add_graphs(struct backend *backend);
void kjit_gpu_add_objects(struct backend *backend);

#endif
