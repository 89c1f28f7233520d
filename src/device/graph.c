// Records, updates and replays graphs. capture.h says how each knows what it depends on.
//
// The driver's update reports success for changes that it does not make, such as a new cluster shape. So it
// is asked only where the same kernels come in the same order with the same attributes. What may differ is
// their arguments, grids, blocks and shared memory, and the addresses and sizes of copies.
#include "base/hash.h"
#include "device/device.h"

#include <kjit/graph.h>

struct kjit_graph {
    struct resource resource;
    kjit_device *device;
    void *handle;
    struct capture *capture;
    bool is_known; // All its work is what `capture->form` says.
};

static void release_graph(struct resource *resource) {
    kjit_graph *graph = (kjit_graph *)resource;
    kjit_device *device = graph->device;
    device->backend->graph_destroy(device->self, graph->handle);
    kjit_capture_let_go(graph->capture);
    free(graph);
    kjit_release_deferred(device, false);
}

kjit_status kjit_graph_begin(kjit_stream *stream) {
    if (!stream)
        return FAIL(KJIT_ERROR_ARGUMENT, "the default stream cannot record a graph; use kjit_stream_create");
    kjit_device *device = stream->device;
    struct capture *capture;
    uint64_t id = 0;
    TRY(kjit_stream_capture(stream, &capture));
    if (capture) return FAIL(KJIT_ERROR_ARGUMENT, "the stream is already recording a graph");
    TRY(kjit_capture_open(stream, &capture));
    kjit_status status = device->backend->capture_begin(device->self, stream->handle, &id);
    if (status == KJIT_OK) {
        kjit_capture_set_id(capture, id);
    } else {
        kjit_capture_close(capture);
        kjit_capture_let_go(capture);
    }
    return status;
}

// The graph ends when the work of all its streams has.
static kjit_status join_forks(const struct capture *capture) {
    const kjit_device *device = capture->origin->device;
    const struct backend *backend = device->backend;
    void *event;
    if (!capture->forks.count) return KJIT_OK;
    TRY(backend->event_create(device->self, &event));
    kjit_status status = KJIT_OK;
    for (size_t i = 0; i < capture->forks.count && status == KJIT_OK; i++) {
        status = backend->event_record(device->self, event, capture->forks.items[i]->handle);
        if (status == KJIT_OK) status = backend->stream_after(device->self, capture->origin->handle, event);
    }
    backend->event_destroy(device->self, event);
    return status;
}

void kjit_recording_note_launch(struct capture *capture, const struct function *function,
                                const struct launch *launch) {
    const struct launch_hints *hints = launch->has_hints ? &launch->hints : &(struct launch_hints){0};
    const uint32_t *cluster = launch->cluster[0] ? launch->cluster : function->cluster;
    const uint64_t facts[] = {
        capture->launches++,
        (uintptr_t)function->handle,
        cluster[0] | cluster[1] << 8 | cluster[2] << 16,
        launch->cooperative,
        launch->dependent,
        (uint64_t)hints->priority,
        (uint64_t)hints->shared_carveout,
        hints->attribute_count
            ? kjit_hash(hints->attributes, hints->attribute_count * sizeof(struct launch_attribute))
            : 0};
    capture->form += kjit_hash(facts, sizeof facts);
    if (hints->priority) capture->has_priorities = true;
    if (!kjit_launch_is_plain(function, launch)) capture->has_attributes = true;
}

static bool form_is_known(const struct capture *capture) {
    const kjit_device *device = capture->origin->device;
    bool has_only = true;
    // Across streams, the driver need not pair the launches in their order.
    if (capture->forks.count && capture->has_attributes) return false;
    // The application may have put kernels of its own on the stream.
    if (!device->backend->capture_has_only) return true;
    return device->backend->capture_has_only(device->self, capture->origin->handle, capture->launches,
                                             &has_only) == KJIT_OK &&
           has_only;
}

