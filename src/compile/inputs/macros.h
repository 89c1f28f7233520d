// Every definition that any scanned file gives a macro, to work out what `#include MACRO` may name.
#ifndef KJIT_COMPILE_INPUTS_MACROS_H
#define KJIT_COMPILE_INPUTS_MACROS_H

#include "base/map.h"
#include "compile/inputs/scan.h"

struct definition {
    const struct macro *macro;
    struct definition *next;
};

struct macros {
    struct map by_name;
};

// `macro` must last as long as `macros`.
kjit_status kjit_macros_add(struct arena *arena, struct macros *macros, const struct macro *macro);

// NULL if `name` is no macro.
static inline const struct definition *kjit_macros_named(const struct macros *macros, struct bytes name) {
    return kjit_map_get(&macros->by_name, name.data, name.size);
}

static inline const struct definition *kjit_macros_find(const struct macros *macros, struct token word) {
    return word.kind == TOKEN_WORD ? kjit_macros_named(macros, kjit_token_bytes(word)) : NULL;
}

// Whether `name(...)` may come to __has_include.
bool kjit_macros_test_for_header(const struct macros *macros, struct bytes name);

// Adds to `out` each text that `operand` may expand to. Clears `*complete` if there may be others.
kjit_status kjit_macros_expand(struct arena *arena, const struct macros *macros, struct bytes operand,
                               string_vector *out, bool *complete);

#endif
