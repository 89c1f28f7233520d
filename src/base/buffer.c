// Every write goes through `reserve`, which grows the one allocation and records a failure.
#include "base/buffer.h"

#include <stdarg.h>
#include <stdint.h>
#include <string.h>

// Makes room for `extra` bytes and a NUL.
static bool reserve(struct buffer *buffer, size_t extra) {
    if (buffer->failed) return false;
    if (extra < buffer->capacity - buffer->size) return true;
    size_t capacity = buffer->size + (extra > buffer->size ? extra : buffer->size) + 64;
    char *data = extra < SIZE_MAX / 4 ? realloc(buffer->data, capacity) : NULL;
    buffer->failed = !data;
    if (!data) return false;
    buffer->data = data;
    buffer->capacity = capacity;
    return true;
}

void kjit_buffer_add(struct buffer *buffer, const void *data, size_t size) {
    if (!size || !reserve(buffer, size)) return;
    memcpy(buffer->data + buffer->size, data, size);
    buffer->size += size;
    buffer->data[buffer->size] = '\0';
}

void kjit_buffer_text(struct buffer *buffer, const char *text) {
    kjit_buffer_add(buffer, text, strlen(text));
}

void kjit_buffer_format(struct buffer *buffer, const char *format, ...) {
    va_list args;
    va_start(args, format);
    int length = vsnprintf(NULL, 0, format, args);
    va_end(args);
    if (length < 0) buffer->failed = true;
    if (!reserve(buffer, (size_t)length)) return;
    va_start(args, format);
    vsnprintf(buffer->data + buffer->size, (size_t)length + 1, format, args);
    va_end(args);
    buffer->size += (size_t)length;
}

const char *kjit_buffer_string(const struct buffer *buffer) {
    return buffer->data ? buffer->data : "";
}

kjit_status kjit_buffer_finish(struct buffer *buffer, struct arena *arena, struct bytes *out) {
    const char *data = buffer->failed ? NULL : kjit_arena_copy(arena, buffer->data, buffer->size);
    *out = (struct bytes){data, data ? buffer->size : 0};
    kjit_buffer_free(buffer);
    return data ? KJIT_OK : FAIL_NO_MEMORY();
}

kjit_status kjit_buffer_finish_text(struct buffer *buffer, struct arena *arena, const char **out) {
    struct bytes made;
    TRY(kjit_buffer_finish(buffer, arena, &made));
    *out = made.data;
    return KJIT_OK;
}

void kjit_buffer_free(struct buffer *buffer) {
    free(buffer->data);
    *buffer = (struct buffer){0};
}
