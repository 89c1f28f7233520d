// Wraps xxHash, so that no other file includes it.
#include "base/hash.h"

#include <inttypes.h>
#include <stdio.h>

// Compiled in, so that users of kjit need no libxxhash.
#define XXH_INLINE_ALL
#include <xxhash.h>

_Static_assert(XXH_VERSION_NUMBER >= 800, "XXH3's results are stable only from xxHash 0.8.0");

struct digest kjit_digest(const void *data, size_t size) {
    XXH128_hash_t hash = XXH3_128bits(data, size);
    return (struct digest){hash.high64, hash.low64};
}

void kjit_digest_text(struct digest digest, char text[DIGEST_TEXT_SIZE]) {
    snprintf(text, DIGEST_TEXT_SIZE, "%016" PRIx64 "%016" PRIx64, digest.high, digest.low);
}

uint64_t kjit_hash(const void *data, size_t size) {
    return XXH3_64bits(data, size);
}
