// Collects the tests' results, and reports them on the terminal and as JUnit XML.
#ifndef KJIT_TOOLS_TESTING_RESULTS_H
#define KJIT_TOOLS_TESTING_RESULTS_H

#include "base/base.h"

struct test_result {
    const char *path;
    const char *name;    // "module/test", or NULL where it is the file that failed.
    const char *failure; // NULL for a pass.
    double seconds;
};

struct test_waiver {
    const char *name;
    uint64_t matched;
};

struct test_results {
    struct arena *arena;
    const char *device;
    VECTOR(struct test_result) all;
    size_t failed;
    VECTOR(struct test_waiver) waivers;
    uint64_t waived; // Findings.
};

// Prints it too.
void kjit_test_record(struct test_results *results, struct test_result result);

// The waivers that matched nothing, and the totals.
void kjit_test_print_summary(const struct test_results *results);

kjit_status kjit_test_write_junit(const char *path, const struct test_results *results);

#endif
