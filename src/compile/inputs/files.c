// A look-up goes to the table first, then to the stored headers or the disk. After the compile,
// kjit_files_confirm looks at each path again, so that a header that was edited meanwhile keeps the result
// out of the cache.
#include "compile/inputs/files.h"

#include "base/os/file.h"
#include "compile/inputs/text.h"

#include <errno.h>
#include <limits.h>

struct watched_folder {
    const char *path;
    struct stat state;
};

kjit_status kjit_files_distrust(struct file_table *table, const char *reason) {
    if (!reason) return FAIL_NO_MEMORY();
    if (!table->uncacheable) table->uncacheable = reason;
    return KJIT_OK;
}

const char *kjit_files_root(const struct file_table *table, enum input_base base, uint32_t root) {
    if (base == INPUT_ABSOLUTE) return "";
    if (base == INPUT_TOOLKIT) return table->system_dirs.items[root];
    const string_vector *roots = &table->request->recipe->roots;
    if (root < roots->count && *roots->items[root]) return roots->items[root];
    return root == ROOT_SOURCE ? NOWHERE : kjit_arena_format(table->arena, NOWHERE "/%u", root);
}

void kjit_path_shorten(char *path) {
    char *start = path + (*path == '/'), *floor = start, *out = start;
    for (const char *at = start; *at;) {
        size_t size = strcspn(at, "/"), taken = size + (at[size] == '/');
        bool up = size == 2 && at[0] == '.' && at[1] == '.';
        if (up && out > floor) {
            do out--;
            while (out > floor && out[-1] != '/');
        } else if (size > 1 || (size == 1 && *at != '.')) {
            out = (char *)memmove(out, at, taken) + taken;
            if (up) floor = out;
        }
        at += taken;
    }
    *out = '\0';
}

