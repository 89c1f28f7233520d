// A GPU does not say which kernel faulted. So a device keeps the names of those launched since it was last
// known to be well. A kernel is noted once between two waits, and any further launch costs one comparison.
#ifndef KJIT_DEVICE_SUSPECTS_H
#define KJIT_DEVICE_SUSPECTS_H

#include "device/backend.h"

#include <pthread.h>

enum { MOST_SUSPECTS = 8, SUSPECT_NAME_SIZE = 96 };

struct suspect_list {
    char names[MOST_SUSPECTS][SUSPECT_NAME_SIZE];
    size_t count; // It may be more than there are names.
};

struct suspects {
    pthread_mutex_t lock;
    _Atomic uint64_t round; // From 1.
    uint64_t notes;
    struct suspect_list launched, captured;
};

void kjit_suspects_add(struct suspects *suspects, struct function *function, bool is_captured);

static inline void kjit_suspects_note(struct suspects *suspects, struct function *function,
                                      bool is_captured) {
    if (is_captured || atomic_load_explicit(&function->suspected_in, memory_order_relaxed) !=
                           atomic_load_explicit(&suspects->round, memory_order_relaxed))
        kjit_suspects_add(suspects, function, is_captured);
}

// Call the first before a wait for all work, and the second with its result if that succeeds.
uint64_t kjit_suspects_mark(struct suspects *suspects);
void kjit_suspects_clear(struct suspects *suspects, uint64_t mark);

// Adds them to the thread's error message.
void kjit_suspects_name(struct suspects *suspects, bool is_checked);

#endif
