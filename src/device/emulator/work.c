// Launches, copies and zeroing: done at once, or recorded in a graph.
#include "device/emulator/emulator.h"

struct work {
    enum { WORK_LAUNCH, WORK_COPY, WORK_ZERO } kind;
    struct copy copy; // Zeroing has no `from`.
    const struct kernel *kernel;
    struct launch launch;
    unsigned char *params;
};

struct graph {
    struct arena arena;
    VECTOR(struct work) work;      // In the order that it was recorded, which is one that its events allow.
    VECTOR(struct stream *) forks; // While it is being recorded.
    sem_t *gone;
};

struct stream {
    struct graph *recording;
};

kjit_status kjit_emu_synchronize(void *self) {
    struct emulator *emulator = self;
    pthread_mutex_lock(&emulator->lock); // Another thread's work may be running.
    emulator->lost = emulator->faulted;
    pthread_mutex_unlock(&emulator->lock);
    return kjit_emu_check_usable(emulator);
}

kjit_status kjit_emu_check_usable(struct emulator *emulator) {
    if (!emulator->lost) return KJIT_OK;
    return FAIL(KJIT_ERROR_CONTEXT_LOST, "%s; the context is lost, so close the device",
                emulator->fault.size ? emulator->fault.data : "a kernel faulted");
}

// One side of a copy. Plain host memory has no region.
struct side {
    struct region *region;
    uintptr_t address;
    size_t pitch;
};

static kjit_status hold(struct side *side, const struct copy *copy) {
    side->region = kjit_emu_hold(side->address);
    size_t size = (copy->rows - 1) * side->pitch + copy->width;
    const struct region *region = side->region;
    if (region ? size <= region->size - (side->address - region->address)
               : !kjit_emu_is_device_address(side->address))
        return KJIT_OK;
    struct buffer where = {0};
    kjit_emu_describe_address(&where, side->address);
    kjit_set_error("cannot reach %zu bytes at %p, %s", size, (void *)side->address,
                   kjit_buffer_string(&where));
    kjit_buffer_free(&where);
    return KJIT_ERROR_ARGUMENT;
}

static void *row_bytes(const struct side *side, size_t row, size_t width) {
    uintptr_t address = side->address + row * side->pitch;
    return side->region ? kjit_emu_touch(side->region, address - side->region->address, width)
                        : (void *)address;
}

static kjit_status transfer(const struct work *work) {
    const struct copy *copy = &work->copy;
    struct side to = {NULL, (uintptr_t)copy->to, copy->to_pitch},
                from = {NULL, (uintptr_t)copy->from, copy->from_pitch};
    kjit_status status = hold(&to, copy);
    if (status == KJIT_OK && work->kind == WORK_COPY) status = hold(&from, copy);
    for (size_t row = 0; status == KJIT_OK && row < copy->rows; row++) {
        if (work->kind == WORK_COPY)
            memmove(row_bytes(&to, row, copy->width), row_bytes(&from, row, copy->width), copy->width);
        else if (to.region)
            kjit_emu_zero(to.region, to.address - to.region->address, copy->width);
        else
            status = FAIL(KJIT_ERROR_ARGUMENT, "%p is not the device's memory", copy->to);
    }
    kjit_emu_drop(to.region);
    kjit_emu_drop(from.region);
    return status;
}

static kjit_status perform(struct emulator *emulator, const struct work *work) {
    if (emulator->faulted) return KJIT_OK;
    if (work->kind != WORK_LAUNCH) return transfer(work);
    kjit_status status = kjit_emu_run(&emulator->machine, &work->kernel->program, work->kernel->name,
                                      &work->launch, work->params);
    if (status != KJIT_ERROR_CONTEXT_LOST) return status;
    kjit_buffer_text(&emulator->fault, kjit_last_error());
    emulator->faulted = true;
    return KJIT_OK;
}

static kjit_status record(struct graph *graph, struct work work) {
    if (work.kind == WORK_LAUNCH) {
        work.params =
            (unsigned char *)kjit_arena_copy(&graph->arena, work.params, work.kernel->program.param_bytes);
        if (!work.params) return FAIL_NO_MEMORY();
    }
    return PUSH(&graph->arena, &graph->work, work) ? KJIT_OK : FAIL_NO_MEMORY();
}

static kjit_status submit(struct emulator *emulator, const struct work *work, size_t count,
                          const struct stream *stream) {
    TRY(kjit_emu_check_usable(emulator));
    kjit_status status = KJIT_OK;
    pthread_mutex_lock(&emulator->lock);
    for (size_t i = 0; i < count && status == KJIT_OK; i++)
        status =
            stream && stream->recording ? record(stream->recording, work[i]) : perform(emulator, &work[i]);
    pthread_mutex_unlock(&emulator->lock);
    return status;
}

