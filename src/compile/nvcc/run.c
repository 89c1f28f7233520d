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
#include "worker/process.h"

#include <time.h>
#include <unistd.h>

kjit_status kjit_nvcc_input_make(const struct source *source, const struct nvcc *nvcc,
                                 struct nvcc_input *out) {
    *out = (struct nvcc_input){.nvcc = nvcc};
    return kjit_includes_find(&out->includes, source->table, (struct search_rules){.compiler = COMPILER_NVCC},
                              source->file, source->root);
}

static kjit_status start(struct arena *arena, const char *folder, string_vector arguments,
                         struct process_result *out) {
    static const char *const KEPT[] = {"LD_LIBRARY_PATH",
                                       "HOME"}; // For a host compiler that needs them to start.
    struct process process = {.arguments = arguments, .folder = folder};
    TRY(kjit_strings_split(arena, "TMPDIR=. LC_ALL=C " HUGE_PAGES, " ", &process.environment));
    TRY(kjit_strings_add(arena, &process.environment,
                         kjit_arena_format(arena, "PATH=%s", kjit_program_path())));
    for (size_t i = 0; i < COUNT_OF(KEPT); i++)
        if (kjit_env(KEPT[i]))
            TRY(kjit_strings_add(arena, &process.environment,
                                 kjit_arena_format(arena, "%s=%s", KEPT[i], kjit_env(KEPT[i]))));
    return kjit_process_run(arena, &process, out);
}

// A file that the program did not write reads as empty.
static kjit_status read_output(struct arena *arena, const char *folder, const char *ending,
                               struct bytes *out) {
    const char *path = kjit_arena_format(arena, "%s/" NVCC_STEM "%s", folder, ending);
    if (!path) return FAIL_NO_MEMORY();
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

static kjit_status read_ptx(const struct source *source, const struct compiler_run *run, const char *folder,
                            struct run_result *out) {
    struct arena *arena = source->table->arena;
    // nvcc puts its working directory before each name that has no folder.
    const char *text = out->ptx.data, *prefix = kjit_arena_format(arena, "\"%s/", folder);
    if (!prefix) return FAIL_NO_MEMORY();
    TRY(kjit_replace(arena, &text, prefix, "\""));
    out->ptx = kjit_bytes(text);
    TRY(read_symbols(arena, run, out));
    return kjit_prune(arena, out->ptx, &out->ptx);
}

static kjit_status assemble(struct arena *arena, const struct compile_request *request, const char *folder,
                            struct run_result *out) {
    string_vector arguments = {0};
    struct process_result ptxas;
    const char *path = kjit_arena_format(arena, "%s/" NVCC_STEM ".ptx", folder);
    if (!path) return FAIL_NO_MEMORY();
    TRY(kjit_file_replace(AT_FDCWD, path, out->ptx, 0600));
    TRY(kjit_ptxas_arguments(arena, request, &arguments));
    TRY(start(arena, folder, arguments, &ptxas));
    TRY(read_output(arena, folder, ".cubin", &out->cubin));
    out->compiled = !ptxas.failed && out->cubin.size;
    out->log = kjit_arena_format(arena, "%s%s", out->log, ptxas.output);
    return out->log ? KJIT_OK : FAIL_NO_MEMORY();
}

static kjit_status restore_names(const struct file_table *table, const char *folder, const char **log) {
    const char *tree = kjit_arena_format(table->arena, "%s/tree", folder);
    if (!tree) return FAIL_NO_MEMORY();
    const char *const NAMES[] = {tree, table->debug_folder, NOWHERE "/"};
    for (size_t i = 0; i < COUNT_OF(NAMES); i++) TRY(kjit_replace(table->arena, log, NAMES[i], ""));
    return KJIT_OK;
}

static kjit_status take_code(const struct source *source, struct nvcc_input *input, const char *folder,
                             const struct host_report *report, struct timespec started,
                             struct run_result *out) {
    struct arena *arena = source->table->arena;
    const struct compile_request *request = source->table->request;
    struct bytes preprocessed;
    size_t known = source->table->all.count;
    input->reading = (struct nvcc_reading){folder, report->preprocessor, .searched = report->folders};
    TRY(read_output(arena, folder, ".cpp1.ii", &preprocessed));
    TRY(kjit_files_entered(arena, preprocessed, &input->reading.entered));
    TRY(kjit_nvcc_track(source, &input->reading));
    TRY(kjit_nvcc_check_late_files(source->table, known, started));
    if (kjit_recipe_option(request->recipe, OPTION_LTO))
        return read_output(arena, folder, ".ltoir", &out->lto_ir);
    return request->arch.ptx_only ? KJIT_OK : assemble(arena, request, folder, out);
}

kjit_status kjit_nvcc_compile(const struct source *source, struct nvcc_input *input,
                              const struct compiler_run *run, struct run_result *out) {
    struct arena *arena = source->table->arena;
    const char *folder;
    string_vector arguments = {0};
    struct process_result nvcc;
    struct host_report report;
    struct timespec started;
    TRY(kjit_nvcc_arguments(source, input->nvcc, run, &arguments));
    TRY(kjit_scratch_add_folder(arena, source->scratch, &folder));
    TRY(kjit_nvcc_fill_folder(source, input, run, folder));
    clock_gettime(CLOCK_REALTIME, &started);
    TRY(start(arena, folder, arguments, &nvcc));
    TRY(kjit_host_report_read(arena, nvcc.output, &report));
    if (!report.preprocessor)
        return FAIL(KJIT_ERROR_UNAVAILABLE, "%s did not run, with %s as its host compiler: %s",
                    input->nvcc->version, input->nvcc->host_compiler, report.log);
    *out = (struct run_result){.log = report.log};
    TRY(read_output(arena, folder, ".ptx", &out->ptx));
    out->compiled = !nvcc.failed && out->ptx.size;
    if (out->compiled) TRY(read_ptx(source, run, folder, out));
    if (out->compiled && run->product == PRODUCT_CODE)
        TRY(take_code(source, input, folder, &report, started, out));
    return restore_names(source->table, folder, &out->log);
}
