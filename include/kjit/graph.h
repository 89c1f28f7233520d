/// Graphs: record work on a stream once, and replay it with one call.
#ifndef KJIT_GRAPH_H
#define KJIT_GRAPH_H

#include <kjit/device.h>

typedef struct kjit_graph kjit_graph;

/// From now on launches, copies, zeroing and signal operations on `stream` are checked and recorded, not run.
/// Arguments are recorded by value, and host memory in a copy must be pinned. `stream` cannot be NULL.
///
/// Until the end, these are refused, on any thread, and the recording goes on unharmed: a call that waits
/// for the device or this stream, frees or unloads; work on the default stream; random numbers; and
/// events, pooled memory and replays on this stream.
KJIT_API kjit_status kjit_graph_begin(kjit_stream *stream);

/// Ends the recording, also when it fails. The device owns the graph, which outlives the stream.
KJIT_API kjit_status kjit_graph_end(kjit_stream *stream, kjit_graph **out);

/// Queues the recorded work on `stream`, which may be any of the device's. It is refused once memory that
/// the work names has been freed, or a module of its kernels has been unloaded or reloaded. Pointers inside
/// structs are not followed.
KJIT_API kjit_status kjit_graph_launch(kjit_graph *graph, kjit_stream *stream);

/// Replays that are queued still run. NULL is harmless.
KJIT_API void kjit_graph_destroy(kjit_graph *graph);

#endif
