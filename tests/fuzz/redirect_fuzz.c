// Any text can be traced as PTX, and redirected with most variables held elsewhere.
#include "ptx/redirect.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct arena arena = {0};
    struct ptx_trace trace;
    struct bytes text = {kjit_arena_copy(&arena, data, size), size};
    if (kjit_ptx_trace_begin(&arena, text, &trace) != KJIT_OK) abort();
    for (size_t i = 0; i < trace.items.count; i++)
        trace.each[i].is_elsewhere = kjit_ptx_holds_state(&trace.items.items[i]) && i % 3;
    if (kjit_ptx_trace(&arena, &trace, NULL) != KJIT_OK) abort();
    kjit_status status = kjit_ptx_redirect(&arena, &trace, &text);
    if (status != KJIT_OK && status != KJIT_ERROR_UNSUPPORTED) abort();
    kjit_arena_free(&arena);
    return 0;
}
