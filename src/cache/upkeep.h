// Looks after a whole cache folder: lists, verifies and cleans it. Only kjit's own files are touched, and
// no link is followed. A folder that does not exist is an empty cache.
#ifndef KJIT_CACHE_UPKEEP_H
#define KJIT_CACHE_UPKEEP_H

#include "cache/layout.h"

// Appends every entry, sorted by path. No entry is read.
kjit_status kjit_cache_list(struct arena *arena, const struct cache_folder *folder, entry_vector *out);

// Reads an entry, and checks all its bytes and that it is filed where it belongs. Where it fails,
// `*damaged` tells damage from a newer format or a file that cannot be read.
kjit_status kjit_cache_verify(const struct cache_folder *folder, const struct cache_entry *entry,
                              kjit_image **out, bool *damaged);

kjit_status kjit_cache_remove(const struct cache_folder *folder, const struct cache_entry *entry);

struct prune_result {
    size_t removed, kept; // Entries.
    uint64_t removed_bytes, kept_bytes;
};

// Removes what dead builders left, entries last used before the time `used_since` (0 for none), and then
// the least recently used until at most `max_bytes` remain. A `max_bytes` of 0 clears the cache. It goes on
// past a file that cannot be removed, and then fails.
kjit_status kjit_cache_prune(const struct cache_folder *folder, uint64_t max_bytes, time_t used_since,
                             struct prune_result *result);

// The same, in a folder that is already open.
kjit_status kjit_cache_sweep(int root, uint64_t max_bytes, time_t used_since, struct prune_result *result);

#endif
