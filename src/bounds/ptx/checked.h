// Rewrites a module's PTX so that each access is held to the memory that its pointer came from.
//
// Each kernel stays as it is, for whoever launches it by its native handle, and gains a checked twin. The
// twin has one more parameter, in which the host gives the extent of each pointer among the arguments. A bad
// access is skipped, and written to a record that the host reads after a wait.
#ifndef KJIT_BOUNDS_PTX_CHECKED_H
#define KJIT_BOUNDS_PTX_CHECKED_H

#include "image/image.h"

#define CHECKED_SUFFIX "$checked"
#define CHECKED_LINK "__kjit_link" // A variable that holds a struct module_link.

// Generic addresses. Both are zero where the origin is unknown, and they are swapped for freed memory.
struct extent {
    uint64_t start, end;
};

// The rest is laid out as support.c reads and writes it.
struct module_link {
    uint64_t state; // The address of the struct shared_state.
    uint64_t module;
};

enum record_kind { RECORD_BAD, RECORD_UNKNOWN, RECORD_KINDS };

struct shared_state {
    uint64_t table;   // A struct table_entry whose `start` is a count, and then that many, in order.
    uint64_t records; // One of each kind, in pinned memory.
    uint32_t is_claimed[RECORD_KINDS];
};

struct table_entry {
    uint64_t start, end;
    uint64_t zone; // So many bytes after the end belong to nothing. Zero for a variable.
    uint64_t is_freed;
};

struct access_record {
    uint64_t address;
    struct extent extent;
    uint64_t module;
    uint32_t site, kernel;
    uint32_t block[3], thread[3];
    uint32_t size;
    uint32_t is_ready;
    uint32_t is_shared, is_local; // Only set where there is no extent.
};

enum { NULL_BYTES = 1 << 20 }; // An address below this comes from a null pointer.

enum access_kind { ACCESS_LOAD, ACCESS_STORE, ACCESS_UPDATE };

// An access in the code.
struct site {
    enum access_kind kind;
    const char *file; // NULL without line information.
    uint32_t line;
    const char *variable; // Such as "shared variable tile", where the pointer is always that one's.
    int word;             // Likewise the kernel's pointer word, or -1.
    bool has_warned;      // Of memory that kjit does not know. The host sets it.
};

// Eight bytes of a kernel's parameters that it may use as a pointer.
struct pointer_word {
    uint32_t param, offset;
    bool is_followed; // It is a pointer for certain, and its extent must not be unknown.
    // Or it is an earlier word again, with so much taken from its start and its end, which spares a guard
    // that.
    bool is_moved;
    uint32_t earlier;
    int32_t low, high;
};

struct checked_kernel {
    const char *symbol;
    size_t param_count;
    VECTOR(struct pointer_word) words; // The last parameter has an extent for each, and at least one.
    bool *loses_view; // For each parameter, whether some access may come from it without its extent.
};

struct checked_code {
    struct bytes ptx;
    VECTOR(struct checked_kernel) kernels;
    VECTOR(struct site) sites;
    string_vector unchecked; // Such as "cp.async.bulk at copy.cu:12". Each kind comes once.
    bool uses_table;         // Some pointer comes from memory.
};

// The image's kernels, where it lists them, tell pointers from integers. KJIT_ERROR_UNSUPPORTED says what in
// the PTX was not understood.
kjit_status kjit_bounds_rewrite(struct arena *arena, const kjit_image *image, struct checked_code *out);

#endif
