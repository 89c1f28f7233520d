// Corrects the sorting of declarations by what the compiler says of the result.
#include "compile/dialect/program.h"

struct inquiry {
    struct program *program;
    const struct compile_error *error;
    bool by_name; // The error's subject stands on its line, and so tells declarations on one line apart.
    bool *learned;
};

static bool holds_subject(const struct compile_error *error, const struct word *from,
                          const struct word *last) {
    for (const struct word *word = from; word <= last && word->line <= error->line; word++)
        if (word->line == error->line && same_text(word->text, error->subject)) return true;
    return false;
}

static bool is_involved(const struct inquiry *inquiry, const struct declaration *declaration) {
    const struct compile_error *error = inquiry->error;
    if (declaration->fate == FATE_HOST || declaration->fate == FATE_UNUSED) return false;
    if (error->line < declaration->first->line || error->line > declaration->last->line) return false;
    return !inquiry->by_name || holds_subject(error, declaration->first, declaration->last);
}

// `std::string *name;` can stay as a `void *`.
static bool points_into_std(const struct declaration *field) {
    const struct word *first = field->first + word_is(field->first, "const");
    return word_is(first, "std") && field->last - first > 4 && word_is(field->last - 2, "*") &&
           field->names.count == 1;
}

// nvcc lets a __host__ __device__ function call host code, so long as no kernel calls it.
static bool is_half_for_host(const struct inquiry *inquiry, const struct declaration *function) {
    const struct source_file *file;
    if (function->kind != DECLARES_FUNCTION || !(function->marks & MARK_HOST) || !function->name ||
        function->specializes)
        return false;
    return inquiry->error->in_std ||
           kjit_text_among(inquiry->error->subject, "exit abort fprintf stderr rand") ||
           kjit_host_name(inquiry->program, inquiry->error->subject, &file);
}

// The macro that heads it was in an ignored header, as with gtest's TEST. A misspelt __global__ is no macro.
static bool lacks_its_macro(const struct compile_error *error, const struct declaration *declaration) {
    struct bytes name = declaration->first->text;
    for (size_t i = 0; i < name.size; i++)
        if (name.data[i] >= 'a' && name.data[i] <= 'z') return false;
    return error->line == declaration->first->line && (error->untyped || same_text(error->subject, name));
}

static bool follows_scope(const struct program *program, const struct word *name) {
    for (const struct source_file *file = program->files; file < program->files + program->file_count; file++)
        for (size_t i = 1; i < file->outline.code.count; i++) {
            const struct word *word = &file->outline.code.items[i];
            if (word_is(word - 1, "::") && same_text(word->text, name->text)) return true;
        }
    return false;
}

// With a constant or an alias gone, its name may find another: the primary template, one in an outer scope
// or a base class, or a trait's fallback. Where the error is plainly about the host, no kernel can mean it.
static bool would_go_unmissed(const struct inquiry *inquiry, const struct declaration *declaration) {
    const struct compile_error *error = inquiry->error;
    const struct source_file *file;
    if (declaration->kind != DECLARES_CONSTANT && (declaration->kind != DECLARES_TYPE || declaration->body))
        return false;
    if (error->in_std || error->subject.size == 0 || kjit_host_name(inquiry->program, error->subject, &file))
        return false;
    return kjit_has_namesake(inquiry->program, declaration) ||
           (declaration->parent && declaration->names.count > 0 &&
            follows_scope(inquiry->program, declaration->names.items[declaration->names.count - 1]));
}

// Whatever goes must be missed if it is needed. A field, or a specialization that is wrong inside, would
// not be: the kernel would build and compute something else.
static bool can_go(const struct inquiry *inquiry, const struct declaration *declaration, bool in_member) {
    const struct compile_error *error = inquiry->error;
    if (declaration->failed || declaration->kind == DECLARES_OTHER) return false;
    if (declaration->kind == DECLARES_FIELD) return points_into_std(declaration);
    // In a class, a macro's call may declare fields.
    if (declaration->kind == DECLARES_NOTHING && declaration->parent)
        return word_is(declaration->first, "static_assert");
    if (declaration->marks & MARK_DEVICE) return is_half_for_host(inquiry, declaration);
    if (declaration->doubtful && error->kind != ERROR_HOST_CODE) return lacks_its_macro(error, declaration);
    if (error->kind == ERROR_HOST_CODE)
        return !in_member && declaration->kind != DECLARES_TYPE &&
               !kjit_is_unmarked_kernel(inquiry->program, error);
    if (declaration->kind == DECLARES_FUNCTION && declaration->body && declaration->fate == FATE_KEPT)
        return false;
    if (would_go_unmissed(inquiry, declaration)) return false;
    // `template <> constexpr int size<float> = ...;`, or a partial specialization.
    if (declaration->first != declaration->start && declaration->kind != DECLARES_TYPE &&
        declaration->kind != DECLARES_FUNCTION && kjit_head_has(declaration, "="))
        return false;
    return !declaration->specializes || !declaration->body ||
           (!in_member && error->line <= declaration->body->line && declaration->kind == DECLARES_TYPE);
}

