// Lays out the folder in which nvcc runs.
//
// The source is written with the probe after it, so nvcc cannot read it where it is. It goes into a tree
// that mirrors the real folders, where each header that it finds beside itself is a one-line #include of the
// real one. If the user's files cannot be read as they are, the tree holds copies of them all.
#include "compile/nvcc/nvcc.h"

#include "base/buffer.h"
#include "compile/inputs/copies.h"
#include "compile/options/parts.h"
#include "compile/run/prune.h"

#include <errno.h>
#include <unistd.h>

#define SOURCE_LINK "beside" // To the source's folder in the tree, whose name an #include may not hold.
#define SOURCE_NAME ".kjit-source.cu"

// Headers in memory may be named "../x.h", so their folder is a deep one.
#define MEMORY_FOLDER "/memory/1/2/3/4/5/6/7/8"

struct work_folder {
    struct arena *arena;
    const struct source *source;
    const struct includes *includes;
    const char *folder, *tree;
    const char *copies; // The tree if it holds copies, or else "".
    struct buffer options;
};

static kjit_status make_link(const struct work_folder *work, const char *name, const char *target) {
    const char *path = kjit_arena_format(work->arena, "%s/%s", work->folder, name);
    if (!path || !target) return FAIL_NO_MEMORY();
    return symlink(target, path) == 0 ? KJIT_OK
                                      : FAIL(KJIT_ERROR_FILE, "cannot make %s: %s", path, strerror(errno));
}

// `path` and `text` are NULL where there was no memory to make them.
static kjit_status write_file(const struct work_folder *work, const char *folder, const char *path,
                              const char *text) {
    return path && text ? kjit_copy_write(work->arena, folder, path, text) : FAIL_NO_MEMORY();
}

static const char *include_of(const struct work_folder *work, const char *folder, const char *path) {
    return path ? kjit_arena_format(work->arena, "#include \"%s%s\"\n", folder, path) : NULL;
}

// In gcc's file of options, a backslash makes the next character plain text.
static void add_option(struct work_folder *work, const char *flag, const char *folder, const char *text) {
    const char *parts[] = {flag, folder, text};
    if (!text) work->options.failed = true;
    for (size_t i = 0; text && i < COUNT_OF(parts); i++)
        for (const char *at = parts[i]; *at; at++)
            kjit_buffer_format(&work->options, kjit_in_word(*at) ? "%c" : "\\%c", *at);
    kjit_buffer_text(&work->options, "\n");
}

static kjit_status write_memory_header(struct work_folder *work, const struct memory_header *header,
                                       size_t index) {
    struct arena *arena = work->arena;
    struct file file = {.name = header->name, .text = header->text, .is_users = !header->is_builtin};
    const char *text = kjit_marked_text(work->includes->table, &file);
    if (header->is_builtin)
        return write_file(work, work->folder, kjit_arena_format(arena, "/builtin/%s", header->name), text);
    if (*header->name == '/' && !header->file) return KJIT_OK;
    if (*header->name == '/')
        return FAIL(KJIT_ERROR_UNSUPPORTED,
                    "nvcc cannot be given the header %s from memory, since its name is an absolute path",
                    header->name);
    // A header in memory has no folder, so it must find nothing beside itself.
    const char *hidden = kjit_arena_format(arena, "/hidden/%zu/.kjit-header", index);
    TRY(write_file(work, work->folder, hidden, text));
    return write_file(work, work->folder, kjit_arena_format(arena, MEMORY_FOLDER "/%s", header->name),
                      include_of(work, work->folder, hidden));
}

static kjit_status write_headers(struct work_folder *work) {
    const struct includes *includes = work->includes;
    for (size_t i = 0; i < includes->memory.count; i++)
        if (!includes->memory.items[i]->is_builtin || includes->memory.items[i]->file ||
            includes->unexplained.count)
            TRY(write_memory_header(work, includes->memory.items[i], i));
    for (size_t i = 0; i < includes->memory_paths.count; i++) {
        struct memory_path beside = includes->memory_paths.items[i];
        const char *target = kjit_arena_format(work->arena, MEMORY_FOLDER "/%s", beside.name);
        TRY(write_file(work, work->tree, beside.path, include_of(work, work->folder, target)));
    }
    if (*work->copies) return kjit_copies_write(includes, work->tree);
    for (size_t i = 0; i < includes->beside_source.count; i++) {
        const char *path = includes->beside_source.items[i]->path;
        TRY(write_file(work, work->tree, path, include_of(work, "", path)));
    }
    return KJIT_OK;
}

