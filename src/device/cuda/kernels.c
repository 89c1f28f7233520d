// Modules, kernels and launches on a GPU.
#include "base/log.h"
#include "device/cuda/gpu.h"

enum {
    FUNCTION_BLOCK_THREADS = 0,
    FUNCTION_SHARED_BYTES = 1,
    FUNCTION_CONSTANT_BYTES = 2,
    FUNCTION_LOCAL_BYTES = 3,
    FUNCTION_REGISTERS = 4,
    FUNCTION_MAX_DYNAMIC_SHARED_BYTES = 8,
    FUNCTION_CLUSTER_X = 11,
};
enum { JIT_ERROR_LOG = 5, JIT_ERROR_LOG_SIZE = 6 };
enum { STREAM_PER_THREAD = 2 };
enum { LAUNCH_COOPERATIVE = 2, LAUNCH_CLUSTER = 4 };
enum { FIRST_MAJOR_WITH_CLUSTERS = 9 };

static kjit_status load_ptx(const kjit_image *image, void **module) {
    char log[2048] = "";
    int options[] = {JIT_ERROR_LOG, JIT_ERROR_LOG_SIZE};
    void *values[] = {log, (void *)(sizeof log - 1)};
    kjit_status status = DRIVER(cuModuleLoadDataEx, module, image->ptx.data, 2, options, values);
    if (status == KJIT_OK) return KJIT_OK;
    return FAIL(status, "%s: the driver rejects the PTX: %s%s%s", image->info.name, kjit_last_error(),
                *log ? "\n" : "", log);
}

static kjit_status load_best(const struct gpu *gpu, const kjit_image *image, void **module) {
    bool ptx_fits = image->ptx.size && kjit_arch_ptx_runs_on(image->arch, gpu->arch);
    if (image->cubin.size && kjit_arch_cubin_runs_on(image->arch, gpu->arch)) {
        kjit_status status = DRIVER(cuModuleLoadDataEx, module, image->cubin.data, 0, NULL, NULL);
        if (status == KJIT_OK) return KJIT_OK;
        if (!ptx_fits || status == KJIT_ERROR_OUT_OF_MEMORY || status == KJIT_ERROR_CONTEXT_LOST)
            return FAIL(status, "%s: cannot load the cubin: %s", image->info.name, kjit_last_error());
        kjit_log(gpu->log, KJIT_LOG_WARNING, "%s: the driver rejects the cubin, so the PTX is loaded: %s",
                 image->info.name, kjit_last_error());
    }
    if (ptx_fits) return load_ptx(image, module);
    return FAIL(KJIT_ERROR_UNAVAILABLE, "%s: code for %s does not run on this GPU; build it for sm_%d%d",
                image->info.name, image->info.arch, gpu->arch.major, gpu->arch.minor);
}

static kjit_status load(void *self, const kjit_image *image, void **module) {
    RETURN_IN_CONTEXT(self, load_best(self, image, module));
}

static int wait_and_unload(void *module) {
    kjit_driver.cuCtxSynchronize();
    return kjit_driver.cuModuleUnload(module);
}

static void unload(void *self, void *module) {
    kjit_gpu_destroy(self, wait_and_unload, module);
}

static kjit_status get_size(size_t *out, int attribute, void *handle) {
    int value;
    TRY(DRIVER(cuFuncGetAttribute, &value, attribute, handle));
    *out = (size_t)value;
    return KJIT_OK;
}

static kjit_status describe_function(const struct gpu *gpu, void *module, const char *symbol,
                                     struct function *out) {
    TRY(DRIVER(cuModuleGetFunction, &out->handle, module, symbol));
    TRY(DRIVER(cuFuncGetAttribute, &out->max_block_threads, FUNCTION_BLOCK_THREADS, out->handle));
    TRY(DRIVER(cuFuncGetAttribute, &out->registers, FUNCTION_REGISTERS, out->handle));
    TRY(get_size(&out->shared_bytes, FUNCTION_SHARED_BYTES, out->handle));
    TRY(get_size(&out->local_bytes, FUNCTION_LOCAL_BYTES, out->handle));
    TRY(get_size(&out->constant_bytes, FUNCTION_CONSTANT_BYTES, out->handle));
    size_t value;
    TRY(get_size(&value, FUNCTION_MAX_DYNAMIC_SHARED_BYTES, out->handle));
    atomic_store(&out->dynamic_shared_ok, value);
    for (int axis = 0; axis < 3; axis++) {
        value = 0;
        if (gpu->arch.major >= FIRST_MAJOR_WITH_CLUSTERS)
            TRY(get_size(&value, FUNCTION_CLUSTER_X + axis, out->handle));
        out->cluster[axis] = (uint32_t)value;
    }
    return KJIT_OK;
}

static kjit_status find_function(void *self, void *module, const char *symbol, struct function *out) {
    RETURN_IN_CONTEXT(self, describe_function(self, module, symbol, out));
}

