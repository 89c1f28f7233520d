// Recognises the need by the compiler's message or by the PTX's external names, and reads the library from
// the toolkit.
#include "compile/link/device_runtime.h"

#include "base/os/file.h"
#include "base/text.h"

#include <fcntl.h>

enum { MOST_BYTES = 256 << 20 };

bool kjit_log_asks_for_device_runtime(const char *log) {
    return strstr(log, "requires separate compilation mode") ||
           strstr(log, "device-side kernel launch could not be processed") ||
           strstr(log, "Unresolved extern function 'cuda") ||
           strstr(log, "Unresolved extern function '__cuda");
}

bool kjit_code_calls_device_runtime(struct bytes code) {
    return kjit_bytes_have(code, "__cudaCDP2") || kjit_bytes_have(code, "cudaGraphLaunch") ||
           kjit_bytes_have(code, "cudaGraphKernelNode");
}

kjit_status kjit_device_runtime_read(struct arena *arena, const struct toolkit *toolkit, struct bytes *out) {
    const char *path;
    struct stat info;
    TRY(kjit_toolkit_library(arena, toolkit, "cuda_runtime", DEVICE_RUNTIME, &path));
    if (*path == '/') return kjit_file_read(arena, AT_FDCWD, path, MOST_BYTES, out, &info);
    return FAIL(KJIT_ERROR_UNAVAILABLE,
                "a kernel that launches a kernel needs " DEVICE_RUNTIME
                ", which is not in %s; install the CUDA "
                "runtime's development files",
                toolkit->library_dir);
}
