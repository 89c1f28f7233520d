// A hash table maps each page's address to its sectors. Pages come from slabs, and a sector's records move to
// an arena when they outgrow it.
#include "emulator/check/shadow.h"

#include "emulator/check/timeline.h"

// Slabs are kept from one launch to the next, since fresh memory costs page faults.
enum { SLAB_PAGES = 64, KEPT_SLABS = 512, FIRST_SLOTS = 256 };

struct slab {
    struct slab *next;
    struct page pages[SLAB_PAGES];
};

struct shadow {
    struct arena arena; // For records that are not inline.
    struct slot_of_page {
        uint64_t address;
        struct page *page;
    } * slots;
    size_t count, capacity;
    struct slab *slabs, *current;
};

static void free_slabs(struct slab *slab) {
    for (struct slab *next; slab; slab = next) {
        next = slab->next;
        free(slab);
    }
}

kjit_status kjit_emu_shadow_reset(struct shadow **out) {
    struct shadow *shadow = *out ? *out : (*out = calloc(1, sizeof **out));
    if (!shadow) return FAIL_NO_MEMORY();
    struct slab **end = &shadow->slabs;
    for (int i = 0; *end && i < KEPT_SLABS; i++) end = &(*end)->next;
    free_slabs(*end);
    *end = NULL;
    kjit_arena_free(&shadow->arena);
    // A table that the last launch filled is likely to be filled again.
    if (shadow->count < shadow->capacity / 16) {
        free(shadow->slots);
        shadow->slots = NULL, shadow->capacity = 0;
    }
    if (shadow->slots) memset(shadow->slots, 0, shadow->capacity * sizeof *shadow->slots);
    *shadow = (struct shadow){.slots = shadow->slots, .capacity = shadow->capacity, .slabs = shadow->slabs};
    return KJIT_OK;
}

void kjit_emu_shadow_free(struct shadow *shadow) {
    if (!shadow) return;
    free_slabs(shadow->slabs);
    kjit_arena_free(&shadow->arena);
    free(shadow->slots);
    free(shadow);
}

static struct slot_of_page *slot_for(struct slot_of_page *slots, size_t capacity, uint64_t address) {
    size_t at = address * UINT64_C(0x9e3779b97f4a7c15) >> 32;
    while (slots[at & (capacity - 1)].page && slots[at & (capacity - 1)].address != address) at++;
    return &slots[at & (capacity - 1)];
}

static void grow_slots(struct run *run, struct shadow *shadow) {
    size_t capacity = shadow->capacity ? 4 * shadow->capacity : FIRST_SLOTS;
    struct slot_of_page *slots = calloc(capacity, sizeof *slots);
    kjit_emu_need(run, slots);
    for (size_t i = 0; i < shadow->capacity; i++)
        if (shadow->slots[i].page) *slot_for(slots, capacity, shadow->slots[i].address) = shadow->slots[i];
    free(shadow->slots);
    shadow->slots = slots;
    shadow->capacity = capacity;
}

static struct page *new_page(struct run *run, struct shadow *shadow) {
    if (!shadow->current || shadow->count % SLAB_PAGES == 0) {
        struct slab **next = shadow->current ? &shadow->current->next : &shadow->slabs;
        if (!*next && (*next = aligned_alloc(_Alignof(struct slab), sizeof **next))) (*next)->next = NULL;
        kjit_emu_need(run, *next);
        shadow->current = *next;
    }
    struct page *page = &shadow->current->pages[shadow->count++ % SLAB_PAGES];
    for (int i = 0; i < PAGE_SECTORS; i++) page->sectors[i].count = page->sectors[i].capacity = 0;
    return page;
}

struct page *kjit_emu_shadow_page(struct run *run, uint64_t address) {
    struct shadow *shadow = run->machine->shadow;
    if (2 * shadow->count >= shadow->capacity) grow_slots(run, shadow);
    address = address >> PAGE_SHIFT << PAGE_SHIFT;
    struct slot_of_page *slot = slot_for(shadow->slots, shadow->capacity, address);
    if (slot->page) return slot->page;
    struct page *page = new_page(run, shadow);
    *slot = (struct slot_of_page){address, page};
    page->address = address;
    page->has_concurrent =
        run->machine->concurrent &&
        kjit_emu_concurrent_touches(run->machine->concurrent, address, address + (1 << PAGE_SHIFT));
    return slot->page;
}

struct access_record *kjit_emu_sector_grow(struct run *run, struct sector *sector) {
    struct access_record *records =
        kjit_arena_alloc(&run->machine->shadow->arena, (size_t)3 * sector->count, sizeof *records);
    kjit_emu_need(run, records);
    memcpy(records, records_of(sector), sector->count * sizeof *records);
    memcpy(sector->records, (const void *)&records, sizeof(void *));
    sector->capacity = (uint16_t)(3 * sector->count);
    return records;
}

static int compare_pages(const void *left, const void *right) {
    uint64_t a = (*(struct page *const *)left)->address, b = (*(struct page *const *)right)->address;
    return (a > b) - (a < b);
}

struct page *const *kjit_emu_shadow_pages(struct shadow *shadow, size_t *count) {
    struct page **pages = (struct page **)kjit_arena_alloc(&shadow->arena, shadow->count + 1, sizeof *pages);
    *count = 0;
    for (size_t i = 0; pages && i < shadow->capacity; i++)
        if (shadow->slots[i].page) pages[(*count)++] = shadow->slots[i].page;
    if (pages) qsort((void *)pages, *count, sizeof *pages, compare_pages);
    return pages;
}
