#include "compile/trace.h"

#include "base/file.h"
#include "compile/tokens.h"

#include <limits.h>
#include <sys/mman.h>

#include <unistd.h>

#define JSMN_STATIC
#define JSMN_PARENT_LINKS // Without them, parsing takes quadratic time.
#include <jsmn.h>

#define BUILTIN_HEADER "__nv_nvrtc_builtin_header.h" // Every working trace lists it.

static bool token_is(struct bytes json, const jsmntok_t *token, const char *text) {
    struct token string = {TOKEN_WORD, json.data + token->start, (size_t)(token->end - token->start)};
    return token->type == JSMN_STRING && kjit_token_is(string, text);
}

// A name with any other escape comes out wrong, is then not found, and so leaves the inputs distrusted.
static const char *unescape(struct arena *arena, struct bytes json, const jsmntok_t *token) {
    char *text = kjit_arena_copy(arena, json.data + token->start, (size_t)(token->end - token->start));
    if (!text) return NULL;
    char *out = text;
    for (const char *at = text; *at; at++)
        *out++ = *at == '\\' && at[1] && strchr("\"\\/", at[1]) ? *++at : *at;
    *out = '\0';
    return text;
}

kjit_status kjit_trace_parse(struct arena *arena, struct bytes json, string_vector *out) {
    jsmn_parser parser;
    jsmn_init(&parser);
    int count = jsmn_parse(&parser, json.data, json.size, NULL, 0);
    if (count <= 0) return KJIT_OK;
    jsmntok_t *tokens = kjit_arena_alloc(arena, (size_t)count, sizeof *tokens);
    if (!tokens) return FAIL_NO_MEMORY();
    jsmn_init(&parser);
    count = jsmn_parse(&parser, json.data, json.size, tokens, (unsigned)count);
    // An event is {"args": {"detail": FILE}, "name": KIND, ...}, with its keys in any order.
    bool *is_header_event = kjit_arena_alloc(arena, count > 0 ? (size_t)count : 0, sizeof *is_header_event);
    if (!is_header_event) return FAIL_NO_MEMORY();
    for (int i = 0; i + 1 < count; i++)
        if (tokens[i].parent >= 0 && token_is(json, &tokens[i], "name") &&
            token_is(json, &tokens[i + 1], "Processing Header File"))
            is_header_event[tokens[i].parent] = true;
    for (int i = 0; i + 1 < count; i++) {
        if (!token_is(json, &tokens[i], "detail") || tokens[i + 1].type != JSMN_STRING) continue;
        int event = i;
        for (int up = 0; up < 3 && event >= 0; up++) event = tokens[event].parent;
        if (event < 0 || !is_header_event[event]) continue;
        const char *name = unescape(arena, json, &tokens[i + 1]);
        if (!name || !PUSH(arena, out, name)) return FAIL_NO_MEMORY();
    }
    return KJIT_OK;
}

// NVRTC ends the process if it cannot write the trace, so it gets a link to a file in memory, which a full
// disk cannot stop.
kjit_status kjit_trace_start(const struct includes *includes, struct scratch *scratch, struct nvrtc_job *job,
                             struct trace *trace) {
    struct arena *arena = includes->places->arena;

    trace->fd = -1;
    if (!kjit_nvrtc_since(includes->places->request->toolkit, 13, 0) || !kjit_scratch_is_unlimited())
        return KJIT_OK;
    kjit_status status = kjit_scratch_make(arena, scratch);
    if (status != KJIT_OK) return status == KJIT_ERROR_FILE ? KJIT_OK : status;
    const char *link = kjit_arena_format(arena, "%s/trace.json", scratch->path);
    const char *option = kjit_arena_format(arena, "--fdevice-time-trace=%s/trace", scratch->path);
    if (!link || !option) return FAIL_NO_MEMORY();
    char target[32];
    trace->fd = memfd_create("kjit-trace", MFD_CLOEXEC);
    snprintf(target, sizeof target, "/proc/self/fd/%d", trace->fd);
    unlink(link);
    if (symlink(target, link) == 0 && access(link, W_OK) == 0)
        return PUSH(arena, &job->options, option) ? KJIT_OK : FAIL_NO_MEMORY();
    kjit_trace_end(trace);
    return KJIT_OK;
}

void kjit_trace_end(struct trace *trace) {
    if (trace->fd >= 0) close(trace->fd);
    trace->fd = -1;
}

static kjit_status read_trace(struct arena *arena, const struct trace *trace, string_vector *out) {
    char path[32];
    struct bytes json;
    if (trace->fd < 0) return KJIT_OK;
    snprintf(path, sizeof path, "/proc/self/fd/%d", trace->fd);
    kjit_status status = kjit_file_read(arena, AT_FDCWD, path, INT_MAX, &json, NULL);
    if (status == KJIT_OK) return kjit_trace_parse(arena, json, out);
    return status == KJIT_ERROR_OUT_OF_MEMORY ? status : KJIT_OK;
}

