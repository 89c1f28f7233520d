// Loads parts, and unloads those that a reload has replaced. A launch takes no lock, so another thread may
// still be using a part that was retired a moment ago, and a graph of the application's may hold it for
// longer.
#include "module/variables.h"

#include "base/log.h"

// A shipped entry may be from a newer toolkit than the driver runs, where the one here would do. What that
// builds is in the cache folder for the next load.
static kjit_status obtain_unshipped(struct load_request request, kjit_image **out) {
    struct arena scratch = {0};
    const char *refusal = kjit_arena_string(&scratch, kjit_last_error());
    if (!refusal) return FAIL_NO_MEMORY();
    kjit_log(request.log, KJIT_LOG_INFO, "passing over the shipped %s: %s", request.recipe.name, refusal);
    request.cache_path.count = 0;
    kjit_status status = kjit_obtain(&request, out);
    if (status != KJIT_OK) kjit_set_error("%s; and it cannot be rebuilt: %s", refusal, kjit_last_error());
    kjit_arena_free(&scratch);
    return status;
}

static kjit_status load_image(const kjit_device *device, kjit_image *image, struct part **out) {
    struct arena arena = {0};
    struct part *part = kjit_arena_alloc(&arena, 1, sizeof *part);
    struct binding **bindings = kjit_arena_alloc(&arena, image->kernels.count, sizeof *bindings);
    void *handle = NULL;
    kjit_status status =
        part && bindings ? device->backend->load(device->self, image, &handle) : FAIL_NO_MEMORY();
    if (status != KJIT_OK) {
        kjit_arena_free(&arena);
        return status;
    }
    *part = (struct part){arena, .image = kjit_image_retain(image), .handle = handle, .bindings = bindings,
                          .family = kjit_unique_handle()};
    *out = part;
    return KJIT_OK;
}

kjit_status kjit_part_load(const kjit_device *device, const struct load_request *request, kjit_image *image,
                           struct part **out) {
    kjit_status status = load_image(device, image, out);
    bool refused = status == KJIT_ERROR_UNAVAILABLE || status == KJIT_ERROR_DRIVER;
    // The cache folder's own entries are checked against the toolkit, so a compile would give them again.
    if (!refused || image->info.origin != KJIT_ORIGIN_CACHED || !request->cache_path.count) return status;
    TRY(obtain_unshipped(*request, &image));
    status = load_image(device, image, out);
    kjit_image_free(image);
    return status;
}

static void unload(const kjit_device *device, struct part *part) {
    if (part->handle) device->backend->unload(device->self, part->handle);
    part->handle = NULL;
}

static void destroy(struct deferred *deferred) {
    struct part *part = (struct part *)((char *)deferred - offsetof(struct part, deferred));
    struct arena arena = part->arena;
    unload(deferred->device, part);
    kjit_image_free(part->image);
    kjit_arena_free(&arena);
}

void kjit_parts_destroy(kjit_device *device, struct part *newest) {
    for (struct part *older; newest; newest = older) {
        older = newest->older;
        kjit_graphs_lose(newest->family, CODE_GONE, RECORDINGS_KEEP_IT);
        newest->deferred = (struct deferred){.device = device, .thing = newest->family, .release = destroy};
        kjit_release_when_unheld(&newest->deferred);
    }
}

static void prepend(struct part **list, struct part *newest) {
    struct part **end = &newest;
    while (*end) end = &(*end)->older;
    *end = *list;
    *list = newest;
}

void kjit_module_retire(kjit_module *module, struct part *newest) {
    prepend(&module->retired, newest);
}

// Leaves in `*parts` those that cannot be unloaded yet, and gives those that are unloaded but described.
static struct part *unload_unused(kjit_module *module, struct part **parts) {
    struct part *kept = NULL, *part = *parts;
    if (!kjit_readers_await(&module->readers)) return NULL;
    *parts = NULL;
    for (struct part *older; part; part = older) {
        older = part->older;
        part->older = NULL;
        // A launch that was under way may have been recorded since the reload.
        kjit_graphs_lose(part->family, CODE_GONE, RECORDINGS_LOSE_IT);
        if (kjit_is_held(part->family)) {
            prepend(parts, part);
        } else if (part->is_described) {
            unload(module->device, part);
            prepend(&kept, part);
        } else {
            kjit_parts_destroy(module->device, part);
        }
    }
    return kept;
}

void kjit_module_reclaim(kjit_module *module) {
    pthread_mutex_lock(&module->reclaiming);
    pthread_mutex_lock(&module->lock);
    struct part *parts = module->retired;
    module->retired = NULL;
    pthread_mutex_unlock(&module->lock);
    if (parts) {
        struct part *kept = unload_unused(module, &parts);
        pthread_mutex_lock(&module->lock);
        prepend(&module->kept, kept);
        prepend(&module->retired, parts);
        kjit_variables_review_addresses(module);
        pthread_mutex_unlock(&module->lock);
    }
    pthread_mutex_unlock(&module->reclaiming);
}
