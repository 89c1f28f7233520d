// Launches, copies and zeroing: done at once, or recorded in a graph.
#include "base/log.h"
#include "emulator/transfer.h"

#include <kjit/debug.h>

struct work {
    enum work_kind kind;
    struct copy copy; // Zeroing has no `from`.
    const struct decoded_kernel *kernel;
    struct launch launch;
    unsigned char *params;
    struct views *views;      // May be NULL.
    struct standing recorded; // In a graph.
};

struct graph {
    struct arena arena;
    VECTOR(struct work) work;      // In the order that it was recorded, which is one that its events allow.
    VECTOR(struct stream *) forks; // While it is being recorded.
    sem_t *gone;
};

static kjit_status launch_kernel(struct emulator *emulator, const struct work *work, struct standing standing,
                                 struct concurrent_work *concurrent) {
    emulator->timeline.last_kernel = NULL;
    emulator->machine.concurrent = concurrent && concurrent->count ? concurrent : NULL;
    kjit_status status = kjit_emu_run(&emulator->machine, &work->kernel->program, work->kernel->name,
                                      &work->launch, work->params, work->views);
    emulator->machine.concurrent = NULL;
    if (status == KJIT_OK && concurrent)
        kjit_emu_trace_launch(&emulator->timeline, &emulator->machine, standing, work->kernel);
    return status;
}

static kjit_status perform(struct emulator *emulator, const struct work *work, struct standing standing) {
    struct concurrent_work found,
        *concurrent = emulator->machine.flags & KJIT_EMULATOR_NO_WAITS ? NULL : &found;
    if (emulator->faulted) return KJIT_OK;
    if (concurrent) kjit_emu_find_concurrent(&emulator->timeline, &emulator->machine, standing, concurrent);
    return kjit_emu_note_fault(
        emulator, work->kind == WORK_LAUNCH
                      ? launch_kernel(emulator, work, standing, concurrent)
                      : kjit_emu_transfer(emulator, work->kind, &work->copy, standing, concurrent));
}

static size_t size_of_views(const struct decoded_kernel *kernel) {
    return sizeof(struct views) + kernel->info->param_count * sizeof(struct view_extent);
}

static kjit_status record(struct graph *graph, struct work work, struct standing standing) {
    work.recorded = standing;
    if (!(work.recorded.clock = (const struct stream_clock *)kjit_arena_copy(&graph->arena, standing.clock,
                                                                             sizeof *standing.clock)))
        return FAIL_NO_MEMORY();
    if (work.kind == WORK_LAUNCH) {
        work.params =
            (unsigned char *)kjit_arena_copy(&graph->arena, work.params, work.kernel->program.param_bytes);
        if (!work.params) return FAIL_NO_MEMORY();
        if (work.views && !(work.views = (struct views *)kjit_arena_copy(&graph->arena, work.views,
                                                                         size_of_views(work.kernel))))
            return FAIL_NO_MEMORY();
    }
    return PUSH(&graph->arena, &graph->work, work) ? KJIT_OK : FAIL_NO_MEMORY();
}

static struct standing next_standing(struct emulator *emulator, const struct work *work,
                                     struct stream *stream) {
    struct stream_clock *clock = stream ? &stream->clock : &emulator->timeline.all;
    const uint32_t slot = stream ? stream->slot : emulator->default_slot;
    struct standing standing = {.clock = clock,
                                .before = clock->seen[slot],
                                .is_on_default_stream = !stream,
                                .is_dependent = work->launch.dependent};
    standing.when = kjit_emu_timeline_step(&emulator->timeline, clock, slot);
    return standing;
}

static kjit_status submit(struct emulator *emulator, const struct work *work, size_t count,
                          struct stream *stream) {
    TRY(kjit_emu_check_usable(emulator));
    kjit_status status = KJIT_OK;
    uint64_t first = 0;
    pthread_mutex_lock(&emulator->lock);
    const bool starts = count && !emulator->is_in_host_call && !(stream && stream->recording) &&
                        (work->kind == WORK_LAUNCH || count > 1);
    if (starts) emulator->machine.state = MACHINE_RUNNING;
    for (size_t i = 0; i < count && status == KJIT_OK; i++) {
        struct standing standing = next_standing(emulator, &work[i], stream);
        if (!i) first = standing.when.number;
        if (stream && stream->recording) {
            status = record(stream->recording, work[i], standing);
            continue;
        }
        if (work[i].recorded.clock) {
            standing.graph_launch = first;
            standing.inner_when = work[i].recorded.when;
            standing.inner_clock = work[i].recorded.clock;
            standing.before = work[i].recorded.before;
        }
        status = perform(emulator, &work[i], standing);
    }
    if (starts && atomic_exchange(&emulator->machine.state, MACHINE_IDLE) == MACHINE_CANCELLED &&
        status == KJIT_OK)
        status = FAIL(KJIT_ERROR_CANCELLED, "the launch was cancelled as it ended");
    pthread_mutex_unlock(&emulator->lock);
    return status;
}

