// Makes a recipe from a kjit_module_desc. It reads and cleans the source and the linked parts, puts the
// options in canonical form, sorts headers and instantiations, and replaces each folder by a root number.
// Equal requests then have equal keys.
#include "compile/compile.h"

#include "base/buffer.h"
#include "base/cxx/demangle.h"
#include "base/map.h"
#include "base/os/file.h"
#include "base/settings.h"
#include "base/text.h"
#include "compile/inputs/text.h"
#include "compile/options/options.h"
#include "compile/options/parts.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

// Links stay as they are, since one may be pointed elsewhere later.
static kjit_status make_absolute(struct arena *arena, const char *path, const char **out) {
    char cwd[PATH_MAX] = "";
    if (*path != '/' && !getcwd(cwd, sizeof cwd))
        return FAIL(KJIT_ERROR_FILE, "cannot find %s: the working directory: %s", path, strerror(errno));
    struct buffer text = {0};
    kjit_buffer_text(&text, strcmp(cwd, "/") == 0 ? "" : cwd);
    for (size_t size; *path; path += size + (path[size] == '/')) {
        size = strcspn(path, "/");
        if (size > 1 || (size == 1 && *path != '.')) kjit_buffer_format(&text, "/%.*s", (int)size, path);
    }
    if (!text.size) kjit_buffer_text(&text, "/");
    struct bytes made;
    TRY(kjit_buffer_finish(&text, arena, &made));
    *out = made.data;
    return KJIT_OK;
}

// Adds the folder of the file at `path` as the next root, or an empty root for NULL.
static kjit_status add_root_of(struct arena *arena, struct recipe *recipe, const char *path) {
    if (!path) return kjit_strings_add(arena, &recipe->roots, "");
    TRY(make_absolute(arena, path, &path));
    size_t size = (size_t)(kjit_file_name(path) - path);
    return kjit_strings_add(arena, &recipe->roots, kjit_arena_copy(arena, path, size > 1 ? size - 1 : size));
}

static kjit_status read_file(struct arena *arena, struct recipe *recipe, const char *path, size_t limit,
                             struct bytes *out) {
    struct stat info;
    TRY(kjit_file_read(arena, AT_FDCWD, path, limit, out, &info));
    struct recipe_file file = {.digest = kjit_digest(out->data, out->size), .stamp = kjit_stamp_take(&info)};
    TRY(make_absolute(arena, path, &file.path));
    return PUSH(arena, &recipe->files, file) ? KJIT_OK : FAIL_NO_MEMORY();
}

// A `size` of 0 stands for NUL-terminated text.
static kjit_status copy_data(struct arena *arena, const char *name, const void *data, size_t size,
                             size_t limit, struct bytes *out) {
    if (!size) size = strnlen(data, limit + 1);
    if (size > limit) return FAIL(KJIT_ERROR_ARGUMENT, "%s is over the limit of %zu MiB", name, limit >> 20);
    return kjit_arena_keep(arena, (struct bytes){data, size}, out);
}

static kjit_status take_names(struct arena *arena, const kjit_module_desc *desc, struct recipe *recipe) {
    const char *file = desc->path ? kjit_file_name(desc->path) : "module";
    const char *dot = strrchr(file, '.');
    if (desc->name && *desc->name)
        recipe->name = kjit_arena_string(arena, desc->name);
    else
        recipe->name = kjit_arena_copy(arena, file, dot && dot != file ? (size_t)(dot - file) : strlen(file));
    if (!recipe->name) return FAIL_NO_MEMORY();
    char *file_name =
        desc->path ? kjit_arena_string(arena, file) : kjit_arena_format(arena, "%s.cu", recipe->name);
    if (!file_name) return FAIL_NO_MEMORY();
    for (char *slash = file_name; (slash = strchr(slash, '/'));) *slash = '_';
    recipe->file_name = file_name;
    return KJIT_OK;
}

static kjit_status take_source(struct arena *arena, const kjit_module_desc *desc, struct recipe *recipe) {
    if (!desc->code == !desc->path)
        return FAIL(KJIT_ERROR_ARGUMENT, "a module needs either .code or .path, but has %s",
                    desc->code ? "both" : "neither");
    struct bytes raw;
    TRY(take_names(arena, desc, recipe));
    TRY(desc->path ? read_file(arena, recipe, desc->path, MAX_SOURCE_BYTES, &raw)
                   : copy_data(arena, recipe->file_name, desc->code, 0, MAX_SOURCE_BYTES, &raw));
    TRY(kjit_text_clean(arena, desc->path ? desc->path : recipe->file_name, raw, &recipe->source));
    return add_root_of(arena, recipe, desc->path);
}

static int compare_names(const void *a, const void *b) {
    return strcmp(((const struct named_bytes *)a)->name, ((const struct named_bytes *)b)->name);
}

