// The top level of a PTX text.
#include "device/emulator/ptx/module.h"

#include "device/emulator/address.h"

#include <stdatomic.h>

// Finds or adds a symbol. NULL when memory runs out.
static struct symbol *symbol_named(struct ptx_module *module, struct bytes name) {
    struct symbol *symbol = find_symbol(module, name);
    if (symbol) return symbol;
    symbol = kjit_arena_alloc(&module->arena, 1, sizeof *symbol);
    if (!symbol || !kjit_map_put(&module->arena, &module->names, name.data, name.size, symbol) ||
        !PUSH(&module->arena, &module->symbols, symbol))
        return NULL;
    symbol->name = name;
    return symbol;
}

static kjit_status read_parameters(struct ptx_module *module, struct reader *reader,
                                   declaration_vector *out) {
    if (!kjit_emu_accept(reader, "(") || kjit_emu_accept(reader, ")")) return KJIT_OK;
    do {
        struct declaration kind;
        if (!kjit_emu_read_kind(reader, &kind) || kind.space > SPACE_PARAM) reader->failed = true;
        if (!PUSH(&module->arena, out, kjit_emu_read_declarator(reader, kind))) return FAIL_NO_MEMORY();
    } while (kjit_emu_accept(reader, ","));
    kjit_emu_expect(reader, ")");
    return KJIT_OK;
}

static void read_tuning(struct reader *reader, struct routine *routine) {
    while (reader->kind == TOKEN_DIRECTIVE && !reader->failed) {
        struct bytes directive = reader->token;
        if (kjit_emu_accept(reader, ".pragma")) {
            kjit_emu_skip_statement(reader);
            continue;
        }
        kjit_emu_advance(reader);
        uint32_t shape[3] = {1, 1, 1};
        for (int i = 0; i < 3 && (i ? kjit_emu_accept(reader, ",") : reader->kind == TOKEN_NUMBER); i++)
            shape[i] = kjit_emu_read_count(reader);
        if (bytes_are(directive, ".reqntid")) memcpy(routine->block, shape, sizeof shape);
        if (bytes_are(directive, ".reqnctapercluster")) memcpy(routine->cluster, shape, sizeof shape);
        if (bytes_are(directive, ".maxntid") || bytes_are(directive, ".reqntid"))
            routine->max_threads = shape[0] * shape[1] * shape[2];
    }
}

static kjit_status read_routine(struct ptx_module *module, struct reader *reader, bool is_kernel) {
    static atomic_uint_least64_t count; // Over all modules, so that one cannot call another's by mistake.
    struct routine *routine = kjit_arena_alloc(&module->arena, 1, sizeof *routine);
    if (!routine) return FAIL_NO_MEMORY();
    routine->is_kernel = is_kernel;
    TRY(read_parameters(module, reader, &routine->results));
    struct symbol *symbol = symbol_named(module, kjit_emu_read_name(reader));
    if (!symbol) return FAIL_NO_MEMORY();
    TRY(read_parameters(module, reader, &routine->params));
    read_tuning(reader, routine);
    routine->body = *reader;
    bool defined = !kjit_emu_accept(reader, ";");
    if (defined) kjit_emu_skip_block(reader);
    if (symbol->defined) return KJIT_OK;
    symbol->defined = defined;
    symbol->routine = routine;
    symbol->address = CODE_WINDOW + 16 * count++;
    return KJIT_OK;
}

// Goes past an initial value, and counts the numbers in it.
static uint64_t skip_initial(struct reader *reader) {
    uint64_t count = 1;
    for (size_t depth = 0; reader->kind != TOKEN_END && !looks_at(reader, ";"); kjit_emu_advance(reader)) {
        if (!depth && looks_at(reader, ",")) break;
        count += looks_at(reader, ",");
        depth += looks_at(reader, "{");
        depth -= looks_at(reader, "}");
    }
    return count;
}

static kjit_status read_variables(struct ptx_module *module, struct reader *reader, struct declaration kind,
                                  bool is_extern) {
    do {
        struct declaration variable = kjit_emu_read_declarator(reader, kind);
        struct reader initial = {0};
        if (kjit_emu_accept(reader, "=")) {
            initial = *reader;
            uint64_t size = skip_initial(reader) * ((type_bits(kind.type) + 7) / 8);
            if (variable.unsized) variable.size = size;
        }
        if (reader->failed) break;
        struct symbol *symbol = symbol_named(module, variable.name);
        if (!symbol) return FAIL_NO_MEMORY();
        if (!symbol->defined)
            *symbol = (struct symbol){variable.name, .defined = !is_extern, .variable = variable,
                                      .initial = initial};
    } while (kjit_emu_accept(reader, ","));
    // What cannot be read, such as a texture, stays unknown, and is refused where it is used.
    kjit_emu_skip_statement(reader);
    return KJIT_OK;
}

