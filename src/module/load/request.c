// Settles what a caller asked for against the environment and the defaults.
#include "module/load/obtain.h"

#include "base/log.h"
#include "base/settings.h"
#include "base/text.h"
#include "compile/compile.h"
#include "device/backend.h"

#include <locale.h>
#include <math.h>
#include <string.h>

// Longer than nearly any compile, and short enough that a stopped builder is not taken for a hang.
enum { LOCK_WAIT_MS = 30000 };

// Large files of CUTLASS take about a minute.
enum { DEFAULT_TIMEOUT_SECONDS = 600 };

kjit_status kjit_jobs_setting(size_t set, size_t *jobs) {
    const char *text = set ? NULL : kjit_env("KJIT_JOBS");
    *jobs = text ? strtoull(text, NULL, 10) : set;
    if (!text || (*jobs && !text[strspn(text, "0123456789")])) return KJIT_OK;
    return FAIL(KJIT_ERROR_ARGUMENT, "KJIT_JOBS is \"%s\"; give a number from 1 up", text);
}

static kjit_status read_timeout(const char *text, double *seconds) {
    char *end;
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain) return FAIL_NO_MEMORY();
    *seconds = strtod_l(text, &end, plain);
    freelocale(plain);
    if (!*end && isgreaterequal(*seconds, 0)) return KJIT_OK;
    return FAIL(KJIT_ERROR_ARGUMENT, "KJIT_COMPILE_TIMEOUT is \"%s\"; give seconds, or 0 for no limit", text);
}

static kjit_status settle_timeout(double seconds, int64_t *milliseconds) {
    if (!isgreaterequal(seconds, 0))
        return FAIL(KJIT_ERROR_ARGUMENT, ".compile_timeout is %g; give seconds, or INFINITY", seconds);
    const char *text = seconds > 0 ? NULL : kjit_env("KJIT_COMPILE_TIMEOUT");
    if (text) TRY(read_timeout(text, &seconds));
    if (!text && seconds == 0) seconds = DEFAULT_TIMEOUT_SECONDS;
    *milliseconds = seconds < 1e9 ? (int64_t)(seconds * 1000 + 0.999) : 0;
    return KJIT_OK;
}

kjit_status kjit_intermediates_max_bytes(uint64_t set, uint64_t *bytes) {
    const char *text = set ? NULL : kjit_env("KJIT_INTERMEDIATES_MAX_SIZE");
    *bytes = set ? set : DEFAULT_INTERMEDIATES_BYTES;
    return text ? kjit_cache_parse_size("KJIT_INTERMEDIATES_MAX_SIZE", text, bytes) : KJIT_OK;
}

static kjit_status split_cache_path(struct arena *arena, const char *list, string_vector *out) {
    if (!list) list = kjit_env("KJIT_CACHE_PATH");
    // Unlike in PATH, an empty part is not the working directory: a cache holds code that will run.
    while (list && *(list += strspn(list, ":"))) {
        size_t size = strcspn(list, ":");
        const char *folder;
        TRY(kjit_cache_anchor(arena, list, size, &folder));
        if (!PUSH(arena, out, folder)) return FAIL_NO_MEMORY();
        list += size;
    }
    return KJIT_OK;
}

