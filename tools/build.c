// kjit build: fills a cache, one process for each module and architecture.
#include "frame/archs.h"
#include "frame/command.h"
#include "frame/jobs.h"
#include "frame/sources.h"

#include "compile/options/options.h"
#include "module/obtain.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct build {
    const struct call *call;
    struct arena *arena;
    kjit_module_desc desc; // What all jobs share.
    source_vector sources;
    string_vector archs;
    const char *output;
    bool dry_run;
    json_t *results;  // For --json, or NULL.
    const char *said; // The compiler's latest words, which other architectures are likely to repeat.
    string_vector entries;
    bool failed;
};

static const struct source *source_of(const struct build *build, size_t job) {
    return &build->sources.items[job / build->archs.count];
}

static const char *arch_of(const struct build *build, size_t job) {
    return build->archs.items[job % build->archs.count];
}

static json_t *result_of(const struct build *build, size_t job, const char *status,
                         const struct obtain_report *report, const char *log, const char *error) {
    const struct source *source = source_of(build, job);
    return kjit_json("{ss so ss so so so so so}", "status", status, "name",
                     kjit_json_text(build->desc.name ? build->desc.name : source->name), "arch",
                     arch_of(build, job), "source", kjit_json_text(source->path), "entry",
                     kjit_json_text(report->path), "reason", kjit_json_text(report->missed), "log",
                     kjit_json_text(log), "error", kjit_json_text(error));
}

static kjit_status obtain(const struct build *build, size_t job, kjit_image **stored,
                          struct obtain_report *report, kjit_image **image) {
    const struct source *source = source_of(build, job);
    if (source->trouble) return FAIL(KJIT_ERROR_FILE, "%s", source->trouble);
    kjit_module_desc desc = build->desc;
    desc.path = source->path;
    desc.arch = arch_of(build, job);
    struct load_request request;
    if (source->stored) TRY(kjit_image_open(source->path, stored));
    TRY(source->stored
            ? kjit_load_request_from_image(build->arena, &desc, *stored, (struct arch){0}, &request)
            : kjit_load_request_make(build->arena, &desc, (struct arch){0}, &request));
    TRY(kjit_obtain_reporting(build->arena, &request, report, build->dry_run ? NULL : image));
    if (report->unstored && !build->output)
        return FAIL(KJIT_ERROR_FILE, "it compiles, but is not stored: %s", report->unstored);
    if (report->unstored) kjit_print_lines("kjit: warning: the module is not cached: ", report->unstored);
    return build->output ? kjit_image_save(*image, build->output) : KJIT_OK;
}

static json_t *work(void *context, size_t job) {
    const struct build *build = context;
    struct obtain_report report = {0};
    kjit_image *stored = NULL, *image = NULL;
    const char *error = obtain(build, job, &stored, &report, &image) == KJIT_OK ? NULL : kjit_last_error();
    const char *status = error            ? "failed"
                         : !report.missed ? "cached"
                         : build->dry_run ? "would build"
                                          : "built";
    json_t *result = result_of(build, job, status, &report, image ? image->info.log : "", error);
    kjit_image_free(image);
    kjit_image_free(stored);
    return result;
}

static void print_result(struct build *build, const json_t *result) {
    struct arena *arena = build->arena;
    const char *status = kjit_json_member(result, "status"), *error = kjit_json_member(result, "error");
    // In a real build the reason depends on which other jobs have ended, and the line would not repeat.
    const char *reason = build->dry_run ? kjit_json_member(result, "reason") : NULL;
    printf("%s %s %s (%s)%s%s\n", status, kjit_printable(arena, kjit_json_member(result, "name")),
           kjit_json_member(result, "arch"), kjit_printable(arena, kjit_json_member(result, "source")),
           reason ? ": " : "", reason ? kjit_printable(arena, reason) : "");
    const char *words = error ? error : strcmp(status, "built") == 0 ? kjit_json_member(result, "log") : "";
    if (*words && strcmp(words, build->said) != 0) kjit_print_lines(error ? "kjit: " : "", words);
    build->said = kjit_text(arena, "%s", words);
}

static void finish(void *context, size_t job, json_t *sent, const char *trouble) {
    struct build *build = context;
    json_t *result =
        sent ? json_incref(sent) : result_of(build, job, "failed", &(struct obtain_report){0}, "", trouble);
    const char *entry = kjit_json_member(result, "entry");
    if (entry) APPEND(build->arena, &build->entries, kjit_text(build->arena, "%s", entry));
    if (kjit_json_member(result, "error")) build->failed = true;
    if (job % build->archs.count == 0) build->said = "";
    if (build->results)
        kjit_json_append(build->results, json_incref(result));
    else
        print_result(build, result);
    json_decref(result);
}

// A later job may have swept out an earlier one's entry, and the cache would be shipped without it.
static kjit_status check_entries(const struct build *build) {
    uint64_t cap;
    struct cache_folder folder;
    if (build->output || build->dry_run || !build->entries.count) return KJIT_OK;
    TRY(kjit_cache_max_bytes(0, &cap));
    TRY(kjit_cache_folder(build->arena, build->desc.cache_dir, &folder));
    size_t lost = 0;
    for (size_t i = 0; i < build->entries.count; i++) {
        // The folder's own name may have been escaped on the way here. What follows it never is.
        const char *entry = build->entries.items[i];
        const char *inside = entry + strlen(entry);
        for (int slashes = 0; slashes < 3 && inside > entry;) slashes += *--inside == '/';
        lost += access(kjit_text(build->arena, "%s%s", folder.path, inside), F_OK) != 0;
    }
    if (!lost) return KJIT_OK;
    return FAIL(KJIT_ERROR_FILE,
                "%zu of these %zu entries are already gone from %s, which holds %s at most "
                "(KJIT_CACHE_MAX_SIZE) and only a few states of one module's headers",
                lost, build->entries.count, folder.path, kjit_size_text(build->arena, cap));
}

