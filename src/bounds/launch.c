// Launches a kernel's checked twin in its place. The extents go in as an argument, so a graph keeps those
// that its launches were recorded with.
#include "bounds/checker.h"

#include "bounds/bounds.h"
#include "device/allocations.h"

#include <kjit/debug.h>

#include <inttypes.h>

static struct extent extent_at(const void *start, size_t size) {
    uint64_t most = ANY_MEMORY.end;
    return (struct extent){(uintptr_t)start, (uintptr_t)start + (size < most ? size : most)};
}

// Other libraries pack their allocations, so where one starts, the pointer may as well be the end of another.
static kjit_status find_foreign(struct checker *checker, const char *pointer, struct extent *out) {
    const struct backend *backend = &checker->layer.backend;
    struct location here, before = {0};
    TRY(backend->locate(checker->self, pointer, SIZE_MAX / 2, &here));
    if (!here.start || here.start == pointer) TRY(backend->locate(checker->self, pointer - 1, 1, &before));
    if (here.start) *out = extent_at(here.start, here.size);
    if (before.start) out->start = (uintptr_t)before.start;
    if (before.start && !here.start) out->end = (uintptr_t)pointer;
    return KJIT_OK;
}

static kjit_status find_extent(struct checker *checker, const char *pointer, struct extent *out) {
    uint64_t address = (uintptr_t)pointer;
    struct allocation allocation;
    *out = (struct extent){0};
    if (address < ANY_MEMORY.start || address >= ANY_MEMORY.end) return KJIT_OK;
    if (kjit_allocations_find(pointer, &allocation)) {
        *out = extent_at((const void *)allocation.start, allocation.size);
        return KJIT_OK;
    }
    pthread_mutex_lock(&checker->lock);
    const struct block *block = kjit_checker_find_block(checker, address);
    if (block && address <= block->entry.end) {
        *out = (struct extent){block->entry.start, block->entry.end};
        if (block->is_freed) *out = (struct extent){block->entry.end, block->entry.start};
        // The same holds for variables as for others' allocations.
        const struct block *before = block->name ? kjit_checker_find_block(checker, address - 1) : NULL;
        if (before && before->name) out->start = before->entry.start;
    }
    pthread_mutex_unlock(&checker->lock);
    return block ? KJIT_OK : find_foreign(checker, pointer, out);
}

static const char *pointer_at(const struct pointer_word *word, void *const *params) {
    const char *pointer;
    memcpy(&pointer, (const char *)params[word->param] + word->offset, sizeof pointer);
    return pointer;
}

kjit_status kjit_bounds_note_needs(kjit_device *device, struct capture *capture,
                                   const struct function *function, void *const *params) {
    for (size_t i = 0; function->twin && i < function->twin->kernel->words.count; i++) {
        const struct pointer_word *word = &function->twin->kernel->words.items[i];
        struct allocation allocation;
        if (!word->is_moved && kjit_allocations_find(pointer_at(word, params), &allocation))
            TRY(kjit_capture_needs_memory(capture, device, (const void *)allocation.start));
    }
    return KJIT_OK;
}

static kjit_status publish(struct checker *checker) {
    pthread_mutex_lock(&checker->lock);
    kjit_status status = kjit_checker_publish(checker);
    pthread_mutex_unlock(&checker->lock);
    return status;
}

kjit_status kjit_bounds_refresh(const kjit_device *device) {
    return device->checks_bounds ? publish(checker_of(device->self)) : KJIT_OK;
}

// NULL if the argument has none.
static const kjit_view *view_of(const struct launch *launch, size_t param) {
    const kjit_arg *arg = launch->args ? &launch->args[param] : NULL;
    return arg && arg->type.kind == KJIT_KIND_POINTER && (arg->type.pointee_kind & KJIT_MARK_VIEW)
               ? arg->value
               : NULL;
}

// Each is named once.
static void name_lost_views(struct checker *checker, const struct twin *twin, const struct launch *launch) {
    pthread_mutex_lock(&checker->lock);
    for (size_t i = 0; i < twin->kernel->param_count; i++) {
        if (!twin->kernel->loses_view[i] || !view_of(launch, i)) continue;
        twin->kernel->loses_view[i] = false;
        WARN(checker,
             "kernel %s: the view of argument %zu is not checked where that pointer cannot be followed",
             twin->function.name, i + 1);
    }
    pthread_mutex_unlock(&checker->lock);
}

static kjit_status find_word(struct checker *checker, struct twin *twin, const struct pointer_word *word,
                             const struct launch *launch, void *const *params, struct extent *out) {
    const char *pointer = pointer_at(word, params);
    TRY(find_extent(checker, pointer, out));
    const kjit_view *view = view_of(launch, word->param);
    if (view && pointer && out->start <= out->end) {
        struct extent whole = out->end ? *out : ANY_MEMORY;
        *out = extent_at(view->start, view->bytes);
        if (out->start < whole.start) out->start = whole.start;
        if (out->end > whole.end) out->end = whole.end;
        if (out->end < out->start) out->end = out->start;
    }
    if (out->end || !word->is_followed) return KJIT_OK;
    *out = ANY_MEMORY;
    if ((uintptr_t)pointer >= NULL_BYTES && !atomic_exchange(&twin->has_warned, true))
        WARN(checker,
             "kernel %s: bounds are not checked for %p in argument %" PRIu32
             ", which is in no known allocation",
             twin->function.name, (const void *)pointer, word->param + 1);
    return KJIT_OK;
}

