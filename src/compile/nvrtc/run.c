// Sets out a source for NVRTC, and runs it once. Headers on disk come from the stage, and the rest from
// memory.
#include "compile/nvrtc/input.h"

#include "compile/inputs/host_macros.h"
#include "compile/inputs/stage.h"
#include "compile/nvrtc/assemble.h"
#include "compile/options/parts.h"

#define PRELUDE_NAME "__kjit_prelude.h"
#define PRELUDE_TAIL_NAME "__kjit_prelude_tail.h"
#define BUILTIN_FOLDER "/builtin"
#define SOURCE_LINK "/source"

struct staging {
    struct arena *arena;
    const struct includes *includes;
    struct stage stage;
    bool blanks_toolkit;
    struct nvrtc_job job;
};

kjit_status kjit_nvrtc_input_make(const struct source *source, struct nvrtc_input *out) {
    struct search_rules rules = {.compiler = COMPILER_NVRTC};
    for (uint32_t i = 0; i < source->table->request->toolkit->include_dirs.count; i++)
        if (!PUSH(source->table->arena, &rules.system_roots, i)) return FAIL_NO_MEMORY();
    *out = (struct nvrtc_input){0};
    TRY(kjit_includes_find(&out->includes, source->table, rules, source->file, source->root));
    TRY(kjit_words_find(&out->includes, &out->words));
    return kjit_prelude_make(out);
}

static kjit_status add_header(struct staging *staging, const char *name, const char *text) {
    TRY(kjit_strings_add(staging->arena, &staging->job.header_names, name));
    return kjit_strings_add(staging->arena, &staging->job.header_texts, text);
}

static kjit_status add_forward(struct staging *staging, const char *name, const char *path) {
    return add_header(staging, name,
                      path ? kjit_arena_format(staging->arena, "#include \"%s\"\n", path) : NULL);
}

// `path` is NULL where there was no memory to make it.
static kjit_status add_option(struct staging *staging, const char *flag, const char *folder,
                              const char *path) {
    return kjit_strings_add(staging->arena, &staging->job.options,
                            path ? kjit_arena_format(staging->arena, "%s%s%s", flag, folder, path) : NULL);
}

static kjit_status forward_absolute_paths(struct staging *staging) {
    const struct file_table *table = staging->includes->table;
    for (size_t i = 0; i < table->all.count && !table->passes_through; i++) {
        const struct lookup *lookup = table->all.items[i];
        if (lookup->input.base == INPUT_ABSOLUTE && kjit_includes_have(staging->includes, lookup))
            TRY(add_forward(staging, lookup->path, kjit_stage_file(&staging->stage, lookup)));
    }
    return KJIT_OK;
}

static kjit_status add_memory_header(struct staging *staging, const struct memory_header *header) {
    const struct includes *includes = staging->includes;
    if (header->is_builtin && !header->file && !includes->unexplained.count) return KJIT_OK;
    // NVRTC looks in memory before any folder, so this one has to be a file.
    if (header->is_builtin && header->shadowed)
        return kjit_stage_write(&staging->stage,
                                kjit_arena_format(staging->arena, BUILTIN_FOLDER "/%s", header->name),
                                header->text.data);
    if (header->is_builtin && staging->blanks_toolkit &&
        (kjit_bytes_have(header->text, "#include <cu") || kjit_bytes_have(header->text, "#include <thrust")))
        return add_header(staging, header->name, "");
    if (header->is_builtin || !header->file ||
        (!header->file->scan.references.count && !*includes->table->debug_folder))
        return add_header(staging, header->name, header->text.data);
    // Under its own name, the header would look for its "includes" in the working directory.
    char unique[DIGEST_TEXT_SIZE];
    kjit_digest_text(kjit_digest(header->name, strlen(header->name)), unique);
    const char *hidden = kjit_arena_format(staging->arena, NOWHERE "/%s.h", unique);
    if (!hidden) return FAIL_NO_MEMORY();
    TRY(add_forward(staging, header->name, hidden));
    return add_header(staging, hidden, kjit_marked_text(staging->arena, header->file));
}

static kjit_status blank_toolkit(struct staging *staging) {
    struct map blanked = {0};
    for (size_t i = 0; i < staging->includes->inclusions.count; i++) {
        const struct inclusion *inclusion = &staging->includes->inclusions.items[i];
        struct bytes name = inclusion->name;
        if (inclusion->outcome != FOUND_SYSTEMS || kjit_map_get(&blanked, name.data, name.size)) continue;
        if (!kjit_map_put(staging->arena, &blanked, name.data, name.size, staging)) return FAIL_NO_MEMORY();
        TRY(add_header(staging, kjit_arena_copy(staging->arena, name.data, name.size), ""));
    }
    return add_option(staging, "-Xcudafe=", "", NO_ERROR_LIMIT);
}

