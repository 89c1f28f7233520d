// Checks a kernel's accesses to memory, and finds their bytes on the host.
#ifndef KJIT_EMULATOR_ACCESS_H
#define KJIT_EMULATOR_ACCESS_H

#include "device/emulator/run/run.h"

enum access_kind { ACCESS_READ, ACCESS_WRITE, ACCESS_ATOMIC };

struct access {
    const struct instruction *in;
    enum access_kind kind;
    enum space space; // SPACE_NONE for a generic address.
    uint32_t size;    // A power of two, which the address must be a multiple of.
    // The rest is filled in.
    uint32_t shared_lanes;     // Those whose bytes are in shared memory.
    uint64_t addresses[LANES]; // Generic.
    unsigned char *bytes[LANES];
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
    access->size = size;
}

// Finds the bytes at `row` plus `offset` for each of `lanes`, or faults. They stay valid until the next
// access is resolved.
void kjit_emu_resolve(struct warp *warp, struct access *access, const uint64_t *row, uint64_t offset,
                      uint32_t lanes);

// The live region at `address`, or NULL.
struct region *kjit_emu_find_region(struct run *run, uint64_t address);

// Reads up to 8 bytes at a generic address for one lane, on behalf of `in`.
uint64_t kjit_emu_peek(struct warp *warp, uint32_t lane, const struct instruction *in, uint64_t address,
                       uint32_t size);

// Adds "the 16-byte shared variable x", or the like for dynamic shared memory.
void kjit_emu_describe_shared(struct buffer *out, const struct run *run, uint32_t slot);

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
