// One set of fork handlers serves a list of locks. The locks have no order. So the forking thread waits only
// while it holds none of them, and then tries the rest; if one is busy, it lets go and waits for that one.
#include "base/os/fork.h"

#include <stddef.h>

static struct fork_guard *guards; // Only constructors add to it.

static void take(const struct fork_guard *guard) {
    if (guard->mutex)
        pthread_mutex_lock(guard->mutex);
    else
        pthread_rwlock_wrlock(guard->rwlock);
}

static bool try_take(const struct fork_guard *guard) {
    return (guard->mutex ? pthread_mutex_trylock(guard->mutex) : pthread_rwlock_trywrlock(guard->rwlock)) ==
           0;
}

static void let_go(const struct fork_guard *guard) {
    if (guard->mutex)
        pthread_mutex_unlock(guard->mutex);
    else
        pthread_rwlock_unlock(guard->rwlock);
}

static void let_go_before(const struct fork_guard *end, const struct fork_guard *but) {
    for (const struct fork_guard *it = guards; it != end; it = it->next)
        if (it->is_held_across && it != but) let_go(it);
}

// Takes all but `held` and gives NULL, or takes none and gives the one that is busy.
static const struct fork_guard *try_the_rest(const struct fork_guard *held) {
    for (const struct fork_guard *it = guards; it; it = it->next)
        if (it->is_held_across && it != held && !try_take(it)) {
            let_go_before(it, held);
            return it;
        }
    return NULL;
}

static void before_fork(void) {
    for (const struct fork_guard *held = NULL, *busy; (busy = try_the_rest(held)); held = busy) {
        if (held) let_go(held);
        take(busy);
    }
}

static void in_parent(void) {
    let_go_before(NULL, NULL);
}

// Unlocking is not enough, since a lock also counts the parent's threads that were waiting for it.
static void in_child(void) {
    let_go_before(NULL, NULL);
    for (const struct fork_guard *it = guards; it; it = it->next) {
        if (it->mutex)
            *it->mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
        else
            *it->rwlock = it->unlocked;
        if (it->in_child) it->in_child();
    }
}

void kjit_fork_guard_add(struct fork_guard *guard) {
    if (!guards) pthread_atfork(before_fork, in_parent, in_child);
    if (guard->rwlock) guard->unlocked = *guard->rwlock;
    guard->next = guards;
    guards = guard;
}
