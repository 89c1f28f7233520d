// `kjit tune`, through the built command.
#include "support/modules.h"
#include "tools/command.h"

#include <stdlib.h>

static const char MODULE[] = "#include <kjit/test.cuh>\n" SOURCE(
    enum { wrong = -1, faults = -2, hangs = -3, huge = -4 };
    __global__ void add(volatile int *x) {
        for (long start = clock64(); clock64() - start < 400 * MODE;);
        if (MODE == faults) __trap();
        while (MODE == hangs && x[64] == 0);
        x[threadIdx.x] += 1 + (MODE == wrong);
        if (threadIdx.x == 0 && x[0] > 2) __trap();
    }
    __global__ void other(int *x) { printf("ok from a kernel\n"); *x = 0; }
    KJIT_TEST(adds) {
        int *x = KJIT_BUFFER(int, 65);
        KJIT_LAUNCH(add, 1, MODE == huge ? 2048 : 64)(x);
        KJIT_EXPECT_EQ(x[3], 1);
    }
    KJIT_TEST(silent) { KJIT_LAUNCH(other, 1, 1)(KJIT_BUFFER(int, 1)); }
    KJIT_TEST(shaped, 2, 32) { KJIT_EXPECT(MODE != 99); }
    KJIT_TEST(plain) { KJIT_EXPECT(true); });

static bool is_on_gpu(void) {
    const char *device = getenv("KJIT_DEVICE");
    return device && strcmp(device, "emulator") != 0;
}

DEVICE_TEST(each_configuration_gets_a_line_and_the_best_is_right) {
    test_write("m.cu", MODULE);
    for (int run = 0; run < 2; run++) {
        const char *out = EXITS(0, "kjit tune m.cu --kernel add --vary MODE=90,wrong,faults,typo,huge,99,3 "
                                   "--vary UNUSED=\"'a'\" --report m.html | tee out")
                              .out;
        CONTAINS(out, "\nok     MODE=90 UNUSED='a'");
        CONTAINS(out, "\nwrong  MODE=wrong UNUSED='a': m/adds: ");
        CONTAINS(out, "KJIT_EXPECT_EQ(x[3], 1): 2 is not 1\n");
        CONTAINS(out, "\nwrong  MODE=99 UNUSED='a': m/shaped: ");
        CONTAINS(out, "\nfailed MODE=faults ");
        CONTAINS(out, "\nfailed MODE=huge ");
        CONTAINS(out, "\"typo\" is undefined\n");
        CONTAINS(out, "\n7 of 7 configurations tried: 2 ok, 2 wrong, 3 failed\n");
        CONTAINS(out, is_on_gpu() ? "\nbest: -DMODE=3 '-DUNUSED='\\''a'\\''"
                                    "'\n"
                                  : "ranks none");
        PRINTS("7\n", "grep -cE '^(ok|wrong|failed)' out");
        CONTAINS(test_read("m.html"), is_on_gpu() ? "aria-label=\"Time against MODE\"" : "ranks none");
    }
}

EMULATOR_TEST(a_hang_costs_only_that_one_with_or_without_a_cache) {
    test_write("m.cu", MODULE);
    for (int no_cache = 0; no_cache < 2; no_cache++) {
        const char *out =
            EXITS(0, "KJIT_NO_CACHE=%d kjit tune m.cu --filter adds --timeout 1 --vary MODE=hangs,faults,1",
                  no_cache)
                .out;
        CONTAINS(out, "failed MODE=hangs: it did not end within 1 s (--timeout)\n");
        CONTAINS(out, "1 ok, 0 wrong, 2 failed");
    }
}

EMULATOR_TEST(a_macro_may_have_any_plain_name) {
    test_write("m.cu", "#include <kjit/test.cuh>\n" SOURCE(
        __global__ void fill(Type *x) { x[threadIdx.x] = 3; }
        KJIT_TEST(fills) {
            Type *x = KJIT_BUFFER(Type, count);
            KJIT_LAUNCH(fill, grid, block)(x);
            KJIT_EXPECT_EQ(x[block - 1], 3);
        }));
    CONTAINS(EXITS(0, "kjit tune m.cu --vary block=32,64 --vary grid=1 --vary count=64 --vary Type=int").out,
             "2 ok");
}

DEVICE_TEST(one_that_is_right_only_on_its_first_launch_is_wrong) {
    test_write("m.cu", "#include <kjit/test.cuh>\n" SOURCE(
        __device__ unsigned arrived;
        __global__ void last(int *out) {
            for (long start = clock64(); clock64() - start < 20000 * RESETS;);
            if (atomicAdd(&arrived, 1) != gridDim.x - 1) return;
            *out = 42;
            if (RESETS) atomicExch(&arrived, 0);
        }
        KJIT_TEST(writes) {
            int *out = KJIT_BUFFER(int, 1);
            KJIT_LAUNCH(last, 4, 1)(out);
            KJIT_EXPECT_EQ(*out, 42);
        }
        KJIT_TEST(starts_afresh) {
            int *out = KJIT_BUFFER(int, 1);
            arrived = 0;
            KJIT_LAUNCH(last, 4, 1)(out);
            KJIT_EXPECT_EQ(*out, 42);
        }));
    const char *alone = EXITS(1, "kjit tune m.cu --vary RESETS=0 2>&1").out;
    CONTAINS(alone, "0 ok, 1 wrong");
    CONTAINS(alone, "have the test do so too");
    CONTAINS(EXITS(0, "kjit tune m.cu --vary RESETS=0 --filter starts_afresh").out, "1 ok, 0 wrong");
    const char *out = EXITS(0, "kjit tune m.cu --vary RESETS=0,1").out;
    CONTAINS(out, "wrong  RESETS=0: m/writes: on a later launch");
    CONTAINS(out, "1 ok, 1 wrong");
}

