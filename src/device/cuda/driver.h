// The CUDA driver: the few of its functions and types that kjit uses.
#ifndef KJIT_DEVICE_CUDA_DRIVER_H
#define KJIT_DEVICE_CUDA_DRIVER_H

#include "device/backend.h"

#include <stddef.h>

enum {
    CU_SUCCESS = 0,
    CU_INVALID_VALUE = 1,
    CU_OUT_OF_MEMORY = 2,
    CU_INVALID_CONTEXT = 201,
    CU_NOT_READY = 600,
    CU_CAPTURE_IMPLICIT = 906,
    CU_GRAPH_UPDATE_FAILURE = 910,
};

// CUDA_MEMCPY2D.
struct cu_copy_2d {
    struct cu_copy_side {
        size_t x, y;
        int memory_type;
        const void *host, *device, *array;
        size_t pitch;
    } from, to;
    size_t width, height;
};

// CUDA_MEMCPY3D.
struct cu_copy_3d {
    struct cu_box_side {
        size_t x, y, z, level;
        int memory_type;
        const void *host, *device, *array, *reserved;
        size_t pitch, height;
    } from, to;
    size_t width, height, depth;
};

enum { CU_TYPE_DEVICE = 2, CU_TYPE_ARRAY = 3, CU_TYPE_UNIFIED = 4 };

// CUDA_ARRAY3D_DESCRIPTOR.
struct cu_array_desc {
    size_t size[3];
    unsigned format, channels, flags;
};

// CUDA_RESOURCE_DESC. For linear memory, `width` is in bytes.
struct cu_resource_desc {
    int type;
    const void *data;
    unsigned format, channels;
    size_t width, height, pitch, reserved[11];
    unsigned flags;
};

// CUDA_TEXTURE_DESC.
struct cu_texture_desc {
    int address[3], filter;
    unsigned flags, mipmapping[5];
    float border[4];
    int reserved[12];
};

// CUdevResource, for multiprocessors.
struct cu_device_resource {
    _Alignas(8) char head[96];
    unsigned multiprocessors;
    char rest[156];
};

// CUmemPoolProps.
struct cu_pool_props {
    int allocation_type, handle_types, location_type, location;
    void *reserved[9];
};

// CUDA_MEM_ALLOC_NODE_PARAMS.
struct cu_alloc_node {
    struct cu_pool_props props;
    const void *access;
    size_t access_count, size;
    const char *start;
};

// CUlaunchConfig.
struct cu_launch_config {
    unsigned grid[3], block[3], shared_bytes;
    void *stream;
    struct launch_attribute *attributes;
    unsigned attribute_count;
};