static kjit_status find_global(void *self, void *module, const char *symbol, void **address) {
    RETURN_IN_CONTEXT(self, DRIVER(cuModuleGetGlobal, address, NULL, module, symbol));
}

// The limit is only ever raised: to lower it would break a launch that another thread is making.
static kjit_status raise_shared(struct gpu *gpu, struct function *function, size_t bytes) {
    kjit_status status = KJIT_OK;
    pthread_mutex_lock(&gpu->lock);
    if (bytes > atomic_load(&function->dynamic_shared_ok)) {
        status = DRIVER(cuFuncSetAttribute, function->handle, FUNCTION_MAX_DYNAMIC_SHARED_BYTES, (int)bytes);
        if (status == KJIT_OK) atomic_store(&function->dynamic_shared_ok, bytes);
    }
    pthread_mutex_unlock(&gpu->lock);
    return status;
}

static kjit_status allow_shared(struct gpu *gpu, struct function *function, size_t bytes) {
    if (bytes <= atomic_load_explicit(&function->dynamic_shared_ok, memory_order_acquire)) return KJIT_OK;
    return raise_shared(gpu, function, bytes);
}

static kjit_status launch_with_attributes(const struct function *function, const struct launch *launch,
                                          void **params) {
    const uint32_t *grid = launch->grid, *block = launch->block, *cluster = launch->cluster;
    struct cu_launch_attribute attributes[2];
    unsigned count = 0;
    if (launch->cooperative) attributes[count++] = (struct cu_launch_attribute){LAUNCH_COOPERATIVE, {1}};
    if (cluster[0])
        attributes[count++] =
            (struct cu_launch_attribute){LAUNCH_CLUSTER, {cluster[0], cluster[1], cluster[2]}};
    struct cu_launch_config config = {{grid[0], grid[1], grid[2]},
                                      {block[0], block[1], block[2]},
                                      launch->shared_bytes,
                                      launch->stream,
                                      attributes,
                                      count};
    return DRIVER(cuLaunchKernelEx, &config, function->handle, params, NULL);
}

static int launch_plainly(const struct function *function, const struct launch *launch, void **params) {
    return kjit_driver.cuLaunchKernel(function->handle, launch->grid[0], launch->grid[1], launch->grid[2],
                                      launch->block[0], launch->block[1], launch->block[2],
                                      launch->shared_bytes, launch->stream, params, NULL);
}

static kjit_status enqueue(struct gpu *gpu, struct function *function, const struct launch *launch,
                           void **params) {
    TRY(allow_shared(gpu, function, launch->shared_bytes));
    if (launch->cooperative || launch->cluster[0]) return launch_with_attributes(function, launch, params);
    return kjit_driver_check(launch_plainly(function, launch, params), "cuLaunchKernel");
}

// Whether the launch is one call on a stream that names its context, which CUDA's default streams do not.
static bool may_need_no_context(const struct gpu *gpu, const struct function *function,
                                const struct launch *launch) {
    return (uintptr_t)launch->stream > STREAM_PER_THREAD && !launch->cooperative && !launch->cluster[0] &&
           !gpu->launch_needs_context && launch->shared_bytes <= function->dynamic_shared_ok;
}

static kjit_status launch_kernel(void *self, struct function *function, const struct launch *launch,
                                 void **params) {
    struct gpu *gpu = self;
    void *previous;
    TRY(DRIVER(cuCtxGetCurrent, &previous));
    // Setting and unsetting the context costs 2% of a launch, and more where threads contend for it. On a
    // thread with none, a recent driver takes the stream's. One that will not launches nothing, and says so.
    if (!previous && may_need_no_context(gpu, function, launch)) {
        int code = launch_plainly(function, launch, params);
        if (code != CU_INVALID_CONTEXT) return kjit_driver_check(code, "cuLaunchKernel");
        gpu->launch_needs_context = true;
    }
    if (previous != gpu->context) TRY(DRIVER(cuCtxSetCurrent, gpu->context));
    return kjit_gpu_leave(gpu, previous, enqueue(gpu, function, launch, params));
}

static kjit_status count_blocks(struct gpu *gpu, struct function *function, int threads, size_t shared_bytes,
                                int *blocks) {
    TRY(allow_shared(gpu, function, shared_bytes));
    return DRIVER(cuOccupancyMaxActiveBlocksPerMultiprocessor, blocks, function->handle, threads,
                  shared_bytes);
}

static kjit_status occupancy(void *self, struct function *function, int threads, size_t shared_bytes,
                             int *blocks) {
    RETURN_IN_CONTEXT(self, count_blocks(self, function, threads, shared_bytes, blocks));
}

void kjit_gpu_add_kernels(struct backend *backend) {
    backend->load = load;
    backend->unload = unload;
    backend->function = find_function;
    backend->global = find_global;
    backend->launch = launch_kernel;
    backend->occupancy = occupancy;
}
