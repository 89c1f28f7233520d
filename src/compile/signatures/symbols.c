// Reads the symbols from the PTX and the cubin, leaves out those of libraries, and fills the image's lists
// with names, spelled types and layouts.
#include "compile/signatures/symbols.h"

#include "base/cxx/demangle.h"
#include "base/types/types.h"
#include "compile/signatures/param_names.h"
#include "ptx/items.h"

struct listing {
    struct arena *arena;
    kjit_image *image;
    struct map source_by_symbol;
    const struct inquiry *main;
    kernel_vector *kernels;
};

// Such as cuRAND's tables, which are in no namespace.
static bool is_in_library(const struct file_table *table, const char *name) {
    for (size_t i = 0; i < table->all.count; i++) {
        const struct file *file = table->all.items[i]->file;
        if (file && file->is_users && kjit_bytes_have(file->text, name)) return false;
    }
    if (kjit_bytes_have(table->request->recipe->source, name)) return false;
    for (size_t i = 0; i < table->all.count; i++) {
        const struct file *file = table->all.items[i]->file;
        if (file && !file->is_users && kjit_bytes_have(file->text, name)) return true;
    }
    return false;
}

static kjit_status add_symbol(struct listing *listing, const struct cubin_symbol *code) {
    const struct inquiry *source = kjit_map_get(&listing->source_by_symbol, code->name, strlen(code->name));
    // The main source may declare a kernel that was compiled elsewhere, or the types that it takes.
    struct kernel kernel = {.code = *code, .source = source ? source : listing->main};
    if (!code->is_kernel) {
        const char *name;
        TRY(kjit_demangle(listing->arena, code->name, &name));
        bool is_guessed = kjit_map_get(&kernel.source->guessed_variables, name, strlen(name));
        // A variable of the user's may be in a namespace that NVIDIA's libraries also use.
        if ((kjit_name_is_librarys(name) && !is_guessed) || !kjit_symbol_may_change(kjit_bytes(code->name)))
            return KJIT_OK;
        kernel.is_private = strchr(name, '(') || (!is_guessed && is_in_library(listing->main->table, name));
    }
    return PUSH(listing->arena, listing->kernels, kernel) ? KJIT_OK : FAIL_NO_MEMORY();
}

// The PTX gives the order of the source. The cubin has the last word on what exists.
static kjit_status add_symbols(struct listing *listing) {
    const kjit_image *image = listing->image;
    struct cubin_symbols cubin = {0};
    struct ptx_items items;
    if (image->cubin.size) TRY(kjit_cubin_read(listing->arena, image->cubin, image->arch, &cubin));
    if (!image->ptx.size) {
        for (size_t i = 0; i < cubin.all.count; i++) TRY(add_symbol(listing, cubin.all.items[i]));
        return KJIT_OK;
    }
    TRY(kjit_ptx_read(listing->arena, image->ptx, &items));
    for (size_t i = 0; i < items.count; i++) {
        const struct ptx_item *item = &items.items[i];
        bool is_kernel = item->kind == PTX_KERNEL;
        if (!item->defined || (!is_kernel && !kjit_ptx_is_global(item))) continue;
        const struct cubin_symbol *built = kjit_map_get(&cubin.by_name, item->name.data, item->name.size);
        if (image->cubin.size && !built) continue;
        struct cubin_symbol code =
            built ? *built : (struct cubin_symbol){.is_kernel = is_kernel, .size = item->variable.size};
        code.param_sizes = (size_vector){0};
        for (size_t k = 0; is_kernel && k < item->routine->params.count; k++)
            if (!PUSH(listing->arena, &code.param_sizes, (uint32_t)item->routine->params.items[k].size))
                return FAIL_NO_MEMORY();
        if (!(code.name = kjit_arena_copy(listing->arena, item->name.data, item->name.size)))
            return FAIL_NO_MEMORY();
        TRY(add_symbol(listing, &code));
        // Listed twice, it is refused as ambiguous.
        if (code.has_twin) TRY(add_symbol(listing, &code));
    }
    return KJIT_OK;
}

