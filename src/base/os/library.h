// Fills a table of function pointers from a shared library that is opened on first need.
#ifndef KJIT_BASE_OS_LIBRARY_H
#define KJIT_BASE_OS_LIBRARY_H

#include <kjit/status.h>

#include <stdbool.h>

struct library_symbol {
    const char *name;
    size_t offset; // Of its pointer in the table.
    bool optional; // Left NULL where the library lacks it.
};

// `path` is a soname or a path. The library then stays loaded: NVIDIA's do not unload cleanly.
// Fails with KJIT_ERROR_UNAVAILABLE and the loader's reason.
kjit_status kjit_library_load(const char *path, const struct library_symbol *symbols, size_t count,
                              void *table);

#endif
