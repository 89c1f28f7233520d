// The host's half of the exchange that test_channel.h describes.
#include "testing/execute.h"

#include "compile/signatures/names.h"
#include "testing/failures.h"

#include <string.h>

static const char CHANNEL[] = "kjit_testing::channel<void>";

// A buffer or a variable: memory that each run of the test must find as the first did.
struct region {
    char *address;
    size_t size;
    const char *initial; // NULL for zeros.
    const char *name;    // NULL for a buffer.
};

struct run {
    struct arena arena;
    const kjit_image *image;
    kjit_device *device;
    kjit_module *module;
    kjit_kernel *test;
    kjit_config shape;
    VECTOR(struct region) regions;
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

static kjit_status download(struct run *run, struct arena *arena, struct region region, const char **out) {
    char *copy = kjit_arena_alloc(arena, region.size, 1);
    if (!(*out = copy)) return FAIL_NO_MEMORY();
    return kjit_copy(run->device, copy, region.address, region.size);
}

static kjit_status add_variables(struct run *run) {
    const kjit_global_info *global;
    for (size_t i = 0; (global = kjit_image_global(run->image, i)); i++) {
        if (strcmp(global->name, CHANNEL) == 0 || global->address_type.flags & KJIT_TYPE_CONST) continue;
        void *address;
        TRY(kjit_global_address(run->module, global->symbol, &address, NULL));
        struct region region = {address, global->size, NULL, global->name};
        TRY(download(run, &run->arena, region, &region.initial));
        if (!PUSH(&run->arena, &run->regions, region)) return FAIL_NO_MEMORY();
    }
    return KJIT_OK;
}

// Waits for a launch, and fails if an expectation in it did.
static kjit_status collect(struct run *run) {
    TRY(kjit_global_read(run->module, CHANNEL, &run->channel, 1));
    return kjit_test_failures(&run->channel);
}

static kjit_status run_from_the_start(struct run *run) {
    for (size_t i = 0; i < run->regions.count; i++) {
        struct region region = run->regions.items[i];
        TRY(region.initial ? kjit_copy(run->device, region.address, region.initial, region.size)
                           : kjit_zero(run->device, region.address, region.size));
    }
    run->channel = (struct kjit_test_channel){.running = true, .answer_count = run->answer_count};
    memcpy(run->channel.answers, run->answers, sizeof run->answers);
    TRY(kjit_global_write(run->module, CHANNEL, &run->channel, 1));
    TRY(kjit_launch_kernel(run->test, &run->shape));
    return collect(run);
}

static kjit_status serve_buffer(struct run *run, struct kjit_test_answer *answer) {
    size_t size;
    char *address;
    if (__builtin_mul_overflow(run->channel.count, run->channel.element_size, &size))
        return FAIL(KJIT_ERROR_ARGUMENT, "a buffer cannot have %lld elements", run->channel.count);
    TRY(kjit_alloc(run->device, &address, size));
    answer->address = address;
    return PUSH(&run->arena, &run->regions, (struct region){address, size, NULL, NULL}) ? KJIT_OK
                                                                                        : FAIL_NO_MEMORY();
}

static const char *token_name(const struct run *run) {
    for (size_t i = 0; i < run->regions.count; i++)
        if (run->regions.items[i].address == run->channel.kernel) return run->regions.items[i].name;
    return NULL;
}

// A token is called "token<TYPE, &ns::blur>" or "token<TYPE, &(void fill<int>(int*))>".
static kjit_status find_kernel(struct run *run, struct arena *scratch, kjit_kernel **out) {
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
static kjit_status launch(struct run *run, kjit_kernel *kernel) {
    const struct kjit_test_channel *channel = &run->channel;
    kjit_arg args[KJIT_TEST_ARGUMENTS];
    size_t count = 0, used = 0;
    for (; count < channel->argument_count && count < KJIT_TEST_ARGUMENTS; used += args[count++].type.size) {
        if (used + channel->argument_sizes[count] > sizeof channel->arguments) break;
        args[count] =
            (kjit_arg){channel->arguments + used, {KJIT_KIND_RAW, .size = channel->argument_sizes[count]}};
    }
    kjit_config shape;
    TRY(read_shape(channel->shape, &shape));
    TRY(kjit_launch_kernel_args(kernel, &shape, args, count));
    return kjit_synchronize(run->device);
}

// The answer to a launch is a copy of each region that it changed.
static kjit_status serve_launch(struct run *run, struct arena *scratch, struct kjit_test_answer *answer) {
    kjit_kernel *kernel;
    TRY(find_kernel(run, scratch, &kernel));
    const struct region *regions = run->regions.items;
    const char **before = kjit_arena_alloc(scratch, run->regions.count, sizeof *before);
    struct kjit_test_patch *patches = kjit_arena_alloc(scratch, run->regions.count, sizeof *patches),
                           *uploaded;
    if (!before || !patches) return FAIL_NO_MEMORY();
    for (size_t i = 0; i < run->regions.count; i++) TRY(download(run, scratch, regions[i], &before[i]));
    TRY(launch(run, kernel));
    for (size_t i = 0; i < run->regions.count; i++) {
        const char *after;
        char *copy;
        TRY(download(run, scratch, regions[i], &after));
        if (memcmp(before[i], after, regions[i].size) == 0) continue;
        TRY(kjit_upload(run->device, &copy, after, regions[i].size));
        patches[answer->patch_count++] = (struct kjit_test_patch){regions[i].address, copy, regions[i].size};
    }
    TRY(kjit_upload(run->device, &uploaded, patches, answer->patch_count));
    answer->address = uploaded;
    return KJIT_OK;
}

static bool is_one_thread(const kjit_config *shape) {
    for (int i = 0; i < 3; i++)
        if (shape->grid[i] != 1 || shape->block[i] != 1) return false;
    return true;
}

static kjit_status serve(struct run *run) {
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

static kjit_status execute(struct run *run, const char *symbol) {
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
        if (run->channel.request == KJIT_TEST_NONE) return KJIT_OK;
        kjit_status status = serve(run);
        if (status != KJIT_OK) return kjit_test_fail_at(&run->channel.site, status, kjit_last_error());
        // A kernel may hold expectations too.
        TRY(collect(run));
    }
}

kjit_status kjit_test_execute(kjit_device *device, const kjit_image *image, const char *symbol) {
    struct run run = {.image = image, .device = device};
    kjit_status status = execute(&run, symbol);
    // After a fault the whole process is given up, and the message must not be lost to another.
    if (status != KJIT_ERROR_CONTEXT_LOST) {
        kjit_module_unload(run.module);
        kjit_status freed = kjit_free_all(run.device);
        if (freed != KJIT_OK) status = freed;
    }
    kjit_arena_free(&run.arena);
    return status;
}
