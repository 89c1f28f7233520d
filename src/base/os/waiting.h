// What long waits share: a steady clock, and a flag by which another thread can end them.
#ifndef KJIT_BASE_OS_WAITING_H
#define KJIT_BASE_OS_WAITING_H

#include "base/error.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <time.h>

// How often a wait looks at its flag.
enum { CANCEL_CHECK_MS = 10 };

#define FAIL_CANCELLED() FAIL(KJIT_ERROR_CANCELLED, "the build was cancelled")

// `flag` may be NULL.
static inline bool kjit_is_cancelled(const atomic_bool *flag) {
    return flag && *flag;
}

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
