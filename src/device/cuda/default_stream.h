// Gives work on the default stream its turn: after all that is on kjit's other streams, and before what
// follows.
//
// The driver's legacy stream does that by itself, but for two cases. While a blocking stream is being
// captured, any use of the legacy stream ruins the capture. Then the work takes a detour: the context is
// waited for, the work goes on a side stream, and that is waited for. And a green context's streams never
// block, so there events put the work in order.
#ifndef KJIT_DEVICE_CUDA_DEFAULT_STREAM_H
#define KJIT_DEVICE_CUDA_DEFAULT_STREAM_H

#include "base/os/readers.h"
#include "device/cuda/gpu.h"

enum { STREAM_LEGACY = 1, STREAM_PER_THREAD = 2 };
enum { EVENT_WITHOUT_TIMING = 2 };

struct turn {
    enum { TURN_NONE, TURN_LEGACY, TURN_GREEN, TURN_DETOUR } kind;
    struct visit visit;
    void *stream; // Where the work is to go.
};

// The context is current for all of these.
kjit_status kjit_turn_begin_default(struct gpu *gpu, struct turn *turn);
kjit_status kjit_turn_end_specially(struct gpu *gpu, const struct turn *turn, kjit_status status);

// After success, end the turn. Any other stream is passed through.
static inline kjit_status kjit_turn_begin(struct gpu *gpu, void *stream, struct turn *turn) {
    *turn = (struct turn){.stream = stream};
    return (uintptr_t)stream > STREAM_LEGACY ? KJIT_OK : kjit_turn_begin_default(gpu, turn);
}

// Passes the work's status through.
static inline kjit_status kjit_turn_end(struct gpu *gpu, const struct turn *turn, kjit_status status) {
    if (turn->kind == TURN_LEGACY) kjit_readers_leave(turn->visit);
    return turn->kind <= TURN_LEGACY ? status : kjit_turn_end_specially(gpu, turn, status);
}

// Returns the status of `work`, which is evaluated in the context, and puts its work on the variable
// `stream`.
#define RETURN_ON_STREAM(gpu, stream, work)                                 \
    do {                                                                    \
        struct thread_state previous_;                                      \
        struct turn turn_;                                                  \
        TRY(kjit_gpu_enter(gpu, &previous_));                               \
        kjit_status status_ = kjit_turn_begin(gpu, stream, &turn_);         \
        (stream) = turn_.stream;                                            \
        if (status_ == KJIT_OK) status_ = kjit_turn_end(gpu, &turn_, work); \
        return kjit_gpu_leave(gpu, previous_, status_);                     \
    } while (0)

// Between these two no thread of kjit's is about to use the legacy stream, so a capture can begin.
void kjit_default_stream_pause(void);
void kjit_default_stream_resume(void);

// For each stream that kjit makes in a green context.
kjit_status kjit_green_stream_add(struct gpu *gpu, void *stream);
void kjit_green_stream_remove(void *stream);

#endif
