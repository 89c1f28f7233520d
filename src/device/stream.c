// Streams and events.
#include "base/os/fork.h"
#include "device/device.h"

#include <kjit/stream.h>

struct kjit_event {
    struct resource resource;
    kjit_device *device;
    void *handle;
    atomic_bool recorded;
    _Atomic(const void *) capture; // The handle of the one that it marks a point in, or NULL.
    atomic_bool is_in_foreign_capture;
};

// The streams whose handles the application has, of every device.
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
HOLD_ACROSS_FORK(lock)
static kjit_stream *exposed;

static void expose(kjit_stream *stream) {
    if (stream->is_exposed) return;
    pthread_mutex_lock(&lock);
    if (!atomic_exchange(&stream->is_exposed, true)) {
        stream->next_exposed = exposed;
        exposed = stream;
    }
    pthread_mutex_unlock(&lock);
}

static void forget_exposed(const kjit_stream *stream) {
    pthread_mutex_lock(&lock);
    kjit_stream **link = &exposed;
    while (*link != stream) link = &(*link)->next_exposed;
    *link = stream->next_exposed;
    pthread_mutex_unlock(&lock);
}

bool kjit_gpu_is_capturing(const kjit_device *device) {
    bool found = kjit_is_recording_on_gpu(device);
    pthread_mutex_lock(&lock);
    for (const kjit_stream *it = exposed; it && !found; it = it->next_exposed)
        found =
            kjit_on_same_gpu(it->device, device) && device->backend->is_capturing(device->self, it->handle);
    pthread_mutex_unlock(&lock);
    return found;
}

kjit_status kjit_device_running_stream(const kjit_device *device, const kjit_stream *stream,
                                       const char *action, void **handle) {
    TRY(kjit_device_stream(device, stream, handle));
    struct capture *capture;
    TRY(kjit_stream_capture(stream, &capture));
    if (!capture) return KJIT_OK;
    return FAIL(KJIT_ERROR_ARGUMENT, "cannot %s on a stream that is recording a graph; %s first", action,
                capture->is_foreign ? "end the capture" : "call kjit_graph_end");
}

static void release_stream(struct resource *resource) {
    kjit_stream *stream = (kjit_stream *)resource;
    kjit_recording_drop(stream);
    kjit_stream_drop_scratch(stream);
    if (stream->is_exposed) forget_exposed(stream);
    if (!stream->borrowed) stream->device->backend->stream_destroy(stream->device->self, stream->handle);
    stream->device->borrowed_streams -= stream->borrowed;
    free(stream);
}

// Gives an event after the stream's work, or NULL. It asks afterwards too, since a capture may begin at any
// time.
static void *mark_running_work(const kjit_stream *stream) {
    const struct backend *backend = stream->device->backend;
    void *self = stream->device->self, *event;
    if (backend->is_capturing(self, stream->handle) || backend->event_create(self, &event) != KJIT_OK)
        return NULL;
    if (backend->event_record(self, event, stream->handle) == KJIT_OK &&
        !backend->is_capturing(self, stream->handle))
        return event;
    backend->event_destroy(self, event);
    return NULL;
}

void kjit_device_drain(kjit_device *device) {
    const struct backend *backend = device->backend;
    (void)backend->stream_wait(device->self, NULL);
    size_t count = 0, most = (size_t)device->borrowed_streams;
    void **events = most ? malloc(most * sizeof *events) : NULL;
    if (!events) return;
    pthread_mutex_lock(&device->lock);
    for (const struct resource *it = device->resources; it && count < most; it = it->older)
        if (it->release == release_stream && ((const kjit_stream *)it)->borrowed &&
            (events[count] = mark_running_work((const kjit_stream *)it)))
            count++;
    pthread_mutex_unlock(&device->lock);
    while (count--) {
        (void)backend->event_wait(device->self, events[count]);
        backend->event_destroy(device->self, events[count]);
    }
    free(events);
}

