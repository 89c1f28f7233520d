// Compares and spells kjit_types, for launches and copies alike.
#ifndef KJIT_BASE_TYPES_TYPES_H
#define KJIT_BASE_TYPES_TYPES_H

#include <kjit/type.h>

#include <stdbool.h>

static inline bool kjit_kind_is_object(kjit_kind kind) {
    return kind >= KJIT_KIND_TEXTURE && kind <= KJIT_KIND_TENSOR_MAP;
}

static inline bool kjit_kind_is_fp8(kjit_kind kind) {
    return kind == KJIT_KIND_FP8_E4M3 || kind == KJIT_KIND_FP8_E5M2;
}

static inline bool kjit_kind_is_floating(kjit_kind kind) {
    return kind == KJIT_KIND_FLOAT || kind == KJIT_KIND_BFLOAT16 || kjit_kind_is_fp8(kind);
}

static inline bool kjit_kind_is_integer(kjit_kind kind) {
    return kind == KJIT_KIND_CHAR || kind == KJIT_KIND_SIGNED || kind == KJIT_KIND_UNSIGNED;
}

static inline bool kjit_kind_is_number(kjit_kind kind) {
    return kind == KJIT_KIND_BOOL || kjit_kind_is_integer(kind) || kjit_kind_is_floating(kind);
}

// Returned by value, so that a call can stand in a message's arguments.
struct type_spelling {
    char text[64];
};

// Such as "const float *" or "a struct of 12 bytes".
struct type_spelling kjit_type_spell(kjit_type type);

// Whether two pointer types point to the same thing, const aside: scalars in kind and size, structs in
// size. `void` agrees with anything.
bool kjit_pointees_agree(kjit_type a, kjit_type b);

#endif
