// Each module publishes a list of the addresses that a reload has revoked. The latest freed allocations are
// remembered by their starts.
#include "device/stale.h"

#include "base/os/fork.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
HOLD_ACROSS_FORK(lock)
static struct address_list *_Atomic published;

kjit_status kjit_addresses_give(struct address_list *list, struct given_address given) {
    size_t kept = 0;
    pthread_mutex_lock(&lock);
    struct given_address *items = realloc(list->items, (list->count + 1) * sizeof *items);
    for (size_t i = list->count == MOST_GIVEN; items && i < list->count; i++)
        if (!kjit_address_overlaps(&items[i], given.start, given.size))
            memmove(&items[kept++], &items[i], sizeof *items);
    if (items) {
        memcpy(&items[kept], &given, sizeof given);
        list->items = items;
        list->count = kept + 1;
    }
    pthread_mutex_unlock(&lock);
    return items ? KJIT_OK : FAIL_NO_MEMORY();
}

void kjit_addresses_publish(struct address_list *list) {
    if (list->is_published || !list->count) return;
    pthread_mutex_lock(&lock);
    list->is_published = true;
    list->next = published;
    published = list;
    pthread_mutex_unlock(&lock);
}

void kjit_addresses_free(struct address_list *list) {
    if (list->is_published) {
        pthread_mutex_lock(&lock);
        if (published == list) published = list->next;
        for (struct address_list *it = published; it; it = it->next)
            if (it->next == list) it->next = list->next;
        pthread_mutex_unlock(&lock);
    }
    free(list->items);
}

bool kjit_address_is_stale(const void *address) {
    bool stale = false;
    if (!published) return false;
    pthread_mutex_lock(&lock);
    for (const struct address_list *list = published; list; list = list->next)
        for (size_t i = 0; i < list->count; i++)
            stale |=
                list->items[i].is_refused && kjit_address_overlaps(&list->items[i], (uintptr_t)address, 1);
    pthread_mutex_unlock(&lock);
    return stale;
}

static _Atomic uintptr_t freed[256];
static atomic_size_t freed_count;

void kjit_note_freed(uintptr_t start) {
    freed[freed_count++ % COUNT_OF(freed)] = start;
}

bool kjit_was_freed(const void *start) {
    for (size_t i = 0; i < COUNT_OF(freed); i++)
        if (freed[i] == (uintptr_t)start) return true;
    return false;
}
