// Finds, describes, opens and closes GPUs.
#include "base/os/fork.h"
#include "device/cuda/default_stream.h"

enum {
    ATTRIBUTE_BLOCK_THREADS = 1,
    ATTRIBUTE_BLOCK_X = 2,
    ATTRIBUTE_GRID_X = 5,
    ATTRIBUTE_WARP_SIZE = 10,
    ATTRIBUTE_MULTIPROCESSORS = 16,
    ATTRIBUTE_L2_BYTES = 38,
    ATTRIBUTE_MULTIPROCESSOR_THREADS = 39,
    ATTRIBUTE_MAJOR = 75,
    ATTRIBUTE_MINOR = 76,
    ATTRIBUTE_SHARED_BYTES_OPT_IN = 97,
    ATTRIBUTE_HOST_PAGE_TABLES = 100,
};

enum { RESOURCE_MULTIPROCESSORS = 1 };

// A CUdevice is its ordinal.
static kjit_status describe(int ordinal, int driver_version, kjit_device_info *info) {
    *info = (kjit_device_info){.ordinal = ordinal, .driver_version = driver_version};
    TRY(DRIVER(cuDeviceGetName, info->name, (int)sizeof info->name, ordinal));
    TRY(DRIVER(cuDeviceTotalMem, &info->memory_bytes, ordinal));
    TRY(DRIVER(cuDeviceGetAttribute, &info->major, ATTRIBUTE_MAJOR, ordinal));
    TRY(DRIVER(cuDeviceGetAttribute, &info->minor, ATTRIBUTE_MINOR, ordinal));
    TRY(DRIVER(cuDeviceGetAttribute, &info->multiprocessors, ATTRIBUTE_MULTIPROCESSORS, ordinal));
    TRY(DRIVER(cuDeviceGetAttribute, &info->warp_size, ATTRIBUTE_WARP_SIZE, ordinal));
    TRY(DRIVER(cuDeviceGetAttribute, &info->max_block_threads, ATTRIBUTE_BLOCK_THREADS, ordinal));
    int value;
    for (int axis = 0; axis < 3; axis++) {
        TRY(DRIVER(cuDeviceGetAttribute, &value, ATTRIBUTE_BLOCK_X + axis, ordinal));
        info->max_block[axis] = value;
        TRY(DRIVER(cuDeviceGetAttribute, &value, ATTRIBUTE_GRID_X + axis, ordinal));
        info->max_grid[axis] = value;
    }
    TRY(DRIVER(cuDeviceGetAttribute, &value, ATTRIBUTE_SHARED_BYTES_OPT_IN, ordinal));
    info->max_shared_bytes = (size_t)value;
    TRY(DRIVER(cuDeviceGetAttribute, &value, ATTRIBUTE_L2_BYTES, ordinal));
    info->l2_bytes = (size_t)value;
    TRY(DRIVER(cuDeviceGetAttribute, &info->multiprocessor_threads, ATTRIBUTE_MULTIPROCESSOR_THREADS,
               ordinal));
    TRY(DRIVER(cuDeviceGetUuid, info->uuid, ordinal));
    kjit_arch_text((struct arch){.major = info->major, .minor = info->minor}, info->arch);
    info->kind = KJIT_DEVICE_GPU; // Last: it marks the description as whole.
    return KJIT_OK;
}

