// The one interface behind a device. device/cuda/ and emulator/ each fill it in.
//
// The layers above check arguments and track ownership; a back end only acts. Any call may come from any
// thread. `self` is what the back end's open function gave. Streams, events, modules and graphs are the
// back end's own handles, which for CUDA are the driver's. A NULL stream is the default stream,
// whose work waits for, and holds up, that of the streams made here.
#ifndef KJIT_DEVICE_BACKEND_H
#define KJIT_DEVICE_BACKEND_H

#include "image/image.h"

#include <kjit/device.h>
#include <kjit/texture.h>

#include <semaphore.h>

// A kernel of a loaded module.
struct function {
    void *handle;
    const char *name;              // The layer above fills this in.
    struct twin *twin;             // What runs in its place where bounds are checked, or NULL.
    _Atomic uint64_t suspected_in; // See suspects.h.
    int max_block_threads;
    int registers;
    size_t shared_bytes; // Static.
    size_t local_bytes;
    size_t constant_bytes;
    uint32_t cluster[3];             // What the source fixes, or zero.
    uint32_t block[3];               // Likewise. The layer above fills in this and the next.
    bool grid_counts_clusters;       // For the driver, as with __block_size__.
    atomic_size_t dynamic_shared_ok; // How much the driver has been told to allow.
    atomic_bool large_clusters_ok;   // Likewise, for those past the size that all GPUs have.
};

// Those of a kjit_config, once they are checked.
struct launch_hints {
    const void *attributes;
    int priority;
    int16_t shared_carveout;
    uint16_t attribute_count;
};

// Each launch clears one. Past 80 bytes gcc does that with `rep stos`, which is slow to start.
struct launch {
    uint32_t grid[3], block[3];
    uint32_t cluster[3]; // Zero for none.
    uint32_t shared_bytes;
    bool cooperative, dependent, has_hints;
    void *stream;
    struct launch_hints hints;
    const struct kjit_arg *args; // As the caller gave them, for their views. May be NULL.
};

static inline bool kjit_launch_is_plain(const struct function *function, const struct launch *launch) {
    return !launch->cooperative && !launch->dependent && !(launch->cluster[0] | function->cluster[0]) &&
           !launch->has_hints;
}

enum { PORTABLE_CLUSTER_BLOCKS = 8 };

// CUlaunchAttribute.
struct launch_attribute {
    int id;
    _Alignas(8) unsigned value[16];
};

enum { MOST_LAUNCH_ATTRIBUTES = 32 };
enum {
    LAUNCH_COOPERATIVE = 2,
    LAUNCH_CLUSTER = 4,
    LAUNCH_DEPENDENT = 6,
    LAUNCH_PRIORITY = 8,
    LAUNCH_CARVEOUT = 14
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
    bool in_other_pool; // A pool of another GPU's, which only a peer copy reaches.
};

// `rows` runs of `width` bytes, in each slice. Either side may be host memory, or any device's of the same
// back end.
struct copy {
    void *to;
    const void *from;
    size_t to_pitch, from_pitch; // Unused for one row.
    size_t width, rows;
    size_t to_slice_pitch, from_slice_pitch, more_slices; // Beyond the first.
};

static inline struct copy kjit_copy_slice(const struct copy *copy, size_t index) {
    return (struct copy){(char *)copy->to + index * copy->to_slice_pitch,
                         (const char *)copy->from + index * copy->from_slice_pitch,
                         copy->to_pitch,
                         copy->from_pitch,
                         copy->width,
                         .rows = copy->rows};
}

// What one element of a texture, a surface or a tensor is.
struct texel {
    kjit_kind kind; // Signed, unsigned, float or bfloat16.
    unsigned size, channels;
};

// A box of a surface, and memory that holds it packed.
struct surface_copy {
    void *array, *memory;
    bool into_surface;
    size_t texel_bytes;
    kjit_region region;
};

enum { TENSOR_MAP_BYTES = 128 };

typedef kjit_status (*stream_work)(void *argument, void *stream);

struct backend {
    void (*close)(void *self);
    // It is safe during a stream capture, but may hold up other threads' launches.
    kjit_status (*synchronize)(void *self);
    // Calls `work` with the CUDA context current and a stream that stands for `stream`, for NVIDIA's
    // libraries. NULL where there is no context. The default stream is passed on as NULL unless a capture is
    // in its way, and then no recording begins until `work` returns.
    kjit_status (*in_context)(void *self, void *stream, stream_work work, void *argument);

    // The image outlives the module. Unloading waits for the module's kernels.
    kjit_status (*load)(void *self, const kjit_image *image, void **module);
    void (*unload)(void *self, void *module);
    kjit_status (*function)(void *self, void *module, const char *symbol, struct function *out);
    // Describes another library's function, and gives its symbol and the size of each parameter. May be NULL.
    kjit_status (*borrow)(void *self, struct arena *arena, void *handle, struct function *out,
                          const char **symbol, size_t **param_sizes, size_t *param_count);
    kjit_status (*global)(void *self, void *module, const char *symbol, void **address);

