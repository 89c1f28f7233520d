#include "testing/worker.h"

#include "image/image.h"
#include "testing/execute.h"

#include <fnmatch.h>
#include <string.h>

static const char PREFIX[] = "kjit_test_";

// A source file, built with its tests.
struct test_module {
    struct arena arena;
    kjit_device *device;
    kjit_module_desc desc;
    kjit_image *image;
};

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
    module->image = kjit_image_retain((kjit_image *)kjit_module_image(loaded));
    kjit_module_unload(loaded);
    return KJIT_OK;
}

static void run_file(struct test_module *module, const struct test_plan *plan, size_t skip, FILE *events) {
    test_vector tests = {0};
    if (build(module) != KJIT_OK || list_tests(module, plan->filters, &tests) != KJIT_OK) {
        tell(events, EVENT_FAILED, kjit_last_error());
        tests.count = 0;
    }
    for (size_t i = skip; i < tests.count; i++) {
        tell(events, EVENT_STARTED, tests.items[i].name);
        kjit_status status = kjit_test_execute(module->device, module->image, tests.items[i].symbol);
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
