// The emulator as a back end: opening it, and its memory.
#include "emulator/emulator.h"

#include "base/settings.h"
#include "emulator/address.h"
#include "emulator/check/shadow.h"
#include "emulator/check/waivers.h"
#include "emulator/objects.h"
#include "emulator/run/profile.h"

#include <errno.h>

// The heap is a GPU's default. The limit on printf keeps a kernel that hangs from filling a disk.
enum { MULTIPROCESSORS = 16, DEFAULT_HEAP_BYTES = 8 << 20, DEFAULT_PRINTF_BYTES = 16 << 20 };

static void close_emulator(void *self) {
    struct emulator *emulator = self;
    kjit_emu_wait_for_all(emulator);
    // A device that was only opened and looked at says nothing about the waivers.
    if (!emulator->has_shown_waivers && emulator->machine.launches)
        kjit_emu_waivers_log(&emulator->machine.waivers, emulator->log);
    kjit_arena_free(&emulator->machine.waivers.arena);
    kjit_arena_free(&emulator->machine.findings.arena);
    kjit_emu_timeline_free(&emulator->timeline);
    kjit_emu_shadow_free(emulator->machine.shadow);
    kjit_emu_profile_free(emulator->machine.profile);
    kjit_emu_free_all(&emulator->machine);
    kjit_buffer_free(&emulator->fault);
    pthread_mutex_destroy(&emulator->lock);
    free(emulator);
}

static kjit_status occupancy(void *self, struct function *function, int threads, size_t shared_bytes,
                             int *blocks) {
    (void)self;
    bool fits = threads <= function->max_block_threads && shared_bytes <= MAX_SHARED_BYTES;
    *blocks = fits ? (int)kjit_emu_occupancy((uint32_t)threads, function->shared_bytes + shared_bytes) : 0;
    return KJIT_OK;
}

static enum region_kind region_kind(enum memory_kind kind) {
    return kind == MEMORY_PINNED ? REGION_PINNED : REGION_DEVICE;
}

// There is no pool: memory that is handed out again would hide a use after free.
static kjit_status allocate(void *self, enum memory_kind kind, size_t size, void *stream, void **out) {
    (void)stream;
    uint64_t address;
    TRY(kjit_emu_check_usable(self));
    TRY(kjit_emu_allocate(self, region_kind(kind), size, (struct bytes){0}, &address));
    *out = (void *)(uintptr_t)address;
    return KJIT_OK;
}

static kjit_status release(void *self, enum memory_kind kind, void *address, void *stream) {
    struct emulator *emulator = self;
    if (kind != MEMORY_POOLED || kjit_emu_queue_free(emulator, address, stream) != KJIT_OK)
        kjit_emu_wait_for_all(emulator);
    pthread_mutex_lock(&emulator->lock); // As on a GPU, this waits for a kernel that is running.
    bool freed = kjit_emu_free(region_kind(kind), (uintptr_t)address);
    pthread_mutex_unlock(&emulator->lock);
    return freed ? KJIT_OK : FAIL(KJIT_ERROR_ARGUMENT, "no allocation starts at %p", address);
}

static kjit_status memory_info(void *self, size_t *free_bytes, size_t *total_bytes) {
    *free_bytes = kjit_emu_free_bytes();
    *total_bytes = MEMORY_BYTES;
    return kjit_emu_check_usable(self);
}

static kjit_status side_stream(void *self, void **stream) {
    (void)self;
    *stream = NULL;
    return KJIT_OK;
}

static kjit_status locate(void *self, const void *address, size_t size, struct location *out) {
    (void)size;
    struct region *region = kjit_emu_hold((uintptr_t)address);
    *out = (struct location){.on_device = kjit_emu_is_device_address((uintptr_t)address)};
    if (!region) return KJIT_OK;
    out->reachable = region->owner == self || region->kind == REGION_PINNED;
    out->start = (const char *)(uintptr_t)region->address;
    out->size = region->size;
    kjit_emu_drop(region);
    return KJIT_OK;
}