// The lock is held.
static kjit_status add_view(const struct emulator *emulator, struct decoded_kernel *kernel, size_t param,
                            const kjit_view *view, struct views **views) {
    if (!kernel->trace.escapes) {
        struct argument_trace trace;
        TRY(kjit_bounds_trace_arguments(&kernel->program.arena, kernel->image, kernel->info->symbol, &trace));
        kernel->trace = trace;
    }
    if (!*views && !(*views = calloc(1, size_of_views(kernel)))) return FAIL_NO_MEMORY();
    (*views)->trace = &kernel->trace;
    (*views)->extents[param] = (struct view_extent){(uintptr_t)view->start, view->bytes, true};
    if (kernel->trace.escapes[param])
        kjit_log(emulator->log, KJIT_LOG_WARNING,
                 "kernel %s: argument %zu is stored, passed on or chosen at run time, or has its bits "
                 "changed, and from there its view is "
                 "not checked; KJIT_CHECK_BOUNDS=1 may follow it further",
                 kernel->name, param + 1);
    kernel->trace.escapes[param] = false;
    return KJIT_OK;
}

// Its allocation holds such a view to its bytes already, wherever the pointer goes.
static bool is_whole_allocation(const kjit_view *view) {
    struct region *region = kjit_emu_hold((uintptr_t)view->start);
    bool is_whole = region && region->address == (uintptr_t)view->start && region->size == view->bytes;
    kjit_emu_drop(region);
    return is_whole;
}

static kjit_status find_views(struct emulator *emulator, struct decoded_kernel *kernel, const kjit_arg *args,
                              struct views **views) {
    kjit_status status = KJIT_OK;
    for (size_t i = 0; args && i < kernel->info->param_count && status == KJIT_OK; i++) {
        if (args[i].type.kind != KJIT_KIND_POINTER || !(args[i].type.pointee_kind & KJIT_MARK_VIEW) ||
            is_whole_allocation(args[i].value))
            continue;
        pthread_mutex_lock(&emulator->lock);
        status = add_view(emulator, kernel, i, args[i].value, views);
        pthread_mutex_unlock(&emulator->lock);
    }
    return status;
}

kjit_status kjit_emu_launch(void *self, struct function *function, const struct launch *launch,
                            void **params) {
    struct decoded_kernel *kernel = function->handle;
    const slot_vector *slots = &kernel->program.codes.items[0]->params;
    unsigned char *packed = calloc(kernel->program.param_bytes + 1, 1);
    if (!packed) return FAIL_NO_MEMORY();
    for (size_t i = 0; i < slots->count; i++)
        memcpy(packed + slots->items[i].at, params[i], slots->items[i].size);
    struct work work = {WORK_LAUNCH, .kernel = kernel, .launch = *launch, .params = packed};
    if (!launch->cluster[0]) memcpy(work.launch.cluster, function->cluster, sizeof work.launch.cluster);
    kjit_status status = find_views(self, kernel, launch->args, &work.views);
    if (status == KJIT_OK) status = submit(self, &work, 1, launch->stream);
    free(work.views);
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

kjit_status kjit_emu_queue_free(struct emulator *emulator, void *address, void *stream) {
    struct region *region = kjit_emu_hold((uintptr_t)address);
    size_t size = region ? region->size : 0;
    kjit_emu_drop(region);
    if (!size || (stream && ((struct stream *)stream)->recording)) return KJIT_OK;
    return submit(emulator, &(struct work){WORK_FREE, .copy = {address, .width = size, .rows = 1}}, 1,
                  stream);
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
    struct emulator *emulator = self;
    TRY(kjit_emu_stream_after(self, stream, event));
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
