// kjit build: fills a cache. Each module, combination of macros and architecture is one item of a task.
#include "bindings/header_reader.h"
#include "frame/archs.h"
#include "frame/command.h"
#include "frame/output.h"
#include "frame/sources.h"
#include "frame/vary.h"

#include "base/base.h"
#include "compile/compile.h"
#include "module/task.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_VARIANTS = 100000 };

struct build_plan {
    const struct call *call;
    struct arena *arena;
    kjit_module_desc desc; // What all jobs share.
    source_vector sources;
    struct variants variants;
    string_vector archs;
    const char *output;
    bool dry_run;
    json_t *results;  // For --json, or NULL.
    const char *said; // The compiler's latest words, which the source's other jobs are likely to repeat.
    string_vector entries;
    bool failed, shows_progress;
};

struct build_job {
    const struct build_plan *build;
    const struct module_source *source;
    size_t variant;
    const char *arch;

    struct arena arena;
    struct obtain_report report;
    const char *log;
};

static kjit_status plan(void *item, size_t index, const void *argument, size_t *jobs) {
    const struct build_plan *build = argument;
    size_t module = index / build->archs.count;
    *(struct build_job *)item = (struct build_job){
        build, &build->sources.items[module / build->variants.count], module % build->variants.count,
        build->archs.items[index % build->archs.count], .log = ""};
    return kjit_jobs_setting(build->desc.jobs, jobs);
}

static kjit_status write_output(const struct build_plan *build, const kjit_image *image) {
    const char *kind = build->call->code_kind;
    if (!kind) return kjit_image_save(image, build->output);
    bool is_ptx = strcmp(kind, "ptx") == 0;
    struct bytes code = is_ptx ? image->ptx : image->cubin;
    if (!code.size)
        return FAIL(KJIT_ERROR_UNSUPPORTED, "there is no %s to write: %s", kind,
                    is_ptx ? "a module that links a binary has none"
                           : "give a real architecture, such as sm_90");
    // As with nvcc, it may be a device, a pipe or a link.
    FILE *file = fopen(build->output, "we");
    bool written = file && fwrite(code.data, 1, code.size, file) == code.size;
    if (file && fclose(file) != 0) written = false;
    return written ? KJIT_OK : FAIL(KJIT_ERROR_FILE, "cannot write %s: %s", build->output, strerror(errno));
}

static kjit_status obtain(struct build_job *job, struct arena *arena, kjit_image **stored,
                          kjit_image **image) {
    const struct build_plan *build = job->build;
    const struct module_source *source = job->source;
    if (source->trouble) return FAIL(KJIT_ERROR_FILE, "%s", source->trouble);
    kjit_module_desc desc = build->desc;
    desc.path = source->path;
    desc.arch = job->arch;
    struct load_request request;
    TRY(kjit_variant_options(arena, &build->variants, job->variant, desc.options, &desc.options));
    if (source->stored) TRY(kjit_image_open(source->path, stored));
    TRY(source->stored ? kjit_load_request_from_image(arena, &desc, *stored, (struct arch){0}, &request)
                       : kjit_load_request_make(arena, &desc, (struct arch){0}, &request));
    // A folder that is named here is one to ship, so the intermediates go to the user's own.
    if (desc.cache_dir) TRY(kjit_cache_folder(arena, NULL, &request.intermediates.cache));
    TRY(kjit_obtain_reporting(arena, &request, &job->report, build->dry_run ? NULL : image));
    if (job->report.unstored && !build->output)
        return FAIL(KJIT_ERROR_FILE, "it compiles, but is not stored: %s", job->report.unstored);
    return build->output && *image ? write_output(build, *image) : KJIT_OK;
}

