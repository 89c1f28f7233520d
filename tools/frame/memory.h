// Memory for the command, which may end when there is none.
#ifndef KJIT_TOOLS_FRAME_MEMORY_H
#define KJIT_TOOLS_FRAME_MEMORY_H

#include "base/base.h"

// Ends the command if memory has run out.
void kjit_need_memory(bool got);

void *kjit_new(struct arena *arena, size_t count, size_t size);
char *kjit_text(struct arena *arena, const char *format, ...) KJIT_PRINTF(2, 3);
const char *kjit_text_take(struct arena *arena, struct buffer *buffer);

#define APPEND(arena, vector, ...) kjit_need_memory(PUSH(arena, vector, __VA_ARGS__))
#define WRITE(out, ...) kjit_buffer_format(out, __VA_ARGS__)

#endif
