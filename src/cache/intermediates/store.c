// Reads and writes one intermediate. A file appears whole, by a rename, and never changes afterwards.
#include "cache/intermediates/intermediates.h"

#include "base/os/file.h"
#include "image/stamp.h"

#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    // Checking a precompiled header in one thread would take a fifth as long as the compile that it serves.
    LANES = 4,
    CHUNK_BYTES = 256 << 10,
    MARK_INTERVAL_SECONDS = 60,
    REJECTED_SECONDS = 24 * 60 * 60,
    // Small files start a sweep only by chance, about once for each such share of the cap.
    SWEEP_SHARE = 64,
};

// In this machine's byte order, as the body is.
struct trailer {
    uint64_t note_size;
    struct digest checksum;
};

struct file_slice {
    int fd;
    uint64_t at, end;
    struct digest sum;
};

static void *sum_lane(void *argument) {
    struct file_slice *lane = argument;
    char *chunk = malloc(CHUNK_BYTES);
    while (chunk && lane->at < lane->end) {
        size_t size = lane->end - lane->at < CHUNK_BYTES ? lane->end - lane->at : CHUNK_BYTES;
        if (pread(lane->fd, chunk, size, (off_t)lane->at) != (ssize_t)size) break;
        lane->sum = kjit_digest_more(lane->sum, chunk, size);
        lane->at += size;
    }
    free(chunk);
    return NULL;
}

// False if the body cannot be read.
static bool checksum(int fd, uint64_t body_size, struct bytes note, struct digest key, struct digest *out) {
    struct file_slice lanes[LANES];
    pthread_t threads[LANES];
    bool apart[LANES], whole = true;
    for (uint64_t i = 0; i < LANES; i++) {
        lanes[i] = (struct file_slice){fd, body_size * i / LANES, body_size * (i + 1) / LANES, {0}};
        apart[i] = i && body_size && pthread_create(&threads[i], NULL, sum_lane, &lanes[i]) == 0;
    }
    *out = kjit_digest_more(key, note.data, note.size);
    for (size_t i = 0; i < LANES; i++) {
        if (apart[i])
            pthread_join(threads[i], NULL);
        else
            sum_lane(&lanes[i]);
        whole = whole && lanes[i].at == lanes[i].end;
        *out = kjit_digest_more(*out, &lanes[i].sum, sizeof lanes[i].sum);
    }
    return whole;
}

static bool is_sound(struct arena *arena, int fd, const struct stat *info, struct digest key,
                     struct bytes *note) {
    // A worker often has the same headers for one job after another.
    static struct stamp checked;
    struct trailer trailer;
    uint64_t size = (uint64_t)info->st_size - sizeof trailer;
    if (info->st_size < (off_t)sizeof trailer ||
        pread(fd, &trailer, sizeof trailer, (off_t)size) != sizeof trailer || trailer.note_size > size)
        return false;
    size -= trailer.note_size;
    char *text = kjit_arena_alloc(arena, trailer.note_size + 1, 1);
    if (!text || pread(fd, text, trailer.note_size, (off_t)size) != (ssize_t)trailer.note_size) return false;
    *note = (struct bytes){text, trailer.note_size};
    if (size && kjit_stamp_holds(&checked, info)) return true;
    struct stamp stamp = kjit_stamp_take(info);
    struct digest sum;
    if (!checksum(fd, size, *note, key, &sum) || !kjit_digest_equal(sum, trailer.checksum)) return false;
    if (size) checked = stamp;
    return true;
}

int kjit_store_get(struct arena *arena, const struct store *store, enum intermediate_kind kind,
                   struct digest key, struct bytes *note) {
    struct intermediate_name name = kjit_intermediate_name(kind, key);
    struct stat info;
    int fd = openat(store->fd, name.text, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0) return -1;
    if (fstat(fd, &info) == 0 && is_sound(arena, fd, &info, key, note)) {
        if (info.st_mtime < time(NULL) - MARK_INTERVAL_SECONDS) futimens(fd, NULL);
        return fd;
    }
    unlinkat(store->fd, name.text, 0);
    close(fd);
    return -1;
}

// Ends the file that is open as `fd`, and gives it a name in the store.
static bool finish(const struct store *store, const char *name, struct digest key, int fd, const char *path,
                   struct bytes note) {
    struct trailer trailer = {.note_size = note.size};
    off_t body_size = lseek(fd, 0, SEEK_END);
    size_t size = (size_t)body_size + note.size + sizeof trailer;
    if (body_size < 0 || size > store->max_bytes || !kjit_file_may_have(size) ||
        !checksum(fd, (uint64_t)body_size, note, key, &trailer.checksum) ||
        write(fd, note.data, note.size) != (ssize_t)note.size ||
        write(fd, &trailer, sizeof trailer) != sizeof trailer)
        return false;
    if (key.low % (store->max_bytes / SWEEP_SHARE + 1) <= size) kjit_store_make_room(store, size);
    if (path && renameat(AT_FDCWD, path, store->fd, name) == 0) return true;
    char *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (bytes == MAP_FAILED) return false;
    kjit_status status = kjit_file_replace(store->fd, name, (struct bytes){bytes, size}, 0600);
    munmap(bytes, size);
    return status == KJIT_OK;
}

bool kjit_store_put(const struct store *store, enum intermediate_kind kind, struct digest key,
                    const char *body, struct bytes note) {
    int fd = body ? open(body, O_RDWR | O_CLOEXEC) : memfd_create("kjit-intermediate", MFD_CLOEXEC);
    if (fd < 0) return false;
    bool stored = finish(store, kjit_intermediate_name(kind, key).text, key, fd, body, note);
    close(fd);
    return stored;
}

bool kjit_intermediate_read(struct arena *arena, const struct intermediates *where,
                            enum intermediate_kind kind, struct digest key, struct bytes *note) {
    struct store store;
    if (!kjit_store_open(where, &store)) return false;
    int fd = kjit_store_get(arena, &store, kind, key, note);
    if (fd >= 0) close(fd);
    close(store.fd);
    return fd >= 0;
}

void kjit_intermediate_write(const struct intermediates *where, enum intermediate_kind kind,
                             struct digest key, struct bytes note) {
    struct store store;
    if (!kjit_store_open(where, &store)) return;
    kjit_store_put(&store, kind, key, NULL, note);
    close(store.fd);
}

int kjit_marker_open(const struct store *store, struct digest key) {
    const int flags = O_RDWR | O_NOFOLLOW | O_CLOEXEC;
    struct intermediate_name name = kjit_intermediate_name(INTERMEDIATE_MARKER, key);
    int fd = openat(store->fd, name.text, flags | O_CREAT | O_EXCL, 0600);
    if (fd < 0) return errno == EEXIST ? openat(store->fd, name.text, flags) : -1;
    close(fd);
    return -1;
}

// The marker holds the cap, since that may be what was in the way.
void kjit_marker_reject(const struct store *store, int marker, struct digest key) {
    if (pwrite(marker, &store->max_bytes, sizeof store->max_bytes, 0) > 0)
        unlinkat(store->fd, kjit_intermediate_name(INTERMEDIATE_PCH, key).text, 0);
}

bool kjit_marker_is_rejected(const struct store *store, int marker) {
    uint64_t cap;
    struct stat info;
    return pread(marker, &cap, sizeof cap, 0) == sizeof cap && cap == store->max_bytes &&
           fstat(marker, &info) == 0 && info.st_mtime > time(NULL) - REJECTED_SECONDS;
}
