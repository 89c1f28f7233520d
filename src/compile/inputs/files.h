// The table of files that one build has looked for. Each path is looked at once and each file is read once,
// so the scans, the stage and the cache entry all see the same bytes. The lookups become the image's inputs.
#ifndef KJIT_COMPILE_INPUTS_FILES_H
#define KJIT_COMPILE_INPUTS_FILES_H

#include "base/map.h"
#include "compile/inputs/request.h"
#include "compile/inputs/scan.h"
#include "image/names.h"

// No file can be under this folder. It stands for the folder of a text that has none.
#define NOWHERE "/dev/null"

struct file {
    const char *name;  // As messages give it.
    struct bytes text; // Cleaned. For a file that cannot be compiled, an #error that says why.
    const char *shown; // As the compiler is to see it. NULL for the system's and kjit's own.
    bool is_users;     // Not the toolkit's, the host compiler's or kjit's own.
    bool scanned;
    struct scan scan;
    const struct lookup *first; // NULL for a text in memory.
};

// The scanned text, up to what `kjit header` wrote among the assertions. That asks the compiler about the
// source, and must not change which compiler it is.
static inline struct bytes kjit_users_own_text(const struct file *file) {
    struct bytes text = file->scan.text;
    const char *generated = strstr(text.data, "\nnamespace __kjit_bindings {\n");
    return (struct bytes){text.data, generated ? (size_t)(generated - text.data) : text.size};
}

// One path that was looked at.
struct lookup {
    struct input input;
    const char *path;  // Absolute.
    struct file *file; // NULL if there is none.
    struct stat state;
};

struct root_list {
    uint32_t *items;
    size_t count, capacity;
};

struct file_table {
    struct arena *arena;
    const struct compile_request *request;
    string_vector system_dirs; // The roots of INPUT_TOOLKIT: the toolkit's, then the host compiler's.
    // With -lineinfo or -G, where debuggers find the texts from memory, and all files have their real paths.
    // Otherwise "".
    char debug_folder[DEBUG_FOLDER_SIZE];
    VECTOR(struct lookup *) all;
    struct map by_key, by_identity, clock_pieces;
    struct file_names names;
    bool passes_through;     // The compiler reads the user's files in place too.
    size_t staged_count;     // Of the lookups that found a file which the stage has to hold.
    const char *uncacheable; // The first reason found.
};

// With `headers_from`, this takes in the stored files, and none of the user's is read from disk.
kjit_status kjit_files_begin(struct file_table *table, struct arena *arena,
                             const struct compile_request *request);

// The absolute path of a root, or NULL when memory runs out.
const char *kjit_files_root(const struct file_table *table, enum input_base base, uint32_t root);

// Whether one of the user's roots is really one of `system_dirs`, and which.
bool kjit_files_root_is_systems(const struct file_table *table, uint32_t root, uint32_t *folder);

// Gives `file`, which has its `name`, the one that the compiler is to see.
kjit_status kjit_files_show(struct file_table *table, const struct input *input, struct file *file);

// `path` must last as long as `table`.
kjit_status kjit_files_look(struct file_table *table, enum input_base base, uint32_t root, const char *path,
                            struct lookup **out);

// Whether a root of the user's has `folder`, which ends in a slash. If not, that becomes a lookup.
kjit_status kjit_files_have_folder(struct file_table *table, uint32_t root, const char *folder, bool *has);

// Whether two paths of files lead through the same folder last. "link/.." is not ".".
bool kjit_same_folder(const char *a, const char *b);

// The same file by the shortest path that is sure to lead to the same folder.
kjit_status kjit_files_shorten(struct file_table *table, struct lookup *lookup, struct lookup **out);

// Spells a file's device and inode, by which `by_identity` knows it.
enum { IDENTITY_SIZE = 40 };
void kjit_file_identity(const struct stat *state, char identity[IDENTITY_SIZE]);

// The same for what is at `path`, or NULL if nothing is.
kjit_status kjit_path_identity(struct arena *arena, const char *path, const char **out);

// Keeps the image out of the cache. A NULL `reason` means that memory ran out.
kjit_status kjit_files_distrust(struct file_table *table, const char *reason);

// After a compile: distrusts the inputs if one that the compiler read in place has changed since it was
// looked at.
kjit_status kjit_files_confirm(struct file_table *table);

// Copies the lookups into `image`, as its inputs.
kjit_status kjit_files_record(const struct file_table *table, kjit_image *image);

#endif
