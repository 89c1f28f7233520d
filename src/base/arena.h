// Memory that is freed all at once. A zeroed arena is empty.
#ifndef KJIT_BASE_ARENA_H
#define KJIT_BASE_ARENA_H

#include "base/error.h"

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

struct arena {
    struct arena_block *blocks;
};

// Bytes that someone else owns. Those that kjit makes are followed by a NUL that `size` leaves out.
struct bytes {
    const char *data;
    size_t size;
};

static inline bool bytes_are(struct bytes bytes, const char *text) {
    return strlen(text) == bytes.size && memcmp(bytes.data, text, bytes.size) == 0;
}

// A growing array in an arena. A zeroed one is empty.
#define VECTOR(type)     \
    struct {             \
        type *items;     \
        size_t count;    \
        size_t capacity; \
    }

typedef VECTOR(const char *) string_vector;

// These return NULL when memory runs out. Memory is zeroed, and aligned for any type.
void *kjit_arena_alloc(struct arena *arena, size_t count, size_t size);
char *kjit_arena_copy(struct arena *arena, const void *data, size_t size); // Adds a NUL.
char *kjit_arena_string(struct arena *arena, const char *text);
char *kjit_arena_format(struct arena *arena, const char *format, ...) KJIT_PRINTF(2, 3);

// Makes `to` the arena's own copy of `from`.
static inline kjit_status kjit_arena_keep(struct arena *arena, struct bytes from, struct bytes *to) {
    *to = (struct bytes){kjit_arena_copy(arena, from.data, from.size), from.size};
    return to->data ? KJIT_OK : FAIL_NO_MEMORY();
}

// Appends the last argument, and is false when memory runs out. `vector` is evaluated more than once.
#define PUSH(arena, vector, ...)                                                         \
    (kjit_arena_make_room(arena, &(vector)->items, (vector)->count, &(vector)->capacity, \
                          sizeof *(vector)->items) &&                                    \
     ((vector)->items[(vector)->count] = (__VA_ARGS__), (vector)->count++, true))

bool kjit_arena_make_room(struct arena *arena, void *items, size_t count, size_t *capacity, size_t size);

// Makes `arena` the owner of all that `other` holds.
void kjit_arena_absorb(struct arena *arena, struct arena *other);

void kjit_arena_free(struct arena *arena);

#endif
