// What is timed. The kernels wait for a number of cycles, so the order of their times is not in doubt.
#include "support/modules.h"
#include "tune/helper.h"
#include "tune/timing.h"

#include <math.h>

static const char SPIN[] = "__global__ void spin(int *done, int cycles) { for (long start = clock64(); "
                           "clock64() - start < cycles;); *done = 1; }";

struct spinning {
    int *done;
    kjit_stream *stream;
    int launches[3];
};

static kjit_status launch(const kjit_trial *trial, void *user) {
    struct spinning *it = user;
    int64_t cycles = kjit_trial_number(trial, "CYCLES");
    it->launches[(cycles > 200000) + (cycles > 1000000)]++;
    return kjit_launch(trial->module, "spin", KJIT_CONFIG(.threads = {1}, .stream = it->stream), it->done,
                       cycles);
}

GPU_TEST(the_shortest_wins_on_any_stream_and_clear_losers_run_least) {
    const kjit_param params[] = {{"CYCLES", STRINGS("400000", "200000", "4000000"), KJIT_PARAM_LAUNCH}, {0}};
    for (int i = 0; i < 3; i++) {
        struct spinning it = {.done = test_zeros(sizeof(int))};
        const kjit_trial *best;
        if (i == 1) OK(kjit_stream_create(test_device(), &it.stream));
        OK(kjit_tune(test_device(), &(kjit_module_desc){.name = "spin", .code = SPIN},
                     &(kjit_tune_desc){params, .launch = launch, .user = &it,
                                       .buffers = (kjit_buffer[]){KJIT_OUTPUT(it.done, 1), {0}},
                                       .problem = i == 1 ? "on a stream" : NULL,
                                       .flags = i == 2 ? KJIT_TUNE_COLD_L2 : 0},
                     &best));
        ck_assert_str_eq(best->label, "CYCLES=200000");
        ck_assert_double_gt(best->cost, 200000 / 4e9);
        ck_assert_int_eq(it.launches[2], 3);
        ck_assert_int_gt(it.launches[0], 10);
    }
}

// From its second launch on, the fast one leaves its work undone.
static const char TIRES[] =
    "__device__ int launches; __global__ void spin(int *done, int cycles) { for (long start "
    "= clock64(); clock64() - start < cycles;); if (cycles > 200000 || !launches++) *done = 1; }";

GPU_TEST(a_timed_winner_is_checked_on_a_later_launch) {
    const kjit_param params[] = {{"CYCLES", STRINGS("400000", "200000"), KJIT_PARAM_LAUNCH}, {0}};
    struct spinning it = {.done = test_zeros(sizeof(int))};
    const kjit_trial *best;
    OK(kjit_tune(test_device(), &(kjit_module_desc){.name = "spin", .code = TIRES},
                 &(kjit_tune_desc){params, .launch = launch, .user = &it,
                                   .buffers = (kjit_buffer[]){KJIT_OUTPUT(it.done, 1), {0}}},
                 &best));
    ck_assert_str_eq(best->label, "CYCLES=400000");
}

TEST(the_tuner_s_own_kernels_keep_the_caller_s_settings) {
    kjit_module_desc desc = kjit_helper_desc(
        &(kjit_module_desc){.path = "a.cu", .options = STRINGS("-G"), .jobs = 3, .compile_timeout = 9}, "b",
        "");
    ck_assert(!desc.path && !desc.options && desc.jobs == 3 && desc.compile_timeout == 9);
}

static size_t samples_taken(double noise, double best) {
    struct samples samples = {0};
    while (!kjit_samples_suffice(&samples, best))
        kjit_samples_add(&samples, 1e-4 * (1 + noise * fmod((double)samples.count * 0.618, 1)));
    return samples.count;
}

TEST(runs_repeat_until_the_median_settles) {
    ck_assert_uint_eq(samples_taken(0.001, NAN), 5);
    ck_assert_uint_gt(samples_taken(0.05, NAN), 10);
    ck_assert_uint_eq(samples_taken(1, NAN), MOST_SAMPLES);
    ck_assert_uint_eq(samples_taken(1, 0.5e-4), 2);
}
