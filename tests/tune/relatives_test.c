// A search starts from what is known of the module's relatives, and trusts none of it.
#include "support/shell.h"
#include "tune/fixture.h"
#include "tune/record.h"

#include "base/os/file.h"

// The cheapest is one that a few blind tries would not come to.
static struct problem *make_wide(void) {
    static const char *modes[] = {"7", NULL}, *costs[41];
    for (int i = 0; i < 40; i++) costs[i] = test_format("%d", i == 23 ? 3 : 11 + i);
    return problem_make(modes, costs);
}

static const char *const EDITS[] = {"true", "echo '// more' >> work.cu", "echo '#define STEP 2' > step.h"};

EMULATOR_TEST_EACH(after_a_small_change_a_few_tries_check_the_earlier_winner, EDITS) {
    struct problem *it = make_wide();
    it->module.options = STRINGS("-DSCALE=1");
    OK(problem_tune(it));
    SUCCEEDS("%s", EDITS[_i]);
    it->module.options = STRINGS(_i ? "-DSCALE=1" : "-DSCALE=2");
    it->desc.tries = _i + 1;
    OK(problem_tune(it));
    ck_assert_str_eq(it->best->label, "MODE=7 COST=3");
    CONTAINS(it->told, "ok MODE=7 COST=3: ");
    ck_assert_int_eq(it->costs, _i ? _i + 1 : 2);
}

EMULATOR_TEST(an_earlier_winner_that_is_now_wrong_does_not_win) {
    struct problem *it = problem_make(STRINGS("right", "9", "8", "5", "6"), STRINGS("0"));
    OK(problem_tune(it));
    test_write("step.h", "#define STEP (MODE == 5 ? 2 : 1)\n");
    it->desc.tries = 3;
    OK(problem_tune(it));
    CONTAINS(it->told, "wrong MODE=5 ");
    ck_assert_str_eq(it->best->values[0], "6");
}

static int64_t cheapest;

static kjit_status cost_by_distance(const kjit_trial *trial, void *user, double *out) {
    (void)user;
    *out = 1 + (double)llabs(kjit_trial_number(trial, "COST") - cheapest);
    return KJIT_OK;
}

static void tune_with(struct problem *it, const char *const *options, int64_t best, int64_t tries) {
    it->module.options = options;
    it->desc.cost = cost_by_distance;
    it->desc.tries = tries;
    cheapest = best;
    OK(problem_tune(it));
}

EMULATOR_TEST(the_nearest_relative_goes_first_and_another_problem_is_none) {
    struct problem *it = make_wide();
    tune_with(it, STRINGS("-DA=1", "-DB=1", "-DC=1"), 21, 0);
    tune_with(it, STRINGS("-DA=2", "-DB=2", "-DC=2"), 45, 0);
    it->desc.problem = "another";
    tune_with(it, STRINGS("-DA=1", "-DB=1", "-DC=3"), 30, 0);
    it->desc.problem = NULL;
    tune_with(it, STRINGS("-DA=1", "-DB=1", "-DC=3"), 21, 2);
    CONTAINS(it->told, "2/2 ok MODE=7 COST=21: ");
}

EMULATOR_TEST(a_search_gets_past_hints_that_mislead) {
    struct problem *it = make_wide();
    tune_with(it, STRINGS("-DA=1"), 15, 0);
    tune_with(it, STRINGS("-DA=2"), 45, 30);
    ck_assert_double_le(it->best->cost, 2);
}

EMULATOR_TEST(relatives_are_found_in_a_shipped_cache) {
    struct problem *it = make_wide();
    tune_with(it, STRINGS("-DA=1"), 29, 0);
    SUCCEEDS("mv cache shipped");
    it->module.cache_path = "shipped";
    tune_with(it, STRINGS("-DA=2"), 29, 2);
    ck_assert(it->best->cost == 1);
}

// Release 0.2.0 wrote this journal for the search below. It took MODE=2 for right, and made it the winner. It
// gave up on MODE=1 SIZE=3, whose process was killed.
#define OLD_JOURNAL SOURCE_DIR "/tests/tune/format-1.tuning"
#define ITS_PLACE "cache/masked/535e115856aceaa07c9e00cb0d287821.tuning"

static const char MASKED[] =
    "__global__ void k(float *x) { x[threadIdx.x] = threadIdx.x ? -1e9f : MODE == 2 ? 68 : 150; }";

static kjit_status launch_masked(const kjit_trial *trial, void *x) {
    return kjit_launch(trial->module, "k", KJIT_CONFIG(.grid = {1}, .block = {8}), (float *)x);
}

static kjit_status cost_masked(const kjit_trial *trial, void *user, double *out) {
    int64_t size = kjit_trial_number(trial, "SIZE");
    (void)user;
    *out = (double)((size == 5 ? 10 : 20 + size) - kjit_trial_number(trial, "MODE"));
    return KJIT_OK;
}

static const char *tune_masked(int64_t tries) {
    const kjit_param params[] = {{"MODE", STRINGS("0", "1", "2", "typo"), KJIT_PARAM_MACRO},
                                 {"SIZE", STRINGS("1", "2", "3", "4", "5", "6"), KJIT_PARAM_LAUNCH},
                                 {0}};
    const kjit_trial *best;
    float *x = test_zeros(8 * sizeof *x);
    OK(kjit_tune(test_device(), &(kjit_module_desc){.name = "masked", .code = MASKED},
                 &(kjit_tune_desc){params, .launch = launch_masked, .user = x, .cost = cost_masked,
                                   .tries = tries, .buffers = (kjit_buffer[]){KJIT_OUTPUT(x, 8), {0}}},
                 &best));
    return best->label;
}

EMULATOR_TEST(an_old_journal_guides_a_search_and_gives_no_verdict) {
    SUCCEEDS("mkdir -p cache/masked && cp '%s' %s", OLD_JOURNAL, ITS_PLACE);
    test_capture_log();
    ck_assert_str_eq(tune_masked(KJIT_NO_TRIES), "MODE=0 SIZE=1");
    CONTAINS(test_log(), "masked is not tuned: it has results, but they are from an older kjit");
    ck_assert_str_eq(tune_masked(3), "MODE=1 SIZE=5");
    ck_assert_str_eq(tune_masked(KJIT_NO_TRIES), "MODE=1 SIZE=5");
    SUCCEEDS("cmp -n $(stat -c %%s '%s') '%s' %s", OLD_JOURNAL, OLD_JOURNAL, ITS_PLACE);
}

TEST(an_old_journal_opens_whole) {
    struct arena arena = {0};
    struct bytes whole, rest;
    struct buffer again = {0};
    struct journal_record *record;
    double winning_cost = 0;
    OK(kjit_file_read(&arena, AT_FDCWD, OLD_JOURNAL, 1 << 20, &whole, NULL));
    for (rest = whole; kjit_record_read(&arena, &rest, &record) == KJIT_OK && record;) {
        ck_assert(record->is_old);
        if (record->kind == RECORD_VERDICT) winning_cost = record->cost;
        OK(kjit_record_write(record, &again));
    }
    ck_assert(winning_cost == 8 && again.size == whole.size);
    SAME_BYTES(again.data, whole.data, whole.size);
    kjit_buffer_free(&again);
    kjit_arena_free(&arena);
}
