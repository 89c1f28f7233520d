// Any bytes are refused as a cubin, or give names that lie within them.
#include "compile/signatures/cubin.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct arena arena = {0};
    struct cubin_symbols symbols = {0};
    if (kjit_cubin_read(&arena, (struct bytes){(const char *)data, size}, (struct arch){.major = 9},
                        &symbols) == KJIT_OK)
        for (size_t i = 0; i < symbols.all.count; i++)
            if (strlen(symbols.all.items[i]->name) >= size) abort();
    kjit_cubin_fixed_block((struct bytes){(const char *)data, size},
                           symbols.all.count ? symbols.all.items[0]->name : "k", (uint32_t[3]){0},
                           &(bool){false});
    kjit_arena_free(&arena);
    return 0;
}