EMULATOR_TEST(one_whose_worker_was_ended_from_outside_is_tried_again) {
    test_write("m.cu", MODULE);
    // The worker is the command's only child. It is ended as it hangs, and the next one hangs until it is
    // late.
    const char *out = EXITS(0, "kjit build m.cu -DKJIT_TESTING -DMODE=hangs --arch sm_90 >&2; "
                               "kjit tune m.cu --filter adds --timeout 2 --vary MODE=1,hangs > out & "
                               "until grep -q '^ok' out; do sleep 0.05; done; sleep 0.5; "
                               "kill $(cat /proc/$!/task/$!/children); wait $! && cat out")
                          .out;
    CONTAINS(out, "failed MODE=hangs: it did not end within 2 s");
}

DEVICE_TEST(json_has_every_result) {
    test_write("m.cu", MODULE);
    const char *out = EXITS(0, "kjit tune m.cu --json --cold-l2 --filter adds --vary MODE=wrong,80,2").out;
    JSON_IS(out, "configurations/2/outcome", "wrong");
    JSON_IS(out, "configurations/2/options", "[\"-DMODE=wrong\"]");
    CONTAINS(command_json(out, "configurations/2/reason"), "2 is not 1");
    ck_assert((strcmp(command_json(out, "best"), "null") != 0) == is_on_gpu());
}

GPU_TEST(json_has_the_best_and_what_it_takes_of_the_gpu) {
    test_write("m.cu", MODULE);
    const char *out = EXITS(0, "kjit tune m.cu --json --filter adds --vary MODE=80,2").out;
    JSON_IS(out, "best/values/MODE", "2");
    JSON_IS(out, "best/spill_bytes", "0");
    JSON_IS(out, "best/occupancy", "1.0");
    ck_assert_int_gt(strtol(command_json(out, "best/registers"), NULL, 10), 0);
}

DEVICE_TEST(tests_must_check_something_and_launch_something) {
    test_write("m.cu", MODULE);
    CONTAINS(EXITS(1, "kjit tune m.cu --filter silent --vary MODE=1").err, "no expectation ran");
    CONTAINS(EXITS(0, "kjit tune m.cu --filter silent --vary MODE=1 --unchecked").out, "ok     MODE=1");
    CONTAINS(EXITS(0, "kjit tune m.cu --filter shaped --vary MODE=1").out, "ok     MODE=1");
    CONTAINS(EXITS(1, "kjit tune m.cu --filter plain --vary MODE=1").err, "nothing to time");
    CONTAINS(EXITS(1, "kjit tune m.cu --kernel ad --vary MODE=1").err, "no kernel that --kernel names");
    CONTAINS(EXITS(1, "kjit tune m.cu --filter nothing --vary MODE=1").err,
             "found no test that --filter matches");
    CONTAINS(EXITS(1, "kjit tune m.cu --vary MODE=wrong").err, "none of the 1 configurations");
}

EMULATOR_TEST(a_budget_limits_the_tries_and_a_terminal_shows_progress) {
    test_write("m.cu", MODULE);
    const char *out =
        EXITS(0,
              "script -qec 'kjit tune m.cu --filter shaped --tries 2 --seed 5 --vary MODE=1,2,3,4' /dev/null")
            .out;
    CONTAINS(out, "[1/2]");
    CONTAINS(out, "2 of 4 configurations tried");
}

EMULATOR_TEST(the_page_keeps_text_as_text_and_replaces_no_source) {
    test_write("<b>&.cu", MODULE);
    EXITS(0, "kjit tune '<b>&.cu' --name m --filter shaped --vary 'MODE=1,<script>' --report m.html");
    LACKS(test_read("m.html"), "<script>");
    LACKS(test_read("m.html"), "<b>&");
    CONTAINS(test_read("m.html"), "&lt;script&gt;");
    test_write("m.cu", MODULE);
    CONTAINS(EXITS(1, "kjit tune m.cu --vary MODE=1 --report m.cu").err, "which is not HTML");
}

EMULATOR_TEST(mistakes_are_named) {
    CONTAINS(EXITS(2, "kjit tune m.cu").err, "give --vary");
    CONTAINS(EXITS(2, "kjit tune m.cu --vary A=1 --tries 0").err, "--tries is \"0\"");
    CONTAINS(EXITS(2, "kjit tune m.cu --vary A=1 -DA=2").err, "in both --vary and a -D");
    CONTAINS(EXITS(1, "kjit tune missing.cu --vary A=1").err, "missing.cu");
}
