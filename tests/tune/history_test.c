// What a search remembers, and what makes it forget.
#include "support/shell.h"
#include "tune/fixture.h"

#include <math.h>
#include <stdlib.h>

DEVICE_TEST(a_later_run_only_loads_the_winner) {
    struct problem *it = problem_make(STRINGS("right", "typo", "7", "8"), STRINGS("2", "1"));
    OK(problem_tune(it));
    test_capture_log();
    it->module.log = KJIT_LOG_INFO;
    OK(problem_tune(it));
    ck_assert_str_eq(it->best->label, "MODE=7 COST=1");
    ck_assert(it->launches == 0 && it->costs == 0 && it->best->cost == 8);
    LACKS(test_log() + 1, "found work");
    LACKS(test_log(), "compil");
    CONTAINS(test_log(), "found work");
}

EMULATOR_TEST(a_new_value_alone_is_measured) {
    struct problem *it = problem_make(STRINGS("right", "typo", "7"), STRINGS("2", "1"));
    OK(problem_tune(it));
    it->params[0].values = STRINGS("right", "5", "typo", "7");
    OK(problem_tune(it));
    ck_assert_str_eq(it->told, "7/8 ok MODE=5 COST=2: \n8/8 ok MODE=5 COST=1: \n");
    it->params[0].values = STRINGS("right", "7");
    OK(problem_tune(it));
    ck_assert(it->costs == 0 && it->best->cost == 8);
}

EMULATOR_TEST(an_edit_or_another_problem_tunes_again) {
    struct problem *it = problem_make(STRINGS("right", "typo"), STRINGS("1"));
    OK(problem_tune(it));
    ck_assert_str_eq(it->best->values[0], "right");
    test_write("step.h", "#define STEP 2\n#define typo 0\n");
    OK(problem_tune(it));
    ck_assert(it->costs == 2 && strcmp(it->best->values[0], "typo") == 0);
    it->desc.problem = "another size";
    OK(problem_tune(it));
    ck_assert_int_eq(it->costs, 2);
    SUCCEEDS("echo '// more' >> work.cu");
    OK(problem_tune(it));
    ck_assert_int_eq(it->costs, 2);
}

EMULATOR_TEST(an_edit_to_a_header_that_only_a_loser_reads_counts) {
    struct problem *it = problem_make(STRINGS("right", "1"), STRINGS("0"));
    test_write("step.h", "#if MODE == 1\n#include \"other.h\"\n#else\n#define STEP 1\n#endif\n");
    test_write("other.h", "#define STEP 3\n");
    OK(problem_tune(it));
    ck_assert_str_eq(it->best->values[0], "right");
    test_write("other.h", "#define STEP 1 // mended\n");
    OK(problem_tune(it));
    ck_assert_str_eq(it->best->values[0], "1");
}

EMULATOR_TEST(a_host_option_that_only_the_winner_heeds_counts) {
    SKIP_UNLESS(test_has_nvcc(), "nvcc");
    struct problem *it = problem_make(STRINGS("right", "1"), STRINGS("0"));
    test_write("step.h", "#if MODE == 1\n#include \"other.h\"\n#else\n#define STEP 1\n#endif\n");
    test_write("other.h", "#ifdef _OPENMP\n#define STEP 3\n#else\n#define STEP 1\n#endif\n");
    for (int i = 0; i < 3; i++) {
        it->module.options = i == 1 ? STRINGS("-Xcompiler=-fopenmp") : NULL;
        OK(problem_tune(it));
        ck_assert_str_eq(it->best->values[0], i == 1 ? "right" : "1");
    }
}

