// kjit test: runs the tests that are written beside the kernels.
#include "base/settings.h"
#include "frame/command.h"
#include "frame/sources.h"
#include "testing/supervise.h"

#include <string.h>

enum { DEFAULT_TIMEOUT_SECONDS = 60 };

// Takes up to six digits, so that a number of seconds fits an int in milliseconds.
static bool read_number(const char *text, int *out) {
    size_t digits = strspn(text, "0123456789");
    if (digits == 0 || digits > 6 || text[digits]) return false;
    *out = (int)strtol(text, NULL, 10);
    return true;
}

static kjit_status read_device(const char *text, kjit_device_desc *device) {
    if (!text && kjit_env("KJIT_DEVICE")) return KJIT_OK;
    if (!text || strcmp(text, "auto") == 0)
        device->kind = KJIT_DEVICE_AUTO;
    else if (strcmp(text, "emulator") == 0)
        device->kind = KJIT_DEVICE_EMULATOR;
    else if (read_number(text, &device->ordinal))
        device->kind = KJIT_DEVICE_GPU;
    else
        return FAIL(KJIT_ERROR_ARGUMENT, "--device is \"%s\"; it must be a GPU's number, emulator or auto",
                    text);
    return KJIT_OK;
}

static kjit_status read_plan(const struct call *call, struct test_plan *plan) {
    string_vector options = call->compiler_options, filters = kjit_flag_values(call, "filter");
    options.capacity = options.count; // So that appending copies it.
    APPEND(call->arena, &options, "-DKJIT_TESTING");
    APPEND(call->arena, &options, NULL);
    APPEND(call->arena, &filters, NULL);
    *plan = (struct test_plan){
        .module = kjit_call_desc(call), .filters = filters.items, .timeout_seconds = DEFAULT_TIMEOUT_SECONDS};
    plan->module.options = options.items;
    plan->module.cache_dir = kjit_flag_value(call, "cache-dir");
    const char *timeout = kjit_flag_value(call, "timeout");
    if (timeout && (!read_number(timeout, &plan->timeout_seconds) || plan->timeout_seconds == 0))
        return FAIL(KJIT_ERROR_ARGUMENT,
                    "--timeout is \"%s\"; it must be a whole number of seconds, from 1 to 999999", timeout);
    return read_device(kjit_flag_value(call, "device"), &plan->device);
}

static kjit_status run_all(const struct call *call, const struct test_plan *plan,
                           struct test_results *results) {
    const char *junit = kjit_flag_value(call, "junit");
    if (junit) TRY(kjit_test_check_junit(junit));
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
    if (results->all.count) return KJIT_OK;
    return FAIL(KJIT_ERROR_NOT_FOUND, "found no test%s",
                *plan->filters ? " that --filter matches"
                               : "; write one with KJIT_TEST, from <kjit/test.cuh>");
}

static int run(const struct call *call) {
    struct test_plan plan;
    if (read_plan(call, &plan) != KJIT_OK) return kjit_usage_error(call->command, "%s", kjit_last_error());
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
            {"filter", 0, "PATTERN", true,
             "Run only tests whose module/name contains this or matches its wildcards"},
            {"device", 0, "DEVICE", false,
             "A GPU's number, emulator or auto (default: KJIT_DEVICE, or else auto)"},
            {"junit", 0, "FILE", false, "Also write the results as JUnit XML"},
            {"timeout", 0, "SECONDS", false, "Fail a test that takes longer (default: 60)"},
            FLAG_CACHE_DIR,
            FLAGS_MODULE,
            {0},
        },
    .takes_compiler_options = true,
    .run = run,
};
