// kjit test: runs the tests that are written beside the kernels.
#include "frame/command.h"
#include "frame/output.h"
#include "frame/sources.h"
#include "testing/supervise.h"

static kjit_status run_all(const struct call *call, const struct test_plan *plan,
                           struct test_results *results) {
    const char *junit = kjit_flag_value(call, "junit");
    if (junit) TRY(kjit_check_markup_file("junit", junit, "XML"));
    source_vector sources = {0};
    kjit_sources_find(call->arena, call->operands, kjit_flag_values(call, "link"), &sources);
    for (size_t i = 0; i < sources.count; i++) {
        const struct source *source = &sources.items[i];
        if (source->trouble)
            kjit_test_record(results, (struct test_result){source->path, NULL, source->trouble, 0});
        else
            TRY(kjit_test_file(plan, source->path, results));
    }
    printf("%zu passed, %zu failed\n", results->all.count - results->failed, results->failed);
    if (junit) TRY(kjit_test_write_junit(junit, results));
    return results->all.count ? KJIT_OK : kjit_tests_fail_with_none(plan);
}

static int run(const struct call *call) {
    struct test_plan plan;
    if (kjit_test_plan_read(call, &plan) != KJIT_OK)
        return kjit_usage_error(call->command, "%s", kjit_last_error());
    struct test_results results = {.arena = call->arena};
    return kjit_exit_code(run_all(call, &plan, &results)) || results.failed ? EXIT_FAILED : EXIT_DONE;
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
            FLAGS_TEST_PLAN,
            {0},
        },
    .takes_compiler_options = true,
    .run = run,
};
