// Any text can be traced as PTX, and redirected with most variables held elsewhere. Its kernels can be
// studied and folded.
#include "ptx/fold.h"
#include "ptx/redirect.h"

static void fold(struct arena *arena, struct bytes text, struct bytes name) {
    struct folded_value values[] = {{0, 0, 8, .bits = 1}, {1, 0, 4, .bits = 2}, {1, 4, 1, .bits = 3}};
    struct folding folding = {{32, 2, 1}, .values = {values, COUNT_OF(values), 0}};
    struct kernel_traits traits;
    struct bytes out;
    if (kjit_ptx_study(arena, text, kjit_arena_copy(arena, name.data, name.size), &traits) != KJIT_OK) return;
    if (kjit_ptx_fold(arena, text, &traits, &folding, &out) != KJIT_OK) abort();
    if (kjit_ptx_drop_param_copy(arena, text, &traits, &folding, &out) != KJIT_OK) abort();
    if (kjit_ptx_set_directives(arena, text, &traits, traits.directives, &out) != KJIT_OK) abort();
    if (out.size != text.size || memcmp(out.data, text.data, text.size) != 0) abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct arena arena = {0};
    struct ptx_trace trace;
    struct bytes text = {kjit_arena_copy(&arena, data, size), size};
    if (kjit_ptx_trace_begin(&arena, text, &trace) != KJIT_OK) abort();
    for (size_t i = 0; i < trace.items.count; i++)
        trace.each[i].is_elsewhere = kjit_ptx_holds_state(&trace.items.items[i]) && i % 3;
    for (size_t i = 0; i < trace.items.count; i++)
        if (trace.items.items[i].kind == PTX_KERNEL) fold(&arena, text, trace.items.items[i].name);
    if (kjit_ptx_trace(&arena, &trace, NULL) != KJIT_OK) abort();
    kjit_status status = kjit_ptx_redirect(&arena, &trace, &text);
    if (status != KJIT_OK && status != KJIT_ERROR_UNSUPPORTED) abort();
    kjit_arena_free(&arena);
    return 0;
}