    // `params` has one pointer for each parameter. A fault is reported by the next call that waits.
    kjit_status (*launch)(void *self, struct function *function, const struct launch *launch, void **params);
    // How many such blocks one multiprocessor holds at once.
    kjit_status (*occupancy)(void *self, struct function *function, int block_threads, size_t shared_bytes,
                             int *blocks);
    // How many of the launch's clusters the device holds at once. May be NULL.
    kjit_status (*resident_clusters)(void *self, struct function *function, const struct launch *launch,
                                     int *clusters);

    // `size` is never 0. `stream` matters only for MEMORY_POOLED.
    kjit_status (*alloc)(void *self, enum memory_kind kind, size_t size, void *stream, void **out);
    kjit_status (*free)(void *self, enum memory_kind kind, void *address, void *stream);
    void (*trim)(void *self); // Waits, and gives back what the pool keeps. May be NULL.
    kjit_status (*memory_info)(void *self, size_t *free_bytes, size_t *total_bytes);
    // The allocation is followed for at least `size` bytes from `address`, if it goes as far.
    kjit_status (*locate)(void *self, const void *address, size_t size, struct location *out);
    // The same among what the capture on `stream` has allocated. It leaves `out` as it is for any other
    // address.
    kjit_status (*locate_in_capture)(void *self, void *stream, const void *address, struct location *out);
    // Whether it may be from a kernel's malloc, where `locate` does not know such memory. Else NULL.
    bool (*is_in_heap)(void *self, const void *address);
    // These three only queue the work. The second is for device memory of which a side is `in_other_pool`. It
    // takes the context of each side, or NULL for memory that is not kjit's.
    kjit_status (*copy)(void *self, const struct copy *copy, void *stream);
    kjit_status (*copy_peer)(void *self, const struct copy *copy, void *to_context, void *from_context,
                             void *stream);
    kjit_status (*zero)(void *self, void *address, size_t size, void *stream);

    // Their descs are checked, and have their defaults filled in. A texture is of `array`,
    // or else of `memory`. A destroy waits for the device.
    kjit_status (*surface_create)(void *self, struct texel texel, const kjit_surface_desc *desc, void **array,
                                  uint64_t *object);
    void (*surface_destroy)(void *self, void *array, uint64_t object);
    kjit_status (*surface_copy)(void *self, const struct surface_copy *copy, void *stream);
    kjit_status (*texture_create)(void *self, struct texel texel, void *array, const void *memory,
                                  const kjit_texture_desc *desc, uint64_t *object);
    void (*texture_destroy)(void *self, uint64_t object);
    kjit_status (*tensor_map_encode)(void *self, struct texel texel, const void *memory, unsigned rank,
                                     const kjit_tensor_map_desc *desc, void *out);

    // A stream whose work waits for no other's. The back end owns it.
    kjit_status (*side_stream)(void *self, void **stream);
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

    // From the beginning to the end, work on `stream` is recorded and not run. So is that of a stream that
    // forks from an event in it. `origin` is the stream that began it, or NULL for a capture of the
    // application's.
    kjit_status (*capture_begin)(void *self, void *stream, uint64_t *id);
    kjit_status (*capture_fork)(void *self, void *stream, void *event, void *origin);
    // Has `gone` posted once no graph made from the capture is left, or running.
    kjit_status (*capture_watch)(void *self, void *stream, sem_t *gone);
    // Updates `*graph` if it is set and that can be done, and else gives a new one. With NULL, drops the
    // work.
    kjit_status (*capture_end)(void *self, void *stream, bool has_priorities, void **graph);
    // These three are NULL where streams have no native handle. `stream` is never NULL. The first says
    // whether the capture has just the `launches` that are known of, beside nodes that copy or set memory.
    kjit_status (*capture_has_only)(void *self, void *stream, size_t launches, bool *out);
    bool (*is_capturing)(void *self, void *stream);
    kjit_status (*capture_id)(void *self, void *stream, uint64_t *id);
    kjit_status (*graph_launch)(void *self, void *graph, void *stream);
    void (*graph_destroy)(void *self, void *graph);

    // Has the last word on the result of a wait. May be NULL.
    kjit_status (*review)(void *self, kjit_status status);
    const kjit_line_profile *(*profile)(void *self, size_t index); // May be NULL.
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

// The file of the driver's library, or NULL.
const char *kjit_cuda_driver_path(void);

// Whether there is no GPU, as against a driver that is too old or does not start.
bool kjit_cuda_is_absent(void);

kjit_status kjit_emulator_open(const kjit_device_desc *desc, struct opened_backend *out);

#endif