DEVICE_TEST(results_ship_with_a_read_only_cache) {
    struct problem *it = problem_make(STRINGS("right", "wrong", "7"), STRINGS("2", "1"));
    OK(problem_tune(it));
    SUCCEEDS("mv cache shipped");
    setenv("KJIT_CACHE_PATH", "shipped", 1);
    it->module.no_compile = true;
    OK(problem_tune(it));
    ck_assert_str_eq(it->best->label, "MODE=7 COST=1");
    it->params[1].values = STRINGS("2", "0");
    OK(problem_tune(it));
    ck_assert_str_eq(it->best->label, "MODE=7 COST=2");
    it->desc.problem = "one that is not known";
    OK(problem_tune(it));
    ck_assert_str_eq(it->best->label, "MODE=right COST=2");
    ck_assert_int_eq(it->launches, 0);
}

EMULATOR_TEST(no_tries_take_the_best_known_or_the_first) {
    struct problem *it = problem_make(STRINGS("right", "7"), STRINGS("2", "1"));
    it->desc.tries = KJIT_NO_TRIES;
    OK(problem_tune(it));
    ck_assert(it->launches == 0 && strcmp(it->best->label, "MODE=right COST=2") == 0);
    it->desc.tries = 0;
    OK(problem_tune(it));
    it->desc.tries = KJIT_NO_TRIES;
    OK(problem_tune(it));
    ck_assert(it->launches == 0 && strcmp(it->best->label, "MODE=7 COST=1") == 0);
}

EMULATOR_TEST(a_torn_journal_loses_only_what_is_torn) {
    struct problem *it = problem_make(STRINGS("right"), STRINGS("5", "4", "3", "2", "1"));
    OK(problem_tune(it));
    SUCCEEDS("f=$(ls cache/work/*.tuning); truncate -s $(($(stat -c %%s $f) / 2 + 9)) $f");
    OK(problem_tune(it));
    ck_assert(it->costs >= 1 && it->costs <= 4 && it->best->cost == 101);
    OK(problem_tune(it));
    ck_assert_int_eq(it->costs, 0);
    SUCCEEDS("kjit cache verify && kjit cache clear");
    ck_assert_str_eq(SUCCEEDS("find cache -name '*.tuning'"), "");
}

EMULATOR_TEST(with_no_cache_nothing_is_kept) {
    struct problem *it = problem_make(STRINGS("right", "7"), STRINGS("1"));
    it->module.no_cache = true;
    for (int i = 0; i < 2; i++) {
        OK(problem_tune(it));
        ck_assert(it->costs == 2 && it->best->cost == 8);
    }
    SUCCEEDS("test ! -e cache");
}

EMULATOR_TEST(a_result_counts_only_beside_its_reference) {
    struct problem *it = problem_make(STRINGS("wrong"), STRINGS("0"));
    OK(problem_tune(it));
    test_capture_log();
    it->params[0].values = STRINGS("right", "7", "wrong");
    it->desc.tries = KJIT_NO_TRIES;
    OK(problem_tune(it));
    ck_assert_str_eq(it->best->values[0], "right");
    CONTAINS(test_log(), "they were compared with another reference");
    it->desc.reference = STRINGS("7", "0");
    OK(problem_tune(it));
    ck_assert(strcmp(it->best->values[0], "7") == 0 && isnan(it->best->cost));
    it->desc.reference = STRINGS("wrong", "0");
    OK(problem_tune(it));
    ck_assert(strcmp(it->best->values[0], "wrong") == 0 && it->best->cost == 0);
}

static bool refuses(const kjit_trial *trial, void *user) {
    return !trial && !user;
}

EMULATOR_TEST(one_that_the_check_has_refused_is_not_fallen_back_on) {
    struct problem *it = problem_make(STRINGS("wrong"), STRINGS("0"));
    it->desc.check = refuses;
    FAILS(problem_tune(it), KJIT_ERROR_ARGUMENT, "is wrong");
    it->desc.tries = KJIT_NO_TRIES;
    FAILS(problem_tune(it), KJIT_ERROR_UNAVAILABLE, "to fall back on is wrong: .check refuses");
}