// The compiler writes a byte that is not plain ASCII as an octal escape.
static const char *unquote(struct arena *arena, struct bytes string) {
    char *text = kjit_arena_copy(arena, string.data + 1, string.size > 1 ? string.size - 2 : 0), *to = text;
    if (!text) return NULL;
    for (const char *from = text; *from; from++) {
        bool escaped = *from == '\\' && from[1];
        from += escaped;
        if (escaped && strspn(from, "01234567") >= 3) {
            *to++ = (char)((from[0] & 7) << 6 | (from[1] & 7) << 3 | (from[2] & 7));
            from += 2;
        } else {
            *to++ = *from;
        }
    }
    *to = '\0';
    return text;
}

static kjit_status read_file(struct ptx_module *module, struct reader *reader) {
    struct source_file file = {.number = kjit_emu_read_count(reader)};
    if (reader->kind != TOKEN_STRING) reader->failed = true;
    if (reader->failed) return KJIT_OK;
    file.path = unquote(&module->arena, reader->token);
    if (!file.path || !PUSH(&module->arena, &module->files, file)) return FAIL_NO_MEMORY();
    // A path with a quote in it comes out unescaped, so trust only the line's end.
    const char *line_end = memchr(reader->token.data, '\n', (size_t)(reader->end - reader->token.data));
    while (reader->kind != TOKEN_END && (!line_end || reader->token.data < line_end))
        kjit_emu_advance(reader);
    return KJIT_OK;
}

static kjit_status read_alias(struct ptx_module *module, struct reader *reader) {
    struct bytes alias = kjit_emu_read_name(reader);
    kjit_emu_expect(reader, ",");
    struct symbol *symbol = symbol_named(module, kjit_emu_read_name(reader));
    kjit_emu_expect(reader, ";");
    if (!symbol || !kjit_map_put(&module->arena, &module->names, alias.data, alias.size, symbol))
        return FAIL_NO_MEMORY();
    return KJIT_OK;
}

static kjit_status read_statement(struct ptx_module *module, struct reader *reader) {
    bool is_extern = kjit_emu_accept(reader, ".extern");
    struct declaration kind;
    if (kjit_emu_accept(reader, ".entry")) return read_routine(module, reader, true);
    if (kjit_emu_accept(reader, ".func")) return read_routine(module, reader, false);
    if (kjit_emu_read_kind(reader, &kind)) return read_variables(module, reader, kind, is_extern);
    if (kjit_emu_accept(reader, ".file")) return read_file(module, reader);
    if (kjit_emu_accept(reader, ".alias")) return read_alias(module, reader);
    if (kjit_emu_accept(reader, ".version")) {
        kjit_emu_advance(reader);
    } else if (kjit_emu_accept(reader, ".target")) {
        do kjit_emu_read_name(reader);
        while (kjit_emu_accept(reader, ","));
    } else if (kjit_emu_accept(reader, ".address_size")) {
        kjit_emu_expect(reader, "64");
    } else if (kjit_emu_accept(reader, ".section")) {
        while (reader->kind != TOKEN_END && !looks_at(reader, "{")) kjit_emu_advance(reader);
        kjit_emu_skip_block(reader);
    } else if (kjit_emu_accept(reader, ".pragma")) {
        kjit_emu_skip_statement(reader);
    } else if (!kjit_emu_accept(reader, ".visible") && !kjit_emu_accept(reader, ".weak") &&
               !kjit_emu_accept(reader, ".common") && !kjit_emu_accept(reader, ";")) {
        reader->failed = true;
    }
    return KJIT_OK;
}

kjit_status kjit_emu_module_parse(struct ptx_module *module, struct bytes text) {
    text.data = kjit_arena_copy(&module->arena, text.data, text.size);
    if (!text.data) return FAIL_NO_MEMORY();
    struct reader reader = kjit_emu_read(text);
    while (reader.kind != TOKEN_END && !reader.failed) TRY(read_statement(module, &reader));
    if (!reader.failed) return KJIT_OK;
    size_t line = 1;
    for (const char *at = text.data; at < reader.token.data; at++) line += *at == '\n';
    return FAIL(KJIT_ERROR_UNSUPPORTED, "the emulator cannot read line %zu of the PTX, at \"%.*s\"", line,
                shown(reader.token), reader.token.data);
}
