// All captures are in one list, under one lock, each with a table of what it needs. Releases that must wait
// are in a second list, and are run once no capture holds their thing.
#include "base/os/fork.h"
#include "device/allocations.h"

// One list of each for the process, since a graph may use any handle's memory.
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
HOLD_ACROSS_FORK(lock)
static struct capture *_Atomic captures;
static struct deferred *_Atomic deferred_releases;

pthread_rwlock_t kjit_replaying = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
UNLOCK_AFTER_FORK(kjit_replaying)
atomic_int kjit_recording_count;

// The values in `needs`.
static char needed, adopted;

void *kjit_unique_handle(void) {
    static _Atomic uintptr_t last = (uintptr_t)1 << 62;
    return (void *)(atomic_fetch_add(&last, 16) + 16);
}

static kjit_status make(struct capture **out) {
    struct capture *capture = *out = calloc(1, sizeof *capture);
    if (!capture) return FAIL_NO_MEMORY();
    capture->handle = kjit_unique_handle();
    sem_init(&capture->gone, 0, 0);
    return KJIT_OK;
}

static bool may_run(struct capture *capture) {
    int posts = 0;
    return capture->is_watched && sem_getvalue(&capture->gone, &posts) == 0 && !posts;
}

// The lock is held.
static void forget_finished(void) {
    struct capture *first = captures;
    for (struct capture **link = &first, *capture; (capture = *link);) {
        if (capture->is_open || capture->has_graph || may_run(capture)) {
            link = &capture->next;
            continue;
        }
        *link = capture->next;
        kjit_arena_free(&capture->arena);
        free(capture);
    }
    captures = first;
}

bool kjit_is_recording(const kjit_device *device) {
    bool recording = false;
    pthread_mutex_lock(&lock);
    for (const struct capture *it = captures; it; it = it->next)
        recording |= it->is_open && pthread_equal(it->thread, pthread_self()) &&
                     (it->origin->device == device ||
                      (device->context && it->origin->device->context == device->context));
    pthread_mutex_unlock(&lock);
    return recording;
}

bool kjit_is_recording_on_gpu(const kjit_device *device) {
    bool recording = false;
    pthread_mutex_lock(&lock);
    for (const struct capture *it = captures; it; it = it->next)
        recording |= it->is_open && kjit_on_same_gpu(it->origin->device, device);
    pthread_mutex_unlock(&lock);
    return recording;
}

kjit_status kjit_capture_open(kjit_stream *origin, struct capture **out) {
    TRY(make(out));
    struct capture *capture = *out;
    capture->origin = origin;
    capture->thread = pthread_self();
    capture->is_open = true;
    pthread_mutex_lock(&lock);
    capture->next = captures;
    captures = origin->recording = capture;
    kjit_recording_count++;
    pthread_mutex_unlock(&lock);
    return KJIT_OK;
}

void kjit_capture_set_id(struct capture *capture, uint64_t id) {
    pthread_mutex_lock(&lock);
    capture->id = id;
    pthread_mutex_unlock(&lock);
}

static kjit_status watch(struct capture *capture, const kjit_stream *stream) {
    TRY(stream->device->backend->capture_watch(stream->device->self, stream->handle, &capture->gone));
    capture->is_watched = true;
    return KJIT_OK;
}

kjit_status kjit_capture_watch_if_holding(struct capture *capture) {
    pthread_mutex_lock(&lock);
    kjit_status status = capture->holds_any ? watch(capture, capture->origin) : KJIT_OK;
    pthread_mutex_unlock(&lock);
    return status;
}

void kjit_capture_close(struct capture *capture) {
    pthread_mutex_lock(&lock);
    capture->origin->recording = NULL;
    for (size_t i = 0; i < capture->forks.count; i++) capture->forks.items[i]->recording = NULL;
    capture->is_open = false;
    capture->has_graph = true;
    kjit_recording_count--;
    pthread_mutex_unlock(&lock);
}

void kjit_capture_let_go(struct capture *capture) {
    pthread_mutex_lock(&lock);
    capture->has_graph = false;
    forget_finished();
    pthread_mutex_unlock(&lock);
}

kjit_status kjit_capture_fork(const void *handle, kjit_stream *stream, struct capture **out) {
    kjit_status status = KJIT_OK;
    pthread_mutex_lock(&lock);
    struct capture *capture = captures;
    while (capture && !(capture->handle == handle && capture->is_open)) capture = capture->next;
    if (capture && !PUSH(&capture->arena, &capture->forks, stream)) status = FAIL_NO_MEMORY();
    if (status == KJIT_OK) stream->recording = *out = capture;
    pthread_mutex_unlock(&lock);
    return status;
}

kjit_stream *kjit_recording_origin(const kjit_device *device) {
    kjit_stream *origin = NULL;
    pthread_mutex_lock(&lock);
    for (const struct capture *it = captures; it; it = it->next)
        if (it->is_open && it->origin->device == device) origin = it->origin;
    pthread_mutex_unlock(&lock);
    return origin;
}

static kjit_status find_or_add(const kjit_stream *stream, uint64_t id, struct capture **out) {
    for (*out = captures; *out; *out = (*out)->next)
        if ((*out)->id == id) return KJIT_OK;
    forget_finished();
    TRY(make(out));
    (*out)->id = id;
    (*out)->is_foreign = true;
    (*out)->next = captures;
    captures = *out;
    kjit_status status = watch(*out, stream);
    if (status != KJIT_OK) forget_finished();
    return status;
}

kjit_status kjit_capture_find(const kjit_stream *stream, struct capture **out) {
    uint64_t id;
    TRY(stream->device->backend->capture_id(stream->device->self, stream->handle, &id));
    pthread_mutex_lock(&lock);
    kjit_status status = find_or_add(stream, id, out);
    pthread_mutex_unlock(&lock);
    return status;
}

