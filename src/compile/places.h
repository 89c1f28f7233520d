// The places where headers may be. Each is looked at once, and what was there is kept as an input.
#ifndef KJIT_COMPILE_PLACES_H
#define KJIT_COMPILE_PLACES_H

#include "base/map.h"
#include "compile/compile.h"
#include "compile/scan.h"

// No file can be under this folder. It stands for the folder of a text that has none.
#define NOWHERE "/dev/null"

struct file {
    const char *name;      // As messages give it.
    struct bytes text;     // Cleaned.
    struct bytes compiled; // What the compiler is to see, where it must not read the file; else zero.
    bool is_users;         // Not the toolkit's or kjit's own.
    bool scanned;
    struct scan scan;
    const struct place *first; // NULL for a text in memory.
};

struct place {
    struct input input;
    const char *path;  // Absolute.
    struct file *file; // NULL if there is none.
    struct stat state;
};

struct places {
    struct arena *arena;
    const struct compile_request *request;
    VECTOR(struct place *) all;
    struct map by_key, by_identity;
    VECTOR(struct watched_folder) folders;
    struct map folders_by_path;
    const char *uncacheable; // The first reason found.
};

// With `headers_from`, this takes in the stored files, and none of the user's is read from disk.
kjit_status kjit_places_begin(struct places *places, struct arena *arena,
                              const struct compile_request *request);

// The absolute path of a root, or NULL when memory runs out.
const char *kjit_places_root(const struct places *places, enum input_base base, uint32_t root);

// `path` must last as long as `places`.
kjit_status kjit_places_look(struct places *places, enum input_base base, uint32_t root, const char *path,
                             struct place **out);

// The same file by the shortest path that is sure to lead to the same folder.
kjit_status kjit_places_shorten(struct places *places, struct place *place, struct place **out);

// The file that has been read which `path` leads to, or NULL.
const struct file *kjit_places_file_at(const struct places *places, const char *path);

// Whether the user's places that have been looked at are those that `image` lists, and hold the same.
bool kjit_places_match(const struct places *places, const kjit_image *image);

// Keeps the image out of the cache. A NULL `reason` means that memory ran out.
kjit_status kjit_places_distrust(struct places *places, const char *reason);

// After a compile: distrusts the inputs if any has changed since it was looked at. `*stirred` says that a
// folder has, so that a header may have come and gone.
kjit_status kjit_places_confirm(struct places *places, bool *stirred);

static inline struct digest kjit_digest_more(struct digest so_far, struct bytes more) {
    struct digest both[] = {so_far, kjit_digest(more.data, more.size)};
    return kjit_digest(both, sizeof both);
}

// Drops each "." and "x/.." from `path`, in place.
void kjit_path_shorten(char *path);

#endif