static kjit_status check_shape(const struct kernel *kernel, const struct launch *launch) {
    const struct routine *routine = kernel->symbol->routine;
    if (launch->cluster[0] * launch->cluster[1] * launch->cluster[2] > 1 ||
        routine->cluster[0] * routine->cluster[1] * routine->cluster[2] > 1)
        return FAIL(KJIT_ERROR_UNSUPPORTED,
                    "kernel %s: the emulator does not support clusters; run it on a GPU", kernel->name);
    return KJIT_OK;
}

kjit_status kjit_emu_launch(void *self, struct function *function, const struct launch *launch,
                            void **params) {
    const struct kernel *kernel = function->handle;
    TRY(check_shape(kernel, launch));
    const slot_vector *slots = &kernel->program.codes.items[0]->params;
    unsigned char *packed = calloc(kernel->program.param_bytes + 1, 1);
    if (!packed) return FAIL_NO_MEMORY();
    for (size_t i = 0; i < slots->count; i++)
        memcpy(packed + slots->items[i].at, params[i], slots->items[i].size);
    kjit_status status =
        submit(self, &(struct work){WORK_LAUNCH, .kernel = kernel, .launch = *launch, .params = packed}, 1,
               launch->stream);
    free(packed);
    return status;
}

kjit_status kjit_emu_queue_copy(void *self, const struct copy *copy, void *stream) {
    if (!copy->rows || !copy->width) return KJIT_OK;
    for (size_t slice = 0; slice <= copy->more_slices; slice++)
        TRY(submit(self, &(struct work){WORK_COPY, .copy = kjit_copy_slice(copy, slice)}, 1, stream));
    return KJIT_OK;
}

kjit_status kjit_emu_queue_zero(void *self, void *address, size_t size, void *stream) {
    return submit(self, &(struct work){WORK_ZERO, .copy = {address, .width = size, .rows = 1}}, 1, stream);
}

kjit_status kjit_emu_stream_create(void *self, void **stream) {
    TRY(kjit_emu_check_usable(self));
    *stream = calloc(1, sizeof(struct stream));
    return *stream ? KJIT_OK : FAIL_NO_MEMORY();
}

void kjit_emu_stream_destroy(void *self, void *handle) {
    (void)self;
    free(handle);
}

kjit_status kjit_emu_capture_begin(void *self, void *stream, uint64_t *id) {
    struct emulator *emulator = self;
    TRY(kjit_emu_check_usable(self));
    struct graph *graph = calloc(1, sizeof *graph);
    if (!graph) return FAIL_NO_MEMORY();
    *id = 0;
    pthread_mutex_lock(&emulator->lock);
    ((struct stream *)stream)->recording = graph;
    pthread_mutex_unlock(&emulator->lock);
    return KJIT_OK;
}

kjit_status kjit_emu_capture_fork(void *self, void *stream, void *event, void *origin) {
    (void)event;
    struct emulator *emulator = self;
    pthread_mutex_lock(&emulator->lock);
    struct graph *graph = ((struct stream *)origin)->recording;
    bool added = PUSH(&graph->arena, &graph->forks, stream);
    if (added) ((struct stream *)stream)->recording = graph;
    pthread_mutex_unlock(&emulator->lock);
    return added ? KJIT_OK : FAIL_NO_MEMORY();
}

kjit_status kjit_emu_capture_watch(void *self, void *stream, sem_t *gone) {
    (void)self;
    ((struct stream *)stream)->recording->gone = gone;
    return KJIT_OK;
}

kjit_status kjit_emu_capture_end(void *self, void *stream, bool has_priorities, void **graph) {
    (void)has_priorities;
    struct emulator *emulator = self;
    pthread_mutex_lock(&emulator->lock);
    struct graph *recorded = ((struct stream *)stream)->recording;
    ((struct stream *)stream)->recording = NULL;
    for (size_t i = 0; i < recorded->forks.count; i++) recorded->forks.items[i]->recording = NULL;
    pthread_mutex_unlock(&emulator->lock);
    if (graph)
        *graph = recorded;
    else
        kjit_emu_graph_destroy(self, recorded);
    return KJIT_OK;
}

kjit_status kjit_emu_graph_launch(void *self, void *handle, void *stream) {
    const struct graph *graph = handle;
    return submit(self, graph->work.items, graph->work.count, stream);
}

void kjit_emu_graph_destroy(void *self, void *handle) {
    (void)self;
    struct graph *graph = handle;
    if (graph->gone) sem_post(graph->gone);
    kjit_arena_free(&graph->arena);
    free(graph);
}
