// Opens and closes devices, and keeps the list of what each owns.
#include "device/device.h"

#include "base/log.h"
#include "base/settings.h"
#include "device/idle.h"
#include "device/layer.h"

#include <limits.h>
#include <string.h>

enum { MOST_STACK_BYTES = 512 << 10 };

kjit_status kjit_device_parse(const char *label, const char *text, kjit_device_desc *desc) {
    char *end;
    long ordinal = strtol(text, &end, 10);
    desc->kind = strcmp(text, "emulator") == 0 ? KJIT_DEVICE_EMULATOR
                 : strcmp(text, "auto") == 0   ? KJIT_DEVICE_AUTO
                                               : KJIT_DEVICE_GPU;
    if (desc->kind != KJIT_DEVICE_GPU) return KJIT_OK;
    if (*text < '0' || *text > '9' || *end || ordinal > INT_MAX)
        return FAIL(KJIT_ERROR_ARGUMENT, "%s is \"%s\"; it must be a GPU's number, emulator or auto", label,
                    text);
    desc->ordinal = (int)ordinal;
    return KJIT_OK;
}

static kjit_status settle(kjit_device_desc *desc) {
    kjit_log_level level;
    TRY(kjit_log_resolve(desc->log, &level));
    if ((unsigned)desc->kind > KJIT_DEVICE_AUTO)
        return FAIL(KJIT_ERROR_ARGUMENT, ".kind is %d, which is no kjit_device_kind", (int)desc->kind);
    if (desc->reserved) return FAIL(KJIT_ERROR_ARGUMENT, ".reserved must be zero");
    if (desc->stack_bytes > MOST_STACK_BYTES)
        return FAIL(KJIT_ERROR_ARGUMENT, ".stack_bytes is %zu, over the %d that a thread can have",
                    desc->stack_bytes, MOST_STACK_BYTES);
    bool names_gpu = desc->ordinal || desc->context;
    if (desc->kind == KJIT_DEVICE_EMULATOR && names_gpu)
        return FAIL(KJIT_ERROR_ARGUMENT, "the emulator takes no .ordinal or .context");
    if (desc->kind != KJIT_DEVICE_DEFAULT) return KJIT_OK;
    const char *named = kjit_env("KJIT_DEVICE");
    if (named && !names_gpu) return kjit_device_parse("KJIT_DEVICE", named, desc);
    desc->kind = KJIT_DEVICE_GPU;
    return KJIT_OK;
}

static kjit_status open_backend(kjit_device_desc *desc, struct opened_backend *out) {
    if (desc->kind == KJIT_DEVICE_EMULATOR) return kjit_emulator_open(desc, out);
    // Only the lack of any GPU leads to the emulator. A busy one, or a broken driver, is the user's to hear
    // about.
    if (desc->kind == KJIT_DEVICE_GPU || desc->context || !kjit_cuda_is_absent())
        return kjit_cuda_open(desc, out);
    kjit_log(desc->log, KJIT_LOG_WARNING,
             "found no GPU, so kernels run on the emulator; `kjit info` says why");
    desc->ordinal = 0;
    return kjit_emulator_open(desc, out);
}

kjit_status kjit_device_open_sized(const kjit_device_desc *desc, size_t desc_size, kjit_device **out) {
    REQUIRE(out);
    *out = NULL;
    kjit_device_desc settled;
    TRY(kjit_copy_options("kjit_device_desc", &settled, sizeof settled, desc, desc_size));
    TRY(settle(&settled));
    bool checks_bounds, profiles;
    TRY(kjit_settle_switch(".check_bounds", settled.check_bounds, "KJIT_CHECK_BOUNDS", &checks_bounds));
    TRY(kjit_settle_switch(".profile", settled.profile, "KJIT_PROFILE", &profiles));
    struct opened_backend opened = {0};
    TRY(open_backend(&settled, &opened));
    kjit_device *device = malloc(sizeof *device);
    if (!device) {
        opened.backend->close(opened.self);
        return FAIL_NO_MEMORY();
    }
    *device = (kjit_device){.backend = opened.backend,
                            .self = opened.self,
                            .context = opened.context,
                            .info = opened.info,
                            .log = settled.log,
                            .lock = PTHREAD_MUTEX_INITIALIZER,
                            .idle_lock = PTHREAD_MUTEX_INITIALIZER,
                            .suspects = {PTHREAD_MUTEX_INITIALIZER, .round = 1}};
    // The profile is on top, so that it counts none of the checker's own copies.
    kjit_status status = checks_bounds ? kjit_bounds_attach(device) : KJIT_OK;
    if (status == KJIT_OK && profiles) status = kjit_profile_attach(device, settled.profile == KJIT_DEFAULT);
    if (status != KJIT_OK) {
        device->backend->close(device->self);
        free(device);
        return status;
    }
    *out = device;
    return KJIT_OK;
}