static const char *need_of(const struct capture *capture, const void *thing) {
    return kjit_map_get(&capture->needs, (const char *)&thing, sizeof thing);
}

// The lock is held.
static bool set_need(struct capture *capture, const void *thing, char *need) {
    const char *key = kjit_arena_copy(&capture->arena, &thing, sizeof thing);
    capture->holds_any |= need == &adopted;
    return key && kjit_map_put(&capture->arena, &capture->needs, key, sizeof thing, need);
}

static kjit_status add_need(struct capture *capture, const void *thing, bool is_foreign_memory) {
    pthread_mutex_lock(&lock);
    bool added =
        need_of(capture, thing) || ((!is_foreign_memory || PUSH(&capture->arena, &capture->foreign, thing)) &&
                                    set_need(capture, thing, &needed));
    pthread_mutex_unlock(&lock);
    return added ? KJIT_OK : FAIL_NO_MEMORY();
}

static _Atomic(const void *) *memo_for(struct capture *capture, const void *thing) {
    return &capture->noted[((uintptr_t)thing * 0x9e3779b97f4a7c15 >> 32) % NOTED_LATELY];
}

kjit_status kjit_capture_needs(struct capture *capture, const void *thing) {
    _Atomic(const void *) *memo = memo_for(capture, thing);
    if (atomic_load_explicit(memo, memory_order_relaxed) == thing) return KJIT_OK;
    TRY(add_need(capture, thing, false));
    *memo = thing;
    return KJIT_OK;
}

kjit_status kjit_capture_needs_memory(struct capture *capture, kjit_device *device, const void *address) {
    _Atomic(const void *) *memo = memo_for(capture, address);
    if (atomic_load_explicit(memo, memory_order_relaxed) == address) return KJIT_OK;
    struct allocation found;
    bool reachable = false;
    if (kjit_allocations_find(address, &found))
        TRY(add_need(capture, (void *)found.start, false));
    else if (!capture->is_foreign)
        TRY(kjit_device_reaches(device, NULL, address, &reachable));
    if (reachable) TRY(add_need(capture, address, true));
    *memo = address;
    return KJIT_OK;
}

kjit_status kjit_capture_adopt(struct capture *capture, const void *thing) {
    pthread_mutex_lock(&lock);
    bool added = set_need(capture, thing, &adopted);
    pthread_mutex_unlock(&lock);
    return added ? KJIT_OK : FAIL_NO_MEMORY();
}

void kjit_graphs_lose(const void *thing, const char *why, enum loss loss) {
    bool any = false;
    if (!captures) return;
    pthread_mutex_lock(&lock);
    for (struct capture *it = captures; it; it = it->next) {
        const char *need = it->is_foreign || it->lost ? NULL : need_of(it, thing);
        if (!need || (loss == RECORDINGS_KEEP_IT && need == &adopted)) continue;
        if (loss == RECORDINGS_KEEP_IT && it->is_open && set_need(it, thing, &adopted)) continue;
        it->lost = why;
        any = true;
    }
    pthread_mutex_unlock(&lock);
    if (!any) return;
    pthread_rwlock_wrlock(&kjit_replaying);
    pthread_rwlock_unlock(&kjit_replaying);
}

// The lock is held.
static bool is_held(const void *thing) {
    for (struct capture *it = captures; it; it = it->next) {
        const char *need = need_of(it, thing);
        bool holds = need && (it->is_foreign || need == &adopted) && (it->has_graph || may_run(it));
        if (holds || (need && it->is_open)) return true;
    }
    return false;
}

bool kjit_is_held(const void *thing) {
    if (!captures) return false;
    pthread_mutex_lock(&lock);
    bool held = is_held(thing);
    pthread_mutex_unlock(&lock);
    return held;
}

void kjit_release_when_unheld(struct deferred *deferred) {
    if (!kjit_is_held(deferred->thing)) {
        deferred->release(deferred);
        return;
    }
    pthread_mutex_lock(&lock);
    deferred->next = deferred_releases;
    deferred_releases = deferred;
    pthread_mutex_unlock(&lock);
}

void kjit_release_deferred(kjit_device *device, bool all) {
    if (!deferred_releases) return;
    pthread_mutex_lock(&lock);
    struct deferred *first = deferred_releases, *due = NULL;
    for (struct deferred **link = &first, *it; (it = *link);) {
        if (it->device != device || (!all && is_held(it->thing))) {
            link = &it->next;
            continue;
        }
        *link = it->next;
        it->next = due;
        due = it;
    }
    deferred_releases = first;
    forget_finished();
    pthread_mutex_unlock(&lock);
    for (struct deferred *next; due; due = next) {
        next = due->next;
        due->release(due);
    }
}

bool kjit_address_is_deferred(const void *address) {
    bool found = false;
    if (!deferred_releases) return false;
    pthread_mutex_lock(&lock);
    for (const struct deferred *it = deferred_releases; it; it = it->next)
        found |= (uintptr_t)address - (uintptr_t)it->thing < it->size;
    pthread_mutex_unlock(&lock);
    return found;
}

struct deferred *kjit_deferred_take_scratch(const struct capture *capture, const kjit_stream *stream,
                                            size_t size) {
    pthread_mutex_lock(&lock);
    struct deferred *first = deferred_releases, **best = NULL, *taken = NULL;
    for (struct deferred **link = &first, *it; (it = *link); link = &it->next)
        if (it->scratch_of == capture->handle && it->scratch_stream == stream->handle && it->size >= size &&
            (!best || it->size < (*best)->size))
            best = link;
    if (best) {
        taken = *best;
        *best = taken->next;
    }
    deferred_releases = first;
    pthread_mutex_unlock(&lock);
    return taken;
}
