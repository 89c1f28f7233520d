// A launch that would never end is cancelled, and leaves its device usable.
#include "support/modules.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/time.h>

static kjit_device *_Atomic device;

static void *cancel_from_thread(void *unused) {
    while (!kjit_emulator_cancel(device)) sched_yield();
    return unused;
}

static void cancel_from_handler(int number) {
    (void)number;
    kjit_emulator_cancel(device); // NOLINT(bugprone-signal-handler,cert-sig30-c): that is under test.
}

static const bool by_signal[] = {false, true};

EMULATOR_TEST_EACH(from_another_thread_or_a_signal_handler, by_signal) {
    const kjit_module_desc desc = {
        .name = "spin",
        .code = "__global__ void k(volatile int *p, bool spins) { ++*p; while (spins) ++p[1]; }"};
    const struct itimerval often = {{0, 2000}, {0, 2000}}, never = {0};
    const bool has_thread = !by_signal[_i];
    kjit_device *opened;
    kjit_module *module;
    pthread_t thread;
    int *p, count = 0;
    OK(kjit_device_open(&(kjit_device_desc){.emulator_steps = UINT64_MAX}, &opened));
    device = opened;
    OK(module_load_or_build(opened, &desc, &module));
    OK(kjit_upload(opened, &p, ((int[]){0, 0}), 2));
    if (has_thread) {
        ck_assert_int_eq(pthread_create(&thread, NULL, cancel_from_thread, NULL), 0);
    } else {
        sigaction(SIGVTALRM, &(struct sigaction){.sa_handler = cancel_from_handler}, NULL);
        setitimer(ITIMER_VIRTUAL, &often, NULL);
    }
    FAILS(kjit_launch(module, "k", ONE_THREAD, p, true), KJIT_ERROR_CANCELLED, "kernel k at spin.cu:1");
    if (has_thread) pthread_join(thread, NULL);
    setitimer(ITIMER_VIRTUAL, &never, NULL);

    ck_assert(!kjit_emulator_cancel(opened) && !kjit_emulator_cancel(NULL));
    OK(kjit_zero(opened, p, 1));
    OK(kjit_launch(module, "k", ONE_THREAD, p, false));
    OK(kjit_copy(opened, &count, p, 1));
    ck_assert_int_eq(count, 1);
    kjit_device_close(opened);
}
