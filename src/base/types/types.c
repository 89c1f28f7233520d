// Two pointees agree if kind and size do, or if one is what C uses in place of the other, as uint16_t for
// __half.
#include "base/types/types.h"

#include <inttypes.h>
#include <stdio.h>

// NULL where C has no name for it.
static const char *scalar_name(kjit_kind kind, uint64_t size) {
    static const char *const names[][17] = {
        [KJIT_KIND_BOOL] = {[1] = "bool"},
        [KJIT_KIND_CHAR] = {[1] = "char"},
        [KJIT_KIND_SIGNED] =
            {[1] = "signed char", [2] = "short", [4] = "int", [8] = "long", [16] = "__int128"},
        [KJIT_KIND_UNSIGNED] = {[1] = "unsigned char",
                                [2] = "unsigned short",
                                [4] = "unsigned int",
                                [8] = "unsigned long",
                                [16] = "unsigned __int128"},
        [KJIT_KIND_FLOAT] = {[2] = "half", [4] = "float", [8] = "double", [16] = "long double"},
        [KJIT_KIND_BFLOAT16] = {[2] = "bfloat16"},
        [KJIT_KIND_FP8_E4M3] = {[1] = "fp8_e4m3"},
        [KJIT_KIND_FP8_E5M2] = {[1] = "fp8_e5m2"},
    };
    static const char *const handles[] = {"kjit_texture", "kjit_surface", "kjit_tensor_map"};
    if (kjit_kind_is_object(kind)) return handles[kind - KJIT_KIND_TEXTURE];
    if (kind == KJIT_KIND_VOID) return "void";
    return kjit_kind_is_number(kind) && size <= 16 ? names[kind][size] : NULL;
}

static const char *other_name(kjit_kind kind) {
    switch (kind) {
    case KJIT_KIND_POINTER: return "pointer";
    case KJIT_KIND_STRUCT: return "struct";
    case KJIT_KIND_EMPTY: return "class with no data";
    case KJIT_KIND_RAW: return "raw value";
    default: return "value of no known type";
    }
}

struct type_spelling kjit_type_spell(kjit_type type) {
    struct type_spelling out;
    bool pointer = type.kind == KJIT_KIND_POINTER;
    kjit_kind kind = pointer ? type.pointee_kind : type.kind;
    uint64_t size = pointer ? type.pointee_size : type.size;
    const char *name = scalar_name(kind, size);
    const char *constness = pointer && (type.flags & KJIT_TYPE_CONST) ? "const " : "";
    if (type.flags & KJIT_TYPE_FUNCTION)
        snprintf(out.text, sizeof out.text, "a pointer to a host function");
    else if (name)
        snprintf(out.text, sizeof out.text, "%s%s%s", constness, name, pointer ? " *" : "");
    else if (kind == KJIT_KIND_POINTER)
        snprintf(out.text, sizeof out.text, "a pointer to a %spointer", constness);
    else
        snprintf(out.text, sizeof out.text, "a %s%s%s of %" PRIu64 " byte%s", pointer ? "pointer to a " : "",
                 constness, other_name(kind), size, size == 1 ? "" : "s");
    return out;
}

// Whether `stand_in` is how C would hold an `a` of the same size.
static bool stands_in_for(kjit_type a, kjit_kind stand_in, bool is_exact) {
    kjit_kind kind = a.pointee_kind;
    // The sign of these two is the compiler's choice.
    if (kind == KJIT_KIND_CHAR || (a.flags & KJIT_TYPE_ENUM)) return kjit_kind_is_integer(stand_in);
    // Portable C has no float of 8 or 16 bits, only its bits.
    if (kjit_kind_is_floating(kind) && a.pointee_size <= 2)
        return !is_exact && (stand_in == KJIT_KIND_UNSIGNED || stand_in == KJIT_KIND_STRUCT);
    return kind == KJIT_KIND_EMPTY && stand_in == KJIT_KIND_STRUCT;
}

bool kjit_pointees_agree(kjit_type a, kjit_type b) {
    if (a.pointee_kind == KJIT_KIND_VOID || b.pointee_kind == KJIT_KIND_VOID) return true;
    if (a.pointee_size != b.pointee_size) return false;
    const bool is_exact = (a.flags | b.flags) & KJIT_TYPE_EXACT;
    return a.pointee_kind == b.pointee_kind || stands_in_for(a, b.pointee_kind, is_exact) ||
           stands_in_for(b, a.pointee_kind, is_exact);
}
