// Any text can be searched for declarations and members, and any bytes read as the samples of a struct.
#include "compile/signatures/declarations.h"
#include "compile/signatures/members.h"

static void read_as_layouts(struct arena *arena, const uint8_t *data, size_t size) {
    uint64_t *words = kjit_arena_alloc(arena, size + 1, sizeof *words);
    struct layout layout;
    struct host_layout host;
    struct mismatch mismatch;
    for (size_t i = 0; i < size / 2; i++) words[i] = data[2 * i] | (uint64_t)data[2 * i + 1] << 8;
    if (kjit_layout_read(arena, &(struct numbers){words, words + size / 2}, (string_vector){0}, &layout) !=
        KJIT_OK)
        abort();
    if (size < 4) return;
    kjit_samples_read(data, size / 2 - 1, size / 2, &host);
    kjit_layout_fits(&host, &layout, 0, layout.size, kjit_bytes("T"), &mismatch);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct arena arena = {0};
    static const struct macros none;
    struct declarations all = {&arena, .macros = &none};
    struct reach reach = {0};
    const char *text = kjit_arena_copy(&arena, data, size);
    if (kjit_declarations_add(&all, kjit_bytes(text)) != KJIT_OK ||
        kjit_reach_from(&all, text, true, &reach) != KJIT_OK)
        abort();
    read_as_layouts(&arena, data, size);
    kjit_arena_free(&arena);
    return 0;
}
