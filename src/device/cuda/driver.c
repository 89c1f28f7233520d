// Opens libcuda.so.1 once, checks its version, and fills the table of functions. This is also the one place
// where a CUresult becomes a kjit_status.
#include "device/cuda/driver.h"

#include "base/arena.h"
#include "base/os/fork.h"
#include "base/os/library.h"
#include "device/backend.h"

#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

#define DRIVER_LIBRARY "libcuda.so.1"
#define WITHOUT_A_GPU "To run kernels without a GPU, set KJIT_DEVICE=emulator"

enum { OLDEST_DRIVER = 12000, CU_NOT_INITIALIZED = 3, CU_STUB_LIBRARY = 34, CU_NO_DEVICE = 100 };

struct driver kjit_driver;

static atomic_int running_version;
static atomic_bool is_broken;

static const struct library_symbol symbols[] = {
#define X(name, suffix, ...) {#name suffix, offsetof(struct driver, name), false},
    DRIVER_FUNCTIONS(X)
#undef X
#define X(name, suffix, ...) {#name suffix, offsetof(struct driver, name), true},
        NEWER_DRIVER_FUNCTIONS(X)
#undef X
};

#define LOST "; the context is lost, and the process must be started again to use this GPU"
#define NEWER_DRIVER "; install a newer driver, or compile with an older toolkit"

static const struct meaning {
    int first, last;
    kjit_status status;
    const char *advice;
} meanings[] = {
    {CU_OUT_OF_MEMORY, CU_OUT_OF_MEMORY, KJIT_ERROR_OUT_OF_MEMORY, ""},
    {3, 3, KJIT_ERROR_UNAVAILABLE, "; a process that was forked after CUDA started cannot use it"},
    {46, 46, KJIT_ERROR_UNAVAILABLE, "; another process may have the GPU to itself"},
    {100, 102, KJIT_ERROR_UNAVAILABLE, ""},
    {200, 200, KJIT_ERROR_UNAVAILABLE, ""},
    {209, 209, KJIT_ERROR_UNAVAILABLE, ""},
    {214, 214, KJIT_ERROR_CONTEXT_LOST, LOST},
    {218, 218, KJIT_ERROR_UNAVAILABLE, ""},
    {221, 221, KJIT_ERROR_UNAVAILABLE, ""},
    {222, 222, KJIT_ERROR_UNAVAILABLE, NEWER_DRIVER},
    {223, 223, KJIT_ERROR_UNAVAILABLE, ""},
    {226, 226, KJIT_ERROR_CONTEXT_LOST, LOST},
    {500, 500, KJIT_ERROR_NOT_FOUND, ""},
    {700, 700, KJIT_ERROR_CONTEXT_LOST, LOST},
    {701, 701, KJIT_ERROR_RESOURCES, "; use a smaller block"},
    {702, 702, KJIT_ERROR_CONTEXT_LOST, LOST},
    {709, 710, KJIT_ERROR_CONTEXT_LOST, LOST},
    {714, 719, KJIT_ERROR_CONTEXT_LOST, LOST},
    {720, 720, KJIT_ERROR_RESOURCES, "; use a smaller grid"},
    {721, 721, KJIT_ERROR_CONTEXT_LOST, LOST},
    {801, 801, KJIT_ERROR_UNSUPPORTED, ""},
    {803, 804, KJIT_ERROR_UNAVAILABLE,
     "; the driver's library and its kernel module differ, as they do between an upgrade and a reboot"},
    {810, 810, KJIT_ERROR_CONTEXT_LOST, LOST},
    {900, 908, KJIT_ERROR_ARGUMENT,
     "; nothing may wait, or use the default stream, while a graph is recorded"},
    {911, 911, KJIT_ERROR_CONTEXT_LOST, LOST},
    {912, 912, KJIT_ERROR_RESOURCES, ""},
};

kjit_status kjit_driver_fail(int code, const char *function) {
    struct meaning meaning = {.status = KJIT_ERROR_DRIVER, .advice = ""};
    for (size_t i = 0; i < COUNT_OF(meanings); i++)
        if (meanings[i].first <= code && code <= meanings[i].last) meaning = meanings[i];
    const char *name = NULL, *text = NULL;
    kjit_driver.cuGetErrorName(code, &name);
    kjit_driver.cuGetErrorString(code, &text);
    return FAIL(meaning.status, "%s: %s (%s, %d)%s", function, text ? text : "failed",
                name ? name : "unknown error", code, meaning.advice);
}

