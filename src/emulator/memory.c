// Regions are in an array, sorted by address, under one lock. A freed one stays for a while, so that a use
// after free can be named. A large region is mapped, and each chunk of it is poisoned when it is first
// touched.
#include "emulator/memory.h"

#include "base/os/fork.h"
#include "emulator/run/run.h"

#include <inttypes.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

// Linux maps nothing here unless a program asks for it by address.
#define FIRST_ADDRESS (UINT64_C(1) << 52)
#define LAST_ADDRESS (UINT64_C(1) << 55)
#define GAP (UINT64_C(1) << 34) // Further than an `int` index reaches in an array of doubles.
#define CHUNK ((size_t)1 << CHUNK_SHIFT)

enum { LAZY_BYTES = 1 << 20, REMEMBERED_FREES = 1024, HEAP_OVERHEAD = 64 };

static struct {
    pthread_mutex_t lock;
    struct region **regions; // By address, with those lately freed.
    size_t count, capacity;
    uint64_t next_address, frees;
    size_t device_bytes, pinned_bytes;
} space = {.lock = PTHREAD_MUTEX_INITIALIZER, .next_address = FIRST_ADDRESS};
HOLD_ACROSS_FORK(space.lock)

// How many regions start at or below `address`.
static size_t position(uint64_t address) {
    size_t low = 0, high = space.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (space.regions[middle]->address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static uint64_t address_after(uint64_t address, uint64_t size) {
    return (address + size + 2 * GAP - 1) & ~(GAP - 1);
}

static uint64_t unused_address(uint64_t size) {
    for (;;) {
        uint64_t address = space.next_address, end = address_after(address, size);
        size_t at = position(end - 1);
        const struct region *below = at ? space.regions[at - 1] : NULL;
        uint64_t taken = below ? address_after(below->address, below->size) : 0;
        space.next_address = end > LAST_ADDRESS ? FIRST_ADDRESS : taken > address ? taken : end;
        if (end <= LAST_ADDRESS && taken <= address) return address;
    }
}

// Each device has a heap of its own.
static struct machine *machine_of(const struct region *region) {
    return (struct machine *)region->owner;
}

static size_t *account(const struct region *region) {
    return region->kind == REGION_PINNED ? &space.pinned_bytes
           : region->kind == REGION_HEAP ? &machine_of(region)->heap_bytes
                                         : &space.device_bytes;
}

static size_t charge(const struct region *region) {
    if (region->kind == REGION_BORROWED) return 0;
    return region->size + (region->kind == REGION_HEAP ? HEAP_OVERHEAD : 0);
}

static bool is_mapped(const struct region *region) {
    return region->kind == REGION_PINNED || region->size >= LAZY_BYTES;
}

// A spare chunk keeps the end of one pinned allocation from being the start of another.
static size_t mapped_size(const struct region *region) {
    return region->size + CHUNK;
}

static unsigned char *map_zeros(size_t size) {
    void *data = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return data == MAP_FAILED ? NULL : data;
}

void kjit_emu_poison(unsigned char *data, size_t size) {
    const uint64_t poison = POISON;
    size_t i = 0;
    for (; i + sizeof poison <= size; i += sizeof poison) memcpy(data + i, &poison, sizeof poison);
    if (i < size) memcpy(data + i, &poison, size - i);
}

static void make_unwritten(struct region *region, size_t offset, size_t size) {
    kjit_emu_poison(region->data + offset, size);
    if (region->kind != REGION_PINNED && region->owner &&
        !(machine_of(region)->flags & KJIT_EMULATOR_NO_UNWRITTEN))
        memset(region->marks + offset, MARK_UNWRITTEN, size);
}

static bool make_storage(struct region *region) {
    region->marks = is_mapped(region) ? map_zeros(mapped_size(region)) : calloc(region->size + 1, 1);
    if (region->kind == REGION_BORROWED) return region->marks;
    region->data = is_mapped(region) ? map_zeros(mapped_size(region)) : calloc(region->size + 1, 1);
    if (!region->data || !region->marks) return false;
    if (region->kind == REGION_GLOBAL || region->kind == REGION_CONSTANT || region->kind == REGION_OBJECT)
        return true;
    if (region->kind == REGION_PINNED || !is_mapped(region)) {
        make_unwritten(region, 0, region->size);
        return true;
    }
    size_t chunks = region->size / CHUNK + 1;
    region->untouched = malloc(chunks * sizeof *region->untouched);
    for (size_t i = 0; region->untouched && i < chunks; i++) atomic_init(&region->untouched[i], true);
    return region->untouched;
}

static void free_storage(struct region *region) {
    if (region->kind == REGION_BORROWED) region->data = NULL;
    if (region->data && is_mapped(region)) munmap(region->data, mapped_size(region));
    if (region->marks && is_mapped(region)) munmap(region->marks, mapped_size(region));
    if (!is_mapped(region)) free(region->data), free(region->marks);
    free(region->untouched);
    region->data = region->marks = NULL;
    region->untouched = NULL;
}

// Freed pinned memory keeps its addresses, so that the host cannot use it either.
static void retire_storage(struct region *region) {
    if (region->kind != REGION_PINNED) {
        free_storage(region);
        return;
    }
    madvise(region->data, mapped_size(region), MADV_DONTNEED);
    mprotect(region->data, mapped_size(region), PROT_NONE);
}

static bool make_room(void) {
    if (space.count < space.capacity) return true;
    size_t capacity = space.capacity ? 2 * space.capacity : 64;
    struct region **regions = realloc(space.regions, capacity * sizeof *regions);
    if (!regions) return false;
    space.regions = regions;
    space.capacity = capacity;
    return true;
}

static size_t limit_of(const struct region *region) {
    if (region->kind != REGION_PINNED)
        return region->kind == REGION_HEAP ? machine_of(region)->heap_limit : MEMORY_BYTES;
    return (size_t)sysconf(_SC_PHYS_PAGES) / 2 * (size_t)sysconf(_SC_PAGESIZE);
}

static kjit_status add(struct region *region) {
    size_t room = limit_of(region) - *account(region);
    if (region->kind != REGION_BORROWED && (region->size > room || charge(region) > room))
        return FAIL(KJIT_ERROR_OUT_OF_MEMORY, "the emulator has %zu bytes of %s memory free, not %" PRIu64,
                    room, region->kind == REGION_PINNED ? "pinned" : "device", region->size);
    // With half of the addresses free, the search for some always ends.
    if (space.count >= (LAST_ADDRESS - FIRST_ADDRESS) / GAP / 4)
        return FAIL(KJIT_ERROR_OUT_OF_MEMORY, "the emulator holds at most %zu allocations", space.count);
    if (!make_storage(region) || !make_room()) return FAIL_NO_MEMORY();
    region->address = region->kind == REGION_PINNED ? (uintptr_t)region->data : unused_address(region->size);
    if (region->kind == REGION_BORROWED) region->address += (uintptr_t)region->data % KEPT_ALIGNMENT;
    size_t at = position(region->address);
    memmove(space.regions + at + 1, space.regions + at, (space.count++ - at) * sizeof *space.regions);
    space.regions[at] = region;
    *account(region) += charge(region);
    return KJIT_OK;
}

static kjit_status create(const struct region *like, struct bytes name, uint64_t *address) {
    struct region *region = calloc(1, sizeof *region + name.size + 1);
    if (!region) return FAIL_NO_MEMORY();
    memcpy(region, like, sizeof *region);
    if (name.size) memcpy(region->name, name.data, name.size);
    pthread_mutex_lock(&space.lock);
    kjit_status status = add(region);
    *address = region->address;
    pthread_mutex_unlock(&space.lock);
    if (status != KJIT_OK) {
        free_storage(region);
        free(region);
    }
    return status;
}

kjit_status kjit_emu_allocate(const void *owner, enum region_kind kind, size_t size, struct bytes name,
                              uint64_t *address) {
    return create(
        &(struct region){.size = size, .kind = kind, .owner = owner, .is_read_only = kind == REGION_CONSTANT},
        name, address);
}

kjit_status kjit_emu_borrow(const void *owner, struct bytes memory, bool is_read_only, struct bytes name,
                            uint64_t *address) {
    return create(&(struct region){.size = memory.size,
                                   .data = (unsigned char *)memory.data,
                                   .kind = REGION_BORROWED,
                                   .owner = owner,
                                   .is_read_only = is_read_only},
                  name, address);
}

static void mark_freed(struct region *region) {
    region->freed = true;
    region->freed_as = space.frees++;
    *account(region) -= charge(region);
    if (!region->users) retire_storage(region);
}

// Forgets the freed regions of `owner`, and all that were freed long ago.
static void forget(const void *owner) {
    size_t kept = 0;
    for (size_t i = 0; i < space.count; i++) {
        struct region *region = space.regions[i];
        if (region->freed && !region->users &&
            (region->owner == owner || space.frees - region->freed_as > REMEMBERED_FREES)) {
            free_storage(region);
            free(region);
        } else {
            space.regions[kept++] = region;
        }
    }
    space.count = kept;
    if (kept) return;
    free(space.regions);
    space.regions = NULL;
    space.capacity = 0;
}

static struct region *find(uint64_t address) {
    size_t at = position(address);
    struct region *region = at ? space.regions[at - 1] : NULL;
    return region && !region->freed && address - region->address <= region->size ? region : NULL;
}

bool kjit_emu_free(enum region_kind kind, uint64_t address) {
    pthread_mutex_lock(&space.lock);
    struct region *region = find(address);
    bool found = region && region->address == address && region->kind == kind;
    if (found) mark_freed(region);
    if (found && space.frees % REMEMBERED_FREES == 0) forget(NULL);
    pthread_mutex_unlock(&space.lock);
    return found;
}

void kjit_emu_free_all(const void *owner) {
    pthread_mutex_lock(&space.lock);
    for (size_t i = 0; i < space.count; i++)
        if (space.regions[i]->owner == owner && !space.regions[i]->freed) mark_freed(space.regions[i]);
    forget(owner);
    pthread_mutex_unlock(&space.lock);
}

size_t kjit_emu_free_bytes(void) {
    pthread_mutex_lock(&space.lock);
    size_t used = space.device_bytes;
    pthread_mutex_unlock(&space.lock);
    return MEMORY_BYTES - used;
}

struct region *kjit_emu_hold(uint64_t address) {
    pthread_mutex_lock(&space.lock);
    struct region *region = find(address);
    if (region) region->users++;
    pthread_mutex_unlock(&space.lock);
    return region;
}

void kjit_emu_drop(struct region *region) {
    if (!region) return;
    pthread_mutex_lock(&space.lock);
    if (--region->users == 0 && region->freed) retire_storage(region);
    pthread_mutex_unlock(&space.lock);
}

bool kjit_emu_is_device_address(uint64_t address) {
    return address >= FIRST_ADDRESS - GAP && address < LAST_ADDRESS;
}

unsigned char *kjit_emu_touch(struct region *region, uint64_t offset, uint64_t size) {
    for (uint64_t chunk = offset / CHUNK; region->untouched && chunk * CHUNK < offset + size; chunk++) {
        if (!region->untouched[chunk]) continue;
        pthread_mutex_lock(&space.lock);
        // Look again under the lock: another handle's kernel may have written there by now.
        if (region->untouched[chunk]) make_unwritten(region, chunk * CHUNK, CHUNK);
        region->untouched[chunk] = false;
        pthread_mutex_unlock(&space.lock);
    }
    return region->data + offset;
}

unsigned char *kjit_emu_overwrite(struct region *region, uint64_t offset, uint64_t size) {
    for (uint64_t at = offset, part; at < offset + size; at += part) {
        part = offset + size - at < CHUNK - at % CHUNK ? offset + size - at : CHUNK - at % CHUNK;
        if (part == CHUNK && region->untouched && atomic_exchange(&region->untouched[at / CHUNK], false))
            continue;
        kjit_emu_touch(region, at, part);
        // Marks that were never set take no memory.
        if (region->marks[at] || memcmp(region->marks + at, region->marks + at + 1, part - 1) != 0)
            memset(region->marks + at, 0, part);
    }
    return region->data + offset;
}

void kjit_emu_zero(struct region *region, uint64_t offset, uint64_t size) {
    while (size) {
        uint64_t rest = CHUNK - offset % CHUNK, part = size < rest ? size : rest;
        // A chunk that nothing has touched is zeros already, and takes no memory.
        if (part < CHUNK || !region->untouched || !atomic_exchange(&region->untouched[offset / CHUNK], false))
            memset(kjit_emu_overwrite(region, offset, part), 0, part);
        offset += part;
        size -= part;
    }
}

void kjit_emu_describe_miss(struct buffer *out, uint64_t address, uint64_t start, uint64_t size) {
    if (address < start)
        kjit_buffer_format(out, "%" PRIu64 " bytes before ", start - address);
    else if (address - start >= size)
        kjit_buffer_format(out, "%" PRIu64 " bytes past the end of ", address - start - size);
    else
        kjit_buffer_format(out, "%" PRIu64 " bytes into ", address - start);
}

static uint64_t distance(const struct region *region, uint64_t address) {
    if (address < region->address) return region->address - address;
    return address - region->address < region->size ? 0 : address - region->address - region->size;
}

static void describe_region(struct buffer *out, const struct region *region) {
    static const char *const kinds[] = {
        "allocation", "pinned allocation",         "malloc block", "global variable ", "constant variable ",
        "surface",    "texture or surface object", "array "};
    kjit_buffer_format(out, "the %s%" PRIu64 "-byte %s%s at 0x%" PRIx64, region->freed ? "freed " : "",
                       region->size, kinds[region->kind], region->name, region->address);
}

void kjit_emu_describe_global_byte(struct buffer *out, uint64_t address) {
    struct region *region = kjit_emu_hold(address);
    if (region) kjit_buffer_format(out, "byte %" PRIu64 " of ", address - region->address);
    if (region) describe_region(out, region);
    if (!region) kjit_buffer_format(out, "the byte at 0x%" PRIx64, address);
    kjit_emu_drop(region);
}

const char *kjit_emu_describe_address(struct buffer *out, uint64_t address) {
    pthread_mutex_lock(&space.lock);
    size_t at = position(address);
    const struct region *near = at ? space.regions[at - 1] : NULL;
    if (at < space.count && (!near || distance(space.regions[at], address) < distance(near, address)))
        near = space.regions[at];
    const char *problem = "invalid";
    if (near && distance(near, address) < (near->kind == REGION_PINNED ? CHUNK : GAP)) {
        problem = near->freed ? "use-after-free" : "out-of-bounds";
        kjit_emu_describe_miss(out, address, near->address, near->size);
        describe_region(out, near);
    } else if (address < CHUNK) {
        kjit_buffer_text(out, "through a null pointer");
    } else if (address >> 16 == POISON >> 16) {
        kjit_buffer_text(out, "through a pointer that was never set");
    } else {
        kjit_buffer_text(out, kjit_emu_is_device_address(address)
                                  ? "in no allocation, or one freed long ago"
                                  : "in no allocation (is it a host pointer?)");
    }
    pthread_mutex_unlock(&space.lock);
    return problem;
}
