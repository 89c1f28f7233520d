// Reads one instruction: its guard, its form and its operands.
#include "emulator/address.h"
#include "emulator/check/unwritten.h"
#include "emulator/ptx/decoder.h"

struct instruction kjit_emu_blank_instruction(const struct decoder *decoder) {
    struct instruction in = {.place = decoder->body.place,
                             .trusts_shuffles = decoder->body.trusts_shuffles,
                             .is_in_memcpy_async = decoder->body.is_in_memcpy_async};
    const struct source_file *file = decoder->program->places.items[in.place].file;
    in.is_users = file && !file->toolkit;
    for (int i = 0; i < MAX_OPERANDS; i++) in.operands[i] = ZERO_ROW;
    return in;
}

// Adds an instruction that works out an operand for the one being read, and gives its row.
static uint32_t precompute(struct decoder *decoder, struct instruction in) {
    struct body *body = &decoder->body;
    if (body->temporaries_used == COUNT_OF(body->temporaries)) body->reader.failed = true;
    if (body->reader.failed) return ZERO_ROW;
    uint32_t *row = &body->temporaries[body->temporaries_used++];
    if (!*row) *row = kjit_emu_new_register(decoder, TYPE_b64);
    in.operands[0] = *row;
    in.written = 1;
    in.operand_count = 2;
    NOTE(decoder, &body->instructions, in);
    return *row;
}

static uint32_t unknown(struct decoder *decoder, struct bytes text) {
    if (!decoder->body.reader.failed) decoder->body.unknown = text;
    decoder->body.reader.failed = true;
    return ZERO_ROW;
}

static uint32_t special_row(struct decoder *decoder, struct bytes text) {
    if (bytes_are(text,
                  "%reserved_smem_offset_1")) { // Cooperative groups keep the state of large tiles here.
        const struct ptx_declaration reserved = {text, .size = RESERVED_SHARED_BYTES};
        if (!decoder->reserved_shared)
            decoder->reserved_shared = kjit_emu_shared_address(decoder, &reserved, 0);
        return kjit_emu_constant_row(decoder, decoder->reserved_shared);
    }
    struct instruction in = kjit_emu_blank_instruction(decoder);
    return kjit_emu_find_special(text, &in) ? precompute(decoder, in) : unknown(decoder, text);
}

static uint64_t read_offset(struct ptx_reader *reader) {
    return looks_at(reader, "+") || looks_at(reader, "-") ? kjit_ptx_read_constant(reader, TYPE_u64) : 0;
}

// The row that holds a variable's address.
static uint32_t address_row(struct decoder *decoder, const struct name *name, uint64_t offset) {
    if (name->kind == NAME_ADDRESS) return kjit_emu_constant_row(decoder, name->value + offset);
    struct instruction in = kjit_emu_blank_instruction(decoder);
    in.run = kjit_emu_frame_address;
    in.offset = local_address(name->value, name->size) + offset;
    return precompute(decoder, in);
}

static const struct name *read_known(struct decoder *decoder, struct bytes *text) {
    *text = kjit_ptx_read_name(&decoder->body.reader);
    if (decoder->body.reader.failed) return NULL;
    const struct name *name = kjit_emu_find_name(decoder, decoder->body.scope, *text);
    if (name && name->kind == NAME_REGISTER) NOTE(decoder, &decoder->body.mentions, (uint32_t)name->value);
    return name;
}

// A 128-bit value takes two rows.
static bool fits_register(const struct name *name, unsigned type) {
    return name && name->kind == NAME_REGISTER && (type == TYPE_b128) == (name->type == TYPE_b128);
}

// A register's value, plus any constant after it.
static uint32_t read_sum(struct decoder *decoder, const struct name *name, unsigned type) {
    struct ptx_reader *reader = &decoder->body.reader;
    if (!looks_at(reader, "+") || type_is_float(type) || type_is_float(name->type) || type == TYPE_b128)
        return (uint32_t)name->value;
    struct instruction sum = kjit_emu_blank_instruction(decoder);
    sum.run = kjit_emu_add_offset;
    sum.operands[1] = (uint32_t)name->value;
    sum.offset = read_offset(reader);
    sum.propagation = PROPAGATES_UPWARDS;
    return precompute(decoder, sum);
}

