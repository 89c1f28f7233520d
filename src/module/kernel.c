// Finds a module's kernels by name.
#include "base/buffer.h"
#include "module/fixed_block.h"
#include "module/handles.h"
#include "module/names.h"
#include "module/update/change.h"
#include "module/variants/specialization.h"

#include <string.h>

static bool answers_to(const kjit_image *image, const kjit_kernel_info *kernel, const char *name) {
    if (kjit_names_equal(kernel->name, name) || kjit_names_equal(kernel->signature, name)) return true;
    // The user's spelling of a template's arguments need not be the compiler's.
    for (size_t i = 0; i < image->instantiated.count; i++)
        if (strcmp(image->instantiated.items[i], kernel->symbol) == 0 &&
            kjit_names_equal(image->recipe.instantiate.items[i], name))
            return true;
    return false;
}

static kjit_status fail_ambiguous(const kjit_image *image, const char *name) {
    struct buffer list = {0};
    for (size_t i = 0; i < image->kernels.count; i++)
        if (answers_to(image, &image->kernels.items[i], name))
            kjit_buffer_format(&list, "\n  %s", image->kernels.items[i].signature);
    kjit_set_error("kernel \"%s\" is ambiguous in module %s; name one of:%s", name, image->recipe.name,
                   kjit_buffer_string(&list));
    kjit_buffer_free(&list);
    return KJIT_ERROR_ARGUMENT;
}

kjit_status kjit_match_kernel(const kjit_image *image, const char *name, const kjit_kernel_info **out) {
    *out = NULL;
    bool ambiguous = false;
    const kjit_kernel_info *by_symbol = NULL;
    for (size_t i = 0; i < image->kernels.count; i++) {
        const kjit_kernel_info *kernel = &image->kernels.items[i];
        if (strcmp(kernel->symbol, name) == 0) by_symbol = kernel;
        if (!answers_to(image, kernel, name)) continue;
        ambiguous = *out != NULL;
        *out = kernel;
    }
    if (!*out) *out = by_symbol;
    return ambiguous ? fail_ambiguous(image, name) : KJIT_OK;
}

void kjit_binding_describe(const kjit_device *device, const kjit_kernel_info *info, struct binding *binding) {
    binding->function.name = info->name;
    const struct function *function = &binding->function;
    size_t shared_limit = device->info.max_shared_bytes;
    binding->attributes = (kjit_kernel_attributes){
        .info = info,
        .native = device->context ? function->handle : NULL,
        .max_block_threads = function->max_block_threads,
        .registers = function->registers,
        .local_bytes = function->local_bytes,
        .shared_bytes = function->shared_bytes,
        .max_dynamic_shared_bytes =
            shared_limit > function->shared_bytes ? shared_limit - function->shared_bytes : 0,
        .constant_bytes = function->constant_bytes,
        .cluster = {function->cluster[0], function->cluster[1], function->cluster[2]},
        .block = {function->block[0], function->block[1], function->block[2]},
    };
}

kjit_status kjit_bind_in_image(kjit_module *module, struct loaded_image *loaded, const kjit_kernel_info *info,
                               struct binding **out) {
    struct binding **slot = &loaded->bindings[info - loaded->image->kernels.items];
    if (!*slot) {
        const kjit_device *device = module->device;
        struct binding *binding = kjit_arena_alloc(&loaded->arena, 1, sizeof *binding);
        if (!binding) return FAIL_NO_MEMORY();
        TRY(device->backend->function(device->self, loaded->handle, info->symbol, &binding->function));
        kjit_read_fixed_block(loaded->image, info->symbol, &binding->function);
        kjit_binding_describe(device, info, binding);
        binding->loaded = loaded;
        binding->has_copies = loaded->copies.count;
        if (loaded->image->param_layouts.count)
            binding->layouts = loaded->image->param_layouts.items[info - loaded->image->kernels.items].items;
        if (binding->layouts && !(binding->accepted = kjit_arena_alloc(&loaded->arena, info->param_count,
                                                                       sizeof *binding->accepted)))
            return FAIL_NO_MEMORY();
        *slot = binding;
    }
    *out = *slot;
    return KJIT_OK;
}

// Every live image has the plain kernels, and the oldest that has a kernel is the one to use: then it
// does not move when an image is added. `*out` is NULL where none has it.
static kjit_status bind_if_present(kjit_module *module, const char *name, struct binding **out) {
    struct loaded_image *oldest = NULL;
    const kjit_kernel_info *found = NULL;
    for (struct loaded_image *loaded = module->newest; loaded; loaded = loaded->older) {
        const kjit_kernel_info *info;
        TRY(kjit_match_kernel(loaded->image, name, &info));
        if (!info) continue;
        oldest = loaded;
        found = info;
    }
    *out = NULL;
    return found ? kjit_bind_in_image(module, oldest, found, out) : KJIT_OK;
}

