// Reads and writes whole files. A relative `path` starts at the open folder `dir`, or AT_FDCWD.
#ifndef KJIT_BASE_OS_FILE_H
#define KJIT_BASE_OS_FILE_H

#include "base/arena.h"

#include <fcntl.h>
#include <stdint.h>
#include <sys/stat.h>

// The most that kjit takes as one source or header.
#define MAX_SOURCE_BYTES ((size_t)64 << 20)

// Reads a regular file of at most `limit` bytes, and never waits on a pipe. A missing file is
// KJIT_ERROR_NOT_FOUND. `info`, which may be NULL, gets the file's state from before the read.
kjit_status kjit_file_read(struct arena *arena, int dir, const char *path, size_t limit, struct bytes *out,
                           struct stat *info);

// The same for a file that is open, from its start. `name` is for messages.
kjit_status kjit_file_read_open(struct arena *arena, int fd, const char *name, size_t limit,
                                struct bytes *out);

// As fstatat, but asks a network file system's server, as opening the file would. NFS answers a plain stat
// from a cache that can be a minute old. Gives the mode, the identity, the size and the times.
int kjit_file_stat(int dir, const char *path, struct stat *info);

// Whether a file may grow to `size`. A write past `ulimit -f` would end the process with a signal.
bool kjit_file_may_have(uint64_t size);

// Writes under a unique name beside `path` and renames, so a reader sees all of it or the old file.
// The unique name is `path`, FILE_TEMPORARY_MARK and 16 hexadecimal digits.
#define FILE_TEMPORARY_MARK ".tmp-"
kjit_status kjit_file_replace(int dir, const char *path, struct bytes contents, mode_t mode);

#endif
