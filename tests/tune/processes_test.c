// Processes that tune the same thing divide the work, and go on past faults and deaths.
#include "support/shell.h"
#include "tune/fixture.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static kjit_status launch_or_die(const kjit_trial *trial, void *user) {
    if (kjit_trial_number(trial, "COST") == 1 && unlink("../interrupt") == 0) {
        signal(SIGTERM, SIG_DFL);
        raise(SIGTERM);
    }
    if (kjit_trial_number(trial, "COST") == 13) raise(SIGKILL);
    usleep(20000);
    return problem_launch(trial, user);
}

// The child adds what it was told, and its end, to the file "log".
static pid_t start(const char *const *modes, const char *const *costs, const char *folder) {
    pid_t child = fork();
    if (child) return child;
    if (chdir(folder) != 0) _exit(2);
    struct problem *it = problem_make(modes, costs);
    it->desc.launch = launch_or_die;
    kjit_status status = problem_tune(it);
    const char *end = status == KJIT_OK ? it->best->label : kjit_last_error();
    FILE *log = fopen("../log", "a");
    if (!log) _exit(2);
    fprintf(log, "%s%s %s\n", it->told,
            status == KJIT_OK                   ? "won"
            : status == KJIT_ERROR_CONTEXT_LOST ? "lost"
                                                : "error",
            end);
    _exit(fclose(log) != 0);
}

static int ending_of(pid_t child) {
    int status;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    return status;
}

DEVICE_TEST(the_next_run_passes_over_one_that_faulted) {
    SUCCEEDS("mkdir a");
    for (int i = 0; i < 2; i++)
        ck_assert_int_eq(ending_of(start(STRINGS("right", "faults", "7"), STRINGS("0"), "a")), 0);
    CONTAINS(test_read("log"), "lost MODE=faults COST=0 faulted, and the next run will pass over it: ");
    CONTAINS(test_read("log"), "\n3/3 ok MODE=7 COST=0: \nwon MODE=7 COST=0\n");
}

EMULATOR_TEST(so_it_does_with_a_reference_that_faults_on_its_second_launch) {
    SUCCEEDS("mkdir a");
    for (int i = 0; i < 2; i++)
        ck_assert_int_eq(ending_of(start(STRINGS("later", "7"), STRINGS("0"), "a")), 0);
    CONTAINS(test_read("log"), "lost MODE=later COST=0 faulted");
    CONTAINS(test_read("log"), "won MODE=7 COST=0\n");
}

DEVICE_TEST(one_that_was_interrupted_is_tried_again) {
    SUCCEEDS("mkdir a; touch interrupt");
    ck_assert_int_eq(ending_of(start(STRINGS("right"), STRINGS("20", "1", "15"), "a")), SIGTERM);
    ck_assert_int_eq(ending_of(start(STRINGS("right"), STRINGS("20", "1", "15"), "a")), 0);
    CONTAINS(test_read("log"), "won MODE=right COST=1\n");
}

DEVICE_TEST(one_that_has_twice_killed_its_process_is_passed_over) {
    SUCCEEDS("mkdir a");
    for (int i = 0; i < 2; i++)
        ck_assert_int_eq(ending_of(start(STRINGS("right"), STRINGS("20", "13", "15"), "a")), SIGKILL);
    ck_assert_int_eq(ending_of(start(STRINGS("right"), STRINGS("20", "13", "15"), "a")), 0);
    ck_assert_str_eq(test_read("log"), "3/3 ok MODE=right COST=15: \nwon MODE=right COST=15\n");
}

DEVICE_TEST(four_divide_the_work_and_survive_two_deaths) {
    const char *const *costs =
        STRINGS("30", "29", "28", "27", "26", "13", "25", "24", "23", "22", "21", "20");
    pid_t children[4];
    int killed = 0;
    SUCCEEDS("mkdir 0 1 2 3");
    for (int i = 0; i < 4; i++) children[i] = start(STRINGS("7"), costs, test_format("%d", i));
    for (int i = 0; i < 4; i++) killed += ending_of(children[i]) == SIGKILL;
    ck_assert_int_eq(killed, 2);
    ck_assert_str_eq(SUCCEEDS("grep -v ' ok ' log | uniq -c | tr -s ' '"), " 2 won MODE=7 COST=20\n");
    ck_assert_str_eq(SUCCEEDS("grep ' ok ' log | cut -d' ' -f2- | sort | uniq -d"), "");
}