// Keeps only what is to be printed.
static kjit_status fetch(void *item, const atomic_bool *cancelled) {
    struct build_job *job = item;
    struct arena arena = {0};
    kjit_image *stored = NULL, *image = NULL;
    (void)cancelled;
    kjit_status status = obtain(job, &arena, &stored, &image);
    if (image) job->log = image->info.log;
    const char **texts[] = {&job->report.missed, &job->report.unstored, &job->report.path, &job->log};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (*texts[i]) *texts[i] = kjit_text(&job->arena, "%s", *texts[i]);
    kjit_image_free(image);
    kjit_image_free(stored);
    kjit_arena_free(&arena);
    return status;
}

static void drop(void *item, bool abandoned) {
    (void)abandoned;
    kjit_arena_free(&((struct build_job *)item)->arena);
}

static const struct task_kind JOBS = {sizeof(struct build_job), plan, fetch, NULL, drop};

static const char *name_of(const struct build_job *job) {
    return job->build->desc.name ? job->build->desc.name : job->source->name;
}

static json_t *describe(const struct build_job *job, const char *status, const char *error) {
    const struct variants *variants = &job->build->variants;
    json_t *macros = kjit_json("{}");
    for (size_t i = 0; i < variants->macros.count; i++)
        kjit_json_set(macros, variants->macros.items[i].name,
                      kjit_json_text(kjit_variant_value(variants, job->variant, i)));
    return kjit_json("{ss so ss so so so so so so}", "status", status, "name", kjit_json_text(name_of(job)),
                     "arch", job->arch, "source", kjit_json_text(job->source->path), "macros", macros,
                     "entry", kjit_json_text(job->report.path), "reason", kjit_json_text(job->report.missed),
                     "log", kjit_json_text(job->log), "error", kjit_json_text(error));
}

static void print_result(struct build_plan *build, struct build_job *job, const char *status,
                         const char *error) {
    struct arena *arena = &job->arena;
    // In a real build the reason depends on which other jobs have ended, and the line would not repeat.
    const char *reason = build->dry_run ? job->report.missed : NULL;
    printf("%s %s %s (%s)", status, kjit_printable(arena, name_of(job)), job->arch,
           kjit_printable(arena, job->source->path));
    for (size_t i = 0; i < build->variants.macros.count; i++)
        printf(" %s=%s", build->variants.macros.items[i].name,
               kjit_printable(arena, kjit_variant_value(&build->variants, job->variant, i)));
    printf("%s%s\n", reason ? ": " : "", reason ? kjit_printable(arena, reason) : "");
    fflush(stdout);
    const char *words = error ? error : strcmp(status, "built") == 0 ? job->log : "";
    if (*words && strcmp(words, build->said) != 0) kjit_print_lines(error ? "kjit: " : "", words);
    build->said = words;
}

static void report(struct build_plan *build, struct build_job *job, const char *error) {
    const char *status = error                 ? "failed"
                         : !job->report.missed ? "cached"
                         : build->dry_run      ? "would build"
                                               : "built";
    if (job->report.path)
        APPEND(build->arena, &build->entries, kjit_text(build->arena, "%s", job->report.path));
    if (error) build->failed = true;
    if (!job->variant && job->arch == *build->archs.items) build->said = "";
    if (build->shows_progress) fputs("\033[K", stderr);
    if (job->report.unstored && !error)
        kjit_print_lines("kjit: warning: the module is not cached: ", job->report.unstored);
    if (build->results)
        kjit_json_append(build->results, describe(job, status, error));
    else
        print_result(build, job, status, error);
}

// The cursor goes back to the start, so that a job's own message covers the count.
static void show_progress(const kjit_progress *progress, void *user) {
    (void)user;
    if (progress->done < progress->count) fprintf(stderr, "[%zu/%zu]\r", progress->done, progress->count);
}

