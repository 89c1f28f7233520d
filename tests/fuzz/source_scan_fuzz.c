// Any source can be scanned for includes and for kernels, and its macros expanded.
#include "compile/inputs/macros.h"
#include "compile/signatures/param_names.h"

#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct arena arena = {0};
    struct bytes text = {kjit_arena_copy(&arena, data, size), size};
    struct scan scan = {0};
    struct macros macros = {0};
    struct guesses guesses = {0};
    if (kjit_scan_source(&arena, text, &scan) != KJIT_OK ||
        kjit_guess(&arena, scan.text, &guesses) != KJIT_OK)
        abort();
    for (size_t i = 0; i < scan.macros.count; i++)
        if (kjit_macros_add(&arena, &macros, &scan.macros.items[i]) != KJIT_OK) abort();
    for (size_t i = 0; i < scan.references.count; i++) {
        string_vector texts = {0};
        bool complete = true;
        if (scan.references.items[i].through.size)
            kjit_macros_test_for_header(&macros, scan.references.items[i].through);
        if (kjit_macros_expand(&arena, &macros, scan.references.items[i].operand, &texts, &complete) !=
            KJIT_OK)
            abort();
    }
    const struct inquiry source = {.guesses = guesses, .declarations = {&arena, .macros = &macros}};
    for (size_t i = 0; i < guesses.kernels.count; i++) {
        const char *names[4];
        struct kernel kernel = {
            .code.param_sizes.count = size % 5, .name = guesses.kernels.items[i].name, .source = &source};
        if (kjit_param_names_find(&arena, &kernel, names) != KJIT_OK) abort();
    }
    kjit_arena_free(&arena);
    return 0;
}
