#include "compile/places.h"

#include "base/file.h"
#include "compile/text.h"
#include "compile/tokens.h"

#include <errno.h>
#include <limits.h>

struct watched_folder {
    const char *path;
    struct stat state;
};

kjit_status kjit_places_distrust(struct places *places, const char *reason) {
    if (!reason) return FAIL_NO_MEMORY();
    if (!places->uncacheable) places->uncacheable = reason;
    return KJIT_OK;
}

const char *kjit_places_root(const struct places *places, enum input_base base, uint32_t root) {
    if (base == INPUT_ABSOLUTE) return "";
    if (base == INPUT_TOOLKIT)
        return kjit_toolkit_describe(places->request->toolkit)->include_dirs.items[root];
    const string_vector *roots = &places->request->recipe->roots;
    if (root < roots->count && *roots->items[root]) return roots->items[root];
    return root == ROOT_SOURCE ? NOWHERE : kjit_arena_format(places->arena, NOWHERE "/%u", root);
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
    if (stat(path, state) == 0) return S_ISDIR(state->st_mode);
    return errno == ENOENT || errno == ENOTDIR || errno == ENAMETOOLONG;
}

// Command lines written for nvcc often name the toolkit's own folders with -I.
static bool in_toolkit(const struct places *places, const struct place *place, uint32_t *folder) {
    *folder = place->input.root;
    if (place->input.base != INPUT_USER) return place->input.base == INPUT_TOOLKIT;
    const string_vector *folders = &kjit_toolkit_describe(places->request->toolkit)->include_dirs;
    const char *root = kjit_places_root(places, INPUT_USER, place->input.root);
    struct stat ours, theirs;
    if (!root || stat(root, &ours) != 0) return false;
    for (*folder = 0; *folder < folders->count; ++*folder)
        if (stat(folders->items[*folder], &theirs) == 0 && same_file(&ours, &theirs)) return true;
    return false;
}

// A file that cannot be compiled is an error only if it is really included, so the compiler raises it.
static kjit_status refuse(struct arena *arena, struct file *file) {
    char *text = kjit_arena_format(arena, "#error %s\n", kjit_last_error());
    if (!text) return FAIL_NO_MEMORY();
    for (char *at = text; (at = strchr(at, '\n')) && at[1];) *at = ' ';
    file->text = file->compiled = (struct bytes){text, strlen(text)};
    return KJIT_OK;
}

// Of all that is cleaned away, NVRTC copes only with CRLF.
static bool fit_as_saved(struct bytes raw, struct bytes clean) {
    size_t returns = 0;
    for (const char *at = raw.data; (at = strchr(at, '\r')); at++, returns++)
        if (at[1] != '\n') return false;
    return clean.size + returns == raw.size;
}

static kjit_status add_file(struct places *places, struct place *place, const char *identity) {
    struct file *file = place->file = kjit_arena_alloc(places->arena, 1, sizeof *file);
    if (!file) return FAIL_NO_MEMORY();
    uint32_t folder;
    *file =
        (struct file){.name = place->path, .is_users = !in_toolkit(places, place, &folder), .first = place};
    if (!place->input.present) return refuse(places->arena, file);
    if (!(identity = kjit_arena_string(places->arena, identity)) ||
        !kjit_map_put(places->arena, &places->by_identity, identity, strlen(identity), file))
        return FAIL_NO_MEMORY();
    struct bytes raw = place->input.contents;
    place->input.digest = kjit_digest(raw.data, raw.size);
    kjit_status status = kjit_text_clean(places->arena, place->path, raw, &file->text);
    if (status == KJIT_ERROR_COMPILE) return refuse(places->arena, file);
    if (status == KJIT_OK && !fit_as_saved(raw, file->text)) file->compiled = file->text;
    return status;
}

static bool take_known_file(struct places *places, struct place *place, const char *identity) {
    place->file = kjit_map_get(&places->by_identity, identity, strlen(identity));
    if (!place->file) return false;
    const struct place *first = place->file->first;
    place->input.present = true;
    place->input.contents = first->input.contents;
    place->input.digest = first->input.digest;
    place->input.stamp = first->input.stamp;
    place->state = first->state;
    return true;
}