kjit_status kjit_device_count(int *count) {
    REQUIRE(count);
    int version;
    return kjit_driver_start(count, &version);
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
UNLOCK_AFTER_FORK(lock)

kjit_status kjit_device_query(int ordinal, const kjit_device_info **info) {
    static kjit_device_info known[MAX_GPUS];
    REQUIRE(info);
    *info = NULL;
    if (ordinal < 0) return FAIL(KJIT_ERROR_ARGUMENT, "there is no GPU %d: they are counted from 0", ordinal);
    int count, version;
    TRY(kjit_driver_start(&count, &version));
    if (count > MAX_GPUS) count = MAX_GPUS;
    if (ordinal >= count)
        return FAIL(KJIT_ERROR_UNAVAILABLE, "there is no GPU %d: the driver finds %d, counted from 0",
                    ordinal, count);
    pthread_mutex_lock(&lock);
    kjit_status status = known[ordinal].kind ? KJIT_OK : describe(ordinal, version, &known[ordinal]);
    pthread_mutex_unlock(&lock);
    if (status == KJIT_OK) *info = &known[ordinal];
    return status;
}

kjit_status kjit_gpu_enter(const struct gpu *gpu, struct thread_state *previous) {
    TRY(DRIVER(cuCtxGetCurrent, &previous->context));
    if (previous->context != gpu->context) TRY(DRIVER(cuCtxSetCurrent, gpu->context));
    previous->capture_mode = CAPTURE_RELAXED;
    kjit_driver.cuThreadExchangeStreamCaptureMode(&previous->capture_mode);
    return KJIT_OK;
}

kjit_status kjit_gpu_leave(const struct gpu *gpu, struct thread_state previous, kjit_status status) {
    kjit_driver.cuThreadExchangeStreamCaptureMode(&previous.capture_mode);
    if (previous.context != gpu->context) kjit_driver.cuCtxSetCurrent(previous.context);
    return status;
}

void kjit_gpu_destroy(const struct gpu *gpu, int (*destroy)(void *), void *handle) {
    struct thread_state previous;
    if (kjit_gpu_enter(gpu, &previous) != KJIT_OK) return;
    destroy(handle);
    kjit_gpu_leave(gpu, previous, KJIT_OK);
}

// Also for one that failed to open, whose ordinal may be any number.
void kjit_cuda_close(void *self) {
    struct gpu *gpu = self;
    if (gpu->pool) kjit_gpu_destroy(gpu, kjit_driver.cuMemPoolDestroy, gpu->pool);
    if (gpu->side_stream) kjit_gpu_destroy(gpu, kjit_driver.cuStreamDestroy, gpu->side_stream);
    if (gpu->anchor) kjit_gpu_destroy(gpu, kjit_driver.cuMemFree, gpu->anchor);
    if (gpu->primary) kjit_driver.cuDevicePrimaryCtxRelease(gpu->ordinal);
    pthread_mutex_destroy(&gpu->lock);
    free(gpu);
}

kjit_status kjit_cuda_in_context(void *self, void *stream, stream_work work, void *argument) {
    RETURN_ON_STREAM(self, stream, work(argument, stream));
}

static const struct backend backend = {
#define X(member) .member = kjit_cuda_##member,
    CUDA_BACKEND(X)
#undef X
};

static kjit_status find_ordinal(struct gpu *gpu) {
    int count;
    TRY(kjit_device_count(&count));
    RETURN_IN_CONTEXT(gpu, DRIVER(cuCtxGetDevice, &gpu->ordinal));
}

static kjit_status attach(struct gpu *gpu, const kjit_device_desc *desc, kjit_device_info *out) {
    if (desc->context) {
        TRY(find_ordinal(gpu));
        if (desc->ordinal && desc->ordinal != gpu->ordinal)
            return FAIL(KJIT_ERROR_ARGUMENT, ".ordinal is %d, but .context is on GPU %d", desc->ordinal,
                        gpu->ordinal);
    }
    const kjit_device_info *info;
    TRY(kjit_device_query(gpu->ordinal, &info));
    *out = *info;
    gpu->arch = (struct arch){.major = info->major, .minor = info->minor};
    int shares;
    TRY(DRIVER(cuDeviceGetAttribute, &shares, ATTRIBUTE_HOST_PAGE_TABLES, gpu->ordinal));
    gpu->shares_page_tables = shares;
    if (desc->context) return KJIT_OK;
    TRY(DRIVER(cuDevicePrimaryCtxRetain, &gpu->context, gpu->ordinal));
    gpu->primary = true;
    return KJIT_OK;
}

static kjit_status set_limit(int limit, const char *member, size_t bytes) {
    size_t now = 0;
    int code = bytes ? kjit_driver.cuCtxSetLimit(limit, bytes) : CU_SUCCESS;
    if (code == CU_SUCCESS) return KJIT_OK;
    if (kjit_driver.cuCtxGetLimit(&now, limit) == CU_SUCCESS && now >= bytes) return KJIT_OK;
    kjit_status status = kjit_driver_fail(code, "cuCtxSetLimit");
    return FAIL(code == CU_INVALID_VALUE ? KJIT_ERROR_RESOURCES : status,
                "cannot raise %s from %zu to %zu: it is too much, or a kernel in this context has used it "
                "already: %s",
                member, now, bytes, kjit_last_error());
}

// The driver does not say whether a context is green, but its streams show it.
static kjit_status survey_context(struct gpu *gpu, kjit_device_info *info) {
    struct cu_device_resource resource = {0};
    unsigned flags = 0;
    void *stream;
    TRY(DRIVER(cuStreamCreate, &stream, 0));
    kjit_status status = DRIVER(cuStreamGetFlags, stream, &flags);
    kjit_driver.cuStreamDestroy(stream);
    gpu->is_green = flags;
    if (kjit_driver.cuCtxGetDevResource &&
        kjit_driver.cuCtxGetDevResource(gpu->context, &resource, RESOURCE_MULTIPROCESSORS) == CU_SUCCESS)
        info->multiprocessors = (int)resource.multiprocessors;
    return status;
}

static kjit_status set_up_context(struct gpu *gpu, const kjit_device_desc *desc, kjit_device_info *info) {
    if (!gpu->primary) TRY(survey_context(gpu, info));
    TRY(set_limit(LIMIT_STACK, ".stack_bytes", desc->stack_bytes));
    TRY(set_limit(LIMIT_PRINTF, ".printf_bytes", desc->printf_bytes));
    return set_limit(LIMIT_HEAP, ".heap_bytes", desc->heap_bytes);
}

static kjit_status attach_and_set_up(struct gpu *gpu, const kjit_device_desc *desc, kjit_device_info *info) {
    TRY(attach(gpu, desc, info));
    RETURN_IN_CONTEXT(gpu, set_up_context(gpu, desc, info));
}

kjit_status kjit_cuda_open(const kjit_device_desc *desc, struct opened_backend *out) {
    struct gpu *gpu = malloc(sizeof *gpu);
    if (!gpu) return FAIL_NO_MEMORY();
    *gpu = (struct gpu){.context = desc->context,
                        .ordinal = desc->ordinal,
                        .log = desc->log,
                        .lock = PTHREAD_MUTEX_INITIALIZER};
    kjit_status status = attach_and_set_up(gpu, desc, &out->info);
    if (status != KJIT_OK) {
        kjit_cuda_close(gpu);
        return status;
    }
    gpu->driver_version = out->info.driver_version;
    // The oldest driver that has been seen to do without.
    gpu->launch_needs_context = out->info.driver_version < 13000;
    out->backend = &backend;
    out->self = gpu;
    out->context = gpu->context;
    return KJIT_OK;
}
