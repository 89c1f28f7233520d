// The bare Driver API, for benchmarks to compare with. Each call returns 0 for success.
#ifndef KJIT_BENCH_DRIVER_H
#define KJIT_BENCH_DRIVER_H

#include <kjit/kjit.h>

#include <dlfcn.h>
#include <string.h>

enum { NEEDS_GPU = 77 };

struct driver {
    int (*set_context)(void *context);
    int (*load)(void **module, const void *code);
    int (*function)(void **function, void *module, const char *symbol);
    int (*launch)(void *function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                  unsigned block_y, unsigned block_z, unsigned shared_bytes, void *stream, void **params,
                  void **extra);
};

#define BARE(call) bare_check(call, #call)

static inline void bare_check(int result, const char *call) {
    if (result == 0) return;
    fprintf(stderr, "%s gave %d\n", call, result);
    exit(1);
}

static inline void bare_symbol(void *pointer, const char *name) {
    void *address = dlsym(dlopen("libcuda.so.1", RTLD_NOW), name);
    BARE(address == NULL);
    memcpy(pointer, &address, sizeof address);
}

// Opens GPU 0 for kjit, and the driver beside it. Exits with NEEDS_GPU where there is none.
static inline kjit_device *open_gpu(struct driver *driver) {
    kjit_device *gpu;
    if (kjit_device_open(&(kjit_device_desc){.kind = KJIT_DEVICE_GPU}, &gpu) != KJIT_OK) exit(NEEDS_GPU);
    bare_symbol(&driver->set_context, "cuCtxSetCurrent");
    bare_symbol(&driver->load, "cuModuleLoadData");
    bare_symbol(&driver->function, "cuModuleGetFunction");
    bare_symbol(&driver->launch, "cuLaunchKernel");
    return gpu;
}

#endif
