// A folder is made in the first temporary place whose path a compiler can take. Folders that a killed process
// left are removed by the next, once they are a day old.
#include "base/os/scratch.h"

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

static const char *owner_name;
static char worker_prefix[SCRATCH_OWNER_SIZE + 16];

enum { PARENTS = 3 };

// False if the folder of this number cannot be used.
static bool find_parent(int number, char real[PATH_MAX]) {
    const char *parents[PARENTS] = {kjit_env("TMPDIR"), "/tmp", "/dev/shm"}, *parent = parents[number];
    // The path goes into #include lines, and nvcc gives it to a shell between double quotes.
    return parent && *parent == '/' && realpath(parent, real) && !strpbrk(real, "\"\n$`\\");
}

kjit_status kjit_scratch_make(struct arena *arena, struct scratch *scratch) {
    char parent[PATH_MAX];
    for (int i = 0; i < PARENTS && !scratch->path; i++) {
        if (!find_parent(i, parent)) continue;
        char *path = kjit_arena_format(arena, "%s/" PREFIX "%sXXXXXX", parent, worker_prefix);
        if (!path) return FAIL_NO_MEMORY();
        kjit_scratch_sweep(parent, PREFIX "*??????", ABANDONED_SECONDS);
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
            (!seconds || info.st_mtime < time(NULL) - seconds))
            kjit_scratch_remove(&(struct scratch){path});
    }
    closedir(folder);
}

void kjit_scratch_set_owner(const char *owner, int worker) {
    owner_name = owner;
    snprintf(worker_prefix, sizeof worker_prefix, "%s-%d-", owner, worker);
}

void kjit_scratch_remove_owned(const char *owner) {
    char pattern[96], parent[PATH_MAX];
    snprintf(pattern, sizeof pattern, PREFIX "%s-*", owner);
    for (int i = 0; i < PARENTS; i++)
        if (find_parent(i, parent)) kjit_scratch_sweep(parent, pattern, 0);
}

void kjit_scratch_remove_workers(const char *owner, int worker) {
    char both[sizeof worker_prefix];
    snprintf(both, sizeof both, "%s-%d", owner, worker);
    kjit_scratch_remove_owned(both);
}

static const char *shared_path(struct arena *arena, const char *owner) {
    char parent[PATH_MAX];
    for (int i = 0; i < PARENTS; i++)
        if (find_parent(i, parent) && access(parent, W_OK) == 0)
            return kjit_arena_format(arena, "%s/" PREFIX "%s-shared", parent, owner);
    return NULL;
}

const char *kjit_scratch_shared(struct arena *arena) {
    return owner_name ? shared_path(arena, owner_name) : NULL;
}

bool kjit_scratch_has_shared(const char *owner) {
    struct arena arena = {0};
    const char *path = shared_path(&arena, owner);
    bool found = path && access(path, F_OK) == 0;
    kjit_arena_free(&arena);
    return found;
}
