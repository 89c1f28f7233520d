// Opens the library with dlopen and looks up each name of the table.
#include "base/os/library.h"

#include "base/error.h"

#include <dlfcn.h>
#include <string.h>

kjit_status kjit_library_load(const char *path, const struct library_symbol *symbols, size_t count,
                              void *table) {
    // dlopen would succeed, and the library would crash on a second copy of libc.
    if (!dlsym(RTLD_DEFAULT, "dlopen"))
        return FAIL(KJIT_ERROR_UNAVAILABLE, "a program that is linked with -static cannot load %s", path);
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library) return FAIL(KJIT_ERROR_UNAVAILABLE, "%s", dlerror());
    for (size_t i = 0; i < count; i++) {
        void *address = dlsym(library, symbols[i].name);
        if (!address && !symbols[i].optional)
            return FAIL(KJIT_ERROR_UNAVAILABLE, "%s is too old: it has no %s", path, symbols[i].name);
        memcpy((char *)table + symbols[i].offset, &address, sizeof address);
    }
    return KJIT_OK;
}