static kjit_status take_headers(struct arena *arena, const kjit_header *header, struct recipe *recipe) {
    for (size_t i = 1; header && (header->name || header->code); header++, i++) {
        if (!header->name || !*header->name || !header->code)
            return FAIL(KJIT_ERROR_ARGUMENT, "header %zu of module %s has no .%s", i, recipe->name,
                        header->code ? "name" : "code");
        struct named_bytes taken = {.name = kjit_arena_string(arena, header->name)};
        TRY(copy_data(arena, header->name, header->code, 0, MAX_SOURCE_BYTES, &taken.contents));
        TRY(kjit_text_clean(arena, header->name, taken.contents, &taken.contents));
        if (!taken.name || !PUSH(arena, &recipe->headers, taken)) return FAIL_NO_MEMORY();
    }
    struct named_bytes *headers = recipe->headers.items;
    if (headers) qsort(headers, recipe->headers.count, sizeof *headers, compare_names);
    for (size_t i = 1; headers && i < recipe->headers.count; i++)
        if (compare_names(&headers[i - 1], &headers[i]) == 0)
            return FAIL(KJIT_ERROR_ARGUMENT, "module %s has two headers named %s", recipe->name,
                        headers[i].name);
    return KJIT_OK;
}

// As with nvcc, a file of that name in the working directory comes before the search path.
static kjit_status take_pre_include(struct arena *arena, const char *name, struct recipe *recipe) {
    struct stat info;
    struct named_bytes key = {.name = name};
    bool in_memory = recipe->headers.count &&
                     bsearch(&key, recipe->headers.items, recipe->headers.count, sizeof key, compare_names);
    if (in_memory || stat(name, &info) != 0 || S_ISDIR(info.st_mode))
        return kjit_strings_add(arena, &recipe->options,
                                kjit_arena_format(arena, OPTION_PRE_INCLUDE ":%s", name));
    TRY(kjit_strings_add(
        arena, &recipe->options,
        kjit_arena_format(arena, OPTION_PRE_INCLUDE "%zu:%s", recipe->roots.count, kjit_file_name(name))));
    return add_root_of(arena, recipe, name);
}

static kjit_status take_host(struct arena *arena, const struct options *options, struct recipe *recipe) {
    const char *name = options->host_compiler;
    recipe->nvcc_options |= options->nvcc_options & NVCC_ANY_HOST;
    if (name) recipe->host_compiler = name;
    return name && strchr(name, '/') ? make_absolute(arena, name, &recipe->host_compiler) : KJIT_OK;
}

kjit_status kjit_recipe_take_host(struct arena *arena, const char *const *options, struct recipe *recipe) {
    struct options parsed;
    TRY(kjit_options_parse(arena, options, &parsed));
    return take_host(arena, &parsed, recipe);
}

static kjit_status take_options(struct arena *arena, const kjit_module_desc *desc, struct recipe *recipe,
                                struct arch *arch) {
    struct options options;
    TRY(kjit_options_parse(arena, desc->options, &options));
    recipe->options = options.flags;
    recipe->nvcc_options = options.nvcc_options;
    recipe->host_options = options.host_options;
    TRY(take_host(arena, &options, recipe));
    struct map taken = {0};
    for (size_t i = 0; i < options.include_dirs.count; i++) {
        const char *folder;
        TRY(make_absolute(arena, options.include_dirs.items[i], &folder));
        // Stored, two roots are two folders, and #include_next would find a header twice.
        if (kjit_map_get(&taken, folder, strlen(folder))) continue;
        if (!kjit_map_put(arena, &taken, folder, strlen(folder), recipe)) return FAIL_NO_MEMORY();
        TRY(kjit_strings_add(arena, &recipe->options,
                             kjit_arena_format(arena, OPTION_INCLUDE_PATH "%zu", recipe->roots.count)));
        TRY(kjit_strings_add(arena, &recipe->roots, folder));
    }
    for (size_t i = 0; i < options.pre_includes.count; i++)
        TRY(take_pre_include(arena, options.pre_includes.items[i], recipe));
    return kjit_arch_parse_wanted(desc->arch && *desc->arch ? desc->arch : options.arch, arch);
}

static bool is_text(enum part_kind kind) {
    return kind == PART_SOURCE || kind == PART_PTX;
}

static size_t limit_of(const char *name) {
    return kjit_part_kind(name) == PART_SOURCE ? MAX_SOURCE_BYTES : MAX_LINK_BYTES;
}

static kjit_status clean_part(struct arena *arena, const char *name, struct bytes *contents) {
    if (!is_text(kjit_part_kind(name))) return KJIT_OK;
    // NVRTC's own size for PTX counts the final NUL, and programs save it so.
    if (contents->size && !contents->data[contents->size - 1]) contents->size--;
    return kjit_text_clean(arena, name, *contents, contents);
}

