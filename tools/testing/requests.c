// A test that is run again for each request must find memory as each launch left it, so there the answer to a
// launch holds a copy of what changed. A test that waits needs none of that.
#include "testing/requests.h"

#include "base/base.h"
#include "frame/memory.h"

#include <string.h>

kjit_status kjit_test_copy(struct test_run *run, void *to, const void *from, size_t size) {
    TRY(kjit_copy_async(run->device, (char *)to, (const char *)from, size, run->stream));
    return kjit_stream_wait(run->device, run->stream);
}

kjit_status kjit_test_download(struct test_run *run, struct arena *arena, struct test_memory region,
                               const char **out) {
    char *copy = kjit_arena_alloc(arena, region.size, 1);
    if (!(*out = copy)) return FAIL_NO_MEMORY();
    return kjit_test_copy(run, copy, region.address, region.size);
}

kjit_status kjit_test_restore(struct test_run *run, struct test_memory region) {
    if (region.initial) return kjit_test_copy(run, region.address, region.initial, region.size);
    TRY(kjit_zero_async(run->device, region.address, region.size, run->stream));
    return kjit_stream_wait(run->device, run->stream);
}

// A kjit_config would take 0 for "unset". In a dim3 it is a mistake, such as a division that rounded down.
kjit_status kjit_test_read_shape(struct kjit_test_shape shape, kjit_config *out) {
    *out = (kjit_config){.shared_bytes = shape.__shared_bytes};
    for (int i = 0; i < 3; i++) {
        out->grid[i] = shape.__grid[i];
        out->block[i] = shape.__block[i];
        if (!shape.__grid[i] || !shape.__block[i])
            return FAIL(KJIT_ERROR_ARGUMENT, "the %s is 0 in %c, so no thread would run",
                        shape.__grid[i] ? "block" : "grid", "xyz"[i]);
    }
    return KJIT_OK;
}

static void *kept(struct test_run *run, void *memory) {
    if (run->replay) APPEND(&run->replay->arena, &run->replay->memory, memory);
    return memory;
}

// What the emulator's unwritten memory holds: a NaN in every floating type, and no valid address.
static const char *unwritten_bytes(struct arena *arena, size_t size) {
    unsigned char *bytes = kjit_new(arena, size + 1, 1);
    for (size_t i = 0; i < size; i++) bytes[i] = i % 2 ? 0xff : 0xf5;
    return (const char *)bytes;
}

static kjit_status serve_buffer(struct test_run *run, struct kjit_test_answer *answer) {
    struct test_memory region = {0};
    if (__builtin_mul_overflow(run->channel.__count, run->channel.__element_size, &region.size))
        return FAIL(KJIT_ERROR_ARGUMENT, "a buffer cannot have %lld elements", run->channel.__count);
    TRY(kjit_alloc(run->device, &region.address, region.size));
    answer->__address = kept(run, region.address);
    // The emulator follows which bytes have been written, so the host must write none.
    if (run->channel.__is_unwritten && run->waits &&
        kjit_device_describe(run->device)->kind == KJIT_DEVICE_EMULATOR)
        return KJIT_OK;
    if (run->channel.__is_unwritten) region.initial = unwritten_bytes(&run->arena, region.size);
    if (run->waits) return kjit_test_restore(run, region);
    return PUSH(&run->arena, &run->regions, region) ? KJIT_OK : FAIL_NO_MEMORY();
}

static const char *token_name(const struct test_run *run) {
    for (size_t i = 0; i < run->regions.count; i++)
        if (run->regions.items[i].address == run->channel.__kernel) return run->regions.items[i].name;
    return NULL;
}

