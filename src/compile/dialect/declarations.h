// Finds where each declaration starts and ends, and which side it is for. It errs towards keeping code:
// what it does not understand is DECLARES_OTHER, and left for the compiler to judge.
#ifndef KJIT_COMPILE_DIALECT_DECLARATIONS_H
#define KJIT_COMPILE_DIALECT_DECLARATIONS_H

#include "base/map.h"
#include "compile/dialect/outline.h"

// What a word says about the declaration that it stands in. A macro has the marks of its bodies.
enum {
    MARK_DEVICE = 1, // __global__, __device__, __constant__...
    MARK_HOST = 2,
    MARK_CONSTEXPR = 4,
    MARK_CLASS = 8,   // Of a macro: it starts a class.
    MARK_WHOLE = 16,  // Of a macro: it needs no semicolon.
    MARK_PASTES = 32, // Of a macro: it uses ##.
    MARK_MACRO = 64,
};

enum declaration_kind {
    DECLARES_OTHER,
    DECLARES_FUNCTION,
    DECLARES_VARIABLE, // Static members too.
    DECLARES_CONSTANT,
    DECLARES_FIELD,
    DECLARES_TYPE,    // Also an alias, a concept or a using-declaration.
    DECLARES_NOTHING, // A using-directive, a static_assert, an explicit instantiation or a macro's call.
};

enum fate {
    FATE_KEPT,
    FATE_MARKED, // A constexpr function, which gets __device__.
    FATE_HOST,
    FATE_UNUSED, // No device code mentions it.
};

typedef VECTOR(struct declaration *) declaration_vector;

struct declaration {
    enum declaration_kind kind;
    const struct word *first, *last;
    const struct word *start;          // After `template <...>`.
    const struct word *name;           // A function's or a class's. NULL for an operator.
    const struct word *body;           // The brace, or NULL.
    VECTOR(const struct word *) names; // All that it declares, and perhaps more.
    struct declaration *parent;        // The class that it is a member of.
    declaration_vector members;
    unsigned marks;
    bool specializes; // Or instantiates. Code can depend on it without naming it.
    // Its head has what must be a macro, and one that no file of the user's defines. It may be a mark.
    bool doubtful;

    bool failing, failed; // It does not compile without host code: by the latest log, and by an earlier one.
    // A function that goes may leave its head, so that a call is an error, and not a call of something else.
    bool leaves_head, head_failed;
    bool needed; // Device code called that head.
    enum fate fate;
};

// Adds to `macros`, which maps a name to its marks. Macros may use each other in any order, so call it
// on every file until `*changed` stays false.
kjit_status kjit_mark_macros(struct arena *arena, const struct outline *outline, struct map *macros,
                             bool *changed);

unsigned kjit_word_marks(const struct map *macros, const struct word *word);

// Whether a function has the word `text` before its body.
bool kjit_head_has(const struct declaration *function, const char *text);

// Appends to `out`, a class before its members. Words whose brackets do not balance declare nothing.
kjit_status kjit_find_declarations(struct arena *arena, const struct map *macros, const struct words *words,
                                   declaration_vector *out);

#endif
