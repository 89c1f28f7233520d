#include "compile/stage.h"

#include "base/buffer.h"
#include "base/file.h"
#include "compile/parts.h"
#include "compile/tokens.h"

#include <errno.h>
#include <unistd.h>

#define PRELUDE_NAME "__kjit_prelude.h"
#define BUILTIN_COPIES "/.kjit"

static struct arena *arena_of(const struct stage *stage) {
    return stage->includes->places->arena;
}

const char *kjit_stage_mark(const struct stage *stage, const struct file *file, size_t line) {
    struct buffer text = {0};
    struct bytes mark;
    kjit_buffer_format(&text, "#line %zu \"%s", line,
                       *file->name == '/' || !file->is_users ? "" : stage->shown);
    // The assembler cannot read a quote in a file's name, however it is escaped.
    for (const unsigned char *at = (const unsigned char *)file->name; *at; at++)
        kjit_buffer_format(&text, *at < ' ' || *at > '~' || *at == '\\' ? "\\%03o" : "%c",
                           *at == '"' ? '\'' : *at);
    kjit_buffer_text(&text, "\"\n");
    return kjit_buffer_finish(&text, arena_of(stage), &mark) == KJIT_OK ? mark.data : NULL;
}

static const char *marked_text(const struct stage *stage, const struct file *file) {
    const char *mark = kjit_stage_mark(stage, file, 1);
    return mark ? kjit_arena_format(arena_of(stage), "%s%s", mark, kjit_file_compiled(file).data) : NULL;
}

static kjit_status add_header(struct arena *arena, struct nvrtc_job *job, const char *name,
                              const char *text) {
    bool added =
        name && text && PUSH(arena, &job->header_names, name) && PUSH(arena, &job->header_texts, text);
    return added ? KJIT_OK : FAIL_NO_MEMORY();
}

static kjit_status add_forward(struct arena *arena, struct nvrtc_job *job, const char *name, const char *to) {
    if (!to) return FAIL_NO_MEMORY();
    return add_header(arena, job, name, kjit_arena_format(arena, "#include \"%s\"\n", to));
}

static kjit_status add_option(struct arena *arena, struct nvrtc_job *job, const char *flag,
                              const char *folder, const char *path) {
    const char *option = path ? kjit_arena_format(arena, "%s%s%s", flag, folder, path) : NULL;
    return option && PUSH(arena, &job->options, option) ? KJIT_OK : FAIL_NO_MEMORY();
}

// Makes each folder on the way, since "a/../b" needs "a".
static kjit_status make_folders(const struct stage *stage, const char *path, const char **out) {
    char *full = kjit_arena_format(arena_of(stage), "%s%s", stage->copies, path);
    if (!(*out = full)) return FAIL_NO_MEMORY();
    long depth = 0;
    for (char *at = full + strlen(stage->copies), *slash; (slash = strchr(at + 1, '/')); at = slash) {
        *slash = '\0';
        depth += strcmp(at, "/..") == 0 ? -1 : strcmp(at, "/.") != 0 && at[1];
        if (depth < 0) return FAIL(KJIT_ERROR_FILE, "cannot copy %s: it climbs above the root folder", path);
        if (mkdir(full, 0700) != 0 && errno != EEXIST)
            return FAIL(KJIT_ERROR_FILE, "cannot make %s: %s", full, strerror(errno));
        *slash = '/';
    }
    return KJIT_OK;
}

static kjit_status copy_file(const struct stage *stage, const struct file *file, const char *path) {
    const char *copy, *text = marked_text(stage, file);
    if (!text) return FAIL_NO_MEMORY();
    TRY(make_folders(stage, path, &copy));
    struct bytes there, wanted = {text, strlen(text)};
    // `#pragma once` must know a file that has two paths for one.
    if (file->first && path != file->first->path && access(copy, F_OK) != 0) {
        const char *first = kjit_arena_format(arena_of(stage), "%s%s", stage->copies, file->first->path);
        if (!first) return FAIL_NO_MEMORY();
        if (access(first, F_OK) == 0 && symlink(first, copy) == 0) return KJIT_OK;
    }
    if (access(copy, F_OK) != 0) return kjit_file_replace(AT_FDCWD, copy, wanted, 0600);
    TRY(kjit_file_read(arena_of(stage), AT_FDCWD, copy, 2 * MAX_SOURCE_BYTES, &there, NULL));
    if (strcmp(there.data, text) == 0) return KJIT_OK;
    return FAIL(KJIT_ERROR_UNSUPPORTED,
                "cannot copy %s for the compiler: through a linked folder, its path is also another header's",
                path);
}

