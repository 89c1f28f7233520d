#include "module/module.h"

#include "base/log.h"
#include "base/settings.h"
#include "module/handles.h"
#include "module/task.h"

kjit_status kjit_module_push_part(kjit_module *module, kjit_image *image, void *handle) {
    struct part *part = kjit_arena_alloc(&module->arena, 1, sizeof *part);
    struct binding **bindings = kjit_arena_alloc(&module->arena, image->kernels.count, sizeof *bindings);
    if (!part || !bindings) {
        module->device->backend->unload(module->device->self, handle);
        kjit_image_free(image);
        return FAIL_NO_MEMORY();
    }
    *part = (struct part){module->newest, image, handle, bindings};
    module->newest = part;
    return KJIT_OK;
}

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

kjit_status kjit_obtained_load(const kjit_device *device, const struct load_request *request,
                               kjit_image **image, void **handle) {
    kjit_status status = device->backend->load(device->self, *image, handle);
    bool refused = status == KJIT_ERROR_UNAVAILABLE || status == KJIT_ERROR_DRIVER;
    // The cache folder's own entries are checked against the toolkit, so a compile would give them again.
    if (!refused || (*image)->info.origin != KJIT_ORIGIN_CACHED || !request->cache_path.count) return status;
    kjit_image *rebuilt;
    TRY(obtain_unshipped(*request, &rebuilt));
    kjit_image_free(*image);
    *image = rebuilt;
    return device->backend->load(device->self, rebuilt, handle);
}

kjit_status kjit_module_add_obtained(kjit_module *module, const struct load_request *request,
                                     kjit_image *image) {
    void *handle = NULL;
    kjit_status status = kjit_obtained_load(module->device, request, &image, &handle);
    if (status == KJIT_OK) return kjit_module_push_part(module, image, handle);
    kjit_image_free(image);
    return status;
}

kjit_status kjit_module_add_part(kjit_module *module, kjit_image *image) {
    return kjit_module_add_obtained(module, &(struct load_request){0}, image);
}

kjit_status kjit_module_obtain_part(kjit_module *module, const struct load_request *request) {
    kjit_image *image;
    TRY(kjit_obtain(request, &image));
    return kjit_module_add_obtained(module, request, image);
}

static void unload_part(const kjit_device *device, const struct part *part) {
    kjit_graphs_lose_module(part->handle);
    device->backend->unload(device->self, part->handle);
    kjit_image_free(part->image);
}

void kjit_module_drop_part(kjit_module *module) {
    struct part *part = module->newest;
    module->newest = part->older;
    // Unloading waits for the device, which would break a recording.
    if (kjit_device_is_recording(module->device)) {
        part->older = module->dropped;
        module->dropped = part;
    } else {
        unload_part(module->device, part);
    }
}

void kjit_module_swap(kjit_module *module) {
    module->main = module->newest;
    kjit_handles_unbind(module);
}

static void destroy(struct resource *resource) {
    kjit_module *module = (kjit_module *)resource;
    kjit_tasks_abandon(module);
    for (const struct part *part = module->newest; part; part = part->older)
        unload_part(module->device, part);
    for (const struct part *part = module->dropped; part; part = part->older)
        unload_part(module->device, part);
    kjit_image_free(module->failed);
    kjit_image_free(module->embedded);
    pthread_mutex_destroy(&module->lock);
    kjit_arena_free(&module->arena);
}

kjit_status kjit_module_make(kjit_device *device, module_loader load, const void *argument,
                             kjit_module **out) {
    struct arena arena = {0};
    kjit_module *module = kjit_arena_alloc(&arena, 1, sizeof *module);
    if (!module) return FAIL_NO_MEMORY();
    module->arena = arena;
    module->device = device;
    pthread_mutex_init(&module->lock, NULL);
    kjit_status status = load(module, argument);
    if (status != KJIT_OK) {
        destroy(&module->resource);
        return status;
    }
    kjit_module_swap(module);
    kjit_device_own(device, &module->resource, destroy);
    *out = module;
    return KJIT_OK;
}

kjit_status kjit_module_load_desc(kjit_module *module, const void *desc) {
    TRY(kjit_load_request_make(&module->arena, desc, kjit_device_arch(module->device), &module->request));
    return kjit_module_obtain_part(module, &module->request);
}

static kjit_status load_image(kjit_module *module, const void *argument) {
    const kjit_image *image = argument;
    // For templates that are instantiated late.
    const kjit_module_desc settings = {.log = module->device->log,
                                       .arch = image->arch.suffix ? image->info.arch : NULL};
    TRY(kjit_load_request_from_image(&module->arena, &settings, image, kjit_device_arch(module->device),
                                     &module->request));
    return kjit_module_add_part(module, kjit_image_retain((kjit_image *)image));
}

kjit_status kjit_module_load_or_build_sized(kjit_device *device, const kjit_module_desc *desc,
                                            size_t desc_size, kjit_module **out) {
    REQUIRE(out);
    *out = NULL;
    REQUIRE(device);
    REQUIRE(desc);
    kjit_module_desc own;
    TRY(kjit_copy_options("kjit_module_desc", &own, sizeof own, desc, desc_size));
    if (own.log == KJIT_LOG_DEFAULT) own.log = device->log;
    return kjit_module_make(device, kjit_module_load_desc, &own, out);
}

kjit_status kjit_module_load(kjit_device *device, const kjit_image *image, kjit_module **out) {
    REQUIRE(out);
    *out = NULL;
    REQUIRE(device);
    REQUIRE(image);
    return kjit_module_make(device, load_image, image, out);
}

void kjit_module_unload(kjit_module *module) {
    if (module) kjit_device_release_waiting(module->device, &module->resource);
}

const kjit_image *kjit_module_image(const kjit_module *module) {
    return module ? module->main->image : NULL;
}

void *kjit_module_native(const kjit_module *module) {
    return module && module->device->context ? module->main->handle : NULL;
}
