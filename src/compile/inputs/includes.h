// Follows the includes of one source as a compiler will, and so finds each file that it may read and each
// path that it may try in vain. A search goes through the headers in memory; for "name", the including
// file's folder; each -I; kjit's own headers; and the system's folders.
#ifndef KJIT_COMPILE_INPUTS_INCLUDES_H
#define KJIT_COMPILE_INPUTS_INCLUDES_H

#include "compile/inputs/files.h"
#include "compile/inputs/macros.h"

// A compiler's way of searching.
struct search_rules {
    // For nvcc every branch of an #if counts, and kjit's stand-in headers do not.
    enum compiler compiler;
    struct root_list system_roots; // Numbers in the file table's `system_dirs`, in the order searched.
    // After a compile: the files that it read. No other is followed, and no #include of another name.
    const struct files_read *read;
};

struct files_read {
    struct map identities; // As kjit_file_identity spells them.
    struct map names;      // With no folder.
};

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

enum outcome { FOUND_NOTHING, FOUND_USERS, FOUND_BUILTIN, FOUND_SYSTEMS, NAME_UNKNOWN };

// An #include, an -include or a test for a header, in the user's text.
struct inclusion {
    const struct file *from;
    const struct reference *reference;
    struct bytes name;
    bool quoted;
    enum outcome outcome;
    const struct lookup *lookup; // NULL for a header in memory, and for one that was not found.
};

// The name of the file that stands for the -D options and the instantiations.
#define OPTIONS_NAME "<options>"

struct includes {
    struct file_table *table;
    struct search_rules rules;
    struct origin source;
    struct root_list user_roots; // Those that -I names.
    VECTOR(struct memory_header *) memory;
    struct map memory_by_name;

    VECTOR(struct file *) files; // The source first.
    VECTOR(struct inclusion) inclusions;
    VECTOR(struct origin) unexplained; // Has an #include whose name only the compiler can tell.
    string_vector memory_paths; // Where nvcc looks for a header that is in memory, before it comes to that.
    // NVRTC's `#pragma once` takes "link/../a.h" for "a.h", and in a precompiled header knows a file only by
    // its path. Each of these is such a header, or NULL.
    const struct lookup *once_past_link, *once_by_two_paths;
    struct macros macros;
    size_t library_bytes; // Of the files that are not the user's.
    struct digest seen;   // Of the name and text of every file but the options, in the order met.

    // The state of the walk.
    struct map visits; // For each file, how many paths have led to it. For each lookup, a mark.
    VECTOR(struct origin) queue;
    size_t followed;
    VECTOR(struct deferred_include) deferred; // References that depend on macros.
    struct map unexplained_folders, roots_by_folder, by_short_path;
    bool poses_as_host;
};

// `source` is compiled as if it were a file in the folder `root`.
kjit_status kjit_includes_find(struct includes *includes, struct file_table *table, struct search_rules rules,
                               struct file *source, uint32_t root);

// Follows more text that the compiler will see, which stands in no folder.
kjit_status kjit_includes_add_text(struct includes *includes, const char *text);

// The same for text that stands where the source does.
kjit_status kjit_includes_add_source(struct includes *includes, struct bytes text);

// Follows a header that the compiler read, as each unexplained #include may have named it, and through
// every folder of the search.
kjit_status kjit_includes_suggest(struct includes *includes, const char *name);

// Whether the walk has come to a file, or to a lookup that found one.
bool kjit_includes_have(const struct includes *includes, const void *visited);

// Whether it has come to the header of kjit's own that has this name.
bool kjit_includes_have_builtin(const struct includes *includes, const char *name);

// Whether the user's text includes a header that is among `wanted`, and not among `except`.
bool kjit_includes_name(const struct includes *includes, const char *wanted, const char *except);

// kjit's own headers: <kjit/test.cuh> and its like, and NVRTC's stand-ins for the host's. They include each
// other, and the toolkit's headers, only as <name>.
extern const struct named_bytes kjit_kernel_headers[], kjit_standins[];
extern const size_t kjit_kernel_headers_count, kjit_standins_count;

#endif
