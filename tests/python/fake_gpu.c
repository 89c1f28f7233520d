// Puts the substitute driver under the extension, and writes down what it does with streams.
#include "device/cuda/fake_driver.h"

#include "support/test.h"

static char order[4096];

static int note(const char *what, void *stream) {
    size_t used = strlen(order) % (sizeof order - 64);
    snprintf(order + used, sizeof order - used, "%s %d,", what, (int)(uintptr_t)stream);
    return 0;
}

static int launch(void *f, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz,
                  unsigned shared, void *stream, void **params, void **extra) {
    (void)f, (void)gx, (void)gy, (void)gz, (void)bx, (void)by, (void)bz, (void)shared, (void)params,
        (void)extra;
    fake.captured_kernels++;
    return note("launch", stream);
}

static int record(void *event, void *stream) {
    return (void)event, note("record", stream);
}

static int hold(void *stream, void *event, unsigned flags) {
    return (void)event, (void)flags, note("hold", stream);
}

static int wait_for(void *stream) {
    return note("wait", stream);
}

__attribute__((constructor)) static void install(void) {
    fake_install();
    kjit_driver.cuLaunchKernel = launch;
    kjit_driver.cuEventRecord = record;
    kjit_driver.cuStreamWaitEvent = hold;
    kjit_driver.cuStreamSynchronize = wait_for;
}

// These two are for ctypes.
const char *take_order(void) {
    static char taken[sizeof order];
    memcpy(taken, order, sizeof order);
    *order = 0;
    return taken;
}

void set_capturing(bool is_capturing) {
    fake.is_capturing = is_capturing;
}

// The substitute's assertions, with no Check around them.
void _mark_point(const char *file, int line) {
    (void)file, (void)line;
}

void _ck_assert_failed(const char *file, int line, const char *expr, const char *msg, ...) {
    (void)msg;
    fprintf(stderr, "%s:%d: %s\n", file, line, expr);
    abort();
}

void test_fail(const char *file, int line, const char *format, ...) {
    _ck_assert_failed(file, line, format, NULL);
}

void test_expect_part(const char *text, const char *part, bool wanted, const char *file, int line) {
    if (!strstr(text, part) == wanted) test_fail(file, line, "an unexpected text");
}
