// Each operation starts from one listing of all kjit's files. A sweep removes leftovers first, and then
// entries in order of last use.
#include "cache/upkeep.h"

#include "cache/journal.h"
#include "image/format.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

// No write takes this long, so a temporary file this old is dead whatever the locks say.
enum { ABANDONED_SECONDS = 3600 };

// Finds all kjit's files, and the entry folders that have none. It goes on past a folder that it cannot list,
// which in a shared cache may be someone's own.
static kjit_status gather(struct arena *arena, int root, entry_vector *files, string_vector *bare) {
    string_vector groups = {0}, entry_folders = {0};
    TRY(kjit_cache_groups(arena, root, &groups));
    for (size_t i = 0; i < groups.count; i++)
        if (kjit_group_entry_folders(arena, root, groups.items[i], &entry_folders) ==
            KJIT_ERROR_OUT_OF_MEMORY)
            return KJIT_ERROR_OUT_OF_MEMORY;
    for (size_t i = 0; i < entry_folders.count; i++) {
        size_t before = files->count;
        if (kjit_entry_folder_files(arena, root, entry_folders.items[i], files) == KJIT_ERROR_OUT_OF_MEMORY ||
            (files->count == before && !PUSH(arena, bare, entry_folders.items[i])))
            return FAIL_NO_MEMORY();
    }
    size_t count = 0;
    for (size_t i = 0; i < files->count; i++)
        if (kjit_entry_stat(root, &files->items[i])) files->items[count++] = files->items[i];
    files->count = count;
    return KJIT_OK;
}

static int compare_paths(const void *a, const void *b) {
    return strcmp(((const struct cache_entry *)a)->path, ((const struct cache_entry *)b)->path);
}

kjit_status kjit_cache_list(struct arena *arena, const struct cache_folder *folder, entry_vector *out) {
    struct cache_root root;
    kjit_status status = kjit_cache_open(folder, false, &root);
    if (status != KJIT_OK) return status == KJIT_ERROR_NOT_FOUND ? KJIT_OK : status;
    entry_vector files = {0};
    status = gather(arena, root.fd, &files, &(string_vector){0});
    close(root.fd);
    TRY(status);
    if (files.count) qsort(files.items, files.count, sizeof *files.items, compare_paths);
    for (size_t i = 0; i < files.count; i++)
        if (files.items[i].kind == CACHE_ENTRY && !PUSH(arena, out, files.items[i])) return FAIL_NO_MEMORY();
    return KJIT_OK;
}

kjit_status kjit_cache_verify(const struct cache_folder *folder, const struct cache_entry *entry,
                              kjit_image **out, bool *damaged) {
    struct cache_root root;
    struct image_source source;
    *damaged = false;
    TRY(kjit_cache_open(folder, false, &root));
    kjit_status status = kjit_entry_read(root.fd, entry, &source, out);
    close(root.fd);
    *damaged = source.damaged;
    if (status == KJIT_OK) kjit_image_seal(*out, KJIT_ORIGIN_CACHED);
    return status;
}

static struct entry_folder entry_folder_holding(const struct cache_entry *file) {
    struct entry_folder entry_folder = {0};
    snprintf(entry_folder.path, sizeof entry_folder.path, "%.*s",
             (int)(strrchr(file->path, '/') - file->path), file->path);
    return entry_folder;
}

// A reader that has the file open keeps its bytes.
static kjit_status remove_entry(int root, const struct cache_entry *entry) {
    if (unlinkat(root, entry->path, 0) != 0 && errno != ENOENT)
        return FAIL(KJIT_ERROR_FILE, "cannot remove %s: %s", entry->path, strerror(errno));
    kjit_entry_folder_drop(root, entry_folder_holding(entry).path);
    return KJIT_OK;
}

kjit_status kjit_cache_remove(const struct cache_folder *folder, const struct cache_entry *entry) {
    struct cache_root root;
    TRY(kjit_cache_open(folder, false, &root));
    kjit_status status = remove_entry(root.fd, entry);
    close(root.fd);
    return status;
}

