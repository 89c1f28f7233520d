// The tasks that users can start. Each takes the steps of its plain function, one at a time.
#include "base/settings.h"
#include "module/task.h"
#include "module/update/change.h"

struct desc_list {
    kjit_device *device; // NULL for images.
    const char *descs;
    size_t desc_size;
};

struct load {
    struct arena arena;
    kjit_device *device;
    struct load_request request;
    kjit_image *image;
    kjit_module *module;
    atomic_bool taken;
};

static kjit_status plan_load(void *item, size_t index, const void *argument, size_t *jobs) {
    const struct desc_list *list = argument;
    struct load *load = item;
    kjit_module_desc desc;
    TRY(kjit_copy_options("kjit_module_desc", &desc, sizeof desc, list->descs + index * list->desc_size,
                          list->desc_size));
    load->device = list->device;
    if (list->device && desc.log == KJIT_LOG_DEFAULT) desc.log = list->device->log;
    TRY(kjit_load_request_make(&load->arena, &desc,
                               list->device ? kjit_device_arch(list->device) : (struct arch){0},
                               &load->request));
    *jobs = load->request.limits.jobs;
    return KJIT_OK;
}

static kjit_status fetch_load(void *item, const atomic_bool *cancelled) {
    struct load *load = item;
    struct load_request request = load->request;
    request.cancelled = cancelled;
    return kjit_obtain(&request, &load->image);
}

static kjit_status adopt(kjit_module *module, const void *argument) {
    struct load *load = *(struct load *const *)argument;
    kjit_arena_absorb(&module->arena, &load->arena);
    module->request = load->request;
    return kjit_module_add_obtained(module, &module->request, kjit_image_retain(load->image));
}

static kjit_status finish_load(void *item, kjit_status status, bool *again) {
    struct load *load = item;
    *again = false;
    return status == KJIT_OK ? kjit_module_make(load->device, adopt, (const void *)&load, &load->module)
                             : status;
}

static void drop_load(void *item, bool abandoned) {
    struct load *load = item;
    if (!load->taken && !abandoned) kjit_module_unload(load->module);
    kjit_image_free(load->image);
    kjit_arena_free(&load->arena);
}

static const struct task_kind MODULES = {sizeof(struct load), plan_load, fetch_load, finish_load, drop_load};
static const struct task_kind IMAGES = {sizeof(struct load), plan_load, fetch_load, NULL, drop_load};

kjit_status kjit_modules_start_sized(kjit_device *device, const kjit_module_desc *descs, size_t desc_size,
                                     size_t count, kjit_task **out) {
    REQUIRE(out);
    *out = NULL;
    REQUIRE(device);
    if (count) REQUIRE(descs);
    struct desc_list list = {device, (const char *)descs, desc_size};
    return kjit_task_start(&(struct task_desc){&MODULES, count, &list, .device = device}, out);
}

kjit_status kjit_images_start_sized(const kjit_module_desc *descs, size_t desc_size, size_t count,
                                    kjit_task **out) {
    REQUIRE(out);
    *out = NULL;
    if (count) REQUIRE(descs);
    struct desc_list list = {NULL, (const char *)descs, desc_size};
    return kjit_task_start(&(struct task_desc){&IMAGES, count, .argument = &list}, out);
}

kjit_status kjit_task_module(kjit_task *task, size_t index, kjit_module **out) {
    REQUIRE(out);
    *out = NULL;
    REQUIRE(task);
    void *item;
    TRY(kjit_task_item(task, &MODULES, index, &item));
    struct load *load = item;
    load->taken = true;
    *out = load->module;
    return KJIT_OK;
}

kjit_status kjit_task_image(kjit_task *task, size_t index, kjit_image **out) {
    REQUIRE(out);
    *out = NULL;
    REQUIRE(task);
    void *item;
    TRY(kjit_task_item(task, &IMAGES, index, &item));
    *out = kjit_image_retain(((struct load *)item)->image);
    return KJIT_OK;
}

struct name_list {
    kjit_module *module;
    const char *const *names; // NULL for a reload.
};

struct changing {
    struct change change;
    char *name;
    kjit_kernel *kernel;
};

static kjit_status plan_change(void *item, size_t index, const void *argument, size_t *jobs) {
    const struct name_list *list = argument;
    struct changing *changing = item;
    changing->change = (struct change){.module = list->module};
    if (list->names && !list->names[index]) return FAIL(KJIT_ERROR_ARGUMENT, "name %zu is NULL", index);
    if (list->names && !(changing->name = strdup(list->names[index]))) return FAIL_NO_MEMORY();
    changing->change.kind = list->names ? &kjit_instantiation : &kjit_reload;
    changing->change.name = changing->name;
    TRY(kjit_change_plan(&changing->change));
    *jobs = changing->change.request.limits.jobs;
    return KJIT_OK;
}

static kjit_status fetch_change(void *item, const atomic_bool *cancelled) {
    return kjit_change_fetch(&((struct changing *)item)->change, cancelled);
}

static kjit_status finish_change(void *item, kjit_status status, bool *again) {
    struct changing *changing = item;
    if (!changing->change.kind) return status;
    TRY(kjit_change_finish(&changing->change, status, again));
    return *again || !changing->name
               ? KJIT_OK
               : kjit_module_kernel(changing->change.module, changing->name, &changing->kernel);
}

static void drop_change(void *item, bool abandoned) {
    struct changing *changing = item;
    (void)abandoned;
    kjit_change_end(&changing->change);
    free(changing->name);
}

static const struct task_kind KERNELS = {sizeof(struct changing), plan_change, fetch_change, finish_change,
                                         drop_change};
static const struct task_kind RELOAD = {sizeof(struct changing), plan_change, fetch_change, finish_change,
                                        drop_change};

kjit_status kjit_kernels_start(kjit_module *module, const char *const *names, size_t count, kjit_task **out) {
    REQUIRE(out);
    *out = NULL;
    REQUIRE(module);
    if (count) REQUIRE(names);
    struct name_list list = {module, names};
    return kjit_task_start(&(struct task_desc){&KERNELS, count, &list, module->device, module}, out);
}

kjit_status kjit_reload_start(kjit_module *module, kjit_task **out) {
    REQUIRE(out);
    *out = NULL;
    REQUIRE(module);
    struct name_list list = {module, NULL};
    return kjit_task_start(&(struct task_desc){&RELOAD, 1, &list, module->device, module}, out);
}

kjit_status kjit_task_kernel(kjit_task *task, size_t index, kjit_kernel **out) {
    REQUIRE(out);
    *out = NULL;
    REQUIRE(task);
    void *item;
    TRY(kjit_task_item(task, &KERNELS, index, &item));
    *out = ((struct changing *)item)->kernel;
    return KJIT_OK;
}
