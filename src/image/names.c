// Names are handed out in the order of the image's inputs, so a reader of the image can repeat what its
// compile did.
#include "image/names.h"

#include "base/buffer.h"
#include "base/text.h"
#include "image/roots.h"

void kjit_path_shorten(char *path) {
    char *start = path + (*path == '/'), *floor = start, *out = start;
    for (const char *at = start; *at;) {
        size_t size = strcspn(at, "/"), taken = size + (at[size] == '/');
        bool up = size == 2 && at[0] == '.' && at[1] == '.';
        if (up && out > floor) {
            do out--;
            while (out > floor && out[-1] != '/');
        } else if (size > 1 || (size == 1 && *at != '.')) {
            out = (char *)memmove(out, at, taken) + taken;
            if (up) floor = out;
        }
        at += taken;
    }
    *out = '\0';
}

static const char *path_of(const struct file_names *names, const struct input *input, const char *name) {
    const string_vector *roots = &names->recipe->roots;
    if (input->base == INPUT_ABSOLUTE) return input->path;
    const char *root = input->root < roots->count ? roots->items[input->root] : "";
    if (!*root || kjit_starts_with(root, STORED_ROOT)) return name;
    return kjit_arena_format(names->arena, "%s/%s", root, input->path);
}

kjit_status kjit_names_add(struct file_names *names, const struct input *input, const char **name) {
    struct arena *arena = names->arena;
    struct named_file *file;
    char *text = kjit_arena_string(arena, input->path);
    if (!text) return FAIL_NO_MEMORY();
    kjit_path_shorten(text);
    // The assembler cannot read a quote in a file's name, however it is escaped.
    for (char *quote = text; (quote = strchr(quote, '"'));) *quote = '\'';
    while ((file = kjit_map_get(&names->by_name, text, strlen(text))) &&
           !kjit_bytes_equal(file->text, input->contents))
        if (!(text = kjit_arena_format(arena, "%u/%s", input->root, text))) return FAIL_NO_MEMORY();
    *name = text;
    if (file) return KJIT_OK;
    if (!(file = kjit_arena_alloc(arena, 1, sizeof *file))) return FAIL_NO_MEMORY();
    *file = (struct named_file){text, path_of(names, input, text), input->contents};
    bool added = file->path && kjit_map_put(arena, &names->by_name, text, strlen(text), file) &&
                 kjit_map_put(arena, &names->by_path, file->path, strlen(file->path), file);
    return added ? KJIT_OK : FAIL_NO_MEMORY();
}

static kjit_status add_text(struct file_names *names, uint32_t root, struct named_bytes text) {
    const char *name;
    return kjit_names_add(names, &(struct input){INPUT_USER, root, text.name, .contents = text.contents},
                          &name);
}

static bool is_source(struct named_bytes part) {
    const char *ending = strrchr(part.name, '.');
    return ending && strcmp(ending, ".cu") == 0;
}

kjit_status kjit_names_begin(struct file_names *names, struct arena *arena, const struct recipe *recipe) {
    *names = (struct file_names){.arena = arena, .recipe = recipe};
    uint32_t root = (uint32_t)recipe->roots.count;
    for (size_t i = 0; i < recipe->headers.count; i++) TRY(add_text(names, root, recipe->headers.items[i]));
    TRY(add_text(names, ROOT_SOURCE, (struct named_bytes){recipe->file_name, recipe->source}));
    for (size_t i = recipe->link.count; i--;)
        if (is_source(recipe->link.items[i])) TRY(add_text(names, --root, recipe->link.items[i]));
    return KJIT_OK;
}

kjit_status kjit_names_of_image(struct file_names *names, struct arena *arena, const kjit_image *image) {
    const char *name;
    TRY(kjit_names_begin(names, arena, &image->recipe));
    for (size_t i = 0; i < image->inputs.count; i++)
        if (image->inputs.items[i].present && image->inputs.items[i].base != INPUT_TOOLKIT)
            TRY(kjit_names_add(names, &image->inputs.items[i], &name));
    return KJIT_OK;
}

