// Any text is either rewritten to check its bounds, or refused.
#include "bounds/ptx/checked.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct arena arena = {0};
    struct checked_code code;
    kjit_image image = {.ptx = {kjit_arena_copy(&arena, data, size), size}};
    kjit_status status = kjit_bounds_rewrite(&arena, &image, &code);
    if (status != KJIT_OK && status != KJIT_ERROR_UNSUPPORTED) abort();
    kjit_arena_free(&arena);
    return 0;
}
