// Reads one top-level statement at a time. A statement that is not understood, such as a directive from a
// later PTX, is skipped, so that the items around it are still found.
#include "ptx/items.h"

static void skip_line(struct ptx_reader *reader) {
    const char *line_end = memchr(reader->token.data, '\n', (size_t)(reader->end - reader->token.data));
    while (reader->kind != PTX_END && (!line_end || reader->token.data < line_end)) kjit_ptx_advance(reader);
}

static kjit_status read_parameters(struct arena *arena, struct ptx_reader *reader, declaration_vector *out) {
    if (!kjit_ptx_accept(reader, "(") || kjit_ptx_accept(reader, ")")) return KJIT_OK;
    do {
        struct ptx_declaration kind;
        if (!kjit_ptx_read_kind(reader, &kind) || kind.space > SPACE_PARAM) reader->failed = true;
        if (!PUSH(arena, out, kjit_ptx_read_declarator(reader, kind))) return FAIL_NO_MEMORY();
    } while (kjit_ptx_accept(reader, ","));
    kjit_ptx_expect(reader, ")");
    return KJIT_OK;
}

static void read_tuning(struct ptx_reader *reader, struct routine *routine) {
    while (reader->kind == PTX_DIRECTIVE && !reader->failed) {
        struct bytes directive = reader->token;
        if (kjit_ptx_accept(reader, ".pragma")) {
            kjit_ptx_skip_statement(reader);
            continue;
        }
        kjit_ptx_advance(reader);
        uint32_t shape[3] = {1, 1, 1};
        for (int i = 0; i < 3 && (i ? kjit_ptx_accept(reader, ",") : reader->kind == PTX_NUMBER); i++)
            shape[i] = kjit_ptx_read_count(reader);
        if (bytes_are(directive, ".reqntid")) memcpy(routine->block, shape, sizeof shape);
        if (bytes_are(directive, ".reqnctapercluster")) memcpy(routine->cluster, shape, sizeof shape);
        if (bytes_are(directive, ".maxntid") || bytes_are(directive, ".reqntid"))
            routine->max_threads = shape[0] * shape[1] * shape[2];
    }
}

static kjit_status read_routine(struct arena *arena, struct ptx_reader *reader, struct ptx_item *item) {
    struct routine *routine = item->routine = kjit_arena_alloc(arena, 1, sizeof *routine);
    if (!routine) return FAIL_NO_MEMORY();
    routine->is_kernel = looks_at(reader, ".entry");
    item->kind = routine->is_kernel ? PTX_KERNEL : PTX_FUNCTION;
    kjit_ptx_advance(reader);
    TRY(read_parameters(arena, reader, &routine->results));
    item->name = kjit_ptx_read_name(reader);
    TRY(read_parameters(arena, reader, &routine->params));
    read_tuning(reader, routine);
    routine->body = *reader;
    item->defined = !kjit_ptx_accept(reader, ";");
    if (item->defined) kjit_ptx_skip_block(reader);
    return KJIT_OK;
}

uint64_t kjit_ptx_skip_initial(struct ptx_reader *reader) {
    uint64_t count = 1;
    for (size_t depth = 0; reader->kind != PTX_END && !looks_at(reader, ";"); kjit_ptx_advance(reader)) {
        if (!depth && looks_at(reader, ",")) break;
        count += looks_at(reader, ",");
        depth += looks_at(reader, "{");
        depth -= looks_at(reader, "}");
    }
    return count;
}

static kjit_status read_variables(struct arena *arena, struct ptx_reader *reader, struct ptx_declaration kind,
                                  struct ptx_item like, struct ptx_items *out) {
    like.kind = PTX_VARIABLE;
    like.defined = like.linkage != PTX_EXTERN;
    do {
        struct ptx_item item = like;
        item.variable = kjit_ptx_read_declarator(reader, kind);
        item.name = item.variable.name;
        if (kjit_ptx_accept(reader, "=")) {
            item.initial = *reader;
            uint64_t size = kjit_ptx_skip_initial(reader) * ((type_bits(kind.type) + 7) / 8);
            if (item.variable.unsized) item.variable.size = size;
        }
        if (reader->failed) break;
        if (!PUSH(arena, out, item)) return FAIL_NO_MEMORY();
    } while (kjit_ptx_accept(reader, ","));
    // What cannot be read, such as a texture reference, stays unknown, and is refused where it is used.
    kjit_ptx_skip_statement(reader);
    return KJIT_OK;
}

