#include "compile/scratch.h"

#include "base/settings.h"

#include <errno.h>
#include <ftw.h>
#include <string.h>
#include <sys/resource.h>

kjit_status kjit_scratch_make(struct arena *arena, struct scratch *scratch) {
    const char *parents[] = {kjit_env("TMPDIR"), "/tmp", "/dev/shm"};
    for (size_t i = 0; i < COUNT_OF(parents) && !scratch->path; i++) {
        // The path goes into #include lines.
        if (!parents[i] || *parents[i] != '/' || strpbrk(parents[i], "\"\n")) continue;
        char *path = kjit_arena_format(arena, "%s/kjit-XXXXXX", parents[i]);
        if (!path) return FAIL_NO_MEMORY();
        scratch->path = mkdtemp(path);
    }
    if (scratch->path) return KJIT_OK;
    return FAIL(KJIT_ERROR_FILE, "cannot make a temporary folder in TMPDIR, /tmp or /dev/shm: %s",
                strerror(errno));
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
