// A hash table with open addressing. An outgrown table is left in the arena.
#include "base/map.h"

#include "base/hash.h"

#include <string.h>

struct map_slot {
    const char *key; // NULL in a free slot.
    size_t key_size;
    uint64_t hash;
    void *value;
};

static struct map_slot *find(const struct map *map, const char *key, size_t key_size, uint64_t hash) {
    for (size_t i = hash;; i++) {
        struct map_slot *slot = &map->slots[i & (map->capacity - 1)];
        if (!slot->key) return slot;
        if (slot->hash == hash && slot->key_size == key_size && memcmp(slot->key, key, key_size) == 0)
            return slot;
    }
}

static bool grow(struct arena *arena, struct map *map) {
    struct map grown = {.count = map->count, .capacity = map->capacity ? 2 * map->capacity : 8};
    grown.slots = kjit_arena_alloc(arena, grown.capacity, sizeof *grown.slots);
    if (!grown.slots) return false;
    for (size_t i = 0; i < map->capacity; i++) {
        const struct map_slot *slot = &map->slots[i];
        if (slot->key) *find(&grown, slot->key, slot->key_size, slot->hash) = *slot;
    }
    *map = grown;
    return true;
}

void *kjit_map_get(const struct map *map, const char *key, size_t key_size) {
    return map->count ? find(map, key, key_size, kjit_hash(key, key_size))->value : NULL;
}

bool kjit_map_put(struct arena *arena, struct map *map, const char *key, size_t key_size, void *value) {
    if (2 * map->count >= map->capacity && !grow(arena, map)) return false;
    uint64_t hash = kjit_hash(key, key_size);
    struct map_slot *slot = find(map, key, key_size, hash);
    if (!slot->key) map->count++;
    *slot = (struct map_slot){key, key_size, hash, value};
    return true;
}
