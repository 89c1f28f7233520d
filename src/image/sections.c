// Every later release must read what this one wrote. So add a member only at the end of a record or
// section, and read it only if bytes are left; or add a section.
#include "image/sections.h"

#include "base/types/types.h"
#include "image/host_options.h"

static void code_named_bytes(struct codec *codec, void *item) {
    struct named_bytes *named = item;
    kjit_code_string(codec, &named->name);
    kjit_code_bytes(codec, &named->contents);
}

// Whether a member that was added to the end of a record is there to read, or is `set` and so to be written.
static bool has_more(const struct codec *codec, bool set) {
    return kjit_codec_reading(codec) ? codec->in.size > 0 : set;
}

void kjit_code_recipe_key(struct codec *codec, struct recipe *recipe) {
    kjit_code_string(codec, &recipe->name);
    kjit_code_string(codec, &recipe->file_name);
    kjit_code_bytes(codec, &recipe->source);
    kjit_code_strings(codec, &recipe->options);
    kjit_code_strings(codec, &recipe->instantiate);
    CODE_LIST(codec, &recipe->headers, code_named_bytes);
    CODE_LIST(codec, &recipe->link, code_named_bytes);
    kjit_code_bytes(codec, &recipe->assertions);
    if (has_more(codec, recipe->compiler)) CODE_NUMBER(codec, recipe->compiler, 1);
    kjit_codec_require(codec, recipe->compiler <= COMPILER_NVCC);
}

static void code_recipe(struct codec *codec, kjit_image *image) {
    kjit_code_recipe_key(codec, &image->recipe);
}

static void code_roots(struct codec *codec, kjit_image *image) {
    kjit_code_strings(codec, &image->recipe.roots);
    kjit_codec_require(codec, image->recipe.roots.count > ROOT_SOURCE);
}

static void code_target(struct codec *codec, kjit_image *image) {
    char text[ARCH_TEXT_SIZE];
    kjit_arch_text(image->arch, text);
    const char *arch = text;
    kjit_code_string(codec, &arch);
    if (kjit_codec_reading(codec)) kjit_codec_require(codec, kjit_arch_parse(arch, &image->arch) == KJIT_OK);
    kjit_code_string(codec, &image->toolchain.version);
    kjit_code_digest(codec, &image->toolchain.compiler);
    kjit_code_digest(codec, &image->toolchain.additions);
    struct choice *choice = &image->choice;
    if (!has_more(codec, choice->compiler)) return;
    CODE_NUMBER(codec, choice->compiler, 1);
    kjit_codec_require(codec, choice->compiler == COMPILER_NVRTC || choice->compiler == COMPILER_NVCC);
    kjit_code_string(codec, &choice->version);
    kjit_code_string(codec, &choice->reason);
    CODE_NUMBER(codec, image->recipe.nvcc_options, 1);
    CODE_NUMBER(codec, choice->nvcc_options, 1);
    kjit_code_digest(codec, &choice->nvcc_id);
    kjit_code_string(codec, &choice->preprocessor);
    kjit_code_strings(codec, &choice->host_dirs);
    if (has_more(codec, choice->nvcc_options & ALL_HOST_GROUPS))
        kjit_code_strings(codec, &image->recipe.host_options);
}

static void code_input(struct codec *codec, void *item) {
    struct input *input = item;
    CODE_NUMBER(codec, input->base, 1);
    kjit_codec_require(codec, input->base <= INPUT_ABSOLUTE);
    CODE_NUMBER(codec, input->root, 4);
    kjit_code_string(codec, &input->path);
    CODE_NUMBER(codec, input->present, 1);
    if (!input->present) return;
    kjit_code_digest(codec, &input->digest);
    kjit_code_bytes(codec, &input->contents);
    if (has_more(codec, input->file_number)) CODE_NUMBER(codec, input->file_number, 4);
}

static void code_inputs(struct codec *codec, kjit_image *image) {
    CODE_LIST(codec, &image->inputs, code_input);
    for (size_t i = 0; i < image->inputs.count; i++) {
        const struct input *input = &image->inputs.items[i];
        kjit_codec_require(codec, input->base != INPUT_USER || input->root < image->recipe.roots.count);
    }
}

