// Fails the runtime's first allocation, then its second, and so on.
#include "base/error.h"
#include "cache/faults.h"
#include "support/test.h"

static kjit_status use_streams_and_graphs(kjit_device *gpu, int *x) {
    int *pinned, *pooled;
    kjit_stream *stream;
    kjit_graph *graph;
    TRY(kjit_alloc_pinned(gpu, &pinned, 2));
    TRY(kjit_stream_create(gpu, &stream));
    TRY(kjit_alloc_async(gpu, &pooled, 2, stream));
    TRY(kjit_stream_after(gpu, stream, NULL));
    TRY(kjit_graph_begin(stream));
    TRY(kjit_zero_async(gpu, pooled, 2, stream));
    TRY(kjit_copy_async(gpu, pinned, x, 2, stream));
    TRY(kjit_graph_end(stream, &graph));
    TRY(kjit_graph_launch(graph, stream));
    TRY(kjit_stream_wait(gpu, stream));
    return pinned[1] == 2 ? KJIT_OK : KJIT_ERROR_DRIVER;
}

static kjit_status use_everything(kjit_device **gpu) {
    int host[2] = {1, 2}, *x;
    float *twin;
    kjit_matrix *matrix;
    kjit_random *random;
    TRY(kjit_device_open(NULL, gpu));
    TRY(kjit_upload(*gpu, &x, host, 2));
    TRY(use_streams_and_graphs(*gpu, x));
    TRY(kjit_matrix_create(*gpu, float, 2, 2, &matrix));
    TRY(kjit_matrix_device(matrix, KJIT_MODIFY, &twin));
    TRY(kjit_random_create(*gpu, &(kjit_random_desc){.kind = KJIT_RANDOM_SOBOL32}, &random));
    TRY(kjit_random_uniform(random, twin, 4, NULL));
    return kjit_matrix_clear_device(matrix);
}

EMULATOR_TEST(any_failed_allocation_is_reported_and_leaks_nothing) {
    kjit_device *gpu;
    OK(use_everything(&gpu)); // What lasts as long as the library is made here.
    kjit_device_close(gpu);
    for (long nth = 1;; nth++) {
        faults_begin((struct fault_plan){.kind = FAULT_MEMORY, .nth = nth});
        kjit_status status = use_everything(&gpu);
        kjit_device_close(gpu);
        struct fault_outcome outcome = faults_end();
        ck_assert_msg(status == KJIT_OK || status == KJIT_ERROR_OUT_OF_MEMORY, "allocation %ld: %s", nth,
                      kjit_status_name(status));
        ck_assert_msg(outcome.leaked_blocks == 0, "allocation %ld leaks", nth);
        if (outcome.failed) continue;
        OK(status);
        ck_assert_int_gt(nth, 15);
        return;
    }
}
