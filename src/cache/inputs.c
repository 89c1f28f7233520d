// Walks an image's inputs root by root. A file with an unchanged stamp is not read, and any other is hashed.
// A path that was searched in vain must still be absent.
#include "cache/inputs.h"

#include "base/map.h"
#include "base/os/file.h"
#include "base/text.h"
#include "cache/layout.h"
#include "image/links.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

static bool means_absent(int error) {
    return error == ENOENT || error == ENOTDIR || error == ENAMETOOLONG;
}

static enum input_change compare_to_nothing(const struct input *input) {
    return input->present ? INPUT_DELETED : INPUT_SAME;
}

static enum input_change compare_contents(int dir, const struct input *input) {
    struct arena arena = {0};
    struct bytes contents;
    enum input_change change = INPUT_UNREADABLE;
    if (kjit_file_read(&arena, dir, input->path, MAX_SOURCE_BYTES, &contents, NULL) == KJIT_OK)
        change = kjit_digest_equal(kjit_digest(contents.data, contents.size), input->digest) ? INPUT_SAME
                                                                                             : INPUT_EDITED;
    kjit_arena_free(&arena);
    return change;
}

static enum input_change compare_file(int dir, const struct input *input) {
    struct stat info;
    if (kjit_file_stat(dir, input->path, &info) != 0)
        return means_absent(errno) ? compare_to_nothing(input) : INPUT_UNREADABLE;
    if (S_ISDIR(info.st_mode) && *kjit_file_name(input->path)) return compare_to_nothing(input);
    if (!input->present) return INPUT_APPEARED;
    return kjit_stamp_holds(&input->stamp, &info) ? INPUT_SAME : compare_contents(dir, input);
}

// The first few folders that searches in vain went through, under one root.
struct top_folders {
    struct {
        char name[32];
        bool missing;
    } items[8];
    size_t count;
};

// One look at a folder that is missing answers for all the paths under it. With CUB that is half of them.
static bool in_missing_folder(int dir, const char *path, struct top_folders *known) {
    size_t size = strcspn(path, "/"), i = 0;
    char name[sizeof known->items->name] = "";
    if (size == 0 || !path[size] || size >= sizeof name) return false;
    memcpy(name, path, size);
    while (i < known->count && strcmp(known->items[i].name, name) != 0) i++;
    if (i == COUNT_OF(known->items)) return false;
    if (i == known->count) {
        struct stat info;
        memcpy(known->items[known->count++].name, name, sizeof name);
        known->items[i].missing = kjit_file_stat(dir, name, &info) != 0 && means_absent(errno);
    }
    return known->items[i].missing;
}

// A mark for each name in a folder. Names may share one, and those that differ only in case always do.
enum { SIEVE_SIZE = 1024 };
struct name_sieve {
    size_t asked;
    bool is_filled, marks[SIEVE_SIZE];
};

static bool *mark_of(struct name_sieve *sieve, const char *path) {
    unsigned sum = 0;
    for (; *path && *path != '/'; path++) sum = 31 * sum + ((unsigned char)*path | ('a' - 'A'));
    return &sieve->marks[sum % SIEVE_SIZE];
}

// A folder that gives no size, such as an automounter's, may not list all that it has.
static void fill_sieve(int dir, struct name_sieve *sieve) {
    enum { SMALL_FOLDER_BYTES = 4096 };
    struct arena arena = {0};
    struct stat info;
    string_vector names = {0};
    sieve->is_filled = fstat(dir, &info) == 0 && info.st_size && info.st_size <= SMALL_FOLDER_BYTES &&
                       kjit_folder_names(&arena, dir, &names) == KJIT_OK;
    for (size_t i = 0; i < names.count; i++) *mark_of(sieve, names.items[i]) = true;
    kjit_arena_free(&arena);
}

// Each -I folder is searched in vain for the headers that nvcc reads unasked. Listing a small one costs less.
static bool is_unlisted(int dir, const char *path, struct name_sieve *sieve) {
    enum { WORTH_LISTING = 4 };
    if (*path == '.' || *path == '/') return false;
    if (++sieve->asked == WORTH_LISTING) fill_sieve(dir, sieve);
    return sieve->is_filled && !*mark_of(sieve, path);
}

// Whether -I led to this file in the toolkit's own folder.
static bool is_toolkits(const kjit_image *image, const struct input *input) {
    for (size_t i = 0; i < image->inputs.count; i++) {
        const struct input *other = &image->inputs.items[i];
        if (other->base == INPUT_TOOLKIT && kjit_digest_equal(other->digest, input->digest) &&
            strcmp(other->path, input->path) == 0)
            return true;
    }
    return false;
}

