// The walk is a queue of files, each with the folder that it was found in. An #include of a plain name is
// resolved at once. One that depends on macros waits until the queue is empty, and is then tried with every
// definition seen so far, again and again until no new file turns up.
#include "compile/inputs/includes.h"

#include "base/buffer.h"
#include "base/os/file.h"
#include "compile/options/parts.h"

// Links between folders can give one file paths without end.
enum { MOST_VISITS = 16 };

struct deferred_include {
    struct origin origin;
    const struct reference *reference;
    size_t texts_noted; // How many of its expansions are among the inclusions.
};

struct header_search {
    struct bytes name;
    bool quoted;
    bool has_builtin;
    bool exhaustive; // Goes on past a find, since #include_next may start anywhere.
};

struct visits {
    const void *key;
    unsigned count;
};

// Counts a visit to a file or a lookup. `*before` gets the number of earlier ones.
static kjit_status count_visit(struct includes *includes, const void *key, unsigned *before) {
    struct arena *arena = includes->table->arena;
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

bool kjit_includes_have(const struct includes *includes, const void *visited) {
    return kjit_map_get(&includes->visits, (const char *)&visited, sizeof visited);
}

bool kjit_includes_have_builtin(const struct includes *includes, const char *name) {
    const struct memory_header *header = kjit_map_get(&includes->memory_by_name, name, strlen(name));
    return header && header->is_builtin && header->file;
}

bool kjit_includes_name(const struct includes *includes, const char *wanted, const char *except) {
    for (size_t i = 0; i < includes->inclusions.count; i++)
        if (kjit_is_among(includes->inclusions.items[i].name, wanted) &&
            !kjit_is_among(includes->inclusions.items[i].name, except))
            return true;
    return false;
}

static void note_seen(struct includes *includes, const char *name, const void *data, size_t size) {
    includes->seen = kjit_digest_more(kjit_digest_more(includes->seen, name, strlen(name)), data, size);
}

static kjit_status scan_file(struct file_table *table, struct file *file) {
    const char *clock;
    file->scanned = true;
    file->scan.is_library = file->first && !file->is_users;
    TRY(kjit_scan_source(table->arena, file->text, &file->scan));
    TRY(kjit_scan_for_clock(table->arena, &file->scan, &table->clock_pieces, &clock));
    if (!clock) return KJIT_OK;
    return kjit_files_distrust(table, kjit_arena_format(table->arena, "%s uses %s", file->name, clock));
}

static kjit_status take_in(struct includes *includes, struct file *file) {
    struct arena *arena = includes->table->arena;
    if (!file->scanned) TRY(scan_file(includes->table, file));
    if (!PUSH(arena, &includes->files, file)) return FAIL_NO_MEMORY();
    if (!file->first && strcmp(file->name, OPTIONS_NAME) != 0)
        note_seen(includes, file->shown ? file->shown : file->name, file->text.data, file->text.size);
    if (!file->is_users) includes->library_bytes += file->text.size;
    // A header of kjit's that does so includes what that uncovers.
    if (file->scan.poses_as_host && (file->first || file->is_users)) includes->poses_as_host = true;
    for (size_t i = 0; i < file->scan.macros.count; i++) {
        file->scan.macros.items[i].is_users = file->is_users;
        TRY(kjit_macros_add(arena, &includes->macros, &file->scan.macros.items[i]));
    }
    return KJIT_OK;
}

static kjit_status enqueue(struct includes *includes, struct file *file, struct origin origin) {
    struct arena *arena = includes->table->arena;
    unsigned before;
    TRY(count_visit(includes, file, &before));
    if (before >= MOST_VISITS)
        return kjit_files_distrust(includes->table,
                                   kjit_arena_format(arena, "%s is included by too many paths", file->name));
    if (!before) TRY(take_in(includes, file));
    origin.file = file;
    return PUSH(arena, &includes->queue, origin) ? KJIT_OK : FAIL_NO_MEMORY();
}

static kjit_status enqueue_text(struct includes *includes, struct file like, struct origin origin,
                                struct file **out) {
    *out = kjit_arena_alloc(includes->table->arena, 1, sizeof **out);
    if (!*out) return FAIL_NO_MEMORY();
    **out = like;
    return enqueue(includes, *out, origin);
}

static kjit_status visit_memory(struct includes *includes, struct memory_header *header) {
    struct file like = {.name = header->name, .text = header->text, .is_users = !header->is_builtin};
    if (header->file) return KJIT_OK;
    struct input input = {INPUT_USER, UINT32_MAX, header->name, .contents = header->text};
    if (like.is_users) TRY(kjit_files_show(includes->table, &input, &like));
    return enqueue_text(includes, like, (struct origin){0}, &header->file);
}

// The user's files were read from the stage, so they are followed in any case.
static bool was_read(const struct includes *includes, const struct lookup *lookup) {
    char identity[IDENTITY_SIZE];
    if (!includes->rules.read || lookup->input.base != INPUT_TOOLKIT) return true;
    kjit_file_identity(&lookup->state, identity);
    return kjit_map_get(&includes->rules.read->identities, identity, strlen(identity));
}

// NVRTC skips a header if one that it takes for the same has a guard or `#pragma once`.
static kjit_status note_namesake(struct includes *includes, struct lookup *lookup) {
    struct arena *arena = includes->table->arena;
    if (!lookup->file->is_users) return KJIT_OK;
    char *path = kjit_arena_string(arena, lookup->path);
    if (!path) return FAIL_NO_MEMORY();
    kjit_path_shorten(path);
    const struct lookup *other = kjit_map_get(&includes->by_short_path, path, strlen(path));
    if (!other)
        return kjit_map_put(arena, &includes->by_short_path, path, strlen(path), lookup) ? KJIT_OK
                                                                                         : FAIL_NO_MEMORY();
    if (other->file != lookup->file && other->input.present && lookup->input.present)
        includes->once_past_link = strstr(lookup->path, "/../") ? lookup : other;
    return KJIT_OK;
}

static kjit_status note_links(struct includes *includes, const struct lookup *lookup) {
    const struct lookup *first = lookup->file->first;
    if (!lookup->file->is_users || (lookup == first && !strstr(lookup->path, "/../")) ||
        !kjit_bytes_have(lookup->file->text, "once"))
        return KJIT_OK;
    char *path = kjit_arena_string(includes->table->arena, lookup->path);
    char *first_path = kjit_arena_string(includes->table->arena, first->path);
    if (!path || !first_path) return FAIL_NO_MEMORY();
    kjit_path_shorten(path);
    kjit_path_shorten(first_path);
    if (strcmp(path, first_path) != 0) includes->once_by_two_paths = lookup;
    if (!includes->table->request->headers_from && !kjit_same_folder(lookup->path, path))
        includes->once_past_link = lookup;
    return KJIT_OK;
}

static kjit_status visit(struct includes *includes, struct lookup *lookup) {
    unsigned before;
    TRY(count_visit(includes, lookup, &before));
    if (before) return KJIT_OK;
    note_seen(includes, lookup->path, &lookup->input.digest, sizeof lookup->input.digest);
    // Paths that lead to one file count as such.
    if (lookup->file->shown)
        note_seen(includes, lookup->file->shown, lookup->file->name, strlen(lookup->file->name));
    if (!was_read(includes, lookup)) return KJIT_OK;
    TRY(note_namesake(includes, lookup));
    TRY(note_links(includes, lookup));
    struct lookup *shortest;
    TRY(kjit_files_shorten(includes->table, lookup, &shortest));
    if (shortest != lookup) return visit(includes, shortest);
    const struct input *at = &lookup->input;
    struct bytes folder = {at->path, (size_t)(kjit_file_name(at->path) - at->path)};
    return enqueue(includes, lookup->file, (struct origin){at->base, at->root, folder, true, NULL});
}

static kjit_status try_path(struct includes *includes, enum input_base base, uint32_t root, const char *path,
                            struct lookup **found) {
    struct lookup *lookup;
    if (!path) return FAIL_NO_MEMORY();
    TRY(kjit_files_look(includes->table, base, root, path, &lookup));
    if (!lookup->file) return KJIT_OK;
    if (!*found) *found = lookup;
    return visit(includes, lookup);
}

static const char *path_beside(const struct includes *includes, const struct origin *from, const char *name) {
    return kjit_arena_format(includes->table->arena, "%.*s%s", BYTES_ARGS(from->folder), name);
}

// Libraries include hundreds of names under a few folders, such as "cuda/". An -I that lacks the folder is
// left out of their searches, and that one lookup stands for them all.
static kjit_status roots_with_folder(struct includes *includes, const char *name,
                                     const struct root_list **out) {
    struct file_table *table = includes->table;
    size_t size = strcspn(name, "/") + 1;
    if (!name[size - 1] || table->request->headers_from) return KJIT_OK;
    if ((*out = kjit_map_get(&includes->roots_by_folder, name, size))) return KJIT_OK;
    struct root_list *roots = kjit_arena_alloc(table->arena, 1, sizeof *roots);
    const char *folder = kjit_arena_copy(table->arena, name, size);
    if (!(*out = roots) || !folder ||
        !kjit_map_put(table->arena, &includes->roots_by_folder, folder, size, roots))
        return FAIL_NO_MEMORY();
    for (size_t i = 0; i < includes->user_roots.count; i++) {
        bool has;
        TRY(kjit_files_have_folder(table, includes->user_roots.items[i], folder, &has));
        if (has && !PUSH(table->arena, roots, includes->user_roots.items[i])) return FAIL_NO_MEMORY();
    }
    return KJIT_OK;
}

static kjit_status search_users(struct includes *includes, const struct origin *from,
                                struct header_search search, const char *name, struct lookup **found) {
    if (search.quoted && from->has_folder)
        TRY(try_path(includes, from->base, from->root, path_beside(includes, from, name), found));
    const struct root_list *roots = &includes->user_roots;
    if (!from->file->is_users) TRY(roots_with_folder(includes, name, &roots));
    for (size_t i = 0; i < roots->count && (!*found || search.exhaustive); i++) {
        struct lookup *lookup;
        TRY(kjit_files_look(includes->table, INPUT_USER, roots->items[i], name, &lookup));
        // Naming the toolkit's own folder with -I does not put it before kjit's headers.
        if (search.has_builtin && lookup->file && !lookup->file->is_users) continue;
        TRY(try_path(includes, INPUT_USER, roots->items[i], name, found));
    }
    return KJIT_OK;
}

// nvcc gets the headers in memory as a folder, which it searches only after the including file's own.
static kjit_status note_memory_path(struct includes *includes, const struct origin *from, const char *name) {
    const char *root = kjit_files_root(includes->table, from->base, from->root);
    const char *beside = path_beside(includes, from, name);
    if (!root || !beside) return FAIL_NO_MEMORY();
    struct arena *arena = includes->table->arena;
    return kjit_strings_add(arena, &includes->memory_paths, kjit_arena_format(arena, "%s/%s", root, beside));
}

struct resolution {
    struct memory_header *memory;
    struct lookup *lookup;
};

static kjit_status resolve(struct includes *includes, const struct origin *from, struct header_search search,
                           struct resolution *out) {
    struct arena *arena = includes->table->arena;
    struct memory_header *memory =
        kjit_map_get(&includes->memory_by_name, search.name.data, search.name.size);
    *out = (struct resolution){.memory = memory};
    if (memory && !memory->is_builtin) {
        if (includes->rules.compiler == COMPILER_NVCC && search.quoted && from->has_folder &&
            *memory->name != '/')
            TRY(note_memory_path(includes, from, memory->name));
        return visit_memory(includes, memory);
    }
    const char *name = kjit_arena_copy(arena, search.name.data, search.name.size);
    if (!name) return FAIL_NO_MEMORY();
    if (*name == '/') return try_path(includes, INPUT_ABSOLUTE, 0, name, &out->lookup);
    if (!*name) return KJIT_OK;
    // A toolkit in /usr/include has the host's standard headers beside its own.
    if (memory && from->base == INPUT_TOOLKIT && !from->folder.size) search.quoted = false;
    search.has_builtin = memory != NULL;
    TRY(search_users(includes, from, search, name, &out->lookup));
    if (memory && out->lookup) memory->shadowed = true;
    if (memory && (!out->lookup || search.exhaustive)) return visit_memory(includes, memory);
    const struct root_list *system = &includes->rules.system_roots;
    for (size_t i = 0; i < system->count && (!out->lookup || search.exhaustive); i++)
        TRY(try_path(includes, INPUT_TOOLKIT, system->items[i], name, &out->lookup));
    return KJIT_OK;
}

static enum outcome outcome_of(struct resolution found) {
    if (found.lookup) return found.lookup->file->is_users ? FOUND_USERS : FOUND_SYSTEMS;
    if (found.memory) return found.memory->is_builtin ? FOUND_BUILTIN : FOUND_USERS;
    return FOUND_NOTHING;
}

static kjit_status note_inclusion(struct includes *includes, struct inclusion inclusion) {
    if (!inclusion.from->is_users) return KJIT_OK;
    return PUSH(includes->table->arena, &includes->inclusions, inclusion) ? KJIT_OK : FAIL_NO_MEMORY();
}

static bool names_a_file_read(const struct files_read *read, struct bytes name) {
    const char *slash = memrchr(name.data, '/', name.size), *start = slash ? slash + 1 : name.data;
    return kjit_map_get(&read->names, start, (size_t)(name.data + name.size - start));
}

static kjit_status follow(struct includes *includes, const struct origin *from,
                          const struct reference *reference, struct bytes operand, bool is_new) {
    struct header_search search = {.quoted = operand.size && *operand.data == '"'};
    struct resolution found;
    if (!kjit_header_name(operand, &search.name)) return KJIT_OK;
    if (includes->rules.read && !reference->through.size &&
        !names_a_file_read(includes->rules.read, search.name))
        return KJIT_OK;
    search.exhaustive = reference->next || kjit_bytes_have(reference->through, "_next");
    for (size_t i = 0; reference->in_macro && search.quoted && i < includes->followed; i++) {
        struct origin user = includes->queue.items[i];
        if (user.file->is_users) TRY(resolve(includes, &user, search, &found));
    }
    TRY(resolve(includes, from, search, &found));
    struct inclusion inclusion = {from->file,    reference,         search.name,
                                  search.quoted, outcome_of(found), found.lookup};
    return is_new ? note_inclusion(includes, inclusion) : KJIT_OK;
}

static bool is_skipped(const struct includes *includes, const struct reference *reference) {
    return reference->host_only && includes->rules.compiler == COMPILER_NVRTC && !includes->poses_as_host;
}

static kjit_status follow_file(struct includes *includes, struct origin from) {
    for (size_t i = 0; i < from.file->scan.references.count; i++) {
        const struct reference *reference = &from.file->scan.references.items[i];
        struct bytes name;
        if (!reference->through.size && !is_skipped(includes, reference) &&
            kjit_header_name(reference->operand, &name))
            TRY(follow(includes, &from, reference, reference->operand, true));
        else if (!PUSH(includes->table->arena, &includes->deferred,
                       (struct deferred_include){from, reference, 0}))
            return FAIL_NO_MEMORY();
    }
    return KJIT_OK;
}

static kjit_status note_unexplained(struct includes *includes, const struct deferred_include *site) {
    struct arena *arena = includes->table->arena;
    const struct origin *at = &site->origin;
    struct bytes operand = site->reference->operand;
    TRY(note_inclusion(includes,
                       (struct inclusion){at->file, site->reference, operand, .outcome = NAME_UNKNOWN}));
    if (site->reference->through.size)
        TRY(kjit_files_distrust(includes->table,
                                kjit_arena_format(arena, "%s tests for a header whose name is computed: %.*s",
                                                  at->file->name, BYTES_ARGS(operand))));
    char *key = kjit_arena_format(arena, "%d %d %u %.*s", at->has_folder, (int)at->base, at->root,
                                  (int)at->folder.size, at->has_folder ? at->folder.data : "");
    if (!key) return FAIL_NO_MEMORY();
    if (kjit_map_get(&includes->unexplained_folders, key, strlen(key))) return KJIT_OK;
    bool noted = kjit_map_put(arena, &includes->unexplained_folders, key, strlen(key), key) &&
                 PUSH(arena, &includes->unexplained, *at);
    return noted ? KJIT_OK : FAIL_NO_MEMORY();
}

static kjit_status follow_deferred(struct includes *includes, struct deferred_include *site) {
    const struct reference *reference = site->reference;
    if (is_skipped(includes, reference)) return KJIT_OK;
    // In an #if, a header's name in brackets can hardly be anything but a test.
    struct bytes name;
    bool is_test = !reference->in_macro && kjit_header_name(reference->operand, &name);
    if (reference->through.size && !is_test &&
        !kjit_macros_test_for_header(&includes->macros, reference->through))
        return KJIT_OK;
    string_vector texts = {0};
    struct token first = kjit_token_peek(kjit_lexer(reference->operand));
    bool complete = !reference->hides_operand;
    // The scan took the "//" in <a//b.h> for a comment.
    if (kjit_token_is(first, "<") && !kjit_bytes_have(reference->operand, ">")) complete = false;
    TRY(kjit_macros_expand(includes->table->arena, &includes->macros, reference->operand, &texts, &complete));
    for (size_t i = 0; i < texts.count; i++) {
        const char *text = texts.items[i] + strspn(texts.items[i], " \t");
        // What becomes of a space between the brackets is up to the compiler.
        if (!reference->through.size && *text == '<' && text[strcspn(text, " \t>")] == ' ' &&
            !strchr(text, '('))
            complete = false;
        TRY(follow(includes, &site->origin, reference, kjit_bytes(text), texts.count != site->texts_noted));
    }
    site->texts_noted = texts.count;
    return complete ? KJIT_OK : note_unexplained(includes, site);
}

static kjit_status settle(struct includes *includes) {
    while (includes->followed < includes->queue.count) {
        while (includes->followed < includes->queue.count)
            TRY(follow_file(includes, includes->queue.items[includes->followed++]));
        for (size_t i = 0; i < includes->deferred.count; i++)
            TRY(follow_deferred(includes, &includes->deferred.items[i]));
    }
    return KJIT_OK;
}

kjit_status kjit_includes_suggest(struct includes *includes, const char *name) {
    struct resolution found;
    struct header_search search = {.name = kjit_bytes(name), .exhaustive = true};
    TRY(resolve(includes, &includes->source, search, &found));
    search.quoted = true;
    for (size_t i = 0; i < includes->unexplained.count; i++)
        TRY(resolve(includes, &includes->unexplained.items[i], search, &found));
    return settle(includes);
}

kjit_status kjit_includes_add_text(struct includes *includes, const char *text) {
    struct file like = {.name = "kjit", .text = kjit_bytes(text)}, *file;
    TRY(enqueue_text(includes, like, (struct origin){0}, &file));
    return settle(includes);
}

kjit_status kjit_includes_add_source(struct includes *includes, struct bytes text) {
    struct file like = {.name = includes->source.file->name, .text = text, .is_users = true}, *file;
    TRY(enqueue_text(includes, like, includes->source, &file));
    return settle(includes);
}

// The options and the instantiations are source too: they can name headers, macros and the clock.
static kjit_status add_options(struct includes *includes) {
    const struct recipe *recipe = includes->table->request->recipe;
    struct buffer lines = {0};
    for (size_t i = 0; i < recipe->options.count; i++)
        kjit_macro_option_write(&lines, recipe->options.items[i]);
    for (size_t i = 0; includes->source.root == ROOT_SOURCE && i < recipe->instantiate.count; i++)
        kjit_buffer_format(&lines, "%s;\n", recipe->instantiate.items[i]);
    struct file like = {.name = OPTIONS_NAME, .is_users = true}, *file;
    TRY(kjit_buffer_finish(&lines, includes->table->arena, &like.text));
    return enqueue_text(includes, like, (struct origin){0}, &file);
}

static kjit_status add_memory(struct includes *includes, const struct named_bytes *headers, size_t count,
                              bool is_builtin) {
    struct arena *arena = includes->table->arena;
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
    struct header_search search = {kjit_bytes(colon + (*colon == ':')), .quoted = colon != value};
    struct resolution found;
    TRY(resolve(includes, &from, search, &found));
    // nvcc would not look beside the source, so that comes last.
    search.quoted = true;
    if (!found.lookup) TRY(resolve(includes, &from, search, &found));
    struct reference *reference = kjit_arena_alloc(includes->table->arena, 1, sizeof *reference);
    if (!reference) return FAIL_NO_MEMORY();
    *reference = (struct reference){{from.file->scan.text.data, 0}, .is_option = true};
    return note_inclusion(includes, (struct inclusion){from.file, reference, search.name, false,
                                                       outcome_of(found), found.lookup});
}

kjit_status kjit_includes_find(struct includes *includes, struct file_table *table, struct search_rules rules,
                               struct file *source, uint32_t root) {
    const struct recipe *recipe = table->request->recipe;
    *includes = (struct includes){
        .table = table, .rules = rules, .source = {INPUT_USER, root, {"", 0}, true, source}};
    if (rules.compiler == COMPILER_NVRTC) TRY(add_memory(includes, kjit_standins, kjit_standins_count, true));
    TRY(add_memory(includes, kjit_kernel_headers, kjit_kernel_headers_count, true));
    TRY(add_memory(includes, recipe->headers.items, recipe->headers.count, false));
    TRY(enqueue(includes, source, includes->source));
    const char *const *options = recipe->options.items;
    for (size_t i = 0; i < recipe->options.count; i++) {
        if (!kjit_starts_with(options[i], OPTION_INCLUDE_PATH)) continue;
        uint32_t number = (uint32_t)strtoul(options[i] + strlen(OPTION_INCLUDE_PATH), NULL, 10);
        if (!PUSH(table->arena, &includes->user_roots, number)) return FAIL_NO_MEMORY();
    }
    for (size_t i = 0; i < recipe->options.count; i++)
        if (kjit_starts_with(options[i], OPTION_PRE_INCLUDE))
            TRY(add_pre_include(includes, options[i] + strlen(OPTION_PRE_INCLUDE)));
    TRY(add_options(includes));
    return settle(includes);
}
