// Any text is a list of waivers, or is refused.
#include "emulator/check/waivers.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct waivers waivers = {0};
    (void)kjit_emu_waivers_parse(&waivers, "fuzzed", (struct bytes){(const char *)data, size});
    for (size_t i = 0; i < waivers.all.count; i++) {
        const struct waiver *it = &waivers.all.items[i];
        if (it->kind >= FINDING_KINDS || !*it->name || !strstr(it->counts.text, it->name)) abort();
    }
    kjit_arena_free(&waivers.arena);
    return 0;
}
