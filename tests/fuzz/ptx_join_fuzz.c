// Any two texts can be read as PTX and joined.
#include "compile/link/link.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct arena arena = {0};
    size_t half = size / 2;
    struct named_bytes modules[] = {{"a", {kjit_arena_copy(&arena, data, half), half}},
                                    {"b", {kjit_arena_copy(&arena, data + half, size - half), size - half}}};
    struct bytes joined;
    kjit_status status = kjit_ptx_join(&arena, modules, COUNT_OF(modules), "sm_90", &joined);
    if (status != KJIT_OK && status != KJIT_ERROR_COMPILE) abort();
    kjit_arena_free(&arena);
    return 0;
}
