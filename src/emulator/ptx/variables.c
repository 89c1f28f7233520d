// A module's global and constant variables: their memory and initial values.
#include "emulator/memory.h"
#include "emulator/ptx/module.h"

static bool is_placed(const struct symbol *symbol) {
    return symbol->defined && !symbol->routine &&
           (symbol->variable.space == SPACE_GLOBAL || symbol->variable.space == SPACE_CONST);
}

static enum region_kind kind_of(const struct symbol *symbol) {
    return symbol->variable.space == SPACE_CONST ? REGION_CONSTANT : REGION_GLOBAL;
}

// Reads "name" or "generic(name)", with an offset.
static uint64_t read_address(const struct ptx_module *module, struct ptx_reader *reader) {
    struct bytes name = kjit_ptx_read_name(reader);
    if (bytes_are(name, "generic") && kjit_ptx_accept(reader, "(")) {
        name = kjit_ptx_read_name(reader);
        kjit_ptx_expect(reader, ")");
    }
    const struct symbol *symbol = find_symbol(module, name);
    if (!symbol || !symbol->address) {
        reader->failed = true;
        return 0;
    }
    bool offset = looks_at(reader, "+") || looks_at(reader, "-");
    return symbol->address + (offset ? kjit_ptx_read_constant(reader, TYPE_u64) : 0);
}

static uint64_t read_element(const struct ptx_module *module, struct ptx_reader *reader, unsigned type) {
    if (reader->kind == PTX_NAME) return read_address(module, reader);
    uint64_t value = kjit_ptx_read_constant(reader, type);
    if (!value || !kjit_ptx_accept(reader, "(")) return value;
    // A pointer in a packed struct comes a byte at a time: "0xFF00(generic(name))".
    uint64_t whole =
        reader->kind == PTX_NAME ? read_address(module, reader) : kjit_ptx_read_constant(reader, TYPE_u64);
    kjit_ptx_expect(reader, ")");
    return (whole & value) >> __builtin_ctzll(value);
}

static kjit_status initialize(const struct ptx_module *module, const struct symbol *symbol) {
    struct ptx_reader reader = symbol->initial;
    struct region *region = kjit_emu_hold(symbol->address);
    size_t size = (type_bits(symbol->variable.type) + 7) / 8, offset = 0, depth = 0;
    do {
        while (kjit_ptx_accept(&reader, "{")) depth++;
        if (!looks_at(&reader, "}")) {
            uint64_t value[2] = {read_element(module, &reader, symbol->variable.type)};
            if (offset + size > region->size) reader.failed = true;
            if (!reader.failed) memcpy(region->data + offset, value, size);
            offset += size;
        }
        for (; depth && kjit_ptx_accept(&reader, "}"); depth--) {
            // A row that is left short ends in zeros.
            uint64_t row = depth <= MAX_DIMENSIONS ? symbol->variable.extents[depth - 1] : 0;
            if (depth > 1 && row) offset = (offset + row - 1) / row * row;
        }
    } while (depth && kjit_ptx_accept(&reader, ","));
    kjit_emu_drop(region);
    if (!reader.failed && !depth) return KJIT_OK;
    return FAIL(KJIT_ERROR_UNSUPPORTED, "the emulator cannot read the initial value of %.*s, at \"%.*s\"",
                shown(symbol->name), symbol->name.data, shown(reader.token), reader.token.data);
}

kjit_status kjit_emu_module_place(struct ptx_module *module, const void *owner) {
    for (size_t i = 0; i < module->symbols.count; i++) {
        struct symbol *symbol = module->symbols.items[i];
        if (!is_placed(symbol)) continue;
        TRY(kjit_emu_allocate(owner, kind_of(symbol), symbol->variable.size, symbol->name, &symbol->address));
        if (symbol->variable.space == SPACE_CONST) module->constant_bytes += symbol->variable.size;
    }
    for (size_t i = 0; i < module->symbols.count; i++) {
        const struct symbol *symbol = module->symbols.items[i];
        if (is_placed(symbol) && symbol->initial.end) TRY(initialize(module, symbol));
    }
    return KJIT_OK;
}

void kjit_emu_module_unplace(struct ptx_module *module) {
    for (size_t i = 0; i < module->symbols.count; i++) {
        const struct symbol *symbol = module->symbols.items[i];
        if (is_placed(symbol) && symbol->address) kjit_emu_free(kind_of(symbol), symbol->address);
    }
}
