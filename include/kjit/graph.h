/// Graphs: record work on a stream once, and replay it with one call.
#ifndef KJIT_GRAPH_H
#define KJIT_GRAPH_H

#include <kjit/device.h>

typedef struct kjit_graph kjit_graph;

/// From now on work on `stream` is checked and recorded, not run. Arguments are recorded by value, and host
/// memory in a copy must be pinned. `stream` cannot be NULL. Another stream joins the recording by waiting
/// for an event in it. Memory from kjit_alloc_async that is also freed in the recording is the graph's
/// scratch.
///
/// Until the end these are refused, and the recording goes on unharmed: waits, replays and random numbers on
/// its streams, and on the calling thread the default stream, kjit_free and whatever waits for the device.
/// Other threads go on as usual, but cannot make or seed a generator on this GPU.
KJIT_API kjit_status kjit_graph_begin(kjit_stream *stream);

/// Ends the recording, also when it fails, for all the streams that joined it. The device owns the graph,
/// which outlives the stream.
KJIT_API kjit_status kjit_graph_end(kjit_stream *stream, kjit_graph **out);

/// Ends the recording as kjit_graph_end does, but makes it the work of `graph`, which no other thread may be
/// using. If only arguments, grids, blocks and shared memory have changed, this costs far less than a new
/// graph. Replays that are queued run as they were. After a failure the graph is unchanged.
KJIT_API kjit_status kjit_graph_update(kjit_stream *stream, kjit_graph *graph);

/// Queues the recorded work on `stream`, which may be any of the device's. It is refused once memory that
/// the work names has been freed, or a module of its kernels has been unloaded or reloaded. Pointers inside
/// structs are not followed.
KJIT_API kjit_status kjit_graph_launch(kjit_graph *graph, kjit_stream *stream);

/// The graph's CUgraphExec, or NULL on the emulator. Ask again after an update.
KJIT_API void *kjit_graph_native(const kjit_graph *graph);

/// Replays that are queued still run. NULL is harmless.
KJIT_API void kjit_graph_destroy(kjit_graph *graph);

#endif
