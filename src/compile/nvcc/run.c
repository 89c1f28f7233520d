// One run: nvcc makes the PTX, kjit reads the symbols that it asked for and prunes their traces, and ptxas
// makes the cubin. Both programs get a bare environment, so that no variable steers them behind the cache's
// back, and none that NVRTC would not heed either.
#include "compile/nvcc/nvcc.h"

#include "base/os/file.h"
#include "base/settings.h"
#include "compile/options/parts.h"
#include "compile/run/prune.h"
#include "image/format.h"
#include "ptx/items.h"

#include <time.h>
#include <unistd.h>

kjit_status kjit_nvcc_start(struct arena *arena, string_vector arguments, struct process_result *out) {
    static const char *const KEPT[] = {"LD_LIBRARY_PATH",
                                       "HOME"}; // For a host compiler that needs them to start.
    struct process process = {.arguments = arguments};
    TRY(kjit_strings_split(arena, "TMPDIR=" STAGE " LC_ALL=C " HUGE_PAGES, " ", &process.environment));
    TRY(kjit_strings_add(arena, &process.environment,
                         kjit_arena_format(arena, "PATH=%s", kjit_program_path())));
    for (size_t i = 0; i < COUNT_OF(KEPT); i++)
        if (kjit_env(KEPT[i]))
            TRY(kjit_strings_add(arena, &process.environment,
                                 kjit_arena_format(arena, "%s=%s", KEPT[i], kjit_env(KEPT[i]))));
    return kjit_process_run(arena, &process, out);
}

// The host's folders have to be known before a run, to be given other names in it.
static kjit_status ask_host_compiler(struct file_table *table, struct nvcc_input *input) {
    struct arena *arena = table->arena;
    string_vector arguments = {0};
    struct process_result host;
    struct host_report report;
    uint32_t number;
    TRY(kjit_strings_add(arena, &arguments, input->nvcc->host_compiler));
    TRY(kjit_strings_split(arena, "-E -v -x c++ /dev/null -o /dev/null", " ", &arguments));
    // A host compiler that does not work is reported by the run.
    kjit_status status = kjit_nvcc_start(arena, arguments, &host);
    if (status != KJIT_OK) return status == KJIT_ERROR_UNAVAILABLE ? KJIT_OK : status;
    TRY(kjit_host_report_read(arena, host.output, &report));
    input->host_is_gcc = report.is_gcc;
    for (size_t i = 0; i < report.folders.count; i++)
        TRY(kjit_system_folder_add(table, report.folders.items[i], &number));
    return KJIT_OK;
}

kjit_status kjit_nvcc_input_make(const struct source *source, const struct nvcc *nvcc,
                                 struct nvcc_input *out) {
    *out = (struct nvcc_input){.nvcc = nvcc};
    if (nvcc) TRY(ask_host_compiler(source->table, out));
    return kjit_includes_find(&out->includes, source->table, (struct search_rules){.compiler = COMPILER_NVCC},
                              source->file, source->root);
}

// A file that the program did not write reads as empty.
static kjit_status read_output(struct arena *arena, const char *path, struct bytes *out) {
    *out = kjit_bytes("");
    kjit_status status = kjit_file_read(arena, AT_FDCWD, path, MAX_IMAGE_BYTES, out, NULL);
    return status == KJIT_ERROR_NOT_FOUND ? KJIT_OK : status;
}

static kjit_status read_symbols(struct arena *arena, const struct compiler_run *run, struct run_result *out) {
    struct ptx_items items;
    size_t count = run->expressions.count;
    if (!(out->symbols = kjit_arena_alloc(arena, count, sizeof *out->symbols))) return FAIL_NO_MEMORY();
    for (size_t i = 0; i < count; i++) out->symbols[i] = "";
    TRY(kjit_ptx_read(arena, out->ptx, &items));
    for (const struct ptx_item *item = items.items; item && item < items.items + items.count; item++) {
        const char *mark = item->kind == PTX_VARIABLE
                               ? memmem(item->name.data, item->name.size, ADDRESS_MARK, strlen(ADDRESS_MARK))
                               : NULL;
        size_t index = mark ? strtoul(mark + strlen(ADDRESS_MARK), NULL, 10) : count;
        if (index >= count) continue;
        struct bytes symbol = kjit_ptx_initial_address(item);
        if (!(out->symbols[index] = kjit_arena_copy(arena, symbol.data, symbol.size)))
            return FAIL_NO_MEMORY();
    }
    return KJIT_OK;
}

