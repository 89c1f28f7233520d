// Looks for bin/nvcc in the toolkit, and for the host compiler as nvcc would. Their identity is a checksum of
// the identities of every program that takes part.
#include "toolkit/nvcc.h"

#include "base/settings.h"
#include "base/text.h"
#include "toolkit/build_id.h"

#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#define DEBIAN "lib/nvidia-cuda-toolkit/"

// All that takes part in a compile, from the toolkit's top folder. Those that are missing count too.
static const char *const PARTS[] = {
    "bin/nvcc",
    "bin/nvcc.profile",
    "bin/ptxas",
    "nvvm/bin/cicc",
    "nvvm/libdevice/libdevice.10.bc",
    DEBIAN "bin/nvcc",
    DEBIAN "bin/cicc",
    DEBIAN "libdevice/libdevice.10.bc",
};

// Writes the path to `path`, which has PATH_MAX bytes.
static bool is_program(char *path, struct bytes folder, const char *name) {
    struct stat info;
    return snprintf(path, PATH_MAX, "%.*s%s%s", BYTES_ARGS(folder), folder.size ? "/" : "", name) <
               PATH_MAX &&
           stat(path, &info) == 0 && S_ISREG(info.st_mode) && access(path, X_OK) == 0;
}

const char *kjit_program_path(void) {
    const char *path = kjit_env("PATH");
    return path ? path : "/usr/local/bin:/usr/bin:/bin";
}

// nvcc runs in a folder of its own, so only absolute folders count.
static bool find_in_path(char *path, const char *name) {
    for (const char *at = kjit_program_path(); *(at += strspn(at, ":"));) {
        struct bytes folder = {at, strcspn(at, ":")};
        if (*at == '/' && is_program(path, folder, name)) return true;
        at += folder.size;
    }
    return false;
}

// As nvcc would: NVCC_CCBIN names a program or its folder, and the default is gcc.
static kjit_status find_host_compiler(struct arena *arena, const char **out) {
    char path[PATH_MAX];
    const char *named = kjit_env("NVCC_CCBIN");
    if (!named && !find_in_path(path, "gcc"))
        return FAIL(KJIT_ERROR_UNAVAILABLE, "nvcc needs a host compiler, and there is no gcc in PATH");
    if (named && !(*named == '/'
                       ? is_program(path, kjit_bytes(""), named) || is_program(path, kjit_bytes(named), "gcc")
                       : find_in_path(path, named)))
        return FAIL(KJIT_ERROR_UNAVAILABLE,
                    "NVCC_CCBIN is \"%s\", which is neither a program in PATH nor the absolute path of one",
                    named);
    *out = kjit_arena_string(arena, path);
    return *out ? KJIT_OK : FAIL_NO_MEMORY();
}

kjit_status kjit_nvcc_find(struct arena *arena, const struct toolkit *toolkit, struct nvcc *out) {
    char path[PATH_MAX], real[PATH_MAX];
    // nvcc finds its parts from its own path, so a link to it has to be followed.
    if (!is_program(path, kjit_bytes(toolkit->top), "bin/nvcc") || !realpath(path, real))
        return FAIL(KJIT_ERROR_UNAVAILABLE, "there is no nvcc in %s/bin", toolkit->top);
    size_t size = strlen(real), below = strlen("/bin/nvcc");
    bool in_bin = size > below && strcmp(real + size - below, "/bin/nvcc") == 0;
    out->top = in_bin ? kjit_arena_copy(arena, real, size - below) : toolkit->top;
    out->version = kjit_arena_format(arena, "nvcc %d.%d", toolkit->major, toolkit->minor);
    if (!out->top || !out->version) return FAIL_NO_MEMORY();
    if (!is_program(path, kjit_bytes(out->top), "bin/ptxas"))
        return FAIL(KJIT_ERROR_UNAVAILABLE, "there is no ptxas beside nvcc in %s/bin", out->top);
    return find_host_compiler(arena, &out->host_compiler);
}

struct digest kjit_nvcc_id(const struct nvcc *nvcc, const char *preprocessor) {
    struct digest ids[COUNT_OF(PARTS) + 2] = {kjit_program_id(nvcc->host_compiler),
                                              kjit_program_id(preprocessor)};
    for (size_t i = 0; i < COUNT_OF(PARTS); i++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/%s", nvcc->top, PARTS[i]);
        ids[2 + i] = kjit_program_id(path);
    }
    return kjit_digest(ids, sizeof ids);
}