EMULATOR_TEST(a_result_counts_only_for_its_check_and_past_a_first_that_fails) {
    struct problem *it = problem_make(STRINGS("typo", "right", "wrong"), STRINGS("0"));
    it->desc.absolute_tolerance = 2;
    OK(problem_tune(it));
    it->desc.tries = KJIT_NO_TRIES;
    OK(problem_tune(it));
    ck_assert_str_eq(it->best->values[0], "wrong");
    test_capture_log();
    it->desc.absolute_tolerance = 0;
    it->desc.reference = STRINGS("right", "0");
    OK(problem_tune(it));
    ck_assert_str_eq(it->best->values[0], "right");
    CONTAINS(test_log(), "they passed another check");
}

EMULATOR_TEST(an_edit_to_a_header_that_only_the_reference_reads_counts) {
    struct problem *it = problem_make(STRINGS("9", "1", "wrong"), STRINGS("0"));
    test_write("step.h", "#if MODE == 9\n#include \"other.h\"\n#else\n#define STEP 1\n#endif\n");
    test_write("other.h", "#define STEP 3\n");
    OK(problem_tune(it));
    ck_assert_str_eq(it->best->values[0], "9");
    test_write("other.h", "#define STEP 1 // mended\n");
    OK(problem_tune(it));
    ck_assert_str_eq(it->best->values[0], "1");
}

static kjit_status shortage;

static kjit_status launch_unless_short(const kjit_trial *trial, void *user) {
    return shortage && kjit_trial_number(trial, "COST") == 1 ? shortage : problem_launch(trial, user);
}

static const kjit_tune_desc BUDGETS[] = {{0}, {.seconds = 1000}};

EMULATOR_TEST_EACH(a_passing_failure_is_tried_again_until_it_has_passed, BUDGETS) {
    struct problem *it = problem_make(STRINGS("7"), STRINGS("3", "1", "2"));
    it->desc.launch = launch_unless_short;
    it->desc.seconds = BUDGETS[_i].seconds;
    test_capture_log();
    shortage = KJIT_ERROR_OUT_OF_MEMORY;
    for (int run = 0; run < 3; run++) {
        OK(problem_tune(it));
        ck_assert(it->best->cost == 9 && it->costs == (run ? 0 : 2));
        CONTAINS(it->told, "failed MODE=7 COST=1");
    }
    CONTAINS(test_log(), "the next call will try those again. MODE=7 COST=1: ");
    shortage = KJIT_OK;
    OK(problem_tune(it));
    ck_assert(it->best->cost == 8 && it->costs == 1);
    OK(problem_tune(it));
    ck_assert_int_eq(it->launches, 0);
}

EMULATOR_TEST(a_passing_failure_makes_no_other_configuration_the_reference) {
    struct problem *it = problem_make(STRINGS("7"), STRINGS("1", "2"));
    it->desc.launch = launch_unless_short;
    shortage = KJIT_ERROR_OUT_OF_MEMORY;
    FAILS(problem_tune(it), KJIT_ERROR_UNAVAILABLE, "its reference, MODE=7 COST=1, failed");
    shortage = KJIT_OK;
    OK(problem_tune(it));
    ck_assert_str_eq(it->best->label, "MODE=7 COST=1");
}

EMULATOR_TEST(a_compile_that_ran_out_of_time_is_tried_again_and_then_waits_for_a_higher_limit) {
    struct problem *it = problem_make(STRINGS("right"), STRINGS("0"));
    OK(problem_tune(it));
    it->params[0].values = STRINGS("right", "7");
    it->module.compile_timeout = 1e-3;
    for (int run = 0; run < 3; run++) {
        OK(problem_tune(it));
        ck_assert_str_eq(it->best->values[0], "right");
        ck_assert((strstr(it->told, "the compiler was stopped") != NULL) == (run < 2));
    }
    it->module.compile_timeout = 0;
    OK(problem_tune(it));
    ck_assert_str_eq(it->best->values[0], "7");
}
