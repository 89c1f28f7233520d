#include "compile/nvrtc/pch.h"

// Less than this compiles about as fast as a precompiled header loads.
enum { LEAST_BYTES = 1 << 20 };

// The end of the next directive that is outside any #if, or NULL where code comes first.
static const char *next_cut(struct source_reader *reader) {
    do
        if (kjit_source_next(reader).kind != TOKEN_DIRECTIVE ||
            kjit_token_next(&reader->lexer).kind != TOKEN_NEWLINE)
            return NULL;
    while (reader->conditions.depth);
    return reader->lexer.at;
}

kjit_status kjit_preamble_find(const struct includes *whole, const char *prelude, struct preamble *out) {
    *out = (struct preamble){0};
    if (whole->library_bytes < LEAST_BYTES || whole->unexplained.count) return KJIT_OK;
    struct bytes text = whole->source.file->text;
    struct file empty = {.name = whole->source.file->name, .text = {"", 0}};
    struct includes part;
    TRY(kjit_includes_find(&part, whole->table, whole->rules, &empty, whole->source.root));
    TRY(kjit_includes_add_text(&part, prelude));
    struct source_reader reader = kjit_source_reader(text);
    const char *end = text.data;
    // It stops early so that the user's own headers, which are the ones that change, stay outside.
    for (const char *cut; part.library_bytes < whole->library_bytes / 10 * 9 && (cut = next_cut(&reader));
         end = cut) {
        struct bytes lines = {end, (size_t)(cut - end)};
        if (kjit_bytes_have(lines, "\\\n")) break; // The lexer takes a continued line for two.
        TRY(kjit_includes_add_source(&part, lines));
    }
    if (part.library_bytes < LEAST_BYTES) return KJIT_OK;
    *out = (struct preamble){.size = (size_t)(end - text.data), .inputs = part.seen};
    for (const char *at = text.data; at < end; at++) out->lines += *at == '\n';
    return KJIT_OK;
}
