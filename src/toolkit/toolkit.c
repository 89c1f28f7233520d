// Tries each place of docs/toolkit.md in each layout, until one has an NVRTC that serves the GPU and the
// driver. The other parts are looked for beside it. What was found is remembered.
#include "toolkit/toolkit.h"

#include "base/buffer.h"
#include "base/os/fork.h"
#include "base/settings.h"
#include "toolkit/build_id.h"

#include <dirent.h>
#include <errno.h>
#include <glob.h>
#include <limits.h>
#include <pthread.h>
#include <stdarg.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { OLDEST_MAJOR = 12, NEWEST_MAJOR = 14, NEWEST_MINOR = 20 };

static const struct layout {
    const char *libraries, *headers, *top;
} LAYOUTS[] = {
    {TARGET "/lib", TARGET "/include", ""}, // NVIDIA's installer, and conda.
    {"lib64", "include", ""},
    {"lib/" MULTIARCH, "include", ""}, // Debian and Ubuntu.
    {"lib", "include", ""},
    {"cu13/lib", "cu13/include", "/cu13"}, // The wheels of CUDA 13 share a folder.
    {"cuda_nvrtc/lib", NULL, ""},          // Those of CUDA 12 have one each.
    {"", "include", ""}, // The libraries that a program brings, with no folder of their own.
};
static const char *const WHEELS_WITH_HEADERS[] = {"cuda_runtime", "cuda_nvcc", "cuda_cccl", "curand"};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
UNLOCK_AFTER_FORK(lock)
static struct toolkit *known;

// Writes the path to `path`, which has PATH_MAX bytes.
KJIT_PRINTF(2, 3) static bool exists(char *path, const char *format, ...) {
    va_list args;
    va_start(args, format);
    int length = vsnprintf(path, PATH_MAX, format, args);
    va_end(args);
    return length < PATH_MAX && access(path, F_OK) == 0;
}

static bool find_library(const struct toolkit *toolkit, const char *wheel, const char *file, char *path) {
    return exists(path, "%s/%s", toolkit->library_dir, file) ||
           (toolkit->math_library_dir && exists(path, "%s/%s", toolkit->math_library_dir, file)) ||
           (toolkit->wheels && exists(path, "%s/%s/lib/%s", toolkit->wheels, wheel, file));
}

static kjit_status keep(struct toolkit *toolkit, const char *text, const char **out) {
    *out = kjit_arena_string(&toolkit->arena, text);
    return *out ? KJIT_OK : FAIL_NO_MEMORY();
}

static kjit_status add_headers(struct toolkit *toolkit, const char *folder, const char *below) {
    char path[PATH_MAX];
    const char *kept;
    if (!exists(path, "%s/%s", folder, below)) return KJIT_OK;
    TRY(keep(toolkit, path, &kept));
    if (!PUSH(&toolkit->arena, &toolkit->include_dirs, kept)) return FAIL_NO_MEMORY();
    return add_headers(toolkit, kept, "cccl");
}

static kjit_status find_headers(struct toolkit *toolkit, const char *home, const struct layout *layout) {
    if (layout->headers) return add_headers(toolkit, home, layout->headers);
    TRY(keep(toolkit, home, &toolkit->wheels));
    char wheel[PATH_MAX];
    for (size_t i = 0; i < COUNT_OF(WHEELS_WITH_HEADERS); i++)
        if (exists(wheel, "%s/%s", home, WHEELS_WITH_HEADERS[i])) TRY(add_headers(toolkit, wheel, "include"));
    return KJIT_OK;
}

// The HPC SDK has cuda/12.6 and math_libs/12.6 side by side, and cuda/ links to one release.
static kjit_status find_math_libs(struct toolkit *toolkit, const char *home, const struct layout *layout) {
    char folder[PATH_MAX], path[PATH_MAX];
    if (!layout->headers ||
        (!exists(folder, "%s/../../math_libs/%d.%d", home, toolkit->major, toolkit->minor) &&
         !exists(folder, "%s/../math_libs/%d.%d", home, toolkit->major, toolkit->minor)))
        return KJIT_OK;
    if (exists(path, "%s/%s", folder, layout->libraries))
        TRY(keep(toolkit, path, &toolkit->math_library_dir));
    return add_headers(toolkit, folder, layout->headers);
}

