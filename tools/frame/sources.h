// Finds the modules that a command line names.
#ifndef KJIT_TOOLS_FRAME_SOURCES_H
#define KJIT_TOOLS_FRAME_SOURCES_H

#include "base/base.h"

struct module_source {
    const char *path;
    const char *name;    // The module's, as far as it is known before the file is read.
    bool stored;         // The file is a cache's entry or a saved module.
    const char *trouble; // Why nothing can be built from it, or NULL.
};

typedef VECTOR(struct module_source) source_vector;

// Appends each file, and the .cu files under each folder in the order of their names, each once. In a folder
// it follows links, and passes over what is hidden and the files in `parts`.
void kjit_sources_find(struct arena *arena, string_vector paths, string_vector parts, source_vector *out);

// Appends one entry for each recipe, and state of its headers, in these caches or saved modules.
void kjit_sources_stored(struct arena *arena, string_vector paths, source_vector *out);

#endif