static bool is_stored_kind(uint8_t kind) {
    return kind <= KJIT_KIND_RAW || kjit_kind_is_fp8(kind);
}

static void code_type(struct codec *codec, void *item) {
    kjit_type *type = item;
    CODE_NUMBER(codec, type->kind, 1);
    CODE_NUMBER(codec, type->pointee_kind, 1);
    CODE_NUMBER(codec, type->flags, 2);
    CODE_NUMBER(codec, type->size, 4);
    CODE_NUMBER(codec, type->pointee_size, 8);
    kjit_codec_require(codec, is_stored_kind(type->kind) && is_stored_kind(type->pointee_kind));
}

static void code_param_names(struct codec *codec, kjit_kernel_info *kernel) {
    const bool reads = kjit_codec_reading(codec);
    string_vector names = {.items = (const char **)kernel->param_names};
    for (size_t i = 0; names.items && i < kernel->param_count; i++)
        if (*names.items[i]) names.count = kernel->param_count;
    if (has_more(codec, names.count)) {
        kjit_code_strings(codec, &names);
        kjit_codec_require(codec, names.count == kernel->param_count);
    } else if (reads && kernel->param_count && !codec->malformed) {
        codec->out_of_memory =
            !(names.items = kjit_arena_alloc(codec->arena, kernel->param_count, sizeof *names.items));
        kjit_codec_require(codec, names.items != NULL);
        for (size_t i = 0; names.items && i < kernel->param_count; i++) names.items[i] = "";
    }
    if (reads) kernel->param_names = names.items;
}

static void code_kernel(struct codec *codec, void *item) {
    kjit_kernel_info *kernel = item;
    kjit_code_string(codec, &kernel->name);
    kjit_code_string(codec, &kernel->symbol);
    kjit_code_string(codec, &kernel->signature);
    kjit_code_list(codec, &kernel->param_types, &kernel->param_count, sizeof(kjit_type), code_type);
    string_vector spellings = {.items = (const char **)kernel->param_spellings};
    if (spellings.items) spellings.count = kernel->param_count;
    kjit_code_strings(codec, &spellings);
    kjit_codec_require(codec, spellings.count == kernel->param_count);
    if (kjit_codec_reading(codec)) kernel->param_spellings = spellings.items;
    CODE_NUMBER(codec, kernel->registers, 4);
    CODE_NUMBER(codec, kernel->shared_bytes, 4);
    CODE_NUMBER(codec, kernel->local_bytes, 4);
    code_param_names(codec, kernel);
}

static void code_global(struct codec *codec, void *item) {
    kjit_global_info *global = item;
    kjit_code_string(codec, &global->name);
    kjit_code_string(codec, &global->symbol);
    CODE_NUMBER(codec, global->size, 8);
    if (kjit_codec_reading(codec)) global->type_spelling = "";
    if (!has_more(codec, global->address_type.kind)) return;
    code_type(codec, &global->address_type);
    kjit_code_string(codec, &global->type_spelling);
}

static void code_symbols(struct codec *codec, kjit_image *image) {
    CODE_LIST(codec, &image->kernels, code_kernel);
    CODE_LIST(codec, &image->globals, code_global);
    kjit_code_strings(codec, &image->instantiated);
    kjit_codec_require(codec, image->instantiated.count == image->recipe.instantiate.count);
}

static void code_layout(struct codec *codec, void *item) {
    struct layout *layout = item;
    CODE_NUMBER(codec, layout->kind, 1);
    CODE_NUMBER(codec, layout->size, 8);
    CODE_NUMBER(codec, layout->offset, 8);
    kjit_code_string(codec, &layout->name);
    kjit_codec_require(codec, ++codec->depth <= LAYOUT_DEEPEST && !((layout->size | layout->offset) >> 56));
    CODE_LIST(codec, &layout->children, code_layout);
    codec->depth--;
    kjit_codec_require(codec, is_stored_kind(layout->kind) ||
                                  (layout->kind == LAYOUT_ARRAY && layout->children.count == 1 &&
                                   layout->children.items->size));
}

static void code_param_layouts(struct codec *codec, void *item) {
    CODE_LIST(codec, (struct param_layouts *)item, code_layout);
}

static void code_variable_type(struct codec *codec, void *item) {
    struct variable_type *type = item;
    kjit_code_digest(codec, &type->unseen);
    code_layout(codec, &type->layout);
}