static kjit_status settle(struct arena *arena, const kjit_module_desc *desc, struct arch device,
                          struct load_request *request) {
    if (desc->reserved || desc->reserved2)
        return FAIL(KJIT_ERROR_ARGUMENT,
                    "kjit_module_desc sets a member that kjit %s does not have; use a newer kjit",
                    KJIT_VERSION);
    if (!request->arch.major) request->device = device;
    request->arch = kjit_arch_for_device(request->arch, device);
    if (!request->arch.major)
        return FAIL(KJIT_ERROR_ARGUMENT, "module %s has no device to take its architecture from; set .arch",
                    request->recipe.name);
    request->lock_wait_ms = LOCK_WAIT_MS;
    // A reload or a late template may come after the working directory has changed.
    if (desc->cuda_home && strcmp(desc->cuda_home, HOME_NONE) == 0)
        request->cuda_home = HOME_NONE;
    else if (desc->cuda_home && *desc->cuda_home)
        TRY(kjit_cache_anchor(arena, desc->cuda_home, strlen(desc->cuda_home), &request->cuda_home));
    TRY(kjit_log_resolve(desc->log, &request->log));
    TRY(kjit_settle_switch(".no_cache", desc->no_cache, "KJIT_NO_CACHE", &request->no_cache));
    TRY(kjit_settle_switch(".no_compile", desc->no_compile, "KJIT_NO_COMPILE", &request->no_compile));
    TRY(kjit_settle_switch(".with_source", desc->with_source, NULL, &request->with_source));
    TRY(kjit_cache_max_bytes(desc->cache_max_bytes, &request->cache_max_bytes));
    TRY(kjit_cache_folder(arena, desc->cache_dir, &request->cache));
    TRY(kjit_jobs_setting(desc->jobs, &request->limits.jobs));
    TRY(settle_timeout(desc->compile_timeout, &request->limits.timeout_ms));
    TRY(kjit_intermediates_max_bytes(desc->intermediates_max_bytes, &request->intermediates.max_bytes));
    request->intermediates.cache = request->cache;
    if (request->no_cache || !request->cache.path) request->intermediates.max_bytes = 0;
    return split_cache_path(arena, desc->cache_path, &request->cache_path);
}

// They go first, so that the module's own win.
static kjit_status add_more_options(struct arena *arena, const char *more, kjit_module_desc *desc) {
    string_vector all = {0};
    TRY(kjit_strings_split(arena, more, " \t\r\n", &all));
    for (const char *const *own = desc->options; own && *own; own++) TRY(kjit_strings_add(arena, &all, *own));
    if (!PUSH(arena, &all, NULL)) return FAIL_NO_MEMORY();
    desc->options = all.items;
    return KJIT_OK;
}

static kjit_status make_recipe(struct arena *arena, kjit_module_desc desc, struct load_request *request) {
    const char *more = desc.more_options ? desc.more_options : kjit_env("KJIT_OPTIONS");
    if (more) TRY(add_more_options(arena, more, &desc));
    kjit_status status = kjit_recipe_make(arena, &desc, &request->recipe, &request->arch);
    if (status != KJIT_ERROR_ARGUMENT || !more || desc.more_options) return status;
    return FAIL(status, "%s (KJIT_OPTIONS is \"%s\")", kjit_last_error(), more);
}

kjit_status kjit_load_request_make(struct arena *arena, const kjit_module_desc *desc, struct arch device,
                                   struct load_request *request) {
    *request = (struct load_request){0};
    TRY(make_recipe(arena, *desc, request));
    return settle(arena, desc, device, request);
}

kjit_status kjit_load_request_from_image(struct arena *arena, const kjit_module_desc *settings,
                                         const kjit_image *image, struct arch device,
                                         struct load_request *request) {
    *request = (struct load_request){.recipe = image->recipe, .headers_from = image};
    if (settings->compiler && *settings->compiler)
        TRY(kjit_compiler_parse(settings->compiler, &request->recipe.compiler));
    TRY(kjit_recipe_take_host(arena, settings->options, &request->recipe));
    TRY(kjit_arch_parse_wanted(settings->arch, &request->arch));
    return settle(arena, settings, device, request);
}

kjit_status kjit_load_request_toolkit(const struct load_request *request, const struct toolkit **out) {
    return kjit_toolkit_find_for(request->cuda_home, request->arch.major * 10 + request->arch.minor,
                                 kjit_cuda_driver_version(), out);
}

kjit_status kjit_image_build_sized(const kjit_module_desc *desc, size_t desc_size, kjit_image **out) {
    REQUIRE(out);
    *out = NULL;
    REQUIRE(desc);
    kjit_module_desc ours;
    TRY(kjit_copy_options("kjit_module_desc", &ours, sizeof ours, desc, desc_size));
    struct arena arena = {0};
    struct load_request request;
    kjit_status status = kjit_load_request_make(&arena, &ours, (struct arch){0}, &request);
    if (status == KJIT_OK) status = kjit_obtain(&request, out);
    kjit_arena_free(&arena);
    return status;
}
