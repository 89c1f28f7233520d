// Any source, with any log after a form feed, is cleaned and rewritten into as many lines as it had.
#include "compile/dialect/dialect.h"
#include "compile/text.h"

#include <string.h>

static size_t count_lines(struct bytes text) {
    size_t count = 0;
    for (size_t i = 0; i < text.size; i++) count += text.data[i] == '\n';
    return count;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct arena arena = {0};
    struct named_bytes file = {.name = "a.cu"};
    char *copy = kjit_arena_copy(&arena, data, size), *feed = memchr(copy, '\f', size);
    const char *log = feed ? feed + 1 : "a.cu(1): error: identifier \"x\" is undefined", *advice;
    if (feed) *feed = '\0';
    struct bytes raw = {copy, feed ? (size_t)(feed - copy) : size};
    if (kjit_text_clean(&arena, file.name, raw, &file.contents) == KJIT_OK) {
        struct attempt attempt;
        if (kjit_attempt_first(&arena, &(struct unit){.files = &file, .file_count = 1}, &attempt) != KJIT_OK)
            abort();
        for (bool again = true; again;) {
            if (kjit_attempt_next(&attempt, log, &again, &advice) != KJIT_OK) abort();
            if (count_lines(attempt.texts[0]) != count_lines(file.contents)) abort();
        }
    }
    kjit_arena_free(&arena);
    return 0;
}
