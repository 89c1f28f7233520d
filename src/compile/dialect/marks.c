#include "compile/dialect/declarations.h"

unsigned kjit_word_marks(const struct map *macros, const struct word *word) {
    if (word->kind != WORD_NAME) return word_is(word, "##") ? MARK_PASTES : 0;
    // Ahead of the macros, for source that defines these as empty when it is built for a CPU.
    if (kjit_text_among(word->text, "__global__ __device__ __constant__ __shared__ __managed__"))
        return MARK_DEVICE;
    if (word_is(word, "__host__")) return MARK_HOST;
    if (word_is(word, "constexpr") || word_is(word, "consteval")) return MARK_CONSTEXPR;
    const unsigned *marks = kjit_map_get(macros, word->text.data, word->text.size);
    if (marks) return *marks;
    // The toolkit's own macros.
    if (kjit_text_among(word->text,
                        "_CCCL_DEVICE* _CCCL_HOST_DEVICE _CCCL_API _CCCL_GLOBAL_* _CG_QUALIFIER "
                        "_CG_STATIC_QUALIFIER _LIBCUDACXX_HIDE_FROM_ABI _LIBCUDACXX_INLINE_VISIBILITY "
                        "CUB_RUNTIME_FUNCTION THRUST_RUNTIME_FUNCTION QUALIFIERS"))
        return MARK_DEVICE | MARK_MACRO;
    if (kjit_text_among(word->text,
                        "_Pragma CUB_NAMESPACE_* THRUST_NAMESPACE_* _CCCL_DIAG_* _CCCL_EXEC_CHECK_DISABLE"))
        return MARK_WHOLE | MARK_MACRO;
    return 0;
}

static unsigned body_marks(const struct map *macros, const struct words *body) {
    unsigned marks = MARK_MACRO;
    for (size_t i = 0; i < body->count; i++)
        marks |= kjit_word_marks(macros, &body->items[i]) &
                 (MARK_DEVICE | MARK_HOST | MARK_CONSTEXPR | MARK_PASTES);
    if (body->count == 0) return marks;
    if (kjit_text_among(body->items[0].text, "struct class union enum typedef")) marks |= MARK_CLASS;
    const struct word *last = &body->items[body->count - 1];
    if (kjit_text_among(last->text, "; { }")) return marks | MARK_WHOLE;
    // It may end with a call of another macro.
    for (const struct word *word = body->items; body->balanced && word < last; word++)
        if (word > body->items && word->kind == WORD_OPEN && word + word->span == last) last = word - 1;
    return marks | (kjit_word_marks(macros, last) & MARK_WHOLE);
}

kjit_status kjit_mark_macros(struct arena *arena, const struct outline *outline, struct map *macros,
                             bool *changed) {
    for (size_t i = 0; i < outline->macros.count; i++) {
        const struct macro *macro = &outline->macros.items[i];
        unsigned *marks = kjit_map_get(macros, macro->name.data, macro->name.size);
        if (!marks) {
            marks = kjit_arena_alloc(arena, 1, sizeof *marks);
            if (!marks || !kjit_map_put(arena, macros, macro->name.data, macro->name.size, marks))
                return FAIL_NO_MEMORY();
        }
        unsigned found = body_marks(macros, &macro->body);
        if (found & ~*marks) *changed = true;
        *marks |= found;
    }
    return KJIT_OK;
}
