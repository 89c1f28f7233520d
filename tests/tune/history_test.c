// What a search remembers, and what makes it forget.
#include "support/shell.h"
#include "tune/fixture.h"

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
    ck_assert(it->costs >= 1 && it->costs <= 3 && it->best->cost == 101);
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
