// Modules, kernels and launches on a GPU.
#include "base/log.h"
#include "device/cuda/default_stream.h"

enum {
    FUNCTION_BLOCK_THREADS = 0,
    FUNCTION_SHARED_BYTES = 1,
    FUNCTION_CONSTANT_BYTES = 2,
    FUNCTION_LOCAL_BYTES = 3,
    FUNCTION_REGISTERS = 4,
    FUNCTION_MAX_DYNAMIC_SHARED_BYTES = 8,
    FUNCTION_CLUSTER_X = 11,
    FUNCTION_LARGE_CLUSTERS = 14,
};
enum { JIT_ERROR_LOG = 5, JIT_ERROR_LOG_SIZE = 6 };
enum { FIRST_DRIVER_WITH_CARVEOUT = 12050 };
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

kjit_status kjit_cuda_load(void *self, const kjit_image *image, void **module) {
    kjit_gpu_note_code(image);
    RETURN_IN_CONTEXT(self, load_best(self, image, module));
}

void kjit_cuda_unload(void *self, void *module) {
    struct thread_state previous;
    if (kjit_gpu_enter(self, &previous) != KJIT_OK) return;
    kjit_gpu_wait(self);
    kjit_driver.cuModuleUnload(module);
    kjit_gpu_leave(self, previous, KJIT_OK);
}

static kjit_status get_size(size_t *out, int attribute, void *handle) {
    int value;
    TRY(DRIVER(cuFuncGetAttribute, &value, attribute, handle));
    *out = (size_t)value;
    return KJIT_OK;
}

