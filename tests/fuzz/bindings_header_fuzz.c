// Any text can be read as a header of bindings.
#include "bindings/header_reader.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct arena arena = {0};
    kjit_bindings bindings;
    kjit_status status =
        kjit_header_read(&arena, "m.h", (struct bytes){kjit_arena_copy(&arena, data, size), size}, &bindings);
    if (status == KJIT_OK ? !bindings.name || !bindings.assertions : status != KJIT_ERROR_ARGUMENT) abort();
    kjit_arena_free(&arena);
    return 0;
}
