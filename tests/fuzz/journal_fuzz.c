// A tuning's journal. The input is read as it is, and again as one record's body, behind a checksum that
// fits.
#include "image/codec.h"
#include "tune/record.h"

#include <stdlib.h>

static void read_all(struct bytes bytes) {
    struct arena arena = {0};
    for (struct journal_record *record, *again;
         kjit_record_read(&arena, &bytes, &record) == KJIT_OK && record;) {
        struct buffer written = {0};
        if (kjit_record_write(record, &written) != KJIT_OK) abort();
        if (kjit_record_read(&arena, &(struct bytes){written.data, written.size}, &again) != KJIT_OK ||
            !again)
            abort();
        if (again->kind != record->kind || again->values.count != record->values.count ||
            strcmp(again->reason, record->reason) != 0)
            abort();
        kjit_buffer_free(&written);
    }
    kjit_arena_free(&arena);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct codec whole = {0};
    struct digest digest = kjit_digest(data, size);
    read_all((struct bytes){(const char *)data, size});
    kjit_buffer_text(&whole.out, "\x89kjt");
    kjit_code_number(&whole, size, 4);
    kjit_code_digest(&whole, &digest);
    kjit_buffer_add(&whole.out, data, size);
    read_all((struct bytes){whole.out.data, whole.out.size});
    kjit_buffer_free(&whole.out);
    return 0;
}
