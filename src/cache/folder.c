// Settles the folder from the settings and the XDG rules, and makes it if need be. The default folder is used
// only if no other user can write it, which is checked on the open descriptor.
#include "cache/folder.h"

#include "base/os/file.h"
#include "base/settings.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

kjit_status kjit_cache_anchor(struct arena *arena, const char *path, size_t size, const char **out) {
    char here[PATH_MAX];
    if (size >= PATH_MAX)
        return FAIL(KJIT_ERROR_ARGUMENT, "the cache folder %.60s... is too long a path", path);
    if (*path != '/' && getcwd(here, sizeof here))
        *out = kjit_arena_format(arena, "%s/%.*s", here, (int)size, path);
    else
        *out = kjit_arena_copy(arena, path, size);
    return *out ? KJIT_OK : FAIL_NO_MEMORY();
}

// The XDG specification has a relative path ignored.
static const char *absolute_env(const char *name) {
    const char *value = kjit_env(name);
    return value && *value == '/' ? value : NULL;
}

kjit_status kjit_cache_folder(struct arena *arena, const char *named, struct cache_folder *out) {
    if (!named || !*named) named = kjit_env("KJIT_CACHE_DIR");
    *out = (struct cache_folder){.is_default = !named};
    if (named) return kjit_cache_anchor(arena, named, strlen(named), &out->path);
    const char *xdg = absolute_env("XDG_CACHE_HOME"), *home = absolute_env("HOME");
    if (!xdg && !home) return KJIT_OK;
    out->path = kjit_arena_format(arena, "%s/%s", xdg ? xdg : home, xdg ? "kjit" : ".cache/kjit");
    return out->path ? KJIT_OK : FAIL_NO_MEMORY();
}

// Under sudo, HOME may be another user's, who would be locked out by a folder of ours.
static bool is_in_foreign_folder(char *path) {
    struct stat info;
    char *slash = strrchr(path, '/');
    *slash = '\0';
    bool foreign = stat(path, &info) == 0 && info.st_uid != 0 && info.st_uid != geteuid();
    *slash = '/';
    return foreign;
}

static kjit_status make_folders(const struct cache_folder *folder) {
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s/", folder->path) >= (int)sizeof path)
        return FAIL(KJIT_ERROR_FILE, "cannot make %s: %s", folder->path, strerror(ENAMETOOLONG));
    for (char *slash = strchr(path + 1, '/'); slash; *slash = '/', slash = strchr(slash + 1, '/')) {
        struct stat info;
        *slash = '\0';
        if (stat(path, &info) == 0) continue;
        if (folder->is_default && is_in_foreign_folder(path))
            return FAIL(KJIT_ERROR_FILE, "%s would be in another user's folder; set KJIT_CACHE_DIR", path);
        if (mkdir(path, folder->is_default ? 0700 : 0777) != 0 && errno != EEXIST)
            return FAIL(KJIT_ERROR_FILE, "cannot make %s: %s", path, strerror(errno));
    }
    return KJIT_OK;
}

// Asks the open folder, which nobody can swap for another afterwards.
static kjit_status check_trusted(const struct cache_folder *folder, struct cache_root *root) {
    struct stat info;
    if (fstat(root->fd, &info) != 0)
        return FAIL(KJIT_ERROR_FILE, "cannot open %s: %s", folder->path, strerror(errno));
    if (folder->is_default && info.st_uid != geteuid())
        return FAIL(KJIT_ERROR_FILE, "%s is not used, since another user owns it; set KJIT_CACHE_DIR",
                    folder->path);
    if (folder->is_default && (info.st_mode & (S_IWGRP | S_IWOTH)))
        return FAIL(KJIT_ERROR_FILE, "%s is not used, since other users can write it; chmod it to 700",
                    folder->path);
    // A sticky folder, such as /tmp, is one whose users do not trust each other.
    root->shared = (info.st_mode & S_IWGRP) && !(info.st_mode & S_ISVTX);
    root->folder_mode = root->shared ? info.st_mode & 02777 : folder->is_default ? 0755 : 0777;
    root->file_mode = root->folder_mode & 0666;
    return KJIT_OK;
}

kjit_status kjit_cache_open(const struct cache_folder *folder, bool make, struct cache_root *out) {
    const int flags = O_PATH | O_DIRECTORY | O_CLOEXEC;
    if (!folder->path)
        return FAIL(KJIT_ERROR_FILE, "there is no cache folder, since HOME is not set; set KJIT_CACHE_DIR");
    out->fd = openat(AT_FDCWD, folder->path, flags);
    if (out->fd < 0 && errno == ENOENT && make) {
        TRY(make_folders(folder));
        out->fd = openat(AT_FDCWD, folder->path, flags);
    }
    if (out->fd < 0) {
        kjit_status status = errno == ENOENT ? KJIT_ERROR_NOT_FOUND : KJIT_ERROR_FILE;
        return FAIL(status, "cannot open %s: %s", folder->path, strerror(errno));
    }
    kjit_status status = check_trusted(folder, out);
    if (status != KJIT_OK) close(out->fd);
    return status;
}

kjit_status kjit_cache_parse_size(const char *what, const char *text, uint64_t *bytes) {
    // Not strtod, which follows the program's locale.
    static const char units[] = "kmgt";
    double value = 0, place = 1;
    const char *at = text;
    for (; *at >= '0' && *at <= '9'; at++) value = 10 * value + (*at - '0');
    bool has_digits = at > text;
    if (*at == '.')
        for (at++; *at >= '0' && *at <= '9'; at++) value += (place /= 10) * (*at - '0');
    at += strspn(at, " ");
    const char *unit = *at ? strchr(units, *at | 0x20) : NULL;
    if (unit) {
        value *= (double)(UINT64_C(1024) << 10 * (unit - units));
        at += strcasecmp(at + 1, "ib") == 0 ? 2 : 1;
    }
    if (!has_digits || (*at && strcasecmp(at, "b") != 0) || value >= 0x1p63)
        return FAIL(KJIT_ERROR_ARGUMENT, "%s is \"%s\"; give a size in bytes, or one like 500M or 2G", what,
                    text);
    *bytes = (uint64_t)value;
    return KJIT_OK;
}

kjit_status kjit_cache_max_bytes(uint64_t set, uint64_t *bytes) {
    const char *text = set ? NULL : kjit_env("KJIT_CACHE_MAX_SIZE");
    *bytes = set ? set : UINT64_C(1) << 30;
    if (text) TRY(kjit_cache_parse_size("KJIT_CACHE_MAX_SIZE", text, bytes));
    if (*bytes) return KJIT_OK;
    return FAIL(KJIT_ERROR_ARGUMENT,
                "KJIT_CACHE_MAX_SIZE is 0; to do without the cache, set KJIT_NO_CACHE=1");
}
