// Catches what is written to stderr for a while, and then passes it on. nvJitLink reports a symbol that two
// binaries define only there, and goes on with the first.
#ifndef KJIT_COMPILE_LINK_OVERHEARD_H
#define KJIT_COMPILE_LINK_OVERHEARD_H

#include "base/arena.h"

struct overhearing {
    int original, file;
};

// One thread at a time gets past this. After success, end it.
kjit_status kjit_overhear_begin(struct overhearing *out);
kjit_status kjit_overhear_end(struct arena *arena, struct overhearing overhearing, const char **said);

#endif