static const kjit_line_profile *profile(void *self, size_t index) {
    struct emulator *emulator = self;
    pthread_mutex_lock(&emulator->lock);
    const kjit_line_profile *line = kjit_emu_profile_line(emulator->machine.profile, index);
    pthread_mutex_unlock(&emulator->lock);
    return line;
}

static const struct backend backend = {
    .close = close_emulator,
    .synchronize = kjit_emu_synchronize,
    .load = kjit_emu_load,
    .unload = kjit_emu_unload,
    .function = kjit_emu_function,
    .global = kjit_emu_global,
    .launch = kjit_emu_launch,
    .occupancy = occupancy,
    .alloc = allocate,
    .free = release,
    .memory_info = memory_info,
    .locate = locate,
    .side_stream = side_stream,
    .copy = kjit_emu_queue_copy,
    .zero = kjit_emu_queue_zero,
    .stream_create = kjit_emu_stream_create,
    .stream_destroy = kjit_emu_stream_destroy,
    .stream_wait = kjit_emu_stream_wait,
    .stream_query = kjit_emu_stream_query,
    .stream_after = kjit_emu_stream_after,
    .event_create = kjit_emu_event_create,
    .event_destroy = kjit_emu_event_destroy,
    .event_record = kjit_emu_event_record,
    .event_wait = kjit_emu_event_wait,
    .event_query = kjit_emu_event_query,
    .event_elapsed = kjit_emu_event_elapsed,
    .capture_begin = kjit_emu_capture_begin,
    .capture_fork = kjit_emu_capture_fork,
    .capture_watch = kjit_emu_capture_watch,
    .capture_end = kjit_emu_capture_end,
    .graph_launch = kjit_emu_graph_launch,
    .graph_destroy = kjit_emu_graph_destroy,
    .surface_create = kjit_emu_surface_create,
    .surface_destroy = kjit_emu_surface_destroy,
    .surface_copy = kjit_emu_surface_copy,
    .texture_create = kjit_emu_texture_create,
    .texture_destroy = kjit_emu_texture_destroy,
    .tensor_map_encode = kjit_emu_tensor_map_encode,
    .profile = profile,
};

static kjit_status choose_flags(const kjit_device_desc *desc, uint64_t *flags) {
    static const char *const words[] = {"no-races",    "no-waits", "no-unwritten",
                                        "no-barriers", "strict",   "profile"};
    const char *text = kjit_env("KJIT_EMULATOR_FLAGS");
    *flags = desc->emulator_flags;
    if (*flags >> COUNT_OF(words))
        return FAIL(KJIT_ERROR_ARGUMENT,
                    ".emulator_flags has a flag that kjit " KJIT_VERSION " does not know");
    // Counting changes no check, so it leaves the variable its say.
    for (size_t length, i;
         text && !(desc->emulator_flags & ~(uint64_t)KJIT_EMULATOR_PROFILE) && *(text += strspn(text, ", "));
         text += length) {
        length = strcspn(text, ", ");
        for (i = 0; i < COUNT_OF(words) && !bytes_are((struct bytes){text, length}, words[i]);) i++;
        if (i == COUNT_OF(words))
            return FAIL(KJIT_ERROR_ARGUMENT,
                        "KJIT_EMULATOR_FLAGS has \"%.*s\"; its words are no-races, no-waits, no-unwritten, "
                        "no-barriers, strict and profile",
                        (int)length, text);
        *flags |= (uint64_t)1 << i;
    }
    return KJIT_OK;
}

