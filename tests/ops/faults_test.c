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

#define VERSION(n)                                                             \
    "__device__ int base; __global__ void k(int *o) { *o = base + " #n "; }\n" \
    "template <int N> __global__ void times(int *o) { *o = N * (base + " #n "); }"

// No more than one of the calls fails, so a second try shows what the first left behind.
#define TWICE(call) ((call) == KJIT_OK ? KJIT_OK : (call))

static kjit_status run(kjit_device *gpu, kjit_module *module, const char *name, int *out, int *value) {
    TRY(TWICE(kjit_launch(module, name, KJIT_CONFIG(.threads = {1}), out)));
    return TWICE(kjit_copy(gpu, value, out, 1));
}

// Whether the code is the new where the reload says so, and else the old, with the variable's value.
static kjit_status edit_and_reload(kjit_device **gpu, kjit_switch no_compile, bool *right) {
    kjit_module *module;
    int *out, before, plain, late;
    const kjit_module_desc desc = {.path = "m.cu", .no_compile = no_compile};
    TRY(TWICE(kjit_device_open(NULL, gpu)));
    TRY(TWICE(module_load_or_build(*gpu, &desc, &module)));
    TRY(TWICE(kjit_alloc(*gpu, &out, 1)));
    TRY(TWICE(kjit_global_write(module, "base", &(int){10}, 1)));
    TRY(run(*gpu, module, "times<2>", out, &before));
    if (rename("next.cu", "m.cu") != 0) return KJIT_ERROR_FILE;
    int version = kjit_module_reload(module) == KJIT_OK ? 2 : 1;
    TRY(run(*gpu, module, "k", out, &plain));
    TRY(run(*gpu, module, "times<2>", out, &late));
    *right = before == 22 && plain == 10 + version && late == 2 * plain;
    return KJIT_OK;
}

EMULATOR_TEST(a_failed_allocation_leaves_a_module_whole) {
    // The round with no fault fills the cache, and the others then never wait for the compiler.
    for (long nth = 0;; nth++) {
        kjit_device *gpu = NULL;
        bool right = false;
        test_write("m.cu", VERSION(1));
        test_write("next.cu", VERSION(2));
        faults_begin((struct fault_plan){.kind = FAULT_MEMORY, .nth = nth});
        kjit_status status = edit_and_reload(&gpu, nth ? KJIT_ON : KJIT_OFF, &right);
        kjit_device_close(gpu);
        struct fault_outcome outcome = faults_end();
        ck_assert_msg(status == KJIT_OK && right, "allocation %ld: %s", nth, kjit_last_error());
        if (nth == 0) continue;
        ck_assert_msg(outcome.leaked_blocks == 0, "allocation %ld leaks", nth);
        if (outcome.failed) continue;
        ck_assert_int_gt(nth, 30);
        return;
    }
}
