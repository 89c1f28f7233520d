// kjit test: runs the tests that are written beside the kernels.
#include "frame/command.h"
#include "frame/output.h"
#include "frame/sources.h"
#include "testing/supervise.h"

static kjit_status run_all(const struct call *call, const struct test_plan *plan, size_t jobs,
                           struct test_results *results) {
    const char *junit = kjit_flag_value(call, "junit");
    if (junit) TRY(kjit_check_markup_file("junit", junit, "XML"));
    source_vector sources = {0};
    kjit_sources_find(call->arena, call->operands, kjit_flag_values(call, "link"), &sources);
    TRY(kjit_test_files(plan, sources, jobs, results));
    kjit_test_print_summary(results);
    if (junit) TRY(kjit_test_write_junit(junit, results));
    return results->all.count ? KJIT_OK : kjit_tests_fail_with_none(plan);
}

enum { MOST_JOBS = 256 };

static kjit_status read_flags(const struct call *call, struct test_plan *plan, int *jobs) {
    TRY(kjit_test_plan_read(call, plan));
    TRY(kjit_flag_number(call, "jobs", 1, jobs));
    if (*jobs > MOST_JOBS) *jobs = MOST_JOBS;
    plan->device.emulator_waivers = kjit_flag_value(call, "waivers");
    if (!kjit_flag_given(call, "profile")) return KJIT_OK;
    if (plan->device.kind == KJIT_DEVICE_GPU)
        return FAIL(KJIT_ERROR_ARGUMENT, "--profile counts on the emulator, and --device names a GPU");
    plan->device.kind = KJIT_DEVICE_EMULATOR;
    plan->device.emulator_flags = KJIT_EMULATOR_PROFILE;
    *jobs = 1; // One device counts for the whole file.
    return KJIT_OK;
}

static int run(const struct call *call) {
    struct test_plan plan;
    int jobs = 1;
    if (read_flags(call, &plan, &jobs) != KJIT_OK)
        return kjit_usage_error(call->command, "%s", kjit_last_error());
    struct test_results results = {.arena = call->arena};
    return kjit_exit_code(run_all(call, &plan, (size_t)jobs, &results)) || results.failed ? EXIT_FAILED
                                                                                          : EXIT_DONE;
}

const struct command kjit_test_command = {
    .name = "test",
    .operands = "FILE|DIR...",
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .summary = "Run the tests written beside the kernels",
    .details = "Builds each file, and each .cu file under a folder, with KJIT_TESTING defined, and runs its "
               "KJIT_TESTs. A test that faults or hangs fails alone. Finding no test is a failure.",
    .flags =
        (const struct command_flag[]){
            {"junit", 0, "FILE", false, "Also write the results as JUnit XML"},
            {"jobs", 'j', "N", false, "Run this many tests side by side (default: 1)"},
            {"profile", 0, NULL, false,
             "On the emulator, list the lines that waste sectors, have bank conflicts or diverge"},
            {"waivers", 0, "FILE", false,
             "On the emulator, let the findings that this file lists pass (default: KJIT_EMULATOR_WAIVERS)"},
            FLAGS_TEST_PLAN,
            {0},
        },
    .takes_compiler_options = true,
    .run = run,
};
