#include "compile/inputs/scratch.h"

#include "base/settings.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <ftw.h>
#include <limits.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#define PREFIX "kjit-scratch-"

// No compile takes this long, so such a folder is that of a process that was killed.
enum { ABANDONED_SECONDS = 24 * 60 * 60 };

kjit_status kjit_scratch_make(struct arena *arena, struct scratch *scratch) {
    const char *parents[] = {kjit_env("TMPDIR"), "/tmp", "/dev/shm"};
    for (size_t i = 0; i < COUNT_OF(parents) && !scratch->path; i++) {
        char real[PATH_MAX];
        if (!parents[i] || *parents[i] != '/' || !(parents[i] = realpath(parents[i], real))) continue;
        // The path goes into #include lines, and nvcc gives it to a shell between double quotes.
        if (strpbrk(parents[i], "\"\n$`\\")) continue;
        char *path = kjit_arena_format(arena, "%s/" PREFIX "XXXXXX", parents[i]);
        if (!path) return FAIL_NO_MEMORY();
        kjit_scratch_sweep(parents[i], PREFIX "??????", ABANDONED_SECONDS);
        scratch->path = mkdtemp(path);
    }
    if (scratch->path) return KJIT_OK;
    return FAIL(KJIT_ERROR_FILE, "cannot make a temporary folder in TMPDIR, /tmp or /dev/shm: %s",
                strerror(errno));
}

kjit_status kjit_scratch_add_folder(struct arena *arena, struct scratch *scratch, const char **out) {
    TRY(kjit_scratch_make(arena, scratch));
    char *path = kjit_arena_format(arena, "%s/XXXXXX", scratch->path);
    if (!(*out = path)) return FAIL_NO_MEMORY();
    return mkdtemp(path) ? KJIT_OK : FAIL(KJIT_ERROR_FILE, "cannot make %s: %s", path, strerror(errno));
}

bool kjit_scratch_is_unlimited(void) {
    struct rlimit file_size;
    return getrlimit(RLIMIT_FSIZE, &file_size) == 0 && file_size.rlim_cur == RLIM_INFINITY;
}

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *walk) {
    (void)info, (void)type, (void)walk;
    remove(path);
    return 0;
}

void kjit_scratch_remove(struct scratch *scratch) {
    if (scratch->path) nftw(scratch->path, remove_entry, 8, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
    scratch->path = NULL;
}

void kjit_scratch_sweep(const char *parent, const char *pattern, long seconds) {
    DIR *folder = opendir(parent);
    if (!folder) return;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        char path[PATH_MAX];
        struct stat info;
        if (fnmatch(pattern, entry->d_name, FNM_PERIOD) != 0 ||
            snprintf(path, sizeof path, "%s/%s", parent, entry->d_name) >= (int)sizeof path)
            continue;
        if (lstat(path, &info) == 0 && S_ISDIR(info.st_mode) && info.st_uid == geteuid() &&
            info.st_mtime < time(NULL) - seconds)
            kjit_scratch_remove(&(struct scratch){path});
    }
    closedir(folder);
}
