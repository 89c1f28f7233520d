// The cache on the file system: where its folder is, who may use it, and what its files are called.
#ifndef KJIT_CACHE_FOLDER_H
#define KJIT_CACHE_FOLDER_H

#include "image/image.h"

#include <time.h>

struct cache_folder {
    const char *path; // NULL where there is no home to put the default folder in.
    bool is_default;  // Then it must be private.
};

// `named` if it is set, else KJIT_CACHE_DIR, else the default. Touches no file.
kjit_status kjit_cache_folder(struct arena *arena, const char *named, struct cache_folder *out);

// Succeeds if the folder may be used, or does not exist yet. Otherwise says why not.
kjit_status kjit_cache_folder_check(const struct cache_folder *folder);

// Reads a size such as "500M" or "1.5GiB". `what` names the variable or option in the message.
kjit_status kjit_cache_parse_size(const char *what, const char *text, uint64_t *bytes);

// `set` unless it is 0, else KJIT_CACHE_MAX_SIZE, else 1 GiB.
kjit_status kjit_cache_max_bytes(uint64_t set, uint64_t *bytes);

struct cache_entry {
    const char *path; // From the cache's folder: "blur/KEY/sm_90-STATE.kjit".
    struct arch arch;
    uint64_t size;
    struct timespec used; // To within a minute.
};

typedef VECTOR(struct cache_entry) entry_vector;

#endif
