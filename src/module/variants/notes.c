// A note is named by the image's code and source, so an edit to either starts afresh.
#include "module/variants/notes.h"

#include "base/text.h"

#include <string.h>

static struct digest key_of(const struct note *note) {
    const struct bytes parts[] = {note->image->ptx, note->image->recipe.source,
                                  kjit_bytes(note->kernel ? note->kernel->symbol : "")};
    struct digest key = kjit_digest(note->topic, strlen(note->topic));
    for (size_t i = 0; i < COUNT_OF(parts); i++) key = kjit_digest_more(key, parts[i].data, parts[i].size);
    return key;
}

size_t kjit_note_read(const struct note *note, void *to, size_t room) {
    struct arena arena = {0};
    struct bytes text;
    bool found = kjit_intermediate_read(&arena, note->where, INTERMEDIATE_LEARNT, key_of(note), &text);
    size_t size = found && text.size <= room ? text.size : 0;
    if (size) memcpy(to, text.data, size);
    kjit_arena_free(&arena);
    return size;
}

void kjit_note_write(const struct note *note, const void *from, size_t size) {
    kjit_intermediate_write(note->where, INTERMEDIATE_LEARNT, key_of(note), (struct bytes){from, size});
}
