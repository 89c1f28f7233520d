// A statement ends at a semicolon, a label's colon or a brace of its own. A .loc ends with its line.
#include "ptx/cursor.h"

static void skip_to_next_line(struct ptx_reader *reader) {
    const char *end = memchr(reader->token.data, '\n', (size_t)(reader->end - reader->token.data));
    while (reader->kind != PTX_END && (!end || reader->token.data < end)) kjit_ptx_advance(reader);
}

// The text's first token may be a directive that is no declaration, but nothing is asked of that.
void kjit_ptx_step(struct cursor *cursor) {
    struct ptx_reader *reader = &cursor->reader;
    bool ends =
        looks_at(reader, ";") ||
        (!cursor->start && !cursor->in_declaration && (looks_at(reader, "{") || looks_at(reader, "}"))) ||
        looks_at(reader, ":");
    bool in_predicate = cursor->start && !cursor->opcode.size && reader->kind == PTX_SIGN;
    if (ends) *cursor = (struct cursor){.reader = *reader};
    kjit_ptx_advance(reader);
    while (looks_at(reader, ".loc")) skip_to_next_line(reader);
    if (cursor->in_declaration || cursor->opcode.size) return;
    cursor->in_declaration = !cursor->start && reader->kind == PTX_DIRECTIVE;
    if (!cursor->start && (reader->kind == PTX_NAME || looks_at(reader, "@")))
        cursor->start = reader->token.data;
    if (reader->kind == PTX_NAME && !in_predicate) cursor->opcode = reader->token;
}

struct cursor kjit_ptx_body(const struct ptx_item *item) {
    struct cursor cursor = {.reader = item->kind == PTX_VARIABLE ? item->initial : item->routine->body};
    if (cursor.reader.kind != PTX_END) cursor.reader.end = item->text.data + item->text.size;
    cursor.in_declaration = item->kind == PTX_VARIABLE;
    return cursor;
}
