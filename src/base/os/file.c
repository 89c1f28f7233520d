// A read takes only a regular file, and notices one that grows meanwhile. A write goes to a temporary name
// and is renamed, so a reader never sees half of it.
#include "base/os/file.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/sysmacros.h>
#include <unistd.h>

static kjit_status fail_errno(const char *verb, const char *path) {
    kjit_status status = errno == ENOENT || errno == ENOTDIR ? KJIT_ERROR_NOT_FOUND : KJIT_ERROR_FILE;
    return FAIL(status, "cannot %s %s: %s", verb, path, strerror(errno));
}

static const char *kind_of(mode_t mode) {
    if (S_ISDIR(mode)) return "a folder";
    return S_ISFIFO(mode) ? "a pipe" : "a device";
}

static kjit_status read_open(struct arena *arena, int fd, const char *path, size_t limit, struct bytes *out,
                             struct stat *info) {
    if (fstat(fd, info) != 0) return fail_errno("read", path);
    if (!S_ISREG(info->st_mode))
        return FAIL(KJIT_ERROR_FILE, "cannot read %s: it is %s, not a file", path, kind_of(info->st_mode));
    size_t size = (size_t)info->st_size, done = 0;
    if (size > limit)
        return FAIL(KJIT_ERROR_FILE, "cannot read %s: its %zu bytes are over the limit of %zu MiB", path,
                    size, limit >> 20);
    char *data = kjit_arena_alloc(arena, size + 1, 1);
    if (!data) return FAIL_NO_MEMORY();
    // Asking for one byte more shows a file that grew.
    for (;;) {
        ssize_t got = pread(fd, data + done, size + 1 - done, (off_t)done);
        if (got < 0 && errno == EINTR) continue;
        if (got < 0) return fail_errno("read", path);
        done += (size_t)got;
        if (got == 0 || done >= size) break;
    }
    if (done != size)
        return FAIL(KJIT_ERROR_FILE, "cannot read %s: its size changed while it was read", path);
    *out = (struct bytes){data, size};
    return KJIT_OK;
}

kjit_status kjit_file_read(struct arena *arena, int dir, const char *path, size_t limit, struct bytes *out,
                           struct stat *info) {
    struct stat unwanted;
    int fd = openat(dir, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0) return fail_errno("read", path);
    kjit_status status = read_open(arena, fd, path, limit, out, info ? info : &unwanted);
    close(fd);
    return status;
}

kjit_status kjit_file_read_open(struct arena *arena, int fd, const char *name, size_t limit,
                                struct bytes *out) {
    struct stat info;
    return read_open(arena, fd, name, limit, out, &info);
}

int kjit_file_stat(int dir, const char *path, struct stat *info) {
    struct statx got;
    // Older containers forbid the call.
    if (statx(dir, path, AT_STATX_FORCE_SYNC, STATX_BASIC_STATS, &got) != 0)
        return errno == EPERM ? fstatat(dir, path, info, 0) : -1;
    *info = (struct stat){
        .st_mode = got.stx_mode,
        .st_dev = makedev(got.stx_dev_major, got.stx_dev_minor),
        .st_ino = got.stx_ino,
        .st_size = (off_t)got.stx_size,
        .st_mtim = {got.stx_mtime.tv_sec, got.stx_mtime.tv_nsec},
        .st_ctim = {got.stx_ctime.tv_sec, got.stx_ctime.tv_nsec},
    };
    return 0;
}

static kjit_status write_all(int fd, const char *path, struct bytes contents) {
    for (size_t done = 0; done < contents.size;) {
        ssize_t put = write(fd, contents.data + done, contents.size - done);
        if (put < 0 && errno != EINTR) return fail_errno("write", path);
        if (put > 0) done += (size_t)put;
    }
    return KJIT_OK;
}

bool kjit_file_may_have(uint64_t size) {
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) != 0 || size <= limit.rlim_cur;
}

kjit_status kjit_file_replace(int dir, const char *path, struct bytes contents, mode_t mode) {
    if (!kjit_file_may_have(contents.size))
        return FAIL(KJIT_ERROR_FILE, "cannot write %s: its %zu bytes are over the limit on files (ulimit -f)",
                    path, contents.size);
    // Random, since process ids repeat across the hosts and containers that share a folder.
    uint64_t unique;
    char temporary[PATH_MAX + 32];
    if (getrandom(&unique, sizeof unique, 0) != sizeof unique) return fail_errno("write", path);
    snprintf(temporary, sizeof temporary, "%s" FILE_TEMPORARY_MARK "%016" PRIx64, path, unique);
    int fd = openat(dir, temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (fd < 0) return fail_errno("write", path);
    kjit_status status = write_all(fd, path, contents);
    // NFS reports a full disk only at the close.
    if (close(fd) != 0 && status == KJIT_OK) status = fail_errno("write", path);
    if (status == KJIT_OK && renameat(dir, temporary, dir, path) != 0) status = fail_errno("write", path);
    if (status != KJIT_OK) unlinkat(dir, temporary, 0);
    return status;
}
