// A wrong configuration never wins, and the caller's memory is left as it was.
#include "tune/fixture.h"

#include <math.h>

DEVICE_TEST(the_cheapest_right_one_wins) {
    struct problem *it =
        problem_make(STRINGS("right", "wrong", "skips", "typo", "huge", "50"), STRINGS("3", "1"));
    float sums[ELEMENTS], out[ELEMENTS];
    OK(problem_tune(it));
    ck_assert_str_eq(it->best->label, "MODE=50 COST=1");
    ck_assert_str_eq(it->best->values[0], "50");
    ck_assert(it->best->cost == 51 && kjit_trial_number(it->best, "COST") == 1);
    CONTAINS(it->told,
             "wrong MODE=wrong COST=1: element 7 of buffer 2 is 217, where the reference has 216\n");
    CONTAINS(it->told, "wrong MODE=skips COST=1: element 40 of buffer 2 is not written\n");
    CONTAINS(it->told, "failed MODE=typo COST=3: ");
    CONTAINS(it->told, "\"typo\" is undefined");
    CONTAINS(it->told, "failed MODE=huge COST=3: ");
    CONTAINS(it->told, "12/12 ok MODE=50 COST=1");
    ck_assert_int_eq(it->costs, 4);
    OK(kjit_copy(it->device, sums, it->sums, ELEMENTS));
    OK(kjit_copy(it->device, out, it->out, ELEMENTS));
    for (int i = 0; i < ELEMENTS; i++) ck_assert(sums[i] == (float)(100 + i) && out[i] == sums[i]);
    OK(problem_launch(it->best, it));
    OK(kjit_copy(it->device, out, it->out, ELEMENTS));
    ck_assert(out[5] == 212);
}

DEVICE_TEST(a_tolerance_decides_what_is_near) {
    struct problem *it = problem_make(STRINGS("right", "near", "wrong"), STRINGS("0"));
    OK(problem_tune(it));
    ck_assert_str_eq(it->best->values[0], "near");
    it->desc.tolerance = 1e-8;
    OK(problem_tune(it));
    ck_assert_str_eq(it->best->values[0], "right");
    it->desc.absolute_tolerance = 1e-3;
    OK(problem_tune(it));
    ck_assert_str_eq(it->best->values[0], "near");
}

DEVICE_TEST(one_that_is_right_only_on_its_first_launch_does_not_win) {
    struct problem *it = problem_make(STRINGS("right", "once"), STRINGS("0"));
    OK(problem_tune(it));
    ck_assert_str_eq(it->best->values[0], "right");
    CONTAINS(it->told, "wrong MODE=once COST=0: on a later launch, element 40 of buffer 2 is not written\n");
}

EMULATOR_TEST(the_reference_can_be_named) {
    struct problem *it = problem_make(STRINGS("wrong", "right"), STRINGS("0"));
    OK(problem_tune(it));
    ck_assert_str_eq(it->best->values[0], "wrong");
    it->desc.reference = STRINGS("right", "0");
    OK(problem_tune(it));
    ck_assert_str_eq(it->best->values[0], "right");
    it->desc.reference = STRINGS("right", "9");
    FAILS(problem_tune(it), KJIT_ERROR_ARGUMENT, ".reference must have");
}

static bool check_seventh(const kjit_trial *trial, void *user) {
    struct problem *it = user;
    float value;
    (void)trial;
    OK(kjit_copy(it->device, &value, it->out + 7, 1));
    return value == 216;
}

static bool refuse(const kjit_trial *trial, void *user) {
    return !trial && !user;
}

DEVICE_TEST(the_caller_s_check_takes_the_reference_s_place) {
    struct problem *it = problem_make(STRINGS("wrong", "right"), STRINGS("0"));
    it->desc.check = refuse;
    FAILS(problem_tune(it), KJIT_ERROR_ARGUMENT, "none of the 2 configurations that were tried is right");
    ck_assert_ptr_null(it->best);
    it->desc.check = check_seventh;
    OK(problem_tune(it));
    ck_assert_str_eq(it->best->values[0], "right");
}

static bool check_fortieth(const kjit_trial *trial, void *user) {
    return trial && test_int_at((int *)((struct problem *)user)->out + 40) > 0; // The poison is negative.
}

EMULATOR_TEST(the_caller_s_check_sees_a_later_launch_too) {
    struct problem *it = problem_make(STRINGS("once", "right"), STRINGS("0"));
    it->desc.check = check_fortieth;
    OK(problem_tune(it));
    ck_assert_str_eq(it->best->values[0], "right");
}

EMULATOR_TEST(no_check_has_to_be_asked_for_and_its_winner_is_not_taken_as_checked) {
    struct problem *it = problem_make(STRINGS("right", "wrong"), STRINGS("0"));
    it->desc.buffers = NULL;
    FAILS(problem_tune(it), KJIT_ERROR_ARGUMENT, "a wrong configuration could win");
    it->desc.flags = KJIT_TUNE_UNCHECKED;
    OK(problem_tune(it));
    ck_assert_str_eq(it->best->values[0], "wrong");
    it->desc.buffers = it->buffers;
    it->desc.tries = KJIT_NO_TRIES;
    OK(problem_tune(it));
    ck_assert_str_eq(it->best->values[0], "right");
}

static kjit_status do_nothing(const kjit_trial *trial, void *user) {
    return trial && user ? KJIT_OK : KJIT_ERROR_ARGUMENT;
}