static uint32_t read_source(struct decoder *decoder, unsigned type) {
    struct ptx_reader *reader = &decoder->body.reader;
    if (type == TYPE_pred && kjit_ptx_accept(reader, "!")) {
        struct instruction in = kjit_emu_blank_instruction(decoder);
        in.run = kjit_emu_invert;
        if (looks_at(reader, "!")) reader->failed = true;
        in.operands[1] = read_source(decoder, type);
        return precompute(decoder, in);
    }
    if (type != TYPE_b128 && (reader->kind != PTX_NAME || looks_at(reader, "WARP_SZ")))
        return kjit_emu_constant_row(decoder, kjit_ptx_read_constant(reader, type));
    struct bytes text;
    const struct name *name = read_known(decoder, &text);
    if (fits_register(name, type)) return read_sum(decoder, name, type);
    if (reader->failed || type == TYPE_b128) return unknown(decoder, text);
    if (!name) return special_row(decoder, text);
    if (name->kind != NAME_ADDRESS && name->kind != NAME_FRAME) return unknown(decoder, text);
    return address_row(decoder, name, read_offset(reader));
}

static uint32_t read_destination(struct decoder *decoder, unsigned type) {
    if (type != TYPE_b128 && kjit_ptx_accept(&decoder->body.reader, "_")) return SINK_ROW;
    struct bytes text;
    const struct name *name = read_known(decoder, &text);
    return fits_register(name, type) ? (uint32_t)name->value : unknown(decoder, text);
}

static void add(struct decoder *decoder, struct instruction *in, uint32_t row) {
    if (in->operand_count == MAX_OPERANDS)
        decoder->body.reader.failed = true;
    else
        in->operands[in->operand_count++] = row;
}

static void read_address(struct decoder *decoder, struct instruction *in) {
    struct ptx_reader *reader = &decoder->body.reader;
    kjit_ptx_expect(reader, "[");
    uint32_t row = ZERO_ROW;
    uint64_t offset;
    if (reader->kind == PTX_NAME) {
        struct bytes text;
        const struct name *name = read_known(decoder, &text);
        offset = read_offset(reader);
        if (!name || name->kind > NAME_ADDRESS) {
            unknown(decoder, text);
        } else if (name->kind == NAME_REGISTER) {
            row = (uint32_t)name->value;
            in->narrow_address = type_bits(name->type) < 64;
        } else if (name->kind == NAME_ADDRESS) {
            // A shared variable's name stands for a generic address where the instruction has no space.
            offset += name->value + (name->value <= UINT32_MAX && !HAS(in, shared) ? SHARED_WINDOW : 0);
        } else {
            row = address_row(decoder, name, 0);
        }
    } else {
        offset = kjit_ptx_read_constant(reader, TYPE_u64);
    }
    kjit_ptx_expect(reader, "]");
    // An instruction has one offset, so a second address must take its own along.
    if (in->has_address) {
        struct instruction sum = kjit_emu_blank_instruction(decoder);
        sum.run = kjit_emu_add_offset;
        sum.operands[1] = row;
        sum.offset = offset;
        row = precompute(decoder, sum);
    } else {
        in->offset = offset;
    }
    in->has_address = true;
    in->addresses |= (uint8_t)(1U << in->operand_count);
    add(decoder, in, row);
}

// Reads a vector register if one is next. Else it gives one of no elements.
static struct name read_vector(struct decoder *decoder) {
    struct body *body = &decoder->body;
    const bool is_name = body->reader.kind == PTX_NAME && !body->reader.failed;
    const struct name *name = is_name ? kjit_emu_find_name(decoder, body->scope, body->reader.token) : NULL;
    if (!name || name->kind != NAME_VECTOR) return (struct name){0};
    kjit_ptx_advance(&body->reader);
    for (uint32_t i = 0; i < name->elements; i++)
        NOTE(decoder, &body->mentions, (uint32_t)name->value + i * LANES);
    return *name;
}

// Reads one value of `type`, or a vector of them. A 128-bit register counts as two.
static void read_values(struct decoder *decoder, struct instruction *in, bool written) {
    struct ptx_reader *reader = &decoder->body.reader;
    const struct name vector = read_vector(decoder);
    for (uint32_t i = 0; i < vector.elements; i++) add(decoder, in, (uint32_t)vector.value + i * LANES);
    if (vector.elements) return;
    bool braces = kjit_ptx_accept(reader, "{");
    unsigned type = braces && in->types[0] == TYPE_b128 ? TYPE_b64 : in->types[0];
    do {
        uint32_t row = written ? read_destination(decoder, type) : read_source(decoder, type);
        add(decoder, in, row);
        if (type == TYPE_b128) add(decoder, in, row + LANES);
    } while (braces && kjit_ptx_accept(reader, ","));
    if (braces) kjit_ptx_expect(reader, "}");
}

