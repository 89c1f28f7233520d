// Each copy is listed with its loaded image, and is found by the address of its original.
#include "module/variants/copies.h"

#include "device/memory.h"
#include "device/queue.h"

static void expose(struct loaded_image *loaded, struct variable_copy *copy) {
    if (!copy->is_writable) return;
    copy->is_exposed = true;
    loaded->has_exposed_copy = true;
}

static bool was_given(const kjit_module *module, const char *original) {
    for (size_t i = 0; i < module->given.count; i++)
        if (!module->given.items[i].is_old && module->given.items[i].start == (uintptr_t)original)
            return true;
    return module->generation.is_exposed;
}

kjit_status kjit_copies_add(kjit_module *module, struct loaded_image *loaded, struct bytes symbol,
                            struct variable_copy copy) {
    kjit_device *device = module->device;
    void *own;
    const char *name = kjit_arena_copy(&loaded->arena, symbol.data, symbol.size);
    if (!name) return FAIL_NO_MEMORY();
    kjit_status status = device->backend->global(device->self, loaded->handle, name, &own);
    // The assembler may have left it out, with the code that read it.
    if (status == KJIT_ERROR_NOT_FOUND) return KJIT_OK;
    TRY(status);
    TRY(kjit_memory_write_now(device, own, copy.original, copy.size));
    copy.own = own;
    if (!PUSH(&loaded->arena, &loaded->copies, copy)) return FAIL_NO_MEMORY();
    if (was_given(module, copy.original)) expose(loaded, &loaded->copies.items[loaded->copies.count - 1]);
    return KJIT_OK;
}

static kjit_status queue_copy(const kjit_device *device, const struct variable_copy *copy,
                              struct byte_range range, void *stream) {
    return device->backend->copy(device->self,
                                 &(struct copy){copy->own + range.start, copy->original + range.start,
                                                .width = range.end - range.start, .rows = 1},
                                 stream);
}

kjit_status kjit_copies_write(kjit_module *module, const char *original, struct byte_range range) {
    struct queue queue = {.device = module->device};
    for (const struct loaded_image *loaded = module->newest; loaded; loaded = loaded->older)
        for (size_t i = 0; i < loaded->copies.count; i++) {
            if (loaded->copies.items[i].original != original) continue;
            TRY(queue_copy(module->device, &loaded->copies.items[i], range, NULL));
            queue.wait = true;
        }
    return kjit_queue_finish(&queue);
}

void kjit_copies_expose(kjit_module *module, const char *original) {
    if (!original) module->generation.is_exposed = true;
    for (struct loaded_image *loaded = module->newest; loaded; loaded = loaded->older)
        for (size_t i = 0; i < loaded->copies.count; i++)
            if (!original || loaded->copies.items[i].original == original)
                expose(loaded, &loaded->copies.items[i]);
}

kjit_status kjit_copies_refresh(const kjit_device *device, const struct loaded_image *loaded,
                                bool is_captured, struct launch *launch) {
    if (!is_captured && !loaded->has_exposed_copy) return KJIT_OK;
    for (size_t i = 0; i < loaded->copies.count; i++) {
        const struct variable_copy *copy = &loaded->copies.items[i];
        if (!(is_captured ? copy->is_writable : copy->is_exposed)) continue;
        TRY(queue_copy(device, copy, (struct byte_range){0, copy->size}, launch->stream));
        launch->dependent = false; // It must not start before the copy has ended.
    }
    return KJIT_OK;
}
