/// Memory: allocating, freeing, zeroing and copying.
///
/// Device memory is an ordinary typed pointer, which the host must not read through. Counts and pitches are
/// in elements, or in bytes where every pointer is `void *`. A count of 0 does nothing and succeeds.
/// The macros evaluate each argument once, but for a pointer to a variable-length array. Each is a layer over
/// one of the functions at the end.
///
/// A call that ends in `_async` queues its work on `stream` and returns. Any other waits for earlier work
/// on the device's streams, and has finished when it returns.
#ifndef KJIT_MEMORY_H
#define KJIT_MEMORY_H

#include <kjit/device.h>
#include <kjit/type.h>

#include <stdbool.h>

/// Sets `*out` to `count` elements of device memory, not zeroed: `float *x; kjit_alloc(gpu, &x, 100)`.
/// The device owns it. `*out` is NULL after a failure, and for a count of 0.
#define kjit_alloc(device, out, count) KJIT_ALLOC_(device, out, count, KJIT_MEMORY_DEVICE, NULL)

/// The same for pinned host memory, which kernels can reach, and which copies can overlap with other work.
#define kjit_alloc_pinned(device, out, count) KJIT_ALLOC_(device, out, count, KJIT_MEMORY_PINNED, NULL)

/// The same for device memory that is ready for later work on `stream`. It comes from a pool that keeps
/// what is freed, so it costs far less. The pool lets go at a reset, and when memory runs short.
#define kjit_alloc_async(device, out, count, stream) \
    KJIT_ALLOC_(device, out, count, KJIT_MEMORY_POOLED, stream)

/// Allocates device memory, and copies `count` elements into it.
#define kjit_upload(device, out, from, count)                                        \
    kjit_memory_upload(device, KJIT_VARIABLE_(out), KJIT_TYPE_BESIDE_(*(out), from), \
                       KJIT_POINTER_BESIDE_(from, *(out)), count)

/// Frees memory of any kind and sets the pointer to NULL, so `kjit_free(gpu, &x)` twice is harmless.
#define kjit_free(device, pointer) kjit_memory_free(device, KJIT_VARIABLE_(pointer), NULL, true)

/// Gives memory from kjit_alloc_async back to the pool, once the work now on `stream` is done.
#define kjit_free_async(device, pointer, stream) \
    kjit_memory_free(device, KJIT_VARIABLE_(pointer), stream, false)

/// Frees all the device memory, or all the pinned memory, that this handle allocated.
KJIT_API kjit_status kjit_free_all(kjit_device *device);
KJIT_API kjit_status kjit_free_all_pinned(kjit_device *device);

/// Sets every byte of `count` elements of device or pinned memory to zero.
#define kjit_zero(device, to, count) kjit_memory_zero(device, KJIT_SIZED_POINTER_(to), count, NULL, true)
#define kjit_zero_async(device, to, count, stream) \
    kjit_memory_zero(device, KJIT_SIZED_POINTER_(to), count, stream, false)

/// Copies `count` elements. Either side may be host memory, or anywhere within any device's allocation.
/// The element types must agree, and the two must not overlap.
#define kjit_copy(device, to, from, count)                                                                \
    kjit_memory_copy(device, KJIT_POINTER_BESIDE_(to, from), KJIT_POINTER_BESIDE_(from, to), count, NULL, \
                     true)

/// Host memory must stay as it is until the stream has been waited for. Where it is not pinned, or one side
/// is the emulator's and the other a GPU's, the call may wait.
#define kjit_copy_async(device, to, from, count, stream)                                                    \
    kjit_memory_copy(device, KJIT_POINTER_BESIDE_(to, from), KJIT_POINTER_BESIDE_(from, to), count, stream, \
                     false)

/// Copies `rows` runs of `width` elements. A pitch is the distance from one row's start to the next's.
#define kjit_copy_2d(device, to, to_pitch, from, from_pitch, width, rows)                                 \
    kjit_memory_copy_2d(device, KJIT_POINTER_BESIDE_(to, from), to_pitch, KJIT_POINTER_BESIDE_(from, to), \
                        from_pitch, width, rows, NULL, true)