// Notes the state of the nearest folder that would change if `path` were created.
static kjit_status watch_folder(struct places *places, const char *path) {
    for (size_t size = strlen(path); size--;) {
        if (path[size] != '/') continue;
        if (kjit_map_get(&places->folders_by_path, path, size + 1)) break;
        char *kept = kjit_arena_copy(places->arena, path, size + 1);
        if (!kept || !kjit_map_put(places->arena, &places->folders_by_path, kept, size + 1, kept))
            return FAIL_NO_MEMORY();
        struct watched_folder folder = {.path = kept};
        if (stat(kept, &folder.state) == 0)
            return PUSH(places->arena, &places->folders, folder) ? KJIT_OK : FAIL_NO_MEMORY();
    }
    return KJIT_OK;
}

enum { IDENTITY_SIZE = 40 };

static void identify(const struct stat *state, char identity[IDENTITY_SIZE]) {
    snprintf(identity, IDENTITY_SIZE, "%jx:%jx", (uintmax_t)state->st_dev, (uintmax_t)state->st_ino);
}

const struct file *kjit_places_file_at(const struct places *places, const char *path) {
    char identity[PATH_MAX];
    struct stat state;
    snprintf(identity, sizeof identity, "%s", path);
    kjit_path_shorten(identity);
    const struct file *stored = kjit_map_get(&places->by_identity, identity, strlen(identity));
    if (stored || stat(path, &state) != 0) return stored;
    identify(&state, identity);
    return kjit_map_get(&places->by_identity, identity, strlen(identity));
}

static kjit_status read_place(struct places *places, struct place *place) {
    struct input *input = &place->input;
    if (is_absent(place->path, &place->state))
        return input->base == INPUT_TOOLKIT ? KJIT_OK : watch_folder(places, place->path);
    char identity[IDENTITY_SIZE];
    identify(&place->state, identity);
    if (take_known_file(places, place, identity)) return KJIT_OK;
    kjit_status status = kjit_file_read(places->arena, AT_FDCWD, place->path, MAX_SOURCE_BYTES,
                                        &input->contents, &place->state);
    if (status == KJIT_ERROR_OUT_OF_MEMORY) return status;
    input->present = status == KJIT_OK;
    if (input->present) input->stamp = kjit_stamp_take(&place->state);
    if (!input->present)
        TRY(kjit_places_distrust(places, kjit_arena_string(places->arena, kjit_last_error())));
    return add_file(places, place, identity);
}

static bool on_disk(const struct places *places, const struct place *place) {
    if (place->input.base == INPUT_TOOLKIT) return true;
    return !places->request->headers_from && !kjit_starts_with(place->path, NOWHERE "/");
}

enum { KEY_SIZE = PATH_MAX + 32 };

// Gives the key's length.
static size_t make_key(enum input_base base, uint32_t root, const char *path, char key[KEY_SIZE]) {
    int length = snprintf(key, KEY_SIZE, "%d %u %s", (int)base, root, path);
    return length < KEY_SIZE ? (size_t)length : KEY_SIZE - 1;
}

bool kjit_places_match(const struct places *places, const kjit_image *image) {
    size_t unmatched = 0;
    for (size_t i = 0; i < places->all.count; i++)
        unmatched += places->all.items[i]->file && places->all.items[i]->input.base != INPUT_TOOLKIT;
    for (size_t i = 0; i < image->inputs.count; i++) {
        const struct input *stored = &image->inputs.items[i];
        if (stored->base == INPUT_TOOLKIT || !stored->present) continue;
        char key[KEY_SIZE];
        const struct place *place =
            kjit_map_get(&places->by_key, key, make_key(stored->base, stored->root, stored->path, key));
        if (!place || !place->input.present || !kjit_digest_equal(place->input.digest, stored->digest))
            return false;
        unmatched--;
    }
    return !unmatched;
}

kjit_status kjit_places_look(struct places *places, enum input_base base, uint32_t root, const char *path,
                             struct place **out) {
    struct arena *arena = places->arena;
    char text[KEY_SIZE];
    size_t size = make_key(base, root, path, text);
    if ((*out = kjit_map_get(&places->by_key, text, size))) return KJIT_OK;
    struct place *place = *out = kjit_arena_alloc(arena, 1, sizeof *place);
    const char *key = kjit_arena_copy(arena, text, size), *folder = kjit_places_root(places, base, root);
    if (!place || !key || !folder) return FAIL_NO_MEMORY();
    place->input = (struct input){.base = base, .root = root, .path = path};
    place->path = base == INPUT_ABSOLUTE ? path : kjit_arena_format(arena, "%s/%s", folder, path);
    if (!place->path || !kjit_map_put(arena, &places->by_key, key, size, place) ||
        !PUSH(arena, &places->all, place))
        return FAIL_NO_MEMORY();
    if (!on_disk(places, place)) return KJIT_OK;
    TRY(read_place(places, place));
    // Listed as the toolkit's too, the file is not missed on a machine that has no toolkit.
    uint32_t number;
    if (base != INPUT_USER || !place->file || place->file->is_users || !in_toolkit(places, place, &number))
        return KJIT_OK;
    return kjit_places_look(places, INPUT_TOOLKIT, number, path, &place);
}

