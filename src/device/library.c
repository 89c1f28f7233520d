// State and scratch memory for libraries. Each is one of the device's resources, and is also on a short list
// of its kind, under the device's lock.
//
// Scratch is ordinary pooled or pinned memory, which kjit_free_all and its like may free at any time. So a
// loan remembers its allocation's handle, and looks for it before each use.
#include "device/allocations.h"
#include "device/span.h"

#include <kjit/library.h>

#include <stdalign.h>

enum { LEAST_KEPT = 64 << 10, MOST_KEPT = 64 << 20 };

// cudaStreamPerThread, which is another stream on each thread.
#define PER_THREAD_STREAM ((void *)2)

struct library_state {
    struct resource resource;
    struct library_state *next;
    kjit_device *device;
    const void *key;
    size_t size;
    void (*release)(void *state);
    alignas(max_align_t) char bytes[];
};

struct kjit_loan {
    struct resource resource;
    struct kjit_loan *next;
    kjit_device *device;
    kjit_stream *stream;
    const void *key;
    bool is_kept, is_pinned;
    atomic_bool is_lent;
    void *address;
    const void *allocation; // Its handle.
    size_t size;
    uint32_t turn;
};

static void release_state(struct resource *resource) {
    struct library_state *state = (struct library_state *)resource, **link = &state->device->states;
    while (*link != state) link = &(*link)->next;
    *link = state->next;
    if (state->release) state->release(state->bytes);
    free(state);
}

kjit_status kjit_device_state(kjit_device *device, const void *key, size_t size, void (*release)(void *state),
                              void **out) {
    REQUIRE(out);
    kjit_variable_write(out, NULL);
    REQUIRE(device);
    REQUIRE(key);
    TRY(kjit_byte_count(size, 1, &size));
    pthread_mutex_lock(&device->lock);
    struct library_state *state = device->states, *made = NULL;
    while (state && state->key != key) state = state->next;
    if (!state && (made = calloc(1, sizeof *made + size))) {
        *made = (struct library_state){
            .next = device->states, .device = device, .key = key, .size = size, .release = release};
        state = device->states = made;
    }
    pthread_mutex_unlock(&device->lock);
    if (!state) return FAIL_NO_MEMORY();
    if (made) kjit_device_own(device, &made->resource, release_state);
    if (size > state->size)
        return FAIL(KJIT_ERROR_ARGUMENT,
                    "the state for this key has %zu bytes, and cannot grow to %zu; use another key",
                    state->size, size);
    kjit_variable_write(out, state->bytes);
    return KJIT_OK;
}

kjit_status kjit_memory_find(kjit_device *device, const kjit_stream *stream, const void *address, size_t size,
                             const char *role, kjit_extent *out) {
    REQUIRE(device);
    REQUIRE(size);
    REQUIRE(role);
    REQUIRE(out);
    struct span span;
    TRY(kjit_span_find(device, stream, address, size, role, &span));
    *out = (kjit_extent){span.start, span.size, span.reachable, span.on_device};
    return KJIT_OK;
}

kjit_status kjit_stream_is_recording(kjit_device *device, const kjit_stream *stream, bool *out) {
    REQUIRE(device);
    REQUIRE(out);
    void *handle;
    struct capture *capture;
    TRY(kjit_device_stream(device, stream, &handle));
    TRY(kjit_stream_capture(stream, &capture));
    *out = capture != NULL;
    return KJIT_OK;
}

static bool has_memory(const struct kjit_loan *loan) {
    struct allocation found;
    return loan->address && kjit_allocations_find(loan->address, &found) && found.handle == loan->allocation;
}

static void free_memory(struct kjit_loan *loan) {
    if (has_memory(loan))
        CLEAN_UP(kjit_memory_free(loan->device, &loan->address, loan->stream, loan->is_pinned));
    loan->address = NULL;
}