static void identify(const struct toolkit *toolkit, struct digest builds[2]) {
    builds[0] = kjit_library_id(toolkit->nvrtc);
    builds[1] = kjit_library_id(toolkit->builtins);
}

bool kjit_toolkit_unchanged(const struct toolkit *toolkit) {
    struct digest builds[2];
    identify(toolkit, builds);
    return memcmp(builds, toolkit->builds, sizeof builds) == 0;
}

// NVRTC is often a link to a name with its whole version. Older built-ins may be lying beside it.
static int least_minor(const struct toolkit *toolkit) {
    char target[PATH_MAX] = "", name[32];
    int size = snprintf(name, sizeof name, "libnvrtc.so.%d.", toolkit->major);
    const char *found = readlink(toolkit->nvrtc, target, sizeof target - 1) > 0 ? strstr(target, name) : NULL;
    return found ? (int)strtol(found + size, NULL, 10) : 0;
}

// Fills in a toolkit whose NVRTC has been found.
static kjit_status survey(struct toolkit *toolkit, const char *home, const struct layout *layout) {
    char path[PATH_MAX], name[32];
    TRY(keep(toolkit, home, &toolkit->home));
    snprintf(path, sizeof path, "%s%s", home, layout->top);
    TRY(keep(toolkit, path, &toolkit->top));
    TRY(find_headers(toolkit, home, layout));
    for (int minor = least_minor(toolkit); minor <= NEWEST_MINOR && !toolkit->builtins; minor++) {
        if (!exists(path, "%s/libnvrtc-builtins.so.%d.%d", toolkit->library_dir, toolkit->major, minor))
            continue;
        toolkit->minor = minor;
        TRY(keep(toolkit, path, &toolkit->builtins));
    }
    TRY(find_math_libs(toolkit, home, layout));
    snprintf(name, sizeof name, "libnvJitLink.so.%d", toolkit->major);
    if (find_library(toolkit, "nvjitlink", name, path)) TRY(keep(toolkit, path, &toolkit->linker));
    snprintf(name, sizeof name, toolkit->builtins ? "NVRTC %d.%d" : "NVRTC %d", toolkit->major,
             toolkit->minor);
    identify(toolkit, toolkit->builds);
    return keep(toolkit, name, &toolkit->version);
}

// These leave `toolkit->nvrtc` NULL where there is none.
static kjit_status try_layouts(struct toolkit *toolkit, const char *home) {
    char folder[PATH_MAX], path[PATH_MAX];
    for (const struct layout *layout = LAYOUTS; layout < LAYOUTS + COUNT_OF(LAYOUTS); layout++) {
        if (!exists(folder, "%s%s%s", home, *layout->libraries ? "/" : "", layout->libraries)) continue;
        for (int major = toolkit->newest_wanted; major >= OLDEST_MAJOR; major--) {
            if (!exists(path, "%s/libnvrtc.so.%d", folder, major)) continue;
            toolkit->major = major;
            TRY(keep(toolkit, path, &toolkit->nvrtc));
            TRY(keep(toolkit, folder, &toolkit->library_dir));
            return survey(toolkit, home, layout);
        }
    }
    return KJIT_OK;
}

static kjit_status try_python(struct toolkit *toolkit, const char *prefix) {
    char path[PATH_MAX];
    DIR *lib = exists(path, "%s/lib", prefix) ? opendir(path) : NULL;
    if (!lib) return errno == ENOMEM ? FAIL_NO_MEMORY() : KJIT_OK;
    kjit_status status = KJIT_OK;
    for (struct dirent *entry; status == KJIT_OK && !toolkit->nvrtc && (entry = readdir(lib));) {
        if (strncmp(entry->d_name, "python", 6) != 0) continue;
        if (exists(path, "%s/lib/%s/site-packages/nvidia", prefix, entry->d_name) ||
            exists(path, "%s/lib/%s/dist-packages/nvidia", prefix, entry->d_name))
            status = try_layouts(toolkit, path);
    }
    closedir(lib);
    return status;
}

static int newest_first(const void *a, const void *b) {
    return strverscmp(*(char *const *)b, *(char *const *)a);
}

