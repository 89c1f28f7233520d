// Reads a routine's body into statements, and then binds each name to its declaration. Registers and labels
// of inner blocks, which come from inline assembly, get names of their own so that the braces can go.
#include "bounds/ptx/code.h"

enum { DEEPEST_SCOPE = 200 };

struct parser {
    struct code *code;
    struct ptx_reader reader;
    struct scope *scope;
    struct place place;
    unsigned names;
};

struct position {
    uint32_t file, line, column;
};

_Noreturn static void refuse(struct parser *parser) {
    struct bytes token = parser->reader.token, name = parser->code->item->name;
    kjit_bounds_stop(parser->code->rewriting,
                     FAIL(KJIT_ERROR_UNSUPPORTED, "the PTX of %.*s cannot be read at \"%.*s\"", shown(name),
                          name.data, shown(token), token.data));
}

static void put(struct code *code, struct map *map, struct bytes key, void *value) {
    NEED(code->rewriting, kjit_map_put(&code->rewriting->routine_scratch, map, key.data, key.size, value));
}

static struct symbol *declare(struct parser *parser, struct scope *scope, enum symbol_kind kind,
                              struct ptx_declaration declaration) {
    struct code *code = parser->code;
    struct symbol *symbol = kjit_bounds_make(code, sizeof *symbol);
    *symbol = (struct symbol){kind,
                              kjit_bounds_text(code, "%.*s", BYTES_ARGS(declaration.name)),
                              declaration,
                              scope,
                              code->statements.count,
                              .param = -1};
    if (kind == SYMBOL_REGISTER && declaration.lanes == 1) symbol->bits = type_bits(declaration.type);
    if (kind == SYMBOL_REGISTER && scope->outer && !declaration.range) {
        symbol->name = kjit_bounds_text(code, "%%kjit_inner%u", parser->names++);
        KEEP(code, &code->renamed, symbol);
    }
    put(code, declaration.range ? &scope->ranges : &scope->names, declaration.name, symbol);
    return symbol;
}

static struct symbol *declare_data(struct parser *parser, struct ptx_declaration declaration) {
    return declare(parser, parser->scope, declaration.space == SPACE_REG ? SYMBOL_REGISTER : SYMBOL_VARIABLE,
                   declaration);
}

// "%r<5>" declares "%r3", which gets its symbol when it is first used.
static struct symbol *find_in_range(struct parser *parser, struct scope *scope, struct bytes name) {
    uint64_t number = 0, scale = 1;
    for (size_t size = name.size; size > 1 && scale <= UINT32_MAX; scale *= 10) {
        char digit = name.data[--size];
        if (digit < '0' || digit > '9') break;
        number += (uint64_t)(digit - '0') * scale;
        const struct symbol *range = kjit_map_get(&scope->ranges, name.data, size);
        if (!range || number >= range->declaration.range) continue;
        struct ptx_declaration declaration = range->declaration;
        declaration.name = name;
        declaration.range = 0;
        struct symbol *symbol = declare(parser, scope, range->kind, declaration);
        symbol->declared_at = range->declared_at;
        return symbol;
    }
    return NULL;
}

// Each routine has its own copy of a symbol of the module's, since the analysis writes to it.
static struct symbol *find(struct parser *parser, struct scope *scope, struct bytes name, size_t at) {
    for (;; scope = scope->outer) {
        struct symbol *symbol = kjit_map_get(&scope->names, name.data, name.size);
        if (!symbol) symbol = find_in_range(parser, scope, name);
        if (symbol && (symbol->kind == SYMBOL_LABEL || symbol->declared_at <= at)) return symbol;
        if (!scope->outer) break;
    }
    const struct ptx_item *item = kjit_map_get(&parser->code->rewriting->globals, name.data, name.size);
    if (!item) return NULL;
    struct ptx_declaration declaration = item->variable;
    declaration.name = name;
    declaration.range = 0;
    struct symbol *symbol =
        declare(parser, scope, item->kind == PTX_VARIABLE ? SYMBOL_VARIABLE : SYMBOL_ROUTINE, declaration);
    symbol->scope = NULL;
    symbol->declared_at = 0;
    symbol->is_extern = item->linkage == PTX_EXTERN;
    return symbol;
}

static struct place *read_position(struct parser *parser) {
    struct code *code = parser->code;
    struct {
        struct position position;
        struct place place;
    } *entry = kjit_bounds_make(code, sizeof *entry);
    entry->position.file = kjit_ptx_read_count(&parser->reader);
    entry->position.line = kjit_ptx_read_count(&parser->reader);
    entry->position.column = kjit_ptx_read_count(&parser->reader);
    struct bytes key = {(const char *)&entry->position, sizeof entry->position};
    struct place *known = kjit_map_get(&code->places, key.data, key.size);
    if (known) return known;
    const struct place *file = kjit_map_get(&code->rewriting->files, key.data, sizeof entry->position.file);
    if (file) entry->place = *file;
    entry->place.line = entry->position.line;
    put(code, &code->places, key, &entry->place);
    return &entry->place;
}