static kjit_status take_part(struct arena *arena, const kjit_link_input *input, struct recipe *recipe) {
    const char *name = input->path ? input->path : input->name;
    if (!name || !input->path == !input->data)
        return FAIL(KJIT_ERROR_ARGUMENT, "link input %zu of module %s needs either .path, or .name and .data",
                    recipe->link.count + 1, recipe->name);
    enum part_kind kind = kjit_part_kind(name);
    if (kind == PART_UNKNOWN)
        return FAIL(KJIT_ERROR_ARGUMENT, "cannot link %s: the name must end in " PART_ENDINGS, name);
    if (!is_text(kind) && input->data && !input->size)
        return FAIL(KJIT_ERROR_ARGUMENT, "link input %s is binary, so it needs a .size", name);
    size_t limit = limit_of(name);
    struct named_bytes part = {.name = kjit_arena_string(arena, kjit_file_name(name))};
    TRY(input->path ? read_file(arena, recipe, name, limit, &part.contents)
                    : copy_data(arena, name, input->data, input->size, limit, &part.contents));
    TRY(clean_part(arena, name, &part.contents));
    if (!part.name || !PUSH(arena, &recipe->link, part)) return FAIL_NO_MEMORY();
    return kind == PART_SOURCE ? add_root_of(arena, recipe, input->path) : KJIT_OK;
}

static kjit_status add_instantiation(struct arena *arena, struct recipe *recipe, const char *name) {
    TRY(kjit_name_canonical(arena, name, &name));
    name += *name == '&';
    if (!*name) return FAIL(KJIT_ERROR_ARGUMENT, "module %s: an instantiation is empty", recipe->name);
    string_vector *list = &recipe->instantiate;
    size_t at = list->count;
    while (at && strcmp(list->items[at - 1], name) > 0) at--;
    if (at && strcmp(list->items[at - 1], name) == 0) return KJIT_OK;
    TRY(kjit_strings_add(arena, list, name));
    memmove(list->items + at + 1, list->items + at, (list->count - 1 - at) * sizeof *list->items);
    list->items[at] = name;
    return KJIT_OK;
}

kjit_status kjit_compiler_parse(const char *setting, enum compiler *out) {
    static const char *const NAMES[] = {
        [COMPILER_AUTO] = "auto", [COMPILER_NVRTC] = "nvrtc", [COMPILER_NVCC] = "nvcc"};
    bool in_code = setting && *setting;
    const char *name = in_code ? setting : kjit_env("KJIT_COMPILER");
    for (*out = COMPILER_AUTO; *out < COUNT_OF(NAMES); ++*out)
        if (!name || strcasecmp(name, NAMES[*out]) == 0) return KJIT_OK;
    return FAIL(KJIT_ERROR_ARGUMENT, "%s is \"%s\"; use auto, nvrtc or nvcc",
                in_code ? "the compiler" : "KJIT_COMPILER", name);
}

kjit_status kjit_recipe_make(struct arena *arena, const kjit_module_desc *desc, struct recipe *recipe,
                             struct arch *arch) {
    *recipe = (struct recipe){0};
    TRY(kjit_compiler_parse(desc->compiler, &recipe->compiler));
    TRY(take_source(arena, desc, recipe));
    TRY(take_headers(arena, desc->headers, recipe));
    TRY(take_options(arena, desc, recipe, arch));
    if (desc->assertions)
        TRY(copy_data(arena, ".assertions", desc->assertions, 0, MAX_SOURCE_BYTES, &recipe->assertions));
    for (const kjit_link_input *in = desc->link; in && (in->name || in->data || in->path); in++)
        TRY(take_part(arena, in, recipe));
    for (const char *const *name = desc->instantiate; name && *name; name++)
        TRY(add_instantiation(arena, recipe, *name));
    return KJIT_OK;
}

kjit_status kjit_recipe_reread(struct arena *arena, const struct recipe *old, struct recipe *out) {
    TRY(kjit_recipe_copy(arena, old, out));
    out->files.count = 0;
    size_t next = 0;
    if (old->files.count && *old->roots.items[ROOT_SOURCE]) {
        const char *path = old->files.items[next++].path;
        TRY(read_file(arena, out, path, MAX_SOURCE_BYTES, &out->source));
        TRY(kjit_text_clean(arena, path, out->source, &out->source));
    }
    // The parts that came from files are in the same order as the files.
    for (size_t i = 0; i < out->link.count && next < old->files.count; i++) {
        struct named_bytes *part = &out->link.items[i];
        const char *path = old->files.items[next].path;
        if (strcmp(kjit_file_name(path), part->name) != 0) continue;
        TRY(read_file(arena, out, path, limit_of(path), &part->contents));
        TRY(clean_part(arena, path, &part->contents));
        next++;
    }
    return KJIT_OK;
}

kjit_status kjit_recipe_instantiate(struct arena *arena, struct recipe *recipe, const char *name) {
    // With no room left the array is copied, so a recipe that shares it does not see the change.
    recipe->instantiate.capacity = recipe->instantiate.count;
    return add_instantiation(arena, recipe, name);
}
