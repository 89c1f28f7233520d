// Opens, lists and prunes the folder. It is private even in a team's cache, since a precompiled header is a
// dump of the compiler's memory, and whoever writes one can run code as its reader.
#include "cache/intermediates/intermediates.h"

#include "base/os/file.h"
#include "base/os/scratch.h"
#include "base/text.h"

#include <dirent.h>
#include <errno.h>
#include <unistd.h>

enum { BLOCK_BYTES = 4096, ABANDONED_SECONDS = 600 };

static const char *const ENDINGS[INTERMEDIATE_KINDS] = {".pch", ".part", ".learnt", ".seen"};

struct intermediate_name kjit_intermediate_name(enum intermediate_kind kind, struct digest key) {
    struct intermediate_name name;
    kjit_digest_text(key, name.text);
    memcpy(name.text + DIGEST_TEXT_SIZE - 1, ENDINGS[kind], strlen(ENDINGS[kind]) + 1);
    return name;
}

struct intermediate_name kjit_intermediates_folder(void) {
    struct intermediate_name name;
    snprintf(name.text, sizeof name.text, ".intermediates-%u", (unsigned)geteuid());
    return name;
}

static int open_private(int parent, const char *path, bool make) {
    struct stat info;
    if (make) mkdirat(parent, path, 0700);
    int fd = openat(parent, path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0 || (fstat(fd, &info) == 0 && info.st_uid == geteuid() && !(info.st_mode & 022))) return fd;
    close(fd);
    return -1;
}

static int open_in_cache(const struct cache_folder *cache, bool make) {
    struct cache_root root;
    if (kjit_cache_open(cache, make, &root) != KJIT_OK) return -1;
    int fd = open_private(root.fd, kjit_intermediates_folder().text, make);
    close(root.fd);
    return fd;
}

bool kjit_store_open(const struct intermediates *where, struct store *out) {
    *out = (struct store){where->max_bytes ? open_in_cache(&where->cache, true) : -1, where->max_bytes};
    return out->fd >= 0;
}

bool kjit_store_open_temporary(struct arena *arena, struct store *out) {
    const char *path = kjit_scratch_shared(arena);
    *out = (struct store){path ? open_private(AT_FDCWD, path, true) : -1, DEFAULT_INTERMEDIATES_BYTES};
    return out->fd >= 0;
}

// INTERMEDIATE_KINDS for a file that is being written. False for one that is not kjit's.
static bool identify(const char *name, enum intermediate_kind *kind) {
    if (strspn(name, "0123456789abcdef") != DIGEST_TEXT_SIZE - 1) return false;
    for (*kind = 0; *kind < INTERMEDIATE_KINDS; ++*kind)
        if (strcmp(name + DIGEST_TEXT_SIZE - 1, ENDINGS[*kind]) == 0) return true;
    return strstr(name, FILE_TEMPORARY_MARK);
}

static int compare_use(const void *left, const void *right) {
    const struct intermediate *a = left, *b = right;
    return a->used != b->used ? (a->used < b->used ? 1 : -1) : strcmp(a->name, b->name);
}

static kjit_status gather(struct arena *arena, int folder, intermediate_vector *out) {
    struct dirent **names;
    int count = scandirat(folder, ".", &names, NULL, NULL);
    if (count < 0) return FAIL(KJIT_ERROR_FILE, "cannot list the intermediates: %s", strerror(errno));
    bool ok = true;
    for (int i = 0; i < count; i++) {
        const char *name = names[i]->d_name;
        enum intermediate_kind kind;
        struct stat info;
        if (ok && identify(name, &kind) && fstatat(folder, name, &info, AT_SYMLINK_NOFOLLOW) == 0)
            ok = (name = kjit_arena_string(arena, name)) &&
                 PUSH(arena, out, (struct intermediate){name, kind, (uint64_t)info.st_size, info.st_mtime});
        free(names[i]);
    }
    free((void *)names);
    if (out->count) qsort(out->items, out->count, sizeof *out->items, compare_use);
    return ok ? KJIT_OK : FAIL_NO_MEMORY();
}

kjit_status kjit_intermediates_list(struct arena *arena, const struct cache_folder *cache,
                                    intermediate_vector *out) {
    intermediate_vector all = {0};
    int folder = open_in_cache(cache, false);
    if (folder < 0) return KJIT_OK;
    kjit_status status = gather(arena, folder, &all);
    close(folder);
    TRY(status);
    for (size_t i = 0; i < all.count; i++)
        if (all.items[i].kind < INTERMEDIATE_MARKER && !PUSH(arena, out, all.items[i]))
            return FAIL_NO_MEMORY();
    return KJIT_OK;
}

// Without its marker a precompiled header has to come up twice again, so a cap that is too small for all
// does not have them made and removed at each compile.
static bool remove_with_marker(int folder, const struct intermediate *file) {
    char marker[sizeof(struct intermediate_name)];
    snprintf(marker, sizeof marker, "%.*s%s", DIGEST_TEXT_SIZE - 1, file->name, ENDINGS[INTERMEDIATE_MARKER]);
    if (file->kind == INTERMEDIATE_PCH) unlinkat(folder, marker, 0);
    return unlinkat(folder, file->name, 0) == 0 || errno == ENOENT;
}

// A compile that has one open keeps its bytes.
static kjit_status sweep(int folder, uint64_t max_bytes, time_t used_since, uint64_t *freed) {
    struct arena arena = {0};
    intermediate_vector files = {0};
    kjit_status status = gather(&arena, folder, &files);
    uint64_t room = max_bytes;
    for (size_t i = 0; i < files.count; i++) {
        const struct intermediate *file = &files.items[i];
        uint64_t size = file->size > BLOCK_BYTES ? file->size : BLOCK_BYTES;
        bool abandoned = file->kind == INTERMEDIATE_KINDS && file->used < time(NULL) - ABANDONED_SECONDS;
        if (size <= room && file->used >= used_since && !abandoned)
            room -= size;
        else if (remove_with_marker(folder, file))
            *freed += file->size;
        else
            status = FAIL(KJIT_ERROR_FILE, "cannot remove %s: %s", file->name, strerror(errno));
    }
    kjit_arena_free(&arena);
    return status;
}

void kjit_store_make_room(const struct store *store, uint64_t size) {
    (void)sweep(store->fd, store->max_bytes > size ? store->max_bytes - size : 0, 0, &(uint64_t){0});
}

kjit_status kjit_intermediates_prune(const struct intermediates *where, time_t used_since, uint64_t *freed) {
    struct cache_root root;
    *freed = 0;
    int folder = open_in_cache(&where->cache, false);
    if (folder < 0) return KJIT_OK;
    kjit_status status = sweep(folder, where->max_bytes, used_since, freed);
    close(folder);
    if (where->max_bytes || kjit_cache_open(&where->cache, false, &root) != KJIT_OK) return status;
    unlinkat(root.fd, kjit_intermediates_folder().text, AT_REMOVEDIR);
    close(root.fd);
    return status;
}
