// Respells, as standard C++, the forms from C and GNU C that nvcc takes and NVRTC does not.
#ifndef KJIT_COMPILE_DIALECT_EXTENSIONS_H
#define KJIT_COMPILE_DIALECT_EXTENSIONS_H

#include "base/arena.h"

// The stand-in that respelled text needs.
#define EXTENSIONS_HEADER "kjit/std/extensions.h"

struct respelled {
    struct bytes text; // Lines keep their numbers. With nothing to respell, it is the pointer that was given.
    bool needs_cxx20;
};

kjit_status kjit_respell_extensions(struct arena *arena, struct bytes text, struct respelled *out);

#endif
