// Adds to the stage what only nvcc needs: the headers that NVRTC takes from memory, the source with the probe
// after it, the file that nvcc is given, and the host compiler's options.
#include "compile/nvcc/nvcc.h"

#include "base/buffer.h"
#include "compile/inputs/host_macros.h"
#include "compile/options/parts.h"
#include "compile/run/prune.h"

#include <unistd.h>

#define SOURCE_LINK "/source" // To the source's folder in the tree, whose name an #include may not hold.
#define SOURCE_FILE SOURCE_LINK "/.kjit-source.cu"
#define BUILTIN_FOLDER "/builtin"

// Headers in memory may be named "../x.h", so their folder is a deep one.
#define MEMORY_FOLDER "/memory/1/2/3/4/5/6/7/8"

#define IN_STAGE(path) (&(path)[sizeof STAGE - 1])

static kjit_status write_buffer(struct stage *stage, const char *path, struct buffer *buffer) {
    const char *text;
    TRY(kjit_buffer_finish_text(buffer, stage->includes->table->arena, &text));
    return kjit_stage_write(stage, path, text);
}

static kjit_status write_memory_header(struct stage *stage, const struct memory_header *header,
                                       size_t index) {
    struct file_table *table = stage->includes->table;
    struct arena *arena = table->arena;
    const char *text = kjit_marked_text(
        arena, header->file ? header->file : &(struct file){header->name, .text = header->text});
    if (header->is_builtin)
        return kjit_stage_write(stage, kjit_arena_format(arena, BUILTIN_FOLDER "/%s", header->name), text);
    if (*header->name == '/' && !header->file) return KJIT_OK;
    if (*header->name == '/')
        return FAIL(KJIT_ERROR_UNSUPPORTED,
                    "nvcc cannot be given the header %s from memory, since its name is an absolute path",
                    header->name);
    // A header in memory has no folder, so it must find nothing beside itself.
    TRY(kjit_stage_write(stage, kjit_arena_format(arena, "/hidden/%zu/.kjit-header", index), text));
    return kjit_stage_write(
        stage, kjit_arena_format(arena, MEMORY_FOLDER "/%s", header->name),
        kjit_arena_format(arena, "#include \"" STAGE "/hidden/%zu/.kjit-header\"\n", index));
}

static kjit_status write_headers(struct stage *stage) {
    const struct includes *includes = stage->includes;
    for (size_t i = 0; i < includes->memory.count; i++)
        if (!includes->memory.items[i]->is_builtin || includes->memory.items[i]->file ||
            includes->unexplained.count)
            TRY(write_memory_header(stage, includes->memory.items[i], i));
    for (size_t i = 0; i < includes->memory_paths.count; i++) {
        const char *path = includes->memory_paths.items[i];
        const char *seen = kjit_arena_format(includes->table->arena, "%s%s",
                                             includes->table->passes_through ? "" : stage->tree, path);
        if (!seen) return FAIL_NO_MEMORY();
        if (access(seen, F_OK) == 0)
            return FAIL(
                KJIT_ERROR_UNSUPPORTED,
                "nvcc would read %s in place of the header in memory that has its name; rename one of them",
                path);
    }
    return KJIT_OK;
}

static bool computes_a_name(const struct includes *includes) {
    for (size_t i = 0; i < includes->inclusions.count; i++)
        if (includes->inclusions.items[i].outcome == NAME_UNKNOWN &&
            includes->inclusions.items[i].from == includes->source.file)
            return true;
    return false;
}

// Only the real file has beside it every header that it may come to name.
static kjit_status include_real_source(const struct stage *stage, const struct source *source,
                                       const char **text) {
    const struct file *file = source->file;
    struct lookup *real;
    TRY(kjit_files_look(source->table, INPUT_USER, source->root, kjit_file_name(file->name), &real));
    size_t size = source->root == ROOT_SOURCE ? source->table->request->recipe->source.size : file->text.size;
    if (!real->file || !kjit_bytes_equal(real->file->text, (struct bytes){file->text.data, size}))
        return FAIL(KJIT_ERROR_FILE, "%s changed during the compile", file->name);
    const char *path = kjit_stage_file(stage, real), *assertions = file->text.data + size;
    *text = path ? kjit_arena_format(source->table->arena, "#include \"%s\"\n%s", path, assertions) : NULL;
    return KJIT_OK;
}

static kjit_status write_source(struct stage *stage, const struct source *source,
                                const struct compiler_run *run) {
    const char *text = kjit_marked_text(source->table->arena, source->file);
    if (source->table->passes_through && *source->table->request->recipe->roots.items[source->root] &&
        computes_a_name(stage->includes))
        TRY(include_real_source(stage, source, &text));
    if (!text) return FAIL_NO_MEMORY();
    TRY(kjit_stage_link_root(stage, SOURCE_LINK, source->root));
    struct buffer whole = {0};
    kjit_buffer_format(&whole, "%s%s\n\n#pragma nv_diag_suppress 177, 550\n", text,
                       run->probe ? run->probe : "");
    // The PTX spells each symbol as the initial value of one of these.
    for (size_t i = 0; i < run->expressions.count; i++)
        kjit_buffer_format(&whole,
                           "static __device__ const volatile void *" ADDRESS_MARK
                           "%zu_ = (const volatile void *)(\n#line 1 \"<instantiate>\"\n%s\n);\n",
                           i, run->expressions.items[i]);
    return write_buffer(stage, SOURCE_FILE, &whole);
}

