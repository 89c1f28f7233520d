// A module's interface: its kernels and variables, and the structs and enums that their types lead to.
#ifndef KJIT_TOOLS_BINDINGS_INTERFACE_H
#define KJIT_TOOLS_BINDINGS_INTERFACE_H

#include "base/base.h"
#include "module/load/obtain.h"

#include <string.h>

enum shape { SHAPE_VOID, SHAPE_NUMBER, SHAPE_POINTER, SHAPE_ARRAY, SHAPE_RECORD };

// A reference is a pointer here, and a function is void.
struct type {
    enum shape shape;
    bool is_const, is_volatile, is_reference;
    uint64_t size;       // In bytes, of a number or a pointer. In elements, of an array.
    struct type *of;     // The pointee or the element.
    const char *builtin; // A number's own name, such as "unsigned long".
    bool is_signed;      // Of a number.
    const char *alias;   // The typedef that it was named by, or NULL.
    const char *alias_file;
    struct record *record; // NULL until the compiler has said which it is.
};

struct member {
    const char *name; // NULL for an anonymous struct or union, whose members count as its parent's.
    struct type *type;
    uint64_t bit;   // Where it starts.
    uint64_t width; // In bits, for a bit-field. Else 0.
    bool inherited;
    bool hidden;     // No expression reaches it: it is shadowed, or part of a virtual class's machinery.
    size_t position; // Among the initializers of its struct.
    bool is_public, has_address;
    bool bits_known; // Whether a constant expression can show a bit-field's place and width.
    const char *c_name;
};

struct enumerator {
    const char *name; // Qualified.
    uint64_t value;   // Extended by the enum's sign.
    const char *c_name;
};

enum record_kind { RECORD_STRUCT, RECORD_UNION, RECORD_ENUM, RECORD_INCOMPLETE };

// Who declares a type for the host.
enum provider {
    BY_BINDINGS,
    BY_USER, // In a header that host and device share.
    BY_CUDA, // In `cuda_header`, where the host has that.
};

struct record {
    enum record_kind kind;
    bool unnamed;
    bool is_signed;   // Of an enum.
    size_t number;    // Its place in the interface. An anonymous one has none.
    const char *name; // Qualified. For an unnamed type, that of the member which has it.
    const char *path; // A type in device code that leads to it, perhaps through pointers and arrays.
    const char *file; // Where it is declared. NULL if it is built into the compiler.
    uint64_t size, align;
    VECTOR(struct member) members; // In order of offset, with those of its bases.
    VECTOR(struct enumerator) constants;
    size_t initializers; // How many its bases and members take.
    const char *pin;     // The checksum of its declaration, where assertions cannot show all of its layout.
    bool full;           // Whether it is known to take no more than `initializers`.

    enum provider provider;
    const char *cuda_header; // Set for CUDA's own types, such as float4.
    bool tagged;             // `struct name` is valid. Asked only of shared types.
    bool is_private;         // A shared type that the host meets only in private members, and cannot check.
    const char *c_name;
};

struct parameter {
    const char *name; // NULL if it has none.
    struct type *type;
    const char *c_name;
};

struct bound_kernel {
    const kjit_kernel_info *info;
    bool overloaded;
    struct parameter *parameters;
    const char *module_c_name, *config_c_name; // Of the two parameters that come before its own.
    const char *c_name;
};

struct bound_variable {
    const kjit_global_info *info;
    struct type *type;
    const char *reader, *writer; // The functions' names. A const one has no writer.
};

struct interface {
    struct arena *arena;
    kjit_image *image; // A debug build, which the kernels point into.
    VECTOR(struct bound_kernel) kernels;
    VECTOR(struct bound_variable) variables;
    VECTOR(struct record *) records;
    bool select_by_signature; // Some kernel shares its name with a function that is no kernel of the module.
};

// What the user may choose about the host's view.
struct style {
    const char *name;     // The module's.
    string_vector shared; // Headers, as the bindings include them.
    bool prefix_types;
};

// Compiles `request`, a debug build, as often as it takes. Afterwards free `out->image`, whether or not it
// succeeds.
kjit_status kjit_interface_learn(struct arena *arena, const struct load_request *request,
                                 const struct style *style, struct interface *out);

// Decides who declares each type.
kjit_status kjit_interface_share(struct interface *interface, const struct style *style);

// Pins the records that need it, and refuses one that nothing can check.
kjit_status kjit_interface_pin(struct interface *interface, const struct load_request *request);

// Gives everything a name that is valid, and free, in C and C++.
void kjit_interface_name(struct interface *interface, const struct style *style);

// These follow the module's name, in those of its loader and its embedded images.
#define LOAD_ENDING "_load"
#define IMAGES_ENDING "_kjit_images"

// "n::Vec<float, 3>" as "n_Vec_float_3".
const char *kjit_identifier(struct arena *arena, const char *name);

// What is left when pointers and arrays are taken off.
static inline struct type *core_of(struct type *type) {
    while (type->of) type = type->of;
    return type;
}

static inline const char *keyword_of(const struct record *record) {
    return record->kind == RECORD_ENUM ? "enum" : record->kind == RECORD_UNION ? "union" : "struct";
}

// Whether its name is one word.
static inline bool is_global(const struct record *record) {
    return !strpbrk(record->name, ":<");
}

// Host and device both have this one from <kjit/complex.h>.
static inline bool is_kjits(const struct record *record) {
    return strcmp(record->name, "kjit_complex") == 0;
}

bool kjit_same_file(const char *one, const char *other);

uint64_t kjit_size_of(const struct type *type);

// Whether a new member might fit without moving another.
bool kjit_has_padding(struct arena *arena, const struct record *record);

// A member as an expression sees it: those of anonymous structs and unions are among them.
struct field {
    struct member *member;
    uint64_t bit; // From the start of the named record.
    bool nested;
};

typedef VECTOR(struct field) field_vector;

field_vector kjit_fields_of(struct arena *arena, const struct record *record);

#endif
