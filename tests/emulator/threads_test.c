// Several host threads on one handle, and on handles of their own, which share the emulator's addresses.
#include "base/error.h"
#include "support/modules.h"

#include <pthread.h>

enum { THREADS = 4, ROUNDS = 20, WIDTH = 64 };

static const kjit_module_desc desc = {.name = "count", .code = SOURCE(
    __global__ void count(int *total, int *own, int by) {
        __shared__ int staged[64];
        int *volatile boxed = (int *)malloc(sizeof(int));
        *boxed = by;
        staged[threadIdx.x] = *boxed;
        free(boxed);
        __syncthreads();
        if (threadIdx.x == 0) *own += staged[63];
        atomicAdd(total, 1);
    })};

struct worker {
    pthread_t thread;
    kjit_device *device;
    kjit_module *module; // Shared. Every other round loads its own.
    int *total, by, own;
    kjit_status status;
};

static kjit_status run_round(struct worker *worker, kjit_module *module, kjit_stream *stream) {
    kjit_device *device = worker->device;
    const kjit_config config = {.grid = {1}, .block = {WIDTH}, .stream = stream};
    int *own;
    TRY(kjit_upload(device, &own, &worker->own, 1));
    TRY(kjit_launch(module, "count", &config, worker->total, own, worker->by));
    TRY(kjit_launch(module, "count", KJIT_CONFIG(.grid = {1}, .block = {WIDTH}), worker->total, own,
                    worker->by));
    TRY(kjit_stream_wait(device, stream));
    TRY(kjit_copy(device, &worker->own, own, 1));
    return kjit_free(device, &own);
}

static kjit_status run_rounds(struct worker *worker) {
    kjit_stream *stream;
    TRY(kjit_stream_create(worker->device, &stream));
    for (int i = 0; i < ROUNDS; i++) {
        kjit_module *module = worker->module;
        if (i % 2) TRY(module_load_or_build(worker->device, &desc, &module));
        TRY(run_round(worker, module, stream));
        if (module != worker->module) kjit_module_unload(module);
    }
    return KJIT_OK;
}

static void *work(void *argument) {
    struct worker *worker = argument;
    worker->status = run_rounds(worker);
    if (worker->status != KJIT_OK) fprintf(stderr, "%s\n", kjit_last_error());
    return NULL;
}

static const int handle_counts[] = {1, 2};

EMULATOR_TEST_EACH(threads_load_launch_and_free_at_once, handle_counts) {
    const int handles = handle_counts[_i];
    struct worker workers[THREADS] = {0};
    for (int i = 0; i < handles; i++) {
        OK(kjit_device_open(NULL, &workers[i].device));
        OK(module_load_or_build(workers[i].device, &desc, &workers[i].module));
        OK(kjit_upload(workers[i].device, &workers[i].total, &workers[i].own, 1));
    }
    for (int i = handles; i < THREADS; i++) workers[i] = workers[i % handles];
    for (int i = 0; i < THREADS; i++) {
        workers[i].by = i + 1;
        ck_assert_int_eq(pthread_create(&workers[i].thread, NULL, work, &workers[i]), 0);
    }
    for (int i = 0; i < THREADS; i++) pthread_join(workers[i].thread, NULL);
    for (int i = 0; i < THREADS; i++) {
        ck_assert_int_eq(workers[i].status, KJIT_OK);
        ck_assert_int_eq(workers[i].own, 2 * ROUNDS * workers[i].by);
    }
    for (int i = 0; i < handles; i++) {
        int total;
        OK(kjit_copy(workers[i].device, &total, workers[i].total, 1));
        ck_assert_int_eq(total, 2 * ROUNDS * WIDTH * THREADS / handles);
        kjit_device_close(workers[i].device);
    }
}