static kjit_status choose_arch(const kjit_device_desc *desc, struct arch *arch) {
    const char *text = desc->emulator_arch ? desc->emulator_arch : kjit_env("KJIT_EMULATOR_ARCH");
    if (kjit_arch_parse(text ? text : "sm_90", arch) == KJIT_OK && !arch->suffix && !arch->ptx_only)
        return KJIT_OK;
    return FAIL(KJIT_ERROR_ARGUMENT, "%s is \"%s\"; it must be a compute capability such as sm_80",
                desc->emulator_arch ? ".emulator_arch" : "KJIT_EMULATOR_ARCH", text);
}

static kjit_status choose_steps(const kjit_device_desc *desc, uint64_t *steps) {
    const char *text = kjit_env("KJIT_EMULATOR_STEPS");
    *steps = desc->emulator_steps;
    if (*steps || !text) return KJIT_OK;
    errno = 0;
    *steps = strtoull(text, NULL, 10);
    if (*steps && !errno && !text[strspn(text, "0123456789")]) return KJIT_OK;
    return FAIL(KJIT_ERROR_ARGUMENT, "KJIT_EMULATOR_STEPS is \"%s\"; it must be a whole number above 0",
                text);
}

static kjit_status choose_waivers(const kjit_device_desc *desc, struct waivers *waivers) {
    const char *path = desc->emulator_waivers ? desc->emulator_waivers : kjit_env("KJIT_EMULATOR_WAIVERS");
    return path && *path ? kjit_emu_waivers_read(waivers, path) : KJIT_OK;
}

// What one block may have on such a GPU, in KiB.
static size_t shared_limit(struct arch arch) {
    if (arch.major < 8) return arch.major < 7 ? 48 : arch.minor == 5 ? 64 : 96;
    if (arch.major == 8) return arch.minor == 0 || arch.minor == 7 ? 163 : 99;
    return arch.major == 12 ? 99 : MAX_SHARED_BYTES >> 10;
}

kjit_status kjit_emulator_open(const kjit_device_desc *desc, struct opened_backend *out) {
    struct arch arch;
    uint64_t steps, flags;
    TRY(choose_flags(desc, &flags));
    TRY(choose_arch(desc, &arch));
    TRY(choose_steps(desc, &steps));
    struct emulator *emulator = calloc(1, sizeof *emulator);
    if (!emulator) return FAIL_NO_MEMORY();
    emulator->machine = (struct machine){
        steps,
        .multiprocessors = MULTIPROCESSORS,
        .flags = flags,
        .heap_limit = desc->heap_bytes ? desc->heap_bytes : DEFAULT_HEAP_BYTES,
        .stack_limit =
            desc->stack_bytes && desc->stack_bytes < MAX_STACK ? (uint32_t)desc->stack_bytes : MAX_STACK,
        .printf_limit = desc->printf_bytes ? desc->printf_bytes : DEFAULT_PRINTF_BYTES};
    kjit_status status = choose_waivers(desc, &emulator->machine.waivers);
    if (status != KJIT_OK) {
        kjit_arena_free(&emulator->machine.waivers.arena);
        free(emulator);
        return status;
    }
    emulator->arch = arch;
    emulator->log = desc->log;
    emulator->default_slot = kjit_emu_stream_slot();
    pthread_mutex_init(&emulator->lock, NULL);
    *out = (struct opened_backend){.backend = &backend, .self = emulator};
    out->info = (kjit_device_info){
        .kind = KJIT_DEVICE_EMULATOR,
        .name = "kjit emulator",
        .major = arch.major,
        .minor = arch.minor,
        .multiprocessors = MULTIPROCESSORS,
        .warp_size = LANES,
        .max_block_threads = MAX_THREADS,
        .max_block = {MAX_THREADS, MAX_THREADS, 64},
        .max_grid = {INT32_MAX, 65535, 65535},
        .max_shared_bytes = shared_limit(arch) << 10,
        .memory_bytes = MEMORY_BYTES,
        .multiprocessor_threads = 2 * MAX_THREADS,
    };
    kjit_arch_text(arch, out->info.arch);
    return KJIT_OK;
}
