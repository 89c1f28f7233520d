// Finds and stores the images of a recipe. Trouble with a cache is a miss, or a store that did not happen:
// it is never a reason to fail a load.
#ifndef KJIT_CACHE_CACHE_H
#define KJIT_CACHE_CACHE_H

#include "cache/layout.h"

// What is looked for. It gathers the best hit, or the reason for a miss, over several caches.
struct query {
    struct arena *arena;
    const struct recipe *recipe;
    struct entry_folder entry_folder;
    struct arch arch;
    const kjit_image *headers_from; // If set, its stored headers stand in for the user's files.
    bool explain;

    kjit_image *image; // The best so far, sealed. The caller frees it.
    int fit;           // How good it is.
    const char *path;  // Where it was, if `explain` is set.
    const char *missed;
};

// The `fit` of an image for just the architecture that was asked for.
enum { FIT_EXACT = 1000000 };

// Fills in `entry_folder` from `recipe`.
kjit_status kjit_query_prepare(struct query *query);

// One cache, and the terms on which it is searched.
struct search {
    struct cache_folder folder;
    const struct toolchain *toolchain; // NULL takes the compiler and its headers on trust.
    // For an entry that nvcc made: gives what its `nvcc_id` would be now. False where there is no nvcc, and
    // then such an entry is taken on trust.
    bool (*nvcc_id)(const void *toolkit, const struct recipe *recipe, const struct choice *then,
                    struct digest *now);
    // The toolchain's `compiler` for a source that turned out to need the device runtime. It reads a file.
    struct digest (*with_runtime)(const void *toolkit);
    const void *toolkit;
    struct arch device; // If set, any code that runs on it will do.
    bool maintain;      // Mark a hit as used, and remove damage.
};

// Takes no lock. Replaces `query->image` if this cache has a valid one that fits better.
void kjit_cache_find(struct query *query, const struct search *search);

// After a miss that left `missed` NULL: sets it if the cache holds a near relative of the recipe.
void kjit_cache_explain(struct query *query, const struct cache_folder *folder);

// A turn to build one recipe for one architecture.
struct claim {
    struct cache_root root;
    const struct query *query;
    int lock; // -1 while it is not held.
    char lock_path[CACHE_PATH_SIZE];
    const atomic_bool *cancelled; // If set, it can end a wait.
};

// Makes the cache's folder if need be. After success, end the claim.
kjit_status kjit_claim_begin(const struct query *query, const struct cache_folder *folder,
                             struct claim *claim);

enum turn {
    TURN_OURS,     // The lock is held.
    TURN_FINISHED, // Another builder had it, and finished. Its entry may serve.
    TURN_NO_LOCK,  // The time ran out, or locks do not work here.
};

// Takes the time that it waits off `*wait_ms`.
enum turn kjit_claim_wait(struct claim *claim, int *wait_ms);

// Works with or without the lock. `*path` gets the entry's, from the cache's folder.
kjit_status kjit_claim_store(struct claim *claim, const kjit_image *image, uint64_t max_bytes,
                             char path[CACHE_PATH_SIZE]);

void kjit_claim_end(struct claim *claim);

#endif
