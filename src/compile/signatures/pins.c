// Reads each pin from the assertions, works out its checksum again from the source's declarations, and
// compares the two.
#include "compile/signatures/pins.h"

kjit_status kjit_declarations_find(const struct includes *includes, struct declarations *out) {
    *out = (struct declarations){includes->table->arena, .macros = &includes->macros};
    for (size_t i = includes->files.count; i--;)
        if (includes->files.items[i]->is_users)
            TRY(kjit_declarations_add(out, kjit_users_own_text(includes->files.items[i])));
    return KJIT_OK;
}

kjit_status kjit_pins_check(const struct declarations *declarations, const char *assertions) {
    for (const char *pin = assertions; (pin = strstr(pin, PIN_START));) {
        const char *line = pin + strlen(PIN_START), *name = line + strcspn(line, " \n");
        char now[DIGEST_TEXT_SIZE];
        struct reach reach = {0};
        pin = name + strcspn(name, "\n");
        if (!(name = kjit_arena_copy(declarations->arena, name, (size_t)(pin - name))))
            return FAIL_NO_MEMORY();
        TRY(kjit_reach_from(declarations, name, false, &reach));
        kjit_digest_text(reach.digest, now);
        if (!kjit_starts_with(line, now))
            return FAIL(
                KJIT_ERROR_COMPILE,
                "the type%s is not as the program's bindings have it: its members are declared otherwise",
                name);
    }
    return KJIT_OK;
}
