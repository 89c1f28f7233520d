// Threads that share a device which checks bounds and is profiled.
#include "base/error.h"
#include "support/modules.h"

#include <pthread.h>

enum { THREADS = 3, ROUNDS = 10 };

struct worker {
    pthread_t thread;
    kjit_device *device;
    const kjit_image *image;
    kjit_status status;
};

static kjit_status run_round(const struct worker *worker) {
    kjit_module *module;
    int *x, **rows;
    TRY(kjit_module_load(worker->device, worker->image, &module));
    TRY(kjit_alloc(worker->device, &x, 8));
    TRY(kjit_upload(worker->device, &rows, &x, 1));
    TRY(kjit_launch(module, "through", ONE_THREAD, KJIT_WITHIN(rows, 1), 7));
    TRY(kjit_free(worker->device, &x));
    kjit_module_unload(module);
    return kjit_free(worker->device, &rows);
}

static void *work(void *argument) {
    struct worker *worker = argument;
    for (int i = 0; i < ROUNDS && worker->status == KJIT_OK; i++) worker->status = run_round(worker);
    return NULL;
}

DEVICE_TEST(none_is_reported_and_each_launch_is_counted) {
    const kjit_device_desc desc = {kjit_device_describe(test_device())->kind, .check_bounds = KJIT_ON,
                                   .profile = KJIT_ON};
    const char *code = "__global__ void through(int **rows, int i) { rows[0][i] = 1; }";
    struct worker workers[THREADS];
    kjit_device *device;
    kjit_module *module;
    OK(kjit_device_open(&desc, &device));
    OK(module_load_or_build(device, &(kjit_module_desc){.code = code}, &module));
    for (int i = 0; i < THREADS; i++) {
        workers[i] = (struct worker){.device = device, .image = kjit_module_image(module)};
        ck_assert_int_eq(pthread_create(&workers[i].thread, NULL, work, &workers[i]), 0);
    }
    for (int i = 0; i < THREADS; i++) pthread_join(workers[i].thread, NULL);
    for (int i = 0; i < THREADS; i++) ck_assert_int_eq(workers[i].status, KJIT_OK);
    const kjit_profile_row *row;
    size_t index = 0;
    do OK(kjit_profile(device, index++, &row));
    while (row && row->kind != KJIT_PROFILE_KERNEL);
    ck_assert_uint_eq(row ? row->count : 0, (uint64_t)THREADS * ROUNDS);
    kjit_device_close(device);
}
