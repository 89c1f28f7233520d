// No arithmetic gets into the emulator without a GPU's answers to hold it against.
#include "device/differential/forms.h"
#include "emulator/families/families.h"
#include "support/test.h"

typedef VECTOR(const struct form *) form_vector;

static void add_forms_used(struct arena *arena, const char *text, form_vector *used) {
    for (text += strspn(text, "; "); *text; text += strcspn(text, ";"), text += strspn(text, "; ")) {
        struct instruction in;
        size_t cursor = 0;
        const struct form *form = kjit_emu_next_form((struct bytes){text, strcspn(text, " ")}, &cursor, &in);
        ck_assert_msg(form != NULL, "the emulator has no form for %s", text);
        ck_assert(PUSH(arena, used, form));
    }
}

TEST(every_arithmetic_form_has_a_test) {
    struct arena arena = {0};
    form_vector used = {0};
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        struct test_family family;
        read_family(families[i], &family);
        for (const struct line *line = family.lines.items; line < family.lines.items + family.lines.count;
             line++)
            for (size_t k = 0; k < line->forms.count; k++)
                add_forms_used(&arena, line->forms.items[k].text, &used);
        kjit_arena_free(&family.arena);
    }

    const struct family *const arithmetic[] = {&kjit_emu_integer,  &kjit_emu_bits,   &kjit_emu_packed,
                                               &kjit_emu_floating, &kjit_emu_half,   &kjit_emu_approximate,
                                               &kjit_emu_compare,  &kjit_emu_convert};
    for (size_t i = 0; i < COUNT_OF(arithmetic); i++)
        for (const struct form *form = arithmetic[i]->forms;
             form < arithmetic[i]->forms + arithmetic[i]->count; form++) {
            size_t at = 0;
            while (at < used.count && used.items[at] != form) at++;
            ck_assert_msg(at < used.count, "no differential test uses: %s", form->syntax);
        }
    kjit_arena_free(&arena);
}
