// Reads back what a generated header adds to each load, so that `kjit build` can ask for the same module.
#ifndef KJIT_TOOLS_BINDINGS_HEADER_READER_H
#define KJIT_TOOLS_BINDINGS_HEADER_READER_H

#include "base/base.h"

#include <kjit/bindings.h>

// `path` is for messages. It gives no images.
kjit_status kjit_header_read(struct arena *arena, const char *path, struct bytes text, kjit_bindings *out);

#endif
