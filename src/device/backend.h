// The one interface behind a device. cuda/ and emulator/ each fill it in.
//
// The layers above check arguments and track ownership; a back end only acts. Any call may come from any
// thread. `self` is what the back end's open function gave. Streams, events, modules and graphs are the
// back end's own handles, which for CUDA are the driver's. A NULL stream is the default stream,
// whose work waits for, and holds up, that of the streams made here.
#ifndef KJIT_DEVICE_BACKEND_H
#define KJIT_DEVICE_BACKEND_H

#include "image/image.h"

#include <kjit/device.h>

// A kernel of a loaded module.
struct function {
    void *handle;
    int max_block_threads;
    int registers;
    size_t shared_bytes; // Static.
    size_t local_bytes;
    size_t constant_bytes;
    uint32_t cluster[3];             // What the source fixes, or zero.
    atomic_size_t dynamic_shared_ok; // How much the driver has been told to allow.
};

struct launch {
    uint32_t grid[3], block[3];
    uint32_t cluster[3]; // Zero for none.
    uint32_t shared_bytes;
    bool cooperative;
    void *stream;
};

enum memory_kind {
    MEMORY_DEVICE,
    MEMORY_POOLED, // Device memory in stream order, from a pool that keeps what is freed.
    MEMORY_PINNED, // Host memory that the device can reach.
};

// Where an address lies.
struct location {
    bool reachable;    // By this device's kernels.
    bool on_device;    // On this or another device, so the host cannot read it.
    const char *start; // Of the allocation, or NULL where that is unknown.
    size_t size;
};

// `rows` runs of `width` bytes. Either side may be host memory, or any device's of the same back end.
struct copy {
    void *to;
    const void *from;
    size_t to_pitch, from_pitch; // Unused for one row.
    size_t width, rows;
};

struct backend {
    void (*close)(void *self);
    kjit_status (*synchronize)(void *self);
    // Calls `work` with the CUDA context current, for NVIDIA's libraries. NULL where there is no context.
    kjit_status (*in_context)(void *self, kjit_status (*work)(void *), void *argument);

    // The image outlives the module. Unloading waits for the module's kernels.
    kjit_status (*load)(void *self, const kjit_image *image, void **module);
    void (*unload)(void *self, void *module);
    kjit_status (*function)(void *self, void *module, const char *symbol, struct function *out);
    kjit_status (*global)(void *self, void *module, const char *symbol, void **address);

    // `params` has one pointer for each parameter. A fault is reported by the next call that waits.
    kjit_status (*launch)(void *self, struct function *function, const struct launch *launch, void **params);
    // How many such blocks one multiprocessor holds at once.
    kjit_status (*occupancy)(void *self, struct function *function, int block_threads, size_t shared_bytes,
                             int *blocks);

    // `size` is never 0. `stream` matters only for MEMORY_POOLED.
    kjit_status (*alloc)(void *self, enum memory_kind kind, size_t size, void *stream, void **out);
    kjit_status (*free)(void *self, enum memory_kind kind, void *address, void *stream);
    void (*trim)(void *self); // Waits, and gives back what the pool keeps. May be NULL.
    kjit_status (*memory_info)(void *self, size_t *free_bytes, size_t *total_bytes);
    // The allocation is followed for at least `size` bytes from `address`, if it goes as far.
    kjit_status (*locate)(void *self, const void *address, size_t size, struct location *out);
    // Copies from the host at once. It waits for no other work, and disturbs no recording.
    kjit_status (*write_now)(void *self, void *to, const void *from, size_t size);
    // These two only queue the work.
    kjit_status (*copy)(void *self, const struct copy *copy, void *stream);
    kjit_status (*zero)(void *self, void *address, size_t size, void *stream);

    kjit_status (*stream_create)(void *self, void **stream);
    void (*stream_destroy)(void *self, void *stream);
    kjit_status (*stream_wait)(void *self, void *stream);
    kjit_status (*stream_query)(void *self, void *stream, bool *done);
    kjit_status (*stream_after)(void *self, void *stream, void *event);

    kjit_status (*event_create)(void *self, void **event);
    void (*event_destroy)(void *self, void *event);
    kjit_status (*event_record)(void *self, void *event, void *stream);
    kjit_status (*event_wait)(void *self, void *event);
    kjit_status (*event_query)(void *self, void *event, bool *done);
    kjit_status (*event_elapsed)(void *self, void *start, void *end, double *seconds);

    // Between these two, launches, copies and zeroing on `stream` are recorded and not run.
    kjit_status (*capture_begin)(void *self, void *stream);
    bool (*is_capturing)(void *self, void *stream); // NULL where streams have no native handle.
    kjit_status (*capture_end)(void *self, void *stream, void **graph);
    kjit_status (*graph_launch)(void *self, void *graph, void *stream);
    void (*graph_destroy)(void *self, void *graph);
};

// What opening a back end yields.
struct opened_backend {
    const struct backend *backend;
    void *self;
    void *context; // The CUcontext, or NULL.
    kjit_device_info info;
};

kjit_status kjit_cuda_open(const kjit_device_desc *desc, struct opened_backend *out);
// The newest CUDA that the driver runs, as 13000. 0 until it has been started.
int kjit_cuda_driver_version(void);

// Whether there is no GPU, as against a driver that is too old or does not start.
bool kjit_cuda_is_absent(void);

kjit_status kjit_emulator_open(const kjit_device_desc *desc, struct opened_backend *out);

#endif
