// Wraps the arena's functions, so that callers need not check each result.
#include "frame/memory.h"

#include <stdarg.h>

void kjit_need_memory(bool got) {
    if (got) return;
    fputs("kjit: out of memory\n", stderr);
    exit(1);
}

void *kjit_new(struct arena *arena, size_t count, size_t size) {
    void *memory = kjit_arena_alloc(arena, count, size);
    kjit_need_memory(memory);
    return memory;
}

char *kjit_text(struct arena *arena, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text;
    kjit_need_memory(vasprintf(&text, format, arguments) >= 0);
    va_end(arguments);
    char *kept = kjit_arena_string(arena, text);
    free(text);
    kjit_need_memory(kept);
    return kept;
}

const char *kjit_text_take(struct arena *arena, struct buffer *buffer) {
    struct bytes text;
    kjit_need_memory(kjit_buffer_finish(buffer, arena, &text) == KJIT_OK);
    return text.data;
}
