// Equal snapshots are kept once, on the device. Each step notes which memory its launch changes, which tells
// the next what to put back.
#include "testing/replay.h"

#include "frame/memory.h"

#include <fnmatch.h>

// What a region held at some time.
struct memory_snapshot {
    char *address, *copy;
    size_t size;
    struct digest digest;
    bool is_in_place;
};

struct replay_step {
    struct test_launch launch;
    struct memory_snapshot **before;
    bool *changes;
    size_t count;
    double seconds;
};

static bool is_wanted(const char *const *patterns, const char *name) {
    for (const char *const *pattern = patterns; *pattern; pattern++) {
        size_t length = strlen(*pattern);
        if (fnmatch(*pattern, name, 0) == 0 ||
            (strncmp(name, *pattern, length) == 0 && (!name[length] || name[length] == '<')))
            return true;
    }
    return !*patterns;
}

static kjit_status find_or_take(struct replay *replay, struct test_memory region, const char *contents,
                                struct memory_snapshot **out) {
    struct digest digest = kjit_digest(contents, region.size);
    for (size_t i = 0; i < replay->snapshots.count; i++) {
        *out = replay->snapshots.items[i];
        if ((*out)->address == region.address && kjit_digest_equal((*out)->digest, digest)) return KJIT_OK;
    }
    *out = kjit_new(&replay->arena, 1, sizeof **out);
    **out = (struct memory_snapshot){region.address, .size = region.size, .digest = digest};
    TRY(kjit_upload(replay->device, &(*out)->copy, contents, region.size));
    APPEND(&replay->arena, &replay->memory, (*out)->copy);
    APPEND(&replay->arena, &replay->snapshots, *out);
    return KJIT_OK;
}

kjit_status kjit_replay_add(struct replay *replay, struct test_launch launch,
                            const struct test_memory *regions, size_t count, const char *const *before,
                            const char *const *after) {
    const kjit_kernel_attributes *attributes;
    struct arena *arena = &replay->arena;
    TRY(kjit_kernel_describe(launch.kernel, &attributes));
    if (!is_wanted(replay->kernels, attributes->info->name)) return KJIT_OK;
    struct replay_step *step = kjit_new(arena, 1, sizeof *step);
    kjit_arg *args = kjit_new(arena, launch.arg_count + 1, sizeof *args);
    for (size_t i = 0; i < launch.arg_count; i++) {
        args[i] = launch.args[i];
        args[i].value = kjit_arena_copy(arena, args[i].value, args[i].type.size);
        kjit_need_memory(args[i].value);
    }
    launch.args = args;
    *step = (struct replay_step){launch,
                                 (struct memory_snapshot **)kjit_new(arena, count + 1, sizeof *step->before),
                                 kjit_new(arena, count + 1, sizeof(bool)), .count = count};
    for (size_t i = 0; i < count; i++) {
        TRY(find_or_take(replay, regions[i], before[i], &step->before[i]));
        step->changes[i] = !after || memcmp(before[i], after[i], regions[i].size) != 0;
    }
    APPEND(arena, &replay->steps, step);
    return KJIT_OK;
}

static void note_change(struct replay *replay, const char *address) {
    for (size_t i = 0; i < replay->snapshots.count; i++)
        if (replay->snapshots.items[i]->address == address) replay->snapshots.items[i]->is_in_place = false;
}

static kjit_status queue(void *argument) {
    const struct test_launch *launch = argument;
    return kjit_launch_kernel_args(launch->kernel, &launch->shape, launch->args, launch->arg_count);
}

kjit_status kjit_replay_time(struct replay *replay, struct stopwatch *watch, double *seconds) {
    *seconds = 0;
    for (size_t i = 0; i < replay->steps.count; i++) {
        struct replay_step *step = replay->steps.items[i];
        for (size_t j = 0; j < step->count; j++) {
            struct memory_snapshot *it = step->before[j];
            if (!it->is_in_place) TRY(kjit_copy_async(replay->device, it->address, it->copy, it->size, NULL));
            note_change(replay, it->address);
            it->is_in_place = !step->changes[j];
        }
        TRY(kjit_stopwatch_time(watch, queue, &step->launch, &step->seconds));
        *seconds += step->seconds;
    }
    return KJIT_OK;
}

struct footprint kjit_replay_footprint(const struct replay *replay) {
    const struct replay_step *longest = NULL;
    const kjit_kernel_attributes *attributes;
    for (size_t i = 0; i < replay->steps.count; i++)
        if (!longest || replay->steps.items[i]->seconds > longest->seconds) longest = replay->steps.items[i];
    if (!longest || kjit_kernel_describe(longest->launch.kernel, &attributes) != KJIT_OK)
        return (struct footprint){0};
    const kjit_config *shape = &longest->launch.shape;
    int threads = (int)(shape->block[0] * shape->block[1] * shape->block[2]), blocks = 0;
    (void)kjit_kernel_occupancy(longest->launch.kernel, threads, shape->shared_bytes, &blocks);
    int resident = blocks * ((threads + 31) / 32 * 32),
        most = kjit_device_describe(replay->device)->multiprocessor_threads;
    return (struct footprint){(uint32_t)attributes->registers, (uint32_t)attributes->local_bytes,
                              (uint32_t)((100 * resident + most / 2) / most)};
}

kjit_status kjit_replay_free(struct replay *replay) {
    kjit_status status = KJIT_OK;
    for (size_t i = 0; i < replay->modules.count; i++) kjit_module_unload(replay->modules.items[i]);
    for (size_t i = 0; i < replay->memory.count && status == KJIT_OK; i++)
        status = kjit_free(replay->device, &replay->memory.items[i]);
    kjit_arena_free(&replay->arena);
    return status;
}
