// A hash table with open addressing, which launches read with no lock.
#include "module/handles.h"

#include <string.h>

// Slots are only ever filled, and a table that is outgrown stays in the arena. So a reader may be on an
// old table, where at worst it misses, and looks again under the lock.
struct handle_table {
    size_t count, capacity;
    _Atomic(kjit_kernel *) slots[];
};

// FNV-1a. Names are short, and a launch's time goes to reaching cold code, so a loop here beats a call.
static size_t hash_of(const char *name) {
    uint64_t hash = 0xcbf29ce484222325;
    for (; *name; name++) hash = (hash ^ (unsigned char)*name) * 0x100000001b3;
    return hash ^ (hash >> 32);
}

// Gives the slot that holds `name`, or else the free one where it would go.
static inline size_t probe(const struct handle_table *table, const char *name, kjit_kernel **found) {
    for (size_t i = hash_of(name);; i++) {
        i &= table->capacity - 1;
        *found = atomic_load_explicit(&table->slots[i], memory_order_acquire);
        if (!*found || strcmp((*found)->name, name) == 0) return i;
    }
}

kjit_kernel *kjit_handles_find(const kjit_module *module, const char *name) {
    const struct handle_table *table = atomic_load_explicit(&module->handles, memory_order_acquire);
    kjit_kernel *found = NULL;
    if (table) probe(table, name, &found);
    return found;
}

static void insert(struct handle_table *table, kjit_kernel *kernel) {
    kjit_kernel *none;
    table->slots[probe(table, kernel->name, &none)] = kernel;
    table->count++;
}

static kjit_status make_room(kjit_module *module) {
    const struct handle_table *old = module->handles;
    if (old && 2 * old->count < old->capacity) return KJIT_OK;
    size_t capacity = old ? 2 * old->capacity : 16;
    struct handle_table *table =
        kjit_arena_alloc(&module->arena, 1, sizeof *table + capacity * sizeof *table->slots);
    if (!table) return FAIL_NO_MEMORY();
    table->capacity = capacity;
    for (size_t i = 0; old && i < old->capacity; i++)
        if (old->slots[i]) insert(table, old->slots[i]);
    module->handles = table;
    return KJIT_OK;
}

kjit_status kjit_handles_add(kjit_module *module, const char *name, struct binding *binding,
                             kjit_kernel **out) {
    TRY(make_room(module));
    kjit_kernel *kernel = kjit_arena_alloc(&module->arena, 1, sizeof *kernel);
    if (!kernel || !(kernel->name = kjit_arena_string(&module->arena, name))) return FAIL_NO_MEMORY();
    kernel->module = module;
    kernel->binding = binding;
    insert(module->handles, kernel);
    *out = kernel;
    return KJIT_OK;
}

void kjit_handles_unbind(kjit_module *module) {
    const struct handle_table *table = module->handles;
    for (size_t i = 0; table && i < table->capacity; i++) {
        kjit_kernel *kernel = table->slots[i];
        if (kernel) kernel->binding = NULL;
    }
}