#define kjit_copy_2d_async(device, to, to_pitch, from, from_pitch, width, rows, stream)                   \
    kjit_memory_copy_2d(device, KJIT_POINTER_BESIDE_(to, from), to_pitch, KJIT_POINTER_BESIDE_(from, to), \
                        from_pitch, width, rows, stream, false)

/// The same for `slices` such blocks. A slice pitch is the distance from one slice's start to the next's.
#define kjit_copy_3d(device, to, to_pitch, to_slice_pitch, from, from_pitch, from_slice_pitch, width, rows, \
                     slices)                                                                                \
    kjit_memory_copy_3d(device, KJIT_POINTER_BESIDE_(to, from), to_pitch, to_slice_pitch,                   \
                        KJIT_POINTER_BESIDE_(from, to), from_pitch, from_slice_pitch, width, rows, slices,  \
                        NULL, true)
#define kjit_copy_3d_async(device, to, to_pitch, to_slice_pitch, from, from_pitch, from_slice_pitch, width, \
                           rows, slices, stream)                                                            \
    kjit_memory_copy_3d(device, KJIT_POINTER_BESIDE_(to, from), to_pitch, to_slice_pitch,                   \
                        KJIT_POINTER_BESIDE_(from, to), from_pitch, from_slice_pitch, width, rows, slices,  \
                        stream, false)

/// The whole device's free and total memory. Either pointer may be NULL.
KJIT_API kjit_status kjit_memory_info(kjit_device *device, size_t *free_bytes, size_t *total_bytes);

/// An address, with the type of the pointer that held it. A zeroed type stands for `void *`.
typedef struct kjit_pointer {
    const void *address;
    kjit_type type;
} kjit_pointer;

#include <kjit/detail/pointer.h>

/// The kjit_pointer of an expression.
#define KJIT_POINTER(x) KJIT_POINTER_(x, KJIT_TYPE_OF(x))

typedef enum kjit_memory_kind {
    KJIT_MEMORY_DEVICE = 0,
    KJIT_MEMORY_POOLED = 1,
    KJIT_MEMORY_PINNED = 2,
} kjit_memory_kind;

#define KJIT_ALLOC_(device, out, count, kind, stream) \
    kjit_memory_alloc(device, KJIT_VARIABLE_(out), KJIT_SIZED_TYPE_OF_(*(out)), count, kind, stream)

/// The functions behind the macros. `type` is that of `*out`. With `wait`, `stream` is waited for too.
KJIT_API kjit_status kjit_memory_alloc(kjit_device *device, void **out, kjit_type type, size_t count,
                                       kjit_memory_kind kind, kjit_stream *stream);
KJIT_API kjit_status kjit_memory_upload(kjit_device *device, void **out, kjit_type type, kjit_pointer from,
                                        size_t count);
KJIT_API kjit_status kjit_memory_free(kjit_device *device, void **pointer, kjit_stream *stream, bool wait);
KJIT_API kjit_status kjit_memory_zero(kjit_device *device, kjit_pointer to, size_t count, kjit_stream *stream,
                                      bool wait);
KJIT_API kjit_status kjit_memory_copy(kjit_device *device, kjit_pointer to, kjit_pointer from, size_t count,
                                      kjit_stream *stream, bool wait);
KJIT_API kjit_status kjit_memory_copy_2d(kjit_device *device, kjit_pointer to, size_t to_pitch,
                                         kjit_pointer from, size_t from_pitch, size_t width, size_t rows,
                                         kjit_stream *stream, bool wait);
KJIT_API kjit_status kjit_memory_copy_3d(kjit_device *device, kjit_pointer to, size_t to_pitch,
                                         size_t to_slice_pitch, kjit_pointer from, size_t from_pitch,
                                         size_t from_slice_pitch, size_t width, size_t rows, size_t slices,
                                         kjit_stream *stream, bool wait);

#endif