static void read_list(struct decoder *decoder, struct instruction *in, bool written) {
    struct ptx_reader *reader = &decoder->body.reader;
    VECTOR(uint32_t) rows = {0};
    const struct name vector = read_vector(decoder);
    for (uint32_t i = 0; i < vector.elements; i++) KEEP(decoder, &rows, (uint32_t)vector.value + i * LANES);
    bool braces = !vector.elements && kjit_ptx_accept(reader, "{");
    for (bool more = !vector.elements; more; more = braces && kjit_ptx_accept(reader, ",")) {
        bool is_float =
            reader->token.size > 2 && reader->token.data[0] == '0' && (reader->token.data[1] | 32) == 'f';
        uint32_t row = written ? read_destination(decoder, TYPE_b64)
                               : read_source(decoder, is_float ? TYPE_f32 : TYPE_b64);
        KEEP(decoder, &rows, row);
    }
    if (braces) kjit_ptx_expect(reader, "}");
    if (!in->extra) in->extra = make(decoder, &decoder->program->arena, MAX_LISTS, sizeof(struct row_list));
    ((struct row_list *)in->extra)[in->lists++] = (struct row_list){rows.items, (uint32_t)rows.count};
}

static void read_object(struct decoder *decoder, struct instruction *in) {
    kjit_ptx_expect(&decoder->body.reader, "[");
    in->addresses |= (uint8_t)(1U << in->operand_count);
    add(decoder, in, read_source(decoder, TYPE_u64));
    kjit_ptx_expect(&decoder->body.reader, ",");
    read_list(decoder, in, false);
    kjit_ptx_expect(&decoder->body.reader, "]");
}

static void read_target(struct decoder *decoder, struct instruction *in, char letter) {
    struct body *body = &decoder->body;
    struct bytes text = kjit_ptx_read_name(&body->reader);
    if (letter == 'l') {
        NOTE(decoder, &body->jumps, (struct jump){body->scope, text, body->instructions.count, NULL});
        return;
    }
    const struct name *name = kjit_emu_find_name(decoder, body->scope, text);
    if (name && name->kind == NAME_TARGETS)
        in->extra = name->targets;
    else
        unknown(decoder, text);
}

static void read_slots(struct decoder *decoder, slot_vector *out, bool written) {
    struct ptx_reader *reader = &decoder->body.reader;
    kjit_ptx_expect(reader, "(");
    if (kjit_ptx_accept(reader, ")")) return;
    do {
        const struct name vector = read_vector(decoder);
        for (uint32_t i = 0; i < vector.elements; i++)
            KEEP(decoder, out, (struct slot){(uint32_t)vector.value + i * LANES, vector.size, true, false});
        if (vector.elements) continue;
        const struct name *name = kjit_emu_find_name(decoder, decoder->body.scope, reader->token);
        struct slot slot = {.size = name && name->kind == NAME_REGISTER ? name->size : 8, .in_row = true};
        if (name && name->kind == NAME_FRAME) {
            slot = (struct slot){(uint32_t)name->value, name->size, false, false};
            kjit_ptx_advance(reader);
        } else {
            slot.at = written ? read_destination(decoder, TYPE_b64) : read_source(decoder, TYPE_b64);
        }
        KEEP(decoder, out, slot);
    } while (kjit_ptx_accept(reader, ","));
    kjit_ptx_expect(reader, ")");
}

static void read_call(struct decoder *decoder, struct instruction *in) {
    struct ptx_reader *reader = &decoder->body.reader;
    struct call_site *call = make(decoder, &decoder->program->arena, 1, sizeof *call);
    in->extra = call;
    if (looks_at(reader, "(")) {
        read_slots(decoder, &call->results, true);
        kjit_ptx_expect(reader, ",");
    }
    const struct symbol *callee = find_symbol(decoder->program->module, reader->token);
    if (callee && callee->routine) {
        kjit_ptx_advance(reader);
        call->callee = callee;
        call->code = kjit_emu_want_code(decoder, callee);
    } else {
        add(decoder, in, read_destination(decoder, TYPE_b64));
        decoder->calls_by_address = true;
    }
    if (!kjit_ptx_accept(reader, ",")) return;
    bool arguments = looks_at(reader, "(");
    if (arguments) read_slots(decoder, &call->arguments, false);
    if (!arguments || kjit_ptx_accept(reader, ",")) kjit_ptx_read_name(reader); // The prototype.
}

