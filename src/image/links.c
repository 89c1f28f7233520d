// Numbers the inputs that have the same contents by their inodes. An entry is valid only while those numbers
// come out the same.
#include "image/links.h"

#include "base/map.h"
#include "base/text.h"

// No input has this number, so an entry that holds it is never valid.
static const uint32_t UNKNOWN = UINT32_MAX;

struct numbering {
    const kjit_image *image;
    const string_vector *roots;
    struct arena arena;
    struct map first_by_inode;
};

// Must be asked in the order of the inputs.
static uint32_t number_of(struct numbering *files, const struct input *input) {
    const char *root = input->base == INPUT_USER ? files->roots->items[input->root] : "";
    const char *path = kjit_arena_format(&files->arena, "%s/%s", root, input->path);
    struct stat info;
    if (!path || stat(path, &info) != 0) return UNKNOWN;
    const uint64_t inode[] = {info.st_dev, info.st_ino};
    const char *key = kjit_arena_copy(&files->arena, inode, sizeof inode);
    if (!key) return UNKNOWN;
    const struct input *first = kjit_map_get(&files->first_by_inode, key, sizeof inode);
    if (!first && !kjit_map_put(&files->arena, &files->first_by_inode, key, sizeof inode, (void *)input))
        return UNKNOWN;
    return (uint32_t)((first ? first : input) - files->image->inputs.items) + 1;
}

const struct input *kjit_links_compare(const kjit_image *image, const string_vector *roots,
                                       bool names_count) {
    struct numbering files = {.image = image, .roots = roots};
    const struct input *changed = NULL;
    for (size_t i = 0; i < image->inputs.count && !changed; i++) {
        const struct input *input = &image->inputs.items[i];
        if (input->file_number && (names_count || kjit_bytes_have(input->contents, "once")) &&
            (input->file_number == UNKNOWN || input->file_number != number_of(&files, input)))
            changed = input;
    }
    kjit_arena_free(&files.arena);
    return changed;
}