// Code from the toolkit's headers counts as the line that it was inlined at.
static void read_place(struct parser *parser) {
    struct ptx_reader *reader = &parser->reader;
    struct ptx_reader number = *reader;
    uint32_t file_number = kjit_ptx_read_count(&number);
    const struct place *file =
        kjit_map_get(&parser->code->rewriting->files, (const char *)&file_number, sizeof file_number);
    struct place *place = read_position(parser);
    while (kjit_ptx_accept(reader, ",")) {
        if (kjit_ptx_accept(reader, "inlined_at")) {
            const struct place *caller = read_position(parser);
            if (!file || !file->is_users) *place = *caller;
            continue;
        }
        kjit_ptx_expect(reader, "function_name");
        kjit_ptx_advance(reader);
        if (kjit_ptx_accept(reader, "+")) kjit_ptx_read_count(reader);
    }
    if (place->line) parser->place = *place;
}

// Takes "NAME", "NAME+NUMBER" and "NUMBER", alone or in brackets.
static void find_shape(struct operand *operand) {
    struct ptx_reader reader = kjit_ptx_reader(operand->text);
    if (looks_at(&reader, "{") ||
        (looks_at(&reader, "(") && (operand->use_count || operand->text.size == 2))) {
        operand->shape = OPERAND_LIST;
        return;
    }
    bool is_address = kjit_ptx_accept(&reader, "["), is_named = reader.kind == PTX_NAME;
    if (is_named) kjit_ptx_advance(&reader);
    if (!is_named || kjit_ptx_accept(&reader, "+") || looks_at(&reader, "-"))
        operand->value = (int64_t)kjit_ptx_read_constant(&reader, TYPE_s64);
    if (is_address) kjit_ptx_expect(&reader, "]");
    if (reader.failed || reader.kind != PTX_END || operand->use_count != is_named) return;
    operand->shape = is_address ? OPERAND_ADDRESS : is_named ? OPERAND_NAME : OPERAND_NUMBER;
}

static void read_operand(struct parser *parser, struct statement *statement) {
    struct ptx_reader *reader = &parser->reader;
    struct operand operand = {.text.data = reader->token.data};
    for (size_t depth = 0; depth || !(looks_at(reader, ",") || looks_at(reader, ";"));
         kjit_ptx_advance(reader)) {
        const char *sign = reader->kind == PTX_SIGN ? reader->token.data : " ";
        bool closes = *sign == ')' || *sign == ']' || *sign == '}';
        if (reader->kind == PTX_END || (closes && !depth)) refuse(parser);
        depth += *sign == '(' || *sign == '[' || *sign == '{';
        depth -= closes;
        if (reader->kind != PTX_NAME) continue;
        KEEP(parser->code, &statement->uses, (struct use){.text = kjit_ptx_symbol_of(reader->token)});
        operand.use_count++;
    }
    if (reader->token.data == operand.text.data) refuse(parser);
    operand.text.size = (size_t)(reader->taken - operand.text.data);
    find_shape(&operand);
    KEEP(parser->code, &statement->operands, operand);
}

static void read_instruction(struct parser *parser, struct statement *statement) {
    struct ptx_reader *reader = &parser->reader;
    if (kjit_ptx_accept(reader, "@")) {
        statement->is_negated = kjit_ptx_accept(reader, "!");
        statement->predicate.text = kjit_ptx_read_name(reader);
    }
    struct bytes opcode = kjit_ptx_read_name(reader);
    if (reader->failed) refuse(parser);
    statement->text.data = opcode.data;
    statement->head = kjit_bounds_text(parser->code, "%.*s", BYTES_ARGS(kjit_ptx_symbol_of(opcode)));
    statement->opcode = kjit_bounds_text(parser->code, "%.*s", BYTES_ARGS(opcode));
    // Inline assembly may have spaces between the modifiers.
    for (int i = 0; i < 16 && reader->kind == PTX_DIRECTIVE; i++, kjit_ptx_advance(reader))
        statement->opcode =
            kjit_bounds_text(parser->code, "%s%.*s", statement->opcode, BYTES_ARGS(reader->token));
    if (!looks_at(reader, ";")) do
            read_operand(parser, statement);
        while (kjit_ptx_accept(reader, ","));
    statement->text.size = (size_t)(reader->taken - statement->text.data);
    kjit_ptx_expect(reader, ";");
    struct use *uses = statement->uses.items;
    for (size_t i = 0; uses && i < statement->operands.count; i++) {
        statement->operands.items[i].uses = uses;
        uses += statement->operands.items[i].use_count;
    }
}

static void read_declaration(struct parser *parser, struct ptx_declaration kind,
                             struct statement *statement) {
    struct ptx_reader *reader = &parser->reader;
    do {
        struct ptx_declaration declaration = kjit_ptx_read_declarator(reader, kind);
        if (!reader->failed) declare_data(parser, declaration);
    } while (kjit_ptx_accept(reader, ","));
    if (reader->failed) refuse(parser);
    kjit_ptx_skip_statement(reader);
    statement->kind = DECLARATION;
    if (kind.space != SPACE_REG) parser->scope->is_kept = true;
    if (kind.space == SPACE_REG && parser->scope->outer) statement->text.data = reader->taken;
}

