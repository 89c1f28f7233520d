// Shadow memory: for each 32 bytes that a launch touches, a few records of the accesses to them.
//
// One record stands for a run of neighbouring lanes, so a warp that reads 128 bytes in a row leaves four.
#ifndef KJIT_EMULATOR_SHADOW_H
#define KJIT_EMULATOR_SHADOW_H

#include "emulator/run/run.h"

enum {
    SECTOR_SHIFT = 5,
    SECTOR_BYTES = 1 << SECTOR_SHIFT,
    PAGE_SHIFT = 10,
    PAGE_SECTORS = 1 << (PAGE_SHIFT - SECTOR_SHIFT)
};

// An access's mode is these, its scope and its unit.
enum {
    MODE_WRITES = 1,
    MODE_STRONG = 2, // Atomic or volatile.
    MODE_VOLATILE = 4,
    MODE_UPDATES = 8,
    MODE_DECIDES = 16,
    MODE_SWAPS = 32,
    MODE_SCOPE_SHIFT = 6,
    MODE_UNIT_SHIFT = 8,
    MODE_READ_ONLY = 1 << 11,
    MODE_MAY_BE_DEAD = 1 << 12, // Its time is its load's alone.
    MODE_TRUSTS_SHUFFLES = 1 << 13,
    MODE_BITS = 14,
    MODE_MASK = (1 << MODE_BITS) - 1,
};

struct access_record {
    uint32_t bytes; // A bit for each.
    uint32_t time, block;
    uint32_t site; // Its place, and below that its mode.
    // Byte b is thread `thread + (b >> shift)`'s, and that of the `others` after it. For a unit that works
    // for an mbarrier or a warpgroup, `others` says which.
    int16_t thread;
    uint16_t spread; // Holds `shift` and `others`. Bit-fields would stall each write.
};

static inline uint32_t record_shift(const struct access_record *record) {
    return record->spread & 7U;
}

static inline uint32_t record_others(const struct access_record *record) {
    return (uint32_t)record->spread >> 3;
}

// The first of the threads that touched a byte.
static inline uint32_t thread_at(const struct access_record *record, uint32_t byte) {
    return (uint32_t)(record->thread + (int)(byte >> record_shift(record)));
}

// The lanes of a thread's record, which follow each other.
static inline uint32_t record_lanes(const struct access_record *record) {
    const uint32_t last_byte = SECTOR_BYTES - 1 - (uint32_t)__builtin_clz(record->bytes);
    const uint32_t first = thread_at(record, first_lane(record->bytes)) % LANES;
    const uint32_t last = thread_at(record, last_byte) % LANES + record_others(record);
    return ALL_LANES << first & ALL_LANES >> (LANES - 1 - last);
}

enum { INLINE_RECORDS = 3 };

struct sector {
    uint16_t count, capacity;                     // The capacity is 0 while the records are inline.
    struct access_record records[INLINE_RECORDS]; // Or else, in their place, where the records are.
};

struct page {
    uint64_t address;
    bool has_concurrent; // Earlier work that is not ordered before the launch has touched it.
    _Alignas(64) struct sector sectors[PAGE_SECTORS];
};

static inline struct access_record *records_of(struct sector *sector) {
    struct access_record *records = sector->records;
    if (sector->capacity) memcpy((void *)&records, sector->records, sizeof(void *));
    return records;
}

// Makes an empty one, or empties it for the next launch.
kjit_status kjit_emu_shadow_reset(struct shadow **out);
void kjit_emu_shadow_free(struct shadow *shadow);

struct page *kjit_emu_shadow_page(struct run *run, uint64_t address);

// Makes room for one more record, and gives the records.
struct access_record *kjit_emu_sector_grow(struct run *run, struct sector *sector);

// Lists the pages by address. No launch may use the shadow afterwards, until it is reset.
struct page *const *kjit_emu_shadow_pages(struct shadow *shadow, size_t *count);

#endif
