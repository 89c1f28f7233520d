// What kjit knows of work that goes into a graph, whether kjit records it or the application captures it.
//
// A capture notes each thing that its work needs: an allocation, a module's code, a texture. kjit's own graph
// refuses to replay once such a thing is gone. The application's graph cannot be stopped, so it holds the
// thing instead: the release is deferred until the driver says that the graph is gone. kjit's own graph holds
// things too: all while it is being recorded, and afterwards those that were given up to it.
#ifndef KJIT_DEVICE_CAPTURE_H
#define KJIT_DEVICE_CAPTURE_H

#include "base/map.h"

#include <kjit/device.h>

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>

enum { NOTED_LATELY = 16 };

struct capture {
    const void *handle; // Tells it from every other, past or future.
    bool is_foreign;
    const char *_Atomic lost;                  // Why it cannot be replayed, or NULL.
    _Atomic(const void *) noted[NOTED_LATELY]; // Saves taking the lock for each launch.

    // For kjit's own, until the recording ends.
    kjit_stream *origin;
    pthread_t thread;
    atomic_bool has_priorities;
    atomic_bool has_attributes; // Some launch has more than a grid, a block and shared memory.
    atomic_size_t launches;
    _Atomic uint64_t form; // A checksum of all that an update in place must leave as it is.

    // Guarded by the lock in capture.c.
    struct capture *next;
    uint64_t id;     // The driver's, or 0.
    bool is_open;    // kjit is recording it.
    bool has_graph;  // A kjit_graph has it.
    bool holds_any;  // Beyond the recording's end.
    bool is_watched; // `gone` is posted when the back end's graph is gone, and its replays are done.
    sem_t gone;
    struct arena arena;
    struct map needs;
    VECTOR(const void *) foreign; // Addresses whose freeing kjit does not hear of.
    VECTOR(kjit_stream *) forks;  // The other streams that have joined it.
};

// A value that is no address, and is never given twice.
void *kjit_unique_handle(void);

// How many recordings of kjit's are open in the process.
extern atomic_int kjit_recording_count;

// Whether the calling thread has begun a recording in the device's context.
bool kjit_is_recording(const kjit_device *device);

// Whether any thread has begun one on its GPU.
bool kjit_is_recording_on_gpu(const kjit_device *device);

// Fails on a thread that is recording, where a wait would seem to cover work that has not run. `action`
// completes "cannot ...".
static inline kjit_status kjit_device_not_recording(const kjit_device *device, const char *action) {
    if (!atomic_load_explicit(&kjit_recording_count, memory_order_relaxed) || !kjit_is_recording(device))
        return KJIT_OK;
    return FAIL(KJIT_ERROR_ARGUMENT, "cannot %s while a graph is being recorded; call kjit_graph_end first",
                action);
}

// The life of kjit's own. Once it is closed it is its graph's, until that lets go of it.
kjit_status kjit_capture_open(kjit_stream *origin, struct capture **out);
void kjit_capture_set_id(struct capture *capture, uint64_t id);
kjit_status kjit_capture_watch_if_holding(struct capture *capture);
void kjit_capture_close(struct capture *capture);
void kjit_capture_let_go(struct capture *capture);

// Adds `stream` to the open recording of this handle, and gives that. NULL where there is no such recording.
kjit_status kjit_capture_fork(const void *handle, kjit_stream *stream, struct capture **out);

// The origin of one of the device's open recordings, or NULL.
kjit_stream *kjit_recording_origin(const kjit_device *device);

// For a stream that the driver says is capturing. The result lasts at least until that capture ends.
kjit_status kjit_capture_find(const kjit_stream *stream, struct capture **out);

// Call these before work goes into a capture.
kjit_status kjit_capture_needs(struct capture *capture, const void *thing);
kjit_status kjit_capture_needs_memory(struct capture *capture, kjit_device *device, const void *address);

// Gives `thing` up to the capture, whose replays may go on using it.
kjit_status kjit_capture_adopt(struct capture *capture, const void *thing);

enum loss { RECORDINGS_LOSE_IT, RECORDINGS_KEEP_IT };

// Call it before `thing` goes. Graphs that need it then refuse to replay, and say `why`.
void kjit_graphs_lose(const void *thing, const char *why, enum loss loss);

// Held by a replay from its check until it is queued, so that nothing goes in between.
extern pthread_rwlock_t kjit_replaying;

// A release that may have to wait for a graph to go. Embed it.
struct deferred {
    struct deferred *next;
    kjit_device *device;
    const void *thing;
    size_t size;                // Where `thing` is memory.
    const void *scratch_of;     // The handle of a capture that may use it again, and
    const void *scratch_stream; // that of the stream on which. Its wrapper may be gone by then.
    void (*release)(struct deferred *deferred); // Called with no lock held.
};

bool kjit_is_held(const void *thing);
void kjit_release_when_unheld(struct deferred *deferred);

// Makes the device's deferred releases that are due, or all of them.
void kjit_release_deferred(kjit_device *device, bool all);

// Whether the address is in memory that has been freed, and that a graph holds.
bool kjit_address_is_deferred(const void *address);

// Takes back the smallest scratch memory of at least `size` bytes that was freed on `stream`, or gives NULL.
struct deferred *kjit_deferred_take_scratch(const struct capture *capture, const kjit_stream *stream,
                                            size_t size);

#endif
