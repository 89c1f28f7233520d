// What long waits share: a steady clock, and a flag or a callback by which they can be ended.
#ifndef KJIT_BASE_OS_WAITING_H
#define KJIT_BASE_OS_WAITING_H

#include "base/error.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <time.h>

// How often a wait looks at its flag.
enum { CANCEL_CHECK_MS = 10 };

#define FAIL_CANCELLED() FAIL(KJIT_ERROR_CANCELLED, "the build was cancelled")

// Asks the program's callback, so no process-wide lock may be held.
bool kjit_is_interrupted(void);

// `flag` may be NULL.
static inline bool kjit_is_cancelled(const atomic_bool *flag) {
    return (flag && *flag) || kjit_is_interrupted();
}

// Whether a wait has to wake now and then, and look.
bool kjit_may_be_cancelled(const atomic_bool *flag);

// Makes one that goes by the steady clock.
void kjit_condition_init(pthread_cond_t *condition);

// Waits for such a `condition`, or until it is time to look. It looks with `lock` let go, and gives what it
// saw.
bool kjit_await_or_cancel(pthread_cond_t *condition, pthread_mutex_t *lock, const atomic_bool *flag);

static inline int64_t kjit_now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

static inline int64_t kjit_now_ms(void) {
    return kjit_now_ns() / 1000000;
}

static inline void kjit_nap_ms(int milliseconds) {
    nanosleep(&(struct timespec){milliseconds / 1000, milliseconds % 1000 * 1000000L}, NULL);
}

#endif
