// Copies of the user's headers, for when a compiler must not read the files as they are: one has a byte
// order mark, say, or the module is rebuilt from the headers stored with it. Memory cannot stand in for a
// file, since it is searched before any folder. So all the files are written to a temporary folder, laid
// out alike, and marked by #line with their real names.
#ifndef KJIT_COMPILE_INPUTS_COPIES_H
#define KJIT_COMPILE_INPUTS_COPIES_H

#include "compile/inputs/includes.h"

// Whether any compiler would read something else than the scan did, were it given the real folders.
bool kjit_copies_needed(const struct includes *includes);

// Copies each of the user's files to its own absolute path under `folder`.
kjit_status kjit_copies_write(const struct includes *includes, const char *folder);

// Writes `text` to `folder` followed by `path`, which starts with a slash, and makes the folders between.
// With a NULL `text`, it only makes the folders.
kjit_status kjit_copy_write(struct arena *arena, const char *folder, const char *path, const char *text);

// These give NULL when memory runs out. The first is a #line that makes the next line number `line` of
// `file`, and the second the file's text with such a mark before it.
const char *kjit_line_mark(const struct file_table *table, const struct file *file, size_t line);
const char *kjit_marked_text(const struct file_table *table, const struct file *file);

#endif
