// Opens libcurand from the toolkit, the program's own folder or the loader's path, and turns its codes into
// statuses.
#include "ops/curand.h"

#include "base/os/fork.h"
#include "base/os/library.h"
#include "device/backend.h"
#include "toolkit/toolkit.h"

#include <pthread.h>

struct curand kjit_curand;

static const struct library_symbol symbols[] = {
#define X(name, ...) {#name, offsetof(struct curand, name), false},
    CURAND_FUNCTIONS(X)
#undef X
};

#define SONAME "libcurand.so.10"

// Gives what to pass to dlopen.
static kjit_status locate(struct arena *arena, const char *cuda_home, int capability, const char **path) {
    const struct toolkit *toolkit = NULL;
    kjit_status found = kjit_toolkit_find_for(cuda_home, capability, kjit_cuda_driver_version(), &toolkit);
    if (found != KJIT_OK && found != KJIT_ERROR_UNAVAILABLE) return found;
    TRY(kjit_toolkit_library(arena, toolkit, "curand", SONAME, path));
    if (**path == '/') return KJIT_OK;
    TRY(kjit_toolkit_lone_library(arena, cuda_home, SONAME, path));
    if (*path) return KJIT_OK;
    if (kjit_toolkit_is_hidden(cuda_home))
        return FAIL(
            KJIT_ERROR_UNAVAILABLE,
            "random numbers need cuRAND, which is no part of the driver, and the toolkit is set to " HOME_NONE
            ". Ship " SONAME " in a folder that the program gives to kjit_set_cuda_fallback");
    // With no toolkit the loader may still find the library, unless the program named one.
    *path = SONAME;
    return cuda_home ? found : KJIT_OK;
}

static kjit_status load(struct arena *arena, const char *cuda_home, int capability) {
    const char *path;
    TRY(locate(arena, cuda_home, capability, &path));
    if (kjit_library_load(path, symbols, COUNT_OF(symbols), &kjit_curand) == KJIT_OK) return KJIT_OK;
    return FAIL(KJIT_ERROR_UNAVAILABLE,
                "random numbers need cuRAND, which is not in the CUDA toolkit or on the loader's path: %s. "
                "Install it (the package libcurand or the wheel nvidia-curand), or set KJIT_CUDA_HOME",
                kjit_last_error());
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
UNLOCK_AFTER_FORK(lock)

kjit_status kjit_curand_load(const char *cuda_home, int capability) {
    static bool loaded;
    struct arena arena = {0};
    pthread_mutex_lock(&lock);
    kjit_status status = loaded ? KJIT_OK : load(&arena, cuda_home, capability);
    loaded = status == KJIT_OK;
    pthread_mutex_unlock(&lock);
    kjit_arena_free(&arena);
    return status;
}

kjit_status kjit_curand_check(int code, const char *function) {
    switch (code) {
    case 0: return KJIT_OK;
    case 102: return FAIL(KJIT_ERROR_OUT_OF_MEMORY, "%s: out of memory for the generator", function);
    case 104: return FAIL(KJIT_ERROR_ARGUMENT, "%s: a value is out of range", function);
    case 201:
        return FAIL(
            KJIT_ERROR_DRIVER,
            "%s: cuRAND's kernel failed (201), as it does when it seeds while a stream is being captured",
            function);
    case 202:
        return FAIL(KJIT_ERROR_DRIVER, "%s: earlier work on the GPU failed; kjit_synchronize says how",
                    function);
    case 203:
    case 204:
        return FAIL(KJIT_ERROR_UNAVAILABLE, "%s: this cuRAND does not work with this GPU or driver (%d)",
                    function, code);
    default: return FAIL(KJIT_ERROR_DRIVER, "%s: cuRAND's error %d", function, code);
    }
}
