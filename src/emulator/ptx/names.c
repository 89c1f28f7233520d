// What the names in a function's body stand for, and where each variable and constant lies.
#include "emulator/address.h"
#include "emulator/ptx/decoder.h"

enum { MAX_REGISTERS = 1 << 22, MAX_VECTOR_BYTES = 32 };

void kjit_emu_open_scope(struct decoder *decoder) {
    struct scope *scope = make(decoder, &decoder->scratch, 1, sizeof *scope);
    scope->outer = decoder->body.scope;
    decoder->body.scope = scope;
}

static struct name *put(struct decoder *decoder, struct map *map, struct bytes text, struct name name) {
    struct name *copy = make(decoder, &decoder->scratch, 1, sizeof *copy);
    *copy = name;
    NEED(decoder, kjit_map_put(&decoder->scratch, map, text.data, text.size, copy));
    return copy;
}

struct name *kjit_emu_define(struct decoder *decoder, struct bytes text, struct name name) {
    return put(decoder, &decoder->body.scope->names, text, name);
}

uint32_t kjit_emu_new_register(struct decoder *decoder, unsigned type) {
    NOTE(decoder, &decoder->body.register_bits, (uint8_t)(type_bits(type) - 1 < 64 ? type_bits(type) : 64));
    NEED(decoder, decoder->body.code->register_count < MAX_REGISTERS);
    return (uint32_t)decoder->body.code->register_count++ * LANES;
}

uint32_t kjit_emu_constant_row(struct decoder *decoder, uint64_t value) {
    const struct name *known = kjit_map_get(&decoder->constants, (const char *)&value, sizeof value);
    if (known) return (uint32_t)known->value;
    struct program *program = decoder->program;
    NEED(decoder, program->constants.count < (size_t)MAX_REGISTERS * LANES);
    uint32_t row = (uint32_t)program->constants.count | 1;
    for (int i = 0; i < LANES; i++) NOTE(decoder, &program->constants, value);
    struct bytes key = {kjit_arena_copy(&decoder->scratch, &value, sizeof value), sizeof value};
    NEED(decoder, key.data);
    put(decoder, &decoder->constants, key, (struct name){.value = row});
    return row;
}

static uint64_t round_up(uint64_t value, uint64_t to) {
    return (value + to - 1) / to * to;
}

uint32_t kjit_emu_shared_address(struct decoder *decoder, const struct ptx_declaration *variable,
                                 size_t order) {
    struct program *program = decoder->program;
    uint32_t slot = variable->unsized ? DYNAMIC_SLOT : (uint32_t)program->shared.count;
    uint32_t align = variable->align < RESERVED_SHARED_BYTES ? variable->align : RESERVED_SHARED_BYTES;
    if (!variable->unsized &&
        (slot == MAX_SLOTS || program->shared_bytes + variable->size > MAX_SHARED_BYTES)) {
        decoder->body.reader.failed = true;
        return 0;
    }
    uint32_t offset = align ? RESERVED_SHARED_BYTES : 0;
    if (!variable->unsized && align) {
        offset += (uint32_t)round_up(program->shared_bytes, align);
        program->shared_bytes = offset + (uint32_t)variable->size - RESERVED_SHARED_BYTES;
    }
    if (!variable->unsized)
        KEEP(decoder, &program->shared,
             (struct shared_variable){variable->name, .size = (uint32_t)variable->size, .order = order});
    struct shared_variable *kept = &program->shared.items[slot];
    kept->offset = decoder->layout ? decoder->layout[slot].offset : offset;
    if (align > kept->align) kept->align = align;
    return shared_address(slot, kept->offset);
}

// As ptxas does for optimised code: a kernel's own in their order, then the module's, and then dynamic
// memory.
bool kjit_emu_lay_out_shared(struct program *program) {
    struct shared_variable *all = program->shared.items, *dynamic = &all[DYNAMIC_SLOT];
    uint32_t end = RESERVED_SHARED_BYTES;
    bool is_same = true;
    for (size_t order = 0, next; order != SIZE_MAX; order = next) {
        next = SIZE_MAX;
        for (struct shared_variable *it = dynamic + 1; it < all + program->shared.count; it++) {
            if (it->order > order && it->order < next) next = it->order;
            if (it->order != order || !it->align) continue;
            end = (uint32_t)round_up(end, it->align);
            is_same &= it->offset == end;
            it->offset = end;
            end += it->size;
        }
    }
    program->shared_bytes = end - RESERVED_SHARED_BYTES;
    end = (uint32_t)round_up(end, dynamic->align > 16 ? dynamic->align : 16);
    is_same &= !dynamic->align || dynamic->offset == end;
    dynamic->offset = end;
    return is_same;
}

// Moves `*end` past a variable, and gives its start.
static uint32_t append(struct decoder *decoder, const struct ptx_declaration *variable, uint32_t *end,
                       uint32_t limit) {
    uint64_t start = round_up(*end, variable->align);
    if (start + variable->size > limit || variable->align > limit) {
        decoder->body.reader.failed = true;
        return 0;
    }
    *end = (uint32_t)(start + variable->size);
    return (uint32_t)start;
}

// Gives the register, or each element of a vector, its rows.
static struct name new_named_register(struct decoder *decoder, uint8_t type, uint8_t elements) {
    const struct name name = {elements > 1 ? NAME_VECTOR : NAME_REGISTER,
                              kjit_emu_new_register(decoder, type), (type_bits(type) + 7) / 8, type,
                              .elements = elements};
    for (int i = 1; i < (type == TYPE_b128 ? 2 : elements); i++) kjit_emu_new_register(decoder, type);
    return name;
}

