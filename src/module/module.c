// Makes and destroys modules. module_load_or_build starts here: it makes a load request, obtains the image,
// and loads that on the device.
#include "module/module.h"

#include "base/settings.h"
#include "bounds/bounds.h"
#include "module/task.h"
#include "module/variants/copies.h"
#include "module/variants/learn.h"

kjit_status kjit_module_add_obtained(kjit_module *module, const struct load_request *request,
                                     kjit_image *image) {
    kjit_status status = kjit_loaded_image_create(module->device, request, image, &module->newest);
    kjit_image_free(image);
    return status;
}

kjit_status kjit_module_add_image(kjit_module *module, kjit_image *image) {
    // The request serves to assemble checked code. This image is not to be passed over for another.
    struct load_request request = module->request;
    request.cache_path.count = 0;
    return kjit_module_add_obtained(module, &request, image);
}

kjit_status kjit_module_obtain_image(kjit_module *module, const struct load_request *request) {
    kjit_image *image;
    TRY(kjit_obtain(request, &image));
    return kjit_module_add_obtained(module, request, image);
}

static void destroy(struct resource *resource) {
    kjit_module *module = (kjit_module *)resource;
    kjit_learning_stop(module);
    kjit_tasks_abandon(module);
    kjit_loaded_images_destroy(module->device, module->newest);
    kjit_loaded_images_destroy(module->device, module->retired);
    kjit_loaded_images_destroy(module->device, module->kept);
    kjit_addresses_free(&module->given);
    kjit_image_free(module->failed);
    kjit_image_free(module->embedded);
    pthread_mutex_destroy(&module->lock);
    pthread_mutex_destroy(&module->reclaiming);
    kjit_arena_free(&module->generation.arena);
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
    pthread_mutex_init(&module->reclaiming, NULL);
    kjit_status status = kjit_module_specialize(module, KJIT_DEFAULT);
    if (status == KJIT_OK) status = load(module, argument);
    if (status != KJIT_OK) {
        destroy(&module->resource);
        return status;
    }
    module->main = module->newest;
    kjit_learning_recall(module);
    kjit_device_own(device, &module->resource, destroy);
    *out = module;
    return KJIT_OK;
}

kjit_status kjit_module_load_desc(kjit_module *module, const void *desc) {
    TRY(kjit_load_request_make(&module->arena, desc, kjit_device_arch(module->device), &module->request));
    return kjit_module_obtain_image(module, &module->request);
}

static kjit_status load_image(kjit_module *module, const void *argument) {
    const kjit_image *image = argument;
    // For templates that are instantiated late.
    const kjit_module_desc settings = {.log = module->device->log,
                                       .arch = image->arch.suffix ? image->info.arch : NULL};
    TRY(kjit_load_request_from_image(&module->arena, &settings, image, kjit_device_arch(module->device),
                                     &module->request));
    return kjit_module_add_image(module, kjit_image_retain((kjit_image *)image));
}

kjit_status kjit_module_load_or_build_sized(kjit_device *device, const kjit_module_desc *desc,
                                            size_t desc_size, kjit_module **out) {
    REQUIRE_FOR("module_load_or_build", out);
    *out = NULL;
    REQUIRE_FOR("module_load_or_build", device);
    REQUIRE_FOR("module_load_or_build", desc);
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
    if (module) kjit_device_release(module->device, &module->resource);
}

const kjit_image *kjit_module_image(const kjit_module *module) {
    if (!module) return NULL;
    struct visit visit = kjit_module_enter((kjit_module *)module);
    struct loaded_image *main = module->main;
    main->is_described = true;
    kjit_readers_leave(visit);
    return main->image;
}

void *kjit_module_native(const kjit_module *module) {
    if (!module || !module->device->context) return NULL;
    kjit_module *exposed = (kjit_module *)module;
    pthread_mutex_lock(&exposed->lock);
    kjit_copies_expose(exposed, NULL);
    void *handle = module->main->handle;
    kjit_bounds_note_native(module->device, module->main->image->info.name);
    pthread_mutex_unlock(&exposed->lock);
    return handle;
}
