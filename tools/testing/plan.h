// What `kjit test` and `kjit tune` share: the flags that say which tests to run, and where.
#ifndef KJIT_TOOLS_TESTING_PLAN_H
#define KJIT_TOOLS_TESTING_PLAN_H

#include "frame/command.h"

#include <kjit/kjit.h>

struct test_plan {
    kjit_device_desc device;
    kjit_module_desc module;    // Its options define KJIT_TESTING.
    const char *const *filters; // Patterns for "module/test". Ends with NULL. With none, every test runs.
    int timeout_seconds;
};

// clang-format off
#define FLAGS_TEST_PLAN                                                                                        \
    {"filter", 0, "PATTERN", true, "Run only tests whose module/name contains this or matches its wildcards"}, \
    {"device", 0, "DEVICE", false, "A GPU's number, emulator or auto (default: KJIT_DEVICE, or else auto)"},   \
    {"timeout", 0, "SECONDS", false, "Fail what takes longer (default: 60)"},                                  \
    FLAG_CACHE_DIR,                                                                                            \
    FLAGS_MODULE
// clang-format on

kjit_status kjit_test_plan_read(const struct call *call, struct test_plan *plan);

// Reads a flag's number, from `least` to 999999, so that seconds fit an int in milliseconds. With no such
// flag, `*out` stays.
kjit_status kjit_flag_number(const struct call *call, const char *name, int least, int *out);

struct test {
    const char *name, *symbol; // The name is "module/test".
};

typedef VECTOR(struct test) test_vector;

test_vector kjit_tests_list(struct arena *arena, const kjit_image *image, const char *const *filters);
kjit_status kjit_tests_fail_with_none(const struct test_plan *plan);

// Such as "NVIDIA H200 (sm_90)".
const char *kjit_device_text(struct arena *arena, const kjit_device *device);

#endif
