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

unsigned kjit_ptx_opcode_type(struct bytes opcode) {
    const char *dot = memrchr(opcode.data, '.', opcode.size);
    for (unsigned type = 1; dot && type < TYPE_COUNT; type++)
        if (bytes_are((struct bytes){dot + 1, (size_t)(opcode.data + opcode.size - dot - 1)},
                      kjit_ptx_types[type].name))
            return type;
    return TYPE_none;
}

bool kjit_ptx_read_param_load(const struct cursor *cursor, const declaration_vector *params,
                              struct param_load *out) {
    struct ptx_reader reader = cursor->reader;
    if (!at_opcode(cursor) || cursor->start != cursor->opcode.data ||
        !kjit_is_among(cursor->opcode, "ld.param.*"))
        return false;
    *out = (struct param_load){.type = kjit_ptx_opcode_type(reader.token)};
    kjit_ptx_advance(&reader);
    bool is_vector = kjit_ptx_accept(&reader, "{");
    do out->registers[out->lanes++] = kjit_ptx_read_name(&reader);
    while (is_vector && out->lanes < MOST_LOAD_LANES && kjit_ptx_accept(&reader, ","));
    if (is_vector) kjit_ptx_expect(&reader, "}");
    kjit_ptx_expect(&reader, ",");
    kjit_ptx_expect(&reader, "[");
    struct bytes name = kjit_ptx_read_name(&reader);
    if (kjit_ptx_accept(&reader, "+")) out->offset = kjit_ptx_read_count(&reader);
    kjit_ptx_expect(&reader, "]");
    kjit_ptx_expect(&reader, ";");
    out->end = reader.taken;
    if (reader.failed || !out->type || type_bits(out->type) < 8 || type_bits(out->type) > 64) return false;
    for (; out->param < params->count; out->param++) {
        struct bytes declared = params->items[out->param].name;
        if (declared.size == name.size && memcmp(declared.data, name.data, name.size) == 0) return true;
    }
    return false;
}
