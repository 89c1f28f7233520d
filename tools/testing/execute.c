// A test is first asked for its shape. One of a single thread then runs once, and waits at each request. Any
// other, one that is kept for timing, and one that gave up waiting, is run from its start for each request.
#include "testing/execute.h"

#include "base/base.h"
#include "frame/memory.h"
#include "testing/waiting.h"

#include <string.h>

static const char CHANNEL[] = "kjit_testing::__channel<void>";

static kjit_status add_variables(struct test_run *run) {
    const kjit_global_info *global;
    for (size_t i = 0; (global = kjit_image_global(run->image, i)); i++) {
        if (strcmp(global->name, CHANNEL) == 0 || global->address_type.flags & KJIT_TYPE_CONST) continue;
        void *address;
        TRY(kjit_global_address(run->module, global->symbol, &address, NULL));
        struct test_memory region = {address, global->size, NULL, global->name};
        TRY(kjit_test_download(run, &run->arena, region, &region.initial));
        if (!PUSH(&run->arena, &run->regions, region)) return FAIL_NO_MEMORY();
    }
    return KJIT_OK;
}

// Waits for a launch, and fails if an expectation in it did.
static kjit_status collect(struct test_run *run) {
    TRY(kjit_global_read(run->module, CHANNEL, &run->channel, 1));
    if (run->replay) run->replay->has_expected |= run->channel.__has_expected;
    return kjit_test_failures(run->image, &run->channel);
}

static kjit_status run_from_the_start(struct test_run *run) {
    for (size_t i = 0; i < run->regions.count; i++) TRY(kjit_test_restore(run, run->regions.items[i]));
    run->channel = (struct kjit_test_channel){.__running = true, .__answer_count = run->answer_count};
    memcpy(run->channel.__answers, run->answers, sizeof run->answers);
    TRY(kjit_global_write(run->module, CHANNEL, &run->channel, 1));
    TRY(kjit_launch_kernel(run->test, &run->shape));
    return collect(run);
}

static bool is_one_thread(const kjit_config *shape) {
    for (int i = 0; i < 3; i++)
        if (shape->grid[i] != 1 || shape->block[i] != 1) return false;
    return true;
}

static kjit_status check_request(const struct test_run *run) {
    if (!is_one_thread(&run->shape))
        return FAIL(KJIT_ERROR_ARGUMENT,
                    "KJIT_BUFFER and KJIT_LAUNCH need a test of one thread: KJIT_TEST(name), with no shape");
    if (run->answer_count == KJIT_TEST_REQUESTS)
        return FAIL(KJIT_ERROR_RESOURCES,
                    "the test is over the limit of %d buffers and launches, which holds where it cannot wait "
                    "for them",
                    KJIT_TEST_REQUESTS);
    return KJIT_OK;
}

// A test with a shape is a launch itself.
static kjit_status keep_own_launch(struct test_run *run) {
    if (!run->replay || is_one_thread(&run->shape)) return KJIT_OK;
    const char **before = (const char **)kjit_new(&run->arena, run->regions.count + 1, sizeof *before);
    for (size_t i = 0; i < run->regions.count; i++) before[i] = run->regions.items[i].initial;
    return kjit_replay_add(run->replay, (struct test_launch){.kernel = run->test, .shape = run->shape},
                           run->regions.items, run->regions.count, before, NULL);
}

static kjit_status run_for_each_request(struct test_run *run) {
    for (;;) {
        TRY(run_from_the_start(run));
        if (run->channel.__answers_used != run->answer_count)
            return FAIL(KJIT_ERROR_ARGUMENT, "the test took another path when it was run again; it must not "
                                             "depend on the clock or on malloc");
        if (run->channel.__request == KJIT_TEST_NONE) return keep_own_launch(run);
        kjit_status status = check_request(run);
        if (status != KJIT_OK) return kjit_test_fail_at(run->image, &run->channel.__site, status);
        TRY(kjit_test_serve(run, &run->answers[run->answer_count++]));
        // A kernel may hold expectations too.
        TRY(collect(run));
    }
}

// Has the test start from the variables as they are now. `*any` is whether it has changed one.
static kjit_status keep_variables(struct test_run *run, bool *any) {
    size_t count = 0;
    for (*any = false; count < run->regions.count && run->regions.items[count].name; count++) {
        struct test_memory *variable = &run->regions.items[count];
        const char *before = variable->initial;
        TRY(kjit_test_download(run, &run->arena, *variable, &variable->initial));
        *any = *any || memcmp(before, variable->initial, variable->size) != 0;
    }
    run->regions.count = count;
    run->answer_count = 0;
    return KJIT_OK;
}

// A kernel that leaves a variable changed may be right only once. These launches are not timed.
static kjit_status run_on_used_module(struct test_run *run) {
    struct replay *replay = run->replay;
    size_t timed = replay->steps.count;
    bool has_changed;
    TRY(keep_variables(run, &has_changed));
    kjit_status status = has_changed ? run_for_each_request(run) : KJIT_OK;
    replay->steps.count = timed;
    if (status == KJIT_OK) return KJIT_OK;
    return FAIL(status,
                "on a later launch, with the variables as the test left them: %s\n"
                "If the host resets them before each launch, have the test do so too",
                kjit_last_error());
}

static kjit_status execute(struct test_run *run, const char *symbol) {
    TRY(kjit_module_load(run->device, run->image, &run->module));
    TRY(kjit_module_kernel(run->module, symbol, &run->test));
    TRY(kjit_launch_kernel(run->test, KJIT_CONFIG(.threads = {1})));
    TRY(collect(run));
    TRY(kjit_test_read_shape(run->channel.__shape, &run->shape));
    TRY(add_variables(run));
    void *address;
    TRY(kjit_global_address(run->module, CHANNEL, &address, NULL));
    run->channel_address = address;
    if (!run->replay && is_one_thread(&run->shape)) {
        TRY(kjit_test_run_waiting(run));
        if (run->channel.__request == KJIT_TEST_NONE) return KJIT_OK;
    }
    TRY(run_for_each_request(run));
    return run->replay && run->replay->checks_later_launch ? run_on_used_module(run) : KJIT_OK;
}

kjit_status kjit_test_execute(kjit_device *device, const kjit_image *image, const char *symbol,
                              struct replay *replay) {
    struct test_run run = {.image = image, .device = device, .replay = replay};
    kjit_status status = execute(&run, symbol);
    if (replay) APPEND(&replay->arena, &replay->modules, run.module);
    // After a fault the whole process is given up, and the message must not be lost to another.
    if (!replay && status != KJIT_ERROR_CONTEXT_LOST) {
        kjit_module_unload(run.module);
        kjit_status freed = kjit_free_all(run.device);
        if (freed != KJIT_OK) status = freed;
    }
    kjit_arena_free(&run.arena);
    return status;
}
