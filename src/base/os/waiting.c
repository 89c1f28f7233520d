// The program's interrupt callback, and the wait on a condition that asks it.
#include "base/os/waiting.h"

static _Atomic(kjit_interrupt_callback) interrupt;

void kjit_set_interrupt_callback(kjit_interrupt_callback callback) {
    interrupt = callback;
}

bool kjit_is_interrupted(void) {
    kjit_interrupt_callback callback = interrupt;
    return callback && callback();
}

bool kjit_may_be_cancelled(const atomic_bool *flag) {
    return flag || interrupt;
}

void kjit_condition_init(pthread_cond_t *condition) {
    pthread_condattr_t steady;
    pthread_condattr_init(&steady);
    pthread_condattr_setclock(&steady, CLOCK_MONOTONIC);
    pthread_cond_init(condition, &steady);
    pthread_condattr_destroy(&steady);
}

bool kjit_await_or_cancel(pthread_cond_t *condition, pthread_mutex_t *lock, const atomic_bool *flag) {
    if (!kjit_may_be_cancelled(flag)) {
        pthread_cond_wait(condition, lock);
        return false;
    }
    int64_t until = kjit_now_ns() + (int64_t)CANCEL_CHECK_MS * 1000000;
    pthread_cond_timedwait(condition, lock, &(struct timespec){until / 1000000000, until % 1000000000});
    pthread_mutex_unlock(lock);
    bool is_cancelled = kjit_is_cancelled(flag);
    pthread_mutex_lock(lock);
    return is_cancelled;
}