static kjit_status renew(struct kjit_loan *loan, size_t size) {
    free_memory(loan);
    loan->size = loan->is_kept ? LEAST_KEPT : size;
    while (loan->size < size) loan->size *= 2;
    loan->turn = 0;
    TRY(kjit_memory_alloc(loan->device, &loan->address, (kjit_type){0}, loan->size,
                          loan->is_pinned ? KJIT_MEMORY_PINNED : KJIT_MEMORY_POOLED, loan->stream));
    struct allocation found = {0};
    (void)kjit_allocations_find(loan->address, &found);
    loan->allocation = found.handle;
    if (!loan->key) return KJIT_OK;
    kjit_status status = kjit_memory_zero(loan->device, (kjit_pointer){.address = loan->address}, loan->size,
                                          loan->stream, false);
    if (status != KJIT_OK) free_memory(loan);
    return status;
}

static void release_loan(struct resource *resource) {
    struct kjit_loan *loan = (struct kjit_loan *)resource, **link = &loan->device->loans;
    pthread_mutex_lock(&loan->device->lock);
    while (*link != loan) link = &(*link)->next;
    *link = loan->next;
    pthread_mutex_unlock(&loan->device->lock);
    free_memory(loan);
    free(loan);
}

// Two threads that use one stream at once each get their own, since their work may interleave.
static struct kjit_loan *find_or_add(struct kjit_loan wanted) {
    kjit_device *device = wanted.device;
    pthread_mutex_lock(&device->lock);
    struct kjit_loan *loan = device->loans, *made = NULL;
    while (loan && (loan->stream != wanted.stream || loan->key != wanted.key ||
                    loan->is_kept != wanted.is_kept || loan->is_pinned != wanted.is_pinned || loan->is_lent))
        loan = loan->next;
    if (!loan && (made = malloc(sizeof *made))) {
        wanted.next = device->loans;
        *made = wanted;
        loan = device->loans = made;
    }
    if (loan) loan->is_lent = true;
    pthread_mutex_unlock(&device->lock);
    if (made) kjit_device_own(device, &made->resource, release_loan);
    return loan;
}

static kjit_status lend(struct kjit_loan wanted, size_t size, kjit_scratch *out) {
    struct kjit_loan *loan = find_or_add(wanted);
    if (!loan) return FAIL_NO_MEMORY();
    bool serves = has_memory(loan) && loan->size >= size && loan->turn < UINT32_MAX;
    kjit_status status = serves ? KJIT_OK : renew(loan, size);
    if (status == KJIT_OK)
        *out = (kjit_scratch){loan->address, ++loan->turn, loan};
    else
        loan->is_lent = false;
    return status;
}

kjit_status kjit_scratch_take(kjit_device *device, kjit_stream *stream, const void *key, size_t size,
                              kjit_scratch *out) {
    REQUIRE(out);
    *out = (kjit_scratch){0};
    bool is_recording;
    TRY(kjit_stream_is_recording(device, stream, &is_recording));
    // A graph may be replayed on any stream at any time, so it has memory of its own.
    bool is_kept = !is_recording && size <= MOST_KEPT && !(stream && stream->handle == PER_THREAD_STREAM);
    return lend((struct kjit_loan){.device = device, .stream = stream, .key = key, .is_kept = is_kept}, size,
                out);
}

kjit_status kjit_scratch_take_pinned(kjit_device *device, kjit_scratch *out) {
    REQUIRE(out);
    *out = (kjit_scratch){0};
    REQUIRE(device);
    return lend((struct kjit_loan){.device = device, .is_kept = true, .is_pinned = true}, LEAST_KEPT, out);
}

void kjit_scratch_return(kjit_scratch *scratch) {
    struct kjit_loan *loan = scratch ? scratch->loan_ : NULL;
    if (!loan) return;
    if (!loan->is_kept) free_memory(loan);
    loan->is_lent = false;
    *scratch = (kjit_scratch){0};
}

void kjit_stream_drop_scratch(const kjit_stream *stream) {
    for (;;) {
        pthread_mutex_lock(&stream->device->lock);
        struct kjit_loan *loan = stream->device->loans;
        while (loan && loan->stream != stream) loan = loan->next;
        pthread_mutex_unlock(&stream->device->lock);
        if (!loan) return;
        kjit_device_release(stream->device, &loan->resource);
    }
}
