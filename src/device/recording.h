// What other calls owe to graphs: not to break a recording, and to say what the recorded work depends on.
#ifndef KJIT_DEVICE_RECORDING_H
#define KJIT_DEVICE_RECORDING_H

#include "base/error.h"

#include <kjit/device.h>

#include <stdatomic.h>
#include <stdbool.h>

// How many streams of the process are recording.
extern atomic_int kjit_recording_count;

bool kjit_recording_in_context(const kjit_device *device);

// Whether a stream in the device's context records.
static inline bool kjit_device_is_recording(const kjit_device *device) {
    return atomic_load_explicit(&kjit_recording_count, memory_order_relaxed) &&
           kjit_recording_in_context(device);
}

// Fails while one does, since the driver would drop the recording. Ask it before waiting for the device,
// freeing or unloading. `action` completes "cannot ...".
static inline kjit_status kjit_device_not_recording(const kjit_device *device, const char *action) {
    if (!kjit_device_is_recording(device)) return KJIT_OK;
    return FAIL(KJIT_ERROR_ARGUMENT, "cannot %s while a graph is being recorded; call kjit_graph_end first",
                action);
}

// Call these before work goes on a stream whose `recording` is set. `module` is the back end's handle.
kjit_status kjit_recording_needs_module(kjit_stream *stream, const void *module);
kjit_status kjit_recording_needs_memory(kjit_stream *stream, const void *address);

// Call these before it goes. Graphs that need it then refuse to replay.
void kjit_graphs_lose_module(const void *module);
void kjit_graphs_lose_memory(const void *start);

// Drops what the stream is recording, if anything.
void kjit_recording_drop(kjit_stream *stream);

// The same for all the device's streams.
void kjit_recording_drop_all(kjit_device *device);

#endif
