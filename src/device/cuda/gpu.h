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

// The members of struct backend that a GPU has. The function for `load` is kjit_cuda_load, and so on.
// clang-format off
#define CUDA_BACKEND(X)                                                                                     \
    /* gpu.c */                                                                                             \
    X(close) X(in_context)                                                                                  \
    /* heap.c */                                                                                            \
    X(is_in_heap)                                                                                           \
    /* kernels.c */                                                                                         \
    X(load) X(unload) X(function) X(borrow) X(resident_clusters) X(global) X(launch) X(occupancy)           \
    /* memory.c */                                                                                          \
    X(alloc) X(free) X(trim) X(memory_info) X(locate) X(copy) X(copy_peer) X(zero)                          \
    /* streams.c */                                                                                         \
    X(synchronize) X(side_stream) X(stream_create) X(stream_destroy) X(stream_wait) X(stream_query)         \
    X(stream_after) X(event_create) X(event_destroy) X(event_record) X(event_wait) X(event_query)           \
    X(event_elapsed)                                                                                        \
    /* graphs.c */                                                                                          \
    X(is_capturing) X(capture_id) X(capture_has_only) X(capture_begin) X(capture_fork) X(capture_watch)     \
    X(capture_end) X(locate_in_capture) X(graph_launch) X(graph_destroy)                                    \
    /* objects.c */                                                                                         \
    X(surface_create) X(surface_destroy) X(surface_copy) X(texture_create) X(texture_destroy)               \
    X(tensor_map_encode)
// clang-format on

#define X(member) __typeof__(*((struct backend *)0)->member) kjit_cuda_##member;
CUDA_BACKEND(X)
#undef X

#endif
