// Lets file times stand in for a hash, but only where they prove that nothing changed.
#ifndef KJIT_IMAGE_STAMP_H
#define KJIT_IMAGE_STAMP_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

// Zero where it proves nothing.
struct stamp {
    uint64_t device, inode, size;
    int64_t modified_ns, changed_ns;
};

// `info` is the file's state from just before it was read and hashed.
struct stamp kjit_stamp_take(const struct stat *info);

// True only if the file still has the bytes it had when `stamp` was taken.
bool kjit_stamp_holds(const struct stamp *stamp, const struct stat *info);

#endif
