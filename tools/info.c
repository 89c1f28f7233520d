// kjit info: what kjit finds on this machine, and what it lacks.
#include "frame/command.h"
#include "frame/output.h"
#include "frame/variables.h"

#include "cache/upkeep.h"
#include "module/load/obtain.h"
#include "survey.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

// Each finding goes into `json`, and is printed as a line unless the JSON is wanted.
struct report {
    struct arena *arena;
    bool as_text;
    json_t *json;
    struct survey survey;
};

static void line(const struct report *report, const char *label, const char *text) {
    if (report->as_text) printf("%-11s%s\n", label, kjit_printable(report->arena, text));
}

#define LINE(report, label, ...) line(report, label, kjit_text((report)->arena, __VA_ARGS__))

// Notes the error if there is one. True if there is none.
static bool found(struct report *report, kjit_status status) {
    return kjit_survey_check(report->arena, &report->survey, status);
}

static json_t *describe_device(struct report *report, const kjit_device_info *info) {
    bool gpu = info->kind == KJIT_DEVICE_GPU;
    const char *driver =
        gpu ? kjit_text(report->arena, "%d.%d", info->driver_version / 1000, info->driver_version % 1000 / 10)
            : NULL;
    LINE(report, gpu ? kjit_text(report->arena, "gpu %d", info->ordinal) : "emulator",
         "%s%s%s, %d multiprocessors, %s%s%s", gpu ? info->name : "", gpu ? ", " : "", info->arch,
         info->multiprocessors, kjit_size_text(report->arena, info->memory_bytes),
         gpu ? ", driver for CUDA " : "", gpu ? driver : "");
    APPEND(report->arena, &report->survey.archs, (struct arch){.major = info->major, .minor = info->minor});
    return kjit_json("{ss si so ss si sI ss?}", "kind", gpu ? "gpu" : "emulator", "ordinal", info->ordinal,
                     "name", kjit_json_text(info->name), "arch", info->arch, "multiprocessors",
                     info->multiprocessors, "memory_bytes", (json_int_t)info->memory_bytes, "driver", driver);
}

static void report_devices(struct report *report) {
    json_t *devices = kjit_json("[]");
    int count;
    if (!found(report, kjit_device_count(&count))) line(report, "gpu", "none");
    for (int ordinal = 0; ordinal < count; ordinal++) {
        const kjit_device_info *info;
        if (found(report, kjit_device_query(ordinal, &info)))
            kjit_json_append(devices, describe_device(report, info));
    }
    kjit_device *device;
    if (found(report, kjit_device_open(&(kjit_device_desc){.kind = KJIT_DEVICE_EMULATOR}, &device)))
        kjit_json_append(devices, describe_device(report, kjit_device_describe(device)));
    kjit_device_close(device);
    // Shows a KJIT_DEVICE that names nothing here.
    if (kjit_env("KJIT_DEVICE") &&
        found(report, kjit_device_open(&(kjit_device_desc){.log = KJIT_LOG_OFF}, &device)))
        kjit_device_close(device);
    kjit_json_set(report->json, "devices", devices);
}

static void report_compilers(const struct report *report, json_t *json) {
    const struct survey *survey = &report->survey;
    if (survey->nvcc)
        LINE(report, "nvcc", "%s, with %s; it is %s", survey->nvcc, survey->host_compiler,
             survey->nvcc_version);
    if (!survey->nvcc) LINE(report, "nvcc", "none: %s", survey->nvcc_absence);
    kjit_json_set(json, "nvcc", kjit_json_text(survey->nvcc));
    kjit_json_set(json, "nvcc_version", kjit_json_text(survey->nvcc_version));
    kjit_json_set(json, "linker_version", kjit_json_text(survey->linker_version));
    kjit_json_set(json, "host_compiler", kjit_json_text(survey->host_compiler));
    if (!survey->choice) return;
    kjit_json_set(json, "choice", kjit_json_text(survey->choice));
    LINE(report, "choice", "%s: %s", survey->choice,
         strcmp(survey->choice, "auto") != 0 ? "KJIT_COMPILER says so"
         : survey->nvcc ? "NVRTC for source that it reads as nvcc would, and nvcc for the rest"
                        : "NVRTC for source that it reads as nvcc would, and an error for the rest");
}

static void report_toolkit(struct report *report) {
    kjit_need_memory(kjit_survey_toolkit(report->arena, &report->survey) == KJIT_OK);
    const struct toolkit *toolkit = report->survey.toolkit;
    if (!toolkit) {
        line(report, "toolkit", "none");
        kjit_json_set(report->json, "toolkit", json_null());
        return;
    }
    LINE(report, "toolkit", "%s in %s", toolkit->version, toolkit->home);
    line(report, "compiler", toolkit->nvrtc);
    if (report->survey.linker_version)
        LINE(report, "linker", "%s (%s)", toolkit->linker, report->survey.linker_version);
    else
        line(report, "linker", toolkit->linker ? toolkit->linker : "none");
    json_t *folders = kjit_json("[]");
    for (size_t i = 0; i < toolkit->include_dirs.count; i++) {
        line(report, "headers", toolkit->include_dirs.items[i]);
        kjit_json_append(folders, kjit_json_text(toolkit->include_dirs.items[i]));
    }
    json_t *json = kjit_json("{ss so so so so}", "version", toolkit->version, "home",
                             kjit_json_text(toolkit->home), "compiler", kjit_json_text(toolkit->nvrtc),
                             "linker", kjit_json_text(toolkit->linker), "include_dirs", folders);
    report_compilers(report, json);
    kjit_json_set(report->json, "toolkit", json);
}

