// A table from byte strings to pointers, in an arena. A zeroed map is empty.
#ifndef KJIT_BASE_MAP_H
#define KJIT_BASE_MAP_H

#include "base/arena.h"

struct map {
    struct map_slot *slots;
    size_t count, capacity;
};

// NULL where the key is absent.
void *kjit_map_get(const struct map *map, const char *key, size_t key_size);

// Adds or replaces. The key is not copied. False when memory runs out.
bool kjit_map_put(struct arena *arena, struct map *map, const char *key, size_t key_size, void *value);

#endif