static kjit_status write_source(struct work_folder *work, const struct compiler_run *run, const char *root) {
    const struct source *source = work->source;
    const char *text = kjit_marked_text(source->table, source->file);
    if (!text) return FAIL_NO_MEMORY();
    struct buffer whole = {0};
    kjit_buffer_format(&whole, "%s%s\n\n#pragma nv_diag_suppress 177, 550\n", text,
                       run->probe ? run->probe : "");
    // The PTX spells each symbol as the initial value of one of these.
    for (size_t i = 0; i < run->expressions.count; i++)
        kjit_buffer_format(&whole,
                           "static __device__ const volatile void *" ADDRESS_MARK
                           "%zu_ = (const volatile void *)(\n#line 1 \"<instantiate>\"\n%s\n);\n",
                           i, run->expressions.items[i]);
    TRY(kjit_buffer_finish_text(&whole, work->arena, &text));
    TRY(write_file(work, work->tree, kjit_arena_format(work->arena, "%s/" SOURCE_NAME, root), text));
    return make_link(work, SOURCE_LINK, kjit_arena_format(work->arena, "%s%s", work->tree, root));
}

// The file that nvcc is given: the macros, the pre-includes, and then the source.
static kjit_status write_main(struct work_folder *work) {
    const struct recipe *recipe = work->source->table->request->recipe;
    struct buffer main = {0};
    const char *text;
    for (size_t i = 0; i < recipe->options.count; i++)
        if (!kjit_macro_option_is_early(recipe->options.items[i]))
            kjit_macro_option_write(&main, recipe->options.items[i]);
    for (size_t i = 0; i < work->includes->pre_includes.count; i++) {
        const struct found_header *header = &work->includes->pre_includes.items[i];
        kjit_buffer_format(&main, "#include <%s%s>\n", header->is_copied ? work->copies : "", header->name);
    }
    kjit_buffer_text(&main, "#include \"" SOURCE_LINK "/" SOURCE_NAME "\"\n");
    TRY(kjit_buffer_finish_text(&main, work->arena, &text));
    return write_file(work, work->folder, "/" NVCC_STEM ".cu", text);
}

static kjit_status write_options(struct work_folder *work, const struct compiler_run *run, const char *root) {
    const struct includes *includes = work->includes;
    const struct compile_request *request = includes->table->request;
    const char *text;
    add_option(work, "-v", "", "");
    // libstdc++'s own checks call the host.
    if (run->product == PRODUCT_RAW_PTX) add_option(work, "-D", "", "_GLIBCXX_NO_ASSERTIONS");
    for (size_t i = 0; i < request->recipe->options.count; i++) {
        const char *option = request->recipe->options.items[i];
        if (kjit_macro_option_is_early(option))
            add_option(work, kjit_starts_with(option, OPTION_DEFINE) ? "-D" : "-U", "",
                       kjit_macro_option_name(option).data);
    }
    if (request->recipe->headers.count) add_option(work, "-I", work->folder, MEMORY_FOLDER);
    // The source may compute a name that the scan could not, and so has no #include beside it for that.
    for (size_t i = 0; !*work->copies && i < includes->unexplained.count; i++)
        if (includes->unexplained.items[i].file == includes->source.file && !kjit_starts_with(root, NOWHERE))
            add_option(work, "-iquote", "", root);
    for (size_t i = 0; i < includes->user_roots.count; i++)
        add_option(work, "-I", work->copies,
                   kjit_files_root(includes->table, INPUT_USER, includes->user_roots.items[i]));
    add_option(work, "-I", work->folder, "/builtin");
    // nvcc names these too, through the link. The first name is the one that messages and debuggers get.
    for (size_t i = 0; i < request->toolkit->include_dirs.count; i++) {
        const char *folder = request->toolkit->include_dirs.items[i];
        add_option(work, strcmp(kjit_file_name(folder), "cccl") == 0 ? "-isystem" : "-I", "", folder);
    }
    TRY(kjit_buffer_finish_text(&work->options, work->arena, &text));
    return write_file(work, work->folder, "/" NVCC_HOST_OPTIONS, text);
}

kjit_status kjit_nvcc_fill_folder(const struct source *source, const struct nvcc_input *input,
                                  const struct compiler_run *run, const char *folder) {
    struct arena *arena = source->table->arena;
    const struct includes *includes = &input->includes;
    const char *root = kjit_files_root(source->table, INPUT_USER, source->root),
               *host = input->nvcc->host_compiler;
    struct work_folder work = {
        arena, source, includes, folder, kjit_arena_format(arena, "%s/tree", folder), .copies = ""};
    if (!root || !work.tree) return FAIL_NO_MEMORY();
    if (includes->memory_is_hidden || kjit_copies_needed(includes)) work.copies = work.tree;
    TRY(kjit_copy_write(arena, folder, "/tree/", NULL));
    TRY(make_link(&work, NVCC_TOOLKIT, input->nvcc->top));
    TRY(make_link(&work, NVCC_HOST_FOLDER,
                  kjit_arena_copy(arena, host, (size_t)(kjit_file_name(host) - host))));
    TRY(write_headers(&work));
    TRY(write_source(&work, run, root));
    TRY(write_main(&work));
    return write_options(&work, run, root);
}