// Removes a lock's file unless a builder holds it. True if it is gone.
static bool remove_free_lock(int root, const char *path) {
    int fd = openat(root, path, O_RDWR | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0) return errno == ENOENT;
    // A builder that has opened it and not yet locked it will find it gone, and make another.
    bool removed = flock(fd, LOCK_EX | LOCK_NB) == 0 && unlinkat(root, path, 0) == 0;
    close(fd);
    return removed;
}

static void remove_leftover(int root, const struct cache_entry *file) {
    char lock[CACHE_PATH_SIZE];
    struct entry_folder entry_folder = entry_folder_holding(file);
    kjit_lock_path(&entry_folder, file->arch, lock);
    bool dead = remove_free_lock(root, lock) || file->used.tv_sec < time(NULL) - ABANDONED_SECONDS;
    if (dead && file->kind == CACHE_TEMPORARY) unlinkat(root, file->path, 0);
    kjit_entry_folder_drop(root, entry_folder.path);
}

static kjit_status sweep(struct arena *arena, int root, uint64_t max_bytes, time_t used_since,
                         struct prune_result *result) {
    string_vector bare = {0};
    entry_vector files = {0};
    TRY(gather(arena, root, &files, &bare));
    kjit_entries_sort(&files);
    kjit_status status = KJIT_OK;
    bool full = max_bytes == 0;
    for (size_t i = 0; i < files.count; i++) {
        const struct cache_entry *file = &files.items[i];
        if (file->kind != CACHE_ENTRY) {
            remove_leftover(root, file);
            continue;
        }
        // An entry that could never fit does not push out those behind it.
        bool oversized = file->size > max_bytes;
        full = full || (!oversized && result->kept_bytes + file->size > max_bytes);
        bool unwanted = full || oversized || (used_since && file->used.tv_sec < used_since);
        if (unwanted && remove_entry(root, file) == KJIT_OK) {
            result->removed++;
            result->removed_bytes += file->size;
            continue;
        }
        if (unwanted) status = KJIT_ERROR_FILE;
        result->kept++;
        result->kept_bytes += file->size;
    }
    for (size_t i = 0; i < bare.count; i++) kjit_entry_folder_drop(root, bare.items[i]);
    if (result->kept == 0) unlinkat(root, TALLY_FILE, 0);
    return status;
}

kjit_status kjit_cache_sweep(int root, uint64_t max_bytes, time_t used_since, struct prune_result *result) {
    struct arena arena = {0};
    kjit_status status = sweep(&arena, root, max_bytes, used_since, result);
    kjit_arena_free(&arena);
    return status;
}

// They are small and dear to make again, so no cap on the size removes them.
static void prune_journals(int root, uint64_t max_bytes, time_t used_since) {
    struct arena arena = {0};
    string_vector groups = {0}, journals = {0};
    if (max_bytes && !used_since) return;
    (void)kjit_cache_groups(&arena, root, &groups);
    for (size_t i = 0; i < groups.count; i++)
        (void)kjit_group_journals(&arena, root, groups.items[i], &journals);
    kjit_journals_prune(root, &journals, max_bytes ? used_since : INT64_MAX);
    if (!max_bytes) unlinkat(root, GPU_LOCKS_FILE, 0);
    kjit_arena_free(&arena);
}

kjit_status kjit_cache_prune(const struct cache_folder *folder, uint64_t max_bytes, time_t used_since,
                             struct prune_result *result) {
    struct cache_root root;
    *result = (struct prune_result){0};
    kjit_status status = kjit_cache_open(folder, false, &root);
    if (status != KJIT_OK) return status == KJIT_ERROR_NOT_FOUND ? KJIT_OK : status;
    prune_journals(root.fd, max_bytes, used_since);
    status = kjit_cache_sweep(root.fd, max_bytes, used_since, result);
    close(root.fd);
    return status;
}
