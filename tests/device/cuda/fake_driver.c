// A table of driver functions that needs no GPU, and fails when it is told to.
#include "device/cuda/fake_driver.h"

#include "base/os/waiting.h"
#include "support/test.h"

#include <sys/mman.h>

enum { MAX_BLOCKS = 64 };

struct fake fake;

static struct block {
    char *start;
    size_t size;
    unsigned type;
    void *context, *pool;
} blocks[MAX_BLOCKS];

void *fake_context(int ordinal) {
    static char contexts[2];
    return &contexts[ordinal];
}

kjit_device *fake_open(int ordinal) {
    kjit_device *gpu;
    OK(kjit_device_open(&(kjit_device_desc){.kind = KJIT_DEVICE_GPU, .ordinal = ordinal}, &gpu));
    return gpu;
}

void fake_close(kjit_device *gpu) {
    kjit_device_close(gpu);
    ck_assert_int_eq(fake.live, 0);
    ck_assert_int_eq(fake.capture_mode, 0);
}

static void trace(const char *name) {
    size_t used = strlen(fake.trace);
    if (used > sizeof fake.trace - 100) used = 0;
    snprintf(fake.trace + used, sizeof fake.trace - used, "%s ", name);
}

static int note(const char *name) {
    trace(name);
    bool fails = ++fake.calls == fake.failing_call || (fake.failing && strcmp(name, fake.failing) == 0);
    if (fails && fake.failing_once) fake.failing = NULL;
    return fails ? fake.failure : 0;
}

static int note_in_context(const char *name) {
    if (!fake.current) test_fail(__FILE__, __LINE__, "%s was called with no current context", name);
    return note(name);
}

static void *make(void) {
    fake.live++;
    return malloc(1);
}

// Like the driver's, this gives the handle back even where it reports an earlier failure.
static int give_back(const char *name, void *handle) {
    fake.live--;
    free(handle);
    return note_in_context(name);
}

