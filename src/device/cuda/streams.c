// Streams, events and waits on a GPU.
#include "device/cuda/default_stream.h"

// A blocking stream takes turns with the default stream, so a waiting copy sees all earlier work.
enum { STREAM_BLOCKING = 0, STREAM_NON_BLOCKING = 1 };

int kjit_gpu_make_side_stream(struct gpu *gpu) {
    void *made = NULL;
    if (gpu->side_stream) return CU_SUCCESS;
    pthread_mutex_lock(&gpu->lock);
    int code = gpu->side_stream ? CU_SUCCESS : kjit_driver.cuStreamCreate(&made, STREAM_NON_BLOCKING);
    if (code == CU_SUCCESS && made) gpu->side_stream = made;
    pthread_mutex_unlock(&gpu->lock);
    return code;
}

kjit_status kjit_gpu_side_stream(struct gpu *gpu, void **stream) {
    TRY(kjit_driver_check(kjit_gpu_make_side_stream(gpu), "cuStreamCreate"));
    *stream = gpu->side_stream;
    return KJIT_OK;
}

kjit_status kjit_cuda_side_stream(void *self, void **stream) {
    RETURN_IN_CONTEXT(self, kjit_gpu_side_stream(self, stream));
}

// `*event` stays NULL where the work is done.
static kjit_status mark_if_busy(void *stream, void **event) {
    int code = kjit_driver.cuStreamQuery(stream);
    // With nothing to wait for, this only prints what kernels have printed.
    if (code == CU_SUCCESS) return DRIVER(cuStreamSynchronize, stream);
    if (code != CU_NOT_READY) return kjit_driver_check(code, "cuStreamQuery");
    TRY(DRIVER(cuEventCreate, event, EVENT_WITHOUT_TIMING));
    return DRIVER(cuEventRecord, *event, stream);
}

// A turn holds up a recording that is to begin, so the wait itself comes after it.
static kjit_status wait_for_default(struct gpu *gpu) {
    struct turn turn;
    void *event = NULL;
    TRY(kjit_turn_begin(gpu, NULL, &turn));
    kjit_status status = kjit_turn_end(gpu, &turn, mark_if_busy(turn.stream, &event));
    if (!event) return status;
    if (status == KJIT_OK) status = DRIVER(cuEventSynchronize, event);
    kjit_driver.cuEventDestroy(event);
    return status;
}

kjit_status kjit_cuda_stream_wait(void *self, void *stream) {
    RETURN_IN_CONTEXT(self, (uintptr_t)stream > STREAM_LEGACY ? DRIVER(cuStreamSynchronize, stream)
                                                              : wait_for_default(self));
}

kjit_status kjit_cuda_synchronize(void *self) {
    RETURN_IN_CONTEXT(self, kjit_driver_check(kjit_gpu_wait(self), "waiting for the GPU"));
}

static kjit_status make_stream(struct gpu *gpu, void **stream) {
    TRY(DRIVER(cuStreamCreate, stream, STREAM_BLOCKING));
    kjit_status status = gpu->is_green ? kjit_green_stream_add(gpu, *stream) : KJIT_OK;
    if (status != KJIT_OK) kjit_driver.cuStreamDestroy(*stream);
    return status;
}

kjit_status kjit_cuda_stream_create(void *self, void **stream) {
    RETURN_IN_CONTEXT(self, make_stream(self, stream));
}

void kjit_cuda_stream_destroy(void *self, void *stream) {
    struct gpu *gpu = self;
    struct thread_state previous;
    if (kjit_gpu_enter(gpu, &previous) != KJIT_OK) return;
    if (gpu->is_green) kjit_green_stream_remove(stream);
    kjit_driver.cuStreamDestroy(stream);
    kjit_gpu_leave(gpu, previous, KJIT_OK);
}

static kjit_status answer(int code, const char *function, bool *done) {
    *done = code == CU_SUCCESS;
    return code == CU_NOT_READY ? KJIT_OK : kjit_driver_check(code, function);
}

kjit_status kjit_cuda_stream_query(void *self, void *stream, bool *done) {
    RETURN_ON_STREAM(self, stream, answer(kjit_driver.cuStreamQuery(stream), "cuStreamQuery", done));
}

kjit_status kjit_cuda_stream_after(void *self, void *stream, void *event) {
    RETURN_ON_STREAM(self, stream, DRIVER(cuStreamWaitEvent, stream, event, 0));
}

kjit_status kjit_cuda_event_create(void *self, void **event) {
    RETURN_IN_CONTEXT(self, DRIVER(cuEventCreate, event, 0));
}

void kjit_cuda_event_destroy(void *self, void *event) {
    kjit_gpu_destroy(self, kjit_driver.cuEventDestroy, event);
}

kjit_status kjit_cuda_event_record(void *self, void *event, void *stream) {
    RETURN_ON_STREAM(self, stream, DRIVER(cuEventRecord, event, stream));
}

kjit_status kjit_cuda_event_wait(void *self, void *event) {
    RETURN_IN_CONTEXT(self, DRIVER(cuEventSynchronize, event));
}

kjit_status kjit_cuda_event_query(void *self, void *event, bool *done) {
    RETURN_IN_CONTEXT(self, answer(kjit_driver.cuEventQuery(event), "cuEventQuery", done));
}

static kjit_status seconds_between(void *start, void *end, double *seconds) {
    float milliseconds;
    TRY(DRIVER(cuEventElapsedTime, &milliseconds, start, end));
    *seconds = milliseconds * 1e-3;
    return KJIT_OK;
}

kjit_status kjit_cuda_event_elapsed(void *self, void *start, void *end, double *seconds) {
    RETURN_IN_CONTEXT(self, seconds_between(start, end, seconds));
}
