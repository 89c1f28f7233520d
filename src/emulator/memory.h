// The address space that all emulator devices share, so that one can copy to another.
//
// Device addresses lie where no host memory is, so a host that reads one crashes as it would with a GPU.
// Allocations are far apart, and their addresses come round again only after millions of others.
#ifndef KJIT_EMULATOR_MEMORY_H
#define KJIT_EMULATOR_MEMORY_H

#include "base/buffer.h"

#include <stdatomic.h>
#include <stdint.h>

#define MEMORY_BYTES ((size_t)16 << 30)

// A NaN in every floating type, and no valid address.
#define POISON UINT64_C(0xfff5fff5fff5fff5)

enum { CHUNK_SHIFT = 16 }; // Large regions are poisoned a chunk at a time, when first touched.

enum { KEPT_ALIGNMENT = 256 }; // Of borrowed memory. All other starts at a multiple of it.

// Each byte has a mark: which of its bits nothing has written. check/unwritten.h has the rest.
enum { MARK_UNWRITTEN = 0xff };

enum region_kind {
    REGION_DEVICE,
    REGION_PINNED,
    REGION_HEAP,
    REGION_GLOBAL,
    REGION_CONSTANT,
    REGION_SURFACE,
    REGION_OBJECT,
    REGION_BORROWED, // Its `data` is the program's.
};

struct region {
    uint64_t address, size;
    unsigned char *data, *marks; // The host writes pinned memory unseen, so its marks stay zero.
    atomic_bool *untouched;      // For each chunk, or NULL where all are ready.
    atomic_bool freed;
    bool is_read_only;
    enum region_kind kind;
    const void *owner;
    size_t users;      // While it has any, `data` stays, even once it is freed.
    uint64_t freed_as; // How many frees came before its own.
    char name[];       // Of a variable.
};

// Variables start as zeros and all else as poison. Only variables have a `name`.
kjit_status kjit_emu_allocate(const void *owner, enum region_kind kind, size_t size, struct bytes name,
                              uint64_t *address);

kjit_status kjit_emu_borrow(const void *owner, struct bytes memory, bool is_read_only, struct bytes name,
                            uint64_t *address);

// False unless a live region of that kind starts there.
bool kjit_emu_free(enum region_kind kind, uint64_t address);

// Frees what `owner` still has, and forgets what it had.
void kjit_emu_free_all(const void *owner);

size_t kjit_emu_free_bytes(void);

// The live region that holds `address` or ends at it, or NULL. Give it back with kjit_emu_drop.
struct region *kjit_emu_hold(uint64_t address);
void kjit_emu_drop(struct region *region);

// Whether device memory could ever lie there.
bool kjit_emu_is_device_address(uint64_t address);

// Where these bytes of the region are on the host, once poisoned if this is their first use.
unsigned char *kjit_emu_touch(struct region *region, uint64_t offset, uint64_t size);

// The same for bytes that are about to be written whole. Their marks are cleared.
unsigned char *kjit_emu_overwrite(struct region *region, uint64_t offset, uint64_t size);

void kjit_emu_zero(struct region *region, uint64_t offset, uint64_t size);
void kjit_emu_poison(unsigned char *data, size_t size);

// Adds where an access begins against `size` bytes at `start`: "4 bytes past the end of ".
void kjit_emu_describe_miss(struct buffer *out, uint64_t address, uint64_t start, uint64_t size);

// Adds "byte 4 of the 16-byte allocation at 0x...".
void kjit_emu_describe_global_byte(struct buffer *out, uint64_t address);

// Adds where `address` lies, against the nearest region, live or freed. Gives a word for an access there.
const char *kjit_emu_describe_address(struct buffer *out, uint64_t address);

#endif