// The compilers put their working directory, "/", before a name. With -lineinfo it is a real path, perhaps of
// another machine.
const struct named_file *kjit_names_find(const struct file_names *names, const char *name) {
    const struct named_file *file = kjit_map_get(&names->by_path, name, strlen(name));
    if (kjit_starts_with(name, DESCRIPTORS)) return NULL;
    for (const char *slash; !file && (slash = strchr(name, '/')); name = slash + 1)
        file = kjit_map_get(&names->by_name, name, strlen(name));
    return file ? file : kjit_map_get(&names->by_name, name, strlen(name));
}

// A directive has a line number, a space, and the name in quotes.
static bool gives_name(struct bytes text, const char *name) {
    size_t size = strlen(name);
    for (size_t at = 3; size && at + size < text.size; at++) {
        const char *found = memmem(text.data + at, text.size - at - 1, name, size);
        if (!found) break;
        if (found[size] == '"' && found[-1] == '"' && found[-2] == ' ' && found[-3] >= '0' &&
            found[-3] <= '9')
            return true;
        at = (size_t)(found - text.data);
    }
    return false;
}

static bool is_given_by_line(const kjit_image *image, const char *name) {
    bool found = gives_name(image->recipe.source, name);
    for (size_t i = 0; !found && i < image->recipe.headers.count; i++)
        found = gives_name(image->recipe.headers.items[i].contents, name);
    for (size_t i = 0; !found && i < image->inputs.count; i++)
        found =
            image->inputs.items[i].base != INPUT_TOOLKIT && gives_name(image->inputs.items[i].contents, name);
    return found;
}

const char *kjit_names_given_by_line(const kjit_image *image, const char *name) {
    if (is_given_by_line(image, name)) return name;
    return *name == '/' && is_given_by_line(image, name + 1) ? name + 1 : NULL;
}

// A place is "name(12)" or "name:12" at the start of a line or after "from", and "name" after "line 12 of".
static const struct named_file *place_at(const struct file_names *names, const char *log, const char *at) {
    enum { LONGEST_NAME = 1024 };
    size_t before = (size_t)(at - log);
    bool follows_line = before > 4 && kjit_starts_with(at - 4, " of ") && at[-5] >= '0' && at[-5] <= '9';
    if (before && at[-1] != '\n' && !follows_line && (before < 6 || !kjit_starts_with(at - 6, " from ")))
        return NULL;
    for (size_t size = 0; size < LONGEST_NAME && at[size] && at[size] != '\n';) {
        size++;
        bool ends = follows_line
                        ? strchr(")\n", at[size]) != NULL
                        : at[size] && strchr("(:", at[size]) && at[size + 1] >= '0' && at[size + 1] <= '9';
        const struct named_file *file = ends ? kjit_map_get(&names->by_name, at, size) : NULL;
        if (file) return file;
    }
    return NULL;
}

// The folder that the path at `at` starts from, if it starts with a descriptor, which ends at `*end`.
static const char *folder_at(const struct file_names *names, string_vector system_dirs, const char *at,
                             char **end) {
    const string_vector *roots = &names->recipe->roots;
    if (!kjit_starts_with(at, DESCRIPTORS)) return NULL;
    size_t fd = strtoul(at + strlen(DESCRIPTORS), end, 10);
    if (fd - FIRST_ROOT_FD < roots->count) return roots->items[fd - FIRST_ROOT_FD];
    return fd - FIRST_SYSTEM_FD < system_dirs.count ? system_dirs.items[fd - FIRST_SYSTEM_FD] : NULL;
}

kjit_status kjit_names_reveal(const struct file_names *names, string_vector system_dirs, const char **log) {
    struct buffer text = {0};
    for (const char *at = *log; *at;) {
        const struct named_file *file = place_at(names, *log, at);
        char *end = NULL;
        const char *folder = folder_at(names, system_dirs, at, &end);
        if (file) {
            kjit_buffer_text(&text, file->path);
            at += strlen(file->name);
        } else if (folder) {
            kjit_buffer_text(&text, folder);
            at = end;
        } else {
            kjit_buffer_add(&text, at++, 1);
        }
    }
    return kjit_buffer_finish_text(&text, names->arena, log);
}
