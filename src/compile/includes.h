// Follows the includes of one source as the compiler will, before it runs. The order of a search is:
// headers in memory; for "name", the including file's folder; each -I; kjit's own headers; the toolkit.
#ifndef KJIT_COMPILE_INCLUDES_H
#define KJIT_COMPILE_INCLUDES_H

#include "compile/macros.h"
#include "compile/places.h"

// Where an #include stands.
struct origin {
    enum input_base base;
    uint32_t root;
    struct bytes folder; // From the root, with its last slash.
    bool has_folder;     // False for a header in memory.
    const struct file *file;
};

// A header that the compiler gets from memory.
struct memory_header {
    const char *name;
    struct bytes text;
    struct file *file; // NULL until something includes it.
    bool is_builtin;
    bool shadowed; // Some #include of the same name finds a file of the user's.
};

struct found {
    const char *name; // A path, or the name of a header in memory.
    bool is_copied;   // It is a file that is not the toolkit's.
};

struct includes {
    struct places *places;
    VECTOR(uint32_t) path; // The roots that -I names.
    VECTOR(struct memory_header *) memory;
    struct map memory_by_name;
    VECTOR(struct found) pre_includes;
    VECTOR(const struct place *) absolute; // Included by an absolute path.
    VECTOR(struct file *) files;           // The source first.
    struct origin source;

    size_t library_bytes; // Of the files that are not the user's.
    struct digest seen;   // Of every text and every place, in the order met.

    struct map
        visits; // For each file, a count of the places that it was followed from. For each place, a mark.
    bool poses_as_host;
    struct macros macros;
    VECTOR(struct origin) queue;
    size_t followed;
    VECTOR(struct deferred) deferred;  // References that depend on macros.
    VECTOR(struct origin) unexplained; // Has an #include whose name only the compiler can tell.
    struct map unexplained_folders;
    bool names_absolute; // Some macro of the user's looks like an absolute path.
};

// `source` is compiled as if it were a file in the folder `root`.
kjit_status kjit_includes_begin(struct includes *includes, struct places *places, struct file *source,
                                uint32_t root);

// Follows more text that the compiler will see, which stands in no folder.
kjit_status kjit_includes_add_text(struct includes *includes, const char *text);

// The same for text that stands where the source does.
kjit_status kjit_includes_add_source(struct includes *includes, struct bytes text);

// The same for the macros that options define.
kjit_status kjit_includes_add_options(struct includes *includes, string_vector options);

// Takes `name` as a thing that each unexplained #include may have named.
kjit_status kjit_includes_suggest(struct includes *includes, const char *name);

// Follows whatever the suggestions found.
kjit_status kjit_includes_settle(struct includes *includes);

#endif