DEVICE_TEST(a_check_that_could_not_work_is_refused) {
    struct problem *it = problem_make(STRINGS("right", "1"), STRINGS("0"));
    it->desc.buffers = it->buffers + 1;
    FAILS(problem_tune(it), KJIT_ERROR_ARGUMENT, "no longer gives its own result");
    it->desc.buffers = it->buffers;
    it->desc.launch = do_nothing;
    FAILS(problem_tune(it), KJIT_ERROR_ARGUMENT, "leaves no number in buffer 2");
    it->buffers[1] = (kjit_buffer){0};
    FAILS(problem_tune(it), KJIT_ERROR_ARGUMENT, "changes none of .buffers");
}

static kjit_status launch_named(const kjit_trial *trial, void *x) {
    return kjit_launch_kernel(trial->kernel, ONE_THREAD, (int *)x);
}

static kjit_status read_cost(const kjit_trial *trial, void *x, double *cost) {
    int both[2];
    OK(launch_named(trial, x));
    OK(kjit_copy(test_device(), both, (int *)x, 2));
    *cost = both[1];
    return KJIT_OK;
}

static bool has_run(const kjit_trial *trial, void *x) {
    return trial->kernel && test_int_at(x) == 1;
}

static bool is_allowed(const kjit_trial *trial, void *user) {
    return user && kjit_trial_number(trial, "N") != 1;
}

DEVICE_TEST(template_arguments_options_and_the_compiler_are_parameters) {
    SKIP_UNLESS(test_has_nvcc(), "nvcc");
    const char *code =
        "#ifdef __CUDACC_RTC__\n#define BY 0\n#else\n#define BY -20\n#endif\n#ifndef LESS\n#define LESS "
        "0\n#endif\n"
        "template <class T, int N> __global__ void k(T *x) { x[0] = 1, x[1] = N + BY - LESS; }";
    const kjit_param params[] = {{"N", STRINGS("4", "1", "2"), KJIT_PARAM_TEMPLATE},
                                 {"FLAG", STRINGS("", "-DLESS=100"), KJIT_PARAM_OPTION},
                                 {"WITH", STRINGS("nvrtc", "nvcc"), KJIT_PARAM_COMPILER},
                                 {0}};
    const kjit_trial *best;
    OK(kjit_tune(test_device(), &(kjit_module_desc){.name = "k", .code = code},
                 &(kjit_tune_desc){params, "k<int, N>", launch_named, test_zeros(8), is_allowed,
                                   .check = has_run, .cost = read_cost},
                 &best));
    ck_assert_str_eq(best->label, "N=2 FLAG=-DLESS=100 WITH=nvcc");
    ck_assert(best->cost == -118);
}

static kjit_status cancel(const kjit_trial *trial, void *user) {
    return kjit_trial_number(trial, "COST") == 2 ? KJIT_ERROR_CANCELLED : problem_launch(trial, user);
}

EMULATOR_TEST(a_cancelled_search_puts_the_buffers_back_and_resumes) {
    struct problem *it = problem_make(STRINGS("right"), STRINGS("4", "3", "2", "1"));
    float first;
    it->desc.launch = cancel;
    FAILS(problem_tune(it), KJIT_ERROR_CANCELLED, "COST=2");
    OK(kjit_copy(it->device, &first, it->sums, 1));
    ck_assert(first == 100);
    it->desc.launch = problem_launch;
    OK(problem_tune(it));
    ck_assert_int_eq(it->costs, 2);
    ck_assert(it->best->cost == 101);
}

EMULATOR_TEST(the_emulator_gives_the_first_right_one_and_no_time) {
    struct problem *it = problem_make(STRINGS("typo", "right", "1"), STRINGS("0"));
    it->desc.cost = NULL;
    OK(problem_tune(it));
    ck_assert(strcmp(it->best->values[0], "right") == 0 && isnan(it->best->cost));
}

EMULATOR_TEST(bad_descriptions_name_their_fault) {
    struct problem *it = problem_make(STRINGS("typo"), STRINGS("0"));
    FAILS(problem_tune(it), KJIT_ERROR_COMPILE, "\"typo\" is undefined");
    it->params[0].values = STRINGS("1", "1");
    FAILS(problem_tune(it), KJIT_ERROR_ARGUMENT, "has the value \"1\" twice");
    it->params[0] = (kjit_param){"MODE", STRINGS("1"), KJIT_PARAM_TEMPLATE};
    FAILS(problem_tune(it), KJIT_ERROR_ARGUMENT, ".kernel must name it");
    it->params[0] = (kjit_param){"a b", STRINGS("1"), KJIT_PARAM_MACRO};
    FAILS(problem_tune(it), KJIT_ERROR_ARGUMENT, "no identifier");
    it->params[0].name = "MODE";
    it->params[1].values = STRINGS("fast");
    FAILS(problem_tune(it), KJIT_ERROR_ARGUMENT, "asks for COST as an integer, but it is \"fast\"");
    it->params[1].name = "PRICE";
    FAILS(problem_tune(it), KJIT_ERROR_ARGUMENT, "\"COST\", which is no parameter");
    it->desc.allow = refuse;
    FAILS(problem_tune(it), KJIT_ERROR_ARGUMENT, "rules out every configuration");
    it->buffers[1].count++;
    FAILS(problem_tune(it), KJIT_ERROR_ARGUMENT, "buffer 2");
    FAILS(kjit_tune(it->device, &it->module, &(kjit_tune_desc){0}, &it->best), KJIT_ERROR_ARGUMENT,
          "nothing to tune");
}