static kjit_status index_source(struct listing *listing, struct inquiry *source) {
    struct ptx_items items;
    TRY(kjit_ptx_read(listing->arena, source->ptx, &items));
    for (size_t i = 0; i < items.count; i++) {
        struct bytes name = items.items[i].name;
        if ((items.items[i].kind == PTX_KERNEL || kjit_ptx_is_global(&items.items[i])) &&
            items.items[i].defined &&
            !kjit_map_put(listing->arena, &listing->source_by_symbol, name.data, name.size, source))
            return FAIL_NO_MEMORY();
    }
    return KJIT_OK;
}

// A symbol spells a plain function's parameters best. A template's it spells in terms of its arguments.
static kjit_status spell_params(struct arena *arena, const struct kernel *kernel, const char **out) {
    const struct question *answer = kernel->answer;
    const char *params = !answer                                                             ? NULL
                         : kernel->params && (!answer->params || !strchr(kernel->name, '<')) ? kernel->params
                                                                                             : answer->params;
    size_t count = kernel->code.param_sizes.count;
    string_vector each = {0};
    if (params) TRY(kjit_list_split(arena, kjit_bytes(params), &each));
    for (size_t i = 0; i < count; i++) {
        if (each.count == count)
            TRY(kjit_type_respell(arena, each.items[i], &out[i]));
        else
            out[i] = answer ? kjit_arena_string(arena, kjit_type_spell(answer->signature.types.items[i]).text)
                            : kjit_arena_format(arena, "%u bytes", kernel->code.param_sizes.items[i]);
        if (!out[i]) return FAIL_NO_MEMORY();
    }
    return KJIT_OK;
}

// Gives each of a kernel's parameters a layout, if any has one.
static kjit_status add_layouts(kjit_image *image, const struct question *answer) {
    struct param_layouts layouts = {0};
    bool has_any = false;
    for (size_t i = 0; answer && i < answer->signature.layouts.count; i++)
        has_any |= answer->signature.layouts.items[i].kind;
    for (size_t i = 0; has_any && i < answer->signature.layouts.count; i++) {
        if (!PUSH(&image->arena, &layouts, answer->signature.layouts.items[i])) return FAIL_NO_MEMORY();
        TRY(kjit_layout_own(&image->arena, &layouts.items[i]));
    }
    return PUSH(&image->arena, &image->param_layouts, layouts) ? KJIT_OK : FAIL_NO_MEMORY();
}

// "float const (*) [4]" as "const float[4]".
static kjit_status spell_variable(struct arena *arena, const struct question *answer, const char **out) {
    TRY(kjit_type_respell(arena, answer->params ? answer->params : "its type *", out));
    const char *star = strstr(*out, "(*)"), *end = star ? star : *out + strlen(*out) - 1;
    while (end > *out && end[-1] == ' ') end--;
    *out = kjit_arena_format(arena, "%.*s%s", (int)(end - *out), *out, star ? star + strlen("(*)") : "");
    return *out ? KJIT_OK : FAIL_NO_MEMORY();
}

static kjit_status add_variable(kjit_image *image, const struct kernel *variable) {
    struct arena *arena = &image->arena;
    const struct question *answer = variable->answer;
    kjit_global_info global = {kjit_arena_string(arena, variable->name),
                               kjit_arena_string(arena, variable->code.name), variable->code.size,
                               .type_spelling = ""};
    struct variable_type type = {0};
    if (answer) {
        const struct inquiry *source = variable->source;
        struct reach reach = {0};
        global.address_type = *answer->signature.types.items;
        type.layout = *answer->signature.layouts.items;
        if (!type.layout.kind)
            type.layout = (struct layout){global.address_type.pointee_kind, .size = global.size};
        TRY(kjit_layout_own(arena, &type.layout));
        TRY(spell_variable(arena, answer, &global.type_spelling));
        TRY(kjit_reach_from(&source->declarations, global.type_spelling, false, &reach));
        if (reach.has_unseen) type.unseen = reach.digest;
    }
    bool added = global.name && global.symbol && PUSH(arena, &image->globals, global) &&
                 PUSH(arena, &image->variable_types, type);
    return added ? KJIT_OK : FAIL_NO_MEMORY();
}