// A token is called "__token<TYPE, &ns::blur>" or "__token<TYPE, &(void fill<int>(int*))>".
static kjit_status find_kernel(struct test_run *run, struct arena *scratch, const char *token,
                               kjit_kernel **out) {
    const char *open = token ? strchr(token, '<') : NULL;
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

void kjit_test_load_kernels(struct test_run *run) {
    kjit_kernel *kernel;
    for (size_t i = 0; i < run->regions.count; i++) {
        const char *name = run->regions.items[i].name;
        // The launch, if there is one, will say what is wrong.
        if (kjit_starts_with(name, "kjit_testing::__token<"))
            (void)find_kernel(run, &run->arena, name, &kernel);
    }
}

// The test's compile has converted the arguments already.
static kjit_status read_launch(struct test_run *run, struct arena *scratch, struct test_launch *out) {
    const struct kjit_test_channel *channel = &run->channel;
    kjit_arg *args = kjit_new(scratch, KJIT_TEST_ARGUMENTS, sizeof *args);
    size_t count = 0, used = 0;
    for (; count < channel->__argument_count && count < KJIT_TEST_ARGUMENTS;
         used += args[count++].type.size) {
        if (used + channel->__argument_sizes[count] > sizeof channel->__arguments) break;
        args[count] = (kjit_arg){channel->__arguments + used,
                                 {KJIT_KIND_RAW, .size = channel->__argument_sizes[count]}};
    }
    *out = (struct test_launch){.args = args, .arg_count = count};
    TRY(find_kernel(run, scratch, token_name(run), &out->kernel));
    return kjit_test_read_shape(channel->__shape, &out->shape);
}

static kjit_status download_all(struct test_run *run, struct arena *scratch, const char ***out) {
    *out = (const char **)kjit_new(scratch, run->regions.count + 1, sizeof **out);
    for (size_t i = 0; i < run->regions.count; i++)
        TRY(kjit_test_download(run, scratch, run->regions.items[i], &(*out)[i]));
    return KJIT_OK;
}

// A request of the kernel's own would end its thread unserved. It shows by the line that it leaves.
static kjit_status launch_and_wait(struct test_run *run, struct test_launch launch) {
    int line = 0;
    TRY(kjit_test_copy(run, ON_DEVICE(run, __site.__line), &line, sizeof line));
    launch.shape.stream = run->stream;
    TRY(kjit_launch_kernel_args(launch.kernel, &launch.shape, launch.args, launch.arg_count));
    TRY(kjit_stream_wait(run->device, run->stream));
    TRY(kjit_test_copy(run, &line, ON_DEVICE(run, __site.__line), sizeof line));
    if (!line) return KJIT_OK;
    return FAIL(KJIT_ERROR_ARGUMENT, "the kernel uses KJIT_BUFFER or KJIT_LAUNCH, which only a test can");
}

static kjit_status serve_launch(struct test_run *run, struct arena *scratch,
                                struct kjit_test_answer *answer) {
    const struct test_memory *regions = run->regions.items;
    struct kjit_test_patch *patches = kjit_new(scratch, run->regions.count + 1, sizeof *patches), *uploaded;
    const char **before, **after;
    struct test_launch launch;
    TRY(read_launch(run, scratch, &launch));
    if (run->waits) return launch_and_wait(run, launch);
    TRY(download_all(run, scratch, &before));
    TRY(launch_and_wait(run, launch));
    TRY(download_all(run, scratch, &after));
    for (size_t i = 0; i < run->regions.count; i++) {
        char *copy;
        if (memcmp(before[i], after[i], regions[i].size) == 0) continue;
        TRY(kjit_upload(run->device, &copy, regions[i].address, regions[i].size));
        patches[answer->__patch_count++] =
            (struct kjit_test_patch){regions[i].address, kept(run, copy), regions[i].size};
    }
    TRY(kjit_upload(run->device, &uploaded, patches, answer->__patch_count));
    answer->__address = kept(run, uploaded);
    return run->replay ? kjit_replay_add(run->replay, launch, regions, run->regions.count, before, after)
                       : KJIT_OK;
}

kjit_status kjit_test_serve(struct test_run *run, struct kjit_test_answer *answer) {
    struct arena scratch = {0};
    *answer = (struct kjit_test_answer){0};
    answer->__request = run->channel.__request;
    kjit_status status = answer->__request == KJIT_TEST_WANTS_BUFFER ? serve_buffer(run, answer)
                                                                     : serve_launch(run, &scratch, answer);
    kjit_arena_free(&scratch);
    return status == KJIT_OK ? status : kjit_test_fail_at(run->image, &run->channel.__site, status);
}
