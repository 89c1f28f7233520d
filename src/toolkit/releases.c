// A program holds the line that it prints for --version, near its end. Headers have no such line, so those
// from wheels go by pip's record of them.
#include "toolkit/releases.h"

#include "base/buffer.h"
#include "base/text.h"
#include "toolkit/nvcc.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#define BANNER "Cuda compilation tools, release "

enum { BLOCK = 1 << 14, OVERLAP = sizeof BANNER + 8 };

// Reads "13.0".
static int read_release(const char *text) {
    char *rest;
    unsigned long major = strtoul(text, &rest, 10), minor = *rest == '.' ? strtoul(rest + 1, NULL, 10) : 100;
    return major < 100 && minor < 100 ? (int)RELEASE(major, minor) : 0;
}

int kjit_release_of(const char *path) {
    char block[BLOCK + OVERLAP + 1];
    struct stat info;
    int release = 0, fd = path ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    if (fd < 0) return 0;
    for (off_t at = fstat(fd, &info) == 0 ? info.st_size / BLOCK * BLOCK : -1; at >= 0 && !release;
         at -= BLOCK) {
        ssize_t size = pread(fd, block, BLOCK + OVERLAP, at);
        if (size < 0) break;
        block[size] = '\0';
        // One that starts later was whole in the block before.
        const char *found = memmem(block, (size_t)size, BANNER, strlen(BANNER));
        if (found && found < block + BLOCK) release = read_release(found + strlen(BANNER));
    }
    close(fd);
    return release;
}

// From a folder such as "nvidia_cuda_crt-13.0.88.dist-info". pip's --target leaves those of older installs
// lying about, and then there is no telling.
static int release_of_wheel(const struct toolkit *toolkit, const char *wheel) {
    char path[PATH_MAX], start[64];
    int release = 0, count = 0;
    snprintf(path, sizeof path, "%s/..", toolkit->home);
    snprintf(start, sizeof start, "%s%s-", wheel, toolkit->wheels ? "_cu12" : "");
    for (char *dash = start; (dash = strchr(dash, '-')) && dash[1];) *dash = '_';
    DIR *folder = strcmp(kjit_file_name(toolkit->home), "nvidia") == 0 ? opendir(path) : NULL;
    for (struct dirent *entry; folder && (entry = readdir(folder));)
        if (kjit_starts_with(entry->d_name, start))
            release = count++ ? 0 : read_release(entry->d_name + strlen(start));
    if (folder) closedir(folder);
    return release;
}

struct part {
    const char *name, *wheel;
    int release;
};

enum { LINKER, NVCC, CICC, CRT, RUNTIME, PART_COUNT };

static void find_parts(const struct toolkit *toolkit, const char *nvcc_top, struct part parts[PART_COUNT]) {
    char cicc[PATH_MAX];
    snprintf(cicc, sizeof cicc, "%s/nvvm/bin/cicc", nvcc_top);
    parts[LINKER] = (struct part){"nvJitLink", "nvidia-nvjitlink", kjit_release_of(toolkit->linker)};
    parts[NVCC] = (struct part){"nvcc", "nvidia-cuda-nvcc", kjit_nvcc_release(nvcc_top)};
    parts[CICC] = (struct part){"nvcc's cicc", "nvidia-nvvm", kjit_release_of(cicc)};
    parts[CRT] = (struct part){"the CRT's headers", .wheel = "nvidia-cuda-crt"};
    parts[RUNTIME] = (struct part){"the runtime's headers", .wheel = "nvidia-cuda-runtime"};
    for (int i = CRT; i <= RUNTIME; i++) parts[i].release = release_of_wheel(toolkit, parts[i].wheel);
}

kjit_status kjit_toolkit_mixture(struct arena *arena, const struct toolkit *toolkit, const char **out) {
    struct part parts[PART_COUNT];
    struct buffer odd = {0}, wheels = {0};
    const char *top, *names, *pins;
    int wanted = RELEASE(toolkit->major, toolkit->minor);
    TRY(kjit_nvcc_top(arena, toolkit, &top));
    find_parts(toolkit, top, parts);
    for (const struct part *part = parts; part < parts + PART_COUNT && toolkit->builtins; part++) {
        // A newer linker takes older code, and conda installs one.
        if (!part->release || part->release == wanted || (part == &parts[LINKER] && part->release > wanted))
            continue;
        kjit_buffer_format(&odd, ", %s %d.%d", part->name, RELEASE_ARGS(part->release));
        kjit_buffer_format(&wheels, " '%s%s==%d.%d.*'", part->wheel, toolkit->wheels ? "-cu12" : "",
                           RELEASE_ARGS(wanted));
    }
    kjit_status status = kjit_buffer_finish_text(&odd, arena, &names);
    TRY(kjit_buffer_finish_text(&wheels, arena, &pins));
    TRY(status);
    *out = NULL;
    if (!*names) return KJIT_OK;
    *out = kjit_arena_format(
        arena,
        "the toolkit in %s mixes releases: beside %s it has%s; take all from one, as with `pip install%s`",
        toolkit->home, toolkit->version, names + 1, pins);
    return *out ? KJIT_OK : FAIL_NO_MEMORY();
}

// Whether the failure is of a kind that parts from different releases cause: code that is too new for the
// assembler or the linker, or an error in one of the toolkit's headers.
static bool may_be_toolkits_fault(const struct toolkit *toolkit, const char *message) {
    const char *error = strstr(message, "error"),
               *line = error ? memrchr(message, '\n', (size_t)(error - message)) : NULL;
    for (size_t i = 0; line && i < toolkit->include_dirs.count; i++)
        if (kjit_starts_with(line + 1, toolkit->include_dirs.items[i])) return true;
    return strstr(message, "Unsupported .version") || strstr(message, "nvJitLink error");
}

kjit_status kjit_toolkit_explain(const struct toolkit *toolkit) {
    if (!may_be_toolkits_fault(toolkit, kjit_last_error())) return KJIT_ERROR_COMPILE;
    struct arena arena = {0};
    const char *mixture;
    kjit_status status = kjit_toolkit_mixture(&arena, toolkit, &mixture);
    if (status == KJIT_OK && mixture) kjit_set_error("%s\nnote: %s", kjit_last_error(), mixture);
    kjit_arena_free(&arena);
    return status == KJIT_OK ? KJIT_ERROR_COMPILE : status;
}
