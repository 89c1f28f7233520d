/// For libraries that are built on kjit, as its own algorithms are: state that goes with a device, checks of
/// a caller's memory, and scratch memory.
///
/// A `key` is the address of anything static in the library, and keeps its things apart from others'.
#ifndef KJIT_LIBRARY_H
#define KJIT_LIBRARY_H

#include <kjit/device.h>

#include <stdbool.h>

/// Gives the device's `size` bytes for `key`, which are zero the first time. They go when the device is reset
/// or closed, after all that was made since. `release`, which may be NULL, is then called with them.
/// A later call with that key may not ask for more.
KJIT_API kjit_status kjit_device_state(kjit_device *device, const void *key, size_t size,
                                       void (*release)(void *state), void **out);

/// Where some memory lies.
typedef struct kjit_extent {
    const void *start; ///< Of its allocation. NULL where that is not known, as for ordinary host memory.
    size_t size;
    bool is_reachable; ///< By the device's kernels.
    bool is_on_device; ///< The host cannot read it.
} kjit_extent;

/// Checks `size` bytes, which is not 0, as a copy checks each of its sides. `role`, such as "the source",
/// names them in an error. `stream` is where the work on them will go.
KJIT_API kjit_status kjit_memory_find(kjit_device *device, const kjit_stream *stream, const void *address,
                                      size_t size, const char *role, kjit_extent *out);

/// Says whether work on `stream` now goes into a graph, kjit's or the application's. It fails where work on
/// `stream` would: for another device's, and for the default stream on a thread that is recording.
KJIT_API kjit_status kjit_stream_is_recording(kjit_device *device, const kjit_stream *stream, bool *out);

/// Memory on loan.
typedef struct kjit_scratch {
    void *address;
    uint32_t turn; ///< 1 where the memory is new, and one more at each loan after that.
    struct kjit_loan *loan_;
} kjit_scratch;

/// Lends at least `size` bytes of device memory to work on `stream`, in a graph or a capture too. Up to 64
/// MiB is kept for the stream's next loan, which then costs no allocation. With a `key`, new memory is
/// zeroed, and later holds what that key's earlier work left. With NULL it holds anything.
KJIT_API kjit_status kjit_scratch_take(kjit_device *device, kjit_stream *stream, const void *key, size_t size,
                                       kjit_scratch *out);

/// Lends 64 KiB of pinned host memory, which holds anything, for a kernel to leave a result in. Wait for that
/// kernel before you return it.
KJIT_API kjit_status kjit_scratch_take_pinned(kjit_device *device, kjit_scratch *out);

/// Ends the loan, once its work has been queued. One that failed, or is zeroed, is harmless.
KJIT_API void kjit_scratch_return(kjit_scratch *scratch);

#endif