static kjit_status launch_twin(struct checker *checker, struct twin *twin, const struct launch *launch,
                               void **params, struct extent *extents) {
    const struct checked_kernel *kernel = twin->kernel;
    for (size_t i = 0; i < kernel->words.count; i++) {
        const struct pointer_word *word = &kernel->words.items[i];
        if (!word->is_moved) TRY(find_word(checker, twin, word, launch, params, &extents[i]));
        if (word->is_moved)
            extents[i] = (struct extent){extents[word->earlier].start - (uint64_t)word->low,
                                         extents[word->earlier].end - (uint64_t)word->high};
    }
    params[kernel->param_count] = extents;
    name_lost_views(checker, twin, launch);
    TRY(publish(checker));
    struct launch checked = *launch;
    checked.args = NULL; // The twin sees to their views.
    return BELOW(checker, launch, &twin->function, &checked, params);
}

static kjit_status launch_kernel(void *self, struct function *function, const struct launch *launch,
                                 void **params) {
    struct checker *checker = checker_of(self);
    struct twin *twin = function->twin;
    if (!twin) return BELOW(checker, launch, function, launch, params);
    size_t count = twin->kernel->param_count, words = twin->kernel->words.count + 1;
    struct extent *extents = calloc(1, words * sizeof *extents + (count + 1) * sizeof *params);
    if (!extents) return FAIL_NO_MEMORY();
    void **longer = (void **)(extents + words);
    if (count) memcpy(longer, params, count * sizeof *params);
    if (function->grid_counts_clusters && !twin->function.grid_counts_clusters)
        twin->function.grid_counts_clusters = true;
    kjit_status status = KJIT_ERROR_RESOURCES;
    if (launch->block[0] * launch->block[1] * launch->block[2] <=
            (uint32_t)twin->function.max_block_threads &&
        twin->function.shared_bytes + launch->shared_bytes <= checker->layer.device->info.max_shared_bytes)
        status = launch_twin(checker, twin, launch, longer, extents);
    free(extents);
    if (status != KJIT_ERROR_RESOURCES) return status;
    TRY(BELOW(checker, launch, function, launch, params));
    if (!atomic_exchange(&twin->has_fallen_back, true))
        WARN(checker, "kernel %s: bounds are not checked for a launch that leaves no room for that",
             function->name);
    return KJIT_OK;
}

static kjit_status find_twin(struct checker *checker, void *handle, const char *symbol,
                             struct function *out) {
    struct checked_module *module = checker->modules;
    while (module && module->handle != handle) module = module->next;
    struct twin *twin = module ? kjit_map_get(&module->twins_by_symbol, symbol, strlen(symbol)) : NULL;
    if (!twin || !twin->info) return KJIT_OK;
    if (!twin->function.name) TRY(BELOW(checker, function, handle, twin->info->symbol, &twin->function));
    twin->function.name = twin->info->name;
    out->twin = twin;
    return KJIT_OK;
}

static kjit_status find_function(void *self, void *module, const char *symbol, struct function *out) {
    struct checker *checker = checker_of(self);
    TRY(BELOW(checker, function, module, symbol, out));
    pthread_mutex_lock(&checker->lock);
    kjit_status status = find_twin(checker, module, symbol, out);
    pthread_mutex_unlock(&checker->lock);
    return status;
}

static kjit_status borrow(void *self, struct arena *arena, void *handle, struct function *out,
                          const char **symbol, size_t **sizes, size_t *count) {
    struct checker *checker = checker_of(self);
    TRY(BELOW(checker, borrow, arena, handle, out, symbol, sizes, count));
    WARN(checker, "kernel %s: bounds are not checked, since it is another library's", *symbol);
    return KJIT_OK;
}

// A grid that is sized by this must fit the twin.
static kjit_status occupancy(void *self, struct function *function, int threads, size_t shared_bytes,
                             int *blocks) {
    struct checker *checker = checker_of(self);
    if (function->twin && threads <= function->twin->function.max_block_threads)
        function = &function->twin->function;
    return BELOW(checker, occupancy, function, threads, shared_bytes, blocks);
}

static kjit_status graph_launch(void *self, void *graph, void *stream) {
    struct checker *checker = checker_of(self);
    TRY(publish(checker));
    return BELOW(checker, graph_launch, graph, stream);
}

void kjit_checker_watch_launches(struct backend *backend) {
    backend->function = find_function;
    backend->launch = launch_kernel;
    backend->occupancy = occupancy;
    backend->graph_launch = graph_launch;
    if (backend->borrow) backend->borrow = borrow;
}
