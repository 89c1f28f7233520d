// Walks each folder in order of name, and skips a file or folder that it has met by another path. A cache
// gives one source for each recipe that it holds.
#include "frame/sources.h"

#include "base/base.h"
#include "cache/upkeep.h"
#include "compile/compile.h"
#include "frame/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <string.h>

struct finder {
    struct arena *arena;
    source_vector *out;
    struct map seen;
};

static bool is_new(struct finder *finder, const char *key) {
    if (kjit_map_get(&finder->seen, key, strlen(key))) return false;
    kjit_need_memory(kjit_map_put(finder->arena, &finder->seen, key, strlen(key), finder));
    return true;
}

static const char *identity(struct finder *finder, const struct stat *info, const char *name) {
    return kjit_text(finder->arena, "%jx %jx %s", (uintmax_t)info->st_dev, (uintmax_t)info->st_ino, name);
}

// A file's name and folder both count for its module, so a link to it from elsewhere is another one.
static const char *file_identity(struct finder *finder, const char *path) {
    struct stat folder;
    const char *name = basename(path);
    if (stat(kjit_text(finder->arena, "%.*s.", (int)(name - path), path), &folder) != 0)
        return kjit_text(finder->arena, "%s", path);
    return identity(finder, &folder, name);
}

static struct module_source *add(struct finder *finder, const char *path, const char *trouble) {
    const char *file = *basename(path) ? basename(path) : path, *dot = strrchr(file, '.');
    int stem = (int)(dot && dot != file ? (size_t)(dot - file) : strlen(file));
    APPEND(finder->arena, finder->out,
           (struct module_source){.path = kjit_text(finder->arena, "%s", path),
                                  .name = kjit_text(finder->arena, "%.*s", stem, file),
                                  .trouble = trouble ? kjit_text(finder->arena, "%s", trouble) : NULL});
    return &finder->out->items[finder->out->count - 1];
}

static void add_file(struct finder *finder, const char *path) {
    if (is_new(finder, file_identity(finder, path))) add(finder, path, NULL);
}

static bool is_part(struct finder *finder, const char *path, string_vector parts) {
    for (size_t i = 0; i < parts.count; i++)
        if (strcmp(file_identity(finder, path), file_identity(finder, parts.items[i])) == 0) return true;
    return false;
}

static int compare_names(const FTSENT **a, const FTSENT **b) {
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

static void add_folder(struct finder *finder, const char *path, string_vector parts) {
    FTS *walk = fts_open((char *[]){kjit_text(finder->arena, "%s", path), NULL}, FTS_LOGICAL, compare_names);
    kjit_need_memory(walk);
    bool accounted = false;
    for (FTSENT *at; (at = fts_read(walk));) {
        const char *ending = strrchr(at->fts_name, '.');
        if (at->fts_level > 0 && at->fts_name[0] == '.') {
            fts_set(walk, at, FTS_SKIP);
        } else if (at->fts_info == FTS_D) {
            // Links may lead to one folder in very many ways.
            if (is_new(finder, identity(finder, at->fts_statp, ""))) continue;
            fts_set(walk, at, FTS_SKIP);
            accounted = true;
        } else if (at->fts_info == FTS_DNR || at->fts_info == FTS_ERR ||
                   (at->fts_info == FTS_NS && at->fts_errno != ELOOP)) {
            add(finder, at->fts_path,
                kjit_text(finder->arena, "cannot read %s: %s", at->fts_path, strerror(at->fts_errno)));
            accounted = true;
        } else if (at->fts_info != FTS_DP && at->fts_info != FTS_DC && ending && strcmp(ending, ".cu") == 0 &&
                   !is_part(finder, at->fts_path, parts)) {
            add_file(finder, at->fts_path);
            accounted = true;
        }
    }
    fts_close(walk);
    if (!accounted) add(finder, path, "the folder holds no .cu file");
}

static bool is_folder(const char *path) {
    struct stat info;
    return stat(path, &info) == 0 && S_ISDIR(info.st_mode);
}

void kjit_sources_find(struct arena *arena, string_vector paths, string_vector parts, source_vector *out) {
    struct finder finder = {.arena = arena, .out = out};
    for (size_t i = 0; i < paths.count; i++) {
        if (is_folder(paths.items[i]))
            add_folder(&finder, paths.items[i], parts);
        else
            add_file(&finder, paths.items[i]);
    }
}

// The same for every architecture and compiler that a module was built with.
static const char *stored_identity(struct arena *arena, struct digest key, const kjit_image *image) {
    struct digest options = kjit_recipe_heeded_id(&image->recipe, image->choice.nvcc_options);
    key = kjit_digest_more(key, &options, sizeof options);
    for (size_t i = 0; i < image->inputs.count; i++) {
        const struct input *input = &image->inputs.items[i];
        if (!input->present || input->base == INPUT_TOOLKIT) continue;
        // A sum, since their order is no part of the state.
        const uint64_t header[] = {input->base, input->root, kjit_hash(input->path, strlen(input->path)),
                                   input->digest.high, input->digest.low};
        struct digest digest = kjit_digest(header, sizeof header);
        key = (struct digest){key.high + digest.high, key.low + digest.low};
    }
    char *text = kjit_new(arena, DIGEST_TEXT_SIZE, 1);
    kjit_digest_text(key, text);
    return text;
}

static void add_stored(struct finder *finder, const char *path) {
    kjit_image *image;
    struct image_source read;
    if (kjit_image_read(AT_FDCWD, path, &read, &image) != KJIT_OK) {
        add(finder, path, kjit_last_error());
        return;
    }
    // What was assembled for a late template is made again from the template's own entry.
    if (!kjit_recipe_option(&image->recipe, OPTION_ASSEMBLE) &&
        is_new(finder, stored_identity(finder->arena, read.key, image))) {
        struct module_source *source = add(finder, path, NULL);
        source->name = kjit_text(finder->arena, "%s", image->recipe.name);
        source->stored = true;
    }
    kjit_image_free(image);
}

static void add_cache(struct finder *finder, const char *path) {
    entry_vector entries = {0};
    if (kjit_cache_list(finder->arena, &(struct cache_folder){.path = path}, &entries) != KJIT_OK)
        add(finder, path, kjit_last_error());
    else if (!entries.count)
        add(finder, path, "the cache holds no module");
    const char *slash = path[strlen(path) - 1] == '/' ? "" : "/";
    for (size_t i = 0; i < entries.count; i++)
        add_stored(finder, kjit_text(finder->arena, "%s%s%s", path, slash, entries.items[i].path));
}

void kjit_sources_stored(struct arena *arena, string_vector paths, source_vector *out) {
    struct finder finder = {.arena = arena, .out = out};
    for (size_t i = 0; i < paths.count; i++)
        (is_folder(paths.items[i]) ? add_cache : add_stored)(&finder, paths.items[i]);
}
