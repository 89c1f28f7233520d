// Opens the device, builds the file, and runs its share of the tests. It reports each test's start as well as
// its end, so that the parent can tell which one hung.
#include "testing/worker.h"

#include "compile/compile.h"
#include "frame/child.h"
#include "frame/memory.h"
#include "testing/execute.h"
#include "testing/profile.h"

// A source file, built with its tests.
struct test_module {
    struct arena arena;
    kjit_device *device;
    kjit_module_desc desc;
    kjit_image *image;
    VECTOR(kjit_waiver) waivers; // As the parent was last told.
};

static void tell(int events, enum event_kind kind, const char *text) {
    kjit_child_send(events, &(struct test_event){.kind = kind}, sizeof(struct test_event), text);
}

static void tell_waivers(struct test_module *module, int events) {
    const kjit_waiver *now;
    for (uint32_t i = 0; (now = kjit_emulator_waiver(module->device, i)); i++) {
        const bool is_new = i == module->waivers.count;
        if (is_new) APPEND(&module->arena, &module->waivers, (kjit_waiver){0});
        kjit_waiver *told = &module->waivers.items[i];
        const struct test_event event = {EVENT_WAIVER, i, now->matched - told->matched,
                                         now->waived - told->waived};
        *told = *now;
        if (is_new || event.matched)
            kjit_child_send(events, &event, sizeof event,
                            kjit_text(&module->arena, "%s:%d: \"%s\"", now->file, now->line, now->text));
    }
}

// Builds through a module, so that the device picks the architecture unless an option names one.
static kjit_status build(struct test_module *module) {
    kjit_module *loaded;
    TRY(module_load_or_build(module->device, &module->desc, &loaded));
    module->image = kjit_image_retain((kjit_image *)kjit_module_image(loaded));
    // On a GPU it stays, so that each test's own load finds its checked code assembled.
    if (!kjit_device_native(module->device)) kjit_module_unload(loaded);
    return KJIT_OK;
}

static void run_file(struct test_module *module, const struct test_plan *plan, size_t first, size_t step,
                     int events) {
    test_vector tests = {0};
    if (build(module) == KJIT_OK)
        tests = kjit_tests_list(&module->arena, module->image, plan->filters);
    else if (first == 0 || first >= step) // One worker says it for all.
        tell(events, EVENT_FAILED, kjit_last_error());
    for (size_t i = first; i < tests.count; i += step) {
        tell(events, EVENT_STARTED, tests.items[i].name);
        kjit_status status = kjit_test_execute(module->device, module->image, tests.items[i].symbol, NULL);
        tell(events, status == KJIT_OK ? EVENT_PASSED : EVENT_FAILED,
             status == KJIT_OK ? "" : kjit_last_error());
        tell_waivers(module, events);
        // A GPU gives a process no second context after a fault.
        if (status == KJIT_ERROR_CONTEXT_LOST && i + step < tests.count) return;
    }
    if (tests.count && plan->device.emulator_flags & KJIT_EMULATOR_PROFILE)
        tell(events, EVENT_PROFILE, kjit_profile_table(&module->arena, module->device));
    tell(events, EVENT_FINISHED, "");
}

// A GPU checks bounds unless it is told not to. The emulator has its own checks, and only the open tells
// which of the two it is.
static kjit_status open_device(kjit_device_desc desc, kjit_device **out) {
    if (kjit_env("KJIT_CHECK_BOUNDS")) return kjit_device_open(&desc, out);
    desc.check_bounds = KJIT_ON;
    TRY(kjit_device_open(&desc, out));
    if (kjit_device_native(*out)) return KJIT_OK;
    kjit_device_close(*out);
    desc.kind = KJIT_DEVICE_EMULATOR;
    desc.check_bounds = KJIT_OFF;
    return kjit_device_open(&desc, out);
}

void kjit_test_work(const struct test_plan *plan, const char *path, size_t first, size_t step, int events) {
    struct test_module module = {.desc = plan->module};
    module.desc.path = path;
    if (open_device(plan->device, &module.device) != KJIT_OK) {
        tell(events, EVENT_NO_DEVICE, kjit_last_error());
        return;
    }
    tell(events, EVENT_DEVICE, kjit_device_text(&module.arena, module.device));
    tell_waivers(&module, events);
    run_file(&module, plan, first, step, events);
    kjit_device_close(module.device);
    kjit_image_free(module.image);
    kjit_arena_free(&module.arena);
}