static kjit_status run_jobs(struct build_plan *build) {
    const char *terminal = getenv("TERM");
    size_t count = build->sources.count * build->variants.count * build->archs.count;
    kjit_task *task;
    TRY(kjit_task_start(&(struct task_desc){&JOBS, count, .argument = build}, &task));
    build->shows_progress = isatty(STDERR_FILENO) && terminal && strcmp(terminal, "dumb") != 0;
    if (build->shows_progress) kjit_task_set_callback(task, show_progress, NULL);
    for (size_t i = 0; i < count; i++) {
        void *job;
        kjit_status status = kjit_task_item(task, &JOBS, i, &job);
        report(build, job, status == KJIT_OK ? NULL : kjit_text(build->arena, "%s", kjit_last_error()));
    }
    kjit_task_free(task);
    return KJIT_OK;
}

// A later job may have swept out an earlier one's entry, and the cache would be shipped without it.
static kjit_status check_entries(const struct build_plan *build) {
    uint64_t cap;
    struct cache_folder folder;
    if (build->output || build->dry_run || !build->entries.count) return KJIT_OK;
    TRY(kjit_cache_max_bytes(0, &cap));
    TRY(kjit_cache_folder(build->arena, build->desc.cache_dir, &folder));
    size_t lost = 0;
    for (size_t i = 0; i < build->entries.count; i++) lost += access(build->entries.items[i], F_OK) != 0;
    if (!lost) return KJIT_OK;
    return FAIL(KJIT_ERROR_FILE,
                "%zu of these %zu entries are already gone from %s, which holds %s at most "
                "(KJIT_CACHE_MAX_SIZE) and only a few states of one module's headers",
                lost, build->entries.count, folder.path, kjit_size_text(build->arena, cap));
}

static kjit_status read_job_count(const struct call *call, size_t *count) {
    const char *text = kjit_flag_value(call, "jobs");
    *count = text ? strtoul(text, NULL, 10) : 0;
    if (!text || (*count && !text[strspn(text, "0123456789")])) return KJIT_OK;
    return FAIL(KJIT_ERROR_ARGUMENT, "option --jobs is \"%s\"; give a number from 1 up", text);
}

// An entry holds its whole recipe, so no option but an architecture can change it.
static kjit_status check_from(const struct build_plan *build) {
    const struct call *call = build->call;
    if (!kjit_flag_given(call, "from"))
        return call->operands.count
                   ? KJIT_OK
                   : FAIL(KJIT_ERROR_ARGUMENT, "name a file or folder to build, or give --from");
    const kjit_module_desc *desc = &build->desc;
    struct options options;
    TRY(kjit_options_parse(call->arena, desc->options, &options));
    bool has_options = build->variants.macros.count || options.flags.count || options.include_dirs.count ||
                       options.pre_includes.count;
    if (!call->operands.count && !has_options && !desc->name && !*desc->instantiate && !desc->link->path)
        return KJIT_OK;
    return FAIL(KJIT_ERROR_ARGUMENT, "--from builds modules as they were stored, so it takes no files, "
                                     "compiler options, --vary, --name, --instantiate or --link");
}

static kjit_status check_single(const struct build_plan *build) {
    if (build->desc.name && build->sources.count > 1)
        return FAIL(KJIT_ERROR_ARGUMENT, "--name is for one module, and there are %zu", build->sources.count);
    if (!build->output)
        return build->desc.with_source == KJIT_ON
                   ? FAIL(KJIT_ERROR_ARGUMENT,
                          "--with-source is for --output; a cache's entries always have it")
                   : KJIT_OK;
    if (build->dry_run) return FAIL(KJIT_ERROR_ARGUMENT, "--dry-run writes nothing, so it takes no --output");
    size_t modules = build->sources.count * build->variants.count;
    if (modules > 1 || build->archs.count > 1)
        return FAIL(KJIT_ERROR_ARGUMENT,
                    "--output holds one module for one architecture, and there are %zu for %zu", modules,
                    build->archs.count);
    // In "-o a.cu b.cu" the name was left out, and a.cu is somebody's work.
    struct stat info;
    kjit_image *old = NULL;
    const char *ending = strrchr(build->output, '.'), *kind = build->call->code_kind;
    bool replaceable = stat(build->output, &info) != 0 || !info.st_size ||
                       (ending && !strcmp(ending + 1, kind ? kind : "kjit")) ||
                       (!kind && kjit_image_open(build->output, &old) == KJIT_OK);
    kjit_image_free(old);
    if (replaceable) return KJIT_OK;
    return FAIL(KJIT_ERROR_ARGUMENT, "%s is not a %s, so it stays; choose another --output", build->output,
                kind ? kjit_text(build->arena, ".%s file", kind) : "saved module");
}

