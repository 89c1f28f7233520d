// Loads images on the device, and unloads those that a reload has replaced. A launch takes no lock, so
// another thread may still be using one that was retired a moment ago, and so may a graph of the
// application's. Unloading waits for both.
#include "module/variables.h"

#include "base/log.h"
#include "base/os/waiting.h"
#include "bounds/bounds.h"
#include "profile/profile.h"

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

static kjit_status assemble(const void *argument, kjit_image *image) {
    const struct load_request *request = argument;
    return request->arch.major && !request->arch.ptx_only ? kjit_assemble_image(request, false, image)
                                                          : KJIT_OK;
}

static kjit_status load_code(const kjit_device *device, const struct load_request *request, kjit_image *image,
                             void **handle) {
    int64_t start = kjit_now_ns();
    TRY(device->checks_bounds ? kjit_bounds_load(device, image, assemble, request, handle)
                              : device->backend->load(device->self, image, handle));
    kjit_profile_note_image(device, image);
    kjit_profile_note(device, KJIT_PROFILE_LOAD, image->info.name, (double)(kjit_now_ns() - start) * 1e-9);
    return KJIT_OK;
}

static kjit_status load_image(const kjit_device *device, const struct load_request *request,
                              kjit_image *image, struct loaded_image **out) {
    struct arena arena = {0};
    struct loaded_image *loaded = kjit_arena_alloc(&arena, 1, sizeof *loaded);
    struct binding **bindings = kjit_arena_alloc(&arena, image->kernels.count, sizeof *bindings);
    void *handle = NULL;
    kjit_status status = loaded && bindings ? load_code(device, request, image, &handle) : FAIL_NO_MEMORY();
    if (status != KJIT_OK) {
        kjit_arena_free(&arena);
        return status;
    }
    *loaded = (struct loaded_image){arena,
                                    .image = kjit_image_retain(image),
                                    .handle = handle,
                                    .bindings = bindings,
                                    .family = kjit_unique_handle(),
                                    .whole = image};
    *out = loaded;
    return KJIT_OK;
}

kjit_status kjit_loaded_image_create(const kjit_device *device, const struct load_request *request,
                                     kjit_image *image, struct loaded_image **out) {
    kjit_status status = load_image(device, request, image, out);
    bool refused = status == KJIT_ERROR_UNAVAILABLE || status == KJIT_ERROR_DRIVER;
    // The cache folder's own entries are checked against the toolkit, so a compile would give them again.
    if (!refused || image->info.origin != KJIT_ORIGIN_CACHED || !request->cache_path.count) return status;
    TRY(obtain_unshipped(*request, &image));
    status = load_image(device, request, image, out);
    kjit_image_free(image);
    return status;
}

static void unload(const kjit_device *device, struct loaded_image *loaded) {
    if (loaded->handle) device->backend->unload(device->self, loaded->handle);
    loaded->handle = NULL;
}

static void destroy(struct deferred *deferred) {
    struct loaded_image *loaded =
        (struct loaded_image *)((char *)deferred - offsetof(struct loaded_image, deferred));
    struct arena arena = loaded->arena;
    unload(deferred->device, loaded);
    kjit_image_free(loaded->image);
    kjit_arena_free(&arena);
}

void kjit_loaded_images_destroy(kjit_device *device, struct loaded_image *newest) {
    for (struct loaded_image *older; newest; newest = older) {
        older = newest->older;
        kjit_graphs_lose(newest->family, CODE_GONE, RECORDINGS_KEEP_IT);
        newest->deferred = (struct deferred){.device = device, .thing = newest->family, .release = destroy};
        kjit_release_when_unheld(&newest->deferred);
    }
}

static void prepend(struct loaded_image **list, struct loaded_image *newest) {
    struct loaded_image **end = &newest;
    while (*end) end = &(*end)->older;
    *end = *list;
    *list = newest;
}

void kjit_module_retire(kjit_module *module, struct loaded_image *newest) {
    prepend(&module->retired, newest);
}

// Leaves in `*images` those that cannot be unloaded yet, and gives those that are unloaded but
// described.
static struct loaded_image *unload_unused(kjit_module *module, struct loaded_image **images) {
    struct loaded_image *kept = NULL, *loaded = *images;
    if (!kjit_readers_await(&module->readers)) return NULL;
    *images = NULL;
    for (struct loaded_image *older; loaded; loaded = older) {
        older = loaded->older;
        loaded->older = NULL;
        // A launch that was under way may have been recorded since the reload.
        kjit_graphs_lose(loaded->family, CODE_GONE, RECORDINGS_LOSE_IT);
        if (kjit_is_held(loaded->family)) {
            prepend(images, loaded);
        } else if (loaded->is_described) {
            unload(module->device, loaded);
            prepend(&kept, loaded);
        } else {
            kjit_loaded_images_destroy(module->device, loaded);
        }
    }
    return kept;
}

void kjit_module_reclaim(kjit_module *module) {
    pthread_mutex_lock(&module->reclaiming);
    pthread_mutex_lock(&module->lock);
    struct loaded_image *images = module->retired;
    module->retired = NULL;
    pthread_mutex_unlock(&module->lock);
    if (images) {
        struct loaded_image *kept = unload_unused(module, &images);
        pthread_mutex_lock(&module->lock);
        prepend(&module->kept, kept);
        prepend(&module->retired, images);
        kjit_variables_review_addresses(module);
        pthread_mutex_unlock(&module->lock);
    }
    pthread_mutex_unlock(&module->reclaiming);
}
