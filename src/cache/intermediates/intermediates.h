// Keeps what a compile makes on the way and can use again: precompiled headers, and linked parts. Each is a
// file that is named by a checksum of all that went into it, so none is ever stale. They are in a folder of
// their own, one for each user, with a cap of its own. Trouble here only makes a compile slower.
//   KEY.pch, KEY.part    a body, a note, the note's size (8 bytes), and a checksum of those and KEY (16)
//   KEY.learnt           the same with no body: a note on specialising a kernel, which may be replaced
//   KEY.seen             a marker: these headers have come up. Whoever precompiles them locks it
#ifndef KJIT_CACHE_INTERMEDIATES_INTERMEDIATES_H
#define KJIT_CACHE_INTERMEDIATES_INTERMEDIATES_H

#include "base/hash.h"
#include "cache/folder.h"

#include <time.h>

#define DEFAULT_INTERMEDIATES_BYTES ((uint64_t)1 << 30)

// Where they are to be kept. Zeroed for nowhere.
struct intermediates {
    struct cache_folder cache;
    uint64_t max_bytes;
};

struct store {
    int fd;
    uint64_t max_bytes;
};

// Each makes the folder if need be. After success the caller closes `out->fd`. The second opens one in the
// temporary folder, which lasts as long as the application's workers.
bool kjit_store_open(const struct intermediates *where, struct store *out);
bool kjit_store_open_temporary(struct arena *arena, struct store *out);

enum intermediate_kind {
    INTERMEDIATE_PCH,
    INTERMEDIATE_PART,
    INTERMEDIATE_LEARNT,
    INTERMEDIATE_MARKER,
    INTERMEDIATE_KINDS
};

struct intermediate_name {
    char text[DIGEST_TEXT_SIZE + 8];
};

struct intermediate_name kjit_intermediate_name(enum intermediate_kind kind, struct digest key);

// Gives a descriptor of the file, which starts with its body, or else -1. It checks every byte, and removes a
// file that is damaged.
int kjit_store_get(struct arena *arena, const struct store *store, enum intermediate_kind kind,
                   struct digest key, struct bytes *note);

// `body` is the path of a file that it may take, or NULL. False if it was not stored.
bool kjit_store_put(const struct store *store, enum intermediate_kind kind, struct digest key,
                    const char *body, struct bytes note);

// The same for one that has only a note, in the folder that `where` names.
bool kjit_intermediate_read(struct arena *arena, const struct intermediates *where,
                            enum intermediate_kind kind, struct digest key, struct bytes *note);
void kjit_intermediate_write(const struct intermediates *where, enum intermediate_kind kind,
                             struct digest key, struct bytes note);

// Gives a descriptor of the marker, or else -1. At first sight that is -1, and the marker is made.
int kjit_marker_open(const struct store *store, struct digest key);

// Marks headers whose precompiled form was of no use, so that nobody makes it again for a day.
void kjit_marker_reject(const struct store *store, int marker, struct digest key);
bool kjit_marker_is_rejected(const struct store *store, int marker);

struct intermediate {
    const char *name;
    enum intermediate_kind kind;
    uint64_t size;
    time_t used; // To within a minute.
};

typedef VECTOR(struct intermediate) intermediate_vector;

// The folder's name within a cache.
struct intermediate_name kjit_intermediates_folder(void);

// Appends all but the markers, the most recently used first.
kjit_status kjit_intermediates_list(struct arena *arena, const struct cache_folder *cache,
                                    intermediate_vector *out);

// As kjit_cache_prune, and gives the bytes that it freed. A `max_bytes` of 0 removes the folder too.
kjit_status kjit_intermediates_prune(const struct intermediates *where, time_t used_since, uint64_t *freed);

// Makes room for `size` more bytes.
void kjit_store_make_room(const struct store *store, uint64_t size);

#endif
