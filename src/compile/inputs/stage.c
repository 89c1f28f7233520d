// Both compilers put their working directory and their include folders into line information. So they run in
// "/", and reach the stage and the system's folders through descriptors with fixed numbers.
#include "compile/inputs/stage.h"

#include "base/buffer.h"
#include "base/log.h"
#include "base/os/file.h"

#include <errno.h>
#include <limits.h>
#include <sched.h>
#include <unistd.h>

#define TREE "/tree"

const char *kjit_line_mark(struct arena *arena, const struct file *file, size_t line) {
    struct buffer text = {0};
    const char *mark;
    kjit_buffer_format(&text, "#line %zu \"", line);
    for (const unsigned char *at = (const unsigned char *)(file->shown ? file->shown : file->name); *at; at++)
        kjit_buffer_format(&text, *at < ' ' || *at > '~' || *at == '\\' ? "\\%03o" : "%c",
                           *at == '"' ? '\'' : *at);
    kjit_buffer_text(&text, "\"\n");
    return kjit_buffer_finish_text(&text, arena, &mark) == KJIT_OK ? mark : NULL;
}

const char *kjit_marked_text(struct arena *arena, const struct file *file) {
    const char *mark = kjit_line_mark(arena, file, 1);
    return mark ? kjit_arena_format(arena, "%s%s", mark, file->text.data) : NULL;
}

static struct arena *arena_of(const struct stage *stage) {
    return stage->includes->table->arena;
}

