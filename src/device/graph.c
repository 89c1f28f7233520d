// Records and replays graphs, and knows what each depends on.
#include "base/map.h"
#include "device/allocations.h"

#include <kjit/graph.h>

struct kjit_graph {
    struct resource resource;
    kjit_device *device;
    void *handle;             // NULL until the recording ends.
    const char *_Atomic lost; // Why it cannot be replayed, or NULL.

    // Guarded by `lock`.
    kjit_graph *next;
    kjit_stream *stream; // While it is being recorded.
    struct arena arena;
    struct map needs;             // The modules and allocations of ours that it uses.
    VECTOR(const void *) foreign; // Addresses whose freeing we do not hear of.
};

// One list for the process, since a graph may use any handle's memory.
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static kjit_graph *_Atomic graphs;

// Held by each replay from its check until it is queued, so that its code cannot be unloaded in between.
static pthread_rwlock_t replaying = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;

atomic_int kjit_recording_count;

bool kjit_recording_in_context(const kjit_device *device) {
    bool recording = false;
    pthread_mutex_lock(&lock);
    for (const kjit_graph *graph = graphs; graph; graph = graph->next)
        recording |= graph->stream && (graph->device == device ||
                                       (device->context && graph->device->context == device->context));
    pthread_mutex_unlock(&lock);
    return recording;
}

static bool add_need(kjit_graph *graph, const void *thing, bool foreign) {
    if (kjit_map_get(&graph->needs, (const char *)&thing, sizeof thing)) return true;
    const char *key = kjit_arena_copy(&graph->arena, &thing, sizeof thing);
    return key && (!foreign || PUSH(&graph->arena, &graph->foreign, thing)) &&
           kjit_map_put(&graph->arena, &graph->needs, key, sizeof thing, graph);
}

static kjit_status need(kjit_stream *stream, const void *thing, bool foreign) {
    pthread_mutex_lock(&lock);
    bool added = !stream->recording || add_need(stream->recording, thing, foreign);
    pthread_mutex_unlock(&lock);
    return added ? KJIT_OK : FAIL_NO_MEMORY();
}

kjit_status kjit_recording_needs_module(kjit_stream *stream, const void *module) {
    return need(stream, module, false);
}

kjit_status kjit_recording_needs_memory(kjit_stream *stream, const void *address) {
    struct allocation found;
    if (kjit_allocations_find(address, &found)) return need(stream, (void *)found.start, false);
    bool reachable;
    TRY(kjit_device_reaches(stream->device, address, &reachable));
    return reachable ? need(stream, address, true) : KJIT_OK;
}

static void lose(const void *thing, const char *why) {
    if (!graphs) return;
    pthread_mutex_lock(&lock);
    for (kjit_graph *graph = graphs; graph; graph = graph->next)
        if (!graph->lost && kjit_map_get(&graph->needs, (const char *)&thing, sizeof thing))
            graph->lost = why;
    pthread_mutex_unlock(&lock);
}

#define MEMORY_FREED "memory that it uses has been freed"

void kjit_graphs_lose_module(const void *module) {
    lose(module, "a module of its kernels has been unloaded or reloaded");
    if (!graphs) return;
    pthread_rwlock_wrlock(&replaying);
    pthread_rwlock_unlock(&replaying);
}

void kjit_graphs_lose_memory(const void *start) {
    lose(start, MEMORY_FREED);
}

static void release_graph(struct resource *resource) {
    kjit_graph *graph = (kjit_graph *)resource;
    pthread_mutex_lock(&lock);
    if (graphs == graph) graphs = graph->next;
    for (kjit_graph *other = graphs; other; other = other->next)
        if (other->next == graph) other->next = graph->next;
    pthread_mutex_unlock(&lock);
    if (graph->handle) graph->device->backend->graph_destroy(graph->device->self, graph->handle);
    kjit_arena_free(&graph->arena);
    free(graph);
}