static kjit_status load(size_t symbol_count) {
    if (kjit_library_load(DRIVER_LIBRARY, symbols, symbol_count, &kjit_driver) == KJIT_OK) return KJIT_OK;
    return FAIL(
        KJIT_ERROR_UNAVAILABLE,
        "cannot load the NVIDIA driver: %s. Install it, or add its folder to LD_LIBRARY_PATH. " WITHOUT_A_GPU,
        kjit_last_error());
}

static kjit_status refuse_stub(void) {
    return FAIL(KJIT_ERROR_UNAVAILABLE,
                "the " DRIVER_LIBRARY " that was loaded is the toolkit's stub, not a driver. Take its stubs "
                "folder out of LD_LIBRARY_PATH and the program's run path. " WITHOUT_A_GPU);
}

static kjit_status start(int *gpu_count, int *version) {
    // The version comes first, since an old driver lacks some of the other functions.
    bool substitute = kjit_driver.cuGraphExecDestroy != NULL;
    if (!substitute) TRY(load(1));
    int code = kjit_driver.cuDriverGetVersion(version);
    if (code == CU_STUB_LIBRARY) return refuse_stub();
    bool is_old = code == CU_SUCCESS && *version < OLDEST_DRIVER;
    is_broken = is_old && access("/dev/nvidiactl", F_OK) == 0;
    if (is_old)
        return FAIL(KJIT_ERROR_UNAVAILABLE,
                    "the NVIDIA driver runs CUDA %d.%d at most, and kjit needs 12.0: install driver 525 or "
                    "later. " WITHOUT_A_GPU,
                    *version / 1000, *version % 1000 / 10);
    if (!substitute) TRY(load(COUNT_OF(symbols)));

    int count = 0;
    code = kjit_driver.cuInit(0);
    if (code == CU_SUCCESS) code = kjit_driver.cuDeviceGetCount(&count);
    if (code == CU_STUB_LIBRARY) return refuse_stub();
    if (code != CU_SUCCESS && code != CU_NO_DEVICE) {
        is_broken = code != CU_NOT_INITIALIZED; // That is a forked child, which is told to use the emulator.
        (void)kjit_driver_fail(code, "cuInit");
        return FAIL(KJIT_ERROR_UNAVAILABLE,
                    "the NVIDIA driver does not start: %s. See whether nvidia-smi works. " WITHOUT_A_GPU,
                    kjit_last_error());
    }
    if (count == 0) {
        const char *visible = getenv("CUDA_VISIBLE_DEVICES");
        return FAIL(KJIT_ERROR_UNAVAILABLE, "the NVIDIA driver finds no GPU%s%s%s. " WITHOUT_A_GPU,
                    visible ? " among CUDA_VISIBLE_DEVICES=\"" : "", visible ? visible : "",
                    visible ? "\"" : "");
    }
    *gpu_count = count;
    running_version = *version;
    return KJIT_OK;
}

int kjit_cuda_driver_version(void) {
    return running_version;
}

const char *kjit_cuda_driver_path(void) {
    Dl_info info;
    void *function;
    memcpy(&function, (const void *)&kjit_driver.cuInit, sizeof function);
    return function && dladdr(function, &info) ? info.dli_fname : NULL;
}

bool kjit_cuda_is_absent(void) {
    int count, version;
    return kjit_driver_start(&count, &version) != KJIT_OK && !is_broken;
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
UNLOCK_AFTER_FORK(lock)

// The driver forks, and registers fork handlers, as it starts. So a fork cannot wait for that.
static kjit_status start_unless_interrupted(int *gpu_count, int *version) {
    static atomic_bool is_starting;
    if (atomic_exchange(&is_starting, true))
        return FAIL(KJIT_ERROR_UNAVAILABLE,
                    "a process that was forked while CUDA was starting cannot use it. " WITHOUT_A_GPU);
    kjit_status status = start(gpu_count, version);
    is_starting = false;
    return status;
}

kjit_status kjit_driver_start(int *gpu_count, int *version) {
    static int known_count, known_version;
    pthread_mutex_lock(&lock);
    kjit_status status = known_count ? KJIT_OK : start_unless_interrupted(&known_count, &known_version);
    *gpu_count = known_count;
    *version = known_version;
    pthread_mutex_unlock(&lock);
    return status;
}