// A folder that is not there yet is as writable as the nearest one above it.
static kjit_status check_writable(struct arena *arena, const char *path) {
    char *folder = kjit_text(arena, "%s", path), *slash;
    while (access(folder, F_OK) != 0 && (slash = strrchr(folder, '/')) && slash[1])
        slash[slash == folder] = '\0';
    if (access(folder, W_OK | X_OK) == 0) return KJIT_OK;
    return FAIL(KJIT_ERROR_FILE, "nothing can be stored in %s: %s", path, strerror(errno));
}

// `cap` is 0 for a read-only cache.
static json_t *describe_cache(struct report *report, const struct cache_folder *folder, uint64_t cap) {
    struct arena *arena = report->arena;
    entry_vector entries = {0};
    uint64_t bytes = 0;
    bool usable = found(report, kjit_cache_list(arena, folder, &entries));
    if (usable && cap) usable = found(report, check_writable(arena, folder->path));
    if (usable && !cap && !entries.count)
        usable = found(report,
                       FAIL(KJIT_ERROR_NOT_FOUND, "%s, in KJIT_CACHE_PATH, holds no module", folder->path));
    for (size_t i = 0; i < entries.count; i++) bytes += entries.items[i].size;
    LINE(report, cap ? "cache" : "shipped", "%s: %zu %s, %s%s%s", folder->path ? folder->path : "none",
         entries.count, entries.count == 1 ? "entry" : "entries", kjit_size_text(arena, bytes),
         cap ? " of " : "", cap ? kjit_size_text(arena, cap) : "");
    return kjit_json("{so sb sI sI}", "folder", kjit_json_text(folder->path), "usable", usable, "entries",
                     (json_int_t)entries.count, "bytes", (json_int_t)bytes);
}

static void report_caches(struct report *report) {
    // A load request settles the variables as every load does, and finds those that are wrong.
    struct load_request request;
    if (!found(report, kjit_load_request_make(report->arena, &(kjit_module_desc){.code = "", .arch = "sm_90"},
                                              (struct arch){0}, &request))) {
        request = (struct load_request){0};
        kjit_json_set(report->json, "cache", json_null());
    } else {
        json_t *cache = describe_cache(report, &request.cache, request.cache_max_bytes);
        kjit_json_set(cache, "max_bytes", kjit_json("I", (json_int_t)request.cache_max_bytes));
        kjit_json_set(report->json, "cache", cache);
    }
    json_t *shipped = kjit_json("[]");
    for (size_t i = 0; i < request.cache_path.count; i++)
        kjit_json_append(
            shipped, describe_cache(report, &(struct cache_folder){.path = request.cache_path.items[i]}, 0));
    kjit_json_set(report->json, "shipped", shipped);
}

static void report_variables(struct report *report) {
    json_t *variables = kjit_json("{}");
    for (const struct environment_variable *variable = kjit_variables; variable->name; variable++) {
        const char *value = kjit_env(variable->name);
        if (!value) continue;
        LINE(report, "variable", "%s=%s", variable->name, value);
        kjit_json_set(variables, variable->name, kjit_json_text(value));
    }
    kjit_json_set(report->json, "variables", variables);
}

static int run(const struct call *call) {
    struct report report = {.arena = call->arena,
                            .as_text = !kjit_flag_given(call, "json"),
                            .json = kjit_json("{ss}", "version", kjit_version())};
    line(&report, "kjit", kjit_version());
    report_devices(&report);
    report_toolkit(&report);
    report_caches(&report);
    report_variables(&report);
    json_t *missing = kjit_json("[]");
    for (size_t i = 0; i < report.survey.problems.count; i++) {
        line(&report, "missing", report.survey.problems.items[i]);
        kjit_json_append(missing, kjit_json_text(report.survey.problems.items[i]));
    }
    kjit_json_set(report.json, "missing", missing);
    (report.as_text ? json_decref : kjit_json_print)(report.json);
    return EXIT_DONE;
}

const struct command kjit_info_command = {
    .name = "info",
    .summary = "Show the devices, toolkit and caches, and what is missing",
    .details =
        "Each thing that is missing or set wrongly gets a line that says what to do. That is no failure "
        "of the command, since a machine that only builds needs no GPU, and one that only runs needs no "
        "toolkit.",
    .flags = (const struct command_flag[]){FLAG_JSON, {0}},
    .run = run,
};
