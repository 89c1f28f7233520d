// A look-up goes to the table first, then to the stored headers or the disk. The compiler gets the user's
// files from the table, so an edit meanwhile does no harm. The system's it reads in place.
#include "compile/inputs/files.h"

#include "base/os/file.h"
#include "compile/inputs/text.h"

#include <errno.h>
#include <limits.h>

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
bool kjit_files_root_is_systems(const struct file_table *table, uint32_t root, uint32_t *folder) {
    const char *path = kjit_files_root(table, INPUT_USER, root);
    struct stat ours, theirs;
    if (!path || stat(path, &ours) != 0) return false;
    for (*folder = 0; *folder < table->system_dirs.count; ++*folder)
        if (stat(table->system_dirs.items[*folder], &theirs) == 0 && same_file(&ours, &theirs)) return true;
    return false;
}

kjit_status kjit_files_show(struct file_table *table, const struct input *input, struct file *file) {
    const char *name;
    TRY(kjit_names_add(&table->names, input, &name));
    if (*table->debug_folder)
        name = kjit_arena_format(table->arena, "%s%s", *file->name == '/' ? "" : table->debug_folder,
                                 file->name);
    if (!file->shown) file->shown = name;
    return name ? KJIT_OK : FAIL_NO_MEMORY();
}

// A file that cannot be compiled is an error only if it is really included, so the compiler raises it.
static kjit_status refuse(struct arena *arena, struct file *file) {
    // gcc would open the file to quote the line, and wait for ever on a pipe.
    const char *mark = file->first->input.present ? "" : "#line 1 \"<unreadable>\"\n";
    char *text = kjit_arena_format(arena, "%s#error %s\n", mark, kjit_last_error());
    if (!text) return FAIL_NO_MEMORY();
    for (char *at = text + strlen(mark); (at = strchr(at, '\n')) && at[1];) *at = ' ';
    file->text = kjit_bytes(text);
    return KJIT_OK;
}

