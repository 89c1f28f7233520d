// kjit tune: finds the fastest of a module's configurations that passes its tests.
#include "frame/output.h"
#include "frame/vary.h"
#include "tuning/page.h"
#include "tuning/supervise.h"

static kjit_status read_params(const struct call *call, struct tune_plan *plan) {
    struct variants variants;
    TRY(kjit_variants_parse(call->arena, kjit_flag_values(call, "vary"), call->compiler_options.items,
                            INT64_MAX, &variants));
    if (!variants.macros.count)
        return FAIL(KJIT_ERROR_ARGUMENT, "there is nothing to tune; give --vary, as in --vary TILE=16,32");
    kjit_param *params = kjit_new(call->arena, variants.macros.count + 1, sizeof *params);
    for (size_t i = 0; i < variants.macros.count; i++) {
        struct varied_macro *macro = &variants.macros.items[i];
        APPEND(call->arena, &macro->values, NULL);
        params[i] = (kjit_param){macro->name, macro->values.items, KJIT_PARAM_MACRO};
    }
    plan->desc.params = params;
    return kjit_space_make(call->arena, &plan->desc, &plan->space);
}

static kjit_status read_plan(const struct call *call, struct tune_plan *plan) {
    string_vector kernels = kjit_flag_values(call, "kernel");
    int tries = 0, seconds = 0, seed = 0;
    APPEND(call->arena, &kernels, NULL);
    TRY(kjit_flag_number(call, "tries", 1, &tries));
    TRY(kjit_flag_number(call, "seconds", 1, &seconds));
    TRY(kjit_flag_number(call, "seed", 0, &seed));
    *plan = (struct tune_plan){.desc = {.tries = tries, .seconds = seconds, .seed = (uint64_t)seed},
                               .kernels = kernels.items};
    if (kjit_flag_given(call, "cold-l2")) plan->desc.flags |= KJIT_TUNE_COLD_L2;
    if (kjit_flag_given(call, "unchecked")) plan->desc.flags |= KJIT_TUNE_UNCHECKED;
    TRY(kjit_test_plan_read(call, &plan->tests));
    plan->tests.module.path = call->operands.items[0];
    return read_params(call, plan);
}

static int run(const struct call *call) {
    struct tune_plan plan;
    if (read_plan(call, &plan) != KJIT_OK) return kjit_usage_error(call->command, "%s", kjit_last_error());
    const char *report = kjit_flag_value(call, "report");
    if (report && kjit_exit_code(kjit_check_markup_file("report", report, "HTML"))) return EXIT_FAILED;
    struct tune_results results = {call->arena, &plan.space, plan.tests.module.path,
                                   kjit_flag_given(call, "json"), .winner = NO_CONFIG};
    kjit_status status = kjit_tune_supervise(plan, &results);
    (results.is_json ? kjit_tune_print_json : kjit_tune_print_table)(&results);
    int code = kjit_exit_code(status);
    return report && results.all.count && kjit_exit_code(kjit_tune_write_page(report, &results)) ? EXIT_FAILED
                                                                                                 : code;
}

const struct command kjit_tune_command = {
    .name = "tune",
    .operands = "FILE",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Find the fastest configuration that passes a module's tests",
    .details = "Builds the file for combinations of the macros' values, checks each with its KJIT_TESTs, and "
               "times the launches in them. "
               "One that faults or hangs fails alone. Results are kept in the cache, so a search resumes, "
               "and processes that share the cache divide it.\n"
               "It prints a line for each, which starts with ok, wrong or failed, and then the best. The "
               "emulator checks each and ranks none.",
    .flags =
        (const struct command_flag[]){
            {"vary", 0, "NAME=A,B,C", true, "Try each of these values of a macro"},
            {"kernel", 0, "KERNEL", true,
             "Time only the launches of this kernel, or of those that its wildcards match"},
            {"tries", 0, "COUNT", false, "Try at most this many (default: 200, or all on the emulator)"},
            {"seconds", 0, "SECONDS", false, "Start no further configuration after this long"},
            {"seed", 0, "NUMBER", false, "Seed the search of a space that is too large to try in full"},
            {"cold-l2", 0, NULL, false, "Empty the L2 cache before each timed launch"},
            {"unchecked", 0, NULL, false, "Accept tests that have no expectation"},
            {"report", 0, "FILE", false, "Also write an HTML page, with a chart for each macro"},
            FLAG_JSON,
            FLAGS_TEST_PLAN,
            {0},
        },
    .takes_compiler_options = true,
    .run = run,
};
