// Checks a kernel's accesses to memory, and finds their bytes on the host.
//
// A warp's access is checked as one piece where all its lanes fall in one allocation or variable, as they
// mostly do.
#ifndef KJIT_EMULATOR_ACCESS_H
#define KJIT_EMULATOR_ACCESS_H

#include "emulator/run/run.h"

enum { GROUP_LANES = 8 }; // So many words fill one of the host's vectors.
typedef uint32_t group_of_words __attribute__((vector_size(4 * GROUP_LANES), aligned(1), may_alias));

enum access_kind { ACCESS_READ, ACCESS_WRITE, ACCESS_ATOMIC };

// What does an access that goes on beside its thread, and that the thread must wait for.
enum unit {
    UNIT_THREAD,
    UNIT_COPY,
    UNIT_MBARRIER,
    UNIT_BULK_READ,
    UNIT_BULK_WRITE,
    UNIT_WGMMA,
    UNIT_DRAIN, // It makes no access. In a clock, its time is that up to which a thread's loads have
                // returned.
    UNITS = 8
};

struct access { // NOLINT(clang-analyzer-optin.performance.Padding): its initializers rely on this order.
    const struct instruction *in;
    enum access_kind kind;
    enum space space;     // SPACE_NONE for a generic address.
    uint32_t size, align; // The second is a power of two.
    bool is_narrow;       // Its addresses have 32 bits.
    enum unit unit;
    uint32_t agent; // Which mbarrier, thread or warpgroup the unit works for.

    // The rest is of the piece that was resolved last.
    uint32_t lanes;
    uint32_t word_rows; // The first lane of each group whose offsets go up in steps of 4.
    enum space found;   // Constant memory counts as global.
    bool is_pinned;
    struct block *owner; // Of shared memory.
    uint64_t start;      // The generic address of `bytes`.
    unsigned char *bytes, *marks;
    uint32_t low, high;                       // The least and the greatest of the offsets.
    _Alignas(32) uint32_t offsets[LANES + 1]; // The last is spare, so that each has a next.
};

// The state space that `in` names.
static inline enum space space_of(const struct instruction *in) {
    return HAS(in, global)   ? SPACE_GLOBAL
           : HAS(in, shared) ? SPACE_SHARED
           : HAS(in, param)  ? SPACE_PARAM
           : HAS(in, local)  ? SPACE_LOCAL
           : HAS(in, const)  ? SPACE_CONST
                             : SPACE_NONE;
}

// Leaves the large members unset, which an initializer would clear.
static inline void begin_access(struct access *access, const struct instruction *in, enum access_kind kind,
                                enum space space, uint32_t size) {
    access->in = in;
    access->kind = kind;
    access->space = space;
    access->size = access->align = size;
    access->is_narrow = space == SPACE_SHARED || (in->narrow_address && space != SPACE_GLOBAL);
    access->unit = UNIT_THREAD;
    access->agent = 0;
}

// Resolves the piece that holds the first of `lanes`, at `row` plus `offset`, or faults. Its bytes stay valid
// until some dozens more have been resolved.
void kjit_emu_resolve(struct warp *warp, struct access *access, const uint64_t *row, uint64_t offset,
                      uint32_t lanes);

#define EACH_PIECE(warp, access, row, offset, all)                                      \
    for (uint32_t unresolved = (all);                                                   \
         unresolved && (kjit_emu_resolve(warp, access, row, offset, unresolved), true); \
         unresolved &= ~(access)->lanes)

// The same for one lane, at any address.
void kjit_emu_resolve_one(struct warp *warp, struct access *access, uint32_t lane, uint64_t address);

static inline unsigned char *bytes_of(const struct access *access, uint32_t lane) {
    return access->bytes + access->offsets[lane];
}

static inline unsigned char *marks_of(const struct access *access, uint32_t lane) {
    return access->marks + access->offsets[lane];
}

// The live region at `address`, or NULL.
struct region *kjit_emu_find_region(struct run *run, uint64_t address);

// Reads up to 8 bytes at a generic address for one lane, on behalf of `in`.
uint64_t kjit_emu_peek(struct warp *warp, uint32_t lane, const struct instruction *in, uint64_t address,
                       uint32_t size);

// The shared address of what lies at `offset` in a block's shared memory, or of the variable before it.
uint32_t kjit_emu_shared_at(const struct run *run, uint32_t offset);

// Adds "byte 4 of the 16-byte shared variable x", or the like for any generic address.
void kjit_emu_describe_byte(struct buffer *out, const struct run *run, uint64_t address);

// The generic address of a byte of the piece.
uint64_t kjit_emu_address_of(const struct warp *warp, const struct access *access, uint32_t offset);

static inline uint64_t load_bytes(const unsigned char *bytes, uint32_t size) {
    uint64_t value = 0;
    switch (size) {
    case 1: return *bytes;
    case 2: memcpy(&value, bytes, 2); return value;
    case 4: memcpy(&value, bytes, 4); return value;
    default: memcpy(&value, bytes, 8); return value;
    }
}

static inline void store_bytes(unsigned char *bytes, uint32_t size, uint64_t value) {
    switch (size) {
    case 1: *bytes = (unsigned char)value; break;
    case 2: memcpy(bytes, &value, 2); break;
    case 4: memcpy(bytes, &value, 4); break;
    default: memcpy(bytes, &value, 8);
    }
}

#endif
