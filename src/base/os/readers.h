// Lets one thread wait for the threads that are using something with no lock, as read-copy-update does.
//
// A reader counts itself before it looks. So once each of the two counts has been zero, all who are left came
// after the wait began. New readers go to the count that is not being waited for, and cannot hold it up.
//
// Locked instructions would add a hundredth to a launch. So the first thread to read, the owner, has counts
// of its own that it writes plainly, and whoever waits for those has the kernel order that thread's memory.
#ifndef KJIT_BASE_OS_READERS_H
#define KJIT_BASE_OS_READERS_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

// A zeroed one has none.
struct readers {
    _Atomic(pthread_t) owner;
    atomic_size_t counts[2][2]; // By whether it is the owner, and by phase.
    atomic_bool phase;
};

struct visit {
    atomic_size_t *count;
    bool is_owner;
};

static inline struct visit kjit_readers_enter(struct readers *readers) {
    pthread_t self = pthread_self(), owner = atomic_load_explicit(&readers->owner, memory_order_relaxed);
    if (!owner && atomic_compare_exchange_strong(&readers->owner, &owner, self)) owner = self;
    bool is_owner = owner == self;
    atomic_size_t *count =
        &readers->counts[is_owner][atomic_load_explicit(&readers->phase, memory_order_relaxed)];
    if (is_owner)
        atomic_store_explicit(count, atomic_load_explicit(count, memory_order_relaxed) + 1,
                              memory_order_release);
    else
        ++*count;
    atomic_signal_fence(memory_order_seq_cst);
    return (struct visit){count, is_owner};
}

static inline void kjit_readers_leave(struct visit visit) {
    if (visit.is_owner)
        atomic_store_explicit(visit.count, atomic_load_explicit(visit.count, memory_order_relaxed) - 1,
                              memory_order_release);
    else
        atomic_fetch_sub_explicit(visit.count, 1, memory_order_release);
}

// Waits for the visits that have begun. False where they cannot be known. One thread at a time may call it.
bool kjit_readers_await(struct readers *readers);

#endif