static kjit_status describe_function(const struct gpu *gpu, struct function *out) {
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

static kjit_status get_function(const struct gpu *gpu, void *module, const char *symbol,
                                struct function *out) {
    TRY(DRIVER(cuModuleGetFunction, &out->handle, module, symbol));
    return describe_function(gpu, out);
}

kjit_status kjit_cuda_function(void *self, void *module, const char *symbol, struct function *out) {
    RETURN_IN_CONTEXT(self, get_function(self, module, symbol, out));
}

static kjit_status read_foreign(const struct gpu *gpu, struct arena *arena, struct function *function,
                                const char **symbol, size_t **sizes, size_t *count) {
    VECTOR(size_t) found = {0};
    TRY(describe_function(gpu, function));
    TRY(DRIVER(cuFuncGetName, symbol, function->handle));
    int code;
    for (size_t offset, size; (code = kjit_driver.cuFuncGetParamInfo(function->handle, found.count, &offset,
                                                                     &size)) == CU_SUCCESS;)
        if (!PUSH(arena, &found, size)) return FAIL_NO_MEMORY();
    *sizes = found.items;
    *count = found.count;
    return code == CU_INVALID_VALUE ? KJIT_OK : kjit_driver_fail(code, "cuFuncGetParamInfo");
}

kjit_status kjit_cuda_borrow(void *self, struct arena *arena, void *handle, struct function *out,
                             const char **symbol, size_t **sizes, size_t *count) {
    if (!kjit_driver.cuFuncGetParamInfo)
        return FAIL(KJIT_ERROR_UNSUPPORTED,
                    "this driver cannot describe a CUfunction; install driver 550 or later");
    out->handle = handle;
    RETURN_IN_CONTEXT(self, read_foreign(self, arena, out, symbol, sizes, count));
}

kjit_status kjit_cuda_global(void *self, void *module, const char *symbol, void **address) {
    RETURN_IN_CONTEXT(self, DRIVER(cuModuleGetGlobal, address, NULL, module, symbol));
}

// The limit is only ever raised: to lower it would break a launch that another thread is making.
static kjit_status raise_shared(struct gpu *gpu, struct function *function, size_t bytes) {
    size_t allowed = 0; // The application may have raised it too.
    pthread_mutex_lock(&gpu->lock);
    kjit_status status = get_size(&allowed, FUNCTION_MAX_DYNAMIC_SHARED_BYTES, function->handle);
    if (status == KJIT_OK && bytes > allowed)
        status = DRIVER(cuFuncSetAttribute, function->handle, FUNCTION_MAX_DYNAMIC_SHARED_BYTES,
                        (int)(allowed = bytes));
    if (status == KJIT_OK) atomic_store(&function->dynamic_shared_ok, allowed);
    pthread_mutex_unlock(&gpu->lock);
    return status;
}

static kjit_status allow_shared(struct gpu *gpu, struct function *function, size_t bytes) {
    if (bytes <= atomic_load_explicit(&function->dynamic_shared_ok, memory_order_acquire)) return KJIT_OK;
    return raise_shared(gpu, function, bytes);
}

enum { OWN_ATTRIBUTES = 5 };

static void add_hints(const struct gpu *gpu, const struct launch_hints *hints,
                      struct cu_launch_config *config) {
    struct launch_attribute *list = config->attributes;
    int carveout = hints->shared_carveout;
    if (hints->priority)
        list[config->attribute_count++] =
            (struct launch_attribute){LAUNCH_PRIORITY, {(unsigned)-hints->priority}};
    if (carveout && gpu->driver_version >= FIRST_DRIVER_WITH_CARVEOUT)
        list[config->attribute_count++] =
            (struct launch_attribute){LAUNCH_CARVEOUT, {carveout < 0 ? 0 : (unsigned)carveout}};
    if (hints->attribute_count)
        memcpy(list + config->attribute_count, hints->attributes, hints->attribute_count * sizeof *list);
    config->attribute_count += (unsigned)hints->attribute_count;
}

// `config` comes with its stream, and room for the attributes.
static void configure(const struct gpu *gpu, const struct function *function, const struct launch *launch,
                      struct cu_launch_config *config) {
    const uint32_t *cluster = launch->cluster;
    struct launch_attribute *list = config->attributes;
    for (int i = 0; i < 3; i++) {
        config->grid[i] = function->grid_counts_clusters && function->cluster[i]
                              ? launch->grid[i] / function->cluster[i]
                              : launch->grid[i];
        config->block[i] = launch->block[i];
    }
    config->shared_bytes = launch->shared_bytes;
    if (launch->cooperative)
        list[config->attribute_count++] = (struct launch_attribute){LAUNCH_COOPERATIVE, {1}};
    if (cluster[0])
        list[config->attribute_count++] =
            (struct launch_attribute){LAUNCH_CLUSTER, {cluster[0], cluster[1], cluster[2]}};
    if (launch->dependent && gpu->arch.major >= FIRST_MAJOR_WITH_CLUSTERS)
        list[config->attribute_count++] = (struct launch_attribute){LAUNCH_DEPENDENT, {1}};
    if (launch->has_hints) add_hints(gpu, &launch->hints, config);
}

static kjit_status allow_cluster(struct function *function, const struct launch *launch) {
    const uint32_t *cluster = launch->cluster[0] ? launch->cluster : function->cluster;
    if (cluster[0] * cluster[1] * cluster[2] <= PORTABLE_CLUSTER_BLOCKS || function->large_clusters_ok)
        return KJIT_OK;
    TRY(DRIVER(cuFuncSetAttribute, function->handle, FUNCTION_LARGE_CLUSTERS, 1));
    function->large_clusters_ok = true;
    return KJIT_OK;
}

__attribute__((noinline)) static kjit_status launch_with_attributes(const struct gpu *gpu,
                                                                    struct function *function,
                                                                    const struct launch *launch, void *stream,
                                                                    void **params) {
    struct launch_attribute attributes[OWN_ATTRIBUTES + MOST_LAUNCH_ATTRIBUTES];
    struct cu_launch_config config = {.stream = stream, .attributes = attributes};
    TRY(allow_cluster(function, launch));
    configure(gpu, function, launch, &config);
    return DRIVER(cuLaunchKernelEx, &config, function->handle, params, NULL);
}

static int launch_plainly(const struct function *function, const struct launch *launch, void *stream,
                          void **params) {
    return kjit_driver.cuLaunchKernel(function->handle, launch->grid[0], launch->grid[1], launch->grid[2],
                                      launch->block[0], launch->block[1], launch->block[2],
                                      launch->shared_bytes, stream, params, NULL);
}

static kjit_status enqueue(struct gpu *gpu, struct function *function, const struct launch *launch,
                           void **params) {
    struct turn turn;
    TRY(allow_shared(gpu, function, launch->shared_bytes));
    TRY(kjit_turn_begin(gpu, launch->stream, &turn));
    return kjit_turn_end(
        gpu, &turn,
        kjit_launch_is_plain(function, launch)
            ? kjit_driver_check(launch_plainly(function, launch, turn.stream, params), "cuLaunchKernel")
            : launch_with_attributes(gpu, function, launch, turn.stream, params));
}

// Whether the launch is one call on a stream that names its context, which CUDA's default streams do not.
static bool may_need_no_context(const struct gpu *gpu, const struct function *function,
                                const struct launch *launch) {
    return (uintptr_t)launch->stream > STREAM_PER_THREAD && kjit_launch_is_plain(function, launch) &&
           !gpu->launch_needs_context && launch->shared_bytes <= function->dynamic_shared_ok;
}

// A launch is safe in any capture mode, so this sets only the context.
kjit_status kjit_cuda_launch(void *self, struct function *function, const struct launch *launch,
                             void **params) {
    struct gpu *gpu = self;
    void *previous;
    TRY(DRIVER(cuCtxGetCurrent, &previous));
    // Setting and unsetting the context costs 2% of a launch, and more where threads contend for it. On a
    // thread with none, a recent driver takes the stream's. One that will not launches nothing, and says so.
    if (!previous && may_need_no_context(gpu, function, launch)) {
        int code = launch_plainly(function, launch, launch->stream, params);
        if (code != CU_INVALID_CONTEXT) return kjit_driver_check(code, "cuLaunchKernel");
        gpu->launch_needs_context = true;
    }
    if (previous != gpu->context) TRY(DRIVER(cuCtxSetCurrent, gpu->context));
    kjit_status status = enqueue(gpu, function, launch, params);
    if (previous != gpu->context) kjit_driver.cuCtxSetCurrent(previous);
    return status;
}

static kjit_status count_clusters(struct gpu *gpu, struct function *function, const struct launch *launch,
                                  int *clusters) {
    struct launch_attribute attributes[OWN_ATTRIBUTES];
    struct cu_launch_config config = {.attributes = attributes};
    struct launch shape = *launch;
    shape.cooperative = shape.dependent = false;
    shape.has_hints = false;
    TRY(allow_cluster(function, launch));
    configure(gpu, function, &shape, &config);
    return DRIVER(cuOccupancyMaxActiveClusters, clusters, function->handle, &config);
}

kjit_status kjit_cuda_resident_clusters(void *self, struct function *function, const struct launch *launch,
                                        int *clusters) {
    RETURN_IN_CONTEXT(self, count_clusters(self, function, launch, clusters));
}

static kjit_status count_blocks(struct gpu *gpu, struct function *function, int threads, size_t shared_bytes,
                                int *blocks) {
    TRY(allow_shared(gpu, function, shared_bytes));
    return DRIVER(cuOccupancyMaxActiveBlocksPerMultiprocessor, blocks, function->handle, threads,
                  shared_bytes);
}

kjit_status kjit_cuda_occupancy(void *self, struct function *function, int threads, size_t shared_bytes,
                                int *blocks) {
    RETURN_IN_CONTEXT(self, count_blocks(self, function, threads, shared_bytes, blocks));
}
