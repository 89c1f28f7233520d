// Says how a recipe that is not in the cache differs from one that is.
#include "cache/cache.h"

#include "base/buffer.h"
#include "base/text.h"
#include "image/format.h"

#include <string.h>
#include <unistd.h>

// Of the recipes with the same name, the newest few are compared. A program that generates code may have
// very many, and each of its misses must not look at them all.
enum { RELATIVES = 8, FOLDERS_SEARCHED = 1000 };

struct differences {
    struct buffer text;
    int count;
};

#define NOTE(found, ...)                                             \
    (kjit_buffer_text(&(found)->text, (found)->count++ ? "; " : ""), \
     kjit_buffer_format(&(found)->text, __VA_ARGS__))

// The first string of `list` that `other` lacks, or NULL.
static const char *first_missing(const string_vector *list, const string_vector *other) {
    for (size_t i = 0; i < list->count; i++) {
        size_t j = 0;
        // Starts at the same index, where a list that changed little has it.
        while (j < other->count && strcmp(list->items[i], other->items[(i + j) % other->count]) != 0) j++;
        if (j == other->count) return list->items[i];
    }
    return NULL;
}

// An option as people write it: `flag`, and then `value`. Any other string stays as it is.
struct spelling {
    const char *flag, *value;
};

static struct spelling spell(const char *text) {
    static const struct spelling names[] = {{"-D", "--define-macro="},
                                            {"-U", "--undefine-macro="},
                                            {"-I", "--include-path="},
                                            {"-include ", "--pre-include="}};
    for (size_t i = 0; text && i < COUNT_OF(names); i++) {
        size_t size = strlen(names[i].value);
        if (strncmp(text, names[i].value, size) != 0) continue;
        // A folder is known only by its number, which means nothing to the user.
        const char *value = text + size + strspn(text + size, "0123456789");
        return (struct spelling){names[i].flag, value + (*value == ':')};
    }
    return (struct spelling){"", text};
}

static void compare_strings(const char *noun, const string_vector *now, const string_vector *then,
                            struct differences *found) {
    struct spelling added = spell(first_missing(now, then)), removed = spell(first_missing(then, now));
    bool same = now->count == then->count;
    for (size_t i = 0; same && i < now->count; i++) same = strcmp(now->items[i], then->items[i]) == 0;
    if (added.value && removed.value)
        NOTE(found, "%s %s%s was %s%s", noun, added.flag, added.value, removed.flag, removed.value);
    else if (added.value)
        NOTE(found, "%s %s%s was added", noun, added.flag, added.value);
    else if (removed.value)
        NOTE(found, "%s %s%s was removed", noun, removed.flag, removed.value);
    else if (!same)
        NOTE(found, "the order of the %ss changed", noun);
}

static void compare_parts(const char *noun, const struct named_bytes *now, size_t now_count,
                          const struct named_bytes *then, size_t then_count, struct differences *found) {
    size_t i = 0;
    while (i < now_count && i < then_count && strcmp(now[i].name, then[i].name) == 0 &&
           kjit_bytes_equal(now[i].contents, then[i].contents))
        i++;
    if (i == now_count && i == then_count) return;
    if (now_count > then_count)
        NOTE(found, "%s %s was added", noun, now[i].name);
    else if (now_count < then_count)
        NOTE(found, "%s %s was removed", noun, then[i].name);
    else if (strcmp(now[i].name, then[i].name) == 0)
        NOTE(found, "%s %s changed", noun, now[i].name);
    else
        NOTE(found, "%s %s was %s", noun, now[i].name, then[i].name);
}

static struct differences compare_recipes(const struct recipe *now, const struct recipe *then) {
    struct differences found = {0};
    if (strcmp(now->name, then->name) != 0) return found;
    if (strcmp(now->file_name, then->file_name) != 0)
        NOTE(&found, "%s was %s", now->file_name, then->file_name);
    if (!kjit_bytes_equal(now->source, then->source)) NOTE(&found, "%s changed", now->file_name);
    if (!kjit_bytes_equal(now->assertions, then->assertions)) NOTE(&found, "the assertions changed");
    if (now->compiler != then->compiler) NOTE(&found, "another compiler was asked for");
    compare_strings("option", &now->options, &then->options, &found);
    compare_strings("instantiation", &now->instantiate, &then->instantiate, &found);
    compare_parts("header", now->headers.items, now->headers.count, then->headers.items, then->headers.count,
                  &found);
    compare_parts("linked part", now->link.items, now->link.count, then->link.items, then->link.count,
                  &found);
    return found;
}

static void name_other_archs(struct query *query, const entry_vector *files) {
    struct buffer text = {0};
    char arch[ARCH_TEXT_SIZE];
    for (size_t i = 0; i < files->count; i++) {
        const struct cache_entry *file = &files->items[i];
        bool skip = file->kind != CACHE_ENTRY || kjit_arch_equal(file->arch, query->arch);
        for (size_t j = 0; j < i && !skip; j++)
            skip = files->items[j].kind == CACHE_ENTRY && kjit_arch_equal(files->items[j].arch, file->arch);
        kjit_arch_text(file->arch, arch);
        if (!skip) kjit_buffer_format(&text, "%s%s", text.size ? ", " : "", arch);
    }
    kjit_arch_text(query->arch, arch);
    if (text.size)
        query->missed = kjit_arena_format(query->arena, "it is cached for %s, not %s", text.data, arch);
    kjit_buffer_free(&text);
}

static void name_nearest_relative(struct query *query, int root, const entry_vector *files) {
    struct differences nearest = {0};
    for (size_t i = 0, compared = 0; i < files->count && compared < RELATIVES && nearest.count != 1; i++) {
        kjit_image *image;
        if (files->items[i].kind != CACHE_ENTRY) continue;
        compared++;
        if (kjit_image_read(root, files->items[i].path, &(struct image_source){0}, &image) != KJIT_OK)
            continue;
        struct differences found = compare_recipes(query->recipe, &image->recipe);
        bool nearer = found.count && (!nearest.count || found.count < nearest.count);
        kjit_buffer_free(nearer ? &nearest.text : &found.text);
        if (nearer) nearest = found;
        kjit_image_free(image);
    }
    if (nearest.text.size) query->missed = kjit_arena_string(query->arena, nearest.text.data);
    kjit_buffer_free(&nearest.text);
}

static kjit_status explain(struct query *query, int root) {
    entry_vector files = {0};
    TRY(kjit_entry_folder_files(query->arena, root, query->entry_folder.path, &files));
    kjit_entries_sort(&files);
    name_other_archs(query, &files);
    if (query->missed) return KJIT_OK;

    string_vector entry_folders = {0};
    files.count = 0;
    TRY(kjit_group_entry_folders(query->arena, root, query->entry_folder.group, &entry_folders));
    for (size_t i = 0; i < entry_folders.count && i < FOLDERS_SEARCHED; i++)
        TRY(kjit_entry_folder_files(query->arena, root, entry_folders.items[i], &files));
    for (size_t i = 0; i < files.count; i++) kjit_entry_stat(root, &files.items[i]);
    kjit_entries_sort(&files);
    name_nearest_relative(query, root, &files);
    return KJIT_OK;
}

void kjit_cache_explain(struct query *query, const struct cache_folder *folder) {
    struct cache_root root;
    if (query->missed || kjit_cache_open(folder, false, &root) != KJIT_OK) return;
    explain(query, root.fd);
    close(root.fd);
}