static bool start_recording(kjit_stream *stream, kjit_graph *graph) {
    pthread_mutex_lock(&lock);
    bool idle = !stream->recording;
    if (idle) {
        *graph = (kjit_graph){.device = stream->device, .next = graphs, .stream = stream};
        graphs = graph;
        stream->recording = graph;
        kjit_recording_count++;
    }
    pthread_mutex_unlock(&lock);
    return idle;
}

static void stop_recording(kjit_stream *stream) {
    pthread_mutex_lock(&lock);
    stream->recording->stream = NULL;
    stream->recording = NULL;
    kjit_recording_count--;
    pthread_mutex_unlock(&lock);
}

kjit_status kjit_graph_begin(kjit_stream *stream) {
    if (!stream)
        return FAIL(KJIT_ERROR_ARGUMENT, "the default stream cannot record a graph; use kjit_stream_create");
    kjit_device *device = stream->device;
    kjit_graph *graph = malloc(sizeof *graph);
    if (!graph) return FAIL_NO_MEMORY();
    // Announced first, so that other threads stop waiting before a wait would do harm.
    if (!start_recording(stream, graph)) {
        free(graph);
        return FAIL(KJIT_ERROR_ARGUMENT, "the stream is already recording a graph");
    }
    kjit_status status = device->backend->capture_begin(device->self, stream->handle);
    if (status != KJIT_OK) {
        stop_recording(stream);
        release_graph(&graph->resource);
    }
    return status;
}

kjit_status kjit_graph_end(kjit_stream *stream, kjit_graph **out) {
    REQUIRE(out);
    *out = NULL;
    kjit_graph *graph = stream ? stream->recording : NULL;
    if (!graph)
        return FAIL(KJIT_ERROR_ARGUMENT, "the stream is not recording a graph; call kjit_graph_begin first");
    kjit_device *device = stream->device;
    void *handle = NULL;
    kjit_status status = device->backend->capture_end(device->self, stream->handle, &handle);
    stop_recording(stream);
    if (status != KJIT_OK) {
        release_graph(&graph->resource);
        return status;
    }
    graph->handle = handle;
    kjit_device_own(device, &graph->resource, release_graph);
    *out = graph;
    return KJIT_OK;
}

void kjit_recording_drop(kjit_stream *stream) {
    kjit_graph *graph;
    if (stream->recording && kjit_graph_end(stream, &graph) == KJIT_OK) kjit_graph_destroy(graph);
}

void kjit_recording_drop_all(kjit_device *device) {
    for (;;) {
        kjit_stream *stream = NULL;
        pthread_mutex_lock(&lock);
        for (const kjit_graph *graph = graphs; graph && !stream; graph = graph->next)
            if (graph->device == device) stream = graph->stream;
        pthread_mutex_unlock(&lock);
        if (!stream) return;
        kjit_recording_drop(stream);
    }
}

kjit_status kjit_graph_launch(kjit_graph *graph, kjit_stream *stream) {
    REQUIRE(graph);
    kjit_device *device = graph->device;
    void *handle;
    TRY(kjit_device_running_stream(device, stream, "replay a graph", &handle));
    for (size_t i = 0; i < graph->foreign.count; i++) {
        bool reachable;
        TRY(kjit_device_reaches(device, graph->foreign.items[i], &reachable));
        if (!reachable) graph->lost = MEMORY_FREED;
    }
    pthread_rwlock_rdlock(&replaying);
    const char *lost = graph->lost;
    kjit_status status = lost
                             ? FAIL(KJIT_ERROR_ARGUMENT, "cannot replay the graph: %s; record it again", lost)
                             : device->backend->graph_launch(device->self, graph->handle, handle);
    pthread_rwlock_unlock(&replaying);
    return status;
}

void kjit_graph_destroy(kjit_graph *graph) {
    if (graph) kjit_device_release(graph->device, &graph->resource);
}