static bool same_file(const struct stat *a, const struct stat *b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool same_state(const struct stat *a, const struct stat *b) {
    return same_file(a, b) && a->st_size == b->st_size && a->st_ctim.tv_sec == b->st_ctim.tv_sec &&
           a->st_ctim.tv_nsec == b->st_ctim.tv_nsec;
}

static bool is_absent(const char *path, struct stat *state) {
    if (kjit_file_stat(AT_FDCWD, path, state) == 0) return S_ISDIR(state->st_mode);
    return errno == ENOENT || errno == ENOTDIR || errno == ENAMETOOLONG;
}

// Command lines written for nvcc often name the toolkit's own folders with -I.
static bool in_toolkit(const struct file_table *table, const struct lookup *lookup, uint32_t *folder) {
    *folder = lookup->input.root;
    if (lookup->input.base != INPUT_USER) return lookup->input.base == INPUT_TOOLKIT;
    const string_vector *folders = &table->request->toolkit->include_dirs;
    const char *root = kjit_files_root(table, INPUT_USER, lookup->input.root);
    struct stat ours, theirs;
    if (!root || stat(root, &ours) != 0) return false;
    for (*folder = 0; *folder < folders->count; ++*folder)
        if (stat(folders->items[*folder], &theirs) == 0 && same_file(&ours, &theirs)) return true;
    return false;
}

// A file that cannot be compiled is an error only if it is really included, so the compiler raises it.
static kjit_status refuse(struct arena *arena, struct file *file) {
    // gcc would open the file to quote the line, and wait for ever on a pipe.
    const char *mark = file->first->input.present ? "" : "#line 1 \"<unreadable>\"\n";
    char *text = kjit_arena_format(arena, "%s#error %s\n", mark, kjit_last_error());
    if (!text) return FAIL_NO_MEMORY();
    for (char *at = text + strlen(mark); (at = strchr(at, '\n')) && at[1];) *at = ' ';
    file->text = kjit_bytes(text);
    file->needs_copy = true;
    return KJIT_OK;
}

// Of all that is cleaned away, both compilers cope only with CRLF.
static bool fit_as_saved(struct bytes raw, struct bytes clean) {
    size_t returns = 0;
    for (const char *at = raw.data; (at = strchr(at, '\r')); at++, returns++)
        if (at[1] != '\n') return false;
    return clean.size + returns == raw.size;
}

static kjit_status add_file(struct file_table *table, struct lookup *lookup, const char *identity) {
    struct file *file = lookup->file = kjit_arena_alloc(table->arena, 1, sizeof *file);
    if (!file) return FAIL_NO_MEMORY();
    uint32_t folder;
    *file =
        (struct file){.name = lookup->path, .is_users = !in_toolkit(table, lookup, &folder), .first = lookup};
    if (!lookup->input.present) return refuse(table->arena, file);
    if (!(identity = kjit_arena_string(table->arena, identity)) ||
        !kjit_map_put(table->arena, &table->by_identity, identity, strlen(identity), file))
        return FAIL_NO_MEMORY();
    struct bytes raw = lookup->input.contents;
    lookup->input.digest = kjit_digest(raw.data, raw.size);
    kjit_status status = kjit_text_clean(table->arena, lookup->path, raw, &file->text);
    if (status == KJIT_ERROR_COMPILE) return refuse(table->arena, file);
    file->needs_copy = status == KJIT_OK && !fit_as_saved(raw, file->text);
    return status;
}

static bool take_known_file(struct file_table *table, struct lookup *lookup, const char *identity) {
    lookup->file = kjit_map_get(&table->by_identity, identity, strlen(identity));
    if (!lookup->file) return false;
    const struct lookup *first = lookup->file->first;
    lookup->input.present = true;
    lookup->input.contents = first->input.contents;
    lookup->input.digest = first->input.digest;
    lookup->input.stamp = first->input.stamp;
    lookup->state = first->state;
    return true;
}

// Notes the state of the nearest folder that would change if `path` were created.
static kjit_status watch_folder(struct file_table *table, const char *path) {
    for (size_t size = strlen(path); size--;) {
        if (path[size] != '/') continue;
        if (kjit_map_get(&table->folders_by_path, path, size + 1)) break;
        char *kept = kjit_arena_copy(table->arena, path, size + 1);
        if (!kept || !kjit_map_put(table->arena, &table->folders_by_path, kept, size + 1, kept))
            return FAIL_NO_MEMORY();
        struct watched_folder folder = {.path = kept};
        if (stat(kept, &folder.state) == 0)
            return PUSH(table->arena, &table->folders, folder) ? KJIT_OK : FAIL_NO_MEMORY();
    }
    return KJIT_OK;
}

void kjit_file_identity(const struct stat *state, char identity[IDENTITY_SIZE]) {
    snprintf(identity, IDENTITY_SIZE, "%jx:%jx", (uintmax_t)state->st_dev, (uintmax_t)state->st_ino);
}

static kjit_status read_lookup(struct file_table *table, struct lookup *lookup) {
    struct input *input = &lookup->input;
    if (is_absent(lookup->path, &lookup->state))
        return input->base == INPUT_TOOLKIT ? KJIT_OK : watch_folder(table, lookup->path);
    char identity[IDENTITY_SIZE];
    kjit_file_identity(&lookup->state, identity);
    if (take_known_file(table, lookup, identity)) return KJIT_OK;
    kjit_status status = kjit_file_read(table->arena, AT_FDCWD, lookup->path, MAX_SOURCE_BYTES,
                                        &input->contents, &lookup->state);
    if (status == KJIT_ERROR_OUT_OF_MEMORY) return status;
    input->present = status == KJIT_OK;
    if (input->present) input->stamp = kjit_stamp_take(&lookup->state);
    if (!input->present) TRY(kjit_files_distrust(table, kjit_arena_string(table->arena, kjit_last_error())));
    return add_file(table, lookup, identity);
}

static bool on_disk(const struct file_table *table, const struct lookup *lookup) {
    if (lookup->input.base == INPUT_TOOLKIT) return true;
    return !table->request->headers_from && !kjit_starts_with(lookup->path, NOWHERE "/");
}

enum { KEY_SIZE = PATH_MAX + 32 };

// Gives the key's length.
static size_t make_key(enum input_base base, uint32_t root, const char *path, char key[KEY_SIZE]) {
    int length = snprintf(key, KEY_SIZE, "%d %u %s", (int)base, root, path);
    return length < KEY_SIZE ? (size_t)length : KEY_SIZE - 1;
}

bool kjit_files_match(const struct file_table *table, const kjit_image *image) {
    size_t unmatched = 0;
    for (size_t i = 0; i < table->all.count; i++)
        unmatched += table->all.items[i]->file && table->all.items[i]->input.base != INPUT_TOOLKIT;
    for (size_t i = 0; i < image->inputs.count; i++) {
        const struct input *stored = &image->inputs.items[i];
        if (stored->base == INPUT_TOOLKIT || !stored->present) continue;
        char key[KEY_SIZE];
        const struct lookup *lookup =
            kjit_map_get(&table->by_key, key, make_key(stored->base, stored->root, stored->path, key));
        if (!lookup || !lookup->input.present || !kjit_digest_equal(lookup->input.digest, stored->digest))
            return false;
        unmatched--;
    }
    return !unmatched;
}

kjit_status kjit_files_look(struct file_table *table, enum input_base base, uint32_t root, const char *path,
                            struct lookup **out) {
    struct arena *arena = table->arena;
    char text[KEY_SIZE];
    size_t size = make_key(base, root, path, text);
    if ((*out = kjit_map_get(&table->by_key, text, size))) return KJIT_OK;
    struct lookup *lookup = *out = kjit_arena_alloc(arena, 1, sizeof *lookup);
    const char *key = kjit_arena_copy(arena, text, size), *folder = kjit_files_root(table, base, root);
    if (!lookup || !key || !folder) return FAIL_NO_MEMORY();
    lookup->input = (struct input){.base = base, .root = root, .path = path};
    lookup->path = base == INPUT_ABSOLUTE ? path : kjit_arena_format(arena, "%s/%s", folder, path);
    if (!lookup->path || !kjit_map_put(arena, &table->by_key, key, size, lookup) ||
        !PUSH(arena, &table->all, lookup))
        return FAIL_NO_MEMORY();
    if (!on_disk(table, lookup)) return KJIT_OK;
    TRY(read_lookup(table, lookup));
    // Listed as the toolkit's too, the file is not missed on a machine that has no toolkit.
    uint32_t number;
    if (base != INPUT_USER || !lookup->file || lookup->file->is_users || !in_toolkit(table, lookup, &number))
        return KJIT_OK;
    return kjit_files_look(table, INPUT_TOOLKIT, number, path, &lookup);
}

static kjit_status take_stored(struct file_table *table, const kjit_image *from, size_t index) {
    const struct input *stored = &from->inputs.items[index];
    struct lookup *lookup, *first;
    // Paths that were links to one file must stay so, for `#pragma once`.
    const struct input *same = stored->file_number && stored->file_number <= index
                                   ? &from->inputs.items[stored->file_number - 1]
                                   : stored;
    if (same->base == INPUT_TOOLKIT) same = stored;
    TRY(kjit_files_look(table, same->base, same->root, same->path, &first));
    TRY(kjit_files_look(table, stored->base, stored->root, stored->path, &lookup));
    char *identity = kjit_arena_string(table->arena, first->path);
    if (!identity) return FAIL_NO_MEMORY();
    kjit_path_shorten(identity);
    if (take_known_file(table, lookup, identity)) {
        if (kjit_digest_equal(lookup->input.digest, stored->digest)) return KJIT_OK;
        return FAIL(KJIT_ERROR_UNSUPPORTED,
                    "cannot build from stored headers: %s and %s differ only through a linked folder",
                    lookup->path, lookup->file->name);
    }
    lookup->input.present = true;
    TRY(kjit_arena_keep(table->arena, stored->contents, &lookup->input.contents));
    return add_file(table, lookup, identity);
}

kjit_status kjit_files_begin(struct file_table *table, struct arena *arena,
                             const struct compile_request *request) {
    *table = (struct file_table){
        .arena = arena, .request = request, .system_dirs = request->toolkit->include_dirs};
    table->system_dirs.capacity = table->system_dirs.count; // So that adding to it copies it.
    kjit_debug_sources_folder(request->recipe, table->debug_folder);
    const kjit_image *from = request->headers_from;
    for (size_t i = 0; from && i < from->inputs.count; i++)
        if (from->inputs.items[i].present && from->inputs.items[i].base != INPUT_TOOLKIT)
            TRY(take_stored(table, from, i));
    return KJIT_OK;
}

// "link/.." is not ".", so the short path counts only if its folder is the same one.
static bool same_folder(const char *a, const char *b) {
    struct stat states[2];
    const char *paths[] = {a, b};
    for (size_t i = 0; i < 2; i++) {
        char folder[PATH_MAX];
        snprintf(folder, sizeof folder, "%.*s/", (int)(strrchr(paths[i], '/') - paths[i]), paths[i]);
        if (stat(folder, &states[i]) != 0) return false;
    }
    return same_file(&states[0], &states[1]);
}

kjit_status kjit_files_shorten(struct file_table *table, struct lookup *lookup, struct lookup **out) {
    *out = lookup;
    if (!strstr(lookup->input.path, "./") && !strstr(lookup->input.path, "//")) return KJIT_OK;
    char *path = kjit_arena_string(table->arena, lookup->input.path);
    if (!path) return FAIL_NO_MEMORY();
    kjit_path_shorten(path);
    TRY(kjit_files_look(table, lookup->input.base, lookup->input.root, path, out));
    if ((*out)->file != lookup->file || (on_disk(table, lookup) && !same_folder(lookup->path, (*out)->path)))
        *out = lookup;
    return KJIT_OK;
}

static kjit_status has_changed(const struct lookup *lookup, bool *changed) {
    struct stat state;
    *changed = is_absent(lookup->path, &state) != !lookup->file;
    if (*changed || !lookup->input.present) return KJIT_OK;
    *changed = !same_state(&state, &lookup->state);
    if (*changed || kjit_stamp_holds(&lookup->input.stamp, &state)) return KJIT_OK;
    // The file is so new that a second write could have left its times alone.
    struct arena arena = {0};
    struct bytes now;
    kjit_status status = kjit_file_read(&arena, AT_FDCWD, lookup->path, MAX_SOURCE_BYTES, &now, NULL);
    *changed = status != KJIT_OK || !kjit_digest_equal(kjit_digest(now.data, now.size), lookup->input.digest);
    kjit_arena_free(&arena);
    return status == KJIT_ERROR_OUT_OF_MEMORY ? status : KJIT_OK;
}

kjit_status kjit_files_confirm(struct file_table *table, bool *folders_changed) {
    *folders_changed = false;
    for (size_t i = 0; i < table->all.count && !table->uncacheable; i++) {
        const struct lookup *lookup = table->all.items[i];
        bool changed = false;
        if (on_disk(table, lookup)) TRY(has_changed(lookup, &changed));
        if (changed)
            return kjit_files_distrust(
                table, kjit_arena_format(table->arena, "%s changed during the compile", lookup->path));
    }
    for (size_t i = 0; i < table->folders.count && !table->uncacheable && !*folders_changed; i++) {
        struct stat state;
        const struct watched_folder *folder = &table->folders.items[i];
        *folders_changed = stat(folder->path, &state) != 0 || !same_state(&state, &folder->state);
    }
    return KJIT_OK;
}
