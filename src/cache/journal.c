// The locks are fcntl's, each on a byte that its name picks. Each record is appended with one write, so
// processes need no lock to add one.
#include "cache/journal.h"

#include "base/os/file.h"
#include "base/os/waiting.h"

#include <errno.h>
#include <unistd.h>

enum {
    OPEN_ATTEMPTS = 8,
    LONGEST_NAP_MS = 20,
    TAIL_BYTES = 8192,
    LARGE_BYTES = 1 << 20,
    MOST_BYTES = 1 << 30
};

static struct flock range_of(uint64_t name, short type) {
    const uint64_t half = UINT64_C(1) << 62;
    return (struct flock){
        .l_type = type, .l_whence = SEEK_SET, .l_start = (off_t)(half + name % (half - 1)), .l_len = 1};
}

static bool try_lock(int fd, uint64_t name, short type) {
    struct flock range = range_of(name, type);
    return fd < 0 || fcntl(fd, F_OFD_SETLK, &range) == 0 ||
           (errno != EAGAIN && errno != EACCES && errno != EINTR);
}

// Polls, since a lock that blocks cannot be given a time limit without a signal.
static bool await_lock(int fd, uint64_t name, short type, int wait_ms) {
    for (int nap_ms = 1; !try_lock(fd, name, type); nap_ms += nap_ms < LONGEST_NAP_MS) {
        if (wait_ms <= 0) return false;
        kjit_nap_ms(nap_ms);
        wait_ms -= nap_ms;
    }
    return true;
}

bool kjit_lock_take(int fd, uint64_t name, int wait_ms) {
    return await_lock(fd, name, F_WRLCK, wait_ms);
}

void kjit_lock_drop(int fd, uint64_t name) {
    try_lock(fd, name, F_UNLCK);
}

bool kjit_lock_is_taken(int fd, uint64_t name) {
    struct flock range = range_of(name, F_WRLCK);
    return fd >= 0 && fcntl(fd, F_OFD_GETLK, &range) == 0 && range.l_type != F_UNLCK;
}

static void path_of(const struct entry_folder *name, char path[CACHE_PATH_SIZE]) {
    snprintf(path, CACHE_PATH_SIZE, "%s" JOURNAL_ENDING, name->path);
}

kjit_status kjit_journal_read(struct arena *arena, const struct cache_folder *folder,
                              const struct entry_folder *name, struct bytes *out) {
    struct cache_root root;
    char path[CACHE_PATH_SIZE];
    path_of(name, path);
    kjit_status status = kjit_cache_open(folder, false, &root);
    if (status == KJIT_OK) {
        status = kjit_file_read(arena, root.fd, path, MOST_BYTES, out, NULL);
        close(root.fd);
    }
    if (status != KJIT_OK) *out = (struct bytes){"", 0};
    return status == KJIT_ERROR_OUT_OF_MEMORY ? status : KJIT_OK;
}

// Gives how many bytes it has read.
static size_t read_tail(int root, const char *path, char bytes[TAIL_BYTES], struct timespec *written) {
    struct stat info;
    ssize_t got = 0;
    int fd = openat(root, path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0) return 0;
    if (fstat(fd, &info) == 0 && S_ISREG(info.st_mode)) {
        got = pread(fd, bytes, TAIL_BYTES, info.st_size > TAIL_BYTES ? info.st_size - TAIL_BYTES : 0);
        *written = info.st_mtim;
    }
    close(fd);
    return got > 0 ? (size_t)got : 0;
}

kjit_status kjit_journal_siblings(const struct cache_folder *folder, const struct entry_folder *name,
                                  kjit_status (*visit)(void *context, const struct journal_tail *tail),
                                  void *context) {
    struct arena arena = {0};
    struct cache_root root;
    string_vector paths = {0};
    if (kjit_cache_open(folder, false, &root) != KJIT_OK) return KJIT_OK;
    kjit_status status = kjit_group_journals(&arena, root.fd, name->group, &paths);
    for (size_t i = 0; i < paths.count && status == KJIT_OK; i++) {
        char bytes[TAIL_BYTES];
        struct journal_tail tail = {.name = *name, .bytes.data = bytes};
        memcpy(tail.name.path, paths.items[i], strlen(name->path)); // All have paths of one length.
        if (strcmp(tail.name.path, name->path) == 0) continue;
        tail.bytes.size = read_tail(root.fd, paths.items[i], bytes, &tail.written);
        status = visit(context, &tail);
    }
    close(root.fd);
    kjit_arena_free(&arena);
    return status == KJIT_ERROR_OUT_OF_MEMORY ? status : KJIT_OK;
}

