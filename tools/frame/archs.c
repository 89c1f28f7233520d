// A named architecture stands as it is. `native` becomes that of each GPU, or of the device that KJIT_DEVICE
// names.
#include "frame/archs.h"

#include "base/base.h"
#include "device/device.h"
#include "frame/command.h"

#include <kjit/device.h>

#include <string.h>

static void add_once(struct arena *arena, string_vector *archs, const char *arch) {
    for (size_t i = 0; i < archs->count; i++)
        if (strcmp(archs->items[i], arch) == 0) return;
    APPEND(arena, archs, kjit_text(arena, "%s", arch));
}

static void add_device(struct arena *arena, string_vector *archs, struct arch wanted,
                       const kjit_device_info *info) {
    char text[ARCH_TEXT_SIZE];
    kjit_arch_text(kjit_arch_for_device(wanted, (struct arch){.major = info->major, .minor = info->minor}),
                   text);
    add_once(arena, archs, text);
}

static kjit_status add_gpu(struct arena *arena, string_vector *archs, struct arch wanted, int ordinal) {
    const kjit_device_info *info;
    TRY(kjit_device_query(ordinal, &info));
    add_device(arena, archs, wanted, info);
    return KJIT_OK;
}

static kjit_status add_devices(struct arena *arena, string_vector *archs, struct arch wanted) {
    const char *named = kjit_env("KJIT_DEVICE");
    if (!named) {
        int count;
        TRY(kjit_device_count(&count));
        for (int ordinal = 0; ordinal < count; ordinal++) TRY(add_gpu(arena, archs, wanted, ordinal));
        return KJIT_OK;
    }
    kjit_device_desc desc = {0};
    TRY(kjit_device_parse("KJIT_DEVICE", named, &desc));
    // A query makes no context, so it also works on a GPU that is busy or full.
    if (desc.kind == KJIT_DEVICE_GPU) return add_gpu(arena, archs, wanted, desc.ordinal);
    kjit_device *device;
    TRY(kjit_device_open(NULL, &device));
    add_device(arena, archs, wanted, kjit_device_describe(device));
    kjit_device_close(device);
    return KJIT_OK;
}

kjit_status kjit_archs_resolve(struct arena *arena, string_vector *archs) {
    string_vector named = *archs;
    *archs = (string_vector){0};
    if (!named.count) APPEND(arena, &named, NATIVE_ARCH);
    for (size_t i = 0; i < named.count; i++) {
        struct arch wanted;
        TRY(kjit_arch_parse_wanted(named.items[i], &wanted));
        if (wanted.major)
            add_once(arena, archs, named.items[i]);
        else if (add_devices(arena, archs, wanted) != KJIT_OK)
            return FAIL(KJIT_ERROR_UNAVAILABLE,
                        "no device to build for; name an architecture, as in --arch sm_90\n%s",
                        kjit_last_error());
    }
    return KJIT_OK;
}