// Compares the inputs under one root, whose path is `folder`. It is opened once, so that the kernel does
// not walk that path again for each of them.
static enum input_change compare_root(const kjit_image *image, enum input_base base, size_t root,
                                      const char *folder, bool trusts_toolkit, const struct input **which) {
    enum input_change change = INPUT_SAME;
    bool missing = folder && !*folder;
    int dir = AT_FDCWD;
    struct top_folders known = {0};
    struct name_sieve sieve = {0};
    for (size_t i = 0; i < image->inputs.count && change == INPUT_SAME; i++) {
        const struct input *input = &image->inputs.items[i];
        if (input->base != base || (folder && input->root != root)) continue;
        *which = input;
        if (folder && !missing && dir == AT_FDCWD) {
            dir = openat(AT_FDCWD, folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
            missing = dir < 0;
            if (missing && !means_absent(errno)) return INPUT_UNREADABLE;
        }
        if (missing && trusts_toolkit && input->present && is_toolkits(image, input)) continue;
        if (missing || (!input->present && (is_unlisted(dir, input->path, &sieve) ||
                                            in_missing_folder(dir, input->path, &known))))
            change = compare_to_nothing(input);
        else
            change = compare_file(dir, input);
    }
    if (dir >= 0) close(dir);
    return change;
}

static enum input_change compare_roots(const kjit_image *image, enum input_base base,
                                       const string_vector *roots, bool trusts_toolkit,
                                       const struct input **which) {
    for (size_t i = 0; i < image->inputs.count; i++) {
        *which = &image->inputs.items[i];
        if ((*which)->base == base && (*which)->root >= roots->count) return INPUT_UNREADABLE;
    }
    enum input_change change = INPUT_SAME;
    for (size_t root = 0; root < roots->count && change == INPUT_SAME; root++)
        change = compare_root(image, base, root, roots->items[root], trusts_toolkit, which);
    return change;
}

static const char *place_of(struct arena *arena, const struct input *input) {
    return kjit_arena_format(arena, "%d %u %s", (int)input->base, input->root, input->path);
}

static enum input_change compare_stored(struct arena *arena, const kjit_image *image,
                                        const kjit_image *stored, const struct input **which) {
    struct map headers = {0};
    for (size_t i = 0; i < stored->inputs.count; i++) {
        struct input *header = &stored->inputs.items[i];
        if (header->base == INPUT_TOOLKIT || !header->present) continue;
        *which = header;
        const char *place = place_of(arena, header);
        if (!place || !kjit_map_put(arena, &headers, place, strlen(place), header)) return INPUT_UNREADABLE;
        const char *slash = strchr(place, '/'); // The header's first folder is there too.
        if (slash && !kjit_map_put(arena, &headers, place, (size_t)(slash + 1 - place), header))
            return INPUT_UNREADABLE;
    }
    for (size_t i = 0; i < image->inputs.count; i++) {
        const struct input *input = *which = &image->inputs.items[i];
        if (input->base == INPUT_TOOLKIT) continue;
        const char *place = place_of(arena, input);
        if (!place) return INPUT_UNREADABLE;
        const struct input *header = kjit_map_get(&headers, place, strlen(place));
        if (input->present != (header != NULL)) return header ? INPUT_APPEARED : INPUT_DELETED;
        if (header && !kjit_digest_equal(header->digest, input->digest)) return INPUT_EDITED;
    }
    return INPUT_SAME;
}

enum input_change kjit_inputs_compare(const kjit_image *image, const struct search_paths *paths,
                                      const struct input **which) {
    // The user's come first: they are few, and far likelier to differ.
    enum input_change change;
    if (paths->headers_from) {
        struct arena arena = {0};
        change = compare_stored(&arena, image, paths->headers_from, which);
        kjit_arena_free(&arena);
    } else {
        change = compare_roots(image, INPUT_USER, paths->roots, !paths->toolkit_dirs, which);
        if (change == INPUT_SAME) change = compare_root(image, INPUT_ABSOLUTE, 0, NULL, false, which);
        if (change == INPUT_SAME && (*which = kjit_links_compare(image, paths->roots, paths->toolkit_dirs)))
            change = INPUT_RELINKED;
    }
    if (change != INPUT_SAME || !paths->toolkit_dirs) return change;
    return compare_roots(image, INPUT_TOOLKIT, paths->toolkit_dirs, false, which);
}

bool kjit_image_outdated(const kjit_image *image) {
    for (size_t i = 0; i < image->recipe.files.count; i++) {
        const struct recipe_file *file = &image->recipe.files.items[i];
        struct input input = {
            .path = file->path, .present = true, .digest = file->digest, .stamp = file->stamp};
        if (compare_file(AT_FDCWD, &input) != INPUT_SAME) return true;
    }
    const struct input *which;
    return kjit_inputs_compare(image, &(struct search_paths){.roots = &image->recipe.roots}, &which) !=
           INPUT_SAME;
}
