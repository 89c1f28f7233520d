// The tokens of PTX, and the declarations that variables and parameters share.
#include "ptx/reader.h"

#define X(name, bits, kind) {#name, bits, kind},
const struct type_info kjit_ptx_types[TYPE_COUNT] = {{"", 64, 'b'}, PTX_TYPES(X)};
#undef X

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static bool is_name_part(char c) {
    return is_digit(c) || ((c | 32) >= 'a' && (c | 32) <= 'z') || c == '_' || c == '$';
}

static const char *after(const char *at, const char *end, const char *mark) {
    const char *found = memmem(at, (size_t)(end - at), mark, strlen(mark));
    return found ? found + strlen(mark) : end;
}

static const char *skip_blanks(const char *at, const char *end) {
    while (at < end) {
        if ((unsigned char)*at <= ' ')
            at++;
        else if (*at == '/' && end - at > 1 && (at[1] == '/' || at[1] == '*'))
            at = after(at + 2, end, at[1] == '/' ? "\n" : "*/");
        else
            break;
    }
    return at;
}

static const char *skip_name(const char *at, const char *end, bool dots) {
    while (at < end) {
        if (is_name_part(*at) || (dots && *at == '.'))
            at++;
        else if (end - at > 1 && at[0] == ':' && at[1] == ':')
            at += 2;
        else
            break;
    }
    return at;
}

static const char *skip_number(const char *start, const char *end) {
    const char *at = skip_name(start, end, true);
    bool decimal = at - start < 2 || is_digit(start[1]) || start[1] == '.' || (start[1] | 32) == 'e';
    bool exponent = decimal && (at[-1] | 32) == 'e' && at < end && (*at == '-' || *at == '+');
    return exponent ? skip_name(at + 1, end, false) : at;
}

static const char *skip_string(const char *at, const char *end) {
    while (at < end && *at != '"' && *at != '\n') at += *at == '\\' && end - at > 1 ? 2 : 1;
    return at + (at < end);
}

void kjit_ptx_advance(struct ptx_reader *reader) {
    reader->taken = reader->token.data + reader->token.size;
    const char *end = reader->end, *start = skip_blanks(reader->taken, end), *at = start;
    if (start == end) {
        reader->kind = PTX_END;
    } else if (is_digit(*start) || (*start == '.' && end - start > 1 && is_digit(start[1]))) {
        reader->kind = PTX_NUMBER;
        at = skip_number(start, end);
    } else if (*start == '.') {
        reader->kind = PTX_DIRECTIVE;
        at = skip_name(start + 1, end, false);
    } else if (is_name_part(*start) || *start == '%') {
        reader->kind = PTX_NAME;
        at = skip_name(start + 1, end, true);
    } else if (*start == '"') {
        reader->kind = PTX_STRING;
        at = skip_string(start + 1, end);
    } else {
        reader->kind = PTX_SIGN;
        at += (*start == '<' || *start == '>') && end - start > 1 && start[1] == *start ? 2 : 1;
    }
    reader->token = (struct bytes){start, (size_t)(at - start)};
}

struct ptx_reader kjit_ptx_reader(struct bytes text) {
    struct ptx_reader reader = {.token = {text.data, 0}, .end = text.data + text.size};
    kjit_ptx_advance(&reader);
    return reader;
}

bool kjit_ptx_accept(struct ptx_reader *reader, const char *text) {
    if (!looks_at(reader, text)) return false;
    kjit_ptx_advance(reader);
    return true;
}

void kjit_ptx_expect(struct ptx_reader *reader, const char *text) {
    if (!kjit_ptx_accept(reader, text)) reader->failed = true;
}

struct bytes kjit_ptx_read_name(struct ptx_reader *reader) {
    struct bytes name = reader->token;
    if (reader->kind != PTX_NAME) reader->failed = true;
    if (!reader->failed) kjit_ptx_advance(reader);
    return name;
}

static uint8_t read_type(struct ptx_reader *reader) {
    for (unsigned type = 1; type < TYPE_COUNT; type++) {
        if (!bytes_are((struct bytes){reader->token.data + 1, reader->token.size - 1},
                       kjit_ptx_types[type].name))
            continue;
        kjit_ptx_advance(reader);
        return (uint8_t)type;
    }
    reader->failed = true;
    return TYPE_none;
}

static enum space read_space(struct ptx_reader *reader) {
    static const char *const names[SPACE_NONE] = {".reg", ".param", ".local", ".shared", ".global", ".const"};
    enum space space = SPACE_REG;
    while (space < SPACE_NONE && !kjit_ptx_accept(reader, names[space])) space++;
    return space;
}

bool kjit_ptx_read_kind(struct ptx_reader *reader, struct ptx_declaration *out) {
    *out = (struct ptx_declaration){.space = read_space(reader), .lanes = 1};
    if (out->space == SPACE_NONE) return false;
    bool of_pointee = false;
    while (reader->kind == PTX_DIRECTIVE && !reader->failed) {
        if (kjit_ptx_accept(reader, ".align")) {
            uint32_t align = kjit_ptx_read_count(reader);
            if (!of_pointee) out->align = align;
        } else if (kjit_ptx_accept(reader, ".ptr")) {
            of_pointee = true;
            read_space(reader);
        } else if (kjit_ptx_accept(reader, ".attribute")) {
            while (reader->kind != PTX_END && !kjit_ptx_accept(reader, ")")) kjit_ptx_advance(reader);
        } else if (looks_at(reader, ".v2") || looks_at(reader, ".v4")) {
            out->lanes = (uint32_t)(reader->token.data[2] - '0');
            kjit_ptx_advance(reader);
        } else {
            out->type = read_type(reader);
        }
    }
    out->size = (type_bits(out->type) + 7) / 8 * (uint64_t)out->lanes;
    if (!out->align) out->align = (uint32_t)out->size;
    if (out->type == TYPE_none || (out->align & (out->align - 1))) reader->failed = true;
    return true;
}

struct ptx_declaration kjit_ptx_read_declarator(struct ptx_reader *reader, struct ptx_declaration kind) {
    kind.name = kjit_ptx_read_name(reader);
    if (kjit_ptx_accept(reader, "<")) {
        kind.range = kjit_ptx_read_count(reader);
        kjit_ptx_expect(reader, ">");
    }
    size_t count = 0;
    for (; count < MAX_DIMENSIONS && kjit_ptx_accept(reader, "["); count++) {
        kind.unsized |= looks_at(reader, "]");
        kind.extents[count] = looks_at(reader, "]") ? 1 : kjit_ptx_read_constant(reader, TYPE_u64);
        kjit_ptx_expect(reader, "]");
    }
    while (count--) {
        if (__builtin_mul_overflow(kind.size, kind.extents[count], &kind.size) || kind.size >> 48)
            reader->failed = true;
        kind.extents[count] = kind.size;
    }
    return kind;
}

void kjit_ptx_skip_statement(struct ptx_reader *reader) {
    reader->failed = false;
    while (reader->kind != PTX_END && !looks_at(reader, "}") && !kjit_ptx_accept(reader, ";")) {
        if (looks_at(reader, "{"))
            kjit_ptx_skip_block(reader);
        else
            kjit_ptx_advance(reader);
    }
}

void kjit_ptx_skip_block(struct ptx_reader *reader) {
    kjit_ptx_expect(reader, "{");
    for (size_t depth = 1; depth && !reader->failed; kjit_ptx_advance(reader)) {
        depth += looks_at(reader, "{");
        depth -= looks_at(reader, "}");
        reader->failed = reader->kind == PTX_END;
    }
}
