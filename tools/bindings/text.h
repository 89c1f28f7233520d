// Writes generated code, in which names and paths stay inert.
#ifndef KJIT_TOOLS_BINDINGS_TEXT_H
#define KJIT_TOOLS_BINDINGS_TEXT_H

#include "frame/memory.h"

// How a generated file begins.
#define GENERATED_MARK "// Written by kjit "

// A string literal of C and C++, with its quotes. It is plain ASCII.
void kjit_write_quoted(struct buffer *out, struct bytes text);
const char *kjit_quote(struct arena *arena, const char *text);

// The text as it may stand inside a // comment, though not at its end.
const char *kjit_comment(struct arena *arena, const char *text);

// A path as make and ninja read it in a depfile. Fails where they cannot.
kjit_status kjit_depfile_path(struct buffer *out, const char *path);

#endif
