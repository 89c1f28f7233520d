// A stamp is a file's device, inode, size and two times. None is taken of a file that changed a moment ago.
#include "image/stamp.h"

#include <string.h>
#include <time.h>

// Any write sets the change time, and no user can set it back. But it ticks coarsely (2 s on FAT), so
// a file that changed this recently could change again and keep it.
static const int64_t SETTLED_NS = 3000000000;

static int64_t nanoseconds(struct timespec time) {
    return (int64_t)((uint64_t)time.tv_sec * 1000000000U + (uint64_t)time.tv_nsec);
}

static struct stamp stamp_of(const struct stat *info) {
    return (struct stamp){info->st_dev, info->st_ino, (uint64_t)info->st_size, nanoseconds(info->st_mtim),
                          nanoseconds(info->st_ctim)};
}

struct stamp kjit_stamp_take(const struct stat *info) {
    struct timespec now = {0};
    clock_gettime(CLOCK_REALTIME, &now);
    struct stamp stamp = stamp_of(info);
    // Image builders fix times at 0 or 1 s, and number inodes alike in each build.
    bool real_time = info->st_ctim.tv_sec > 1;
    return real_time && stamp.changed_ns < nanoseconds(now) - SETTLED_NS ? stamp : (struct stamp){0};
}

bool kjit_stamp_holds(const struct stamp *stamp, const struct stat *info) {
    struct stamp now = stamp_of(info);
    return stamp->changed_ns != 0 && memcmp(stamp, &now, sizeof now) == 0;
}