struct name *kjit_emu_declare(struct decoder *decoder, const struct ptx_declaration *declaration) {
    struct body *body = &decoder->body;
    struct name name = {NAME_ADDRESS, .size = (uint32_t)declaration->size, .type = declaration->type};
    bool of_kernel = body->code->symbol->routine->is_kernel && !body->scope->outer;
    if (declaration->space == SPACE_PARAM && declaration->unsized && !of_kernel) {
        name = (struct name){NAME_REGISTER, kjit_emu_new_register(decoder, TYPE_b64), sizeof(uint64_t),
                             .type = TYPE_b64};
    } else if (declaration->space == SPACE_REG && !declaration->extents[0] &&
               declaration->size <= MAX_VECTOR_BYTES) {
        if (declaration->range)
            return put(decoder, &body->scope->ranges, declaration->name,
                       (struct name){.size = declaration->range,
                                     .type = name.type,
                                     .elements = (uint8_t)declaration->lanes});
        name = new_named_register(decoder, name.type, (uint8_t)declaration->lanes);
    } else if (declaration->space == SPACE_PARAM && of_kernel) {
        name.value =
            PARAM_WINDOW + append(decoder, declaration, &decoder->program->param_bytes, MAX_PARAM_BYTES);
    } else if (declaration->space == SPACE_PARAM || declaration->space == SPACE_LOCAL) {
        name.kind = NAME_FRAME;
        name.value = append(decoder, declaration, &body->code->frame_size, MAX_STACK);
        if (!body->reader.failed && declaration->align > body->code->frame_align)
            body->code->frame_align = declaration->align;
    } else if (declaration->space == SPACE_SHARED) {
        name.value = kjit_emu_shared_address(decoder, declaration, body->code->index ? SIZE_MAX - 1 : 0);
    } else {
        const struct symbol *symbol = find_inner_variable(decoder->program->module, declaration->name);
        name.value = symbol ? symbol->address : 0;
        if (!name.value) body->reader.failed = true;
    }
    return body->reader.failed ? NULL : kjit_emu_define(decoder, declaration->name, name);
}

// A register of a range such as "%r<9>" gets its row when it is first used.
static struct name *find_in_range(struct decoder *decoder, struct scope *scope, struct bytes text) {
    uint64_t number = 0, unit = 1;
    for (size_t size = text.size - 1;
         size && unit < UINT32_MAX && text.data[size] >= '0' && text.data[size] <= '9'; size--) {
        number += (uint64_t)(text.data[size] - '0') * unit;
        unit *= 10;
        const struct name *range = kjit_map_get(&scope->ranges, text.data, size);
        if (!range || number >= range->size) continue;
        return put(decoder, &scope->names, text, new_named_register(decoder, range->type, range->elements));
    }
    return NULL;
}

struct code *kjit_emu_want_code(struct decoder *decoder, const struct symbol *symbol) {
    struct program *program = decoder->program;
    if (!symbol->defined || (symbol->routine->is_kernel && program->codes.count)) return NULL;
    struct code *code = code_at(program, symbol->address);
    if (code) return code;
    code = make(decoder, &program->arena, 1, sizeof *code);
    *code = (struct code){symbol, program->codes.count, .register_count = 1, .frame_align = 16};
    KEEP(decoder, &program->codes, code);
    NEED(decoder, kjit_map_put(&program->arena, &program->code_at, (const char *)&symbol->address,
                               sizeof symbol->address, code));
    return code;
}

static struct name *find_in_module(struct decoder *decoder, struct bytes text) {
    struct name *known = kjit_map_get(&decoder->symbols, text.data, text.size);
    const struct symbol *symbol = find_symbol(decoder->program->module, text);
    if (known || !symbol) return known;
    struct name name = {NAME_ADDRESS, .value = symbol->address};
    if (!symbol->routine && symbol->variable.space == SPACE_SHARED)
        name.value = kjit_emu_shared_address(decoder, &symbol->variable, symbol->index);
    return name.value ? put(decoder, &decoder->symbols, text, name) : NULL;
}

// Such as "pair.y", or "colour.g".
static struct name *find_element(struct decoder *decoder, struct scope *scope, struct bytes text) {
    static const char letters[] = "xyzwrgba";
    const char *letter = strchr(letters, text.data[text.size - 1]);
    const struct name *vector = kjit_emu_find_name(decoder, scope, (struct bytes){text.data, text.size - 2});
    if (!letter || !vector || vector->kind != NAME_VECTOR || (letter - letters) % 4 >= vector->elements)
        return NULL;
    struct name *element = make(decoder, &decoder->scratch, 1, sizeof *element);
    *element = (struct name){NAME_REGISTER, vector->value + (uint64_t)((letter - letters) % 4) * LANES,
                             vector->size, .type = vector->type};
    return element;
}

struct name *kjit_emu_find_name(struct decoder *decoder, struct scope *scope, struct bytes text) {
    if (text.size > 2 && memchr(text.data, '.', text.size) == text.data + text.size - 2)
        return find_element(decoder, scope, text);
    for (; scope && text.size; scope = scope->outer) {
        struct name *name = kjit_map_get(&scope->names, text.data, text.size);
        if (!name) name = find_in_range(decoder, scope, text);
        if (name) return name;
    }
    return find_in_module(decoder, text);
}
