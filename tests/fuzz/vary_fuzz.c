// Any --vary is refused, or gives values that are not empty and that it holds.
#include "frame/vary.h"

#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct arena arena = {0};
    struct variants variants;
    const char *text = kjit_arena_copy(&arena, data, size), *none[] = {NULL};
    if (kjit_variants_parse(&arena, (string_vector){&text, .count = 1}, none, 100000, &variants) == KJIT_OK)
        for (size_t i = 0; i < variants.count; i++)
            if (!*kjit_variant_value(&variants, i, 0) || !strstr(text, kjit_variant_value(&variants, i, 0)))
                abort();
    kjit_arena_free(&arena);
    return 0;
}