static void read_label(struct parser *parser, struct statement *statement) {
    struct ptx_reader *reader = &parser->reader;
    statement->kind = LABEL;
    statement->label =
        declare(parser, parser->scope, SYMBOL_LABEL, (struct ptx_declaration){.name = reader->token});
    kjit_ptx_advance(reader);
    kjit_ptx_advance(reader);
    if (looks_at(reader, ".callprototype"))
        statement->kind = PROTOTYPE;
    else if (looks_at(reader, ".branchtargets") || looks_at(reader, ".calltargets"))
        statement->kind = DECLARATION;
    else
        return;
    parser->scope->is_kept = true;
    kjit_ptx_skip_statement(reader);
}

static void read_statement(struct parser *parser, struct statement *statement) {
    struct ptx_reader *reader = &parser->reader, next = *reader;
    struct ptx_declaration kind;
    kjit_ptx_advance(&next);
    if (kjit_ptx_accept(reader, "{")) {
        statement->kind = OPEN;
        statement->scope = kjit_bounds_make(parser->code, sizeof *statement->scope);
        statement->scope->outer = parser->scope;
        parser->scope = statement->scope;
    } else if (kjit_ptx_accept(reader, "}")) {
        statement->kind = CLOSE;
        parser->scope = parser->scope->outer;
    } else if (kjit_ptx_accept(reader, ".loc")) {
        statement->kind = DIRECTIVE;
        read_place(parser);
    } else if (looks_at(reader, ".pragma") || looks_at(reader, ";")) {
        statement->kind = DIRECTIVE;
        kjit_ptx_skip_statement(reader);
    } else if (kjit_ptx_read_kind(reader, &kind)) {
        read_declaration(parser, kind, statement);
    } else if (reader->kind == PTX_NAME && looks_at(&next, ":")) {
        read_label(parser, statement);
    } else {
        read_instruction(parser, statement);
    }
    if (reader->failed) refuse(parser);
    if (statement->kind != INSTRUCTION) statement->text.size = (size_t)(reader->taken - statement->text.data);
}

static void link_statement(struct code *code, struct reader_list **list, struct statement *statement) {
    struct reader_list *link = kjit_bounds_make(code, sizeof *link);
    *link = (struct reader_list){statement, *list};
    *list = link;
}

static bool writes_first_operand(const struct statement *statement) {
    if (!statement->operands.count) return false;
    const struct operand *first = statement->operands.items;
    if (is_op(statement, "call")) return first->shape == OPERAND_LIST;
    if (is_op(statement, "bar barrier")) return kjit_bounds_has(statement, "red");
    if (is_op(statement, "st")) return kjit_bounds_has(statement, "param param::func");
    return *first->text.data != '[' && !is_op(statement, "bra brx nanosleep stackrestore");
}

// A store to a call's parameter counts as a write of it.
static void bind(struct parser *parser, struct statement *statement, size_t at) {
    struct use *predicate = &statement->predicate;
    if (predicate->text.size) {
        if (!(predicate->symbol = find(parser, statement->scope, predicate->text, at))) refuse(parser);
        predicate->writer = predicate->symbol->writer;
    }
    size_t written = writes_first_operand(statement) ? statement->operands.items[0].use_count : 0;
    for (size_t i = statement->uses.count; i--;) {
        struct use *use = &statement->uses.items[i];
        struct symbol *symbol = use->symbol = find(parser, statement->scope, use->text, at);
        if (!symbol) continue;
        use->writer = symbol->writer;
        use->is_written = i < written && (symbol->kind == SYMBOL_VARIABLE || !is_op(statement, "st"));
        link_statement(parser->code, use->is_written ? &symbol->writers : &symbol->readers, statement);
        if (!use->is_written) continue;
        symbol->writer = statement;
        symbol->writes++;
    }
}

void kjit_bounds_parse(struct code *code) {
    const struct routine *routine = code->item->routine;
    struct parser parser = {code, routine->body, .scope = kjit_bounds_make(code, sizeof(struct scope))};
    for (size_t i = 0; i < routine->params.count; i++)
        declare_data(&parser, routine->params.items[i])->param = (int)i;
    for (size_t i = 0; i < routine->results.count; i++)
        declare_data(&parser, routine->results.items[i])->is_result = true;
    kjit_ptx_expect(&parser.reader, "{");
    for (size_t depth = 0; depth || !looks_at(&parser.reader, "}");) {
        struct statement statement = {.text.data = parser.reader.token.data, .scope = parser.scope};
        read_statement(&parser, &statement);
        statement.place = parser.place;
        depth += statement.kind == OPEN;
        depth -= statement.kind == CLOSE;
        if (depth > DEEPEST_SCOPE) refuse(&parser);
        KEEP(code, &code->statements, statement);
    }
    for (size_t i = 0; i < code->statements.count; i++) {
        struct statement *statement = &code->statements.items[i];
        if (statement->kind == INSTRUCTION) bind(&parser, statement, i);
        if (statement->kind == LABEL && statement->scope->outer && !statement->scope->is_kept)
            statement->label->name = kjit_bounds_text(code, "$kjit_inner%u", parser.names++);
    }
}