kjit_status kjit_device_order_borrowed(kjit_device *device, bool come_first) {
    const struct backend *backend = device->backend;
    void *event;
    if (!device->borrowed_streams) return KJIT_OK;
    TRY(backend->event_create(device->self, &event));
    kjit_status status = KJIT_OK;
    pthread_mutex_lock(&device->lock);
    for (const struct resource *it = device->resources; it && status == KJIT_OK; it = it->older) {
        const kjit_stream *stream = (const kjit_stream *)it;
        if (it->release != release_stream || !stream->borrowed ||
            backend->is_capturing(device->self, stream->handle))
            continue;
        status = backend->event_record(device->self, event, come_first ? stream->handle : NULL);
        if (status == KJIT_OK)
            status = backend->stream_after(device->self, come_first ? NULL : stream->handle, event);
    }
    pthread_mutex_unlock(&device->lock);
    backend->event_destroy(device->self, event);
    return status;
}

static kjit_status make_stream(kjit_device *device, bool borrowed, void *native, kjit_stream **out) {
    kjit_stream *stream = malloc(sizeof *stream);
    if (!stream) return FAIL_NO_MEMORY();
    *stream = (kjit_stream){.device = device, .handle = native, .borrowed = borrowed};
    kjit_status status = borrowed ? KJIT_OK : device->backend->stream_create(device->self, &stream->handle);
    if (status != KJIT_OK) {
        free(stream);
        return status;
    }
    device->borrowed_streams += borrowed;
    if (borrowed) expose(stream);
    kjit_device_own(device, &stream->resource, release_stream);
    *out = stream;
    return KJIT_OK;
}

kjit_status kjit_stream_create(kjit_device *device, kjit_stream **out) {
    REQUIRE(out);
    *out = NULL;
    REQUIRE(device);
    return make_stream(device, false, NULL, out);
}

kjit_status kjit_stream_borrow(kjit_device *device, void *native, kjit_stream **out) {
    REQUIRE(out);
    *out = NULL;
    REQUIRE(device);
    if (!native) return KJIT_OK; // CUDA's default stream is ours.
    if (!device->context)
        return FAIL(KJIT_ERROR_UNSUPPORTED, "the emulator cannot run work on a CUDA stream");
    return make_stream(device, true, native, out);
}

void *kjit_stream_native(const kjit_stream *stream) {
    if (!stream || !stream->device->context) return NULL;
    expose((kjit_stream *)stream);
    return stream->handle;
}

void kjit_stream_destroy(kjit_stream *stream) {
    if (stream) kjit_device_release(stream->device, &stream->resource);
}

kjit_status kjit_stream_wait(kjit_device *device, kjit_stream *stream) {
    REQUIRE(device);
    void *handle;
    TRY(kjit_device_running_stream(device, stream, "wait", &handle));
    // The default stream waits for all those that kjit made.
    bool waits_for_all = !stream && !device->borrowed_streams;
    uint64_t mark = waits_for_all ? kjit_suspects_mark(&device->suspects) : 0;
    kjit_status status = device->backend->stream_wait(device->self, handle);
    if (waits_for_all && status == KJIT_OK) kjit_suspects_clear(&device->suspects, mark);
    return kjit_device_waited(device, status);
}

kjit_status kjit_stream_query(kjit_device *device, kjit_stream *stream, bool *done) {
    REQUIRE(done);
    *done = false;
    REQUIRE(device);
    void *handle;
    TRY(kjit_device_running_stream(device, stream, "ask about the work", &handle));
    return kjit_device_waited(device, device->backend->stream_query(device->self, handle, done));
}

// Makes `stream`, whose work runs, part of the capture that `event` is in.
static kjit_status fork_into(kjit_stream *stream, const kjit_event *event) {
    const kjit_device *device = stream->device;
    struct capture *capture = NULL;
    if (event->is_in_foreign_capture) {
        expose(stream);
        return device->backend->capture_fork(device->self, stream->handle, event->handle, NULL);
    }
    TRY(kjit_capture_fork(event->capture, stream, &capture));
    if (capture)
        return device->backend->capture_fork(device->self, stream->handle, event->handle,
                                             capture->origin->handle);
    return FAIL(KJIT_ERROR_ARGUMENT,
                "the event marks a point in a graph whose recording has ended; record it again");
}

