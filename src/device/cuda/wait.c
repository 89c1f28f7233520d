// Waits for all the work of a context.
//
// cuCtxSynchronize is promised to do that, but it ruins every capture in the context, and nothing tells
// whether there is one. Freeing memory ruins none, and "may" wait for the same work. So the first wait of a
// process tries whether this driver's free does, and where it does not, cuCtxSynchronize is called after all.
#include "base/os/waiting.h"
#include "device/cuda/default_stream.h"

#include <errno.h>

enum verdict { UNTRIED, WAITS, DOES_NOT_WAIT };

// A thread that loses its processor could see work end that nothing waited for. So each trial has twice
// the margin of the one before.
enum { TRIALS = 3, MARGIN_NS = 500000 };

// For device memory, and for pinned memory, which serves when the GPU is full.
static _Atomic enum verdict verdicts[2];

// The anchor keeps a page mapped, so that the byte costs little.
static int allocate_byte(struct gpu *gpu, bool is_pinned, void **byte) {
    void *none = NULL;
    if (is_pinned) return kjit_driver.cuMemHostAlloc(byte, 1, 0);
    int code = kjit_driver.cuMemAlloc(byte, 1);
    if (code == CU_SUCCESS && atomic_compare_exchange_strong(&gpu->anchor, &none, *byte))
        code = kjit_driver.cuMemAlloc(byte, 1);
    return code;
}

// The length is the pointer itself, since this may outlive the caller.
static void take_a_while(void *nanoseconds) {
    struct timespec left = {(intptr_t)nanoseconds / 1000000000, (intptr_t)nanoseconds % 1000000000};
    while (nanosleep(&left, &left) != 0 && errno == EINTR) continue;
}

// With an `event`, work of `work_ns` comes just before the free, and CU_NOT_READY says that it outlasted
// that.
static int free_a_byte(struct gpu *gpu, bool is_pinned, void *event, int64_t work_ns) {
    void *byte;
    int code = allocate_byte(gpu, is_pinned, &byte);
    if (code != CU_SUCCESS) return code;
    if (event) code = kjit_driver.cuLaunchHostFunc(gpu->side_stream, take_a_while, (void *)(intptr_t)work_ns);
    if (event && code == CU_SUCCESS) code = kjit_driver.cuEventRecord(event, gpu->side_stream);
    int freed = is_pinned ? kjit_driver.cuMemFreeHost(byte) : kjit_driver.cuMemFree(byte);
    if (code == CU_SUCCESS) code = freed;
    return event && code == CU_SUCCESS ? kjit_driver.cuEventQuery(event) : code;
}

// The shorter of two, since the first may wait for the application's work.
static int time_a_free(struct gpu *gpu, bool is_pinned, int64_t *shortest_ns) {
    int code = CU_SUCCESS;
    *shortest_ns = INT64_MAX;
    for (int i = 0; i < 2 && code == CU_SUCCESS; i++) {
        int64_t start = kjit_now_ns();
        code = free_a_byte(gpu, is_pinned, NULL, 0);
        int64_t took = kjit_now_ns() - start;
        if (took < *shortest_ns) *shortest_ns = took;
    }
    return code;
}

// The work is made much longer than a free, so that one that is only slow is not taken for one that waits.
static int try_freeing(struct gpu *gpu, bool is_pinned) {
    void *event;
    int64_t free_ns;
    int code = time_a_free(gpu, is_pinned, &free_ns);
    if (code == CU_SUCCESS) code = kjit_driver.cuEventCreate(&event, EVENT_WITHOUT_TIMING);
    if (code != CU_SUCCESS) return code;
    for (int i = 0; i < TRIALS && code == CU_SUCCESS; i++)
        code = free_a_byte(gpu, is_pinned, event, 2 * free_ns + ((int64_t)MARGIN_NS << i));
    kjit_driver.cuEventDestroy(event);
    if (code != CU_SUCCESS && code != CU_NOT_READY) return code;
    if (verdicts[is_pinned] != DOES_NOT_WAIT)
        verdicts[is_pinned] = code == CU_SUCCESS ? WAITS : DOES_NOT_WAIT;
    return CU_SUCCESS;
}

static int wait_with(struct gpu *gpu, bool is_pinned) {
    int code = verdicts[is_pinned] == UNTRIED ? try_freeing(gpu, is_pinned) : CU_SUCCESS;
    if (code != CU_SUCCESS) return code;
    return verdicts[is_pinned] == WAITS ? free_a_byte(gpu, is_pinned, NULL, 0)
                                        : kjit_driver.cuCtxSynchronize();
}

int kjit_gpu_wait(struct gpu *gpu) {
    int code = kjit_gpu_make_side_stream(gpu);
    if (code == CU_SUCCESS) code = wait_with(gpu, false);
    if (code == CU_OUT_OF_MEMORY && gpu->side_stream) code = wait_with(gpu, true);
    // This reports a kernel's fault, and prints what kernels have printed.
    return code == CU_SUCCESS ? kjit_driver.cuStreamSynchronize(gpu->side_stream) : code;
}
