// What the files in a cache are called. Paths start at the cache's folder, which is open as `root`.
//   NAME/KEY/                              an entry folder: all that is kept of one recipe
//   NAME/KEY/ARCH-STATE.kjit               an entry
//   NAME/KEY/ARCH-STATE.kjit.tmp-RANDOM    one that is being written
//   NAME/KEY/ARCH.lock                     there while a builder is at work
//   NAME/KEY.tuning                        a tuning's journal
#ifndef KJIT_CACHE_LAYOUT_H
#define KJIT_CACHE_LAYOUT_H

#include "cache/folder.h"
#include "image/format.h"

#include <time.h>

// Its size counts what was stored since the last sweep. No NAME starts with a dot.
#define TALLY_FILE ".kjit-tally"

// It is empty, and only holds locks.
#define GPU_LOCKS_FILE ".kjit-gpus"

#define JOURNAL_ENDING ".tuning"

enum { CACHE_NAME_LIMIT = 64, CACHE_PATH_SIZE = 192 };

struct entry_folder {
    char group[CACHE_NAME_LIMIT + 1];                   // NAME
    char path[CACHE_NAME_LIMIT + 1 + DIGEST_TEXT_SIZE]; // NAME/KEY
};

struct entry_folder kjit_entry_folder_of(const char *name, struct digest key);
void kjit_entry_path(const struct entry_folder *entry_folder, struct arch arch, struct digest state,
                     char path[CACHE_PATH_SIZE]);
void kjit_lock_path(const struct entry_folder *entry_folder, struct arch arch, char path[CACHE_PATH_SIZE]);

kjit_status kjit_group_make(const struct cache_root *root, const struct entry_folder *entry_folder);

// A sweep may remove an empty entry folder at any moment, so whoever then misses it tries again.
kjit_status kjit_entry_folder_make(const struct cache_root *root, const struct entry_folder *entry_folder);

// Removes the entry folder at `path`, and then its group, if nothing is in them.
void kjit_entry_folder_drop(int root, const char *path);

enum cache_file_kind { CACHE_ENTRY, CACHE_TEMPORARY, CACHE_LOCK };

struct cache_entry {
    const char *path;
    enum cache_file_kind kind;
    struct arch arch;
    uint64_t size;
    struct timespec used; // To within a minute.
};

typedef VECTOR(struct cache_entry) entry_vector;

// These five append to `out`. A folder that is missing, or is a link, is empty.
kjit_status kjit_folder_names(struct arena *arena, int folder, string_vector *out); // But for hidden ones.
kjit_status kjit_cache_groups(struct arena *arena, int root, string_vector *out);
kjit_status kjit_group_entry_folders(struct arena *arena, int root, const char *group, string_vector *out);
kjit_status kjit_group_journals(struct arena *arena, int root, const char *group, string_vector *out);
// kjit's own files alone, without `size` and `used`.
kjit_status kjit_entry_folder_files(struct arena *arena, int root, const char *entry_folder,
                                    entry_vector *out);

// Fills in `size` and `used`. False if it is gone, or is no plain file.
bool kjit_entry_stat(int root, struct cache_entry *entry);

// Gives an image, not yet sealed, only if it is whole and is filed where it belongs.
kjit_status kjit_entry_read(int root, const struct cache_entry *entry, struct image_source *source,
                            kjit_image **out);

// Puts the most recently used first.
void kjit_entries_sort(entry_vector *entries);

#endif