static kjit_status want(const struct inquiry *inquiry, struct bytes name) {
    struct program *program = inquiry->program;
    if (names_has(&program->wanted, name)) return KJIT_OK;
    *inquiry->learned = true;
    char *copy = kjit_arena_copy(program->arena, name.data, name.size); // The log does not last.
    if (!copy) return FAIL_NO_MEMORY();
    return names_add(program->arena, &program->wanted, (struct bytes){copy, name.size});
}

static kjit_status want_missing(const struct inquiry *inquiry, const struct declaration *declaration) {
    const struct compile_error *error = inquiry->error;
    if (error->kind != ERROR_UNDEFINED) return KJIT_OK;
    if (error->subject.size > 0) return want(inquiry, error->subject);
    if (!declaration) return KJIT_OK;
    for (const struct word *word = declaration->first; word <= declaration->last; word++) {
        if (word->line != error->line || word->kind != WORD_NAME) continue;
        TRY(want(inquiry, word->text));
        // A macro may paste together any name at all.
        if (kjit_word_marks(&inquiry->program->macros, word) & MARK_PASTES && !inquiry->program->wants_all)
            inquiry->program->wants_all = *inquiry->learned = true;
    }
    return KJIT_OK;
}

// Settles the matter in the innermost declaration that can go, or says in `*open` that none could.
static void blame_within(const struct inquiry *inquiry, struct declaration *declaration, bool *open) {
    bool in_member = false, member_open = false, device_code = false;
    for (size_t i = 0; i < declaration->members.count; i++) {
        struct declaration *member = declaration->members.items[i];
        if (!is_involved(inquiry, member)) continue;
        in_member = true;
        device_code |= member->marks & MARK_DEVICE || would_go_unmissed(inquiry, member);
        blame_within(inquiry, member, &member_open);
    }
    if (in_member && !member_open) return;
    if (device_code || !can_go(inquiry, declaration, in_member))
        *open = true;
    else
        declaration->failing = *inquiry->learned = true;
}

// True if the error is in the head that a function has left behind.
static bool blame_head(const struct inquiry *inquiry, const struct source_file *file) {
    const struct compile_error *error = inquiry->error;
    bool found = false;
    for (size_t i = 0; file && i < file->declarations.count; i++) {
        struct declaration *function = file->declarations.items[i];
        if (!function->leaves_head || error->line < function->first->line ||
            error->line > function->last->line)
            continue;
        found = true;
        if (error->kind != ERROR_NO_BODY)
            function->head_failed = *inquiry->learned = true;
        else if (function->failed)
            function->needed = *inquiry->learned = true;
    }
    return found;
}

kjit_status kjit_blame(struct program *program, const struct compile_error *error, bool *learned) {
    struct inquiry inquiry = {program, error, false, learned};
    const struct source_file *file = kjit_program_file(program, error->file);
    if (blame_head(&inquiry, file)) return KJIT_OK;
    if (!program->has_host_code || (error->kind != ERROR_UNDEFINED && error->kind != ERROR_HOST_CODE))
        return KJIT_OK;
    if (!file || file->declarations.count == 0) return want_missing(&inquiry, NULL);
    const struct words *code = &file->outline.code;
    inquiry.by_name = holds_subject(error, code->items, code->items + code->count - 1);
    for (size_t i = 0; i < file->declarations.count; i++) {
        struct declaration *declaration = file->declarations.items[i];
        bool open = false;
        if (declaration->parent || !is_involved(&inquiry, declaration)) continue;
        blame_within(&inquiry, declaration, &open);
        if (open) TRY(want_missing(&inquiry, declaration));
    }
    return KJIT_OK;
}
