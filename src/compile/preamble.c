#include "compile/pch.h"

#include "compile/conditions.h"

#include <stdatomic.h>

// Less than this compiles about as fast as a precompiled header loads.
enum { LEAST_BYTES = 1 << 20 };

// The end of the next directive that is outside any #if, or NULL where code comes first.
static const char *next_cut(struct lexer *lexer) {
    struct conditions conditions = {0};
    do {
        if (!kjit_token_is(kjit_token_skip_lines(lexer), "#")) return NULL;
        struct lexer line = kjit_lexer(kjit_token_rest_of_line(lexer));
        if (kjit_token_next(lexer).kind != TOKEN_NEWLINE) return NULL;
        struct token directive = kjit_token_next(&line);
        kjit_conditions_follow(&conditions, directive, (struct bytes){line.at, (size_t)(line.end - line.at)});
    } while (conditions.depth);
    return lexer->at;
}

kjit_status kjit_preamble_find(const struct includes *whole, const char *prelude, struct preamble *out) {
    *out = (struct preamble){0};
    if (whole->library_bytes < LEAST_BYTES) return KJIT_OK;
    struct bytes text = kjit_file_compiled(whole->source.file);
    struct file empty = {.name = whole->source.file->name, .text = {"", 0}};
    struct includes part;
    TRY(kjit_includes_begin(&part, whole->places, &empty, whole->source.root));
    TRY(kjit_includes_add_text(&part, prelude ? prelude : ""));
    struct lexer lexer = kjit_lexer(text);
    const char *end = text.data;
    // It stops early so that the user's own headers, which are the ones that change, stay outside.
    for (const char *cut; part.library_bytes < whole->library_bytes / 10 * 9 && (cut = next_cut(&lexer));
         end = cut) {
        struct bytes lines = {end, (size_t)(cut - end)};
        if (kjit_bytes_have(lines, "\\\n")) break; // The lexer takes a continued line for two.
        TRY(kjit_includes_add_source(&part, lines));
        TRY(kjit_includes_settle(&part));
    }
    if (part.library_bytes < LEAST_BYTES || part.unexplained.count) return KJIT_OK;
    *out = (struct preamble){.size = (size_t)(end - text.data), .inputs = part.seen};
    for (const char *at = text.data; at < end; at++) out->lines += *at == '\n';
    return KJIT_OK;
}

bool kjit_preamble_recurs(const struct preamble *preamble, const char *name, struct arch arch) {
    static _Atomic uint64_t seen[256];
    char target[ARCH_TEXT_SIZE];
    kjit_arch_text(arch, target);
    uint64_t mark = preamble->inputs.low ^ kjit_hash(name, strlen(name)) ^ ~kjit_hash(target, strlen(target));
    return preamble->size && atomic_exchange(&seen[mark % COUNT_OF(seen)], mark) == mark;
}