// Tries the folders that match `pattern`, the highest version first.
static kjit_status try_releases(struct toolkit *toolkit, const char *place, const char *pattern) {
    char path[PATH_MAX];
    glob_t found = {0};
    snprintf(path, sizeof path, "%s%s", place, pattern);
    kjit_status status = glob(path, GLOB_NOSORT, NULL, &found) == GLOB_NOSPACE ? FAIL_NO_MEMORY() : KJIT_OK;
    if (found.gl_pathc) qsort(found.gl_pathv, found.gl_pathc, sizeof *found.gl_pathv, newest_first);
    for (size_t i = 0; status == KJIT_OK && !toolkit->nvrtc && i < found.gl_pathc; i++)
        status = try_layouts(toolkit, found.gl_pathv[i]);
    globfree(&found);
    return status;
}

static kjit_status try_place(struct toolkit *toolkit, const char *place) {
    char path[PATH_MAX];
    TRY(try_layouts(toolkit, place));
    if (!toolkit->nvrtc && exists(path, "%s/nvidia", place)) TRY(try_layouts(toolkit, path));
    if (!toolkit->nvrtc) TRY(try_python(toolkit, place));
    // NVIDIA's installer, one release of the HPC SDK, and the folder that holds those.
    static const char *const RELEASES[] = {"/cuda-[0-9]*", "/cuda/[0-9]*", "/Linux_*/*/cuda/[0-9]*"};
    for (size_t i = 0; i < COUNT_OF(RELEASES) && !toolkit->nvrtc; i++)
        TRY(try_releases(toolkit, place, RELEASES[i]));
    return toolkit->nvrtc ? keep(toolkit, place, &toolkit->asked) : KJIT_OK;
}

// `*out` stays NULL where `place` has no toolkit.
static kjit_status look_in(const char *place, int newest, const struct toolkit **out) {
    char absolute[PATH_MAX];
    if (*place != '/') place = realpath(place, absolute);
    if (!place) return KJIT_OK;
    for (*out = known; *out; *out = (*out)->next)
        if (strcmp((*out)->asked, place) == 0 && (*out)->major <= newest && newest <= (*out)->newest_wanted)
            return KJIT_OK;
    if (access(place, F_OK) != 0) return KJIT_OK;
    struct toolkit found = {.next = known, .newest_wanted = newest}, *kept = NULL;
    kjit_status status = try_place(&found, place);
    if (status == KJIT_OK && found.nvrtc && !(kept = kjit_arena_alloc(&found.arena, 1, sizeof *kept)))
        status = FAIL_NO_MEMORY();
    if (!kept) {
        kjit_arena_free(&found.arena);
        return status;
    }
    *kept = found;
    *out = known = kept;
    return KJIT_OK;
}

#define WANTED "no CUDA toolkit (libnvrtc.so.12 or later)"

static char *fallback;

kjit_status kjit_set_cuda_fallback(const char *folder) {
    char *copy = folder ? strdup(folder) : NULL;
    if (folder && !copy) return FAIL_NO_MEMORY();
    pthread_mutex_lock(&lock);
    free(fallback);
    fallback = copy;
    pthread_mutex_unlock(&lock);
    return KJIT_OK;
}

// The caller holds the lock.
static const char *fallback_place(void) {
    return fallback ? fallback : kjit_env("KJIT_CUDA_FALLBACK");
}

static const char *place_of(const char *place) {
    if (strcmp(place, "$KJIT_CUDA_FALLBACK") == 0) return fallback_place();
    return *place == '$' ? kjit_env(place + 1) : place;
}

static kjit_status search(int newest, const struct toolkit **out) {
    static const char *const PLACES[] = {
        "$CUDA_HOME",         "$CUDA_PATH", "$CONDA_PREFIX", "/usr/local/cuda", "/opt/cuda",
        "$VIRTUAL_ENV",       "/usr",       "/usr/local",    "$NVHPC_ROOT",     "/opt/nvidia/hpc_sdk",
        "$KJIT_CUDA_FALLBACK"};
    for (size_t i = 0; i < COUNT_OF(PLACES) && !*out; i++) {
        const char *place = place_of(PLACES[i]);
        if (place) TRY(look_in(place, newest, out));
    }
    if (*out) return KJIT_OK;
    struct buffer tried = {0};
    for (size_t i = 0; i < COUNT_OF(PLACES); i++) {
        const char *value = place_of(PLACES[i]);
        kjit_buffer_format(&tried, "%s%s", i ? ", " : "", PLACES[i]);
        if (*PLACES[i] == '$') kjit_buffer_format(&tried, " (%s)", value ? value : "unset");
    }
    kjit_set_error(WANTED " in %s; install one, or `pip install nvidia-cuda-nvrtc`, and set KJIT_CUDA_HOME "
                          "to its folder",
                   kjit_buffer_string(&tried));
    kjit_buffer_free(&tried);
    return KJIT_ERROR_UNAVAILABLE;
}

