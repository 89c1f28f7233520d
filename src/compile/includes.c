#include "compile/includes.h"

#include "base/buffer.h"
#include "compile/dialect/dialect.h"
#include "compile/parts.h"
#include "compile/tokens.h"

// Links between folders can give one file paths without end.
enum { MOST_VISITS = 16 };

struct deferred {
    struct origin origin;
    const struct reference *reference;
};

struct search {
    struct bytes name;
    bool quoted;
    bool has_builtin;
    bool exhaustive; // Goes on past a find, since #include_next may start anywhere.
};

struct visits {
    const void *key;
    unsigned count;
};

// Counts a visit to a file or a place. `*before` gets the number of earlier ones.
static kjit_status count_visit(struct includes *includes, const void *key, unsigned *before) {
    struct arena *arena = includes->places->arena;
    struct visits *visits = kjit_map_get(&includes->visits, (const char *)&key, sizeof key);
    if (!visits) {
        if (!(visits = kjit_arena_alloc(arena, 1, sizeof *visits))) return FAIL_NO_MEMORY();
        visits->key = key;
        if (!kjit_map_put(arena, &includes->visits, (const char *)&visits->key, sizeof key, visits))
            return FAIL_NO_MEMORY();
    }
    *before = visits->count++;
    return KJIT_OK;
}

static kjit_status take_in(struct includes *includes, struct file *file) {
    struct arena *arena = includes->places->arena;
    file->scan.is_library = file->first && !file->is_users;
    if (!file->scanned) TRY(kjit_scan(arena, file->text, &file->scan));
    file->scanned = true;
    if (!PUSH(arena, &includes->files, file)) return FAIL_NO_MEMORY();
    if (!file->first) includes->seen = kjit_digest_more(includes->seen, file->text);
    if (!file->is_users) includes->library_bytes += file->text.size;
    if (file->scan.poses_as_host) includes->poses_as_host = true;
    for (size_t i = 0; i < file->scan.macros.count; i++) {
        const struct macro *macro = &file->scan.macros.items[i];
        TRY(kjit_macros_add(arena, &includes->macros, macro));
        if (file->is_users && macro->body.size && *macro->body.data == '/') includes->names_absolute = true;
    }
    if (!file->scan.clock) return KJIT_OK;
    return kjit_places_distrust(includes->places,
                                kjit_arena_format(arena, "%s uses %s", file->name, file->scan.clock));
}

static kjit_status enqueue(struct includes *includes, struct file *file, struct origin origin) {
    struct arena *arena = includes->places->arena;
    unsigned before;
    TRY(count_visit(includes, file, &before));
    if (before >= MOST_VISITS)
        return kjit_places_distrust(includes->places,
                                    kjit_arena_format(arena, "%s is included by too many paths", file->name));
    if (!before) TRY(take_in(includes, file));
    origin.file = file;
    return PUSH(arena, &includes->queue, origin) ? KJIT_OK : FAIL_NO_MEMORY();
}

static kjit_status enqueue_text(struct includes *includes, struct file like, struct origin origin,
                                struct file **out) {
    *out = kjit_arena_alloc(includes->places->arena, 1, sizeof **out);
    if (!*out) return FAIL_NO_MEMORY();
    **out = like;
    return enqueue(includes, *out, origin);
}

static kjit_status visit_memory(struct includes *includes, struct memory_header *header) {
    struct file like = {.name = header->name, .text = header->text, .is_users = !header->is_builtin};
    return header->file ? KJIT_OK : enqueue_text(includes, like, (struct origin){0}, &header->file);
}

static kjit_status visit(struct includes *includes, struct place *place) {
    unsigned before;
    TRY(count_visit(includes, place, &before));
    if (before) return KJIT_OK;
    includes->seen = kjit_digest_more(includes->seen, (struct bytes){place->path, strlen(place->path)});
    includes->seen = kjit_digest_more(
        includes->seen, (struct bytes){(const char *)&place->input.digest, sizeof place->input.digest});
    struct place *shortest;
    TRY(kjit_places_shorten(includes->places, place, &shortest));
    if (shortest != place) return visit(includes, shortest);
    const struct input *at = &place->input;
    const char *slash = strrchr(at->path, '/');
    struct bytes folder = {at->path, slash ? (size_t)(slash + 1 - at->path) : 0};
    return enqueue(includes, place->file, (struct origin){at->base, at->root, folder, true, NULL});
}

