// Wraps another library's kernel in a module that has no code of its own. The driver gives the size of each
// parameter, and the demangled symbol its spelling. A spelling that names no number or pointer leaves it raw.
#include "base/buffer.h"
#include "base/cxx/demangle.h"
#include "module/module.h"

static kjit_status read_signature(struct arena *arena, const size_t *sizes, kjit_kernel_info *info) {
    const char *demangled, **spellings = kjit_arena_alloc(arena, info->param_count + 1, sizeof *spellings);
    kjit_type *types = kjit_arena_alloc(arena, info->param_count + 1, sizeof *types);
    struct bytes name, list;
    string_vector spelled = {0};
    const char **names = kjit_arena_alloc(arena, info->param_count, sizeof *names);
    if (!spellings || !names || !types) return FAIL_NO_MEMORY();
    TRY(kjit_demangle(arena, info->symbol, &demangled));
    kjit_function_split(demangled, &name, &list);
    TRY(kjit_list_split(arena, list, &spelled));
    bool is_spelled = spelled.count == info->param_count;
    for (size_t i = 0; i < info->param_count; i++) {
        names[i] = "";
        types[i] = kjit_type_read(is_spelled ? spelled.items[i] : "", sizes[i]);
        if (is_spelled) TRY(kjit_type_respell(arena, spelled.items[i], &spellings[i]));
        if (!is_spelled && !(spellings[i] = kjit_arena_format(arena, "%zu bytes", sizes[i])))
            return FAIL_NO_MEMORY();
    }
    info->param_types = types;
    info->param_spellings = spellings;
    info->param_names = names;
    if (!(info->name = kjit_arena_copy(arena, name.data, name.size))) return FAIL_NO_MEMORY();
    struct buffer signature = {0};
    kjit_buffer_format(&signature, "%s(", info->name);
    for (size_t i = 0; i < info->param_count; i++)
        kjit_buffer_format(&signature, "%s%s", i ? ", " : "", spellings[i]);
    kjit_buffer_text(&signature, ")");
    return kjit_buffer_finish_text(&signature, arena, &info->signature);
}

struct borrowing {
    void *native;
    kjit_kernel **out;
};

static kjit_status wrap(kjit_module *module, const void *argument) {
    const struct borrowing *borrowing = argument;
    const kjit_device *device = module->device;
    struct {
        kjit_kernel kernel;
        struct binding binding;
        kjit_kernel_info info;
    } *made = kjit_arena_alloc(&module->arena, 1, sizeof *made);
    size_t *sizes;
    if (!made) return FAIL_NO_MEMORY();
    const struct function *function = &made->binding.function;
    TRY(device->backend->borrow(device->self, &module->arena, borrowing->native, &made->binding.function,
                                &made->info.symbol, &sizes, &made->info.param_count));
    TRY(read_signature(&module->arena, sizes, &made->info));
    made->info.registers = (uint32_t)function->registers;
    made->info.shared_bytes = (uint32_t)function->shared_bytes;
    made->info.local_bytes = (uint32_t)function->local_bytes;
    kjit_binding_describe(device, &made->info, &made->binding);
    made->binding.is_borrowed = true;
    made->kernel = (kjit_kernel){module, made->info.name, &made->binding};
    *borrowing->out = &made->kernel;
    return KJIT_OK;
}

kjit_status kjit_kernel_borrow(kjit_device *device, void *native, kjit_kernel **out) {
    REQUIRE(out);
    *out = NULL;
    REQUIRE(device);
    REQUIRE(native);
    kjit_module *module;
    if (!device->backend->borrow) return FAIL(KJIT_ERROR_UNSUPPORTED, "the emulator cannot run a CUfunction");
    return kjit_module_make(device, wrap, &(struct borrowing){native, out}, &module);
}

void kjit_kernel_destroy(kjit_kernel *kernel) {
    if (kernel && !kernel->module->main) kjit_module_unload(kernel->module);
}
