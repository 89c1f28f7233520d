// Decides what is host code. Functions and variables say so themselves, by having no mark. Types and
// constants serve either side, so they stay if device code mentions them, however indirectly.
#include "compile/dialect/program.h"

// Something that a name keeps alive: a declaration, or a macro's body.
struct meaning {
    struct declaration *declaration;
    const struct words *body;
    struct meaning *next;
};

struct sorter {
    struct program *program;
    struct arena *arena;
    struct map meanings;
    struct map device_functions, device_prototypes;
    VECTOR(struct bytes) pending; // Live names whose meanings have yet to be visited.
};

static bool uses_threads(const struct declaration *function) {
    bool found = false;
    for (const struct word *word = function->body; word && word < function->last; word++) {
        if (word_is(word, "__device__") || word_is(word, "<<")) return false; // A lambda, or a launch.
        found |= word->kind == WORD_NAME && kjit_text_among(word->text, "threadIdx __syncthreads") &&
                 (word_is(word + 1, "(") || word_is(word + 1, "."));
    }
    return found;
}

// The mark may stand on an earlier declaration alone: `template void fill<int>(int *);`.
static bool may_inherit_mark(const struct sorter *sorter, const struct declaration *function) {
    if (!function->name || function->parent) return false;
    return names_has(function->specializes ? &sorter->device_functions : &sorter->device_prototypes,
                     function->name->text);
}

static bool is_wanted(const struct program *program, const struct declaration *declaration) {
    if (declaration->needed) return true;
    for (size_t i = 0; i < declaration->names.count; i++)
        if (names_has(&program->wanted, declaration->names.items[i]->text)) return true;
    return false;
}

static enum fate own_fate(const struct sorter *sorter, const struct declaration *declaration) {
    if (declaration->failed && !is_wanted(sorter->program, declaration)) return FATE_HOST;
    if (declaration->marks & MARK_DEVICE) return FATE_KEPT;
    if (declaration->kind == DECLARES_VARIABLE) return FATE_HOST;
    if (declaration->kind != DECLARES_FUNCTION || uses_threads(declaration)) return FATE_KEPT;
    if (!declaration->body && kjit_text_among(declaration->last[-1].text, "default delete")) return FATE_KEPT;
    if (declaration->marks & MARK_CONSTEXPR) return FATE_MARKED;
    return declaration->doubtful || may_inherit_mark(sorter, declaration) ? FATE_KEPT : FATE_HOST;
}

static kjit_status add_meaning(struct sorter *sorter, struct bytes name, struct meaning meaning) {
    struct meaning *copy = kjit_arena_alloc(sorter->arena, 1, sizeof *copy);
    if (!copy) return FAIL_NO_MEMORY();
    *copy = meaning;
    copy->next = kjit_map_get(&sorter->meanings, name.data, name.size);
    return kjit_map_put(sorter->arena, &sorter->meanings, name.data, name.size, copy) ? KJIT_OK
                                                                                      : FAIL_NO_MEMORY();
}

static kjit_status mention(struct sorter *sorter, const struct word *from, const struct word *end) {
    struct program *program = sorter->program;
    for (const struct word *word = from; word < end; word++) {
        if (word->kind != WORD_NAME || names_has(&program->live, word->text)) continue;
        TRY(names_add(program->arena, &program->live, word->text));
        if (!PUSH(sorter->arena, &sorter->pending, word->text)) return FAIL_NO_MEMORY();
    }
    return KJIT_OK;
}

static kjit_status mention_all(struct sorter *sorter, const struct words *words) {
    return words->count > 0 ? mention(sorter, words->items, words->items + words->count) : KJIT_OK;
}

// Mentions the words of a declaration, less those of its members that are host code.
static kjit_status keep(struct sorter *sorter, struct declaration *declaration) {
    const struct word *from = declaration->first;
    for (size_t i = 0; i < declaration->members.count; i++) {
        struct declaration *member = declaration->members.items[i];
        TRY(mention(sorter, from, member->first));
        if (member->fate != FATE_HOST) TRY(keep(sorter, member));
        from = member->last + 1;
    }
    return mention(sorter, from, declaration->last + 1);
}

// Errors in device code are reported even where nothing uses it.
static bool holds_device_code(const struct declaration *declaration) {
    for (size_t i = 0; i < declaration->members.count; i++)
        if (holds_device_code(declaration->members.items[i])) return true;
    return declaration->marks & MARK_DEVICE && !(declaration->parent && declaration->marks & MARK_HOST);
}

static bool lives_by_name(const struct declaration *declaration) {
    bool named = declaration->kind == DECLARES_TYPE || declaration->kind == DECLARES_CONSTANT ||
                 declaration->fate == FATE_MARKED;
    return named && declaration->names.count > 0 && !declaration->specializes &&
           !holds_device_code(declaration);
}

static kjit_status index_macros(struct sorter *sorter, const struct outline *outline) {
    for (size_t i = 0; i < outline->macros.count; i++)
        TRY(add_meaning(sorter, outline->macros.items[i].name,
                        (struct meaning){.body = &outline->macros.items[i].body}));
    return KJIT_OK;
}

static kjit_status index_device_functions(struct sorter *sorter, const struct source_file *file) {
    for (size_t i = 0; i < file->declarations.count; i++) {
        const struct declaration *function = file->declarations.items[i];
        if (function->kind != DECLARES_FUNCTION || !(function->marks & MARK_DEVICE) || !function->name)
            continue;
        TRY(names_add(sorter->arena, &sorter->device_functions, function->name->text));
        if (!function->body) TRY(names_add(sorter->arena, &sorter->device_prototypes, function->name->text));
    }
    return KJIT_OK;
}