static kjit_status add_bindings(struct build_plan *build) {
    const char *path = kjit_flag_value(build->call, "bindings");
    struct bytes text;
    kjit_bindings bindings;
    if (!path) return KJIT_OK;
    if (build->sources.count != 1 || kjit_flag_given(build->call, "from"))
        return FAIL(KJIT_ERROR_ARGUMENT, "--bindings is for one source file");
    TRY(kjit_file_read(build->arena, AT_FDCWD, path, MAX_SOURCE_BYTES, &text, NULL));
    TRY(kjit_header_read(build->arena, path, text, &bindings));
    return kjit_desc_bind(build->arena, &bindings, &build->desc);
}

static int run(const struct call *call) {
    struct build_plan build = {
        .call = call,
        .arena = call->arena,
        .desc = kjit_call_desc(call),
        .output = kjit_flag_value(call, "output"),
        .dry_run = kjit_flag_given(call, "dry-run"),
    };
    // The entries must end up in the folder, whatever the variables say to applications.
    build.desc.cache_dir = kjit_flag_value(call, "cache-dir");
    build.desc.with_source = kjit_flag_given(call, "with-source") ? KJIT_ON : KJIT_OFF;
    build.desc.cache_path = "";
    build.desc.no_compile = KJIT_OFF;
    build.desc.no_cache = build.output && !build.desc.cache_dir ? KJIT_DEFAULT : KJIT_OFF;
    if (read_job_count(call, &build.desc.jobs) != KJIT_OK || kjit_call_archs(call, &build.archs) != KJIT_OK ||
        kjit_variants_parse(call->arena, kjit_flag_values(call, "vary"), build.desc.options, MOST_VARIANTS,
                            &build.variants) != KJIT_OK ||
        check_from(&build) != KJIT_OK)
        return kjit_usage_error(call->command, "%s", kjit_last_error());
    kjit_status status = kjit_archs_resolve(call->arena, &build.archs);
    if (status != KJIT_OK) return kjit_exit_code(status);
    kjit_sources_find(call->arena, call->operands, kjit_flag_values(call, "link"), &build.sources);
    kjit_sources_stored(call->arena, kjit_flag_values(call, "from"), &build.sources);
    if (check_single(&build) != KJIT_OK || add_bindings(&build) != KJIT_OK)
        return kjit_usage_error(call->command, "%s", kjit_last_error());

    if (kjit_flag_given(call, "json")) build.results = kjit_json("[]");
    if ((status = run_jobs(&build)) != KJIT_OK) return kjit_exit_code(status);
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
            {"jobs", 'j', "N", false,
             "Compile in N processes at once (default: KJIT_JOBS, or one for each core)"},
            {"vary", 0, "NAME=A,B,C", true,
             "Build with each of these values of a macro, in every combination"},
            FLAGS_MODULE,
            {"bindings", 0, "HEADER", false, "Build the module as this header of kjit's loads it"},
            {"from", 0, "CACHE", true, "Build what this cache or saved module holds, in place of files"},
            {"output", 'o', "FILE", false, "Also save the module to this file, for kjit_image_open"},
            FLAG_WITH_SOURCE,
            {"dry-run", 'n', NULL, false, "Say what would be built and why, and write nothing"},
            FLAG_JSON,
            {0},
        },
    .takes_compiler_options = true,
    .writes_code = true,
    .run = run,
};
