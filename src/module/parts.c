// Loads parts, and unloads those that a reload has replaced.
//
// A launch takes no lock, so another thread may still be using a part that was retired a moment ago. Such a
// thread has counted itself before it looked. So once each of the two counts has been zero, only new parts
// are in use. New threads go to the count that is not being waited for, and cannot hold the wait up.
//
// Locked instructions would add a hundredth to a launch. So the first thread to use a module, its regular,
// has counts of its own that it writes plainly, and whoever waits for those has the kernel order that
// thread's memory.
#include "module/variables.h"

#include "base/log.h"

#include <linux/membarrier.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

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
    *part = (struct part){arena, .image = kjit_image_retain(image), .handle = handle, .bindings = bindings};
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
    if (!part->handle) return;
    kjit_graphs_lose_module(part->handle);
    device->backend->unload(device->self, part->handle);
    part->handle = NULL;
}

void kjit_parts_destroy(const kjit_device *device, struct part *newest) {
    for (struct part *older; newest; newest = older) {
        struct arena arena = newest->arena;
        older = newest->older;
        unload(device, newest);
        kjit_image_free(newest->image);
        kjit_arena_free(&arena);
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

// False where that cannot be known.
static bool await_users(kjit_module *module) {
    pthread_t regular = module->regular;
    if (regular && regular != pthread_self() &&
        (syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0) != 0 ||
         syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0) != 0))
        return false;
    for (int round = 0; round < 2; round++) {
        bool old = module->phase;
        module->phase = !old;
        for (int tries = 0; module->users[false][old] || module->users[true][old]; tries++)
            if (tries < 100)
                sched_yield();
            else
                kjit_nap_ms(1);
    }
    return true;
}

// Gives those that have to be kept. A late template's code may use an older part's variables.
static struct part *unload_unused(kjit_module *module, struct part *parts) {
    struct part *kept = NULL;
    bool is_captured = false;
    if (!await_users(module)) return parts;
    for (const struct part *part = parts; part; part = part->older) is_captured |= part->is_captured;
    for (struct part *part = parts, *older; part; part = older) {
        older = part->older;
        part->older = NULL;
        if (!is_captured) unload(module->device, part);
        if (is_captured || part->is_described)
            prepend(&kept, part);
        else
            kjit_parts_destroy(module->device, part);
    }
    return kept;
}

void kjit_module_reclaim(kjit_module *module) {
    // Unloading waits for the device, which would break a recording.
    if (kjit_device_is_recording(module->device)) return;
    pthread_mutex_lock(&module->reclaiming);
    pthread_mutex_lock(&module->lock);
    struct part *parts = module->retired;
    module->retired = NULL;
    pthread_mutex_unlock(&module->lock);
    if (parts) {
        parts = unload_unused(module, parts);
        pthread_mutex_lock(&module->lock);
        prepend(&module->kept, parts);
        kjit_variables_review_addresses(module);
        pthread_mutex_unlock(&module->lock);
    }
    pthread_mutex_unlock(&module->reclaiming);
}