static kjit_status find_named(const char *home, const char *setting, int newest, const struct toolkit **out) {
    TRY(look_in(home, newest, out));
    if (*out) return KJIT_OK;
    return FAIL(
        KJIT_ERROR_UNAVAILABLE,
        WANTED
        " in %s, which %s names; name a toolkit's top folder, a conda or Python "
        "environment, the folder that NVIDIA's wheels are installed in, or the one that holds that library",
        home, setting);
}

static kjit_status find_own(const char *setting, int newest, const struct toolkit **out) {
    const char *place = fallback_place();
    if (place) TRY(look_in(place, newest, out));
    if (*out && (*out)->builtins) return KJIT_OK;
    if (*out) { // NVRTC would find this machine's through the loader.
        const char *nvrtc = (*out)->nvrtc;
        *out = NULL;
        return FAIL(KJIT_ERROR_UNAVAILABLE,
                    "%s is " HOME_NONE ", and %s needs its libnvrtc-builtins beside it", setting, nvrtc);
    }
    return FAIL(KJIT_ERROR_UNAVAILABLE, "%s is " HOME_NONE ", and the program brings " WANTED "%s%s", setting,
                place ? " in " : "", place ? place : "");
}

static const char *named_home(const char *home) {
    return home && *home ? home : kjit_env("KJIT_CUDA_HOME");
}

bool kjit_toolkit_is_hidden(const char *home) {
    home = named_home(home);
    return home && strcmp(home, HOME_NONE) == 0;
}

static kjit_status find(const char *home, int newest, const struct toolkit **out) {
    const char *variable = kjit_env("KJIT_CUDA_HOME");
    home = named_home(home);
    const char *setting = home && variable && strcmp(home, variable) == 0 ? "KJIT_CUDA_HOME" : ".cuda_home";
    *out = NULL;
    pthread_mutex_lock(&lock);
    kjit_status status = !home                          ? search(newest, out)
                         : kjit_toolkit_is_hidden(home) ? find_own(setting, newest, out)
                                                        : find_named(home, setting, newest, out);
    pthread_mutex_unlock(&lock);
    return status;
}

kjit_status kjit_toolkit_find(const char *home, const struct toolkit **out) {
    return find(home, NEWEST_MAJOR, out);
}

kjit_status kjit_toolkit_find_for(const char *home, int capability, int driver_version,
                                  const struct toolkit **out) {
    enum { OLDEST_CAPABILITY_OF_13 = 75 };
    int newest =
        driver_version && driver_version / 1000 < NEWEST_MAJOR ? driver_version / 1000 : NEWEST_MAJOR;
    if (capability && capability < OLDEST_CAPABILITY_OF_13) newest = 12;
    kjit_status status = find(home, newest, out);
    // One that cannot serve gives an error that says why, which helps more than that there is none.
    return status == KJIT_ERROR_UNAVAILABLE && newest < NEWEST_MAJOR ? kjit_toolkit_find(home, out) : status;
}

kjit_status kjit_toolkit_library(struct arena *arena, const struct toolkit *toolkit, const char *wheel,
                                 const char *soname, const char **out) {
    char path[PATH_MAX];
    *out = kjit_arena_string(arena, toolkit && find_library(toolkit, wheel, soname, path) ? path : soname);
    return *out ? KJIT_OK : FAIL_NO_MEMORY();
}

kjit_status kjit_toolkit_lone_library(struct arena *arena, const char *home, const char *soname,
                                      const char **out) {
    char path[PATH_MAX];
    pthread_mutex_lock(&lock);
    const char *named = kjit_toolkit_is_hidden(home) ? NULL : named_home(home), *own = fallback_place();
    bool is_there =
        (named && exists(path, "%s/%s", named, soname)) || (own && exists(path, "%s/%s", own, soname));
    pthread_mutex_unlock(&lock);
    *out = is_there ? kjit_arena_string(arena, path) : NULL;
    return is_there && !*out ? FAIL_NO_MEMORY() : KJIT_OK;
}