static kjit_status take_stored(struct places *places, const kjit_image *from, size_t index) {
    const struct input *stored = &from->inputs.items[index];
    struct place *place, *first;
    // Paths that were links to one file must stay so, for `#pragma once`.
    const struct input *same = stored->file_number && stored->file_number <= index
                                   ? &from->inputs.items[stored->file_number - 1]
                                   : stored;
    if (same->base == INPUT_TOOLKIT) same = stored;
    TRY(kjit_places_look(places, same->base, same->root, same->path, &first));
    TRY(kjit_places_look(places, stored->base, stored->root, stored->path, &place));
    char *identity = kjit_arena_string(places->arena, first->path);
    if (!identity) return FAIL_NO_MEMORY();
    kjit_path_shorten(identity);
    if (take_known_file(places, place, identity)) {
        if (kjit_digest_equal(place->input.digest, stored->digest)) return KJIT_OK;
        return FAIL(KJIT_ERROR_UNSUPPORTED,
                    "cannot build from stored headers: %s and %s differ only through a linked folder",
                    place->path, place->file->name);
    }
    place->input.present = true;
    place->input.contents = (struct bytes){
        kjit_arena_copy(places->arena, stored->contents.data, stored->contents.size), stored->contents.size};
    if (!place->input.contents.data) return FAIL_NO_MEMORY();
    return add_file(places, place, identity);
}

kjit_status kjit_places_begin(struct places *places, struct arena *arena,
                              const struct compile_request *request) {
    *places = (struct places){.arena = arena, .request = request};
    const kjit_image *from = request->headers_from;
    for (size_t i = 0; from && i < from->inputs.count; i++)
        if (from->inputs.items[i].present && from->inputs.items[i].base != INPUT_TOOLKIT)
            TRY(take_stored(places, from, i));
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

kjit_status kjit_places_shorten(struct places *places, struct place *place, struct place **out) {
    *out = place;
    if (!strstr(place->input.path, "./") && !strstr(place->input.path, "//")) return KJIT_OK;
    char *path = kjit_arena_string(places->arena, place->input.path);
    if (!path) return FAIL_NO_MEMORY();
    kjit_path_shorten(path);
    TRY(kjit_places_look(places, place->input.base, place->input.root, path, out));
    if ((*out)->file != place->file || (on_disk(places, place) && !same_folder(place->path, (*out)->path)))
        *out = place;
    return KJIT_OK;
}

static kjit_status has_changed(const struct place *place, bool *changed) {
    struct stat state;
    *changed = is_absent(place->path, &state) != !place->file;
    if (*changed || !place->input.present) return KJIT_OK;
    *changed = !same_state(&state, &place->state);
    if (*changed || kjit_stamp_holds(&place->input.stamp, &state)) return KJIT_OK;
    // The file is so new that a second write could have left its times alone.
    struct arena arena = {0};
    struct bytes now;
    kjit_status status = kjit_file_read(&arena, AT_FDCWD, place->path, MAX_SOURCE_BYTES, &now, NULL);
    *changed = status != KJIT_OK || !kjit_digest_equal(kjit_digest(now.data, now.size), place->input.digest);
    kjit_arena_free(&arena);
    return status == KJIT_ERROR_OUT_OF_MEMORY ? status : KJIT_OK;
}

kjit_status kjit_places_confirm(struct places *places, bool *stirred) {
    *stirred = false;
    for (size_t i = 0; i < places->all.count && !places->uncacheable; i++) {
        const struct place *place = places->all.items[i];
        bool changed = false;
        if (on_disk(places, place)) TRY(has_changed(place, &changed));
        if (changed)
            return kjit_places_distrust(
                places, kjit_arena_format(places->arena, "%s changed during the compile", place->path));
    }
    for (size_t i = 0; i < places->folders.count && !places->uncacheable && !*stirred; i++) {
        struct stat state;
        const struct watched_folder *folder = &places->folders.items[i];
        *stirred = stat(folder->path, &state) != 0 || !same_state(&state, &folder->state);
    }
    return KJIT_OK;
}
