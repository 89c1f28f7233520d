// Puts the layer on a device, and loads checked modules.
#include "bounds/checker.h"

#include "base/buffer.h"
#include "bounds/bounds.h"

const char kjit_checker_kind;

kjit_status kjit_checker_write(struct checker *checker, void *to, const void *from, size_t size) {
    TRY(BELOW(checker, copy, &(struct copy){to, from, .width = size, .rows = 1}, checker->side_stream));
    return BELOW(checker, stream_wait, checker->side_stream);
}

// Lists each kernel's twin beside it, for the emulator.
static kjit_status list_twins(struct checked_module *module) {
    kjit_image *image = module->image;
    struct arena *arena = &image->arena;
    size_t count = image->kernels.count, twin_count = module->code.kernels.count;
    kjit_kernel_info *infos = kjit_arena_alloc(arena, 2 * count + 1, sizeof *infos);
    if (!infos || !(module->twins = kjit_arena_alloc(arena, twin_count + 1, sizeof *module->twins)))
        return FAIL_NO_MEMORY();
    for (size_t i = 0; i < twin_count; i++) {
        const char *symbol = (module->twins[i].kernel = &module->code.kernels.items[i])->symbol;
        if (!kjit_map_put(arena, &module->twins_by_symbol, symbol, strlen(symbol), &module->twins[i]))
            return FAIL_NO_MEMORY();
    }
    for (size_t i = 0; i < count; i++) {
        infos[i] = infos[count + i] = image->kernels.items[i];
        struct twin *twin = kjit_map_get(&module->twins_by_symbol, infos[i].symbol, strlen(infos[i].symbol));
        if (twin) twin->info = &infos[count + i];
        if (!(infos[count + i].symbol = kjit_arena_format(arena, "%s" CHECKED_SUFFIX, infos[i].symbol)))
            return FAIL_NO_MEMORY();
    }
    image->kernels.items = infos;
    image->kernels.count = image->kernels.capacity = 2 * count;
    image->param_layouts.count = 0;
    return KJIT_OK;
}

static void forget(struct checker *checker, struct checked_module *module) {
    for (size_t i = 0; i < module->variables.count; i++)
        kjit_checker_remove_block(checker, module->variables.items[i]);
}

static kjit_status add_variables(struct checker *checker, struct checked_module *module) {
    kjit_image *image = module->image;
    for (size_t i = 0; i < image->globals.count; i++) {
        const kjit_global_info *info = &image->globals.items[i];
        void *address;
        // The assembler may have left it out, or it may be another module's.
        if (!info->size || BELOW(checker, global, module->handle, info->symbol, &address) != KJIT_OK)
            continue;
        struct block *block = kjit_arena_alloc(&image->arena, 1, sizeof *block);
        if (!block || !PUSH(&image->arena, &module->variables, block)) return FAIL_NO_MEMORY();
        *block =
            (struct block){{(uintptr_t)address, .end = (uintptr_t)address + info->size}, .name = info->name};
        TRY(kjit_checker_add_block(checker, block));
    }
    return KJIT_OK;
}

static kjit_status join(struct checker *checker, struct checked_module *module) {
    void *link;
    module->number = ++checker->module_count;
    TRY(BELOW(checker, global, module->handle, CHECKED_LINK, &link));
    TRY(kjit_checker_write(checker, link, &(struct module_link){(uintptr_t)checker->state, module->number},
                           sizeof(struct module_link)));
    TRY(add_variables(checker, module));
    checker->uses_table |= module->code.uses_table;
    module->next = checker->modules;
    checker->modules = module;
    return KJIT_OK;
}

// A module that is loaded from the same image has the cubin already, whatever the cache does.
static kjit_status share_cubin(struct checker *checker, kjit_image *image) {
    kjit_status status = KJIT_OK;
    pthread_mutex_lock(&checker->lock);
    const struct checked_module *module = checker->modules;
    while (module && module->image->lender != image->lender) module = module->next;
    if (module && module->image->cubin.size) {
        image->arch = module->image->arch;
        status = kjit_arena_keep(&image->arena, module->image->cubin, &image->cubin);
    }
    pthread_mutex_unlock(&checker->lock);
    return status;
}

static kjit_status load_checked(struct checker *checker, kjit_image *image, assembler assemble,
                                const void *argument, void **out) {
    const kjit_device *device = checker->layer.device;
    if (!image->ptx.size) return FAIL(KJIT_ERROR_UNSUPPORTED, "a linked part has only machine code");
    struct checked_module *module = kjit_arena_alloc(&image->arena, 1, sizeof *module);
    if (!module) return FAIL_NO_MEMORY();
    module->image = image;
    TRY(kjit_bounds_rewrite(&image->arena, image, &module->code));
    TRY(list_twins(module));
    image->ptx = module->code.ptx;
    image->cubin = (struct bytes){0};
    TRY(share_cubin(checker, image));
    if (device->context && !image->cubin.size) TRY(assemble(argument, image));
    kjit_image_seal(image, image->lender->info.origin);
    TRY(device->backend->load(device->self, image, &module->handle));
    pthread_mutex_lock(&checker->lock);
    kjit_status status = join(checker, module);
    if (status != KJIT_OK) forget(checker, module);
    pthread_mutex_unlock(&checker->lock);
    if (status != KJIT_OK) {
        BELOW(checker, unload, module->handle);
        return status;
    }
    for (size_t i = 0; i < module->code.unchecked.count; i++)
        WARN(checker, "module %s: bounds are not checked for %s", image->info.name,
             module->code.unchecked.items[i]);
    *out = module->handle;
    return KJIT_OK;
}

