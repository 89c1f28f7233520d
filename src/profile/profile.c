// A layer that counts and times a device's work. It puts an event before and after each launch and copy, and
// reads them once they have passed, so nothing waits for it. Work that goes into a graph gets none.
#include "profile/profile.h"

#include "device/layer.h"
#include "image/image.h"

#include <unistd.h>

enum { PENDING_BEFORE_READING = 64 };

struct timing {
    struct timing *next;
    void *start, *end;
    kjit_profile_row *row;
};

struct profiler {
    struct layer layer;
    void *self;
    pid_t process;
    pthread_mutex_t lock; // Guards the rest.
    struct arena arena;
    row_vector rows;
    struct map by_name[KJIT_PROFILE_LOAD + 1];
    struct map counted_images;
    struct timing *pending, **pending_end, *spare;
    size_t pending_count;
    bool is_printed;
};

static const char kind_of_layer;

#define BELOW(call, ...) profiler->layer.below->call(profiler->self, __VA_ARGS__)

// NULL when memory runs out, and the work then goes uncounted.
static kjit_profile_row *count(struct profiler *profiler, kjit_profile_kind kind, const char *name) {
    struct arena *arena = &profiler->arena;
    kjit_profile_row *row = kjit_map_get(&profiler->by_name[kind], name, strlen(name));
    if (!row) {
        if (!(row = kjit_arena_alloc(arena, 1, sizeof *row)) || !(row->name = kjit_arena_string(arena, name)))
            return NULL;
        row->kind = kind;
        if (!kjit_map_put(arena, &profiler->by_name[kind], row->name, strlen(name), row) ||
            !PUSH(arena, &profiler->rows, row))
            return NULL;
    }
    row->count++;
    return row;
}

// Adds up the timings that have passed, oldest first.
static void read_timings(struct profiler *profiler) {
    for (struct timing *timing; (timing = profiler->pending);) {
        bool done = true;
        double seconds;
        kjit_status status = BELOW(event_query, timing->end, &done);
        if (status == KJIT_OK && !done) return;
        if (status == KJIT_OK && BELOW(event_elapsed, timing->start, timing->end, &seconds) == KJIT_OK)
            timing->row->seconds += seconds;
        if (!(profiler->pending = timing->next)) profiler->pending_end = &profiler->pending;
        profiler->pending_count--;
        timing->next = profiler->spare;
        profiler->spare = timing;
    }
}

static bool goes_into_graph(const struct profiler *profiler, void *stream) {
    if (!profiler->layer.below->is_capturing) return stream && kjit_is_recording(profiler->layer.device);
    return stream && BELOW(is_capturing, stream);
}

// NULL for work that is not timed.
static struct timing *begin(struct profiler *profiler, void *stream) {
    if (goes_into_graph(profiler, stream)) return NULL;
    pthread_mutex_lock(&profiler->lock);
    if (profiler->pending_count >= PENDING_BEFORE_READING) read_timings(profiler);
    struct timing *timing = profiler->spare;
    if (timing)
        profiler->spare = timing->next;
    else
        timing = kjit_arena_alloc(&profiler->arena, 1, sizeof *timing);
    pthread_mutex_unlock(&profiler->lock);
    if (timing && !timing->start) (void)BELOW(event_create, &timing->start);
    if (timing && !timing->end) (void)BELOW(event_create, &timing->end);
    if (timing && timing->start) (void)BELOW(event_record, timing->start, stream);
    return timing;
}

// Passes on the status of the work.
static kjit_status end(struct profiler *profiler, struct timing *timing, void *stream, kjit_profile_row work,
                       kjit_status status) {
    if (!timing) return status;
    bool is_timed = status == KJIT_OK && timing->start && timing->end &&
                    BELOW(event_record, timing->end, stream) == KJIT_OK;
    pthread_mutex_lock(&profiler->lock);
    timing->row = status == KJIT_OK ? count(profiler, work.kind, work.name) : NULL;
    if (timing->row) timing->row->bytes += work.bytes;
    if (timing->row && is_timed) {
        timing->next = NULL;
        *profiler->pending_end = timing;
        profiler->pending_end = &timing->next;
        profiler->pending_count++;
    } else {
        timing->next = profiler->spare;
        profiler->spare = timing;
    }
    pthread_mutex_unlock(&profiler->lock);
    return status;
}

#define RETURN_TIMED(stream, call, ...)                                              \
    do {                                                                             \
        struct timing *timing = begin(profiler, stream);                             \
        return end(profiler, timing, stream, (kjit_profile_row){__VA_ARGS__}, call); \
    } while (0)

static kjit_status launch(void *self, struct function *function, const struct launch *shape, void **params) {
    struct profiler *profiler = kjit_layer_of(self, &kind_of_layer);
    RETURN_TIMED(shape->stream, BELOW(launch, function, shape, params), KJIT_PROFILE_KERNEL,
                 .name = function->name);
}

static kjit_status graph_launch(void *self, void *graph, void *stream) {
    struct profiler *profiler = kjit_layer_of(self, &kind_of_layer);
    RETURN_TIMED(stream, BELOW(graph_launch, graph, stream), KJIT_PROFILE_GRAPH, .name = "replay");
}

static uint64_t bytes_of(const struct copy *copy) {
    return copy->width * copy->rows * (copy->more_slices + 1);
}

static bool is_on_device(const struct profiler *profiler, const void *address) {
    struct location location;
    return BELOW(locate, address, 1, &location) == KJIT_OK && location.on_device;
}