static bool is_assignment(const struct declaration *function) {
    for (const struct word *word = function->start; word != function->body && word < function->last; word++)
        if (word_is(word, "operator")) return word_is(word + 1, "=");
    return false;
}

// With all of it gone, a call would go to an overload, or to what the compiler provides. An assignment
// operator also shapes its class, as a constructor does.
static bool must_leave_head(const struct sorter *sorter, const struct declaration *function) {
    if (function->kind != DECLARES_FUNCTION || function->fate != FATE_HOST || function->head_failed ||
        function->specializes || kjit_text_among(function->start->text, "extern [") ||
        kjit_head_has(function, "virtual"))
        return false;
    if (function->doubtful && !(function->marks & MARK_DEVICE)) return false;
    const struct word *name = function->name, *class = function->parent ? function->parent->name : NULL;
    if (!name) return function->failed || (function->parent && is_assignment(function));
    if (name == function->first || word_is(name - 1, "::") || (class && same_text(name->text, class->text)))
        return false;
    if (!function->failed && !names_has(&sorter->device_functions, name->text)) return false;
    return kjit_has_namesake(sorter->program, function);
}

static void give_own_fates(struct sorter *sorter, const struct source_file *file) {
    for (size_t i = 0; i < file->declarations.count; i++) {
        struct declaration *declaration = file->declarations.items[i];
        declaration->failed |= declaration->failing;
        declaration->fate = own_fate(sorter, declaration);
        sorter->program->has_host_code |=
            declaration->fate != FATE_KEPT || (declaration->doubtful && !(declaration->marks & MARK_DEVICE));
    }
    for (size_t i = 0; i < file->outline.directives.count; i++)
        sorter->program->has_host_code |=
            kjit_text_among(file->outline.directives.items[i].header, "iostream string vector");
    // A macro's parameters hide much, so only a whole `void name(...) {...}` with a launch in it goes.
    for (size_t i = 0; i < file->in_macros.count; i++) {
        struct declaration *function = file->in_macros.items[i];
        bool launches = false;
        for (const struct word *word = function->body; word && word < function->last; word++)
            launches |= word_is(word, "<<") && word_is(word + 1, "<");
        if (function->kind == DECLARES_FUNCTION && launches && !(function->marks & MARK_DEVICE)) {
            function->fate = FATE_HOST;
            sorter->program->has_host_code = true;
        }
    }
}

static kjit_status keep_roots(struct sorter *sorter, const struct source_file *file) {
    if (!file->suspect || !file->outline.code.balanced) return mention_all(sorter, &file->outline.code);
    for (size_t i = 0; i < file->declarations.count; i++) {
        struct declaration *declaration = file->declarations.items[i];
        if (declaration->parent || declaration->fate == FATE_HOST) continue;
        if (!lives_by_name(declaration) || sorter->program->wants_all ||
            is_wanted(sorter->program, declaration)) {
            TRY(keep(sorter, declaration));
            continue;
        }
        declaration->fate = FATE_UNUSED;
        for (size_t k = 0; k < declaration->names.count; k++)
            TRY(add_meaning(sorter, declaration->names.items[k]->text,
                            (struct meaning){.declaration = declaration}));
    }
    return KJIT_OK;
}

static kjit_status follow_names(struct sorter *sorter) {
    while (sorter->pending.count > 0) {
        struct bytes name = sorter->pending.items[--sorter->pending.count];
        for (struct meaning *meaning = kjit_map_get(&sorter->meanings, name.data, name.size); meaning;
             meaning = meaning->next) {
            if (meaning->body) {
                TRY(mention_all(sorter, meaning->body));
            } else if (meaning->declaration->fate == FATE_UNUSED) {
                meaning->declaration->fate = own_fate(sorter, meaning->declaration);
                TRY(keep(sorter, meaning->declaration));
            }
        }
    }
    return KJIT_OK;
}

static kjit_status sort(struct sorter *sorter) {
    struct program *program = sorter->program;
    struct source_file *end = program->files + program->file_count;
    for (struct source_file *file = program->files; file < end; file++)
        TRY(index_device_functions(sorter, file));
    for (struct source_file *file = program->files; file < end; file++)
        if (file->suspect) give_own_fates(sorter, file);
    // With no host code in sight, an error in a type that nothing uses is still the user's to hear of.
    if (!program->has_host_code) return KJIT_OK;

    program->live = (struct map){0};
    TRY(index_macros(sorter, &program->options));
    TRY(mention_all(sorter, &program->options.code));
    for (struct source_file *file = program->files; file < end; file++) {
        TRY(index_macros(sorter, &file->outline));
        TRY(keep_roots(sorter, file));
    }
    TRY(follow_names(sorter));
    for (struct source_file *file = program->files; file < end; file++)
        for (size_t i = 0; i < file->declarations.count; i++)
            file->declarations.items[i]->leaves_head = must_leave_head(sorter, file->declarations.items[i]);
    return KJIT_OK;
}

kjit_status kjit_sort_declarations(struct program *program) {
    struct arena scratch = {0};
    kjit_status status = sort(&(struct sorter){.program = program, .arena = &scratch});
    kjit_arena_free(&scratch);
    return status;
}

static bool covers(const struct declaration *declaration, uint32_t line) {
    return declaration->first->line <= line && line <= declaration->last->line;
}

bool kjit_is_unmarked_kernel(const struct program *program, const struct compile_error *error) {
    const struct source_file *file = kjit_program_file(program, error->file);
    for (size_t i = 0; file && error->kind == ERROR_HOST_CODE && i < file->declarations.count; i++) {
        const struct declaration *function = file->declarations.items[i];
        if (covers(function, error->line) && function->kind == DECLARES_FUNCTION &&
            !(function->marks & MARK_DEVICE) && uses_threads(function))
            return true;
    }
    return false;
}