static void read_directive(struct ptx_reader *reader, struct ptx_item *item) {
    if (kjit_ptx_accept(reader, ".file")) {
        item->kind = PTX_FILE;
        item->number = kjit_ptx_read_count(reader);
        item->name = reader->token;
        if (reader->kind != PTX_STRING) reader->failed = true;
        // A path with a quote in it comes out unescaped, so trust only the line's end.
        if (!reader->failed) skip_line(reader);
    } else if (kjit_ptx_accept(reader, ".alias")) {
        item->kind = PTX_ALIAS;
        item->name = kjit_ptx_read_name(reader);
        kjit_ptx_expect(reader, ",");
        item->aliased = kjit_ptx_read_name(reader);
        kjit_ptx_expect(reader, ";");
    } else if (kjit_ptx_accept(reader, ".version")) {
        item->kind = PTX_VERSION;
        item->name = reader->token;
        kjit_ptx_advance(reader);
    } else if (kjit_ptx_accept(reader, ".target")) {
        do kjit_ptx_read_name(reader);
        while (kjit_ptx_accept(reader, ","));
    } else if (kjit_ptx_accept(reader, ".address_size")) {
        kjit_ptx_expect(reader, "64");
    } else if (kjit_ptx_accept(reader, ".section")) {
        item->kind = PTX_SECTION;
        item->name = reader->token;
        while (reader->kind != PTX_END && !looks_at(reader, "{")) kjit_ptx_advance(reader);
        kjit_ptx_skip_block(reader);
    } else if (kjit_ptx_accept(reader, ".pragma")) {
        kjit_ptx_skip_statement(reader);
    } else {
        kjit_ptx_expect(reader, ";");
    }
}

static enum ptx_linkage read_linkage(struct ptx_reader *reader) {
    if (kjit_ptx_accept(reader, ".extern")) return PTX_EXTERN;
    if (kjit_ptx_accept(reader, ".visible")) return PTX_VISIBLE;
    return kjit_ptx_accept(reader, ".weak") || kjit_ptx_accept(reader, ".common") ? PTX_WEAK : PTX_PRIVATE;
}

static kjit_status read_statement(struct arena *arena, struct ptx_reader *reader, struct ptx_items *out) {
    struct ptx_item item = {.name.data = reader->token.data, .text.data = reader->token.data};
    struct ptx_declaration kind;
    item.linkage = read_linkage(reader);
    if (kjit_ptx_read_kind(reader, &kind)) return read_variables(arena, reader, kind, item, out);
    if (looks_at(reader, ".entry") || looks_at(reader, ".func"))
        TRY(read_routine(arena, reader, &item));
    else
        read_directive(reader, &item);
    if (reader->failed) {
        if (!out->unreadable.data) out->unreadable = reader->token;
        item.kind = PTX_OTHER;
        reader->failed = false;
        if (looks_at(reader, "{"))
            kjit_ptx_skip_block(reader);
        else
            skip_line(reader);
    }
    return PUSH(arena, out, item) ? KJIT_OK : FAIL_NO_MEMORY();
}

kjit_status kjit_ptx_read(struct arena *arena, struct bytes ptx, struct ptx_items *out) {
    *out = (struct ptx_items){0};
    if (!ptx.size) return KJIT_OK;
    for (struct ptx_reader reader = kjit_ptx_reader(ptx); reader.kind != PTX_END;) {
        size_t first = out->count;
        TRY(read_statement(arena, &reader, out));
        if (out->count > first)
            out->items[first].text.size = (size_t)(reader.taken - out->items[first].text.data);
    }
    return KJIT_OK;
}

struct bytes kjit_ptx_initial_address(const struct ptx_item *variable) {
    struct ptx_reader reader = variable->initial;
    for (size_t depth = 0; reader.kind != PTX_END && !looks_at(&reader, ";"); kjit_ptx_advance(&reader)) {
        if (reader.kind == PTX_NAME && !looks_at(&reader, "generic")) return reader.token;
        if (!depth && looks_at(&reader, ",")) break;
        depth += looks_at(&reader, "{");
        depth -= looks_at(&reader, "}");
    }
    return (struct bytes){"", 0};
}

struct bytes kjit_ptx_plain_name(struct bytes symbol) {
    if (symbol.size < 3 || memcmp(symbol.data, "_ZZ", 3) != 0) return symbol;
    // A function's own variable is "_ZZ", the function, 'E', and the name after its length.
    for (size_t at = symbol.size - 1; at > 2; at--) {
        if (symbol.data[at - 1] != 'E' || symbol.data[at] < '1' || symbol.data[at] > '9') continue;
        char *name;
        size_t size = strtoul(symbol.data + at, &name, 10), room = symbol.size - (size_t)(name - symbol.data);
        if (size == room || (size < room && name[size] == '_')) return (struct bytes){name, size};
    }
    return symbol;
}
