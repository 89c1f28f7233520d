// A cache's folder: where it is, who may use it, and how large it may grow.
#ifndef KJIT_CACHE_FOLDER_H
#define KJIT_CACHE_FOLDER_H

#include "base/arena.h"

#include <stdint.h>
#include <sys/types.h>

struct cache_folder {
    const char *path; // NULL where there is no home to put the default folder in.
    bool is_default;  // Then it must be private.
};

// `named` if it is set, else KJIT_CACHE_DIR, else the default. Touches no file.
kjit_status kjit_cache_folder(struct arena *arena, const char *named, struct cache_folder *out);

// Makes a folder's path absolute, so that it keeps its meaning when the working directory changes.
kjit_status kjit_cache_anchor(struct arena *arena, const char *path, size_t size, const char **out);

// Reads a size such as "500M" or "1.5GiB". `what` names the variable or option in the message.
kjit_status kjit_cache_parse_size(const char *what, const char *text, uint64_t *bytes);

// `set` unless it is 0, else KJIT_CACHE_MAX_SIZE, else 1 GiB.
kjit_status kjit_cache_max_bytes(uint64_t set, uint64_t *bytes);

// A cache's folder, opened and checked.
struct cache_root {
    int fd;
    mode_t folder_mode, file_mode; // For what is made in it.
    bool shared;                   // A team may write it, so those modes override the umask.
};

// A folder that is missing is made if `make` is set, and is otherwise KJIT_ERROR_NOT_FOUND.
// The caller closes `out->fd`.
kjit_status kjit_cache_open(const struct cache_folder *folder, bool make, struct cache_root *out);

#endif
