// An arena is a list of blocks. Allocations are cut from the newest, and a large one gets a block of its own.
#include "base/arena.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdint.h>
#include <string.h>

// With AddressSanitizer each allocation gets a block of its own, so that an overrun is seen.
#if defined(__SANITIZE_ADDRESS__) || defined(KJIT_SANITIZE)
enum { BLOCK_SIZE = 0 };
#else
enum { BLOCK_SIZE = 8000 };
#endif

struct arena_block {
    struct arena_block *next;
    size_t used, size;
    alignas(max_align_t) char data[];
};

static void *take(struct arena *arena, size_t size) {
    if (size > SIZE_MAX / 2) return NULL;
    struct arena_block *head = arena->blocks;
    size_t start = head ? (head->used + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1) : 0;
    if (head && start + size <= head->size) {
        head->used = start + size;
        return head->data + start;
    }
    bool alone = size > BLOCK_SIZE / 4;
    size_t capacity = alone ? size : BLOCK_SIZE;
    struct arena_block *block = malloc(sizeof *block + capacity);
    if (!block) return NULL;
    // A large allocation goes behind the head, whose room is still of use.
    struct arena_block **link = alone && head ? &head->next : &arena->blocks;
    *block = (struct arena_block){.next = *link, .used = size, .size = capacity};
    *link = block;
    return block->data;
}

void *kjit_arena_alloc(struct arena *arena, size_t count, size_t size) {
    size_t total;
    if (__builtin_mul_overflow(count, size, &total)) return NULL;
    void *memory = take(arena, total);
    return memory ? memset(memory, 0, total) : NULL;
}

char *kjit_arena_copy(struct arena *arena, const void *data, size_t size) {
    char *copy = size < SIZE_MAX ? take(arena, size + 1) : NULL;
    if (!copy) return NULL;
    if (size) memcpy(copy, data, size);
    copy[size] = '\0';
    return copy;
}

char *kjit_arena_string(struct arena *arena, const char *text) {
    return kjit_arena_copy(arena, text, strlen(text));
}

char *kjit_arena_format(struct arena *arena, const char *format, ...) {
    va_list args;
    va_start(args, format);
    int length = vsnprintf(NULL, 0, format, args);
    va_end(args);
    char *text = length < 0 ? NULL : take(arena, (size_t)length + 1);
    if (!text) return NULL;
    va_start(args, format);
    vsnprintf(text, (size_t)length + 1, format, args);
    va_end(args);
    return text;
}

bool kjit_arena_make_room(struct arena *arena, void *items, size_t count, size_t *capacity, size_t size) {
    if (count < *capacity) return true;
    size_t wanted = count ? 2 * count : 8;
    void *old, *grown = kjit_arena_alloc(arena, wanted, size);
    if (!grown) return false;
    memcpy(&old, items, sizeof old);
    if (count) memcpy(grown, old, count * size);
    memcpy(items, &grown, sizeof grown);
    *capacity = wanted;
    return true;
}

void kjit_arena_absorb(struct arena *arena, struct arena *other) {
    struct arena_block **end = &arena->blocks;
    while (*end) end = &(*end)->next;
    *end = other->blocks;
    other->blocks = NULL;
}

void kjit_arena_free(struct arena *arena) {
    // The arena may live inside one of its own blocks.
    struct arena_block *block = arena->blocks;
    arena->blocks = NULL;
    while (block) {
        struct arena_block *next = block->next;
        free(block);
        block = next;
    }
}
