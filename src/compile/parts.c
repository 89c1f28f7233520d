#include "compile/parts.h"

#include "base/arena.h"

#include <string.h>

enum part_kind kjit_part_kind(const char *name) {
    static const char *const ENDINGS[] = {
        [PART_SOURCE] = ".cu",     [PART_CUBIN] = ".cubin", [PART_PTX] = ".ptx",  [PART_LTO_IR] = ".ltoir",
        [PART_FATBIN] = ".fatbin", [PART_OBJECT] = ".o",    [PART_LIBRARY] = ".a",
    };
    const char *ending = strrchr(name, '.');
    for (size_t kind = 0; ending && kind < COUNT_OF(ENDINGS); kind++)
        if (strcmp(ending, ENDINGS[kind]) == 0) return (enum part_kind)kind;
    return PART_UNKNOWN;
}
