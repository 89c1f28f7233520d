// Any text can be searched for declarations and members, and any bytes read as the samples of a struct.
#include "compile/signatures/declarations.h"
#include "compile/signatures/members.h"

enum { ROW_SIZE = 8, MOST_ROWS = 12 };

// Each byte is a number of a row. Any may name any other, so few rows are enough for a large tree.
static void read_as_layouts(struct arena *arena, const uint8_t *data, size_t size) {
    struct type_rows rows = {arena, .lists = &(name_lists){&(string_vector){0}, .count = 1}};
    struct signature signature;
    struct host_layout host;
    struct mismatch mismatch;
    for (size_t at = 0; at + ROW_SIZE <= size && at < ROW_SIZE * MOST_ROWS; at += ROW_SIZE) {
        row numbers = {0};
        for (size_t i = 0; i < ROW_SIZE; i++)
            if (!PUSH(arena, &numbers, data[at + i])) abort();
        if (kjit_type_rows_add(&rows, numbers) != KJIT_OK) abort();
    }
    if (size < 4) return;
    if (kjit_signature_read(&rows, data[0], &signature) != KJIT_OK) abort();
    kjit_fill_read(&(struct fill){data, size % 4 == 1 ? data + size / 2 : NULL, size / 2 - 1, data[1]},
                   &host);
    for (size_t i = 0; i < signature.layouts.count; i++) {
        const struct layout *layout = &signature.layouts.items[i];
        kjit_layout_fits(&host, layout, 0, layout->size, kjit_bytes("T"), &mismatch);
    }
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
