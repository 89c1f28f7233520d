// Lets one builder compile while the others wait. The lock only saves work: entries are written whole and
// renamed, so nothing breaks without it. It is a flock, which threads contend for as processes do, and
// which the kernel drops when its holder dies.
#include "cache/cache.h"

#include "base/os/waiting.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

enum { OPEN_ATTEMPTS = 8, LONGEST_NAP_MS = 50 };

kjit_status kjit_claim_begin(const struct query *query, const struct cache_folder *folder,
                             struct claim *claim) {
    *claim = (struct claim){.query = query, .lock = -1};
    kjit_lock_path(&query->entry_folder, query->arch, claim->lock_path);
    return kjit_cache_open(folder, true, &claim->root);
}

static int open_lock(const struct claim *claim) {
    const struct cache_root *root = &claim->root;
    for (int attempt = 0; attempt < OPEN_ATTEMPTS; attempt++) {
        if (kjit_entry_folder_make(root, &claim->query->entry_folder) == KJIT_ERROR_FILE) break;
        // NFS locks only a file that is open for writing.
        int fd =
            openat(root->fd, claim->lock_path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, root->file_mode);
        if (fd >= 0 && root->shared) fchmod(fd, root->file_mode);
        if (fd >= 0 || errno != ENOENT) return fd;
    }
    return -1;
}

// Polls, since a flock that blocks cannot be given a time limit without a signal.
static bool take_lock(int fd, int *wait_ms, const atomic_bool *cancelled) {
    for (int nap_ms = 1; flock(fd, LOCK_EX | LOCK_NB) != 0; nap_ms += nap_ms < LONGEST_NAP_MS) {
        if ((errno != EWOULDBLOCK && errno != EINTR) || *wait_ms <= 0 || kjit_is_cancelled(cancelled))
            return false;
        struct timespec nap = {.tv_nsec = nap_ms * 1000000L};
        while (nanosleep(&nap, &nap) != 0 && errno == EINTR) continue;
        *wait_ms -= nap_ms;
    }
    return true;
}

// Unlocked by name: a child that was forked meanwhile shares the open file, and would keep the lock.
static void drop_lock(int fd) {
    flock(fd, LOCK_UN);
    close(fd);
}

enum turn kjit_claim_wait(struct claim *claim, int *wait_ms) {
    int fd = open_lock(claim);
    if (fd < 0) return TURN_NO_LOCK;
    if (!take_lock(fd, wait_ms, claim->cancelled)) {
        // Where nobody can hold the file, no sweep could tell that it is free.
        if (errno != EWOULDBLOCK && errno != EINTR) unlinkat(claim->root.fd, claim->lock_path, 0);
        close(fd);
        return TURN_NO_LOCK;
    }
    // A builder that finishes removes the file. One that died did not, and we take its place.
    struct stat held, named;
    if (fstat(fd, &held) == 0 && fstatat(claim->root.fd, claim->lock_path, &named, 0) == 0 &&
        held.st_ino == named.st_ino) {
        claim->lock = fd;
        return TURN_OURS;
    }
    drop_lock(fd);
    return TURN_FINISHED;
}

void kjit_claim_end(struct claim *claim) {
    if (claim->lock >= 0) {
        unlinkat(claim->root.fd, claim->lock_path, 0);
        drop_lock(claim->lock);
    }
    kjit_entry_folder_drop(claim->root.fd, claim->query->entry_folder.path);
    close(claim->root.fd);
}
