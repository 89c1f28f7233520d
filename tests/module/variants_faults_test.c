// Fails the first allocation on the way to a variant, then the second, and so on.
#include "base/error.h"
#include "cache/faults.h"
#include "support/modules.h"

static const char CODE[] = "__constant__ int step = 2; __device__ int total; struct Terms { int each[3]; };\n"
                           "__global__ void k(int *o, Terms t) { *o = total += step * t.each[total & 1]; }";

// No more than one of the calls fails.
#define TWICE(call) ((call) == KJIT_OK ? KJIT_OK : (call))

static kjit_status run(kjit_device **gpu, kjit_switch no_compile, int *value, size_t *variants) {
    const struct { int each[3]; } terms = {{7, 0, 0}};
    const kjit_module_desc desc = {.code = CODE, .no_compile = no_compile, .log = KJIT_LOG_OFF};
    kjit_module *module;
    kjit_kernel *kernel;
    int *out;
    TRY(TWICE(kjit_device_open(NULL, gpu)));
    TRY(TWICE(module_load_or_build(*gpu, &desc, &module)));
    TRY(TWICE(kjit_module_kernel(module, "k", &kernel)));
    TRY(TWICE(kjit_alloc(*gpu, &out, 1)));
    for (int i = 0; i < 3; i++) TRY(TWICE(kjit_launch_kernel(kernel, ONE_THREAD, out, KJIT_CONSTANT(terms))));
    *variants = kjit_kernel_variant_count(kernel);
    return TWICE(kjit_copy(*gpu, value, out, 1));
}

EMULATOR_TEST(a_failed_allocation_changes_no_result_and_leaks_nothing) {
    // The round with no fault fills the cache.
    for (long nth = 0;; nth++) {
        kjit_device *gpu = NULL;
        int value = 0;
        size_t variants = 0;
        faults_begin((struct fault_plan){.kind = FAULT_MEMORY, .nth = nth});
        kjit_status status = run(&gpu, nth ? KJIT_ON : KJIT_OFF, &value, &variants);
        kjit_device_close(gpu);
        struct fault_outcome outcome = faults_end();
        ck_assert_msg(status == KJIT_OK && value == 42, "allocation %ld: %d, %s", nth, value,
                      kjit_last_error());
        if (nth == 0) continue;
        ck_assert_msg(outcome.leaked_blocks == 0, "allocation %ld leaks", nth);
        if (outcome.failed) continue;
        ck_assert_uint_eq(variants, 1);
        return;
    }
}