static int open_shared(const struct cache_root *root, const char *path) {
    struct stat info;
    int fd = openat(root->fd, path, O_RDWR | O_APPEND | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC,
                    root->file_mode);
    if (fd >= 0 && (fstat(fd, &info) != 0 || !S_ISREG(info.st_mode))) {
        close(fd);
        errno = EINVAL;
        return -1;
    }
    if (fd >= 0 && root->shared) fchmod(fd, root->file_mode);
    return fd;
}

static kjit_status open_journal(const struct cache_root *root, const struct entry_folder *name,
                                struct journal *out) {
    char path[CACHE_PATH_SIZE];
    path_of(name, path);
    // A sweep may remove the empty folder, or the file before it is locked.
    for (int attempt = 0; attempt < OPEN_ATTEMPTS; attempt++) {
        struct stat info;
        TRY(kjit_group_make(root, name));
        if ((out->fd = open_shared(root, path)) < 0 && errno != ENOENT) break;
        if (out->fd < 0) continue;
        if (await_lock(out->fd, JOURNAL_USERS, F_RDLCK, 1000) && fstat(out->fd, &info) == 0 &&
            info.st_nlink) {
            out->gpus = open_shared(root, GPU_LOCKS_FILE);
            return KJIT_OK;
        }
        kjit_journal_close(out);
    }
    return FAIL(KJIT_ERROR_FILE, "cannot open %s: %s", path, strerror(errno));
}

kjit_status kjit_journal_open(const struct cache_folder *folder, const struct entry_folder *name,
                              struct journal *out) {
    struct cache_root root;
    *out = NO_JOURNAL;
    TRY(kjit_cache_open(folder, true, &root));
    kjit_status status = open_journal(&root, name, out);
    close(root.fd);
    return status;
}

// Unlocked by name: a child that was forked meanwhile shares the open file, and would keep the locks.
static void close_unlocked(int fd) {
    if (fd < 0) return;
    fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = F_UNLCK});
    close(fd);
}

void kjit_journal_close(struct journal *journal) {
    close_unlocked(journal->fd);
    close_unlocked(journal->gpus);
    *journal = NO_JOURNAL;
}

kjit_status kjit_journal_read_more(struct arena *arena, struct journal *journal, struct bytes *out) {
    struct stat info;
    *out = (struct bytes){"", 0};
    if (journal->fd < 0 || fstat(journal->fd, &info) != 0 || info.st_size <= journal->read_to ||
        info.st_size > MOST_BYTES)
        return KJIT_OK;
    size_t size = (size_t)(info.st_size - journal->read_to);
    char *data = kjit_arena_alloc(arena, size + 1, 1);
    if (!data) return FAIL_NO_MEMORY();
    ssize_t got = pread(journal->fd, data, size, journal->read_to);
    if (got > 0) *out = (struct bytes){data, (size_t)got};
    journal->read_to += (off_t)out->size;
    return KJIT_OK;
}

kjit_status kjit_journal_append(struct journal *journal, struct bytes record) {
    if (journal->fd < 0) return KJIT_OK;
    errno = EFBIG;
    ssize_t put = kjit_file_may_have((uint64_t)journal->read_to + record.size)
                      ? write(journal->fd, record.data, record.size)
                      : -1;
    return put == (ssize_t)record.size ? KJIT_OK
                                       : FAIL(KJIT_ERROR_FILE, "%s", strerror(put < 0 ? errno : ENOSPC));
}

void kjit_journal_restart_if_large(struct journal *journal) {
    if (journal->read_to < LARGE_BYTES || !try_lock(journal->fd, JOURNAL_USERS, F_WRLCK)) return;
    if (ftruncate(journal->fd, 0) == 0) journal->read_to = 0;
    try_lock(journal->fd, JOURNAL_USERS, F_RDLCK);
}

void kjit_journals_prune(int root, const string_vector *paths, time_t since) {
    for (size_t i = 0; i < paths->count; i++) {
        struct stat info;
        int fd = openat(root, paths->items[i], O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
        if (fd < 0) continue;
        if (fstat(fd, &info) == 0 && S_ISREG(info.st_mode) && info.st_mtime < since &&
            try_lock(fd, JOURNAL_USERS, F_WRLCK))
            unlinkat(root, paths->items[i], 0);
        close(fd);
        kjit_entry_folder_drop(root, paths->items[i]);
    }
}