static void read_operand(struct decoder *decoder, struct instruction *in, char letter) {
    struct ptx_reader *reader = &decoder->body.reader;
    switch (letter) {
    case 'd': add(decoder, in, read_destination(decoder, TYPE_b64)); break;
    case 'D':
        add(decoder, in, read_destination(decoder, TYPE_b64));
        add(decoder, in, kjit_ptx_accept(reader, "|") ? read_destination(decoder, TYPE_pred) : SINK_ROW);
        break;
    case 'u': {
        const struct name *name = kjit_emu_find_name(decoder, decoder->body.scope, reader->token);
        in->reads_predicate |= name && name->type == TYPE_pred;
        add(decoder, in, read_source(decoder, TYPE_u64));
        break;
    }
    case 'p': add(decoder, in, read_source(decoder, TYPE_pred)); break;
    case 'w':
    case 'v': read_values(decoder, in, letter == 'w'); break;
    case 'R':
    case 'r': read_list(decoder, in, letter == 'R'); break;
    case 'k': read_object(decoder, in); break;
    case 'a': read_address(decoder, in); break;
    case 'l':
    case 't': read_target(decoder, in, letter); break;
    case 'c': read_call(decoder, in); break;
    default: add(decoder, in, read_source(decoder, in->types[letter - '0']));
    }
}

static void read_operands(struct decoder *decoder, struct instruction *in, const char *letters) {
    struct ptx_reader *reader = &decoder->body.reader;
    bool optional = false, first = true;
    for (; *letters && !reader->failed; letters++) {
        optional |= *letters == '?';
        if (*letters == '?') continue;
        if (optional && looks_at(reader, ";")) break;
        if (!first) kjit_ptx_expect(reader, ",");
        first = false;
        read_operand(decoder, in, *letters);
        if (strchr("dDw", *letters)) in->written = in->operand_count;
    }
    kjit_ptx_expect(reader, ";");
}

// The compiler takes a local variable's address with "add.u64 d, %SP, offset", and in no other way.
static void note_depot_use(struct decoder *decoder, struct ptx_reader operands,
                           const struct instruction *in) {
    kjit_ptx_advance(&operands);
    kjit_ptx_expect(&operands, ",");
    if (!(kjit_ptx_accept(&operands, "%SP") || kjit_ptx_accept(&operands, "%SPL")) || !(in->operands[2] & 1))
        return;
    uint64_t offset = decoder->program->constants.items[in->operands[2] - 1];
    NOTE(decoder, &decoder->body.depot_uses, (struct depot_use){decoder->body.instructions.count, offset});
}

void kjit_emu_read_instruction(struct decoder *decoder, struct instruction guarded) {
    struct body *body = &decoder->body;
    struct bytes opcode = kjit_ptx_read_name(&body->reader);
    if (body->reader.failed) return;
    guarded.text_at = (uint32_t)(opcode.data - decoder->program->module->text);
    struct ptx_reader operands = body->reader;
    size_t instructions = body->instructions.count, jumps = body->jumps.count,
           mentions = body->mentions.count;
    size_t cursor = 0;
    for (const struct form *form; (form = kjit_emu_next_form(opcode, &cursor, &guarded));) {
        struct instruction in = guarded;
        in.run = form->run;
        body->reader = operands;
        body->temporaries_used = 0;
        body->unknown.size = 0;
        read_operands(decoder, &in, form->operands);
        body->has_bad_operands = body->reader.failed;
        if (!body->reader.failed && (!form->prepare || form->prepare(&in))) {
            in.propagation = kjit_emu_propagation(form, &in);
            decoder->program->has_async_proxy |= in.is_async_proxy;
            decoder->program->orders_some |= in.orders_some;
            // A special register can be read straight into its destination.
            if (bytes_are(opcode, "mov.u32") && !in.guarded && body->instructions.count == instructions + 1) {
                body->instructions.items[instructions].operands[0] = in.operands[0];
                return;
            }
            if (bytes_are(opcode, "add.u64")) note_depot_use(decoder, operands, &in);
            NOTE(decoder, &body->instructions, in);
            return;
        }
        body->instructions.count = instructions;
        body->jumps.count = jumps;
        body->mentions.count = mentions;
    }
    body->reader.failed = true;
}

struct instruction kjit_emu_read_guard(struct decoder *decoder) {
    struct instruction in = kjit_emu_blank_instruction(decoder);
    in.guarded = kjit_ptx_accept(&decoder->body.reader, "@");
    in.guard_negated = in.guarded && kjit_ptx_accept(&decoder->body.reader, "!");
    if (in.guarded) in.guard = read_destination(decoder, TYPE_pred);
    return in;
}