kjit_status kjit_device_passed(kjit_device *device, kjit_status status) {
    if (status != KJIT_ERROR_CONTEXT_LOST) return status;
    // The emulator says which kernel it was.
    if (device->context) kjit_suspects_name(&device->suspects, device->checks_bounds);
    device->fault_reported = true;
    return status;
}

kjit_status kjit_device_waited(kjit_device *device, kjit_status status) {
    if (device->backend->review) status = device->backend->review(device->self, status);
    return kjit_device_passed(device, status);
}

void kjit_device_own(kjit_device *device, struct resource *resource, void (*release)(struct resource *)) {
    pthread_mutex_lock(&device->lock);
    *resource = (struct resource){.older = device->resources, .release = release};
    if (resource->older) resource->older->newer = resource;
    device->resources = resource;
    pthread_mutex_unlock(&device->lock);
}

static void unlink_resource(kjit_device *device, struct resource *resource) {
    if (resource->older) resource->older->newer = resource->newer;
    *(resource->newer ? &resource->newer->older : &device->resources) = resource->older;
}

void kjit_device_disown(kjit_device *device, struct resource *resource) {
    pthread_mutex_lock(&device->lock);
    unlink_resource(device, resource);
    pthread_mutex_unlock(&device->lock);
}

void kjit_device_release(kjit_device *device, struct resource *resource) {
    kjit_device_disown(device, resource);
    CLEAN_UP(resource->release(resource));
}

void kjit_device_release_each(kjit_device *device,
                              bool (*chosen)(const struct resource *, const void *context),
                              const void *context) {
    struct resource *taken = NULL;
    pthread_mutex_lock(&device->lock);
    for (struct resource *resource = device->resources, *older; resource; resource = older) {
        older = resource->older;
        if (!chosen(resource, context)) continue;
        unlink_resource(device, resource);
        resource->older = taken;
        taken = resource;
    }
    pthread_mutex_unlock(&device->lock);
    for (struct resource *next; taken; taken = next) {
        next = taken->older;
        CLEAN_UP(taken->release(taken));
    }
}

static void drop_recordings(kjit_device *device) {
    for (kjit_stream *stream; (stream = kjit_recording_origin(device));) kjit_recording_drop(stream);
}

static void release_all(kjit_device *device) {
    // One at a time, since releasing one may release another.
    while (device->resources) kjit_device_release(device, device->resources);
    kjit_release_deferred(device, true);
}

kjit_status kjit_device_reset(kjit_device *device) {
    REQUIRE(device);
    drop_recordings(device);
    TRY(kjit_device_not_recording(device, "reset the device"));
    kjit_status status = kjit_synchronize(device);
    release_all(device);
    if (device->backend->trim) device->backend->trim(device->self);
    return status;
}

void kjit_device_close(kjit_device *device) {
    if (!device) return;
    drop_recordings(device);
    // A fault that no call has reported would otherwise pass in silence.
    bool was_reported = device->fault_reported;
    if (kjit_device_waited(device, device->backend->synchronize(device->self)) != KJIT_OK && !was_reported)
        kjit_log(device->log, KJIT_LOG_WARNING, "closing %s: %s", device->info.name, kjit_last_error());
    release_all(device);
    device->backend->close(device->self);
    pthread_mutex_destroy(&device->lock);
    pthread_mutex_destroy(&device->idle_lock);
    free(device);
}

const kjit_device_info *kjit_device_describe(const kjit_device *device) {
    return device ? &device->info : NULL;
}

void *kjit_device_native(const kjit_device *device) {
    return device ? device->context : NULL;
}

kjit_status kjit_synchronize(kjit_device *device) {
    REQUIRE(device);
    TRY(kjit_device_not_recording(device, "wait for the device"));
    uint64_t mark = kjit_suspects_mark(&device->suspects);
    kjit_device_drain(device);
    kjit_release_deferred(device, false);
    kjit_status status = device->backend->synchronize(device->self);
    if (status == KJIT_OK) kjit_suspects_clear(&device->suspects, mark);
    TRY(kjit_device_waited(device, status));
    kjit_idle_run(device);
    return KJIT_OK;
}

const kjit_line_profile *kjit_emulator_profile(kjit_device *device, size_t index) {
    return device && device->backend->profile ? device->backend->profile(device->self, index) : NULL;
}