static kjit_status try_place(struct includes *includes, enum input_base base, uint32_t root, const char *path,
                             struct place **found) {
    struct place *place;
    if (!path) return FAIL_NO_MEMORY();
    TRY(kjit_places_look(includes->places, base, root, path, &place));
    if (!place->file) return KJIT_OK;
    if (!*found) *found = place;
    return visit(includes, place);
}

static kjit_status search_users(struct includes *includes, const struct origin *from, struct search search,
                                const char *name, struct place **found) {
    if (search.quoted && from->has_folder) {
        const char *path = kjit_arena_format(includes->places->arena, "%.*s%s", (int)from->folder.size,
                                             from->folder.data, name);
        TRY(try_place(includes, from->base, from->root, path, found));
    }
    for (size_t i = 0; i < includes->path.count && (!*found || search.exhaustive); i++) {
        struct place *place;
        TRY(kjit_places_look(includes->places, INPUT_USER, includes->path.items[i], name, &place));
        // Naming the toolkit's own folder with -I does not put it before kjit's headers.
        if (search.has_builtin && place->file && !place->file->is_users) continue;
        TRY(try_place(includes, INPUT_USER, includes->path.items[i], name, found));
    }
    return KJIT_OK;
}

// `found->name` is NULL if there is no such header.
static kjit_status resolve(struct includes *includes, const struct origin *from, struct search search,
                           struct found *found) {
    struct arena *arena = includes->places->arena;
    struct memory_header *memory =
        kjit_map_get(&includes->memory_by_name, search.name.data, search.name.size);
    *found = (struct found){memory ? memory->name : NULL, false};
    if (memory && !memory->is_builtin) return visit_memory(includes, memory);
    const char *name = kjit_arena_copy(arena, search.name.data, search.name.size);
    if (!name) return FAIL_NO_MEMORY();
    struct place *place = NULL;
    if (*name == '/') {
        TRY(try_place(includes, INPUT_ABSOLUTE, 0, name, &place));
        if (place && !PUSH(arena, &includes->absolute, place)) return FAIL_NO_MEMORY();
    } else if (*name) {
        // A toolkit in /usr/include has the host's standard headers beside its own.
        if (memory && from->base == INPUT_TOOLKIT && !from->folder.size) search.quoted = false;
        search.has_builtin = memory != NULL;
        TRY(search_users(includes, from, search, name, &place));
        if (memory && place) memory->shadowed = true;
        if (memory && (!place || search.exhaustive)) return visit_memory(includes, memory);
        size_t count = kjit_toolkit_describe(includes->places->request->toolkit)->include_dirs.count;
        for (uint32_t i = 0; i < count && (!place || search.exhaustive); i++)
            TRY(try_place(includes, INPUT_TOOLKIT, i, name, &place));
    }
    if (place) *found = (struct found){place->path, place->input.base != INPUT_TOOLKIT};
    return KJIT_OK;
}

static kjit_status follow(struct includes *includes, const struct origin *from,
                          const struct reference *reference, struct bytes operand) {
    struct search search = {.quoted = operand.size && *operand.data == '"'};
    struct found found;
    if (!kjit_header_name(operand, &search.name)) return KJIT_OK;
    search.exhaustive = reference->next || kjit_bytes_have(reference->through, "_next");
    if (!reference->in_macro || !search.quoted) return resolve(includes, from, search, &found);
    for (size_t i = 0; i < includes->followed; i++) {
        struct origin user = includes->queue.items[i];
        if (user.file->is_users || user.file == from->file) TRY(resolve(includes, &user, search, &found));
    }
    return KJIT_OK;
}

