// The host's half of the exchange that test_channel.h describes.
#include "testing/execute.h"

#include "base/base.h"
#include "frame/memory.h"

#include <string.h>

static const char CHANNEL[] = "kjit_testing::channel<void>";

struct test_run {
    struct arena arena;
    const kjit_image *image;
    kjit_device *device;
    kjit_module *module;
    struct replay *replay; // May be NULL.
    kjit_kernel *test;
    kjit_config shape;
    VECTOR(struct test_memory) regions;
    struct kjit_test_answer answers[KJIT_TEST_REQUESTS];
    unsigned answer_count;
    struct kjit_test_channel channel;
};

// A kjit_config would take 0 for "unset". In a dim3 it is a mistake, such as a division that rounded down.
static kjit_status read_shape(struct kjit_test_shape shape, kjit_config *out) {
    *out = (kjit_config){.shared_bytes = shape.shared_bytes};
    for (int i = 0; i < 3; i++) {
        out->grid[i] = shape.grid[i];
        out->block[i] = shape.block[i];
        if (!shape.grid[i] || !shape.block[i])
            return FAIL(KJIT_ERROR_ARGUMENT, "the %s is 0 in %c, so no thread would run",
                        shape.grid[i] ? "block" : "grid", "xyz"[i]);
    }
    return KJIT_OK;
}

static kjit_status download(struct test_run *run, struct arena *arena, struct test_memory region,
                            const char **out) {
    char *copy = kjit_arena_alloc(arena, region.size, 1);
    if (!(*out = copy)) return FAIL_NO_MEMORY();
    return kjit_copy(run->device, copy, region.address, region.size);
}

static kjit_status add_variables(struct test_run *run) {
    const kjit_global_info *global;
    for (size_t i = 0; (global = kjit_image_global(run->image, i)); i++) {
        if (strcmp(global->name, CHANNEL) == 0 || global->address_type.flags & KJIT_TYPE_CONST) continue;
        void *address;
        TRY(kjit_global_address(run->module, global->symbol, &address, NULL));
        struct test_memory region = {address, global->size, NULL, global->name};
        TRY(download(run, &run->arena, region, &region.initial));
        if (!PUSH(&run->arena, &run->regions, region)) return FAIL_NO_MEMORY();
    }
    return KJIT_OK;
}

// Waits for a launch, and fails if an expectation in it did.
static kjit_status collect(struct test_run *run) {
    TRY(kjit_global_read(run->module, CHANNEL, &run->channel, 1));
    if (run->replay) run->replay->has_expected |= run->channel.has_expected;
    return kjit_test_failures(&run->channel);
}

static kjit_status run_from_the_start(struct test_run *run) {
    for (size_t i = 0; i < run->regions.count; i++) {
        struct test_memory region = run->regions.items[i];
        TRY(region.initial ? kjit_copy(run->device, region.address, region.initial, region.size)
                           : kjit_zero(run->device, region.address, region.size));
    }
    run->channel = (struct kjit_test_channel){.running = true, .answer_count = run->answer_count};
    memcpy(run->channel.answers, run->answers, sizeof run->answers);
    TRY(kjit_global_write(run->module, CHANNEL, &run->channel, 1));
    TRY(kjit_launch_kernel(run->test, &run->shape));
    return collect(run);
}

static void *kept(struct test_run *run, void *memory) {
    if (run->replay) APPEND(&run->replay->arena, &run->replay->memory, memory);
    return memory;
}

static kjit_status serve_buffer(struct test_run *run, struct kjit_test_answer *answer) {
    size_t size;
    char *address;
    if (__builtin_mul_overflow(run->channel.count, run->channel.element_size, &size))
        return FAIL(KJIT_ERROR_ARGUMENT, "a buffer cannot have %lld elements", run->channel.count);
    TRY(kjit_alloc(run->device, &address, size));
    answer->address = kept(run, address);
    return PUSH(&run->arena, &run->regions, (struct test_memory){address, size, NULL, NULL})
               ? KJIT_OK
               : FAIL_NO_MEMORY();
}

static const char *token_name(const struct test_run *run) {
    for (size_t i = 0; i < run->regions.count; i++)
        if (run->regions.items[i].address == run->channel.kernel) return run->regions.items[i].name;
    return NULL;
}

// A token is called "token<TYPE, &ns::blur>" or "token<TYPE, &(void fill<int>(int*))>".
static kjit_status find_kernel(struct test_run *run, struct arena *scratch, kjit_kernel **out) {
    const char *token = token_name(run), *open = token ? strchr(token, '<') : NULL;
    string_vector arguments = {0};
    if (open) TRY(kjit_list_split(scratch, (struct bytes){open + 1, strlen(open + 1) - 1}, &arguments));
    if (arguments.count != 2) return FAIL(KJIT_ERROR_UNSUPPORTED, "the kernel's full name is too long");
    const char *text = arguments.items[1] + 1;
    if (*text == '(') {
        struct bytes name, params;
        if (!(text = kjit_arena_copy(scratch, text + 1, strlen(text) - 2))) return FAIL_NO_MEMORY();
        kjit_function_split(text, &name, &params);
        if (!(text = kjit_arena_copy(scratch, name.data, name.size))) return FAIL_NO_MEMORY();
    }
    return kjit_module_kernel(run->module, text, out);
}

