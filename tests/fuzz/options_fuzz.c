// Any arguments, one a line, are refused or give flags that read back as themselves.
#include "compile/options/options.h"

#include <stdint.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct arena arena = {0};
    string_vector arguments = {0};
    struct options options, again;
    for (char *rest = kjit_arena_copy(&arena, data, size); rest;)
        if (!PUSH(&arena, &arguments, strsep(&rest, "\n"))) abort();
    if (!PUSH(&arena, &arguments, NULL)) abort();
    if (kjit_options_parse(&arena, arguments.items, &options) == KJIT_OK && !memchr(data, '\\', size)) {
        for (size_t i = 0; i < options.flags.count; i++) {
            const char *flag[] = {options.flags.items[i], NULL};
            if (strpbrk(flag[0], " \t\r\v\f\"")) continue; // Quoting is undone only once.
            if (kjit_options_parse(&arena, flag, &again) != KJIT_OK || again.flags.count != 1 ||
                strcmp(again.flags.items[0], flag[0]) != 0)
                abort();
        }
    }
    kjit_arena_free(&arena);
    return 0;
}
