// A turn is one of three kinds: the legacy stream, the detour, or a green context's events. Threads on the
// legacy stream count themselves as readers, so that a capture can wait for them before it begins.
#include "device/cuda/default_stream.h"

#include "base/os/fork.h"

static struct readers legacy_users;
static pthread_mutex_t pausing = PTHREAD_MUTEX_INITIALIZER;
UNLOCK_AFTER_FORK(pausing)
static atomic_bool is_paused;

// For the process, since several handles may share a context. The lock is held for a whole turn.
static pthread_mutex_t green_lock = PTHREAD_MUTEX_INITIALIZER;
UNLOCK_AFTER_FORK(green_lock)
static struct green_stream {
    struct green_stream *next;
    void *context, *stream;
} * green_streams;

void kjit_default_stream_pause(void) {
    pthread_mutex_lock(&pausing);
    is_paused = true;
    (void)kjit_readers_await(&legacy_users);
}

void kjit_default_stream_resume(void) {
    is_paused = false;
    pthread_mutex_unlock(&pausing);
}

static bool is_capturing(void *stream) {
    int state = 0;
    return kjit_driver.cuStreamIsCapturing(stream, &state) == CU_CAPTURE_IMPLICIT || state;
}

static kjit_status put_after(void *later, void *earlier) {
    void *event;
    TRY(DRIVER(cuEventCreate, &event, EVENT_WITHOUT_TIMING));
    kjit_status status = DRIVER(cuEventRecord, event, earlier);
    if (status == KJIT_OK) status = DRIVER(cuStreamWaitEvent, later, event, 0);
    kjit_driver.cuEventDestroy(event);
    return status;
}

// False, with the lock let go, where one of the streams is being captured.
static bool lock_green_streams(const struct gpu *gpu) {
    pthread_mutex_lock(&green_lock);
    for (const struct green_stream *it = green_streams; it; it = it->next)
        if (it->context == gpu->context && is_capturing(it->stream)) {
            pthread_mutex_unlock(&green_lock);
            return false;
        }
    return true;
}

static kjit_status order_green_streams(const struct gpu *gpu, bool come_first) {
    for (const struct green_stream *it = green_streams; it; it = it->next)
        if (it->context == gpu->context)
            TRY(come_first ? put_after(NULL, it->stream) : put_after(it->stream, NULL));
    return KJIT_OK;
}

static kjit_status begin_detour(struct gpu *gpu, struct turn *turn) {
    struct thread_state previous;
    turn->kind = TURN_DETOUR;
    TRY(kjit_gpu_enter(gpu, &previous));
    kjit_status status = kjit_driver_check(kjit_gpu_wait(gpu), "waiting for the GPU");
    return kjit_gpu_leave(gpu, previous,
                          status == KJIT_OK ? kjit_gpu_side_stream(gpu, &turn->stream) : status);
}

kjit_status kjit_turn_begin_default(struct gpu *gpu, struct turn *turn) {
    turn->visit = kjit_readers_enter(&legacy_users);
    while (is_paused) {
        kjit_readers_leave(turn->visit);
        pthread_mutex_lock(&pausing);
        pthread_mutex_unlock(&pausing);
        turn->visit = kjit_readers_enter(&legacy_users);
    }
    if (is_capturing(NULL) || (gpu->is_green && !lock_green_streams(gpu))) {
        kjit_readers_leave(turn->visit);
        return begin_detour(gpu, turn);
    }
    turn->kind = gpu->is_green ? TURN_GREEN : TURN_LEGACY;
    kjit_status status = gpu->is_green ? order_green_streams(gpu, true) : KJIT_OK;
    return status == KJIT_OK ? status : kjit_turn_end_specially(gpu, turn, status);
}

static kjit_status end_detour(const struct gpu *gpu, void *stream) {
    RETURN_IN_CONTEXT(gpu, DRIVER(cuStreamSynchronize, stream));
}

kjit_status kjit_turn_end_specially(struct gpu *gpu, const struct turn *turn, kjit_status status) {
    if (turn->kind == TURN_DETOUR) return status == KJIT_OK ? end_detour(gpu, turn->stream) : status;
    if (status == KJIT_OK) status = order_green_streams(gpu, false);
    pthread_mutex_unlock(&green_lock);
    kjit_readers_leave(turn->visit);
    return status;
}

kjit_status kjit_green_stream_add(struct gpu *gpu, void *stream) {
    struct green_stream *added = malloc(sizeof *added);
    if (!added) return FAIL_NO_MEMORY();
    pthread_mutex_lock(&green_lock);
    kjit_status status = put_after(stream, NULL);
    *added = (struct green_stream){green_streams, gpu->context, stream};
    if (status == KJIT_OK) green_streams = added;
    pthread_mutex_unlock(&green_lock);
    if (status != KJIT_OK) free(added);
    return status;
}

void kjit_green_stream_remove(void *stream) {
    pthread_mutex_lock(&green_lock);
    struct green_stream **link = &green_streams;
    while ((*link)->stream != stream) link = &(*link)->next;
    struct green_stream *removed = *link;
    *link = removed->next;
    // Its work still runs, and later work on the default stream comes after it.
    if (!is_capturing(stream)) (void)put_after(NULL, stream);
    pthread_mutex_unlock(&green_lock);
    free(removed);
}