static kjit_status read_job_count(const struct call *call, size_t *count) {
    const char *text = kjit_flag_value(call, "jobs");
    *count = text ? strtoul(text, NULL, 10) : kjit_core_count();
    if (!text || (*count && !text[strspn(text, "0123456789")])) return KJIT_OK;
    return FAIL(KJIT_ERROR_ARGUMENT, "option --jobs is \"%s\"; give a number from 1 up", text);
}

// An entry holds its whole recipe, so no option but an architecture can change it.
static kjit_status check_from(const struct build *build) {
    const struct call *call = build->call;
    if (!kjit_flag_given(call, "from"))
        return call->operands.count
                   ? KJIT_OK
                   : FAIL(KJIT_ERROR_ARGUMENT, "name a file or folder to build, or give --from");
    const kjit_module_desc *desc = &build->desc;
    struct options options;
    TRY(kjit_options_parse(call->arena, desc->options, &options));
    bool has_options = options.flags.count || options.include_dirs.count || options.pre_includes.count;
    if (!call->operands.count && !has_options && !desc->name && !*desc->instantiate && !desc->link->path)
        return KJIT_OK;
    return FAIL(KJIT_ERROR_ARGUMENT, "--from builds modules as they were stored, so it takes no files, "
                                     "compiler options, --name, --instantiate or --link");
}

static kjit_status check_single(const struct build *build) {
    if (build->desc.name && build->sources.count > 1)
        return FAIL(KJIT_ERROR_ARGUMENT, "--name is for one module, and there are %zu", build->sources.count);
    if (!build->output) return KJIT_OK;
    if (build->dry_run) return FAIL(KJIT_ERROR_ARGUMENT, "--dry-run writes nothing, so it takes no --output");
    if (build->sources.count > 1 || build->archs.count > 1)
        return FAIL(KJIT_ERROR_ARGUMENT,
                    "--output holds one module for one architecture, and there are %zu for %zu",
                    build->sources.count, build->archs.count);
    // In "-o a.cu b.cu" the name was left out, and a.cu is somebody's work.
    struct stat info;
    kjit_image *old = NULL;
    const char *ending = strrchr(build->output, '.');
    bool replaceable = stat(build->output, &info) != 0 || !info.st_size ||
                       (ending && !strcmp(ending, ".kjit")) ||
                       kjit_image_open(build->output, &old) == KJIT_OK;
    kjit_image_free(old);
    if (replaceable) return KJIT_OK;
    return FAIL(KJIT_ERROR_ARGUMENT, "%s is not a saved module, so it stays; choose another --output",
                build->output);
}

static int run(const struct call *call) {
    struct build build = {
        .call = call,
        .arena = call->arena,
        .desc = kjit_call_desc(call),
        .output = kjit_flag_value(call, "output"),
        .dry_run = kjit_flag_given(call, "dry-run"),
    };
    // The entries must end up in the folder, whatever the variables say to applications.
    build.desc.cache_dir = kjit_flag_value(call, "cache-dir");
    build.desc.cache_path = "";
    build.desc.no_compile = KJIT_OFF;
    build.desc.no_cache = build.output && !build.desc.cache_dir ? KJIT_DEFAULT : KJIT_OFF;
    struct jobs jobs = {.progress = true, .context = &build, .work = work, .finish = finish};
    if (read_job_count(call, &jobs.at_once) != KJIT_OK || kjit_call_archs(call, &build.archs) != KJIT_OK ||
        check_from(&build) != KJIT_OK)
        return kjit_usage_error(call->command, "%s", kjit_last_error());
    kjit_status status = kjit_archs_resolve(call->arena, &build.archs);
    if (status != KJIT_OK) return kjit_exit_code(status);
    kjit_sources_find(call->arena, call->operands, kjit_flag_values(call, "link"), &build.sources);
    kjit_sources_stored(call->arena, kjit_flag_values(call, "from"), &build.sources);
    if (check_single(&build) != KJIT_OK) return kjit_usage_error(call->command, "%s", kjit_last_error());

    if (kjit_flag_given(call, "json")) build.results = kjit_json("[]");
    jobs.count = build.sources.count * build.archs.count;
    kjit_jobs_run(call->arena, &jobs);
    if (build.results) kjit_json_print(kjit_json("{so}", "results", build.results));
    return kjit_exit_code(check_entries(&build)) || build.failed ? EXIT_FAILED : EXIT_DONE;
}

const struct command kjit_build_command = {
    .name = "build",
    .operands = "FILE|DIR...",
    .max_operands = SIZE_MAX,
    .summary = "Compile modules into a cache",
    .details =
        "Each file is a module, and so is each .cu file under a folder. No GPU is needed when an "
        "architecture is named. One line for each module and architecture starts with built, cached or "
        "failed. A failure does not stop the rest.",
    .flags =
        (const struct command_flag[]){
            FLAG_ARCH("Build for this architecture, such as sm_90 (default: those of the GPUs present, or of "
                      "the device that KJIT_DEVICE names)"),
            FLAG_CACHE_DIR,
            {"jobs", 'j', "N", false, "Compile in N processes at once (default: one for each core)"},
            FLAGS_MODULE,
            {"from", 0, "CACHE", true, "Build what this cache or saved module holds, in place of files"},
            {"output", 'o', "FILE", false, "Also save the module to this file, for kjit_image_open"},
            {"dry-run", 'n', NULL, false, "Say what would be built and why, and write nothing"},
            FLAG_JSON,
            {0},
        },
    .takes_compiler_options = true,
    .run = run,
};
