#include "compile/dialect/program.h"

#include "base/buffer.h"
#include "compile/dialect/standins.h"

// No real chain of macros is longer, and a generated one must not take quadratic time.
enum { MAX_MACRO_PASSES = 16 };

static kjit_status read_options(struct arena *arena, const struct unit *unit, struct outline *out) {
    static const char prefix[] = "--define-macro=";
    struct buffer buffer = {0};
    for (size_t i = 0; i < unit->options.count; i++) {
        if (strncmp(unit->options.items[i], prefix, strlen(prefix)) != 0) continue;
        const char *name = unit->options.items[i] + strlen(prefix), *equals = strchr(name, '=');
        if (equals) kjit_buffer_format(&buffer, "#define %.*s %s\n", (int)(equals - name), name, equals + 1);
    }
    for (size_t i = 0; i < unit->instantiate.count; i++)
        kjit_buffer_format(&buffer, "%s\n", unit->instantiate.items[i]);
    struct bytes text;
    TRY(kjit_buffer_finish(&buffer, arena, &text));
    return kjit_outline(arena, text, out);
}

kjit_status kjit_program_read(struct arena *arena, const struct unit *unit, struct program *out) {
    *out = (struct program){.arena = arena, .file_count = unit->file_count};
    out->files = kjit_arena_alloc(arena, unit->file_count, sizeof *out->files);
    if (!out->files) return FAIL_NO_MEMORY();
    for (size_t i = 0; i < unit->file_count; i++) {
        out->files[i].given = &unit->files[i];
        TRY(kjit_outline(arena, unit->files[i].contents, &out->files[i].outline));
    }
    return read_options(arena, unit, &out->options);
}

static kjit_status parse_file(struct program *program, struct source_file *file) {
    TRY(kjit_find_declarations(program->arena, &program->macros, &file->outline.code, &file->declarations));
    for (size_t i = 0; i < file->outline.macros.count; i++) {
        const struct words *body = &file->outline.macros.items[i].body;
        unsigned marks = 0;
        for (size_t k = 0; k < body->count; k++) marks |= kjit_word_marks(&program->macros, &body->items[k]);
        if (marks & MARK_DEVICE)
            TRY(kjit_find_declarations(program->arena, &program->macros, body, &file->in_macros));
    }
    return KJIT_OK;
}

// kjit's own headers for kernels have macros, such as KJIT_TEST, that stand for __global__.
static kjit_status mark_builtin_macros(struct program *program, bool *changed) {
    for (size_t i = 0; i < kjit_builtin_headers_count; i++) {
        const struct named_bytes *header = &kjit_builtin_headers[i];
        struct outline outline;
        if (!kjit_bytes_have(header->contents, "__global__")) continue;
        TRY(kjit_outline(program->arena, header->contents, &outline));
        TRY(kjit_mark_macros(program->arena, &outline, &program->macros, changed));
    }
    return KJIT_OK;
}

kjit_status kjit_program_parse(struct program *program) {
    bool changed = true;
    TRY(mark_builtin_macros(program, &changed));
    for (int pass = 0; changed && pass < MAX_MACRO_PASSES; pass++) {
        changed = false;
        TRY(kjit_mark_macros(program->arena, &program->options, &program->macros, &changed));
        for (size_t i = 0; i < program->file_count; i++)
            TRY(kjit_mark_macros(program->arena, &program->files[i].outline, &program->macros, &changed));
    }
    for (size_t i = 0; i < program->file_count; i++) TRY(parse_file(program, &program->files[i]));
    return KJIT_OK;
}

static bool path_ends_with(struct bytes path, struct bytes tail) {
    if (tail.size == 0 || path.size < tail.size) return false;
    const char *start = path.data + path.size - tail.size;
    return memcmp(start, tail.data, tail.size) == 0 && (start == path.data || start[-1] == '/');
}

static struct bytes name_of(const struct source_file *file) {
    return (struct bytes){file->given->name, strlen(file->given->name)};
}

struct source_file *kjit_program_file(const struct program *program, struct bytes name) {
    for (size_t i = 0; i < program->file_count; i++)
        if (same_text(name_of(&program->files[i]), name)) return &program->files[i];
    return NULL;
}

const struct word *kjit_error_words(const struct program *program, const struct compile_error *error,
                                    size_t *count) {
    const struct source_file *file = kjit_program_file(program, error->file);
    *count = 0;
    if (!file) return NULL;
    const struct word *first = file->outline.code.items, *end = first + file->outline.code.count;
    while (first < end && first->line < error->line) first++;
    while (first + *count < end && first[*count].line == error->line) ++*count;
    return first;
}

const struct word *kjit_host_name(const struct program *program, struct bytes name,
                                  const struct source_file **file) {
    for (*file = program->files; *file < program->files + program->file_count; ++*file) {
        for (size_t i = 0; i < (*file)->declarations.count; i++) {
            const struct declaration *found = (*file)->declarations.items[i];
            for (size_t k = 0; found->fate == FATE_HOST && k < found->names.count; k++)
                if (same_text(found->names.items[k]->text, name)) return found->names.items[k];
        }
    }
    return NULL;
}

static bool may_stand_for(const struct declaration *other, const struct declaration *declaration) {
    if (other == declaration || other->fate == FATE_HOST || other->kind == DECLARES_FIELD) return false;
    if (declaration->kind == DECLARES_FUNCTION)
        return other->kind == DECLARES_FUNCTION && other->parent == declaration->parent && other->name &&
               same_text(other->name->text, declaration->name->text);
    for (size_t i = 0; i < other->names.count; i++)
        for (size_t k = 0; k < declaration->names.count; k++)
            if (same_text(other->names.items[i]->text, declaration->names.items[k]->text)) return true;
    return false;
}

bool kjit_has_namesake(const struct program *program, const struct declaration *declaration) {
    for (const struct source_file *file = program->files; file < program->files + program->file_count; file++)
        for (size_t i = 0; i < file->declarations.count; i++)
            if (may_stand_for(file->declarations.items[i], declaration)) return true;
    return false;
}

bool kjit_program_has_header(const struct program *program, struct bytes header) {
    for (size_t i = 1; i < program->file_count; i++)
        if (path_ends_with(name_of(&program->files[i]), header)) return true;
    return false;
}

bool kjit_include_is_ignored(const struct program *program, struct bytes header) {
    // Thrust takes seconds to read, and most programs that include it call it from the host.
    if (program->has_host_code && kjit_text_among(header, "thrust/*") &&
        !kjit_program_has_header(program, header))
        if (!names_has(&program->live, (struct bytes){"thrust", strlen("thrust")})) return true;
    // A copy of Thrust in one of the user's folders is no fitter than the toolkit's.
    if (kjit_text_among(header, "thrust/device_vector.h thrust/host_vector.h")) return true;
    return kjit_header_is_for_host(header) && !kjit_program_has_header(program, header);
}
