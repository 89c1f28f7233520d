// What a type is made of, as far as checking a launch or a copy needs. The device's types come from the
// compiler, as a tree. The host's come from fills, as a flat list of scalars.
#ifndef KJIT_BASE_TYPES_LAYOUT_H
#define KJIT_BASE_TYPES_LAYOUT_H

#include "base/arena.h"

#include <kjit/type.h>

// Beside the kjit_kinds. KJIT_KIND_RAW is for bytes that may hold anything, such as a union's.
enum { LAYOUT_ARRAY = 11, LAYOUT_BITS = 12, LAYOUT_IMAGINARY = 13, LAYOUT_DEEPEST = 32 };

// A zeroed one says nothing.
struct layout {
    uint8_t kind;
    uint64_t size;
    uint64_t offset;  // Within its struct.
    const char *name; // Of a member. May be NULL.
    // A struct's members, by offset; those that kjit cannot see are missing. An array's element. What a
    // pointer leads to, where that is known.
    VECTOR(struct layout) children;
};

enum { MOST_SCALARS = 192 };

struct scalar {
    uint16_t offset, size;
    // KJIT_KIND_SIGNED for any wider integer or pointer, KJIT_KIND_CHAR, KJIT_KIND_BOOL, KJIT_KIND_FLOAT,
    // KJIT_KIND_BFLOAT16, LAYOUT_BITS for a byte of bit-fields, LAYOUT_IMAGINARY for what is either padding
    // or the second half of a complex number, or KJIT_KIND_RAW for bytes that are not known.
    uint16_t kind;
};

// The host's type. It repeats, if it is an array's element.
struct host_layout {
    uint64_t hash;
    uint32_t size, known; // Nothing is known of the bytes from `known` on. Before that, a gap is padding.
    kjit_type pointer;    // If it is one.
    bool is_words;        // It is an unsigned integer, so an array of them is plain storage.
    bool is_padding_sure; // Else a gap may also be a union's.
    bool is_inferred;     // From a struct's fill, so a scalar may be the first member of a union.
    // Set where the caller has described it. That shows every member, with its sign and name.
    struct layout exact;
    void *block; // Holds that tree.
    size_t count;
    struct scalar scalars[MOST_SCALARS];
};

// As kjit_layout_of_fill takes it.
struct fill {
    const unsigned char *bytes, *used;
    size_t size, fills;
};

void kjit_fill_read(const struct fill *fill, struct host_layout *out);

// Gives the KJIT_TYPE_LAYOUT bits of the layout with this one's hash. It keeps a copy if there is none.
int kjit_layout_number(const struct host_layout *layout);

// The layout of a value or a pointee, or NULL if it has none. `room` is used for a pointee that is a scalar.
kjit_status kjit_host_layout(kjit_type type, struct host_layout *room, const struct host_layout **out);

struct mismatch {
    char text[256]; // Such as "an int at offset 0, where Params has a float (dt)".
};

// Whether the host's elements fit the bytes of `device` from `start` up to `end`. `name` is the device's
// type.
bool kjit_layout_fits(const struct host_layout *host, const struct layout *device, uint64_t start,
                      uint64_t end, struct bytes name, struct mismatch *out);

// The same between the pointees of two of the host's pointers. `to` is called "the destination".
kjit_status kjit_pointee_layouts_check(kjit_type to, kjit_type from);

#endif