// The test's compile has converted the arguments already.
static kjit_status read_launch(struct test_run *run, struct arena *scratch, struct test_launch *out) {
    const struct kjit_test_channel *channel = &run->channel;
    kjit_arg *args = kjit_new(scratch, KJIT_TEST_ARGUMENTS, sizeof *args);
    size_t count = 0, used = 0;
    for (; count < channel->argument_count && count < KJIT_TEST_ARGUMENTS; used += args[count++].type.size) {
        if (used + channel->argument_sizes[count] > sizeof channel->arguments) break;
        args[count] =
            (kjit_arg){channel->arguments + used, {KJIT_KIND_RAW, .size = channel->argument_sizes[count]}};
    }
    *out = (struct test_launch){.args = args, .arg_count = count};
    TRY(find_kernel(run, scratch, &out->kernel));
    return read_shape(channel->shape, &out->shape);
}

static kjit_status download_all(struct test_run *run, struct arena *scratch, const char ***out) {
    *out = (const char **)kjit_new(scratch, run->regions.count + 1, sizeof **out);
    for (size_t i = 0; i < run->regions.count; i++)
        TRY(download(run, scratch, run->regions.items[i], &(*out)[i]));
    return KJIT_OK;
}

// The answer to a launch is a copy of each region that it changed.
static kjit_status serve_launch(struct test_run *run, struct arena *scratch,
                                struct kjit_test_answer *answer) {
    const struct test_memory *regions = run->regions.items;
    struct kjit_test_patch *patches = kjit_new(scratch, run->regions.count + 1, sizeof *patches), *uploaded;
    const char **before, **after;
    struct test_launch launch;
    TRY(read_launch(run, scratch, &launch));
    TRY(download_all(run, scratch, &before));
    TRY(kjit_launch_kernel_args(launch.kernel, &launch.shape, launch.args, launch.arg_count));
    TRY(kjit_synchronize(run->device));
    TRY(download_all(run, scratch, &after));
    for (size_t i = 0; i < run->regions.count; i++) {
        char *copy;
        if (memcmp(before[i], after[i], regions[i].size) == 0) continue;
        TRY(kjit_upload(run->device, &copy, regions[i].address, regions[i].size));
        patches[answer->patch_count++] =
            (struct kjit_test_patch){regions[i].address, kept(run, copy), regions[i].size};
    }
    TRY(kjit_upload(run->device, &uploaded, patches, answer->patch_count));
    answer->address = kept(run, uploaded);
    return run->replay ? kjit_replay_add(run->replay, launch, regions, run->regions.count, before, after)
                       : KJIT_OK;
}

static bool is_one_thread(const kjit_config *shape) {
    for (int i = 0; i < 3; i++)
        if (shape->grid[i] != 1 || shape->block[i] != 1) return false;
    return true;
}

static kjit_status serve(struct test_run *run) {
    if (!is_one_thread(&run->shape))
        return FAIL(KJIT_ERROR_ARGUMENT,
                    "KJIT_BUFFER and KJIT_LAUNCH need a test of one thread: KJIT_TEST(name), with no shape");
    if (run->answer_count == KJIT_TEST_REQUESTS)
        return FAIL(KJIT_ERROR_RESOURCES, "the test is over the limit of %d buffers and launches",
                    KJIT_TEST_REQUESTS);
    struct kjit_test_answer *answer = &run->answers[run->answer_count++];
    answer->request = run->channel.request;
    if (answer->request == KJIT_TEST_WANTS_BUFFER) return serve_buffer(run, answer);
    struct arena scratch = {0};
    kjit_status status = serve_launch(run, &scratch, answer);
    kjit_arena_free(&scratch);
    return status;
}

// A test with a shape is a launch itself.
static kjit_status keep_own_launch(struct test_run *run) {
    if (!run->replay || is_one_thread(&run->shape)) return KJIT_OK;
    const char **before = (const char **)kjit_new(&run->arena, run->regions.count + 1, sizeof *before);
    for (size_t i = 0; i < run->regions.count; i++) before[i] = run->regions.items[i].initial;
    return kjit_replay_add(run->replay, (struct test_launch){.kernel = run->test, .shape = run->shape},
                           run->regions.items, run->regions.count, before, NULL);
}

static kjit_status execute(struct test_run *run, const char *symbol) {
    TRY(kjit_module_load(run->device, run->image, &run->module));
    TRY(kjit_module_kernel(run->module, symbol, &run->test));
    TRY(kjit_launch_kernel(run->test, KJIT_CONFIG(.threads = {1})));
    TRY(collect(run));
    TRY(read_shape(run->channel.shape, &run->shape));
    TRY(add_variables(run));
    for (;;) {
        TRY(run_from_the_start(run));
        if (run->channel.answers_used != run->answer_count)
            return FAIL(KJIT_ERROR_ARGUMENT, "the test took another path when it was run again; it must not "
                                             "depend on the clock or on malloc");
        if (run->channel.request == KJIT_TEST_NONE) return keep_own_launch(run);
        kjit_status status = serve(run);
        if (status != KJIT_OK) return kjit_test_fail_at(&run->channel.site, status, kjit_last_error());
        // A kernel may hold expectations too.
        TRY(collect(run));
    }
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