// Name, the suffix that picks its ABI, and parameters. Handles and device addresses are `void *`.
// Every driver for CUDA 12.0 or later has them all.
#define DRIVER_FUNCTIONS(X)                                                                                \
    X(cuDriverGetVersion, "", int *)                                                                       \
    X(cuInit, "", unsigned)                                                                                \
    X(cuGetErrorName, "", int, const char **)                                                              \
    X(cuGetErrorString, "", int, const char **)                                                            \
    X(cuDeviceGetCount, "", int *)                                                                         \
    X(cuDeviceGetName, "", char *, int, int)                                                               \
    X(cuDeviceGetUuid, "_v2", uint8_t *, int)                                                              \
    X(cuDeviceGetAttribute, "", int *, int, int)                                                           \
    X(cuDeviceTotalMem, "_v2", size_t *, int)                                                              \
    X(cuDevicePrimaryCtxRetain, "", void **, int)                                                          \
    X(cuDevicePrimaryCtxRelease, "_v2", int)                                                               \
    X(cuCtxSynchronize, "", void)                                                                          \
    X(cuCtxGetCurrent, "", void **)                                                                        \
    X(cuCtxSetCurrent, "", void *)                                                                         \
    X(cuCtxGetDevice, "", int *)                                                                           \
    X(cuCtxGetLimit, "", size_t *, int)                                                                    \
    X(cuCtxSetLimit, "", int, size_t)                                                                      \
    X(cuModuleLoadDataEx, "", void **, const void *, unsigned, int *, void **)                             \
    X(cuModuleUnload, "", void *)                                                                          \
    X(cuModuleGetFunction, "", void **, void *, const char *)                                              \
    X(cuModuleGetGlobal, "_v2", void **, size_t *, void *, const char *)                                   \
    X(cuFuncGetAttribute, "", int *, int, void *)                                                          \
    X(cuFuncSetAttribute, "", void *, int, int)                                                            \
    X(cuLaunchKernel, "", void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,    \
      void *, void **, void **)                                                                            \
    X(cuLaunchKernelEx, "", const struct cu_launch_config *, void *, void **, void **)                     \
    X(cuLaunchHostFunc, "", void *, void (*)(void *), void *)                                              \
    X(cuOccupancyMaxActiveBlocksPerMultiprocessor, "", int *, void *, int, size_t)                         \
    X(cuMemAlloc, "_v2", void **, size_t)                                                                  \
    X(cuMemFree, "_v2", void *)                                                                            \
    X(cuMemHostAlloc, "", void **, size_t, unsigned)                                                       \
    X(cuMemFreeHost, "", void *)                                                                           \
    X(cuMemPoolCreate, "", void **, const struct cu_pool_props *)                                          \
    X(cuMemPoolDestroy, "", void *)                                                                        \
    X(cuMemPoolSetAttribute, "", void *, int, void *)                                                      \
    X(cuMemPoolTrimTo, "", void *, size_t)                                                                 \
    X(cuMemAllocFromPoolAsync, "", void **, size_t, void *, void *)                                        \
    X(cuMemFreeAsync, "", void *, void *)                                                                  \
    X(cuMemGetInfo, "_v2", size_t *, size_t *)                                                             \
    X(cuPointerGetAttributes, "", unsigned, int *, void **, const void *)                                  \
    X(cuMemcpyAsync, "", void *, const void *, size_t, void *)                                             \
    X(cuMemcpyPeerAsync, "", void *, void *, const void *, void *, size_t, void *)                         \
    X(cuMemcpy2DAsync, "_v2", const struct cu_copy_2d *, void *)                                           \
    X(cuMemsetD8Async, "", void *, unsigned char, size_t, void *)                                          \
    X(cuStreamCreate, "", void **, unsigned)                                                               \
    X(cuStreamDestroy, "_v2", void *)                                                                      \
    X(cuStreamSynchronize, "", void *)                                                                     \
    X(cuStreamQuery, "", void *)                                                                           \
    X(cuStreamWaitEvent, "", void *, void *, unsigned)                                                     \
    X(cuEventCreate, "", void **, unsigned)                                                                \
    X(cuEventDestroy, "_v2", void *)                                                                       \
    X(cuEventRecord, "", void *, void *)                                                                   \
    X(cuEventSynchronize, "", void *)                                                                      \
    X(cuEventQuery, "", void *)                                                                            \
    X(cuEventElapsedTime, "", float *, void *, void *)                                                     \
    X(cuStreamBeginCapture, "_v2", void *, int)                                                            \
    X(cuStreamIsCapturing, "", void *, int *)                                                              \
    X(cuThreadExchangeStreamCaptureMode, "", int *)                                                        \
    X(cuStreamEndCapture, "", void *, void **)                                                             \
    X(cuGraphInstantiateWithFlags, "", void **, void *, unsigned long long)                                \
    X(cuGraphDestroy, "", void *)                                                                          \
    X(cuGraphLaunch, "", void *, void *)                                                                   \
    X(cuGraphExecUpdate, "_v2", void *, void *, void *)                                                    \
    X(cuGraphGetNodes, "", void *, void **, size_t *)                                                      \
    X(cuGraphNodeGetType, "", void *, int *)                                                               \
    X(cuGraphMemAllocNodeGetParams, "", void *, struct cu_alloc_node *)                                    \
    X(cuStreamGetCaptureInfo, "_v2", void *, int *, uint64_t *, void **, void *, size_t *)                 \
    X(cuStreamGetFlags, "", void *, unsigned *)                                                            \
    X(cuUserObjectCreate, "", void **, sem_t *, int (*)(sem_t *), unsigned, unsigned)                      \
    X(cuGraphRetainUserObject, "", void *, void *, unsigned, unsigned)                                     \
    X(cuOccupancyMaxActiveClusters, "", int *, void *, const struct cu_launch_config *)                    \
    X(cuMemcpy3DAsync, "_v2", const struct cu_copy_3d *, void *)                                           \
    X(cuArray3DCreate, "_v2", void **, const struct cu_array_desc *)                                       \
    X(cuArrayDestroy, "", void *)                                                                          \
    X(cuSurfObjectCreate, "", uint64_t *, const struct cu_resource_desc *)                                 \
    X(cuSurfObjectDestroy, "", uint64_t)                                                                   \
    X(cuTexObjectCreate, "", uint64_t *, const struct cu_resource_desc *, const struct cu_texture_desc *,  \
      const void *)                                                                                        \
    X(cuTexObjectDestroy, "", uint64_t)                                                                    \
    X(cuTensorMapEncodeTiled, "", void *, int, unsigned, const void *, const uint64_t *, const uint64_t *, \
      const uint32_t *, const uint32_t *, int, int, int, int)                                              \
    X(cuGraphExecDestroy, "", void *)

// These are NULL in a driver from before CUDA 12.4.
#define NEWER_DRIVER_FUNCTIONS(X)                                        \
    X(cuCtxGetDevResource, "", void *, struct cu_device_resource *, int) \
    X(cuFuncGetName, "", const char **, void *)                          \
    X(cuFuncGetParamInfo, "", void *, size_t, size_t *, size_t *)

struct driver {
#define X(name, suffix, ...) int (*(name))(__VA_ARGS__);
    DRIVER_FUNCTIONS(X)
    NEWER_DRIVER_FUNCTIONS(X)
#undef X
};

// Filled by kjit_driver_start, unless a test has put a substitute here first.
extern struct driver kjit_driver;

// Loads and starts the driver, if that is still to do. It succeeds only where there is a GPU.
kjit_status kjit_driver_start(int *gpu_count, int *version);

// The one place where a driver's code becomes a status and a message.
kjit_status kjit_driver_fail(int code, const char *function) __attribute__((cold));

static inline kjit_status kjit_driver_check(int code, const char *function) {
    return code == CU_SUCCESS ? KJIT_OK : kjit_driver_fail(code, function);
}

#define DRIVER(function, ...) kjit_driver_check(kjit_driver.function(__VA_ARGS__), #function)

#endif
