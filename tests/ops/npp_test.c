// Compares the signal operations with the real NPP, which must be on the loader's path.
#include "ops/samples.h"
#include "support/test.h"

enum { COUNT = 100003 };

static kjit_device *gpu;
static char *input, *ours, *theirs; // Pinned.

// Returns how many elements differ, and prints the first few.
static size_t differences(struct operation op) {
    OK(run_in_kjit(gpu, op, ours, input, COUNT));
    int status = run_in_npp(gpu, op, theirs, input, COUNT);
    ck_assert_msg(status == 0, "%s gave %d; is libnpps.so.13 installed?", npp_name(op).text, status);
    OK(kjit_synchronize(gpu));
    size_t count = 0, size = size_of(op.to);
    for (size_t i = 0; i < COUNT; i++)
        if (memcmp(ours + i * size, theirs + i * size, size) != 0 && count++ < 4)
            fprintf(stderr, "%s, mode %d, scale %d: %.17g gives %.17g, but NPP %.17g\n", npp_name(op).text,
                    op.mode, op.scale, element_at(op.from, input, i), element_at(op.to, ours, i),
                    element_at(op.to, theirs, i));
    if (count) fprintf(stderr, "  %zu differ\n", count);
    return count;
}

GPU_TEST(results_are_the_same_bit_for_bit) {
    static const int scales[] = {0, 1, -1, 5, -7, 20};
    gpu = test_device();
    OK(kjit_signal_prepare(gpu, &(kjit_module_desc){.cache_dir = BINARY_DIR "/test-cache"}));
    OK(kjit_alloc_pinned(gpu, &input, COUNT * sizeof(double)));
    OK(kjit_alloc_pinned(gpu, &ours, COUNT * sizeof(double)));
    OK(kjit_alloc_pinned(gpu, &theirs, COUNT * sizeof(double)));
    size_t wrong = 0;
    for (size_t i = 0; i < sizeof npp_operations / sizeof *npp_operations; i++) {
        struct operation op = npp_operations[i];
        fill_samples(op.from, input, COUNT);
        int modes = op.kind == CONVERT_ROUNDED ? 3 : op.kind == THRESHOLD ? 2 : 1;
        for (int mode = 0; mode < modes; mode++)
            for (int k = 0; k < (op.kind == CONVERT ? 1 : 6); k++) {
                op.mode =
                    op.kind == CONVERT_SCALED ? KJIT_ROUND_NEAREST_AWAY : mode; // NPP offers no choice there.
                op.value = abs(scales[k]);
                op.scale = scales[k];
                wrong += differences(op);
            }
    }
    ck_assert_uint_eq(wrong, 0);
}
