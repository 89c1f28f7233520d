// Writes generated code, in which names and paths stay inert.
#ifndef KJIT_TOOLS_BINDINGS_TEXT_H
#define KJIT_TOOLS_BINDINGS_TEXT_H

#include "base/buffer.h"

// Ends the command if memory has run out. No file has been written by then.
void kjit_need_memory(bool got);

void *kjit_new(struct arena *arena, size_t count, size_t size);
char *kjit_text(struct arena *arena, const char *format, ...) KJIT_PRINTF(2, 3);
const char *kjit_text_take(struct arena *arena, struct buffer *buffer);

// How a generated file begins.
#define GENERATED_MARK "// Written by kjit "

#define APPEND(arena, vector, ...) kjit_need_memory(PUSH(arena, vector, __VA_ARGS__))
#define WRITE(out, ...) kjit_buffer_format(out, __VA_ARGS__)

// A string literal of C and C++, with its quotes. It is plain ASCII.
void kjit_write_quoted(struct buffer *out, struct bytes text);
const char *kjit_quote(struct arena *arena, const char *text);

// The text as it may stand inside a // comment, though not at its end.
const char *kjit_comment(struct arena *arena, const char *text);

// A path as make and ninja read it in a depfile. Fails where they cannot.
kjit_status kjit_depfile_path(struct buffer *out, const char *path);

#endif
