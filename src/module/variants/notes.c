// A note is named by the image's code and source, so an edit to either starts afresh.
#include "module/variants/notes.h"

#include "base/text.h"

#include <string.h>
#include <unistd.h>

static struct digest key_of(const struct note *note) {
    const struct bytes parts[] = {note->image->ptx, note->image->recipe.source,
                                  kjit_bytes(note->kernel ? note->kernel->symbol : "")};
    struct digest key = kjit_digest(note->topic, strlen(note->topic));
    for (size_t i = 0; i < COUNT_OF(parts); i++) key = kjit_digest_more(key, parts[i].data, parts[i].size);
    return key;
}

size_t kjit_note_read(const struct note *note, void *to, size_t room) {
    struct arena arena = {0};
    struct store store;
    struct bytes text;
    if (!kjit_store_open(note->where, &store)) return 0;
    int fd = kjit_store_get(&arena, &store, INTERMEDIATE_LEARNT, key_of(note), &text);
    size_t size = fd >= 0 && text.size <= room ? text.size : 0;
    if (size) memcpy(to, text.data, size);
    if (fd >= 0) close(fd);
    close(store.fd);
    kjit_arena_free(&arena);
    return size;
}

void kjit_note_write(const struct note *note, const void *from, size_t size) {
    struct store store;
    if (!kjit_store_open(note->where, &store)) return;
    kjit_store_put(&store, INTERMEDIATE_LEARNT, key_of(note), NULL, (struct bytes){from, size});
    close(store.fd);
}
