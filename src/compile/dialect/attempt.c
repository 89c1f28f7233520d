#include "compile/dialect/dialect.h"

kjit_status kjit_attempt_first(struct arena *arena, const struct unit *unit, struct attempt *out) {
    *out = (struct attempt){.prelude = "",
                            .texts = kjit_arena_alloc(arena, unit->file_count, sizeof *out->texts)};
    if (!out->texts) return FAIL_NO_MEMORY();
    for (size_t i = 0; i < unit->file_count; i++) out->texts[i] = unit->files[i].contents;
    return KJIT_OK;
}

kjit_status kjit_attempt_next(struct attempt *attempt, const char *log, bool *again, const char **advice) {
    (void)attempt, (void)log;
    *again = false;
    *advice = "";
    return KJIT_OK;
}
