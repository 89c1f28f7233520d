// The state of a device that checks bounds.
#ifndef KJIT_BOUNDS_CHECKER_H
#define KJIT_BOUNDS_CHECKER_H

#include "base/log.h"
#include "bounds/ptx/checked.h"
#include "device/layer.h"

// Nothing else is put so near after an allocation. A pointer that is a little before the next one therefore
// points into none, and is not taken for the wrong one.
enum { ZONE_BYTES = 64 << 10 };

// The extent of a pointer into memory that kjit knows nothing of.
#define ANY_MEMORY ((struct extent){NULL_BYTES, UINT64_C(1) << 56})

// An allocation, or a module's variable.
struct block {
    struct table_entry entry; // It says "freed" only once the device has got that far.
    enum memory_kind kind;
    bool is_freed;
    void *event;         // After the work that came before a free in stream order, or NULL.
    struct block *newer; // In the quarantine.
    const char *name;    // Of a variable.
};

struct twin {
    struct function function;
    const struct checked_kernel *kernel;
    const kjit_kernel_info *info; // May be NULL.
    atomic_bool has_warned, has_fallen_back;
};

struct checked_module {
    struct checked_module *next;
    uint64_t number;
    void *handle;
    kjit_image *image; // Its arena owns all this.
    struct checked_code code;
    struct twin *twins;
    struct map twins_by_symbol;
    VECTOR(struct block *) variables;
};

struct checker {
    struct layer layer;
    void *self;
    void *side_stream;
    void *freeing_stream;       // Frees wait here for the work before them, and hold up no write.
    struct shared_state *state; // On the device.
    volatile struct access_record *records;

    pthread_mutex_t lock; // Guards the rest.
    void *blocks;         // A search tree.
    size_t block_count;
    struct block *oldest_freed, **quarantine_end, *unsettled;
    size_t quarantined_bytes;
    bool uses_table, is_table_old;
    struct table_copy *tables; // The first is current. The rest may be in use until the device is idle.
    size_t table_bytes;
    struct checked_module *modules;
    uint64_t module_count;
    bool is_claimed[RECORD_KINDS]; // The record has been read, and kernels do not know that yet.
    const char *finding;           // Of a module that has been unloaded since. It is from malloc.
};

extern const char kjit_checker_kind;

static inline struct checker *checker_of(const void *self) {
    return kjit_layer_of(self, &kjit_checker_kind);
}

#define BELOW(checker, call, ...) (checker)->layer.below->call((checker)->self, __VA_ARGS__)
#define WARN(checker, ...) kjit_log((checker)->layer.device->log, KJIT_LOG_WARNING, __VA_ARGS__)

// Copies to the device at once.
kjit_status kjit_checker_write(struct checker *checker, void *to, const void *from, size_t size);

// table.c. The caller holds the lock, but for the first.
void kjit_checker_watch_memory(struct backend *backend);
kjit_status kjit_checker_add_block(struct checker *checker, struct block *block);
void kjit_checker_remove_block(struct checker *checker, struct block *block);
// The block that holds the address, or whose zone does. NULL if there is none.
struct block *kjit_checker_find_block(struct checker *checker, uint64_t address);
// Brings the device's table up to date, if any code reads it.
kjit_status kjit_checker_publish(struct checker *checker);
void kjit_checker_free_tables(struct checker *checker);

// launch.c
void kjit_checker_watch_launches(struct backend *backend);

// report.c. Takes what kernels have recorded, and makes it `finding` unless there is one. The caller holds
// the lock. What fails is tried again by the next call.
kjit_status kjit_checker_collect(struct checker *checker);

#endif
