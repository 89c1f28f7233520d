// Reads the flags into a test_plan. A module's tests are its kernels with KJIT_TEST's prefix, less those that
// no filter matches.
#include "testing/plan.h"

#include "device/device.h"

#include <fnmatch.h>
#include <string.h>

static const char PREFIX[] = "kjit_test_";

enum { DEFAULT_TIMEOUT_SECONDS = 60 };

static bool read_number(const char *text, int *out) {
    size_t digits = strspn(text, "0123456789");
    if (digits == 0 || digits > 6 || text[digits]) return false;
    *out = (int)strtol(text, NULL, 10);
    return true;
}

static kjit_status read_device(const char *text, kjit_device_desc *device) {
    if (!text && kjit_env("KJIT_DEVICE")) return KJIT_OK;
    return kjit_device_parse("--device", text ? text : "auto", device);
}

kjit_status kjit_flag_number(const struct call *call, const char *name, int least, int *out) {
    const char *text = kjit_flag_value(call, name);
    if (!text || (read_number(text, out) && *out >= least)) return KJIT_OK;
    return FAIL(KJIT_ERROR_ARGUMENT, "--%s is \"%s\"; it must be a whole number%s, from %d to 999999", name,
                text, strcmp(name, "timeout") == 0 ? " of seconds" : "", least);
}

kjit_status kjit_test_plan_read(const struct call *call, struct test_plan *plan) {
    string_vector options = call->compiler_options, filters = kjit_flag_values(call, "filter");
    options.capacity = options.count; // So that appending copies it.
    APPEND(call->arena, &options, "-DKJIT_TESTING");
    APPEND(call->arena, &options, NULL);
    APPEND(call->arena, &filters, NULL);
    *plan = (struct test_plan){
        .module = kjit_call_desc(call), .filters = filters.items, .timeout_seconds = DEFAULT_TIMEOUT_SECONDS};
    plan->module.options = options.items;
    plan->module.cache_dir = kjit_flag_value(call, "cache-dir");
    TRY(kjit_flag_number(call, "timeout", 1, &plan->timeout_seconds));
    return read_device(kjit_flag_value(call, "device"), &plan->device);
}

static bool is_wanted(const char *const *filters, const char *name) {
    for (const char *const *filter = filters; *filter; filter++)
        if (strstr(name, *filter) || fnmatch(*filter, name, 0) == 0 ||
            fnmatch(*filter, strrchr(name, '/') + 1, 0) == 0)
            return true;
    return !*filters;
}

test_vector kjit_tests_list(struct arena *arena, const kjit_image *image, const char *const *filters) {
    test_vector tests = {0};
    const kjit_kernel_info *kernel;
    for (size_t i = 0; (kernel = kjit_image_kernel(image, i)); i++) {
        const char *colon = strrchr(kernel->name, ':'), *bare = colon ? colon + 1 : kernel->name;
        if (strncmp(bare, PREFIX, strlen(PREFIX)) != 0) continue;
        struct test test = {kjit_text(arena, "%s/%.*s%s", kjit_image_describe(image)->name,
                                      (int)(bare - kernel->name), kernel->name, bare + strlen(PREFIX)),
                            kjit_text(arena, "%s", kernel->symbol)};
        if (is_wanted(filters, test.name)) APPEND(arena, &tests, test);
    }
    return tests;
}

kjit_status kjit_tests_fail_with_none(const struct test_plan *plan) {
    return FAIL(KJIT_ERROR_NOT_FOUND, "found no test%s",
                *plan->filters ? " that --filter matches"
                               : "; write one with KJIT_TEST, from <kjit/test.cuh>");
}

const char *kjit_device_text(struct arena *arena, const kjit_device *device) {
    const kjit_device_info *info = kjit_device_describe(device);
    return kjit_text(arena, "%s (%s)", info->name, info->arch);
}
