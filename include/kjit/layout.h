/// Types as data, member by member: the device's to read, and the host's to describe. It is for other
/// languages, and for types that are known only at run time.
#ifndef KJIT_LAYOUT_H
#define KJIT_LAYOUT_H

#include <kjit/module.h>

/// A type, or a member of a struct.
typedef struct kjit_layout {
    const char *name; ///< Of a member. May be NULL.
    size_t offset;    ///< Within its struct.
    /// A number's, KJIT_KIND_POINTER or KJIT_KIND_STRUCT. KJIT_KIND_RAW is for bytes that may hold anything,
    /// such as a union's.
    kjit_kind kind;
    size_t size;  ///< Of one element, if it is an array.
    size_t count; ///< The elements of an array, in all its dimensions. 0 for what is no array.
    const struct kjit_layout *members; ///< A struct's, by offset.
    size_t member_count;
} kjit_layout;

/// Gives the layout of a parameter, or of what it points to. Members that kjit cannot see, such as private
/// ones and bit-fields, are left out. Release `*out` with free(). The module owns the names.
KJIT_API kjit_status kjit_param_layout(kjit_kernel *kernel, size_t index, kjit_layout **out);

/// The same for a `__device__` or `__constant__` variable.
KJIT_API kjit_status kjit_global_layout(kjit_module *module, const char *name, kjit_layout **out);

/// Gives the kjit_type of a struct that has this layout, for use within this process. A pointer to one has
/// the same `flags`. It is checked more closely than one from KJIT_TYPE_OF: every member, with its sign, and
/// a member that has the name of one of the device's must be in that one's place.
KJIT_API kjit_status kjit_type_of_layout(const kjit_layout *layout, kjit_type *out);

#endif