static kjit_status copy_files(struct stage *stage, struct nvrtc_job *job) {
    const struct includes *includes = stage->includes;
    struct arena *arena = arena_of(stage);
    const char *unused;
    TRY(kjit_scratch_make(arena, stage->scratch));
    char *copies = kjit_arena_format(arena, "%s/XXXXXX", stage->scratch->path);
    if (!copies) return FAIL_NO_MEMORY();
    if (!mkdtemp(copies)) return FAIL(KJIT_ERROR_FILE, "cannot make %s: %s", copies, strerror(errno));
    stage->copies = copies;
    TRY(make_folders(stage, job->name, &unused));
    for (size_t i = 0; i < includes->places->all.count; i++) {
        const struct place *place = includes->places->all.items[i];
        if (place->file && place->input.base != INPUT_TOOLKIT)
            TRY(copy_file(stage, place->file, place->path));
    }
    struct map forwarded = {0};
    for (size_t i = 0; i < includes->absolute.count; i++) {
        const char *path = includes->absolute.items[i]->path;
        if (kjit_map_get(&forwarded, path, strlen(path))) continue;
        if (!kjit_map_put(arena, &forwarded, path, strlen(path), job)) return FAIL_NO_MEMORY();
        TRY(add_forward(arena, job, path, kjit_arena_format(arena, "%s%s", stage->copies, path)));
    }
    job->name = kjit_arena_format(arena, "%s%s", stage->copies, job->name);
    return job->name ? KJIT_OK : FAIL_NO_MEMORY();
}

static bool needs_copies(const struct stage *stage) {
    const struct includes *includes = stage->includes;
    if (stage->must_copy) return true;
    // Stored headers are copied even if there are none, to hide what is on disk now.
    if (includes->places->request->headers_from)
        for (size_t i = 0; i < includes->places->all.count; i++) {
            const struct place *place = includes->places->all.items[i];
            if (place->input.base != INPUT_TOOLKIT &&
                (place->file || !kjit_starts_with(place->path, NOWHERE)))
                return true;
        }
    for (size_t i = 0; i < includes->files.count; i++) {
        const struct file *file = includes->files.items[i];
        if (file->first && (file->compiled.data || strchr(file->name, '"'))) return true;
    }
    for (size_t i = 0; i < includes->memory.count; i++)
        if (includes->memory.items[i]->file && includes->memory.items[i]->shadowed) return true;
    return includes->places->request->headers_from && includes->unexplained.count;
}

static kjit_status add_memory_header(const struct stage *stage, const struct memory_header *header,
                                     size_t index, struct nvrtc_job *job) {
    struct arena *arena = arena_of(stage);
    if (header->is_builtin && !header->file) return KJIT_OK;
    if (header->is_builtin && header->shadowed) {
        const char *path = kjit_arena_format(arena, BUILTIN_COPIES "/%s", header->name);
        if (!path) return FAIL_NO_MEMORY();
        return copy_file(stage, header->file, path);
    }
    if (header->is_builtin || !header->file) return add_header(arena, job, header->name, header->text.data);
    if (!header->file->scan.references.count && !*stage->shown)
        return add_header(arena, job, header->name, kjit_file_compiled(header->file).data);
    // Under its own name, the header would look for its "includes" in the working directory.
    const char *hidden = kjit_arena_format(arena, NOWHERE "/%zu.h", index);
    TRY(add_forward(arena, job, header->name, hidden));
    return add_header(arena, job, hidden, marked_text(stage, header->file));
}

static kjit_status add_search_path(const struct stage *stage, struct nvrtc_job *job) {
    const struct includes *includes = stage->includes;
    struct arena *arena = arena_of(stage);
    for (size_t i = 0; i < includes->path.count; i++)
        TRY(add_option(arena, job, OPTION_INCLUDE_PATH, stage->copies,
                       kjit_places_root(includes->places, INPUT_USER, includes->path.items[i])));
    if (*stage->copies) TRY(add_option(arena, job, OPTION_INCLUDE_PATH, stage->copies, BUILTIN_COPIES));
    const string_vector *folders = &includes->places->request->toolkit->info.include_dirs;
    for (size_t i = 0; i < folders->count; i++)
        TRY(add_option(arena, job, OPTION_INCLUDE_PATH, "", folders->items[i]));
    return KJIT_OK;
}

kjit_status kjit_stage(struct stage *stage, const char *prelude, struct nvrtc_job *job) {
    const struct includes *includes = stage->includes;
    struct arena *arena = arena_of(stage);
    // Under a bare name, the source would look for its "includes" in the working directory.
    const char *folder = kjit_places_root(includes->places, INPUT_USER, includes->source.root);
    const char *name = includes->source.file->name, *slash = strrchr(name, '/');
    job->name = folder ? kjit_arena_format(arena, "%s/%s", folder, slash ? slash + 1 : name) : NULL;
    if (!job->name) return FAIL_NO_MEMORY();
    stage->copies = "";
    if (needs_copies(stage)) TRY(copy_files(stage, job));
    for (size_t i = 0; i < includes->memory.count; i++)
        TRY(add_memory_header(stage, includes->memory.items[i], i, job));
    TRY(add_search_path(stage, job));
    if (prelude && *prelude) {
        TRY(add_header(arena, job, PRELUDE_NAME, prelude));
        TRY(add_option(arena, job, OPTION_PRE_INCLUDE, "", PRELUDE_NAME));
    }
    for (size_t i = 0; i < includes->pre_includes.count; i++) {
        const struct found *file = &includes->pre_includes.items[i];
        TRY(add_option(arena, job, OPTION_PRE_INCLUDE, file->is_copied ? stage->copies : "", file->name));
    }
    return KJIT_OK;
}
