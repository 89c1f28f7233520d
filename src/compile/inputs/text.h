// Makes source text, as people save it, fit for the compiler.
#ifndef KJIT_COMPILE_INPUTS_TEXT_H
#define KJIT_COMPILE_INPUTS_TEXT_H

#include "base/arena.h"

// Drops a UTF-8 byte order mark, and turns CRLF and a bare CR into LF. Other bytes stay, so Latin-1
// passes. UTF-16, UTF-32 and a NUL byte, at which NVRTC would stop without a word, are
// KJIT_ERROR_COMPILE, with `name` in the message.
// `raw` must be followed by a NUL. Where it is clean `*out` is `raw` itself, and otherwise the arena's.
kjit_status kjit_text_clean(struct arena *arena, const char *name, struct bytes raw, struct bytes *out);

#endif
