// Blanks out host code. Spaces take the place of words, so every line keeps its number, and directives
// stay, so macros and conditionals mean what they meant.
#include "compile/dialect/program.h"

#include "base/buffer.h"

struct edit {
    struct bytes blank; // May be empty.
    const char *insert; // Before it. May be NULL.
};

struct editor {
    struct arena *arena;
    const struct source_file *file;
    VECTOR(struct edit) edits;
};

static kjit_status edit(struct editor *editor, struct bytes blank, const char *insert) {
    return PUSH(editor->arena, &editor->edits, (struct edit){blank, insert}) ? KJIT_OK : FAIL_NO_MEMORY();
}

static kjit_status insert_before(struct editor *editor, const struct word *word, const char *text) {
    if (!text) return FAIL_NO_MEMORY();
    return edit(editor, (struct bytes){word->text.data, 0}, text);
}

static kjit_status blank(struct editor *editor, const struct word *first, const struct word *last) {
    for (const struct word *word = first; word <= last; word++) TRY(edit(editor, word->text, NULL));
    // An #include of a table or a `#pragma omp` belongs to the code round it.
    const struct directive *directives = editor->file->outline.directives.items;
    for (size_t i = 0; i < editor->file->outline.directives.count; i++) {
        struct bytes text = directives[i].text;
        if (text.data > last->text.data) break;
        if (text.data > first->text.data && !kjit_bytes_have(text, "pack") &&
            !kjit_bytes_have(text, "_macro"))
            TRY(edit(editor, text, NULL));
    }
    return KJIT_OK;
}

// The compiler objects to a call of an inline function that has no body, even where code is linked.
static kjit_status keep_head(struct editor *editor, const struct declaration *function) {
    bool may_be_inline = function->marks & (MARK_CONSTEXPR | MARK_MACRO) ||
                         kjit_head_has(function, "inline") || kjit_head_has(function, "__forceinline__") ||
                         kjit_head_has(function, "__inline__");
    if (!(function->marks & MARK_DEVICE)) TRY(insert_before(editor, function->start, "__device__ "));
    if (!may_be_inline) TRY(insert_before(editor, function->start, "inline "));
    if (!function->body) return KJIT_OK;
    TRY(insert_before(editor, function->body, ";"));
    return blank(editor, function->body, function->last);
}

// Device code may hold a pointer to what it cannot look into, so a class or a pointer that failed leaves
// that much behind.
static kjit_status drop(struct editor *editor, const struct declaration *declaration) {
    const struct word *first = declaration->first, *last = declaration->last, *name = declaration->name;
    if (declaration->leaves_head) return keep_head(editor, declaration);
    if (declaration->kind == DECLARES_FIELD) {
        TRY(insert_before(editor, first, "void "));
        return blank(editor, first, last - 3);
    }
    bool is_class = declaration->kind == DECLARES_TYPE && declaration->body && name && name > first &&
                    kjit_text_among(name[-1].text, "struct class") &&
                    kjit_text_among(first->text, "struct class template");
    if (declaration->fate == FATE_HOST && is_class && !declaration->specializes)
        return blank(editor, name + 1, last - 1);
    return blank(editor, first, last);
}

// The host's copy of the class has these members, and they shape it: a virtual function gives it a hidden
// pointer, and a constructor or destructor lets a derived class use its padding.
static kjit_status keep_layout(struct editor *editor, const struct declaration *class) {
    bool constructed = false;
    for (size_t i = 0; i < class->members.count; i++) {
        const struct declaration *member = class->members.items[i];
        if (member->kind != DECLARES_FUNCTION || member->fate != FATE_HOST) continue;
        if (kjit_head_has(member, "virtual")) {
            TRY(insert_before(
                editor, member->first,
                kjit_arena_format(editor->arena, "__device__ virtual void __kjit_host_%zu() {} ", i)));
        } else if (!constructed && class->name && member->name &&
                   same_text(member->name->text, class->name->text)) {
            constructed = true;
            TRY(insert_before(editor, member->first,
                              kjit_arena_format(editor->arena,
                                                "template <class = void> __device__ %.*s() {} ",
                                                (int)class->name->text.size, class->name->text.data)));
        }
    }
    return KJIT_OK;
}

static kjit_status apply_fate(struct editor *editor, const struct program *program,
                              const struct declaration *declaration) {
    if (declaration->fate == FATE_HOST || declaration->fate == FATE_UNUSED) return drop(editor, declaration);
    for (const struct word *word = declaration->first; declaration->fate == FATE_MARKED; word++)
        if (kjit_word_marks(&program->macros, word) & MARK_CONSTEXPR)
            return insert_before(editor, word, "__device__ ");
    TRY(keep_layout(editor, declaration));
    for (size_t i = 0; i < declaration->members.count; i++)
        TRY(apply_fate(editor, program, declaration->members.items[i]));
    return KJIT_OK;
}

static int compare_edits(const void *left, const void *right) {
    const struct edit *a = left, *b = right;
    if (a->blank.data != b->blank.data) return a->blank.data < b->blank.data ? -1 : 1;
    return (a->blank.size > b->blank.size) - (a->blank.size < b->blank.size);
}

static kjit_status write_text(const struct editor *editor, struct arena *arena, struct bytes *out) {
    struct bytes text = editor->file->given->contents;
    struct buffer buffer = {0};
    const char *done = text.data;
    qsort(editor->edits.items, editor->edits.count, sizeof(struct edit), compare_edits);
    for (size_t i = 0; i < editor->edits.count; i++) {
        const struct edit *next = &editor->edits.items[i];
        if (next->blank.data < done) continue;
        kjit_buffer_add(&buffer, done, (size_t)(next->blank.data - done));
        if (next->insert) kjit_buffer_text(&buffer, next->insert);
        for (done = next->blank.data; done < next->blank.data + next->blank.size; done++)
            kjit_buffer_add(&buffer, done[0] == '\n' || (done[0] == '\\' && done[1] == '\n') ? done : " ", 1);
    }
    kjit_buffer_add(&buffer, done, (size_t)(text.data + text.size - done));
    return kjit_buffer_finish(&buffer, arena, out);
}

static kjit_status find_edits(struct editor *editor, const struct program *program) {
    const struct source_file *file = editor->file;
    for (size_t i = 0; i < file->outline.directives.count; i++) {
        const struct directive *directive = &file->outline.directives.items[i];
        if (kjit_include_is_ignored(program, directive->header)) TRY(edit(editor, directive->text, NULL));
    }
    for (size_t i = 0; i < file->declarations.count; i++)
        if (!file->declarations.items[i]->parent)
            TRY(apply_fate(editor, program, file->declarations.items[i]));
    for (size_t i = 0; i < file->in_macros.count; i++)
        if (file->in_macros.items[i]->fate == FATE_HOST) TRY(drop(editor, file->in_macros.items[i]));
    return KJIT_OK;
}

kjit_status kjit_rewrite(const struct program *program, const struct source_file *file, struct bytes *out) {
    struct arena scratch = {0};
    struct editor editor = {.arena = &scratch, .file = file};
    *out = file->given->contents;
    kjit_status status = find_edits(&editor, program);
    if (status == KJIT_OK && editor.edits.count > 0) status = write_text(&editor, program->arena, out);
    kjit_arena_free(&scratch);
    return status;
}
