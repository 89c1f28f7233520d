// Any text can be read as an algorithm's expression, as its macro's arguments, and as a preamble.
#include "ops/algorithm/call.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct arena arena = {0};
    const char *text = kjit_arena_copy(&arena, data, size);
    const kjit_operand named = {.name = "x"}, unnamed = {0};
    struct call call = {.name = "fuzz", .operands = {&named, &unnamed}, .operand_count = 2, .spelling = text};
    call.spelled_count = 2;
    call.settings_place = SIZE_MAX;
    call.settings.code = text;
    for (int as_expression = 0; as_expression < 2; as_expression++) {
        struct plan plan = {0};
        call.texts[TEXT_VALUE] = as_expression ? text : "x[i]";
        if (kjit_texts_read(&call, &arena, &plan) == KJIT_OK && !strstr(text, plan.names[1])) abort();
    }
    kjit_arena_free(&arena);
    return 0;
}
