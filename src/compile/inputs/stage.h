// The one view that either compiler gets of its inputs.
//
// The user's files are written from the file table to a temporary folder, the stage, in a tree that mirrors
// the real folders and their links. So the compiler finds what the scan found, and nothing else. Each file
// starts with a #line that gives it its name (see image/names.h). The system's headers stay where they are.
//
// Where only the compiler can tell the name in an #include, the stage passes through: the compiler searches
// the user's real folders, under names that are as anonymous.
#ifndef KJIT_COMPILE_INPUTS_STAGE_H
#define KJIT_COMPILE_INPUTS_STAGE_H

#include "base/os/scratch.h"
#include "compile/inputs/includes.h"

// For one run of a compiler. The caller sets the first two.
struct stage {
    const struct includes *includes;
    struct scratch *scratch;

    const char *path;          // STAGE, as a rule.
    const char *tree;          // Goes before a file's real path.
    string_vector system_dirs; // The file table's, as the compiler is to see them.
    string_vector roots;       // The same for the recipe's.
    bool is_anonymous;         // The compiler sees none of this machine's folders, unless they are asked for.
    const char *real_path;     // NULL until something is written.
    int came_from;             // The working directory before, or -1.
    VECTOR(int) descriptors;
    struct map folders; // That have been mirrored.
};

// Writes the user's files, if there are any. The caller closes the stage even after a failure.
kjit_status kjit_stage_open(struct stage *stage);
void kjit_stage_close(struct stage *stage);

// Keeps the real folders from later child processes. ptxas would put their files' times into the code.
void kjit_stage_hide_folders(const struct stage *stage);

// These take a `path` that starts with a slash, from the top of the stage, and make the folders on the way.
// Any argument may be NULL, where there was no memory to make it.
kjit_status kjit_stage_write(struct stage *stage, const char *path, const char *text);
kjit_status kjit_stage_link(struct stage *stage, const char *path, const char *target);

// Makes the mirror of one of the user's roots, and links `path` to that.
kjit_status kjit_stage_link_root(struct stage *stage, const char *path, uint32_t root);

// Where the compiler finds a file. NULL when memory runs out.
const char *kjit_stage_file(const struct stage *stage, const struct lookup *lookup);

// The same for an -include. One that was not found keeps its name, since it may be among the host's.
static inline const char *kjit_stage_pre_include(const struct stage *stage, const struct inclusion *option) {
    return option->lookup ? kjit_stage_file(stage, option->lookup) : option->name.data;
}

// Takes out of a log what only the stage needed to have in a path.
kjit_status kjit_stage_tidy_log(const struct stage *stage, const char **log);

// These give NULL when memory runs out. The first is a #line that makes the next line number `line` of
// `file`, and the second the file's text with such a mark before it.
const char *kjit_line_mark(struct arena *arena, const struct file *file, size_t line);
const char *kjit_marked_text(struct arena *arena, const struct file *file);

#endif
