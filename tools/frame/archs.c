#include "frame/archs.h"

#include "base/settings.h"
#include "frame/command.h"
#include "frame/jobs.h"

#include <kjit/device.h>

#include <string.h>

struct survey {
    struct arena *arena;
    string_vector *archs;
    kjit_status status;
};

static kjit_status add_gpu(json_t *archs, int ordinal) {
    const kjit_device_info *info;
    TRY(kjit_device_query(ordinal, &info));
    kjit_json_append(archs, kjit_json_text(info->arch));
    return KJIT_OK;
}

static kjit_status add_devices(json_t *archs) {
    const char *named = kjit_env("KJIT_DEVICE");
    if (!named) {
        int count;
        TRY(kjit_device_count(&count));
        for (int ordinal = 0; ordinal < count; ordinal++) TRY(add_gpu(archs, ordinal));
        return KJIT_OK;
    }
    // A query makes no context, so it also works on a GPU that is busy or full.
    if (strlen(named) < 10 && !named[strspn(named, "0123456789")])
        return add_gpu(archs, (int)strtol(named, NULL, 10));
    kjit_device *device;
    TRY(kjit_device_open(NULL, &device));
    kjit_json_append(archs, kjit_json_text(kjit_device_describe(device)->arch));
    kjit_device_close(device);
    return KJIT_OK;
}

static json_t *ask(void *context, size_t index) {
    (void)context, (void)index;
    json_t *archs = kjit_json("[]");
    const char *error = add_devices(archs) == KJIT_OK ? NULL : kjit_last_error();
    return kjit_json("{so so}", "archs", archs, "error", kjit_json_text(error));
}

static void add_once(struct survey *survey, const char *arch) {
    for (size_t i = 0; i < survey->archs->count; i++)
        if (strcmp(survey->archs->items[i], arch) == 0) return;
    APPEND(survey->arena, survey->archs, kjit_text(survey->arena, "%s", arch));
}

static void take_answer(void *context, size_t index, json_t *result, const char *trouble) {
    struct survey *survey = context;
    const char *error = result ? kjit_json_member(result, "error") : trouble;
    if (error)
        survey->status = FAIL(KJIT_ERROR_UNAVAILABLE,
                              "no device to build for; name an architecture, as in --arch sm_90\n%s", error);
    json_t *arch;
    json_array_foreach(json_object_get(result, "archs"), index, arch)
        add_once(survey, json_string_value(arch));
}

kjit_status kjit_archs_resolve(struct arena *arena, string_vector *archs) {
    string_vector named = *archs;
    struct survey survey = {arena, archs, KJIT_OK};
    *archs = (string_vector){0};
    if (!named.count) APPEND(arena, &named, NATIVE_ARCH);
    for (size_t i = 0; i < named.count; i++) {
        if (strcmp(named.items[i], NATIVE_ARCH) != 0)
            add_once(&survey, named.items[i]);
        else
            kjit_jobs_run(
                arena, &(struct jobs){
                           .count = 1, .at_once = 1, .context = &survey, .work = ask, .finish = take_answer});
    }
    return survey.status;
}