static kjit_status assemble(struct arena *arena, const struct compile_request *request,
                            const struct nvcc *nvcc, struct run_result *out) {
    string_vector arguments = {0};
    struct process_result ptxas;
    TRY(kjit_file_replace(AT_FDCWD, NVCC_STEM ".ptx", out->ptx, 0600));
    TRY(kjit_ptxas_arguments(arena, request, nvcc, &arguments));
    TRY(kjit_nvcc_start(arena, arguments, &ptxas));
    TRY(read_output(arena, NVCC_STEM ".cubin", &out->cubin));
    out->compiled = !ptxas.failed && out->cubin.size;
    out->log = kjit_arena_format(arena, "%s%s", out->log, ptxas.output);
    return out->log ? KJIT_OK : FAIL_NO_MEMORY();
}

static kjit_status reveal_each(const struct file_table *table, string_vector paths) {
    for (size_t i = 0; i < paths.count; i++)
        TRY(kjit_names_reveal(&table->names, table->system_dirs, &paths.items[i]));
    return KJIT_OK;
}

// A system header may include one of the user's, which the scan did not see and the stage lacks. The run then
// has to be made again, passing through. So does one whose preprocessor failed, since that may be why.
static kjit_status track(const struct source *source, struct nvcc_input *input,
                         const struct host_report *report, struct timespec started, bool *stands) {
    struct file_table *table = source->table;
    struct bytes preprocessed;
    size_t known = table->all.count, staged = table->staged_count;
    input->reading = (struct nvcc_reading){report->preprocessor, .searched = report->folders};
    TRY(read_output(table->arena, NVCC_STEM ".cpp1.ii", &preprocessed));
    if (preprocessed.size) {
        TRY(kjit_files_entered(table->arena, preprocessed, &input->reading.entered));
        TRY(reveal_each(table, input->reading.searched));
        TRY(reveal_each(table, input->reading.entered));
        TRY(kjit_nvcc_track(source, &input->reading));
        TRY(kjit_nvcc_check_late_files(table, known, started));
    }
    *stands = table->passes_through || table->request->headers_from || !input->includes.user_roots.count ||
              (preprocessed.size && table->staged_count == staged);
    return KJIT_OK;
}

static kjit_status run_on_stage(struct stage *stage, const struct source *source, struct nvcc_input *input,
                                const struct compiler_run *run, bool *stands, struct run_result *out) {
    struct arena *arena = source->table->arena;
    const struct compile_request *request = source->table->request;
    bool with_ir = run->product == PRODUCT_CODE && kjit_recipe_option(request->recipe, OPTION_LTO);
    string_vector arguments = {0};
    struct process_result nvcc;
    struct host_report report;
    struct timespec started;
    TRY(kjit_nvcc_arguments(source, input->nvcc, run, &arguments));
    TRY(kjit_strings_split(arena, "--keep-dir " STAGE " -o", " ", &arguments));
    TRY(kjit_strings_add(arena, &arguments, with_ir ? NVCC_STEM ".fatbin" : NVCC_STEM ".ptx"));
    TRY(kjit_nvcc_stage(stage, source, input, run));
    clock_gettime(CLOCK_REALTIME, &started);
    TRY(kjit_nvcc_start(arena, arguments, &nvcc));
    TRY(kjit_host_report_read(arena, nvcc.output, &report));
    if (!report.preprocessor)
        return FAIL(KJIT_ERROR_UNAVAILABLE, "%s did not run, with %s as its host compiler: %s",
                    input->nvcc->version, input->nvcc->host_compiler, report.log);
    *out = (struct run_result){.log = report.log};
    TRY(kjit_stage_tidy_log(stage, &out->log));
    if (run->product == PRODUCT_CODE) TRY(track(source, input, &report, started, stands));
    TRY(read_output(arena, NVCC_STEM ".ptx", &out->ptx));
    if (!(out->compiled = !nvcc.failed && out->ptx.size) || !*stands) return KJIT_OK;
    TRY(read_symbols(arena, run, out));
    TRY(kjit_prune(arena, out->ptx, &out->ptx));
    if (with_ir) return read_output(arena, NVCC_STEM ".ltoir", &out->lto_ir);
    kjit_stage_hide_folders(stage);
    return run->product != PRODUCT_CODE || request->arch.ptx_only
               ? KJIT_OK
               : assemble(arena, request, input->nvcc, out);
}

kjit_status kjit_nvcc_compile(const struct source *source, struct nvcc_input *input,
                              const struct compiler_run *run, struct run_result *out) {
    struct stage stage = {&input->includes, .scratch = source->scratch};
    bool stands = true;
    kjit_status status = run_on_stage(&stage, source, input, run, &stands, out);
    kjit_stage_close(&stage);
    TRY(status);
    if (stands) return kjit_replace(source->table->arena, &out->log, NVCC_STEM ".ptx", "input");
    source->table->passes_through = true;
    return kjit_nvcc_compile(source, input, run, out);
}
