// Compares the names that users write with those in a module.
#ifndef KJIT_MODULE_NAMES_H
#define KJIT_MODULE_NAMES_H

#include <kjit/status.h>

#include <stdbool.h>

// A leading "::" does not count, and spaces count only between two words.
bool kjit_names_equal(const char *a, const char *b);

// Tracks which of the names offered is closest to `wanted`. Set that, and zero the rest.
struct nearest {
    const char *wanted;
    const char *name;
    size_t distance;
};

void kjit_nearest_offer(struct nearest *nearest, const char *name);

// Fails with KJIT_ERROR_NOT_FOUND and a suggestion. `noun` is what was looked for.
kjit_status kjit_nearest_fail(const struct nearest *nearest, const char *noun, const char *module_name);

#endif