static kjit_status follow_file(struct includes *includes, struct origin from) {
    for (size_t i = 0; i < from.file->scan.references.count; i++) {
        const struct reference *reference = &from.file->scan.references.items[i];
        struct bytes name;
        if (!reference->through.size && !reference->host_only && kjit_header_name(reference->operand, &name))
            TRY(follow(includes, &from, reference, reference->operand));
        else if (!PUSH(includes->places->arena, &includes->deferred, (struct deferred){from, reference}))
            return FAIL_NO_MEMORY();
    }
    return KJIT_OK;
}

static kjit_status note_unexplained(struct includes *includes, const struct deferred *site) {
    struct arena *arena = includes->places->arena;
    const struct origin *at = &site->origin;
    struct bytes operand = site->reference->operand;
    if (site->reference->through.size)
        return kjit_places_distrust(
            includes->places, kjit_arena_format(arena, "%s tests for a header whose name is computed: %.*s",
                                                at->file->name, (int)operand.size, operand.data));
    if (kjit_bytes_have(operand, "(/")) includes->names_absolute = true;
    char *key = kjit_arena_format(arena, "%d %d %u %.*s", at->has_folder, (int)at->base, at->root,
                                  (int)at->folder.size, at->has_folder ? at->folder.data : "");
    if (!key) return FAIL_NO_MEMORY();
    if (kjit_map_get(&includes->unexplained_folders, key, strlen(key))) return KJIT_OK;
    bool noted = kjit_map_put(arena, &includes->unexplained_folders, key, strlen(key), key) &&
                 PUSH(arena, &includes->unexplained, *at);
    return noted ? KJIT_OK : FAIL_NO_MEMORY();
}

static kjit_status follow_deferred(struct includes *includes, struct deferred site) {
    const struct reference *reference = site.reference;
    if (reference->host_only && !includes->poses_as_host) return KJIT_OK;
    // In an #if, a header's name in brackets can hardly be anything but a test.
    struct bytes name;
    bool is_test = !reference->in_macro && kjit_header_name(reference->operand, &name);
    if (reference->through.size && !is_test &&
        !kjit_macros_test_for_header(&includes->macros, reference->through))
        return KJIT_OK;
    string_vector texts = {0};
    // A wrapper that passes its argument on whole is followed where it is used. One that builds a name from
    // it cannot be.
    struct token first = kjit_token_peek(kjit_lexer(reference->operand));
    bool complete = !reference->in_function_macro || first.size == reference->operand.size;
    // The scan took the "//" in <a//b.h> for a comment.
    if (kjit_token_is(first, "<") && !kjit_bytes_have(reference->operand, ">")) complete = false;
    TRY(kjit_macros_expand(includes->places->arena, &includes->macros, reference->operand, &texts,
                           &complete));
    for (size_t i = 0; i < texts.count; i++) {
        const char *text = texts.items[i] + strspn(texts.items[i], " \t");
        // What becomes of a space between the brackets is up to the compiler.
        if (!reference->through.size && *text == '<' && text[strcspn(text, " \t>")] == ' ' &&
            !strchr(text, '('))
            complete = false;
        TRY(follow(includes, &site.origin, reference, (struct bytes){text, strlen(text)}));
    }
    return complete ? KJIT_OK : note_unexplained(includes, &site);
}

// A new file may define a macro anew, so what depends on macros is gone through until none turns up.
kjit_status kjit_includes_settle(struct includes *includes) {
    while (includes->followed < includes->queue.count) {
        while (includes->followed < includes->queue.count)
            TRY(follow_file(includes, includes->queue.items[includes->followed++]));
        for (size_t i = 0; i < includes->deferred.count; i++)
            TRY(follow_deferred(includes, includes->deferred.items[i]));
    }
    return KJIT_OK;
}

kjit_status kjit_includes_suggest(struct includes *includes, const char *name) {
    struct found found;
    // Whether it was "name" or <name> is not known.
    for (size_t i = 0; i < 2 * includes->unexplained.count; i++) {
        struct search search = {.name = {name, strlen(name)}, .quoted = i % 2};
        TRY(resolve(includes, &includes->unexplained.items[i / 2], search, &found));
    }
    return KJIT_OK;
}

kjit_status kjit_includes_add_text(struct includes *includes, const char *text) {
    struct file *file;
    return enqueue_text(includes, (struct file){.name = "kjit", .text = {text, strlen(text)}},
                        (struct origin){0}, &file);
}