static kjit_status add_kernel(kjit_image *image, const struct kernel *kernel) {
    struct arena *arena = &image->arena;
    size_t count = kernel->code.param_sizes.count;
    kjit_type *types = kjit_arena_alloc(arena, count, sizeof *types);
    const char **spellings = kjit_arena_alloc(arena, count, sizeof *spellings);
    const char **names = kjit_arena_alloc(arena, count, sizeof *names);
    if (!types || !spellings || !names) return FAIL_NO_MEMORY();
    TRY(kjit_param_names_find(arena, kernel, names));
    for (size_t i = 0; i < count; i++)
        types[i] = kernel->answer
                       ? kernel->answer->signature.types.items[i]
                       : (kjit_type){.kind = KJIT_KIND_RAW, .size = kernel->code.param_sizes.items[i]};
    TRY(spell_params(arena, kernel, spellings));
    TRY(add_layouts(image, kernel->answer));
    struct buffer text = {0};
    struct bytes signature;
    kjit_buffer_format(&text, "%s(", kernel->name);
    for (size_t i = 0; i < count; i++) kjit_buffer_format(&text, "%s%s", i ? ", " : "", spellings[i]);
    kjit_buffer_text(&text, ")");
    TRY(kjit_buffer_finish(&text, arena, &signature));
    kjit_kernel_info info = {
        .name = kjit_arena_string(arena, kernel->name),
        .symbol = kjit_arena_string(arena, kernel->code.name),
        .signature = signature.data,
        .param_count = count,
        .param_types = types,
        .param_spellings = spellings,
        .param_names = names,
        .registers = kernel->code.registers,
        .shared_bytes = kernel->code.shared_bytes,
        .local_bytes = kernel->code.local_bytes,
    };
    return info.name && info.symbol && PUSH(arena, &image->kernels, info) ? KJIT_OK : FAIL_NO_MEMORY();
}

// Some releases of the assembler let this pass.
static kjit_status check_shared(struct arena *arena, const kjit_image *image, const struct kernel *kernel) {
    if (kernel->code.shared_bytes <= 48 << 10 || image->arch.suffix) return KJIT_OK;
    const char *log = kjit_arena_format(arena, "error: %s uses too much shared data (%u bytes)\n",
                                        kernel->name, kernel->code.shared_bytes);
    if (!log) return FAIL_NO_MEMORY();
    return kjit_fail_compile(&image->recipe, log, "");
}

static void explain_no_kernel(const struct inquiry *main, struct buffer *log) {
    const struct guesses *guesses = &main->guesses;
    kjit_buffer_format(log, "%s:1: warning: there is no kernel", main->name);
    if (guesses->templates.count)
        kjit_buffer_format(log,
                           " yet: %s is a template, and nothing instantiates it. Launch it by a name such as "
                           "\"%s<float>\", or give that name in .instantiate.\n",
                           guesses->templates.items[0], guesses->templates.items[0]);
    else if (guesses->kernels.count)
        kjit_buffer_format(log, ": %s is only declared, or an #if leaves it out.\n",
                           guesses->kernels.items[0].name);
    else
        kjit_buffer_text(log, ": no function is marked __global__.\n");
}

kjit_status kjit_symbols_list(struct arena *arena, kjit_image *image, struct inquiry *const *sources,
                              size_t count, kernel_vector *out) {
    struct listing listing = {.arena = arena, .image = image, .main = sources[0], .kernels = out};
    for (size_t i = 1; i < count; i++) TRY(index_source(&listing, sources[i]));
    TRY(add_symbols(&listing));
    return kjit_signatures_match(arena, out, sources, count);
}

kjit_status kjit_kernels_store(struct arena *arena, kjit_image *image, const kernel_vector *kernels,
                               const struct inquiry *main, struct buffer *log) {
    for (size_t i = 0; i < kernels->count; i++) {
        const struct kernel *kernel = &kernels->items[i];
        if (!kernel->code.is_kernel) {
            TRY(add_variable(image, kernel));
            continue;
        }
        TRY(check_shared(arena, image, kernel));
        TRY(add_kernel(image, kernel));
        if (!kernel->answer)
            kjit_buffer_format(log,
                               "%s:1: warning: %s takes only KJIT_RAW arguments, since the "
                               "source has no declaration of it that can be named from outside.\n",
                               kernel->source->name, kernel->name);
    }
    if (!image->kernels.count) explain_no_kernel(main, log);
    for (size_t i = 0; i < main->instantiate.count; i++)
        TRY(kjit_strings_add(&image->arena, &image->instantiated,
                             kjit_arena_string(&image->arena, main->instantiated[i])));
    return KJIT_OK;
}
