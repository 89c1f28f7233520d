// Compares and spells kjit_types, for launches and copies alike.
#ifndef KJIT_BASE_TYPES_TYPES_H
#define KJIT_BASE_TYPES_TYPES_H

#include <kjit/type.h>

#include <stdbool.h>

static inline bool kjit_kind_is_object(kjit_kind kind) {
    return kind >= KJIT_KIND_TEXTURE && kind <= KJIT_KIND_TENSOR_MAP;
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
