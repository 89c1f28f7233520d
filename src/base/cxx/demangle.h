// Turns symbols back into the names and types that the source has.
#ifndef KJIT_BASE_CXX_DEMANGLE_H
#define KJIT_BASE_CXX_DEMANGLE_H

#include "base/arena.h"

#include <kjit/type.h>

// Gives `symbol` itself if it is not mangled or cannot be read. Of a function with some hundreds of
// parameters it gives only the name. What the source cannot name is left out, such as "(anonymous
// namespace)::".
kjit_status kjit_demangle(struct arena *arena, const char *symbol, const char **out);

// Whether a demangled name is the compiler's, or in a namespace of NVIDIA's libraries.
bool kjit_name_is_librarys(const char *name);

// Takes apart "void ns::fill<float, 4>(float*, int)". `params` gets what is between the last brackets.
void kjit_function_split(const char *demangled, struct bytes *name, struct bytes *params);

// Spaces a C++ name evenly, as a recipe's instantiations are: "fill<unsigned int, 4>".
kjit_status kjit_name_canonical(struct arena *arena, const char *name, const char **out);

// Splits a list at the commas that are outside brackets.
kjit_status kjit_list_split(struct arena *arena, struct bytes list, string_vector *out);

// A type that is known by its name alone.
struct plain_type {
    const char *name;
    uint8_t kind, size;
    uint8_t lanes; // Of a vector type, whose kind and size are then those of one. 0 for a number.
};

// NULL if `name`, as the demangler writes it, is no such type.
const struct plain_type *kjit_plain_type(struct bytes name);

// The type of a parameter that has `size` bytes. It is raw unless it is a number of that size or a pointer.
kjit_type kjit_type_read(const char *demangled, size_t size);

// "float const*" as people write it: "const float *".
kjit_status kjit_type_respell(struct arena *arena, const char *demangled, const char **out);

#endif