static kjit_status add_file(struct file_table *table, struct lookup *lookup, const char *identity) {
    struct file *file = lookup->file = kjit_arena_alloc(table->arena, 1, sizeof *file);
    if (!file) return FAIL_NO_MEMORY();
    uint32_t folder;
    bool is_systems =
        lookup->input.base == INPUT_TOOLKIT ||
        (lookup->input.base == INPUT_USER && kjit_files_root_is_systems(table, lookup->input.root, &folder));
    *file = (struct file){.name = lookup->path, .is_users = !is_systems, .first = lookup};
    if (!lookup->input.present) return refuse(table->arena, file);
    if (!(identity = kjit_arena_string(table->arena, identity)) ||
        !kjit_map_put(table->arena, &table->by_identity, identity, strlen(identity), file))
        return FAIL_NO_MEMORY();
    struct bytes raw = lookup->input.contents;
    lookup->input.digest = kjit_digest(raw.data, raw.size);
    kjit_status status = kjit_text_clean(table->arena, lookup->path, raw, &file->text);
    return status == KJIT_ERROR_COMPILE ? refuse(table->arena, file) : status;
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

void kjit_file_identity(const struct stat *state, char identity[IDENTITY_SIZE]) {
    snprintf(identity, IDENTITY_SIZE, "%jx:%jx", (uintmax_t)state->st_dev, (uintmax_t)state->st_ino);
}

kjit_status kjit_path_identity(struct arena *arena, const char *path, const char **out) {
    char identity[IDENTITY_SIZE];
    struct stat state;
    *out = NULL;
    if (stat(path, &state) != 0) return KJIT_OK;
    kjit_file_identity(&state, identity);
    return (*out = kjit_arena_string(arena, identity)) ? KJIT_OK : FAIL_NO_MEMORY();
}

static kjit_status read_lookup(struct file_table *table, struct lookup *lookup) {
    struct input *input = &lookup->input;
    if (is_absent(lookup->path, &lookup->state)) return KJIT_OK;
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
    if (!lookup->file) return KJIT_OK;
    if (lookup->input.present && base != INPUT_TOOLKIT)
        TRY(kjit_files_show(table, &lookup->input, lookup->file));
    uint32_t number;
    // Listed as the toolkit's too, the file is not missed on a machine that has no toolkit.
    if (base == INPUT_USER && kjit_files_root_is_systems(table, root, &number))
        return kjit_files_look(table, INPUT_TOOLKIT, number, path, &lookup);
    table->staged_count += base == INPUT_USER;
    return KJIT_OK;
}

static bool folder_is_absent(const char *path) {
    struct stat state;
    return kjit_file_stat(AT_FDCWD, path, &state) != 0 && (errno == ENOENT || errno == ENOTDIR);
}

kjit_status kjit_files_have_folder(struct file_table *table, uint32_t root, const char *folder, bool *has) {
    struct lookup *lookup;
    const kjit_image *from = table->request->headers_from;
    const char *top = kjit_files_root(table, INPUT_USER, root);
    const char *path = top ? kjit_arena_format(table->arena, "%s/%s", top, folder) : NULL;
    if (!path) return FAIL_NO_MEMORY();
    *has = !from && !folder_is_absent(path);
    for (size_t i = 0; from && i < from->inputs.count && !*has; i++) {
        const struct input *stored = &from->inputs.items[i];
        *has = stored->present && stored->base == INPUT_USER && stored->root == root &&
               kjit_starts_with(stored->path, folder);
    }
    return *has ? KJIT_OK : kjit_files_look(table, INPUT_USER, root, folder, &lookup);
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
    table->staged_count++;
    char *identity = kjit_arena_string(table->arena, first->path);
    if (!identity) return FAIL_NO_MEMORY();
    kjit_path_shorten(identity);
    if (take_known_file(table, lookup, identity)) {
        if (kjit_digest_equal(lookup->input.digest, stored->digest))
            return kjit_files_show(table, &lookup->input, lookup->file);
        return FAIL(KJIT_ERROR_UNSUPPORTED,
                    "cannot build from stored headers: %s and %s differ only through a linked folder",
                    lookup->path, lookup->file->name);
    }
    lookup->input.present = true;
    TRY(kjit_arena_keep(table->arena, stored->contents, &lookup->input.contents));
    TRY(add_file(table, lookup, identity));
    return kjit_files_show(table, &lookup->input, lookup->file);
}

kjit_status kjit_files_begin(struct file_table *table, struct arena *arena,
                             const struct compile_request *request) {
    *table = (struct file_table){
        .arena = arena, .request = request, .system_dirs = request->toolkit->include_dirs};
    table->system_dirs.capacity = table->system_dirs.count; // So that adding to it copies it.
    kjit_debug_sources_folder(request->recipe, table->debug_folder);
    TRY(kjit_names_begin(&table->names, arena, request->recipe));
    const kjit_image *from = request->headers_from;
    for (size_t i = 0; from && i < from->inputs.count; i++)
        if (from->inputs.items[i].present && from->inputs.items[i].base != INPUT_TOOLKIT)
            TRY(take_stored(table, from, i));
    return KJIT_OK;
}

bool kjit_same_folder(const char *a, const char *b) {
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
    if ((*out)->file != lookup->file ||
        (on_disk(table, lookup) && !kjit_same_folder(lookup->path, (*out)->path)))
        *out = lookup;
    return KJIT_OK;
}

static kjit_status has_changed(const struct lookup *lookup, bool *changed) {
    struct stat state = {0};
    bool is_folder = !*kjit_file_name(lookup->path);
    *changed = is_folder ? !folder_is_absent(lookup->path) : is_absent(lookup->path, &state) != !lookup->file;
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

kjit_status kjit_files_confirm(struct file_table *table) {
    for (size_t i = 0; i < table->all.count && !table->uncacheable; i++) {
        const struct lookup *lookup = table->all.items[i];
        bool changed = false;
        if ((lookup->input.base != INPUT_USER || table->passes_through) && on_disk(table, lookup))
            TRY(has_changed(lookup, &changed));
        if (changed)
            return kjit_files_distrust(
                table, kjit_arena_format(table->arena, "%s changed during the compile", lookup->path));
    }
    return KJIT_OK;
}

// The first input that had this key, which is `input` if it is new. NULL when memory runs out.
static struct input *first_with(struct arena *arena, struct map *map, const void *key, size_t size,
                                struct input *input) {
    struct input *first = kjit_map_get(map, key, size);
    return first ? first : kjit_map_put(arena, map, key, size, input) ? input : NULL;
}

kjit_status kjit_files_record(const struct file_table *table, kjit_image *image) {
    struct map by_text = {0}, by_file = {0};
    for (size_t i = 0; i < table->all.count; i++) {
        struct input input = table->all.items[i]->input;
        if (input.base == INPUT_TOOLKIT) input.contents.size = 0;
        input.path = kjit_arena_string(&image->arena, input.path);
        input.contents.data = input.contents.size
                                  ? kjit_arena_copy(&image->arena, input.contents.data, input.contents.size)
                                  : "";
        if (!input.path || !input.contents.data || !PUSH(&image->arena, &image->inputs, input))
            return FAIL_NO_MEMORY();
    }
    struct input *inputs = image->inputs.items;
    for (size_t i = 0; i < table->all.count; i++) {
        struct file **file = &table->all.items[i]->file;
        if (!inputs[i].contents.size) continue;
        struct input *same_text =
            first_with(table->arena, &by_text, &inputs[i].digest, sizeof inputs->digest, &inputs[i]);
        struct input *same_inode =
            first_with(table->arena, &by_file, (const void *)file, sizeof *file, &inputs[i]);
        if (!same_text || !same_inode) return FAIL_NO_MEMORY();
        if (same_text == &inputs[i]) continue;
        same_text->file_number = (uint32_t)(same_text - inputs) + 1;
        inputs[i].file_number = (uint32_t)(same_inode - inputs) + 1;
    }
    if (table->uncacheable && !(image->uncacheable = kjit_arena_string(&image->arena, table->uncacheable)))
        return FAIL_NO_MEMORY();
    return KJIT_OK;
}
