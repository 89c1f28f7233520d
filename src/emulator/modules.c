// Loads a module's PTX, and decodes each kernel when it is first asked for.
#include "emulator/emulator.h"

#include "image/names.h"

struct emulated_module {
    struct ptx_module ptx;
    const kjit_image *image;
    struct decoded_kernel *kernels;
};

// A saved module's own headers pass for the toolkit's, so a mere likeness of the name is not enough.
static void grant_allowances(struct source_file *file) {
    file->is_memcpy_async = strstr(file->path, "/cuda/__memcpy_async/");
    file->trusts_shuffles = strstr(file->path, "/cooperative_groups/details/") ||
                            strcmp(kjit_file_name(file->path), "cooperative_groups.h") == 0 ||
                            strstr(file->path, "/cub/block/block_radix_rank.cuh");
}

// A file is the user's only if the image names it.
static kjit_status identify_files(const kjit_image *image, struct ptx_module *ptx) {
    struct file_names names;
    TRY(kjit_names_of_image(&names, &ptx->arena, image));
    for (size_t i = 0; i < ptx->files.count; i++) {
        struct source_file *file = &ptx->files.items[i];
        const struct named_file *found = kjit_names_find(&names, file->path);
        const char *given = found ? NULL : kjit_names_given_by_line(image, file->path);
        file->toolkit = !found && !given;
        if (found)
            file->path = found->path, file->text = found->text;
        else if (given)
            file->path = given;
        else
            TRY(kjit_names_reveal(&names, image->toolchain.include_dirs, &file->path));
        if (file->toolkit) grant_allowances(file);
    }
    return KJIT_OK;
}

static bool list_texts(const kjit_image *image, struct ptx_module *ptx) {
    bool fits = PUSH(&ptx->arena, &ptx->texts, image->recipe.source);
    for (size_t i = 0; i < image->recipe.headers.count; i++)
        fits &= PUSH(&ptx->arena, &ptx->texts, image->recipe.headers.items[i].contents);
    for (size_t i = 0; i < image->recipe.link.count; i++)
        fits &= PUSH(&ptx->arena, &ptx->texts, image->recipe.link.items[i].contents);
    for (size_t i = 0; i < image->inputs.count; i++)
        if (image->inputs.items[i].contents.size)
            fits &= PUSH(&ptx->arena, &ptx->texts, image->inputs.items[i].contents);
    return fits;
}

// Literals are rounded as they are read, so this is done in the default floating-point environment.
static kjit_status read_module(struct emulated_module *module, struct machine *machine) {
    const kjit_image *image = module->image;
    TRY(kjit_emu_module_parse(&module->ptx, image->ptx));
    TRY(identify_files(image, &module->ptx));
    if (!list_texts(image, &module->ptx)) return FAIL_NO_MEMORY();
    return kjit_emu_module_place(&module->ptx, machine);
}

kjit_status kjit_emu_load(void *self, const kjit_image *image, void **out) {
    struct emulator *emulator = self;
    TRY(kjit_emu_check_usable(emulator));
    if (!kjit_arch_ptx_runs_on(image->arch, emulator->arch))
        return FAIL(KJIT_ERROR_UNAVAILABLE,
                    "%s: code for %s does not run on sm_%d%d; build it for that, or set KJIT_EMULATOR_ARCH",
                    image->info.name, image->info.arch, emulator->arch.major, emulator->arch.minor);
    if (!image->ptx.size)
        return FAIL(KJIT_ERROR_UNSUPPORTED,
                    "the emulator needs PTX, and a part of module %s has only machine code",
                    image->info.name);
    struct emulated_module *module = calloc(1, sizeof *module);
    if (!module) return FAIL_NO_MEMORY();
    module->image = image;
    fenv_t callers = enter_default_environment();
    kjit_status status = read_module(module, &emulator->machine);
    fesetenv(&callers);
    if (status == KJIT_OK)
        *out = module;
    else
        kjit_emu_unload(self, module);
    return status;
}

void kjit_emu_unload(void *self, void *handle) {
    struct emulator *emulator = self;
    struct emulated_module *module = handle;
    pthread_mutex_lock(&emulator->lock);
    for (struct decoded_kernel *kernel = module->kernels; kernel; kernel = kernel->next) {
        if (emulator->timeline.last_kernel == kernel) emulator->timeline.last_kernel = NULL;
        kjit_arena_free(&kernel->program.arena);
    }
    kjit_emu_module_unplace(&module->ptx);
    pthread_mutex_unlock(&emulator->lock);
    kjit_arena_free(&module->ptx.arena);
    free(module);
}

static kjit_status find_kernel(struct emulated_module *module, const struct symbol *symbol,
                               struct decoded_kernel **out) {
    for (*out = module->kernels; *out; *out = (*out)->next)
        if ((*out)->symbol == symbol) return KJIT_OK;
    struct decoded_kernel *kernel = kjit_arena_alloc(&module->ptx.arena, 1, sizeof *kernel);
    if (!kernel) return FAIL_NO_MEMORY();
    *kernel = (struct decoded_kernel){module->kernels, .symbol = symbol};
    fenv_t callers = enter_default_environment();
    kjit_status status = kjit_emu_decode(&kernel->program, &module->ptx, symbol);
    fesetenv(&callers);
    if (status == KJIT_OK)
        *out = module->kernels = kernel;
    else
        kjit_arena_free(&kernel->program.arena);
    return status;
}

static void describe(const struct emulated_module *module, struct decoded_kernel *kernel,
                     const kjit_kernel_info *info, struct function *out) {
    const struct routine *routine = kernel->symbol->routine;
    kernel->name = info->name;
    kernel->image = module->image;
    kernel->info = info;
    out->handle = kernel;
    out->max_block_threads =
        routine->max_threads && routine->max_threads < MAX_THREADS ? (int)routine->max_threads : MAX_THREADS;
    out->registers = (int)info->registers;
    out->shared_bytes = kernel->program.shared_bytes;
    out->local_bytes = info->local_bytes;
    out->constant_bytes = module->ptx.constant_bytes;
    memcpy(out->cluster, routine->cluster, sizeof out->cluster);
}

kjit_status kjit_emu_function(void *self, void *handle, const char *name, struct function *out) {
    struct emulator *emulator = self;
    struct emulated_module *module = handle;
    const struct symbol *symbol = find_symbol(&module->ptx, (struct bytes){name, strlen(name)});
    const kjit_kernel_info *info;
    for (size_t i = 0; (info = kjit_image_kernel(module->image, i)) && strcmp(info->symbol, name) != 0;) i++;
    if (!info || !symbol || !symbol->defined || !symbol->routine || !symbol->routine->is_kernel)
        return FAIL(KJIT_ERROR_NOT_FOUND, "the module's PTX has no kernel %s", name);
    struct decoded_kernel *kernel;
    pthread_mutex_lock(&emulator->lock);
    kjit_status status = find_kernel(module, symbol, &kernel);
    if (status == KJIT_OK) describe(module, kernel, info, out);
    pthread_mutex_unlock(&emulator->lock);
    return status;
}

kjit_status kjit_emu_global(void *self, void *handle, const char *name, void **address) {
    (void)self;
    const struct emulated_module *module = handle;
    const struct symbol *symbol = find_symbol(&module->ptx, (struct bytes){name, strlen(name)});
    if (!symbol || symbol->routine || !symbol->address)
        return FAIL(KJIT_ERROR_NOT_FOUND, "the module's PTX has no variable %s", name);
    *address = (void *)(uintptr_t)symbol->address;
    return KJIT_OK;
}
