// A child of fork() has only the thread that called it, so a lock that another thread held would stay locked,
// and its data half changed. Each process-wide mutex and rwlock therefore follows its definition with one of
// the two macros here. A handle's own locks need neither: a child does not use a handle that was busy.
#ifndef KJIT_BASE_OS_FORK_H
#define KJIT_BASE_OS_FORK_H

#include <pthread.h>
#include <stdbool.h>

// fork() waits for the lock, so the child's data is whole. Whoever holds it must not call the application,
// load a library or wait for a kernel, since any of those may be waiting for the fork.
#define HOLD_ACROSS_FORK(lock) HOLD_ACROSS_FORK_THEN(lock, NULL)

// The same, and the child calls `in_child` to drop what belongs to the parent's other threads.
#define HOLD_ACROSS_FORK_THEN(lock, in_child) GUARD_AT(__LINE__, lock, true, in_child)

// fork() does not wait. For a lock whose data is sound at every moment, or is of no use in a child.
#define UNLOCK_AFTER_FORK(lock) GUARD_AT(__LINE__, lock, false, NULL)

struct fork_guard {
    pthread_mutex_t *mutex; // One of these two is NULL.
    pthread_rwlock_t *rwlock;
    bool is_held_across;
    void (*in_child)(void);
    pthread_rwlock_t unlocked; // The rwlock as it began, since there are several kinds.
    struct fork_guard *next;
};

void kjit_fork_guard_add(struct fork_guard *guard);

// The priority puts this before any constructor of the application's, which may start threads.
#define GUARD_AT(line, ...) GUARD_NAMED(line, __VA_ARGS__)
#define GUARD_NAMED(line, lock, is_held, child_function)                                \
    __attribute__((constructor(101))) static void guard_lock_##line(void) {             \
        static struct fork_guard guard = {.mutex = _Generic(&(lock), pthread_mutex_t *  \
                                                            : &(lock), default          \
                                                            : NULL),                    \
                                          .rwlock = _Generic(&(lock), pthread_mutex_t * \
                                                             : NULL, default            \
                                                             : &(lock)),                \
                                          .is_held_across = (is_held),                  \
                                          .in_child = (child_function)};                \
        kjit_fork_guard_add(&guard);                                                    \
    }

#endif
