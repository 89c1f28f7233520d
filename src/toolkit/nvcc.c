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

// What names the host compiler, for messages, and the name.
struct host_choice {
    const char *setting, *name;
};

// Of the options in one of nvcc's variables, only those about the host compiler count. conda sets them.
static kjit_status read_flags(struct arena *arena, const char *variable, struct host_choice *choice,
                              struct nvcc *out) {
    string_vector words = {0};
    if (kjit_env(variable)) TRY(kjit_strings_split(arena, kjit_env(variable), " \t\n\"'", &words));
    for (size_t i = 0; i < words.count; i++) {
        const char *word = words.items[i];
        if (kjit_is_among(kjit_bytes(word), "-ccbin=* --compiler-bindir=*"))
            *choice = (struct host_choice){variable, strchr(word, '=') + 1};
        if (kjit_is_among(kjit_bytes(word), "-ccbin --compiler-bindir") && i + 1 < words.count)
            *choice = (struct host_choice){variable, words.items[i + 1]};
        out->allows_any_host |=
            kjit_is_among(kjit_bytes(word), "-allow-unsupported-compiler --allow-unsupported-compiler");
    }
    return KJIT_OK;
}

// As for nvcc, a name is that of a program or of gcc's folder.
static bool find_named(char *path, const char *name) {
    if (*name != '/') return find_in_path(path, name);
    return is_program(path, kjit_bytes(""), name) || is_program(path, kjit_bytes(name), "gcc");
}

static kjit_status find_host_compiler(struct arena *arena, const char *ccbin, struct nvcc *out) {
    char path[PATH_MAX];
    struct host_choice choice = {0};
    TRY(read_flags(arena, "NVCC_PREPEND_FLAGS", &choice, out));
    TRY(read_flags(arena, "NVCC_APPEND_FLAGS", &choice, out));
    if (kjit_env("NVCC_CCBIN")) choice = (struct host_choice){"NVCC_CCBIN", kjit_env("NVCC_CCBIN")};
    if (ccbin) choice = (struct host_choice){"-ccbin", ccbin};
    if (choice.name && !find_named(path, choice.name))
        return FAIL(KJIT_ERROR_UNAVAILABLE,
                    "%s names \"%s\", which is neither a program in PATH nor the absolute path of one",
                    choice.setting, choice.name);
    if (!choice.name && !find_in_path(path, "gcc") &&
        !is_program(path, kjit_bytes(out->top), "bin/" CONDA_HOST "-c++"))
        return FAIL(KJIT_ERROR_UNAVAILABLE,
                    "nvcc needs a host compiler, and there is no gcc in PATH, nor a -ccbin or NVCC_CCBIN");
    out->host_compiler = kjit_arena_string(arena, path);
    return out->host_compiler ? KJIT_OK : FAIL_NO_MEMORY();
}

// nvcc finds its parts from its own path, so a link to it has to be followed.
kjit_status kjit_nvcc_top(struct arena *arena, const struct toolkit *toolkit, const char **out) {
    char path[PATH_MAX], real[PATH_MAX] = "";
    if (is_program(path, kjit_bytes(toolkit->top), "bin/nvcc") && !realpath(path, real)) *real = '\0';
    size_t size = strlen(real), below = strlen("/bin/nvcc");
    bool in_bin = size > below && strcmp(real + size - below, "/bin/nvcc") == 0;
    *out = in_bin ? kjit_arena_copy(arena, real, size - below) : toolkit->top;
    return *out ? KJIT_OK : FAIL_NO_MEMORY();
}

kjit_status kjit_nvcc_locate(struct arena *arena, const struct toolkit *toolkit, const char *ccbin,
                             struct nvcc *out) {
    char path[PATH_MAX];
    *out = (struct nvcc){0};
    TRY(kjit_nvcc_top(arena, toolkit, &out->top));
    if (!is_program(path, kjit_bytes(out->top), "bin/nvcc"))
        return FAIL(KJIT_ERROR_UNAVAILABLE, "there is no nvcc in %s/bin", out->top);
    if (!is_program(path, kjit_bytes(out->top), "bin/ptxas"))
        return FAIL(KJIT_ERROR_UNAVAILABLE, "there is no ptxas beside nvcc in %s/bin", out->top);
    return find_host_compiler(arena, ccbin, out);
}

// Debian's nvcc is a script. ptxas always comes in one package with it.
int kjit_nvcc_release(const char *top) {
    char path[PATH_MAX];
    if (!is_program(path, kjit_bytes(top), "bin/nvcc")) return 0;
    int release = kjit_release_of(path);
    return release || !is_program(path, kjit_bytes(top), "bin/ptxas") ? release : kjit_release_of(path);
}

kjit_status kjit_nvcc_find(struct arena *arena, const struct toolkit *toolkit, const char *ccbin,
                           struct nvcc *out) {
    TRY(kjit_nvcc_locate(arena, toolkit, ccbin, out));
    out->release = kjit_nvcc_release(out->top);
    out->version = out->release ? kjit_arena_format(arena, "nvcc %d.%d", RELEASE_ARGS(out->release)) : "nvcc";
    return out->version ? KJIT_OK : FAIL_NO_MEMORY();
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