// Ends the recording, and gives it to `graph` in place of what that had. With a NULL `graph` it is dropped.
static kjit_status finish(struct capture *capture, kjit_graph *graph) {
    kjit_device *device = capture->origin->device;
    const struct backend *backend = device->backend;
    kjit_status status = join_forks(capture);
    if (status == KJIT_OK && graph) status = kjit_capture_watch_if_holding(capture);
    void *old = graph ? graph->handle : NULL, *handle = old;
    bool keeps = graph && status == KJIT_OK, is_known = keeps && form_is_known(capture);
    // Nor is the driver shown a graph whose code may be gone.
    if (old &&
        (!is_known || !graph->is_known || graph->capture->form != capture->form || graph->capture->lost))
        handle = NULL;
    kjit_status ended = backend->capture_end(device->self, capture->origin->handle, capture->has_priorities,
                                             keeps ? &handle : NULL);
    if (status == KJIT_OK) status = ended;
    kjit_capture_close(capture);
    if (keeps && status == KJIT_OK) {
        struct capture *previous = graph->capture;
        if (old && handle != old) backend->graph_destroy(device->self, old);
        graph->handle = handle;
        graph->capture = capture;
        graph->is_known = is_known;
        capture = previous;
    }
    if (capture) kjit_capture_let_go(capture);
    kjit_release_deferred(device, false);
    return status;
}

static kjit_status recording_of(const kjit_stream *stream, struct capture **out) {
    if (!(*out = stream ? stream->recording : NULL))
        return FAIL(KJIT_ERROR_ARGUMENT, "the stream is not recording a graph; call kjit_graph_begin first");
    if ((*out)->origin == stream) return KJIT_OK;
    return FAIL(KJIT_ERROR_ARGUMENT,
                "the stream has only joined the recording; end it on the one that began it");
}

kjit_status kjit_graph_end(kjit_stream *stream, kjit_graph **out) {
    REQUIRE(out);
    *out = NULL;
    struct capture *capture;
    TRY(recording_of(stream, &capture));
    kjit_graph *graph = calloc(1, sizeof *graph);
    kjit_status status = finish(capture, graph);
    if (!graph) return FAIL_NO_MEMORY();
    if (status != KJIT_OK) {
        free(graph);
        return status;
    }
    graph->device = stream->device;
    kjit_device_own(graph->device, &graph->resource, release_graph);
    *out = graph;
    return KJIT_OK;
}

kjit_status kjit_graph_update(kjit_stream *stream, kjit_graph *graph) {
    struct capture *capture;
    TRY(recording_of(stream, &capture));
    if (graph && graph->device == stream->device) return finish(capture, graph);
    (void)finish(capture, NULL);
    REQUIRE(graph);
    return FAIL(KJIT_ERROR_ARGUMENT, "the graph is another device's");
}

void kjit_recording_drop(kjit_stream *stream) {
    if (stream->recording) (void)finish(stream->recording, NULL);
}

kjit_status kjit_graph_launch(kjit_graph *graph, kjit_stream *stream) {
    REQUIRE(graph);
    kjit_device *device = graph->device;
    struct capture *capture = graph->capture;
    void *handle;
    TRY(kjit_device_running_stream(device, stream, "replay a graph", &handle));
    for (size_t i = 0; i < capture->foreign.count; i++) {
        bool reachable;
        TRY(kjit_device_reaches(device, NULL, capture->foreign.items[i], &reachable));
        if (!reachable) capture->lost = MEMORY_FREED;
    }
    pthread_rwlock_rdlock(&kjit_replaying);
    const char *lost = capture->lost;
    kjit_status status = lost
                             ? FAIL(KJIT_ERROR_ARGUMENT, "cannot replay the graph: %s; record it again", lost)
                             : device->backend->graph_launch(device->self, graph->handle, handle);
    pthread_rwlock_unlock(&kjit_replaying);
    return status;
}

void *kjit_graph_native(const kjit_graph *graph) {
    return graph && graph->device->context ? graph->handle : NULL;
}

void kjit_graph_destroy(kjit_graph *graph) {
    if (graph) kjit_device_release(graph->device, &graph->resource);
}