static kjit_status add_search_path(struct staging *staging) {
    const struct root_list *roots = &staging->includes->user_roots;
    const struct stage *stage = &staging->stage;
    struct map added = {0};
    // The stage lacks the folders that hold nothing, and NVRTC would try each for every header. gcc searches
    // a folder only once, which #include_next shows.
    for (size_t i = 0; i < roots->count; i++) {
        const char *folder = stage->roots.items[roots->items[i]], *identity;
        TRY(kjit_path_identity(staging->arena, folder, &identity));
        if (!identity || kjit_map_get(&added, identity, strlen(identity))) continue;
        if (!kjit_map_put(staging->arena, &added, identity, strlen(identity), staging))
            return FAIL_NO_MEMORY();
        TRY(add_option(staging, OPTION_INCLUDE_PATH, "", folder));
    }
    TRY(add_option(staging, OPTION_INCLUDE_PATH, stage->path, BUILTIN_FOLDER));
    for (size_t i = 0; i < stage->system_dirs.count; i++)
        TRY(add_option(staging, OPTION_INCLUDE_PATH, "", stage->system_dirs.items[i]));
    return KJIT_OK;
}

// The source looks for its "includes" in the folder of this name, which is also `__BASE_FILE__`. A
// precompiled header knows a file with `#pragma once` only by its path, and so cannot have a link for that
// folder.
static kjit_status name_job(struct staging *staging, const struct source *source, bool may_precompile) {
    struct stage *stage = &staging->stage;
    const char *folder = stage->roots.items[source->root];
    if (!may_precompile && kjit_starts_with(folder, stage->tree)) {
        if (stage->real_path) TRY(kjit_stage_link_root(stage, SOURCE_LINK, source->root));
        folder = kjit_arena_format(staging->arena, "%s" SOURCE_LINK, stage->path);
    }
    staging->job.name =
        folder ? kjit_arena_format(staging->arena, "%s/%s", folder, kjit_file_name(source->file->name))
               : NULL;
    return staging->job.name ? KJIT_OK : FAIL_NO_MEMORY();
}

static kjit_status add_headers(struct staging *staging, const struct nvrtc_input *input) {
    const struct includes *includes = staging->includes;
    TRY(forward_absolute_paths(staging));
    for (size_t i = 0; i < includes->memory.count; i++)
        TRY(add_memory_header(staging, includes->memory.items[i]));
    if (staging->blanks_toolkit) TRY(blank_toolkit(staging));
    TRY(add_search_path(staging));
    if (*input->prelude_tail) TRY(add_header(staging, PRELUDE_TAIL_NAME, input->prelude_tail));
    if (*input->prelude) {
        TRY(add_header(staging, PRELUDE_NAME, input->prelude));
        TRY(add_option(staging, OPTION_PRE_INCLUDE, "", PRELUDE_NAME));
    }
    for (size_t i = 0; i < includes->inclusions.count; i++) {
        const struct inclusion *it = &includes->inclusions.items[i];
        if (it->reference->is_option && !(staging->blanks_toolkit && it->outcome == FOUND_SYSTEMS))
            TRY(add_option(staging, OPTION_PRE_INCLUDE, "", kjit_stage_pre_include(&staging->stage, it)));
    }
    return KJIT_OK;
}

// With line information, 12.0's assembler for sm_90 crashes on an inlined function. 12.4's does not.
static bool can_have_lines(const struct compile_request *request) {
    return kjit_toolkit_since(request->toolkit, 12, 4) || request->arch.major < 9 || request->arch.ptx_only;
}

static kjit_status add_options(struct staging *staging, const struct source *source,
                               const struct nvrtc_input *input, enum product product, bool ptx_only) {
    const struct compile_request *request = source->table->request;
    const struct recipe *recipe = request->recipe;
    struct arena *arena = staging->arena;
    string_vector *options = &staging->job.options;
    struct arch arch = request->arch;
    arch.ptx_only |= ptx_only;
    TRY(kjit_nvrtc_base_options(arena, request, arch, options));
    for (size_t i = 0; i < recipe->options.count; i++)
        if (kjit_macro_option_is_early(recipe->options.items[i]))
            TRY(kjit_strings_add(arena, options, recipe->options.items[i]));
    bool raised = input->standard > kjit_recipe_standard(recipe) && input->standard > 14;
    for (size_t i = 0; raised && i < options->count; i++)
        if (kjit_starts_with(options->items[i], OPTION_STANDARD)) options->items[i] = OPTION_STANDARD "17";
    for (size_t i = 0; i < input->options.count; i++)
        TRY(kjit_strings_add(arena, options, input->options.items[i]));
    // Each comes after any --diag-suppress of the user's.
    string_vector numbers = {0};
    TRY(kjit_strings_split(arena, IGNORED_NUMBERS, " ", &numbers));
    for (size_t i = 0; kjit_recipe_has_suppression(recipe) && i < numbers.count; i++)
        TRY(add_option(staging, "--diag-warn=", "", numbers.items[i]));
    if (input->hides_host_code && product != PRODUCT_HOST_CODE)
        TRY(kjit_strings_add(arena, options, OPTION_DEFAULT_DEVICE));
    // It costs nothing, and lets one cache entry serve the emulator and the sanitizer too.
    bool may_name_files = staging->stage.is_anonymous || *source->table->debug_folder;
    if (!kjit_recipe_option(recipe, OPTION_DEBUG) && may_name_files && can_have_lines(request))
        TRY(kjit_strings_add(arena, options, OPTION_LINE_INFO));
    if (kjit_recipe_links(recipe)) TRY(kjit_strings_add(arena, options, OPTION_RELOCATABLE));
    if (product == PRODUCT_LTO_IR) TRY(kjit_strings_add(arena, options, OPTION_LTO));
    if (!kjit_toolkit_since(request->toolkit, 12, 9)) return KJIT_OK;
    return kjit_strings_add(arena, options,
                            kjit_arena_format(arena, "--frandom-seed=%u", kjit_source_seed(source)));
}

