// For tests that are mostly shell commands.
#ifndef KJIT_TESTS_SHELL_H
#define KJIT_TESTS_SHELL_H

#include "support/test.h"

// Runs a command as test_shell does, fails the test unless it exits with 0, and gives its output.
#define SUCCEEDS(...) test_expect_success(test_shell(__VA_ARGS__), __FILE__, __LINE__)

static inline const char *test_expect_success(struct test_run run, const char *file, int line) {
    if (run.exit_code) test_fail(file, line, "exit %d: %.1500s%.1500s", run.exit_code, run.out, run.err);
    return run.out;
}

#endif