kjit_status kjit_includes_add_source(struct includes *includes, struct bytes text) {
    struct file like = {.name = includes->source.file->name, .text = text, .is_users = true}, *file;
    return enqueue_text(includes, like, includes->source, &file);
}

kjit_status kjit_includes_add_options(struct includes *includes, string_vector options) {
    static const char DEFINE[] = "--define-macro=", UNDEFINE[] = "--undefine-macro=";
    struct buffer lines = {0};
    for (size_t i = 0; i < options.count; i++) {
        if (kjit_starts_with(options.items[i], UNDEFINE))
            kjit_buffer_format(&lines, "#undef %s\n", options.items[i] + strlen(UNDEFINE));
        if (!kjit_starts_with(options.items[i], DEFINE)) continue;
        const char *name = options.items[i] + strlen(DEFINE), *value = strchrnul(name, '=');
        kjit_buffer_format(&lines, "#define %.*s %s \n", (int)(value - name), name, *value ? value + 1 : "1");
        if (*value && value[1] == '/') includes->names_absolute = true;
    }
    struct file like = {.name = "a -D option"}, *file;
    TRY(kjit_buffer_finish(&lines, includes->places->arena, &like.text));
    return enqueue_text(includes, like, (struct origin){0}, &file);
}

static kjit_status add_memory(struct includes *includes, const struct named_bytes *headers, size_t count,
                              bool is_builtin) {
    struct arena *arena = includes->places->arena;
    struct memory_header *added = kjit_arena_alloc(arena, count, sizeof *added);
    if (!added) return FAIL_NO_MEMORY();
    for (size_t i = 0; i < count; i++) {
        added[i] = (struct memory_header){headers[i].name, headers[i].contents, .is_builtin = is_builtin};
        if (!PUSH(arena, &includes->memory, &added[i]) ||
            !kjit_map_put(arena, &includes->memory_by_name, added[i].name, strlen(added[i].name), &added[i]))
            return FAIL_NO_MEMORY();
    }
    return KJIT_OK;
}

static kjit_status add_pre_include(struct includes *includes, const char *value) {
    char *colon;
    struct origin from = includes->source;
    uint32_t root = (uint32_t)strtoul(value, &colon, 10);
    if (colon != value) from.root = root;
    const char *name = colon + (*colon == ':');
    struct found found;
    TRY(resolve(includes, &from, (struct search){.name = {name, strlen(name)}, .quoted = true}, &found));
    if (!found.name)
        return FAIL(KJIT_ERROR_COMPILE,
                    "cannot find %s to pre-include: it is not in the working directory, beside the source "
                    "or in a folder that -I names",
                    name);
    return PUSH(includes->places->arena, &includes->pre_includes, found) ? KJIT_OK : FAIL_NO_MEMORY();
}

kjit_status kjit_includes_begin(struct includes *includes, struct places *places, struct file *source,
                                uint32_t root) {
    const struct recipe *recipe = places->request->recipe;
    *includes = (struct includes){.places = places, .source = {INPUT_USER, root, {"", 0}, true, source}};
    TRY(add_memory(includes, kjit_builtin_headers, kjit_builtin_headers_count, true));
    TRY(add_memory(includes, recipe->headers.items, recipe->headers.count, false));
    TRY(enqueue(includes, source, includes->source));
    const char *const *options = recipe->options.items;
    for (size_t i = 0; i < recipe->options.count; i++) {
        if (!kjit_starts_with(options[i], OPTION_INCLUDE_PATH)) continue;
        uint32_t number = (uint32_t)strtoul(options[i] + strlen(OPTION_INCLUDE_PATH), NULL, 10);
        if (!PUSH(places->arena, &includes->path, number)) return FAIL_NO_MEMORY();
    }
    for (size_t i = 0; i < recipe->options.count; i++)
        if (kjit_starts_with(options[i], OPTION_PRE_INCLUDE))
            TRY(add_pre_include(includes, options[i] + strlen(OPTION_PRE_INCLUDE)));
    TRY(kjit_includes_add_options(includes, recipe->options));
    return kjit_includes_settle(includes);
}
