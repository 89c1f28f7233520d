// Builds the paths that layout.h lists, and recognises them when a folder is listed. A name of any other
// shape is not kjit's, and is left alone.
#include "cache/layout.h"

#include "base/os/file.h"

#include <dirent.h>
#include <errno.h>
#include <stdalign.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define ENTRY_ENDING ".kjit"
#define LOCK_ENDING ".lock"

static const char NAME_CHARACTERS[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+.";

struct entry_folder kjit_entry_folder_of(const char *name, struct digest key) {
    // The folder's name is only for people: the key holds the whole of the module's.
    struct entry_folder entry_folder = {.group = "_"};
    for (size_t i = 0; name[i] && i < CACHE_NAME_LIMIT; i++) {
        bool plain = strchr(NAME_CHARACTERS, name[i]) && (i > 0 || name[i] != '.');
        entry_folder.group[i] = (char)(plain ? name[i] : '_');
    }
    char *end = stpcpy(entry_folder.path, entry_folder.group);
    *end = '/';
    kjit_digest_text(key, end + 1);
    return entry_folder;
}

void kjit_entry_path(const struct entry_folder *entry_folder, struct arch arch, struct digest state,
                     char path[CACHE_PATH_SIZE]) {
    char arch_text[ARCH_TEXT_SIZE], state_text[DIGEST_TEXT_SIZE];
    kjit_arch_text(arch, arch_text);
    kjit_digest_text(state, state_text);
    snprintf(path, CACHE_PATH_SIZE, "%s/%s-%s" ENTRY_ENDING, entry_folder->path, arch_text, state_text);
}

void kjit_lock_path(const struct entry_folder *entry_folder, struct arch arch, char path[CACHE_PATH_SIZE]) {
    char arch_text[ARCH_TEXT_SIZE];
    kjit_arch_text(arch, arch_text);
    snprintf(path, CACHE_PATH_SIZE, "%s/%s" LOCK_ENDING, entry_folder->path, arch_text);
}

static kjit_status make_folder(const struct cache_root *root, const char *path) {
    if (mkdirat(root->fd, path, root->folder_mode) == 0) {
        if (root->shared) fchmodat(root->fd, path, root->folder_mode, 0);
        return KJIT_OK;
    }
    if (errno == EEXIST) return KJIT_OK;
    kjit_status status = errno == ENOENT ? KJIT_ERROR_NOT_FOUND : KJIT_ERROR_FILE;
    return FAIL(status, "cannot make %s: %s", path, strerror(errno));
}

kjit_status kjit_group_make(const struct cache_root *root, const struct entry_folder *entry_folder) {
    return make_folder(root, entry_folder->group);
}

kjit_status kjit_entry_folder_make(const struct cache_root *root, const struct entry_folder *entry_folder) {
    TRY(make_folder(root, entry_folder->group));
    return make_folder(root, entry_folder->path);
}

void kjit_entry_folder_drop(int root, const char *path) {
    char group[CACHE_NAME_LIMIT + 1];
    snprintf(group, sizeof group, "%.*s", (int)strcspn(path, "/"), path);
    if (unlinkat(root, path, AT_REMOVEDIR) == 0 || errno == ENOENT) unlinkat(root, group, AT_REMOVEDIR);
}

// Each of these returns what follows the part that it expects, or NULL, which it also passes on.

static const char *after_text(const char *at, const char *text) {
    return at && strncmp(at, text, strlen(text)) == 0 ? at + strlen(text) : NULL;
}

static const char *after_digits(const char *at, size_t count) {
    return at && strspn(at, "0123456789abcdef") == count ? at + count : NULL;
}

static const char *after_arch(const char *at, struct arch *arch) {
    char text[ARCH_TEXT_SIZE] = "";
    size_t size = strcspn(at, "-.");
    if (size >= sizeof text) return NULL;
    memcpy(text, at, size);
    return kjit_arch_parse(text, arch) == KJIT_OK ? at + size : NULL;
}

static bool ends(const char *at) {
    return at && !*at;
}

static bool is_group(const char *name) {
    size_t size = strspn(name, NAME_CHARACTERS);
    return *name != '.' && !name[size] && size <= CACHE_NAME_LIMIT;
}

static bool is_entry_folder(const char *name) {
    return ends(after_digits(name, DIGEST_TEXT_SIZE - 1));
}

static bool is_journal(const char *name) {
    return ends(after_text(after_digits(name, DIGEST_TEXT_SIZE - 1), JOURNAL_ENDING));
}

static bool is_visible(const char *name) {
    return *name != '.';
}

static bool identify(const char *name, struct cache_entry *file) {
    const char *rest = after_arch(name, &file->arch);
    const char *entry = after_text(after_digits(after_text(rest, "-"), DIGEST_TEXT_SIZE - 1), ENTRY_ENDING);
    file->kind = !entry ? CACHE_LOCK : *entry ? CACHE_TEMPORARY : CACHE_ENTRY;
    return ends(entry) || ends(after_text(rest, LOCK_ENDING)) ||
           ends(after_digits(after_text(entry, FILE_TEMPORARY_MARK), 16));
}

// Not readdir, which costs a hit one more system call and a 32 KiB allocation. glibc 2.28 has no wrapper.
static kjit_status read_names(struct arena *arena, int fd, const char *path, bool (*wanted)(const char *),
                              string_vector *out) {
    alignas(struct dirent64) char records[8192];
    ssize_t size;
    while ((size = syscall(SYS_getdents64, fd, records, sizeof records)) > 0) {
        for (const char *at = records; at < records + size;) {
            const struct dirent64 *record = (const void *)at;
            at += record->d_reclen;
            if (!wanted(record->d_name)) continue;
            char *found = *path == '.' ? kjit_arena_string(arena, record->d_name)
                                       : kjit_arena_format(arena, "%s/%s", path, record->d_name);
            if (!found || !PUSH(arena, out, found)) return FAIL_NO_MEMORY();
        }
    }
    if (size == 0 || errno == ENOENT) return KJIT_OK;
    return FAIL(KJIT_ERROR_FILE, "cannot list %s: %s", path, strerror(errno));
}

static kjit_status list(struct arena *arena, int root, const char *path, bool (*wanted)(const char *),
                        string_vector *out) {
    int fd = openat(root, path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0 && (errno == ENOENT || errno == ENOTDIR || errno == ELOOP)) return KJIT_OK;
    if (fd < 0) return FAIL(KJIT_ERROR_FILE, "cannot list %s: %s", path, strerror(errno));
    kjit_status status = read_names(arena, fd, path, wanted, out);
    close(fd);
    return status;
}

kjit_status kjit_folder_names(struct arena *arena, int folder, string_vector *out) {
    return list(arena, folder, ".", is_visible, out);
}

kjit_status kjit_cache_groups(struct arena *arena, int root, string_vector *out) {
    return list(arena, root, ".", is_group, out);
}

kjit_status kjit_group_entry_folders(struct arena *arena, int root, const char *group, string_vector *out) {
    return list(arena, root, group, is_entry_folder, out);
}

kjit_status kjit_group_journals(struct arena *arena, int root, const char *group, string_vector *out) {
    return list(arena, root, group, is_journal, out);
}

kjit_status kjit_entry_folder_files(struct arena *arena, int root, const char *entry_folder,
                                    entry_vector *out) {
    string_vector paths = {0};
    TRY(list(arena, root, entry_folder, is_visible, &paths));
    for (size_t i = 0; i < paths.count; i++) {
        struct cache_entry file = {.path = paths.items[i]};
        if (identify(file.path + strlen(entry_folder) + 1, &file) && !PUSH(arena, out, file))
            return FAIL_NO_MEMORY();
    }
    return KJIT_OK;
}

bool kjit_entry_stat(int root, struct cache_entry *entry) {
    struct stat info;
    if (fstatat(root, entry->path, &info, AT_SYMLINK_NOFOLLOW) != 0 || !S_ISREG(info.st_mode)) return false;
    entry->size = (uint64_t)info.st_size;
    entry->used = info.st_mtim;
    return true;
}

kjit_status kjit_entry_read(int root, const struct cache_entry *entry, struct image_source *source,
                            kjit_image **out) {
    kjit_image *image;
    TRY(kjit_image_read(root, entry->path, source, &image));
    struct entry_folder entry_folder = kjit_entry_folder_of(image->recipe.name, source->key);
    if (after_text(entry->path, entry_folder.path) && kjit_arch_equal(image->arch, entry->arch) &&
        !image->uncacheable) {
        *out = image;
        return KJIT_OK;
    }
    kjit_image_free(image);
    source->damaged = true;
    return FAIL(KJIT_ERROR_FILE, "%s is damaged: it does not belong under that name", entry->path);
}

static int compare_use(const void *left, const void *right) {
    const struct cache_entry *a = left, *b = right;
    if (a->used.tv_sec != b->used.tv_sec) return a->used.tv_sec > b->used.tv_sec ? -1 : 1;
    if (a->used.tv_nsec != b->used.tv_nsec) return a->used.tv_nsec > b->used.tv_nsec ? -1 : 1;
    return strcmp(a->path, b->path);
}

void kjit_entries_sort(entry_vector *entries) {
    if (entries->count > 1) qsort(entries->items, entries->count, sizeof *entries->items, compare_use);
}