static kjit_status copy_memory(void *self, const struct copy *copy, void *stream) {
    static const char *const names[2][2] = {{"host to host", "host to device"},
                                            {"device to host", "device to device"}};
    struct profiler *profiler = kjit_layer_of(self, &kind_of_layer);
    const char *name = names[is_on_device(profiler, copy->from)][is_on_device(profiler, copy->to)];
    RETURN_TIMED(stream, BELOW(copy, copy, stream), KJIT_PROFILE_COPY, name, .bytes = bytes_of(copy));
}

static kjit_status copy_peer(void *self, const struct copy *copy, void *to, void *from, void *stream) {
    struct profiler *profiler = kjit_layer_of(self, &kind_of_layer);
    RETURN_TIMED(stream, BELOW(copy_peer, copy, to, from, stream), KJIT_PROFILE_COPY, "between GPUs",
                 .bytes = bytes_of(copy));
}

static kjit_status zero(void *self, void *address, size_t size, void *stream) {
    struct profiler *profiler = kjit_layer_of(self, &kind_of_layer);
    RETURN_TIMED(stream, BELOW(zero, address, size, stream), KJIT_PROFILE_COPY, "zero", .bytes = size);
}

void kjit_profile_note(const kjit_device *device, kjit_profile_kind kind, const char *name, double seconds) {
    struct profiler *profiler = kjit_layer_of(device->self, &kind_of_layer);
    if (!profiler) return;
    pthread_mutex_lock(&profiler->lock);
    kjit_profile_row *row = count(profiler, kind, name);
    if (row) row->seconds += seconds;
    pthread_mutex_unlock(&profiler->lock);
}

void kjit_profile_note_image(const kjit_device *device, const kjit_image *image) {
    struct profiler *profiler = image->obtain_ns ? kjit_layer_of(device->self, &kind_of_layer) : NULL;
    if (!profiler) return;
    // A later image may have the same address, but not the same time too.
    const uint64_t identity[] = {(uintptr_t)image, (uint64_t)image->obtain_ns};
    pthread_mutex_lock(&profiler->lock);
    bool is_counted = kjit_map_get(&profiler->counted_images, (const char *)identity, sizeof identity);
    char *key = is_counted ? NULL : kjit_arena_copy(&profiler->arena, identity, sizeof identity);
    bool is_new = key && kjit_map_put(&profiler->arena, &profiler->counted_images, key, sizeof identity, key);
    pthread_mutex_unlock(&profiler->lock);
    if (is_new)
        kjit_profile_note(device, image->was_compiled ? KJIT_PROFILE_BUILD : KJIT_PROFILE_FETCH,
                          image->info.name, (double)image->obtain_ns * 1e-9);
}

kjit_status kjit_profile(kjit_device *device, size_t index, const kjit_profile_row **row) {
    REQUIRE(row);
    *row = NULL;
    REQUIRE(device);
    struct profiler *profiler = kjit_layer_of(device->self, &kind_of_layer);
    if (!profiler) return KJIT_OK;
    pthread_mutex_lock(&profiler->lock);
    bool is_busy = profiler->pending;
    pthread_mutex_unlock(&profiler->lock);
    if (is_busy) TRY(kjit_synchronize(device));
    pthread_mutex_lock(&profiler->lock);
    read_timings(profiler);
    if (index < profiler->rows.count) *row = profiler->rows.items[index];
    pthread_mutex_unlock(&profiler->lock);
    return KJIT_OK;
}

// At the exit this does not wait, so work that is still running is counted without its time.
static void print(struct layer *layer) {
    struct profiler *profiler = (struct profiler *)layer;
    if (profiler->process != getpid()) return;
    pthread_mutex_lock(&profiler->lock);
    read_timings(profiler);
    if (!profiler->is_printed) kjit_profile_print(layer->device->info.name, &profiler->rows);
    profiler->is_printed = true;
    pthread_mutex_unlock(&profiler->lock);
}

static void print_all(void) {
    kjit_layers_visit(&kind_of_layer, print);
}

static void close_layer(void *self) {
    struct profiler *profiler = kjit_layer_of(self, &kind_of_layer);
    const struct backend *below = profiler->layer.below;
    print(&profiler->layer);
    kjit_layer_remove(&profiler->layer);
    *profiler->pending_end = profiler->spare;
    for (const struct timing *timing = profiler->pending; timing; timing = timing->next) {
        if (timing->start) below->event_destroy(self, timing->start);
        if (timing->end) below->event_destroy(self, timing->end);
    }
    pthread_mutex_destroy(&profiler->lock);
    kjit_arena_free(&profiler->arena);
    free(profiler);
    below->close(self);
}

kjit_status kjit_profile_attach(kjit_device *device, bool prints) {
    static atomic_bool is_registered[2];
    struct profiler *profiler = malloc(sizeof *profiler);
    if (!profiler) return FAIL_NO_MEMORY();
    *profiler = (struct profiler){.self = device->self,
                                  .process = getpid(),
                                  .lock = PTHREAD_MUTEX_INITIALIZER,
                                  .pending_end = &profiler->pending,
                                  .is_printed = !prints};
    kjit_layer_add(device, &profiler->layer, &kind_of_layer);
    struct backend *backend = &profiler->layer.backend;
    backend->close = close_layer;
    backend->launch = launch;
    backend->graph_launch = graph_launch;
    backend->copy = copy_memory;
    backend->zero = zero;
    if (backend->copy_peer) backend->copy_peer = copy_peer;
    // Once more for the first GPU, so that it runs before the driver's own handler.
    if (prints && !atomic_exchange(&is_registered[device->context != NULL], true) && atexit(print_all) != 0)
        return FAIL_NO_MEMORY();
    return KJIT_OK;
}