static kjit_status write_source(struct staging *staging, const struct source *source,
                                const struct nvrtc_input *input, bool precompiled,
                                const struct compiler_run *run) {
    const struct preamble *preamble = &input->preamble;
    const char *text = source->file->text.data, *start = kjit_line_mark(staging->arena, source->file, 1),
               *rest = kjit_line_mark(staging->arena, source->file, preamble->lines + 1);
    struct buffer whole = {0};
    if (!start || !rest) return FAIL_NO_MEMORY();
    if (precompiled)
        kjit_buffer_format(&whole, "%s" PREAMBLE_END, preamble->directives);
    else if (preamble->size)
        kjit_buffer_format(&whole, "%s%.*s", start, (int)preamble->size, text);
    if (*input->prelude_tail) kjit_buffer_text(&whole, "#include <" PRELUDE_TAIL_NAME ">\n");
    // NVRTC adds lines of its own, which a last backslash must not join.
    kjit_buffer_format(&whole, "%s%s%s", rest, text + preamble->size, run->probe ? run->probe : "\n\n");
    // This keeps the back end from running, in case nothing else fails.
    if (run->product == PRODUCT_HOST_CODE) kjit_buffer_text(&whole, "\n\n#error " PROBE_NAME "\n");
    staging->job.expressions = run->expressions;
    return kjit_buffer_finish_text(&whole, staging->arena, &staging->job.source);
}

static kjit_status restore_names(const struct staging *staging, const char **log) {
    const char *const NAMES[][2] = {
        {"__nv_name_map", "<instantiate>"},
        {"#pragma nv_mangled_name &", "while instantiating      "},
    };
    for (size_t i = 0; i < COUNT_OF(NAMES); i++)
        TRY(kjit_replace(staging->arena, log, NAMES[i][0], NAMES[i][1]));
    return kjit_stage_tidy_log(&staging->stage, log);
}

// The caller ends `pch` and closes the stage, whether or not this succeeds.
static kjit_status run_job(struct staging *staging, const struct source *source, struct nvrtc_input *input,
                           const struct compiler_run *run, bool apart, struct pch *pch,
                           struct run_result *out) {
    TRY(kjit_stage_open(&staging->stage));
    TRY(add_options(staging, source, input, run->product, run->product != PRODUCT_CODE || apart));
    TRY(add_headers(staging, input));
    // `__BASE_FILE__` would be the name under which the headers were precompiled.
    bool may_precompile = input->has_preamble && !input->includes.once_by_two_paths &&
                          !kjit_word(&input->words, kjit_bytes("__BASE_FILE__"));
    TRY(name_job(staging, source, may_precompile));
    if (may_precompile && !run->no_shortcuts && !staging->blanks_toolkit)
        TRY(kjit_pch_start(source, &input->preamble, run->product == PRODUCT_CODE, &staging->job, pch));
    if (run->product == PRODUCT_ANSWERS) TRY(add_option(staging, "-Xcudafe=", "", NO_ERROR_LIMIT));
    TRY(write_source(staging, source, input, pch->fd >= 0, run));
    TRY(kjit_nvrtc_run(staging->arena, source->table->request, &staging->job, out));
    return kjit_pch_finish(source->table, pch, out);
}

kjit_status kjit_nvrtc_compile(const struct source *source, struct nvrtc_input *input,
                               const struct compiler_run *run, struct run_result *out) {
    struct staging staging = {source->table->arena,
                              &input->includes,
                              {&input->includes, .scratch = source->scratch},
                              .blanks_toolkit = run->product == PRODUCT_HOST_CODE};
    struct pch pch = NO_PCH;
    bool apart = run->product == PRODUCT_CODE && !run->no_shortcuts && kjit_assemble_pays(&input->includes);
    kjit_status status = run_job(&staging, source, input, run, apart, &pch, out);
    kjit_pch_end(&pch);
    kjit_stage_close(&staging.stage);
    TRY(status);
    if (apart && out->compiled && !out->shortcut_failed)
        TRY(kjit_assemble(staging.arena, source->table->request, out));
    if (input->includes.unexplained.count)
        TRY(kjit_files_distrust(
            source->table,
            kjit_arena_format(
                staging.arena,
                "%s computes the name of an #include, and only nvcc can tell which file that is",
                input->includes.unexplained.items[0].file->name)));
    return restore_names(&staging, &out->log);
}
