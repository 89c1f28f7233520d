// Streams, events and graphs on a GPU.
#include "device/cuda/gpu.h"

// A stream of this kind takes turns with the default stream, so a waiting copy sees all earlier work.
enum { STREAM_BLOCKING = 0, STREAM_NON_BLOCKING = 1 };

// Lets a module be loaded, or memory be allocated, during a recording.
enum { CAPTURE_RELAXED = 2 };

static kjit_status stream_create(void *self, void **stream) {
    RETURN_IN_CONTEXT(self, DRIVER(cuStreamCreate, stream, STREAM_BLOCKING));
}

static void stream_destroy(void *self, void *stream) {
    kjit_gpu_destroy(self, kjit_driver.cuStreamDestroy, stream);
}

static kjit_status stream_wait(void *self, void *stream) {
    RETURN_IN_CONTEXT(self, DRIVER(cuStreamSynchronize, stream));
}

static kjit_status answer(int code, const char *function, bool *done) {
    *done = code == CU_SUCCESS;
    return code == CU_NOT_READY ? KJIT_OK : kjit_driver_check(code, function);
}

static kjit_status stream_query(void *self, void *stream, bool *done) {
    RETURN_IN_CONTEXT(self, answer(kjit_driver.cuStreamQuery(stream), "cuStreamQuery", done));
}

static kjit_status stream_after(void *self, void *stream, void *event) {
    RETURN_IN_CONTEXT(self, DRIVER(cuStreamWaitEvent, stream, event, 0));
}

static kjit_status event_create(void *self, void **event) {
    RETURN_IN_CONTEXT(self, DRIVER(cuEventCreate, event, 0));
}

static void event_destroy(void *self, void *event) {
    kjit_gpu_destroy(self, kjit_driver.cuEventDestroy, event);
}

static kjit_status event_record(void *self, void *event, void *stream) {
    RETURN_IN_CONTEXT(self, DRIVER(cuEventRecord, event, stream));
}

static kjit_status event_wait(void *self, void *event) {
    RETURN_IN_CONTEXT(self, DRIVER(cuEventSynchronize, event));
}

static kjit_status event_query(void *self, void *event, bool *done) {
    RETURN_IN_CONTEXT(self, answer(kjit_driver.cuEventQuery(event), "cuEventQuery", done));
}

static kjit_status seconds_between(void *start, void *end, double *seconds) {
    float milliseconds;
    TRY(DRIVER(cuEventElapsedTime, &milliseconds, start, end));
    *seconds = milliseconds * 1e-3;
    return KJIT_OK;
}

static kjit_status event_elapsed(void *self, void *start, void *end, double *seconds) {
    RETURN_IN_CONTEXT(self, seconds_between(start, end, seconds));
}

static kjit_status capture_begin(void *self, void *stream) {
    RETURN_IN_CONTEXT(self, DRIVER(cuStreamBeginCapture, stream, CAPTURE_RELAXED));
}

static kjit_status instantiate(void *stream, void **graph) {
    void *recorded;
    TRY(DRIVER(cuStreamEndCapture, stream, &recorded));
    kjit_status status = DRIVER(cuGraphInstantiateWithFlags, graph, recorded, 0);
    kjit_driver.cuGraphDestroy(recorded);
    return status;
}

static kjit_status capture_end(void *self, void *stream, void **graph) {
    RETURN_IN_CONTEXT(self, instantiate(stream, graph));
}

static kjit_status graph_launch(void *self, void *graph, void *stream) {
    RETURN_IN_CONTEXT(self, DRIVER(cuGraphLaunch, graph, stream));
}

static void graph_destroy(void *self, void *graph) {
    kjit_gpu_destroy(self, kjit_driver.cuGraphExecDestroy, graph);
}

// Only the default streams need a context to be asked, and a thread that captures its own has one.
static bool is_capturing(void *self, void *stream) {
    int state = 0;
    (void)self;
    return kjit_driver.cuStreamIsCapturing(stream, &state) == CU_SUCCESS && state;
}

static kjit_status write_on_own_stream(void *to, const void *from, size_t size) {
    void *stream;
    int mode = CAPTURE_RELAXED;
    TRY(DRIVER(cuThreadExchangeStreamCaptureMode, &mode));
    kjit_status status = DRIVER(cuStreamCreate, &stream, STREAM_NON_BLOCKING);
    if (status == KJIT_OK) {
        status = DRIVER(cuMemcpyAsync, to, from, size, stream);
        if (status == KJIT_OK) status = DRIVER(cuStreamSynchronize, stream);
        kjit_driver.cuStreamDestroy(stream);
    }
    kjit_driver.cuThreadExchangeStreamCaptureMode(&mode);
    return status;
}

static kjit_status write_now(void *self, void *to, const void *from, size_t size) {
    RETURN_IN_CONTEXT(self, write_on_own_stream(to, from, size));
}

void kjit_gpu_add_streams(struct backend *backend) {
    backend->is_capturing = is_capturing;
    backend->write_now = write_now;
    backend->stream_create = stream_create;
    backend->stream_destroy = stream_destroy;
    backend->stream_wait = stream_wait;
    backend->stream_query = stream_query;
    backend->stream_after = stream_after;
    backend->event_create = event_create;
    backend->event_destroy = event_destroy;
    backend->event_record = event_record;
    backend->event_wait = event_wait;
    backend->event_query = event_query;
    backend->event_elapsed = event_elapsed;
    backend->capture_begin = capture_begin;
    backend->capture_end = capture_end;
    backend->graph_launch = graph_launch;
    backend->graph_destroy = graph_destroy;
}