kjit_status kjit_stream_after_event(kjit_device *device, kjit_stream *stream, kjit_event *event) {
    REQUIRE(device);
    REQUIRE(event);
    void *handle;
    struct capture *capture;
    TRY(kjit_device_stream(device, stream, &handle));
    TRY(kjit_stream_capture(stream, &capture));
    if (!event->recorded) return KJIT_OK;
    if (capture && capture->handle != event->capture)
        return FAIL(KJIT_ERROR_ARGUMENT,
                    "a stream that is recording a graph can wait only for work in that graph; "
                    "have it wait before the recording begins");
    if (event->capture && !capture) {
        if (stream && event->device == device) return fork_into(stream, event);
        return FAIL(KJIT_ERROR_ARGUMENT, "%s cannot wait for work that is being recorded in a graph",
                    stream ? "another device's stream" : "the default stream");
    }
    // Only the host can order a GPU and the emulator.
    if (event->device != device && !(event->device->context && device->context))
        return kjit_event_wait(event);
    return device->backend->stream_after(device->self, handle, event->handle);
}

kjit_status kjit_stream_after(kjit_device *device, kjit_stream *stream, kjit_stream *earlier) {
    REQUIRE(device);
    kjit_event *event;
    TRY(kjit_event_create(earlier ? earlier->device : device, &event));
    kjit_status status = kjit_event_record(event, earlier);
    if (status == KJIT_OK) status = kjit_stream_after_event(device, stream, event);
    kjit_event_destroy(event);
    return status;
}

static void release_event(struct resource *resource) {
    kjit_event *event = (kjit_event *)resource;
    event->device->backend->event_destroy(event->device->self, event->handle);
    free(event);
}

kjit_status kjit_event_create(kjit_device *device, kjit_event **out) {
    REQUIRE(out);
    *out = NULL;
    REQUIRE(device);
    kjit_event *event = malloc(sizeof *event);
    if (!event) return FAIL_NO_MEMORY();
    *event = (kjit_event){.device = device};
    kjit_status status = device->backend->event_create(device->self, &event->handle);
    if (status != KJIT_OK) {
        free(event);
        return status;
    }
    kjit_device_own(device, &event->resource, release_event);
    *out = event;
    return KJIT_OK;
}

void kjit_event_destroy(kjit_event *event) {
    if (event) kjit_device_release(event->device, &event->resource);
}

kjit_status kjit_event_record(kjit_event *event, kjit_stream *stream) {
    REQUIRE(event);
    kjit_device *device = event->device;
    void *handle;
    struct capture *capture;
    TRY(kjit_device_stream(device, stream, &handle));
    TRY(kjit_stream_capture(stream, &capture));
    TRY(device->backend->event_record(device->self, event->handle, handle));
    event->capture = capture ? capture->handle : NULL;
    event->is_in_foreign_capture = capture && capture->is_foreign;
    event->recorded = true;
    return KJIT_OK;
}

static kjit_status check_runs(const kjit_event *event) {
    if (!event->capture) return KJIT_OK;
    return FAIL(KJIT_ERROR_ARGUMENT,
                "the event marks a point in a graph, where it only orders that graph's streams");
}

kjit_status kjit_event_wait(kjit_event *event) {
    REQUIRE(event);
    kjit_device *device = event->device;
    TRY(check_runs(event));
    if (!event->recorded) return KJIT_OK;
    return kjit_device_waited(device, device->backend->event_wait(device->self, event->handle));
}

kjit_status kjit_event_query(kjit_event *event, bool *done) {
    REQUIRE(done);
    *done = false;
    REQUIRE(event);
    kjit_device *device = event->device;
    TRY(check_runs(event));
    if (event->recorded)
        return kjit_device_waited(device, device->backend->event_query(device->self, event->handle, done));
    *done = true;
    return KJIT_OK;
}

kjit_status kjit_event_elapsed(kjit_event *start, kjit_event *end, double *seconds) {
    REQUIRE(seconds);
    *seconds = 0;
    REQUIRE(start);
    REQUIRE(end);
    if (start->device != end->device) return FAIL(KJIT_ERROR_ARGUMENT, "the events are of different devices");
    if (!start->recorded || !end->recorded)
        return FAIL(KJIT_ERROR_ARGUMENT, "the %s event was never recorded",
                    start->recorded ? "end" : "start");
    TRY(kjit_event_wait(start));
    TRY(kjit_event_wait(end));
    return start->device->backend->event_elapsed(start->device->self, start->handle, end->handle, seconds);
}
