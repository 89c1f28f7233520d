// Makes a module's table of symbols from the items of its PTX.
#include "emulator/ptx/module.h"

#include "base/text.h"
#include "emulator/address.h"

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
    symbol->index = module->symbols.count;
    return symbol;
}

static kjit_status add_symbol(struct ptx_module *module, const struct ptx_item *item) {
    static atomic_uint_least64_t routines; // Over all modules, so that one cannot call another's by mistake.
    struct symbol *symbol = symbol_named(module, item->name);
    if (!symbol) return FAIL_NO_MEMORY();
    if (!symbol->defined)
        *symbol = (struct symbol){
            .name = item->name,
            .defined = item->defined,
            .index = symbol->index,
            .address = item->routine ? CODE_WINDOW + 16 * routines++ : 0,
            .routine = item->routine,
            .variable = item->variable,
            .initial = item->initial,
        };
    return KJIT_OK;
}

// `reader` is at the state space of a declaration.
static kjit_status add_inner_variables(struct ptx_module *module, struct ptx_reader *reader) {
    const char *start = reader->token.data;
    struct ptx_items items;
    kjit_ptx_skip_statement(reader);
    TRY(kjit_ptx_read(&module->arena, (struct bytes){start, (size_t)(reader->taken - start)}, &items));
    for (const struct ptx_item *item = items.items; item && item < items.items + items.count; item++) {
        if (!kjit_ptx_is_global(item)) continue;
        struct symbol *symbol = kjit_arena_alloc(&module->arena, 1, sizeof *symbol);
        if (!symbol) return FAIL_NO_MEMORY();
        *symbol = (struct symbol){item->name, true, module->symbols.count + 1, .variable = item->variable,
                                  .initial = item->initial};
        if (!PUSH(&module->arena, &module->symbols, symbol) ||
            !kjit_map_put(&module->arena, &module->inner_variables, (const char *)&symbol->name.data,
                          sizeof symbol->name.data, symbol))
            return FAIL_NO_MEMORY();
    }
    return KJIT_OK;
}

// Whether `space` stands anywhere but in an opcode. It is quicker than reading the tokens.
static bool may_declare(struct bytes body, const char *space) {
    const char *end = body.data + body.size;
    for (const char *at = body.data + 1; (at = memmem(at, (size_t)(end - at), space, strlen(space))); at++)
        if (!kjit_in_word(at[-1])) return true;
    return false;
}

// Such a variable lasts as long as the module, though only its function can name it.
static kjit_status find_inner_variables(struct ptx_module *module, const struct ptx_item *item) {
    struct ptx_reader reader = item->routine->body;
    reader.end = item->text.data + item->text.size;
    const struct bytes body = {reader.token.data, (size_t)(reader.end - reader.token.data)};
    if (!may_declare(body, ".global") && !may_declare(body, ".const")) return KJIT_OK;
    while (reader.kind != PTX_END) {
        if (looks_at(&reader, ".global") || looks_at(&reader, ".const"))
            TRY(add_inner_variables(module, &reader));
        else
            kjit_ptx_advance(&reader);
    }
    return KJIT_OK;
}

static kjit_status add_item(struct ptx_module *module, const struct ptx_item *item) {
    if (item->kind >= PTX_FUNCTION && item->defined) TRY(find_inner_variables(module, item));
    if (item->kind >= PTX_VARIABLE) return add_symbol(module, item);
    if (item->kind == PTX_FILE) {
        struct source_file file = {.number = item->number, .path = kjit_unquote(&module->arena, item->name)};
        if (!file.path || !PUSH(&module->arena, &module->files, file)) return FAIL_NO_MEMORY();
    } else if (item->kind == PTX_ALIAS) {
        struct symbol *symbol = symbol_named(module, item->aliased);
        if (!symbol ||
            !kjit_map_put(&module->arena, &module->names, item->name.data, item->name.size, symbol))
            return FAIL_NO_MEMORY();
    }
    return KJIT_OK;
}

kjit_status kjit_emu_module_parse(struct ptx_module *module, struct bytes text) {
    struct ptx_items items;
    module->text = text.data = kjit_arena_copy(&module->arena, text.data, text.size);
    if (!text.data) return FAIL_NO_MEMORY();
    TRY(kjit_ptx_read(&module->arena, text, &items));
    for (size_t i = 0; i < items.count; i++) TRY(add_item(module, &items.items[i]));
    if (!items.unreadable.data) return KJIT_OK;
    size_t line = 1;
    for (const char *at = text.data; at < items.unreadable.data; at++) line += *at == '\n';
    return FAIL(KJIT_ERROR_UNSUPPORTED, "the emulator cannot read line %zu of the PTX, at \"%.*s\"", line,
                shown(items.unreadable), items.unreadable.data);
}
