// Reads types from the DWARF in a cubin. NVIDIA's compiler describes the C that it lowers C++ to. So a name
// has no namespace, a base class may be a member, and alignment, access and an enum's sign are missing. A
// struct has members only if the code uses it.
#ifndef KJIT_TOOLS_BINDINGS_DEBUG_INFO_H
#define KJIT_TOOLS_BINDINGS_DEBUG_INFO_H

#include "interface.h"

#include "base/base.h"

#include <elfutils/libdw.h>

// A struct or enum that was met, of which the compiler has yet to be asked.
struct type_question {
    struct type *type; // Gets the answer.
    const char *path;  // As in struct record.
    const char *name;  // In case it has none of its own.
};

typedef VECTOR(struct type_question) question_vector;

struct debug_function {
    const char *symbol, *name;
    Dwarf_Die die;
};

struct debug_info {
    struct arena *arena;
    question_vector *questions; // Added to by the readers below.
    Elf *elf;
    Dwarf *dwarf;
    VECTOR(struct debug_function) functions;
    struct map by_symbol, variables; // The second leads to a Dwarf_Die.
};

// The caller sets `arena` and `questions`, and closes it whether or not this succeeds.
kjit_status kjit_debug_open(struct debug_info *info, const kjit_image *image);
void kjit_debug_close(struct debug_info *info);

// `paths` has one for each parameter.
kjit_status kjit_debug_read_kernel(struct debug_info *info, struct bound_kernel *kernel,
                                   const char *const *paths);

// Leaves its type NULL where the debug information lacks it.
void kjit_debug_read_variable(struct debug_info *info, struct bound_variable *variable);

// Reads what the function's first parameter points to. The record has its number, name and sign.
kjit_status kjit_debug_read_record(struct debug_info *info, Dwarf_Die *function, struct record *record);

#endif
