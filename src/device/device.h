// An open device, as the layers above see it.
#ifndef KJIT_DEVICE_DEVICE_H
#define KJIT_DEVICE_DEVICE_H

#include "device/backend.h"
#include "device/capture.h"
#include "device/suspects.h"

#include <pthread.h>

// Something that a device owns, and releases when it is closed or reset, newest first. Embed it.
struct resource {
    struct resource *older, *newer;
    void (*release)(struct resource *resource); // Called with no lock held, once it is off the list.
};

struct kjit_device {
    const struct backend *backend;
    void *self;
    void *context;
    kjit_device_info info;
    kjit_log_level log;
    pthread_mutex_t lock;       // Guards `resources`.
    struct resource *resources; // The newest.
    atomic_bool fault_reported;
    bool checks_bounds;
    struct suspects suspects;
    atomic_int borrowed_streams;
    struct library_state *states; // These two are library.c's, and are guarded by `lock`.
    struct kjit_loan *loans;
    pthread_mutex_t idle_lock; // These two are idle.c's.
    struct idle_work *idle_work;
};

struct kjit_stream {
    struct resource resource;
    kjit_device *device;
    void *handle;
    bool borrowed;
    atomic_bool is_exposed;            // The application has its handle, and so may be capturing it.
    kjit_stream *next_exposed;         // Guarded by the lock in stream.c.
    struct capture *_Atomic recording; // kjit's own recording that its work goes into, or NULL.
};

static inline struct arch kjit_device_arch(const kjit_device *device) {
    return (struct arch){.major = device->info.major, .minor = device->info.minor};
}

void kjit_device_own(kjit_device *device, struct resource *resource, void (*release)(struct resource *));

// Takes the resource off the device's list, and releases it.
void kjit_device_release(kjit_device *device, struct resource *resource);

// Only takes it off the list.
void kjit_device_disown(kjit_device *device, struct resource *resource);

// Releases each resource for which `chosen` is true. `chosen` is called under the device's lock.
void kjit_device_release_each(kjit_device *device,
                              bool (*chosen)(const struct resource *, const void *context),
                              const void *context);

// Passes on the status of any call. For a fault it names the suspects, and notes that the caller has heard.
kjit_status kjit_device_passed(kjit_device *device, kjit_status status);

// The same for a wait, which also reports a bad access that has been skipped.
kjit_status kjit_device_waited(kjit_device *device, kjit_status status);

// The back end's handle for `stream`, which may be NULL. Refuses a stream of another device, and the default
// stream on a thread that is recording.
static inline kjit_status kjit_device_stream(const kjit_device *device, const kjit_stream *stream,
                                             void **handle) {
    if (stream && stream->device != device)
        return FAIL(KJIT_ERROR_ARGUMENT, "the stream is another device's");
    *handle = stream ? stream->handle : NULL;
    return stream ? KJIT_OK : kjit_device_not_recording(device, "use the default stream");
}

// The capture that work on `stream` goes into, or NULL where the work runs.
static inline kjit_status kjit_stream_capture(const kjit_stream *stream, struct capture **out) {
    *out = stream ? stream->recording : NULL;
    if (*out || !stream || !stream->is_exposed ||
        !stream->device->backend->is_capturing(stream->device->self, stream->handle))
        return KJIT_OK;
    return kjit_capture_find(stream, out);
}

// kjit_device_stream for what a graph cannot hold. `action` completes "cannot ...".
kjit_status kjit_device_running_stream(const kjit_device *device, const kjit_stream *stream,
                                       const char *action, void **handle);

// Whether any handle on this GPU is recording, or has a stream that the application is capturing. The context
// is current.
bool kjit_gpu_is_capturing(const kjit_device *device);

static inline bool kjit_on_same_gpu(const kjit_device *a, const kjit_device *b) {
    return a->context && b->context && a->info.ordinal == b->info.ordinal;
}

// Waits for the streams that kjit knows, and holds up no other thread. Errors are left for the next wait.
void kjit_device_drain(kjit_device *device);

// Has the default stream wait for the borrowed streams, which it need not take turns with, or them for it.
kjit_status kjit_device_order_borrowed(kjit_device *device, bool come_first);

// Notes a launch that has gone into a capture, for kjit_graph_update to compare.
void kjit_recording_note_launch(struct capture *capture, const struct function *function,
                                const struct launch *launch);

// Drops the recording that the stream is part of, if any.
void kjit_recording_drop(kjit_stream *stream);

// Frees the scratch memory that is kept for the stream.
void kjit_stream_drop_scratch(const kjit_stream *stream);

#define MEMORY_FREED "memory that it uses has been freed"

// The back end's `locate`, which also knows memory that the capture on `stream` has allocated, and takes
// freed memory that a graph holds for gone. `stream` may be NULL.
kjit_status kjit_device_locate(kjit_device *device, const kjit_stream *stream, const void *address,
                               size_t size, struct location *out);

// Whether kernels on `stream` can reach `address`. Looks in the device's live allocations, where one past the
// end counts, and only then asks the back end. On each launch's path, so it allocates nothing.
kjit_status kjit_device_reaches(kjit_device *device, const kjit_stream *stream, const void *address,
                                bool *reachable);

// Reads a GPU's number, "emulator" or "auto" into `desc`. `label` says in a message where the text came from.
kjit_status kjit_device_parse(const char *label, const char *text, kjit_device_desc *desc);

#endif