// The file that nvcc is given: the macros, the pre-includes, and then the source.
static kjit_status write_main(struct stage *stage) {
    const struct includes *includes = stage->includes;
    const struct recipe *recipe = includes->table->request->recipe;
    struct buffer main = {0};
    kjit_buffer_text(&main, "#line 1 \"" OPTIONS_NAME "\"\n");
    for (size_t i = 0; i < recipe->options.count; i++)
        if (!kjit_macro_option_is_early(recipe->options.items[i]))
            kjit_macro_option_write(&main, recipe->options.items[i]);
    for (size_t i = 0; i < includes->inclusions.count; i++) {
        if (!includes->inclusions.items[i].reference->is_option) continue;
        const char *path = kjit_stage_pre_include(stage, &includes->inclusions.items[i]);
        if (path)
            kjit_buffer_format(&main, strchr(path, '>') ? "#include \"%s\"\n" : "#include <%s>\n", path);
        main.failed |= !path;
    }
    kjit_buffer_text(&main, "#include \"" STAGE SOURCE_FILE "\"\n");
    return write_buffer(stage, IN_STAGE(NVCC_STEM ".cu"), &main);
}

// In gcc's file of options, a backslash makes the next character plain text.
static void add_option(struct buffer *options, const char *flag, const char *text) {
    kjit_buffer_text(options, flag);
    for (const char *at = text; *at; at++)
        kjit_buffer_format(options, kjit_in_word(*at) ? "%c" : "\\%c", *at);
    kjit_buffer_text(options, "\n");
}

static void add_folders(const struct stage *stage, struct buffer *options) {
    const struct includes *includes = stage->includes;
    const struct compile_request *request = includes->table->request;
    if (request->recipe->headers.count) add_option(options, "-I", STAGE MEMORY_FOLDER);
    for (size_t i = 0; i < includes->user_roots.count; i++)
        add_option(options, "-I", stage->roots.items[includes->user_roots.items[i]]);
    add_option(options, "-I", STAGE BUILTIN_FOLDER);
    // nvcc and the host compiler name these too. The first name is the one that the code gets.
    const string_vector *toolkit = &request->toolkit->include_dirs;
    for (size_t i = 0; i < stage->system_dirs.count; i++) {
        bool is_plain = i < toolkit->count && strcmp(kjit_file_name(toolkit->items[i]), "cccl") != 0;
        add_option(options, is_plain ? "-I" : "-isystem", stage->system_dirs.items[i]);
    }
}

static kjit_status write_options(struct stage *stage, const struct nvcc_input *input,
                                 const struct compiler_run *run) {
    const struct recipe *recipe = stage->includes->table->request->recipe;
    struct buffer options = {0};
    add_option(&options, "-v", "");
    if (input->host_is_gcc) add_option(&options, "-fno-canonical-system-headers", "");
    // libstdc++'s own checks call the host.
    if (run->product == PRODUCT_RAW_PTX) add_option(&options, "-D", "_GLIBCXX_NO_ASSERTIONS");
    for (size_t i = 0; i < recipe->options.count; i++) {
        const char *option = recipe->options.items[i];
        if (kjit_macro_option_is_early(option))
            add_option(&options, kjit_starts_with(option, OPTION_DEFINE) ? "-D" : "-U",
                       kjit_macro_option_name(option).data);
    }
    add_folders(stage, &options);
    return write_buffer(stage, IN_STAGE(NVCC_HOST_OPTIONS), &options);
}

kjit_status kjit_nvcc_stage(struct stage *stage, const struct source *source, const struct nvcc_input *input,
                            const struct compiler_run *run) {
    const char *host = input->nvcc->host_compiler;
    TRY(kjit_stage_open(stage));
    TRY(kjit_stage_link(stage, IN_STAGE(NVCC_TOOLKIT), input->nvcc->top));
    if (!stage->is_anonymous)
        return FAIL(KJIT_ERROR_UNAVAILABLE,
                    "nvcc needs /proc, and leave to open descriptors from %d on (ulimit -n)", STAGE_FD);
    TRY(kjit_stage_link(stage, IN_STAGE(NVCC_HOST_FOLDER),
                        kjit_arena_copy(source->table->arena, host, (size_t)(kjit_file_name(host) - host))));
    TRY(write_headers(stage));
    TRY(write_source(stage, source, run));
    TRY(write_main(stage));
    return write_options(stage, input, run);
}