// Suggests the name that leads to `path` from `folder`, if it is under it.
static kjit_status suggest_under(struct includes *includes, const char *folder, const char *path) {
    if (!folder) return FAIL_NO_MEMORY();
    size_t size = strlen(folder);
    size -= size && folder[size - 1] == '/';
    if (strncmp(path, folder, size) != 0 || path[size] != '/') return KJIT_OK;
    return kjit_includes_suggest(includes, path + size + 1);
}

static kjit_status suggest_path(struct includes *includes, const char *path) {
    const struct places *places = includes->places;
    const string_vector *toolkit = &places->request->toolkit->info.include_dirs;
    for (size_t i = 0; i < includes->unexplained.count; i++) {
        const struct origin *from = &includes->unexplained.items[i];
        if (!from->has_folder) continue;
        const char *root = kjit_places_root(places, from->base, from->root);
        if (!root) return FAIL_NO_MEMORY();
        const char *folder = kjit_arena_format(places->arena, "%s%s%.*s", root, *root ? "/" : "",
                                               (int)from->folder.size, from->folder.data);
        TRY(suggest_under(includes, folder, path));
    }
    for (size_t i = 0; i < includes->path.count; i++)
        TRY(suggest_under(includes, kjit_places_root(places, INPUT_USER, includes->path.items[i]), path));
    for (size_t i = 0; i < toolkit->count; i++) TRY(suggest_under(includes, toolkit->items[i], path));
    return KJIT_OK;
}

static kjit_status learn_from_log(struct includes *includes, const char *log) {
    static const char MISSING[] = "open source file \"";
    // A file that the compiler cannot take as it is saved is named at the start of an error.
    for (const char *at = log; (at = strstr(at, "): ")); at++) {
        const char *start = at, *end = at;
        while (start > log && start[-1] != '\n') start--;
        while (end > start && *end != '(') end--;
        if (*start != '/') continue;
        const char *path = kjit_arena_copy(includes->places->arena, start, (size_t)(end - start));
        if (!path) return FAIL_NO_MEMORY();
        TRY(suggest_path(includes, path));
    }
    const char *name = strstr(log, MISSING);
    if (!name) return KJIT_OK;
    name += strlen(MISSING);
    name = kjit_arena_copy(includes->places->arena, name, strcspn(name, "\"\n"));
    if (!name) return FAIL_NO_MEMORY();
    return kjit_includes_suggest(includes, name);
}

// The files that are known so far, by each path, and the names that only look like files.
static kjit_status index_known(const struct includes *includes, struct map *known) {
    struct arena *arena = includes->places->arena;
    for (size_t i = 0; i < includes->files.count; i++) {
        struct file *file = includes->files.items[i];
        for (size_t j = 0; j < file->scan.line_names.count; j++) {
            const char *name = file->scan.line_names.items[j];
            if (!kjit_map_put(arena, known, name, strlen(name), file)) return FAIL_NO_MEMORY();
        }
        if (!kjit_map_put(arena, known, file->name, strlen(file->name), file)) return FAIL_NO_MEMORY();
    }
    return KJIT_OK;
}

static bool is_known(const struct includes *includes, const struct map *known, const char *path) {
    if (*path != '/' || kjit_starts_with(path, NOWHERE "/") || kjit_map_get(known, path, strlen(path)))
        return true;
    const struct file *file = kjit_places_file_at(includes->places, path);
    return file && file->scanned;
}

kjit_status kjit_trace_learn(struct includes *includes, const struct trace *trace, const char *copies,
                             const struct nvrtc_result *result) {
    struct places *places = includes->places;
    string_vector paths = {0};
    if (!includes->unexplained.count) return KJIT_OK;
    if (!result->compiled) TRY(learn_from_log(includes, result->log));
    TRY(read_trace(places->arena, trace, &paths));
    bool works = false;
    for (size_t i = 0; i < paths.count; i++) {
        works = works || strstr(paths.items[i], BUILTIN_HEADER);
        if (kjit_starts_with(paths.items[i], copies)) paths.items[i] += strlen(copies);
        if (*paths.items[i] == '/') TRY(suggest_path(includes, paths.items[i]));
    }
    TRY(kjit_includes_settle(includes));
    struct map known = {0};
    TRY(index_known(includes, &known));
    for (size_t i = 0; i < paths.count; i++) {
        const char *path = paths.items[i];
        bool found = is_known(includes, &known, path);
        if (*path == '/' && (!found || includes->names_absolute)) TRY(kjit_includes_suggest(includes, path));
        if (!found && !is_known(includes, &known, path))
            TRY(kjit_places_distrust(
                places,
                kjit_arena_format(places->arena, "the compiler read %s, which is not there now", path)));
    }
    TRY(kjit_includes_settle(includes));
    if (works || !result->compiled) return KJIT_OK;
    return kjit_places_distrust(
        places, kjit_arena_format(places->arena,
                                  "%s computes the name of an #include, and only NVRTC 13 or later, with a "
                                  "temporary folder, can tell which file that is",
                                  includes->unexplained.items[0].file->name));
}