kjit_status kjit_bounds_load(const kjit_device *device, kjit_image *image, assembler assemble,
                             const void *argument, void **module) {
    struct checker *checker = checker_of(device->self);
    kjit_image *checked;
    TRY(kjit_image_borrow(image, &checked));
    kjit_status status = load_checked(checker, checked, assemble, argument, module);
    if (status == KJIT_OK) return KJIT_OK;
    kjit_image_free(checked);
    if (status != KJIT_ERROR_UNSUPPORTED && status != KJIT_ERROR_UNAVAILABLE && status != KJIT_ERROR_DRIVER &&
        status != KJIT_ERROR_NOT_FOUND)
        return status;
    WARN(checker, "module %s: bounds are not checked at all, since %s", image->info.name, kjit_last_error());
    return device->backend->load(device->self, image, module);
}

void kjit_bounds_note_native(const kjit_device *device, const char *name) {
    if (device->checks_bounds)
        kjit_log(device->log, KJIT_LOG_WARNING,
                 "%s: bounds are not checked for launches by its native handle", name);
}

// The unload waits for the module's kernels, and what they have recorded is put into words while that can be
// done.
static void unload(void *self, void *handle) {
    struct checker *checker = checker_of(self);
    pthread_mutex_lock(&checker->lock);
    struct checked_module *module = checker->modules;
    while (module && module->handle != handle) module = module->next;
    if (module) module->handle = NULL;
    if (module) forget(checker, module);
    pthread_mutex_unlock(&checker->lock);
    BELOW(checker, unload, handle);
    if (!module) return;
    pthread_mutex_lock(&checker->lock);
    (void)kjit_checker_collect(checker);
    struct checked_module **link = &checker->modules;
    while (*link != module) link = &(*link)->next;
    *link = module->next;
    (void)kjit_checker_publish(checker);
    pthread_mutex_unlock(&checker->lock);
    kjit_image_free(module->image);
}

static kjit_status review(void *self, kjit_status status) {
    struct checker *checker = checker_of(self);
    if (status != KJIT_OK && status != KJIT_ERROR_CONTEXT_LOST) return status;
    kjit_status collected = KJIT_OK;
    pthread_mutex_lock(&checker->lock);
    if (status == KJIT_OK)
        collected = kjit_checker_collect(checker);
    else
        CLEAN_UP(kjit_checker_collect(checker));
    const char *finding = checker->finding;
    checker->finding = NULL;
    pthread_mutex_unlock(&checker->lock);
    if (finding && status != KJIT_OK) kjit_set_error("%s; and then: %s", finding, kjit_last_error());
    if (finding && status == KJIT_OK) status = FAIL(KJIT_ERROR_OUT_OF_BOUNDS, "%s", finding);
    if (status == KJIT_OK) status = collected;
    free((void *)finding);
    return status;
}

static void close_layer(void *self) {
    struct checker *checker = checker_of(self);
    const struct backend *below = checker->layer.below;
    checker->uses_table = false;
    checker->layer.backend.trim(self);
    kjit_checker_free_tables(checker);
    if (checker->freeing_stream) below->stream_destroy(self, checker->freeing_stream);
    if (checker->state) (void)below->free(self, MEMORY_DEVICE, checker->state, NULL);
    if (checker->records) (void)below->free(self, MEMORY_PINNED, (void *)checker->records, NULL);
    kjit_layer_remove(&checker->layer);
    pthread_mutex_destroy(&checker->lock);
    free((void *)checker->finding);
    free(checker);
    below->close(self);
}

kjit_status kjit_bounds_attach(kjit_device *device) {
    struct checker *checker = malloc(sizeof *checker);
    if (!checker) return FAIL_NO_MEMORY();
    *checker = (struct checker){.self = device->self,
                                .lock = PTHREAD_MUTEX_INITIALIZER,
                                .quarantine_end = &checker->oldest_freed,
                                .is_table_old = true};
    kjit_layer_add(device, &checker->layer, &kjit_checker_kind);
    struct backend *backend = &checker->layer.backend;
    backend->close = close_layer;
    backend->unload = unload;
    backend->review = review;
    kjit_checker_watch_memory(backend);
    kjit_checker_watch_launches(backend);
    device->checks_bounds = true;

    void *records, *state;
    TRY(BELOW(checker, side_stream, &checker->side_stream));
    TRY(BELOW(checker, stream_create, &checker->freeing_stream));
    TRY(BELOW(checker, alloc, MEMORY_PINNED, RECORD_KINDS * sizeof *checker->records, NULL, &records));
    checker->records = memset(records, 0, RECORD_KINDS * sizeof *checker->records);
    TRY(BELOW(checker, alloc, MEMORY_DEVICE, sizeof *checker->state, NULL, &state));
    checker->state = state;
    return kjit_checker_write(checker, state, &(struct shared_state){.records = (uintptr_t)records},
                              sizeof *checker->state);
}
