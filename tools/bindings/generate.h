// What `kjit header` and `kjit embed` do once their flags are read.
#ifndef KJIT_TOOLS_BINDINGS_GENERATE_H
#define KJIT_TOOLS_BINDINGS_GENERATE_H

#include "interface.h"

struct generation {
    kjit_module_desc desc; // With a `.path`.
    string_vector archs;   // May be empty.
    struct style style;    // The name is filled in.
    const char *header;    // NULL for stdout.
    const char *source;    // For the images. NULL if the module is not embedded.
    const char *depfile;   // May be NULL.
};

// Writes nothing unless all has compiled.
kjit_status kjit_generate(struct arena *arena, struct generation *generation);

#endif