static kjit_status fail_unknown(const kjit_module *module, const char *name) {
    struct nearest nearest = {.wanted = name};
    bool by_signature = strchr(name, '(') != NULL;
    for (const struct loaded_image *loaded = module->newest; loaded; loaded = loaded->older)
        for (size_t i = 0; i < loaded->image->kernels.count; i++) {
            const kjit_kernel_info *kernel = &loaded->image->kernels.items[i];
            kjit_nearest_offer(&nearest, by_signature ? kernel->signature : kernel->name);
        }
    kjit_nearest_fail(&nearest, "kernel", module->main->image->recipe.name);
    // A template that nothing has instantiated is in no list, so what is nearest may be nothing like it.
    if (nearest.name && (2 * nearest.distance <= strlen(name) || strpbrk(name, "(<") || !*name))
        return KJIT_ERROR_NOT_FOUND;
    // The log says why a source yields no kernel.
    return FAIL(KJIT_ERROR_NOT_FOUND, "%s%s it is a template, give its arguments, as in \"%s<float>\"%s%s",
                kjit_last_error(), nearest.name ? " If" : "; if", name, nearest.name ? "" : "\n",
                nearest.name ? "" : module->main->image->info.log);
}

// Whether the name ends in template arguments.
static bool names_template(const char *name) {
    const char *close = strrchr(name, '>');
    return close && kjit_names_equal(close, ">");
}

bool kjit_module_lacks_template(const kjit_module *module, const char *name) {
    const kjit_kernel_info *info = NULL;
    for (const struct loaded_image *loaded = module->newest; !info && loaded; loaded = loaded->older)
        (void)kjit_match_kernel(loaded->image, name, &info);
    return !info && names_template(name);
}

// Called with the lock held, and lets go of it while a template is built.
static kjit_status bind(kjit_module *module, const char *name, struct binding **out) {
    TRY(bind_if_present(module, name, out));
    if (!*out && names_template(name)) {
        pthread_mutex_unlock(&module->lock);
        kjit_status status = kjit_change_make((struct change){&kjit_instantiation, module, .name = name});
        pthread_mutex_lock(&module->lock);
        TRY(status);
        TRY(bind_if_present(module, name, out));
    }
    return *out ? KJIT_OK : fail_unknown(module, name);
}

kjit_status kjit_kernel_bind(kjit_kernel *kernel) {
    struct binding *binding;
    pthread_mutex_lock(&kernel->module->lock);
    kjit_status status = bind(kernel->module, kernel->name, &binding);
    if (status == KJIT_OK) kernel->binding = binding;
    pthread_mutex_unlock(&kernel->module->lock);
    return status;
}

static kjit_status add_handle(kjit_module *module, const char *name, kjit_kernel **out) {
    struct binding *binding;
    TRY(bind(module, name, &binding));
    // Another thread may have added it while this one did not hold the lock.
    if ((*out = kjit_handles_find(module, name))) return KJIT_OK;
    return kjit_handles_add(module, name, binding, out);
}

kjit_status kjit_module_kernel(kjit_module *module, const char *name, kjit_kernel **out) {
    REQUIRE(out);
    *out = NULL;
    REQUIRE(module);
    REQUIRE(name);
    kjit_kernel *kernel = kjit_handles_find(module, name);
    if (kernel) {
        if (!kernel->binding) TRY(kjit_kernel_bind(kernel));
        *out = kernel;
        return KJIT_OK;
    }
    pthread_mutex_lock(&module->lock);
    kjit_status status = add_handle(module, name, out);
    pthread_mutex_unlock(&module->lock);
    return status;
}

kjit_status kjit_module_prepare(kjit_module *module) {
    REQUIRE(module);
    kjit_status status = KJIT_OK;
    struct binding *binding;
    pthread_mutex_lock(&module->lock);
    for (struct loaded_image *loaded = module->newest; loaded; loaded = loaded->older)
        for (size_t i = 0; i < loaded->image->kernels.count && status == KJIT_OK; i++)
            status = kjit_bind_in_image(module, loaded, &loaded->image->kernels.items[i], &binding);
    pthread_mutex_unlock(&module->lock);
    return status;
}

kjit_status kjit_kernel_describe(kjit_kernel *kernel, const kjit_kernel_attributes **out) {
    REQUIRE(out);
    *out = NULL;
    REQUIRE(kernel);
    struct binding *binding;
    struct visit visit;
    for (;;) {
        struct specialization *twin = NULL;
        TRY(kjit_kernel_enter(kernel, &binding, &visit));
        kjit_status status = kjit_twin_wanted(kernel->module, binding, &twin);
        if (status == KJIT_OK && !twin) break;
        kjit_readers_leave(visit);
        TRY(status);
        TRY(kjit_specialization_await(twin));
    }
    if (!binding->is_borrowed) binding->loaded->is_described = true;
    *out = &binding->attributes;
    kjit_readers_leave(visit);
    return KJIT_OK;
}
