// Keeps the device's allocations in a tree, and a sorted copy of that on the device, in which kernels look up
// the pointers that they read from memory. A copy never changes, since kernels may be searching it.
//
// Freed memory is held back for a while, so that a stale pointer is not taken for one to its successor.
// The copy may lack a new block, which only makes that unknown. It must never have one that is gone.
#include "bounds/checker.h"

#include <search.h>

enum { QUARANTINE_SHARE = 16, MOST_TABLE_BYTES = 64 << 20 };

struct table_copy {
    struct table_copy *older;
    void *memory;
};

static uint64_t limit_of(const struct block *block) {
    return block->entry.end + block->entry.zone;
}

// Blocks that overlap are equal.
static int compare(const void *left, const void *right) {
    const struct block *a = left, *b = right;
    return limit_of(a) <= b->entry.start ? -1 : limit_of(b) <= a->entry.start;
}

struct block *kjit_checker_find_block(struct checker *checker, uint64_t address) {
    struct block **node =
        tfind(&(struct block){.entry = {address, .end = address + 1}}, &checker->blocks, compare);
    return node ? *node : NULL;
}

void kjit_checker_remove_block(struct checker *checker, struct block *block) {
    if (kjit_checker_find_block(checker, block->entry.start) != block) return;
    tdelete(block, &checker->blocks, compare);
    checker->block_count--;
    checker->is_table_old = true;
}

kjit_status kjit_checker_add_block(struct checker *checker, struct block *block) {
    struct block **node;
    // What it overlaps was freed behind kjit's back.
    while ((node = tsearch(block, &checker->blocks, compare)) && *node != block) {
        struct block *stale = *node;
        kjit_checker_remove_block(checker, stale);
        if (!stale->name && !stale->is_freed) free(stale);
    }
    if (!node) return FAIL_NO_MEMORY();
    checker->block_count++;
    checker->is_table_old = true;
    return KJIT_OK;
}

static void free_copies(struct checker *checker, struct table_copy **list) {
    for (struct table_copy *copy; (copy = *list); free(copy)) {
        *list = copy->older;
        (void)BELOW(checker, free, MEMORY_POOLED, copy->memory, checker->side_stream);
    }
    checker->table_bytes = 0;
}

void kjit_checker_free_tables(struct checker *checker) {
    free_copies(checker, &checker->tables);
}

// The walk has no argument of its own.
static _Thread_local struct table_entry *next_entry;

static void copy_entry(const void *node, VISIT visit, int depth) {
    (void)depth;
    if (visit == postorder || visit == leaf) *next_entry++ = (*(struct block *const *)node)->entry;
}

static kjit_status upload(struct checker *checker, const struct table_entry *entries, size_t size) {
    struct table_copy *copy = malloc(sizeof *copy);
    if (!copy) return FAIL_NO_MEMORY();
    kjit_status status = BELOW(checker, alloc, MEMORY_POOLED, size, checker->side_stream, &copy->memory);
    if (status != KJIT_OK) {
        free(copy);
        return status;
    }
    copy->older = checker->tables;
    checker->tables = copy;
    checker->table_bytes += size + 512;
    TRY(kjit_checker_write(checker, copy->memory, entries, size));
    return kjit_checker_write(checker, &checker->state->table, &copy->memory, sizeof copy->memory);
}

// Marks the blocks whose frees the device has reached. They are taken in order.
static void settle(struct checker *checker) {
    for (struct block *block; (block = checker->unsettled); checker->unsettled = block->newer) {
        bool done = true;
        if (block->event && (BELOW(checker, event_query, block->event, &done) != KJIT_OK || !done)) return;
        block->entry.is_freed = checker->is_table_old = true;
    }
}

kjit_status kjit_checker_publish(struct checker *checker) {
    if (!checker->uses_table) return KJIT_OK;
    settle(checker);
    if (!checker->is_table_old) return KJIT_OK;
    if (checker->table_bytes > MOST_TABLE_BYTES &&
        checker->layer.below->synchronize(checker->self) == KJIT_OK)
        free_copies(checker, &checker->tables->older);
    size_t size = (checker->block_count + 1) * sizeof(struct table_entry);
    struct table_entry *entries = malloc(size);
    if (!entries) return FAIL_NO_MEMORY();
    entries[0] = (struct table_entry){.start = checker->block_count};
    next_entry = entries + 1;
    twalk(checker->blocks, copy_entry);
    next_entry = NULL;
    kjit_status status = upload(checker, entries, size);
    free(entries);
    checker->is_table_old = status != KJIT_OK;
    return status;
}

