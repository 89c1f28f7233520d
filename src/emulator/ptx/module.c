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

static kjit_status add_item(struct ptx_module *module, const struct ptx_item *item) {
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
    text.data = kjit_arena_copy(&module->arena, text.data, text.size);
    if (!text.data) return FAIL_NO_MEMORY();
    TRY(kjit_ptx_read(&module->arena, text, &items));
    for (size_t i = 0; i < items.count; i++) TRY(add_item(module, &items.items[i]));
    if (!items.unreadable.data) return KJIT_OK;
    size_t line = 1;
    for (const char *at = text.data; at < items.unreadable.data; at++) line += *at == '\n';
    return FAIL(KJIT_ERROR_UNSUPPORTED, "the emulator cannot read line %zu of the PTX, at \"%.*s\"", line,
                shown(items.unreadable), items.unreadable.data);
}
