#include "testing/worker.h"

#include "image/image.h"
#include "testing/execute.h"

#include <fnmatch.h>
#include <string.h>

static const char PREFIX[] = "kjit_test_";

struct test {
    const char *name, *symbol;
};

typedef VECTOR(struct test) test_vector;

static void tell(FILE *events, enum event_kind kind, const char *text) {
    // What the kernels printed comes before the parent's verdict.
    fflush(stdout);
    struct event event = {kind, (unsigned)strlen(text)};
    fwrite(&event, sizeof event, 1, events);
    fputs(text, events);
    fflush(events);
}

static bool is_wanted(const char *const *filters, const char *name) {
    for (const char *const *filter = filters; *filter; filter++)
        if (strstr(name, *filter) || fnmatch(*filter, name, 0) == 0 ||
            fnmatch(*filter, strrchr(name, '/') + 1, 0) == 0)
            return true;
    return !*filters;
}

static kjit_status list_tests(struct test_module *module, const char *const *filters, test_vector *tests) {
    const kjit_kernel_info *kernel;
    for (size_t i = 0; (kernel = kjit_image_kernel(module->image, i)); i++) {
        const char *colon = strrchr(kernel->name, ':'), *bare = colon ? colon + 1 : kernel->name;
        if (strncmp(bare, PREFIX, strlen(PREFIX)) != 0) continue;
        struct test test = {
            kjit_arena_format(&module->arena, "%s/%.*s%s", kjit_image_describe(module->image)->name,
                              (int)(bare - kernel->name), kernel->name, bare + strlen(PREFIX)),
            kjit_arena_string(&module->arena, kernel->symbol)};
        if (!test.name || !test.symbol) return FAIL_NO_MEMORY();
        if (is_wanted(filters, test.name) && !PUSH(&module->arena, tests, test)) return FAIL_NO_MEMORY();
    }
    return KJIT_OK;
}

// Builds through a module, so that the device picks the architecture unless an option names one.
static kjit_status build(struct test_module *module) {
    kjit_module *loaded;
    TRY(module_load_or_build(module->device, &module->desc, &loaded));
    kjit_image_free(module->image);
    module->image = kjit_image_retain((kjit_image *)kjit_module_image(loaded));
    kjit_module_unload(loaded);
    return KJIT_OK;
}

// The template goes in the image, and not in a part of its own, so that it shares the test's variables.
static kjit_status add_template(struct test_module *module, const char *name) {
    const char *const *old = module->desc.instantiate;
    size_t count = 0;
    while (old && old[count]) count++;
    const char **names = kjit_arena_alloc(&module->arena, count + 2, sizeof *names);
    if (!names) return FAIL_NO_MEMORY();
    for (size_t i = 0; i < count; i++) {
        if (strcmp(old[i], name) == 0) return FAIL(KJIT_ERROR_NOT_FOUND, "%s is not a kernel", name);
        names[i] = old[i];
    }
    names[count] = name;
    module->desc.instantiate = names;
    kjit_status status = build(module);
    if (status != KJIT_OK) module->desc.instantiate = old;
    return status;
}

static kjit_status run_test(struct test_module *module, struct test test, FILE *events) {
    for (;;) {
        const char *missing;
        tell(events, EVENT_STARTED, test.name);
        TRY(kjit_test_execute(module, test.symbol, &missing));
        if (!missing) return KJIT_OK;
        tell(events, EVENT_BUILDING, "");
        TRY(add_template(module, missing));
    }
}

static void run_file(struct test_module *module, const struct test_plan *plan, size_t skip, FILE *events) {
    test_vector tests = {0};
    if (build(module) != KJIT_OK || list_tests(module, plan->filters, &tests) != KJIT_OK) {
        tell(events, EVENT_FAILED, kjit_last_error());
        tests.count = 0;
    }
    for (size_t i = skip; i < tests.count; i++) {
        kjit_status status = run_test(module, tests.items[i], events);
        tell(events, status == KJIT_OK ? EVENT_PASSED : EVENT_FAILED,
             status == KJIT_OK ? "" : kjit_last_error());
        // A GPU gives a process no second context after a fault.
        if (status == KJIT_ERROR_CONTEXT_LOST && i + 1 < tests.count) return;
    }
    tell(events, EVENT_FINISHED, "");
}

void kjit_test_work(const struct test_plan *plan, const char *path, size_t skip, FILE *events) {
    struct test_module module = {.desc = plan->module};
    module.desc.path = path;
    if (kjit_device_open(&plan->device, &module.device) != KJIT_OK) {
        tell(events, EVENT_NO_DEVICE, kjit_last_error());
        return;
    }
    const kjit_device_info *info = kjit_device_describe(module.device);
    char text[sizeof info->name + sizeof info->arch + 8];
    snprintf(text, sizeof text, "%s (%s)", info->name, info->arch);
    tell(events, EVENT_DEVICE, text);
    run_file(&module, plan, skip, events);
    kjit_device_close(module.device);
    kjit_image_free(module.image);
    kjit_arena_free(&module.arena);
}