static int allocate(void **out, size_t size, unsigned type, void *pool) {
    if (size > fake.free_bytes) return CU_OUT_OF_MEMORY;
    struct block *block = blocks;
    while (block->start) ck_assert_ptr_ne(++block, blocks + MAX_BLOCKS);
    *out = mmap(NULL, size + 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    *block = (struct block){*out, size, type, fake.current, pool};
    fake.live++;
    return 0;
}

static struct block *find(const char *address) {
    for (struct block *block = blocks; block < blocks + MAX_BLOCKS; block++)
        if ((uintptr_t)address - (uintptr_t)block->start < block->size) return block;
    return NULL;
}

// How long the latest one runs. A free that is slower than that outlasts it without waiting.
static int64_t host_function_ns;

static void launch_host_function(void (*function)(void *), void *argument) {
    int64_t start = kjit_now_ns();
    function(argument);
    host_function_ns = kjit_now_ns() - start;
    fake.is_busy = true;
}

static int deallocate(const char *name, void *address) {
    struct block *block = find(address);
    ck_assert_ptr_nonnull(block);
    munmap(address, block->size + 1);
    if (!block->pool && !fake.free_returns_early) fake.is_busy = false;
    if (fake.free_ns) nanosleep(&(struct timespec){0, fake.free_ns}, NULL);
    if (host_function_ns && host_function_ns <= fake.free_ns) fake.is_busy = false;
    host_function_ns = 0;
    *block = (struct block){0};
    return give_back(name, NULL);
}

static void describe_pointer(unsigned count, const int *attributes, void **values, const void *address) {
    const struct block *block = find(address);
    for (unsigned i = 0; block && i < count; i++) {
        if (attributes[i] == 2) *(unsigned *)values[i] = block->type;
        if (attributes[i] == 3 && (block->type == 1 || block->context == fake.current))
            *(const void **)values[i] = address;
        if (attributes[i] == 9) *(int *)values[i] = block->context == fake_context(1);
        if (attributes[i] == 17) *(void **)values[i] = block->pool;
        if (attributes[i] == 13) *(unsigned *)values[i] = 1;
        if (attributes[i] == 11) *(void **)values[i] = block->start;
        if (attributes[i] == 12) *(size_t *)values[i] = block->size;
    }
}

static int device_attribute(int attribute) {
    static const int values[128] = {
        [1] = 1024,  [2] = 1024, [3] = 1024, [4] = 64, [5] = INT32_MAX, [6] = 65535,
        [7] = 65535, [10] = 32,  [16] = 4,   [75] = 9, [97] = 227 << 10};
    if (attribute == 75 && fake.major) return fake.major;
    return attribute == 100 ? fake.shares_page_tables : values[attribute];
}

static int load_module(void **module, const char *code, unsigned option_count, void **values) {
    if (strstr(code, "bad")) {
        if (option_count) snprintf(values[0], (size_t)values[1], "line 3: no such instruction");
        return option_count ? 218 : 200;
    }
    fake.loaded = code;
    *module = make();
    return 0;
}

static bool is_in_other_pool(const void *address) {
    const struct block *block = find(address);
    return block && block->pool && block->context != fake.current;
}

static int copy_run(void *to, const void *from, size_t size) {
    if (is_in_other_pool(to) || is_in_other_pool(from)) return CU_INVALID_VALUE;
    memcpy(to, from, size);
    return 0;
}

static int copy_2d(const struct cu_copy_2d *copy) {
    int code = 0;
    for (size_t row = 0; row < copy->height && !code; row++)
        code = copy_run((char *)copy->to.device + row * copy->to.pitch,
                        (const char *)copy->from.device + row * copy->from.pitch, copy->width);
    return code;
}

static bool is_device_memory_of(const void *context, const void *address) {
    const struct block *block = find(address);
    return block && block->type == CU_TYPE_DEVICE && block->context == context;
}

#pragma GCC diagnostic ignored "-Wunused-parameter"
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

// clang-format off
#define FAKE(check, name, params, ...) \
    static int name params { int failed = check(#name); if (failed) return failed; __VA_ARGS__; return 0; }
#define ANYWHERE(...) FAKE(note, __VA_ARGS__)
#define IN_CONTEXT(...) FAKE(note_in_context, __VA_ARGS__)
#define DESTROYS(name) static int name(void *handle) { return give_back(#name, handle); }

static int cuGetErrorName(int code, const char **name) { *name = code < 999 ? "CUDA_ERROR_FAKE" : NULL; return 0; }
static int cuGetErrorString(int code, const char **text) { *text = code < 999 ? "made to fail" : NULL; return 0; }
static int cuCtxGetCurrent(void **context) { trace("get"); *context = fake.current; return 0; }
static int cuCtxSetCurrent(void *context) { trace("set"); fake.current = context; return 0; }
static int cuDevicePrimaryCtxRelease(int gpu) { fake.live--; return 0; }
static int cuMemFree(void *address) { return deallocate("cuMemFree", address); }
static int cuMemFreeHost(void *address) { return deallocate("cuMemFreeHost", address); }
static int cuMemFreeAsync(void *address, void *stream) { return deallocate("cuMemFreeAsync", address); }

ANYWHERE(cuDriverGetVersion, (int *version), *version = fake.version)
ANYWHERE(cuInit, (unsigned flags), return fake.gpu_count ? 0 : 100)
ANYWHERE(cuDeviceGetCount, (int *count), *count = fake.gpu_count)
ANYWHERE(cuDeviceGetName, (char *name, int size, int gpu), snprintf(name, size, "Fake GPU %d", gpu))
ANYWHERE(cuDeviceGetAttribute, (int *value, int attribute, int gpu), *value = device_attribute(attribute))
ANYWHERE(cuDeviceGetUuid, (uint8_t *uuid, int gpu), *uuid = 1 + gpu)
ANYWHERE(cuDeviceTotalMem, (size_t *bytes, int gpu), *bytes = 1 << 30)
ANYWHERE(cuDevicePrimaryCtxRetain, (void **context, int gpu), *context = fake_context(gpu), fake.live++)
IN_CONTEXT(cuCtxSynchronize, (void), fake.is_busy = false)
IN_CONTEXT(cuLaunchHostFunc, (void *stream, void (*function)(void *), void *argument), launch_host_function(function, argument))
IN_CONTEXT(cuCtxGetDevice, (int *gpu), *gpu = fake.current == fake_context(1))
IN_CONTEXT(cuCtxGetLimit, (size_t *value, int limit), *value = fake.limits[limit])
IN_CONTEXT(cuCtxSetLimit, (int limit, size_t value), fake.limits[limit] = value)
IN_CONTEXT(cuModuleLoadDataEx, (void **module, const void *code, unsigned n, int *options, void **values), return load_module(module, code, n, values))
IN_CONTEXT(cuModuleGetFunction, (void **function, void *module, const char *name), *function = module)
IN_CONTEXT(cuModuleGetGlobal, (void **address, size_t *size, void *module, const char *name), *address = module)
IN_CONTEXT(cuFuncGetAttribute, (int *value, int attribute, void *f), *value = attribute == 0 ? 1024 : attribute == 8 ? 48 << 10 : 0)
IN_CONTEXT(cuFuncSetAttribute, (void *f, int attribute, int value), if (attribute == 8) fake.dynamic_shared_limit = value)
FAKE(note, cuLaunchKernel, (void *f, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz, unsigned shared, void *stream, void **params, void **extra), fake.last_stream = stream; fake.captured_kernels++; if (!fake.current && (uintptr_t)stream <= 2) return 201)
IN_CONTEXT(cuLaunchKernelEx, (const struct cu_launch_config *config, void *f, void **params, void **extra), fake.captured_kernels++; memcpy(fake.attributes, config->attributes, config->attribute_count * sizeof *config->attributes))
IN_CONTEXT(cuOccupancyMaxActiveBlocksPerMultiprocessor, (int *count, void *f, int threads, size_t shared), *count = 2048 / threads)
IN_CONTEXT(cuMemAlloc, (void **out, size_t size), return allocate(out, size, 2, NULL))
IN_CONTEXT(cuMemHostAlloc, (void **out, size_t size, unsigned flags), return allocate(out, size, 1, NULL))
IN_CONTEXT(cuMemAllocFromPoolAsync, (void **out, size_t size, void *pool, void *stream), return allocate(out, size, 2, pool))
IN_CONTEXT(cuMemPoolCreate, (void **pool, const struct cu_pool_props *props), *pool = make())
IN_CONTEXT(cuMemPoolSetAttribute, (void *pool, int attribute, void *value), if (attribute == 4) fake.pool_keeps = *(uint64_t *)value)
IN_CONTEXT(cuMemPoolTrimTo, (void *pool, size_t keep), )
IN_CONTEXT(cuMemGetInfo, (size_t *free_bytes, size_t *total), *free_bytes = fake.free_bytes, *total = 1 << 30)
IN_CONTEXT(cuPointerGetAttributes, (unsigned n, int *attributes, void **values, const void *address), describe_pointer(n, attributes, values, address))
IN_CONTEXT(cuMemcpyAsync, (void *to, const void *from, size_t size, void *stream), return copy_run(to, from, size))
IN_CONTEXT(cuMemcpyPeerAsync, (void *to, void *to_context, const void *from, void *from_context, size_t size, void *stream), if (!is_device_memory_of(to_context, to) || !is_device_memory_of(from_context, from)) return CU_INVALID_VALUE; memcpy(to, from, size))
IN_CONTEXT(cuMemcpy2DAsync, (const struct cu_copy_2d *copy, void *stream), return copy_2d(copy))
IN_CONTEXT(cuMemsetD8Async, (void *to, unsigned char value, size_t size, void *stream), memset(to, value, size))
IN_CONTEXT(cuStreamCreate, (void **stream, unsigned flags), *stream = make())
IN_CONTEXT(cuStreamSynchronize, (void *stream), )
IN_CONTEXT(cuStreamQuery, (void *stream), )
IN_CONTEXT(cuStreamWaitEvent, (void *stream, void *event, unsigned flags), )
IN_CONTEXT(cuEventCreate, (void **event, unsigned flags), *event = make())
IN_CONTEXT(cuEventRecord, (void *event, void *stream), )
IN_CONTEXT(cuEventSynchronize, (void *event), )
IN_CONTEXT(cuEventQuery, (void *event), if (fake.is_busy) return CU_NOT_READY)
IN_CONTEXT(cuEventElapsedTime, (float *milliseconds, void *start, void *end), *milliseconds = 250)
IN_CONTEXT(cuStreamBeginCapture, (void *stream, int mode), fake.captured_kernels = 0)
static int cuStreamIsCapturing(void *stream, int *state) { return *state = stream && fake.is_capturing, !stream && fake.blocks_legacy ? 906 : 0; }
static int cuThreadExchangeStreamCaptureMode(int *mode) { int old = fake.capture_mode; fake.capture_mode = *mode; *mode = old; return 0; }
static int cuStreamGetCaptureInfo(void *stream, int *state, uint64_t *id, void **graph, void *edges, size_t *count) { if (id) *id = fake.is_capturing; if (graph) *graph = NULL; return *state = 1, 0; }
IN_CONTEXT(cuStreamGetFlags, (void *stream, unsigned *flags), *flags = 0)
IN_CONTEXT(cuUserObjectCreate, (void **object, sem_t *gone, int (*destroy)(sem_t *), unsigned count, unsigned flags), fake.graph_gone = gone)
IN_CONTEXT(cuGraphRetainUserObject, (void *graph, void *object, unsigned count, unsigned flags), )
IN_CONTEXT(cuGraphGetNodes, (void *graph, void **nodes, size_t *count), *count = fake.captured_kernels)
IN_CONTEXT(cuGraphNodeGetType, (void *node, int *type), *type = 0)
IN_CONTEXT(cuGraphExecUpdate, (void *ready, void *graph, void *reason), )
IN_CONTEXT(cuStreamEndCapture, (void *stream, void **graph), *graph = make())
IN_CONTEXT(cuArray3DCreate, (void **array, const struct cu_array_desc *desc), *array = make())
IN_CONTEXT(cuSurfObjectCreate, (uint64_t *object, const struct cu_resource_desc *desc), *object = (uintptr_t)make())
IN_CONTEXT(cuTexObjectCreate, (uint64_t *object, const struct cu_resource_desc *desc, const struct cu_texture_desc *how, const void *view), *object = (uintptr_t)make())
IN_CONTEXT(cuMemcpy3DAsync, (const struct cu_copy_3d *copy, void *stream), )
IN_CONTEXT(cuTensorMapEncodeTiled, (void *map, int type, unsigned rank, const void *memory, const uint64_t *shape, const uint64_t *strides, const uint32_t *box, const uint32_t *steps, int a, int b, int c, int d), if ((uintptr_t)map % 128) return CU_INVALID_VALUE; memset(map, 255, 128))
static int cuSurfObjectDestroy(uint64_t object) { return give_back("cuSurfObjectDestroy", (void *)(uintptr_t)object); }
static int cuTexObjectDestroy(uint64_t object) { return give_back("cuTexObjectDestroy", (void *)(uintptr_t)object); }
#define cuGraphMemAllocNodeGetParams NULL
#define cuOccupancyMaxActiveClusters NULL
DESTROYS(cuArrayDestroy)
IN_CONTEXT(cuGraphInstantiateWithFlags, (void **ready, void *graph, unsigned long long flags), *ready = make())
IN_CONTEXT(cuGraphLaunch, (void *graph, void *stream), )
DESTROYS(cuModuleUnload)
DESTROYS(cuMemPoolDestroy)
DESTROYS(cuStreamDestroy)
DESTROYS(cuEventDestroy)
DESTROYS(cuGraphDestroy)
DESTROYS(cuGraphExecDestroy)

void fake_install(void) {
    fake = (struct fake){.version = 13000, .gpu_count = 2, .free_bytes = 64 << 20};
#define X(name, ...) name,
    kjit_driver = (struct driver){DRIVER_FUNCTIONS(X) NULL};
#undef X
}
// clang-format on
