// Text or bytes that grow. A zeroed buffer is empty. Once memory runs out, `failed` stays set and
// further writes do nothing, so a caller checks once, at the end.
#ifndef KJIT_BASE_BUFFER_H
#define KJIT_BASE_BUFFER_H

#include "base/arena.h"

struct buffer {
    char *data; // NUL-terminated, or NULL while empty.
    size_t size, capacity;
    bool failed;
};

void kjit_buffer_add(struct buffer *buffer, const void *data, size_t size);
void kjit_buffer_text(struct buffer *buffer, const char *text);
void kjit_buffer_format(struct buffer *buffer, const char *format, ...) KJIT_PRINTF(2, 3);

// The text so far, never NULL: for messages, where a part is better than nothing.
const char *kjit_buffer_string(const struct buffer *buffer);

// Moves the contents into `arena` and frees the buffer, whether or not it succeeds.
kjit_status kjit_buffer_finish(struct buffer *buffer, struct arena *arena, struct bytes *out);

// The same for a caller that wants only the string.
kjit_status kjit_buffer_finish_text(struct buffer *buffer, struct arena *arena, const char **out);

void kjit_buffer_free(struct buffer *buffer);

#endif