static void code_types(struct codec *codec, kjit_image *image) {
    if (!has_more(codec, image->param_layouts.count || image->variable_types.count)) return;
    CODE_LIST(codec, &image->param_layouts, code_param_layouts);
    CODE_LIST(codec, &image->variable_types, code_variable_type);
    size_t kernels = image->param_layouts.count, variables = image->variable_types.count;
    kjit_codec_require(codec, (!kernels || kernels == image->kernels.count) &&
                                  (!variables || variables == image->globals.count));
    for (size_t i = 0; i < kernels && !codec->malformed; i++)
        kjit_codec_require(codec,
                           !image->param_layouts.items[i].count ||
                               image->param_layouts.items[i].count == image->kernels.items[i].param_count);
}

static void code_code(struct codec *codec, kjit_image *image) {
    // A section's body starts 4 bytes short of a multiple of 8, so the cubin, an ELF file, is aligned.
    kjit_code_bytes(codec, &image->cubin);
    kjit_code_bytes(codec, &image->ptx);
}

static void code_notes(struct codec *codec, kjit_image *image) {
    kjit_code_string(codec, &image->log);
    kjit_code_optional_string(codec, &image->uncacheable);
}

// Only an older kjit wrote this: each place where it overwrote a folder's path.
static void code_patched_area(struct codec *codec, void *area) {
    CODE_NUMBER(codec, *(uint8_t *)area, 1);
}

static void code_patches(struct codec *codec, kjit_image *image) {
    enum { IN_PTX_DATA = 1 };
    VECTOR(uint8_t) areas = {0};
    if (has_more(codec, false)) CODE_LIST(codec, &areas, code_patched_area);
    if (areas.count) image->was_patched = memchr(areas.items, IN_PTX_DATA, areas.count) != NULL;
}

static void code_bareness(struct codec *codec, kjit_image *image) {
    if (!has_more(codec, image->source == SOURCE_ABSENT)) return;
    if (kjit_code_number(codec, 1, 1) && kjit_codec_reading(codec)) image->source = SOURCE_ABSENT;
}

static void code_stamps(struct codec *codec, kjit_image *image) {
    if (kjit_codec_reading(codec)) image->is_entry = true;
    for (size_t i = 0; i < image->inputs.count && !codec->malformed; i++) {
        if (!image->inputs.items[i].present) continue;
        struct stamp *stamp = &image->inputs.items[i].stamp;
        CODE_NUMBER(codec, stamp->device, 8);
        CODE_NUMBER(codec, stamp->inode, 8);
        CODE_NUMBER(codec, stamp->size, 8);
        CODE_NUMBER(codec, stamp->modified_ns, 8);
        CODE_NUMBER(codec, stamp->changed_ns, 8);
    }
}

const struct section kjit_sections[] = {
    {"RCPE", .code = code_recipe},
    {"ROOT", .code = code_roots},
    {"TRGT", .code = code_target},
    {"INPT", .code = code_inputs},
    {"SYMB", .code = code_symbols},
    {"CODE", .code = code_code},
    {"NOTE", .code = code_notes},
    {"stmp", .local = true, .code = code_stamps},
    {"type", .only_if_set = true, .code = code_types},
    {"path", .local = true, .only_if_set = true, .code = code_patches},
    {"bare", .only_if_set = true, .code = code_bareness},
};
const size_t kjit_section_count = COUNT_OF(kjit_sections);

static kjit_status digest_written(struct codec *codec, struct digest *out) {
    bool failed = codec->out.failed;
    *out = kjit_digest(codec->out.data, codec->out.size);
    kjit_buffer_free(&codec->out);
    return failed ? FAIL_NO_MEMORY() : KJIT_OK;
}

kjit_status kjit_recipe_key(const struct recipe *recipe, struct digest *key) {
    struct codec codec = {0};
    kjit_code_recipe_key(&codec, (struct recipe *)recipe);
    return digest_written(&codec, key);
}

kjit_status kjit_image_state(const kjit_image *image, struct digest *state) {
    struct codec codec = {0};
    code_target(&codec, (kjit_image *)image);
    code_inputs(&codec, (kjit_image *)image);
    return digest_written(&codec, state);
}
