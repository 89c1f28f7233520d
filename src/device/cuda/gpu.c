// Finds, describes, opens and closes GPUs.
#include "device/cuda/gpu.h"

enum {
    ATTRIBUTE_BLOCK_THREADS = 1,
    ATTRIBUTE_BLOCK_X = 2,
    ATTRIBUTE_GRID_X = 5,
    ATTRIBUTE_WARP_SIZE = 10,
    ATTRIBUTE_MULTIPROCESSORS = 16,
    ATTRIBUTE_MAJOR = 75,
    ATTRIBUTE_MINOR = 76,
    ATTRIBUTE_SHARED_BYTES_OPT_IN = 97,
    ATTRIBUTE_HOST_PAGE_TABLES = 100,
};

enum { MAX_GPUS = 64 };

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
    kjit_arch_text((struct arch){.major = info->major, .minor = info->minor}, info->arch);
    info->kind = KJIT_DEVICE_GPU; // Last: it marks the description as whole.
    return KJIT_OK;
}

kjit_status kjit_device_count(int *count) {
    REQUIRE(count);
    int version;
    return kjit_driver_start(count, &version);
}

kjit_status kjit_device_query(int ordinal, const kjit_device_info **info) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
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

void kjit_gpu_destroy(const struct gpu *gpu, int (*destroy)(void *), void *handle) {
    void *previous;
    if (kjit_gpu_enter(gpu, &previous) != KJIT_OK) return;
    destroy(handle);
    kjit_gpu_leave(gpu, previous, KJIT_OK);
}

static void close_gpu(void *self) {
    struct gpu *gpu = self;
    if (gpu->pool) kjit_gpu_destroy(gpu, kjit_driver.cuMemPoolDestroy, gpu->pool);
    if (gpu->primary) kjit_driver.cuDevicePrimaryCtxRelease(gpu->ordinal);
    pthread_mutex_destroy(&gpu->lock);
    free(gpu);
}

static kjit_status synchronize(void *self) {
    RETURN_IN_CONTEXT(self, kjit_driver_check(kjit_driver.cuCtxSynchronize(), "cuCtxSynchronize"));
}

static kjit_status run_in_context(void *self, kjit_status (*work)(void *), void *argument) {
    RETURN_IN_CONTEXT(self, work(argument));
}

static struct backend backend = {
    .close = close_gpu, .synchronize = synchronize, .in_context = run_in_context};

static void complete_backend(void) {
    kjit_gpu_add_kernels(&backend);
    kjit_gpu_add_memory(&backend);
    kjit_gpu_add_streams(&backend);
}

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

kjit_status kjit_cuda_open(const kjit_device_desc *desc, struct opened_backend *out) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, complete_backend);
    struct gpu *gpu = malloc(sizeof *gpu);
    if (!gpu) return FAIL_NO_MEMORY();
    *gpu = (struct gpu){.context = desc->context,
                        .ordinal = desc->ordinal,
                        .log = desc->log,
                        .lock = PTHREAD_MUTEX_INITIALIZER};
    kjit_status status = attach(gpu, desc, &out->info);
    if (status != KJIT_OK) {
        close_gpu(gpu);
        return status;
    }
    // The oldest driver that has been seen to do without.
    gpu->launch_needs_context = out->info.driver_version < 13000;
    out->backend = &backend;
    out->self = gpu;
    out->context = gpu->context;
    return KJIT_OK;
}
