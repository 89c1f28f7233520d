// The table of files that one build has looked for. Each path is looked at once and each file is read once,
// so the scans, the copies and the cache entry all see the same bytes. The lookups become the image's inputs.
#ifndef KJIT_COMPILE_INPUTS_FILES_H
#define KJIT_COMPILE_INPUTS_FILES_H

#include "base/map.h"
#include "compile/inputs/request.h"
#include "compile/inputs/scan.h"

// No file can be under this folder. It stands for the folder of a text that has none.
#define NOWHERE "/dev/null"

struct file {
    const char *name;  // As messages give it.
    struct bytes text; // Cleaned. For a file that cannot be compiled, an #error that says why.
    bool needs_copy;   // A compiler would not read the same from the file itself.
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
    char debug_folder[DEBUG_FOLDER_SIZE]; // Where debuggers find the texts from memory, or "".
    VECTOR(struct lookup *) all;
    struct map by_key, by_identity;
    VECTOR(struct watched_folder) folders;
    struct map folders_by_path;
    const char *uncacheable; // The first reason found.
};

// With `headers_from`, this takes in the stored files, and none of the user's is read from disk.
kjit_status kjit_files_begin(struct file_table *table, struct arena *arena,
                             const struct compile_request *request);

// The absolute path of a root, or NULL when memory runs out.
const char *kjit_files_root(const struct file_table *table, enum input_base base, uint32_t root);

// `path` must last as long as `table`.
kjit_status kjit_files_look(struct file_table *table, enum input_base base, uint32_t root, const char *path,
                            struct lookup **out);

// The same file by the shortest path that is sure to lead to the same folder.
kjit_status kjit_files_shorten(struct file_table *table, struct lookup *lookup, struct lookup **out);

// Spells a file's device and inode, by which `by_identity` knows it.
enum { IDENTITY_SIZE = 40 };
void kjit_file_identity(const struct stat *state, char identity[IDENTITY_SIZE]);

// Whether the user's files that have been looked at are those that `image` lists, and hold the same.
bool kjit_files_match(const struct file_table *table, const kjit_image *image);

// Keeps the image out of the cache. A NULL `reason` means that memory ran out.
kjit_status kjit_files_distrust(struct file_table *table, const char *reason);

// After a compile: distrusts the inputs if any has changed since it was looked at. `*folders_changed` says
// that a folder has, so that a header may have come and gone.
kjit_status kjit_files_confirm(struct file_table *table, bool *folders_changed);

// Drops each "." and "x/.." from `path`, in place.
void kjit_path_shorten(char *path);

#endif