// Opens `folder` as descriptor `number`, which nvcc inherits. `*seen` gets its path through that, or else
// stays the real one.
static kjit_status mount(struct stage *stage, const char *folder, int number, const char **seen) {
    int opened = open(*seen = folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (opened < 0 && (errno == ENOENT || errno == ENOTDIR)) return KJIT_OK;
    int fd = fcntl(opened, F_DUPFD, number);
    if (opened >= 0) close(opened);
    const char *path = kjit_arena_format(arena_of(stage), DESCRIPTORS "%d", number);
    if (!path || (fd >= 0 && !PUSH(arena_of(stage), &stage->descriptors, fd))) {
        if (fd >= 0) close(fd);
        return FAIL_NO_MEMORY();
    }
    if (fd == number && access(path, F_OK) == 0)
        *seen = path;
    else
        stage->is_anonymous = false;
    return KJIT_OK;
}

// Most small modules need no temporary folder.
static kjit_status make_stage(struct stage *stage) {
    if (stage->real_path) return KJIT_OK;
    TRY(kjit_scratch_add_folder(arena_of(stage), stage->scratch, &stage->real_path));
    TRY(mount(stage, stage->real_path, STAGE_FD, &stage->path));
    return (stage->tree = kjit_arena_format(arena_of(stage), "%s" TREE, stage->path)) ? KJIT_OK
                                                                                      : FAIL_NO_MEMORY();
}

static kjit_status cannot_make(const char *path) {
    return FAIL(KJIT_ERROR_FILE, "cannot make %s: %s", path, strerror(errno));
}

// Makes each folder before the last slash, since "a/../b" needs "a". Gives the whole path.
static kjit_status make_folders(struct stage *stage, const char *path, const char **out) {
    TRY(make_stage(stage));
    char *full = path ? kjit_arena_format(arena_of(stage), "%s%s", stage->real_path, path) : NULL;
    if (!(*out = full)) return FAIL_NO_MEMORY();
    long depth = 0;
    for (char *at = full + strlen(stage->real_path), *slash; (slash = strchr(at + 1, '/')); at = slash) {
        *slash = '\0';
        depth += strcmp(at, "/..") == 0 ? -1 : strcmp(at, "/.") != 0 && at[1];
        if (depth < 1) return FAIL(KJIT_ERROR_FILE, "cannot use %s: it climbs above the root folder", path);
        if (mkdir(full, 0700) != 0 && errno != EEXIST) return cannot_make(full);
        *slash = '/';
    }
    return KJIT_OK;
}

static kjit_status write_new(const char *path, const char *text) {
    return text ? kjit_file_replace(AT_FDCWD, path, kjit_bytes(text), 0600) : FAIL_NO_MEMORY();
}

kjit_status kjit_stage_write(struct stage *stage, const char *path, const char *text) {
    TRY(make_folders(stage, path, &path));
    return write_new(path, text);
}

kjit_status kjit_stage_link(struct stage *stage, const char *path, const char *target) {
    if (!target) return FAIL_NO_MEMORY();
    TRY(make_folders(stage, path, &path));
    return symlink(target, path) == 0 || errno == EEXIST ? KJIT_OK : cannot_make(path);
}

// Makes the first `size` bytes of `path` lead through the tree as they lead through the real folders, where
// "link/.." is not ".". `*out` gets the folder that they come to.
static kjit_status mirror_folder(struct stage *stage, const char *path, size_t size, const char **out) {
    struct arena *arena = arena_of(stage);
    if ((*out = size ? kjit_map_get(&stage->folders, path, size) : "")) return KJIT_OK;
    const char *slash = memrchr(path, '/', size), *parent;
    TRY(mirror_folder(stage, path, (size_t)(slash - path), &parent));
    char *folder = kjit_arena_format(arena, "%s%.*s/", parent, (int)(path + size - slash), slash),
         real[PATH_MAX];
    if (!folder) return FAIL_NO_MEMORY();
    kjit_path_shorten(folder);
    if (kjit_starts_with(folder, "/../"))
        return FAIL(KJIT_ERROR_FILE, "cannot use %s: it climbs above the root folder", path);
    folder[strlen(folder) - 1] = '\0';
    *out = folder;
    if (!stage->includes->table->request->headers_from && *folder && realpath(folder, real) &&
        strcmp(folder, real) != 0) {
        const char *target = kjit_arena_string(arena, real[1] ? real : "");
        if (!target) return FAIL_NO_MEMORY();
        TRY(mirror_folder(stage, target, strlen(target), out));
        TRY(kjit_stage_link(stage, kjit_arena_format(arena, TREE "%s", folder),
                            kjit_arena_format(arena, "%s" TREE "%s", stage->real_path, *out)));
    } else {
        const char *made = kjit_arena_format(arena, "%s" TREE "%s", stage->real_path, folder);
        if (!made) return FAIL_NO_MEMORY();
        if (mkdir(made, 0700) != 0 && errno != EEXIST) return cannot_make(made);
    }
    return kjit_map_put(arena, &stage->folders, path, size, (void *)*out) ? KJIT_OK : FAIL_NO_MEMORY();
}

// Gives the real path of the folder's mirror.
static kjit_status mirror(struct stage *stage, const char *path, size_t size, const char **out) {
    if (!stage->folders.count) TRY(make_folders(stage, TREE "/", out));
    TRY(mirror_folder(stage, path, size, out));
    return (*out = kjit_arena_format(arena_of(stage), "%s" TREE "%s", stage->real_path, *out))
               ? KJIT_OK
               : FAIL_NO_MEMORY();
}

kjit_status kjit_stage_link_root(struct stage *stage, const char *path, uint32_t root) {
    const char *folder = kjit_files_root(stage->includes->table, INPUT_USER, root);
    if (!folder) return FAIL_NO_MEMORY();
    TRY(mirror(stage, folder, strlen(folder), &folder));
    return kjit_stage_link(stage, path, folder);
}

// No option can keep nvcc from reading a file that is included by an absolute path.
static bool is_read_in_place(const struct stage *stage, const struct lookup *lookup) {
    if (lookup->input.base != INPUT_ABSOLUTE) return lookup->input.base == INPUT_TOOLKIT;
    return stage->includes->rules.compiler == COMPILER_NVCC || stage->includes->table->passes_through;
}

const char *kjit_stage_file(const struct stage *stage, const struct lookup *lookup) {
    const struct input *input = &lookup->input;
    if (input->base == INPUT_TOOLKIT)
        return kjit_arena_format(arena_of(stage), "%s/%s", stage->system_dirs.items[input->root],
                                 input->path);
    if (input->base == INPUT_USER)
        return kjit_arena_format(arena_of(stage), "%s/%s", stage->roots.items[input->root], input->path);
    if (is_read_in_place(stage, lookup)) return lookup->path;
    return kjit_arena_format(arena_of(stage), "%s%s", stage->tree, lookup->path);
}

// What the stage has for one file, which may have several paths.
struct staged_file {
    const struct lookup *in_place; // A path by which the compiler may read the real file too.
    const char *written;
};

static const char *staged_text(const struct stage *stage, const struct lookup *lookup,
                               const struct staged_file *staged) {
    struct arena *arena = arena_of(stage);
    const char *text = NULL;
    if (stage->includes->table->passes_through && lookup->input.present)
        text = kjit_stage_file(stage, lookup);
    else if (staged->in_place && kjit_bytes_have(lookup->file->text, "once"))
        text = kjit_stage_file(stage, staged->in_place);
    else if ((text = kjit_marked_text(arena, lookup->file)))
        // gcc's `#pragma once` takes two files of the same text and time for one.
        return kjit_arena_format(arena, "// %p\n%s", (const void *)lookup->file, text);
    return text ? kjit_arena_format(arena, "#include \"%s\"\n", text) : NULL;
}

static kjit_status write_file(struct stage *stage, const struct lookup *lookup, struct staged_file *staged) {
    const char *name = kjit_file_name(lookup->path), *path;
    struct stat there, ours;
    TRY(mirror(stage, lookup->path, (size_t)(name - 1 - lookup->path), &path));
    if (!(path = kjit_arena_format(arena_of(stage), "%s/%s", path, name))) return FAIL_NO_MEMORY();
    if (stat(path, &there) != 0) {
        if (staged->written) return symlink(staged->written, path) == 0 ? KJIT_OK : cannot_make(path);
        return write_new(staged->written = path, staged_text(stage, lookup, staged));
    }
    if (staged->written && stat(staged->written, &ours) == 0 && ours.st_ino == there.st_ino) return KJIT_OK;
    // A stored header that this source does not reach gives way to what is there.
    if (!lookup->input.present || !kjit_includes_have(stage->includes, lookup->file)) return KJIT_OK;
    return FAIL(KJIT_ERROR_UNSUPPORTED,
                "cannot give the compiler %s: another header that is reached through a linked folder has the "
                "same path",
                lookup->path);
}

// A stored header gives way to one in memory that has its name.
static bool is_replaced(const struct includes *includes, const struct lookup *lookup) {
    for (size_t i = 0; i < includes->memory_paths.count; i++)
        if (strcmp(includes->memory_paths.items[i], lookup->path) == 0)
            return !kjit_includes_have(includes, lookup->file);
    return false;
}

static bool is_in_systems_folder(const struct file_table *table, const struct lookup *lookup) {
    uint32_t number;
    return !lookup->file->is_users && lookup->input.base == INPUT_USER &&
           kjit_files_root_is_systems(table, lookup->input.root, &number);
}

static kjit_status write_files(struct stage *stage) {
    const struct file_table *table = stage->includes->table;
    struct staged_file *all = kjit_arena_alloc(table->arena, table->all.count + 1, sizeof *all);
    struct map by_file = {0};
    if (!all) return FAIL_NO_MEMORY();
    for (int writing = 0; writing < 2; writing++)
        for (size_t i = 0; i < table->all.count; i++) {
            const struct lookup *lookup = table->all.items[i];
            const char *key = (const char *)&lookup->file;
            if (!lookup->file || (lookup->input.base == INPUT_TOOLKIT && !lookup->file->shown)) continue;
            struct staged_file *staged = kjit_map_get(&by_file, key, sizeof lookup->file);
            if (!staged && !kjit_map_put(table->arena, &by_file, key, sizeof lookup->file, staged = &all[i]))
                return FAIL_NO_MEMORY();
            if (is_read_in_place(stage, lookup))
                staged->in_place = lookup;
            else if (writing && !is_in_systems_folder(table, lookup) && !is_replaced(stage->includes, lookup))
                TRY(write_file(stage, lookup, staged));
        }
    return KJIT_OK;
}

static kjit_status place_root(struct stage *stage, uint32_t root) {
    const struct file_table *table = stage->includes->table;
    const char *seen = kjit_files_root(table, INPUT_USER, root);
    uint32_t number;
    if (!seen) return FAIL_NO_MEMORY();
    if (kjit_files_root_is_systems(table, root, &number))
        seen = stage->system_dirs.items[number];
    else if (!table->passes_through)
        seen = kjit_arena_format(table->arena, "%s%s", stage->tree, seen);
    else if (!*table->debug_folder)
        TRY(mount(stage, seen, FIRST_ROOT_FD + (int)root, &seen));
    return kjit_strings_add(table->arena, &stage->roots, seen);
}

// A worker is there already. In the application, only the compile's own thread moves, if a sandbox allows
// that.
static bool enter_root_folder(struct stage *stage) {
    char folder[sizeof "/"];
    if (getcwd(folder, sizeof folder)) return true;
    if (unshare(CLONE_FS) == 0) stage->came_from = open(".", O_PATH | O_DIRECTORY | O_CLOEXEC);
    return stage->came_from >= 0 && chdir("/") == 0;
}

kjit_status kjit_stage_open(struct stage *stage) {
    struct file_table *table = stage->includes->table;
    stage->came_from = -1;
    table->passes_through |= stage->includes->unexplained.count && !table->request->headers_from;
    stage->path = STAGE;
    stage->tree = STAGE TREE;
    stage->is_anonymous = enter_root_folder(stage);
    // Its place has to be known before any path in it is given out.
    if (table->staged_count) TRY(make_stage(stage));
    for (size_t i = 0; i < table->system_dirs.count; i++) {
        const char *seen = table->system_dirs.items[i];
        if (!*table->debug_folder) TRY(mount(stage, seen, FIRST_SYSTEM_FD + (int)i, &seen));
        TRY(kjit_strings_add(table->arena, &stage->system_dirs, seen));
    }
    for (uint32_t i = 0; i < table->request->recipe->roots.count; i++) TRY(place_root(stage, i));
    return write_files(stage);
}

kjit_status kjit_stage_tidy_log(const struct stage *stage, const char **log) {
    const char *const PREFIXES[] = {stage->tree, stage->includes->table->debug_folder, NOWHERE "/"};
    for (size_t i = 0; i < COUNT_OF(PREFIXES); i++) TRY(kjit_replace(arena_of(stage), log, PREFIXES[i], ""));
    return KJIT_OK;
}

void kjit_stage_hide_folders(const struct stage *stage) {
    for (size_t i = 0; i < stage->descriptors.count; i++)
        if (stage->descriptors.items[i] != STAGE_FD) fcntl(stage->descriptors.items[i], F_SETFD, FD_CLOEXEC);
}

void kjit_stage_close(struct stage *stage) {
    while (stage->descriptors.count) close(stage->descriptors.items[--stage->descriptors.count]);
    if (!stage->path || stage->came_from < 0) return;
    if (fchdir(stage->came_from) != 0)
        kjit_log(stage->includes->table->request->log, KJIT_LOG_DEBUG, "cannot leave the root folder");
    close(stage->came_from);
}
