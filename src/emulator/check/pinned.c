// A small table holds each copy that the host has not waited for, with a checksum of its pinned bytes, and
// the real contents if it is a destination.
#include "emulator/check/pinned.h"

#include "base/hash.h"
#include "base/os/fork.h"

#include <pthread.h>

enum { MOST_HELD = 256 };

struct held {
    struct region *region;
    unsigned char *bytes, *contents; // No contents for a source.
    size_t size;
    uint64_t checksum;
    struct moment when;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
HOLD_ACROSS_FORK(lock)
static struct held all[MOST_HELD];
static atomic_size_t count;

static void end_hold(size_t index) {
    struct held it = all[index];
    if (it.contents) memcpy(it.bytes, it.contents, it.size);
    free(it.contents);
    kjit_emu_drop(it.region);
    all[index] = all[--count];
}

void kjit_emu_pinned_hold(struct region *region, uint64_t address, size_t size, bool is_written,
                          struct moment when) {
    unsigned char *bytes = region->data + (address - region->address), *contents = NULL;
    pthread_mutex_lock(&lock);
    if (count < MOST_HELD && (!is_written || (contents = malloc(size))) &&
        (region = kjit_emu_hold(address))) {
        if (contents) memcpy(contents, bytes, size);
        if (contents) kjit_emu_poison(bytes, size);
        all[count++] = (struct held){region, bytes, contents, size, kjit_hash(bytes, size), when};
    } else {
        free(contents);
    }
    pthread_mutex_unlock(&lock);
}

void kjit_emu_pinned_reveal(uint64_t start, uint64_t end) {
    if (!count) return;
    pthread_mutex_lock(&lock);
    for (size_t i = count; i--;)
        if ((uintptr_t)all[i].bytes < end && start < (uintptr_t)all[i].bytes + all[i].size) end_hold(i);
    pthread_mutex_unlock(&lock);
}

kjit_status kjit_emu_pinned_settle(const struct stream_clock *host) {
    kjit_status status = KJIT_OK;
    if (!count) return status;
    pthread_mutex_lock(&lock);
    for (size_t i = count; i--;) {
        const struct held *it = &all[i];
        if (!has_seen(host, it->when)) continue;
        if (kjit_hash(it->bytes, it->size) != it->checksum)
            status = FAIL(KJIT_ERROR_CONTEXT_LOST,
                          "missing wait: the host wrote to the %zu pinned bytes at %p while an asynchronous "
                          "copy was %s them; wait for its stream first",
                          it->size, (void *)it->bytes, it->contents ? "writing" : "reading");
        end_hold(i);
    }
    pthread_mutex_unlock(&lock);
    return status;
}
