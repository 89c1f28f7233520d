// Checksums: XXH3.
#ifndef KJIT_BASE_HASH_H
#define KJIT_BASE_HASH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct digest {
    uint64_t high, low;
};

enum { DIGEST_TEXT_SIZE = 33 };

struct digest kjit_digest(const void *data, size_t size);

// The digest as `xxh128sum` prints it.
void kjit_digest_text(struct digest digest, char text[DIGEST_TEXT_SIZE]);

static inline bool kjit_digest_equal(struct digest a, struct digest b) {
    return a.high == b.high && a.low == b.low;
}

// Folds more data into a running checksum.
static inline struct digest kjit_digest_more(struct digest so_far, const void *data, size_t size) {
    struct digest both[] = {so_far, kjit_digest(data, size)};
    return kjit_digest(both, sizeof both);
}

// For tables in memory.
uint64_t kjit_hash(const void *data, size_t size);

#endif
