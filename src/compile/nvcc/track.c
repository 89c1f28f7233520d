// Works out what a run of nvcc depended on. The preprocessor says which files it read and which folders it
// searches, but not where it looked in vain. So the includes are followed once more, now through those
// folders too, and only into the files that were read. Any file that this walk misses is then searched for
// by each name that could have led to it.
#include "compile/nvcc/nvcc.h"

#include "base/os/file.h"

// What nvcc and the host compiler include by themselves.
#define IMPLICIT "#include <stdc-predef.h>\n#include <cuda_runtime.h>\n"

struct tracking {
    struct file_table *table;
    struct includes includes;
};

kjit_status kjit_system_folder_add(struct file_table *table, const char *path, uint32_t *number) {
    for (*number = 0; *number < table->system_dirs.count; ++*number)
        if (strcmp(table->system_dirs.items[*number], path) == 0) return KJIT_OK;
    return kjit_strings_add(table->arena, &table->system_dirs, path);
}

static kjit_status add_system_root(struct file_table *table, const char *path, struct root_list *roots) {
    const string_vector *users = &table->request->recipe->roots;
    uint32_t root;
    for (size_t i = 0; table->passes_through && i < users->count; i++)
        if (strcmp(users->items[i], path) == 0 && !kjit_files_root_is_systems(table, (uint32_t)i, &root))
            return KJIT_OK;
    TRY(kjit_system_folder_add(table, path, &root));
    return PUSH(table->arena, roots, root) ? KJIT_OK : FAIL_NO_MEMORY();
}

static kjit_status note_read(const struct tracking *tracking, const char *path, struct files_read *read) {
    struct arena *arena = tracking->table->arena;
    const char *name = kjit_file_name(path), *identity = NULL;
    if (!kjit_nvcc_is_temporary(path)) TRY(kjit_path_identity(arena, path, &identity));
    bool noted = kjit_map_put(arena, &read->names, name, strlen(name), read) &&
                 (!identity || kjit_map_put(arena, &read->identities, identity, strlen(identity), read));
    return noted ? KJIT_OK : FAIL_NO_MEMORY();
}

static kjit_status is_followed(const struct tracking *tracking, const char *path, bool *followed) {
    const char *identity;
    TRY(kjit_path_identity(tracking->table->arena, path, &identity));
    const struct file *file =
        identity ? kjit_map_get(&tracking->table->by_identity, identity, strlen(identity)) : NULL;
    *followed = file && kjit_includes_have(&tracking->includes, file);
    return KJIT_OK;
}

static kjit_status suggest_under(struct tracking *tracking, const char *folder, struct bytes below,
                                 const char *path) {
    const char *start = folder ? kjit_arena_format(tracking->table->arena, "%s/%.*s",
                                                   strcmp(folder, "/") ? folder : "", BYTES_ARGS(below))
                               : NULL;
    if (!start) return FAIL_NO_MEMORY();
    return kjit_starts_with(path, start) ? kjit_includes_suggest(&tracking->includes, path + strlen(start))
                                         : KJIT_OK;
}

static kjit_status suggest_path(struct tracking *tracking, const char *path) {
    const struct includes *includes = &tracking->includes;
    const struct file_table *table = tracking->table;
    for (size_t i = 0; i < includes->unexplained.count; i++) {
        struct origin from = includes->unexplained.items[i];
        if (from.has_folder && from.base != INPUT_ABSOLUTE)
            TRY(suggest_under(tracking, kjit_files_root(table, from.base, from.root), from.folder, path));
    }
    for (size_t i = 0; i < includes->user_roots.count; i++)
        TRY(suggest_under(tracking, kjit_files_root(table, INPUT_USER, includes->user_roots.items[i]),
                          kjit_bytes(""), path));
    for (size_t i = 0; i < table->system_dirs.count; i++)
        TRY(suggest_under(tracking, table->system_dirs.items[i], kjit_bytes(""), path));
    return KJIT_OK;
}

// No option can make nvcc read a stored copy of a header that is named by an absolute path.
static kjit_status check_stored(struct tracking *tracking, const char *path) {
    struct lookup *stored;
    struct bytes now;
    TRY(kjit_files_look(tracking->table, INPUT_ABSOLUTE, 0, path, &stored));
    TRY(kjit_file_read(tracking->table->arena, AT_FDCWD, path, MAX_SOURCE_BYTES, &now, NULL));
    if (stored->file && kjit_digest_equal(stored->input.digest, kjit_digest(now.data, now.size)))
        return KJIT_OK;
    return FAIL(
        KJIT_ERROR_UNSUPPORTED,
        "nvcc can read %s only from the disk, since it is included by an absolute path, and it is not the "
        "header that the module was built with",
        path);
}

static kjit_status account_for(struct tracking *tracking, const char *path) {
    bool followed;
    TRY(is_followed(tracking, path, &followed));
    if (!followed || tracking->includes.unexplained.count) TRY(suggest_path(tracking, path));
    TRY(is_followed(tracking, path, &followed));
    if (followed) return KJIT_OK;
    if (tracking->table->request->headers_from) return check_stored(tracking, path);
    TRY(kjit_includes_suggest(&tracking->includes, path));
    TRY(is_followed(tracking, path, &followed));
    if (followed) return KJIT_OK;
    return kjit_files_distrust(
        tracking->table,
        kjit_arena_format(tracking->table->arena, "nvcc read %s, which is not there now", path));
}

kjit_status kjit_nvcc_check_late_files(struct file_table *table, size_t first, struct timespec started) {
    for (size_t i = first; i < table->all.count; i++) {
        const struct lookup *lookup = table->all.items[i];
        struct timespec changed = lookup->state.st_ctim;
        if (!lookup->file || lookup != lookup->file->first) continue;
        if (!changed.tv_nsec) changed.tv_sec += 2; // Some file systems count in seconds, or in pairs of them.
        if (changed.tv_sec > started.tv_sec ||
            (changed.tv_sec == started.tv_sec && changed.tv_nsec > started.tv_nsec))
            return kjit_files_distrust(
                table, kjit_arena_format(table->arena, "%s changed during the compile", lookup->path));
    }
    return KJIT_OK;
}

kjit_status kjit_nvcc_track(const struct source *source, struct nvcc_reading *reading) {
    struct file_table *table = source->table;
    struct tracking tracking = {.table = table};
    struct files_read read = {0};
    struct search_rules rules = {.compiler = COMPILER_NVCC, .read = &read};
    string_vector entered = reading->entered;
    if (!entered.count) return kjit_files_distrust(table, "nvcc did not say which headers it read");
    for (size_t i = 0; i < reading->searched.count; i++)
        if (!kjit_nvcc_is_temporary(reading->searched.items[i]))
            TRY(add_system_root(table, reading->searched.items[i], &rules.system_roots));
    for (size_t i = 0; i < entered.count; i++) TRY(note_read(&tracking, entered.items[i], &read));
    TRY(kjit_includes_find(&tracking.includes, table, rules, source->file, source->root));
    TRY(kjit_includes_add_text(&tracking.includes, IMPLICIT));
    for (size_t i = 0; i < entered.count; i++)
        if (!kjit_nvcc_is_temporary(entered.items[i])) TRY(account_for(&tracking, entered.items[i]));
    reading->seen = tracking.includes.seen;
    return KJIT_OK;
}
