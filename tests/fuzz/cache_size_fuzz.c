// Any text is refused or gives a size that reads back the same.
#include "cache/folder.h"

#include <inttypes.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct arena arena = {0};
    uint64_t bytes, again;
    if (kjit_cache_parse_size("the size", kjit_arena_copy(&arena, data, size), &bytes) == KJIT_OK &&
        bytes < UINT64_C(1) << 53) {
        const char *plain = kjit_arena_format(&arena, "%" PRIu64, bytes);
        if (kjit_cache_parse_size("the size", plain, &again) != KJIT_OK || again != bytes) abort();
    }
    kjit_arena_free(&arena);
    return 0;
}
