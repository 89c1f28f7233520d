// The linker sends calls of NAME to __wrap_NAME. build.cmake reads the WRAP_ lines for their names.
#include "cache/faults.h"

#include "base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <string.h>
#include <sys/stat.h>

enum { MAX_BLOCKS = 1 << 16, MAX_FILES = 128 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct fault_plan plan;
static struct fault_outcome outcome;
static bool armed, renamed;
static int files_before;
static void *blocks[MAX_BLOCKS]; // Made while armed, and not yet freed.
static int block_count;

static bool fails(enum fault_kind kind, const char *function) {
    pthread_mutex_lock(&lock);
    bool counts = armed && kind == plan.kind && (!plan.only || strcmp(plan.only, function) == 0);
    outcome.calls += counts;
    bool due = counts && plan.nth && (plan.lasting ? outcome.calls >= plan.nth : outcome.calls == plan.nth);
    if (due && !outcome.failed) outcome.failed = function;
    if (armed && strcmp(function, "renameat") == 0) renamed = true;
    pthread_mutex_unlock(&lock);
    if (due && plan.signal) raise(plan.signal);
    if (due) errno = plan.error ? plan.error : kind == FAULT_MEMORY ? ENOMEM : EIO;
    return due;
}

static void *track(void *block) {
    pthread_mutex_lock(&lock);
    if (block_count == MAX_BLOCKS) abort();
    if (armed && block) blocks[block_count++] = block;
    pthread_mutex_unlock(&lock);
    return block;
}

static bool untrack(const void *block) {
    pthread_mutex_lock(&lock);
    int at = block_count - 1;
    while (at >= 0 && blocks[at] != block) at--;
    if (at >= 0) blocks[at] = blocks[--block_count];
    pthread_mutex_unlock(&lock);
    return at >= 0;
}

static int count_files(void) {
    int count = 0;
    for (int fd = 0; fd < MAX_FILES; fd++) count += fcntl(fd, F_GETFD) >= 0;
    return count;
}

void faults_begin(struct fault_plan wanted) {
    plan = wanted;
    outcome = (struct fault_outcome){0};
    block_count = 0;
    files_before = count_files();
    renamed = false;
    armed = true;
}

struct fault_outcome faults_end(void) {
    armed = false;
    // A thread keeps its latest long message on the heap. Another one takes its place.
    kjit_set_error("%1000s", "");
    outcome.leaked_blocks = block_count;
    outcome.leaked_files = count_files() - files_before;
    return outcome;
}

// clang-format off
#define WRAP_MEMORY(name, parameters, arguments) \
    void *__real_##name parameters;              \
    void *__wrap_##name parameters { return fails(FAULT_MEMORY, #name) ? NULL : track(__real_##name arguments); }

#define WRAP_FILE(name, type, parameters, arguments) \
    type __real_##name parameters;                   \
    type __wrap_##name parameters { return fails(FAULT_FILE, #name) ? -1 : __real_##name arguments; }

WRAP_MEMORY(malloc, (size_t size), (size))
WRAP_MEMORY(calloc, (size_t count, size_t size), (count, size))
WRAP_MEMORY(aligned_alloc, (size_t alignment, size_t size), (alignment, size))
WRAP_MEMORY(strdup, (const char *text), (text))

WRAP_FILE(read, ssize_t, (int fd, void *to, size_t size), (fd, to, size))
WRAP_FILE(pread, ssize_t, (int fd, void *to, size_t size, off_t at), (fd, to, size, at))
WRAP_FILE(write, ssize_t, (int fd, const void *from, size_t size), (fd, from, size))
WRAP_FILE(getdents64, ssize_t, (int fd, void *to, size_t size), (fd, to, size))
WRAP_FILE(getrandom, ssize_t, (void *to, size_t size, unsigned flags), (to, size, flags))
WRAP_FILE(stat, int, (const char *path, struct stat *info), (path, info))
WRAP_FILE(lstat, int, (const char *path, struct stat *info), (path, info))
WRAP_FILE(fstat, int, (int fd, struct stat *info), (fd, info))
WRAP_FILE(fstatat, int, (int dir, const char *path, struct stat *info, int flags), (dir, path, info, flags))
WRAP_FILE(statx, int, (int dir, const char *path, int flags, unsigned mask, struct statx *info), (dir, path, flags, mask, info))
WRAP_FILE(mkdir, int, (const char *path, mode_t mode), (path, mode))
WRAP_FILE(mkdirat, int, (int dir, const char *path, mode_t mode), (dir, path, mode))
WRAP_FILE(renameat, int, (int dir, const char *path, int to_dir, const char *to), (dir, path, to_dir, to))
WRAP_FILE(unlinkat, int, (int dir, const char *path, int flags), (dir, path, flags))
WRAP_FILE(symlink, int, (const char *target, const char *path), (target, path))
WRAP_FILE(memfd_create, int, (const char *name, unsigned flags), (name, flags))
WRAP_FILE(flock, int, (int fd, int operation), (fd, operation))
WRAP_FILE(fchmod, int, (int fd, mode_t mode), (fd, mode))
WRAP_FILE(fchmodat, int, (int dir, const char *path, mode_t mode, int flags), (dir, path, mode, flags))
WRAP_FILE(utimensat, int, (int dir, const char *path, const void *times, int flags), (dir, path, times, flags))
// clang-format on

void *__real_realloc(void *block, size_t size);
void *__wrap_realloc(void *block, size_t size) {
    if (fails(FAULT_MEMORY, "realloc")) return NULL;
    bool ours = !block || untrack(block);
    void *grown = __real_realloc(block, size);
    return ours ? track(grown) : grown;
}

int __real_posix_memalign(void **out, size_t alignment, size_t size);
int __wrap_posix_memalign(void **out, size_t alignment, size_t size) {
    int error = fails(FAULT_MEMORY, "posix_memalign") ? ENOMEM : __real_posix_memalign(out, alignment, size);
    if (!error) track(*out);
    return error;
}

void __real_free(void *block);
void __wrap_free(void *block) {
    if (block) untrack(block);
    __real_free(block);
}

int __real_openat(int dir, const char *path, int flags, ...);
static int open_with(int dir, const char *path, int flags, va_list rest) {
    mode_t mode = flags & O_CREAT ? va_arg(rest, mode_t) : 0;
    if (armed && renamed && strstr(path, ".kjit")) outcome.reads_after_rename++;
    return fails(FAULT_FILE, "openat") ? -1 : __real_openat(dir, path, flags, mode);
}

int __wrap_openat(int dir, const char *path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    int fd = open_with(dir, path, flags, rest);
    va_end(rest);
    return fd;
}

int __wrap_open(const char *path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    int fd = open_with(AT_FDCWD, path, flags, rest);
    va_end(rest);
    return fd;
}

// A close that fails has closed the file all the same.
int __real_close(int fd);
int __wrap_close(int fd) {
    bool failed = fails(FAULT_FILE, "close");
    int error = errno, result = __real_close(fd);
    if (failed) errno = error;
    return failed ? -1 : result;
}