// Gives back the oldest freed blocks, until those that are left take no more than `kept` bytes.
static void release(struct checker *checker, size_t kept) {
    struct block *first = checker->oldest_freed, *block = first;
    for (; block && checker->quarantined_bytes > kept; block = block->newer) {
        checker->quarantined_bytes -= limit_of(block) - block->entry.start;
        kjit_checker_remove_block(checker, block);
        if (checker->unsettled == block) checker->unsettled = block->newer;
    }
    if (!(checker->oldest_freed = block)) checker->quarantine_end = &checker->oldest_freed;
    (void)kjit_checker_publish(checker);
    for (struct block *newer; first != block; first = newer) {
        newer = first->newer;
        if (first->event) (void)BELOW(checker, stream_after, checker->freeing_stream, first->event);
        if (first->event) BELOW(checker, event_destroy, first->event);
        (void)BELOW(checker, free, first->kind, (void *)(uintptr_t)first->entry.start,
                    checker->freeing_stream);
        free(first);
    }
}

static kjit_status alloc(void *self, enum memory_kind kind, size_t size, void *stream, void **out) {
    struct checker *checker = checker_of(self);
    struct block *block = malloc(sizeof *block);
    if (!block) return FAIL_NO_MEMORY();
    // The emulator leaves gaps of its own, and pinned memory is too dear for a wide one.
    size_t zone = kind == MEMORY_PINNED ? 256 : ZONE_BYTES,
           padding = checker->layer.device->context ? zone : 0;
    kjit_status status = BELOW(checker, alloc, kind, size + padding, stream, out);
    if (status == KJIT_OK) {
        *block = (struct block){{(uintptr_t)*out, (uintptr_t)*out + size, .zone = zone}, .kind = kind};
        pthread_mutex_lock(&checker->lock);
        status = kjit_checker_add_block(checker, block);
        pthread_mutex_unlock(&checker->lock);
        if (status != KJIT_OK) (void)BELOW(checker, free, kind, *out, stream);
    }
    if (status != KJIT_OK) free(block);
    return status;
}

static kjit_status quarantine(struct checker *checker, struct block *block, void *stream) {
    if (block->kind == MEMORY_POOLED) {
        TRY(BELOW(checker, event_create, &block->event));
        TRY(BELOW(checker, event_record, block->event, stream));
    }
    size_t size = limit_of(block) - block->entry.start,
           most = checker->layer.device->info.memory_bytes / QUARANTINE_SHARE;
    if (checker->quarantined_bytes + size > most) release(checker, most / 2);
    block->is_freed = true;
    *checker->quarantine_end = block;
    checker->quarantine_end = &block->newer;
    checker->quarantined_bytes += size;
    if (!checker->unsettled) checker->unsettled = block;
    return KJIT_OK;
}

static kjit_status free_memory(void *self, enum memory_kind kind, void *address, void *stream) {
    struct checker *checker = checker_of(self);
    pthread_mutex_lock(&checker->lock);
    struct block *block = kjit_checker_find_block(checker, (uintptr_t)address);
    bool is_held = block && quarantine(checker, block, stream) == KJIT_OK;
    if (block && !is_held) {
        if (block->event) BELOW(checker, event_destroy, block->event);
        kjit_checker_remove_block(checker, block);
        (void)kjit_checker_publish(checker);
        free(block);
    }
    pthread_mutex_unlock(&checker->lock);
    return is_held ? KJIT_OK : BELOW(checker, free, kind, address, stream);
}

static void trim(void *self) {
    struct checker *checker = checker_of(self);
    pthread_mutex_lock(&checker->lock);
    release(checker, 0);
    pthread_mutex_unlock(&checker->lock);
    if (checker->layer.below->trim) checker->layer.below->trim(self);
}

// The driver takes a zone, and a block that is held back, for live memory.
static kjit_status locate(void *self, const void *address, size_t size, struct location *out) {
    struct checker *checker = checker_of(self);
    pthread_mutex_lock(&checker->lock);
    const struct block *block = kjit_checker_find_block(checker, (uintptr_t)address);
    bool is_own = block && !block->name;
    if (is_own) *out = (struct location){.on_device = true};
    if (is_own && !block->is_freed && (uintptr_t)address < block->entry.end)
        *out =
            (struct location){true, block->kind != MEMORY_PINNED, (const char *)(uintptr_t)block->entry.start,
                              .size = block->entry.end - block->entry.start};
    pthread_mutex_unlock(&checker->lock);
    return is_own ? KJIT_OK : BELOW(checker, locate, address, size, out);
}

void kjit_checker_watch_memory(struct backend *backend) {
    backend->alloc = alloc;
    backend->free = free_memory;
    backend->trim = trim;
    backend->locate = locate;
}
