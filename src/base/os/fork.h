// A child of fork() has only the thread that called it, so a lock that another thread held stays locked.
#ifndef KJIT_BASE_OS_FORK_H
#define KJIT_BASE_OS_FORK_H

#include <pthread.h>

// For a static mutex whose data is sound at every moment.
#define UNLOCK_AFTER_FORK(mutex)                                   \
    static void unlock_##mutex(void) {                             \
        (mutex) = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;      \
    }                                                              \
    __attribute__((constructor)) static void watch_##mutex(void) { \
        pthread_atfork(NULL, NULL, unlock_##mutex);                \
    }

#endif
