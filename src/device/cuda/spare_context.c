// A second context on each GPU, for library calls that wait for their whole context. Such a wait ruins every
// capture there, and the driver does not tell of captures. Nobody captures here, and the contexts of one GPU
// reach each other's memory, so what is set up here serves the application's. A green context would be
// cheaper, but a wait in one still ruins the primary context's captures.
//
// It takes a tenth of a second to make, so it outlives its users, until memory is trimmed or a device closes.
#include "base/os/fork.h"
#include "device/cuda/gpu.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
UNLOCK_AFTER_FORK(lock)
static struct spare {
    void *context;
    size_t users;
} spares[MAX_GPUS];

static kjit_status make(int ordinal, struct spare *spare) {
    void *made;
    kjit_status status = DRIVER(cuCtxCreate, &made, 0, ordinal);
    if (status != KJIT_OK)
        return FAIL(status, "cannot make a second context on GPU %d: %s", ordinal, kjit_last_error());
    // Stacks are half of its memory, and the driver grows them for a kernel that needs it.
    kjit_driver.cuCtxSetLimit(LIMIT_STACK, 0);
    kjit_driver.cuCtxPopCurrent(&spare->context);
    return KJIT_OK;
}

static kjit_status add_user(int ordinal) {
    struct spare *spare = &spares[ordinal];
    pthread_mutex_lock(&lock);
    kjit_status status = spare->context ? KJIT_OK : make(ordinal, spare);
    spare->users += status == KJIT_OK;
    pthread_mutex_unlock(&lock);
    return status;
}

static kjit_status spare_retain(void *self) {
    const struct gpu *gpu = self;
    RETURN_IN_CONTEXT(gpu, add_user(gpu->ordinal));
}

static void spare_release(void *self) {
    const struct gpu *gpu = self;
    pthread_mutex_lock(&lock);
    spares[gpu->ordinal].users--;
    pthread_mutex_unlock(&lock);
}

static kjit_status in_spare_context(void *self, stream_work work, void *argument) {
    const struct gpu *gpu = self, in_spare = {.context = spares[gpu->ordinal].context};
    RETURN_IN_CONTEXT(&in_spare, work(argument, NULL));
}

void kjit_gpu_trim_spare(const struct gpu *gpu) {
    struct spare *spare = &spares[gpu->ordinal];
    void *idle = NULL;
    pthread_mutex_lock(&lock);
    if (!spare->users) {
        idle = spare->context;
        spare->context = NULL;
    }
    pthread_mutex_unlock(&lock);
    if (idle) kjit_gpu_destroy(gpu, kjit_driver.cuCtxDestroy, idle);
}

void kjit_gpu_add_spare(struct backend *backend) {
    backend->spare_retain = spare_retain;
    backend->spare_release = spare_release;
    backend->in_spare_context = in_spare_context;
}
