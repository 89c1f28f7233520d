// Decodes a kernel and its functions, a statement at a time.
#include "emulator/address.h"
#include "emulator/check/unwritten.h"
#include "emulator/ptx/decoder.h"

enum { MAX_SCOPE_DEPTH = 256 };

static void refuse(struct decoder *decoder, struct instruction *in, const char *what) {
    NEED(decoder, what);
    in->run = kjit_emu_refuse;
    in->extra = what;
}

static void read_declarations(struct decoder *decoder, struct ptx_declaration kind) {
    struct body *body = &decoder->body;
    do {
        struct ptx_declaration declaration = kjit_ptx_read_declarator(&body->reader, kind);
        const struct name *name = body->reader.failed ? NULL : kjit_emu_declare(decoder, &declaration);
        // The module has given a global or constant variable its initial value.
        if (name && kind.space >= SPACE_GLOBAL && kjit_ptx_accept(&body->reader, "="))
            kjit_ptx_skip_initial(&body->reader);
        if (name && name->kind == NAME_FRAME && strncmp(declaration.name.data, "__local_depot", 13) == 0)
            body->depot = name;
    } while (kjit_ptx_accept(&body->reader, ","));
    kjit_ptx_expect(&body->reader, ";");
}

static void read_label(struct decoder *decoder, struct bytes label) {
    struct body *body = &decoder->body;
    struct ptx_reader *reader = &body->reader;
    if (kjit_ptx_accept(reader, ".callprototype") || kjit_ptx_accept(reader, ".calltargets")) {
        kjit_ptx_skip_statement(reader);
    } else if (kjit_ptx_accept(reader, ".branchtargets")) {
        target_vector *targets = make(decoder, &decoder->program->arena, 1, sizeof *targets);
        do {
            NOTE(decoder, &body->jumps,
                 (struct jump){body->scope, kjit_ptx_read_name(reader), targets->count, targets});
            KEEP(decoder, targets, 0);
        } while (kjit_ptx_accept(reader, ","));
        kjit_ptx_expect(reader, ";");
        kjit_emu_define(decoder, label, (struct name){NAME_TARGETS, .targets = targets});
    } else {
        kjit_emu_define(decoder, label, (struct name){NAME_LABEL, .value = body->instructions.count});
    }
}

// Names the part of the statement from `start` to `end` that is at fault.
static const char *describe_refusal(struct decoder *decoder, struct ptx_reader start, const char *end) {
    struct arena *arena = &decoder->program->arena;
    const struct bytes opcode = start.token, unknown = decoder->body.unknown;
    if (decoder->body.has_bad_operands) kjit_ptx_advance(&start);
    struct bytes rest = {start.token.data, end > start.token.data ? (size_t)(end - start.token.data) : 0};
    rest.size -= rest.size && rest.data[rest.size - 1] == ';';
    if (unknown.size)
        return kjit_arena_format(arena, "%.*s with %.*s", shown(opcode), opcode.data, shown(unknown),
                                 unknown.data);
    if (decoder->body.has_bad_operands)
        return kjit_arena_format(arena, "%.*s with the operands \"%.*s\"", shown(opcode), opcode.data,
                                 shown(rest), rest.data);
    if (start.kind != PTX_NAME) return kjit_arena_format(arena, "\"%.*s\"", shown(rest), rest.data);
    const struct bytes modifier = kjit_emu_unknown_modifier(opcode);
    if (!modifier.size) return kjit_arena_format(arena, "%.*s", shown(opcode), opcode.data);
    return kjit_arena_format(arena, "the .%.*s of %.*s", shown(modifier), modifier.data, shown(opcode),
                             opcode.data);
}

static void read_statement(struct decoder *decoder) {
    struct body *body = &decoder->body;
    struct ptx_reader *reader = &body->reader;
    body->unknown.size = 0;
    body->has_bad_operands = false;
    struct instruction in = kjit_emu_read_guard(decoder);
    struct ptx_reader start = *reader, second = start;
    kjit_ptx_advance(&second);
    struct ptx_declaration kind;
    if (start.kind == PTX_NAME && kjit_ptx_accept(&second, ":")) {
        *reader = second;
        read_label(decoder, start.token);
    } else if (kjit_ptx_accept(reader, ".loc")) {
        kjit_emu_read_place(decoder);
    } else if (kjit_ptx_accept(reader, ".pragma") || looks_at(reader, ";")) {
        kjit_ptx_skip_statement(reader);
    } else if (kjit_ptx_read_kind(reader, &kind)) {
        read_declarations(decoder, kind);
    } else {
        kjit_emu_read_instruction(decoder, in);
    }
    if (!reader->failed) return;
    in.guarded &= !start.failed;
    *reader = start;
    kjit_ptx_skip_statement(reader);
    refuse(decoder, &in, describe_refusal(decoder, start, reader->taken));
    NOTE(decoder, &body->instructions, in);
}

static kjit_status read_statements(struct decoder *decoder) {
    struct body *body = &decoder->body;
    size_t depth = 0;
    do {
        if (kjit_ptx_accept(&body->reader, "{")) {
            kjit_emu_open_scope(decoder);
            if (++depth > MAX_SCOPE_DEPTH)
                return FAIL(KJIT_ERROR_UNSUPPORTED, "the emulator reads PTX blocks nested at most %d deep",
                            MAX_SCOPE_DEPTH);
        } else if (kjit_ptx_accept(&body->reader, "}")) {
            body->scope = body->scope->outer;
            depth--;
        } else {
            read_statement(decoder);
        }
    } while (depth && body->reader.kind != PTX_END);
    struct instruction last = kjit_emu_blank_instruction(decoder);
    last.run = kjit_emu_return;
    last.ends_run = true;
    last.propagation = PROPAGATES_ITSELF;
    NOTE(decoder, &body->instructions, last);
    return KJIT_OK;
}

static void resolve_jumps(struct decoder *decoder) {
    struct body *body = &decoder->body;
    struct instruction *instructions = body->instructions.items;
    for (size_t i = 0; i < body->jumps.count; i++) {
        const struct jump *jump = &body->jumps.items[i];
        const struct name *label = kjit_emu_find_name(decoder, jump->scope, jump->label);
        uint64_t target = label && label->kind == NAME_LABEL ? label->value : NO_TARGET;
        if (target && target != NO_TARGET) instructions[target - 1].ends_run = true;
        if (jump->targets)
            jump->targets->items[jump->index] = target;
        else if (target != NO_TARGET)
            instructions[jump->index].offset = target;
        else
            refuse(decoder, &instructions[jump->index],
                   kjit_arena_format(&decoder->program->arena, "bra with %.*s", shown(jump->label),
                                     jump->label.data));
    }
}

static int by_offset(const void *a, const void *b) {
    uint64_t left = ((const struct depot_use *)a)->offset, right = ((const struct depot_use *)b)->offset;
    return (left > right) - (left < right);
}

// Narrows each address taken in the depot to its own variable, which ends where the next begins.
static void divide_depot(struct decoder *decoder) {
    struct body *body = &decoder->body;
    if (!body->depot || !body->depot_uses.count) return;
    struct depot_use *uses = body->depot_uses.items;
    qsort(uses, body->depot_uses.count, sizeof *uses, by_offset);
    uint64_t start = body->depot->size, end = start, whole = local_address(0, body->depot->size);
    for (size_t i = body->depot_uses.count; i--;) {
        if (uses[i].offset >= body->depot->size) continue;
        if (uses[i].offset < start) end = start, start = uses[i].offset;
        body->instructions.items[uses[i].instruction].operands[2] =
            kjit_emu_constant_row(decoder, local_address(start, end - start) - whole);
    }
}

// How often each register is named. A function's result counts once more.
static size_t *count_mentions(struct decoder *decoder) {
    const struct body *body = &decoder->body;
    size_t *counts = make(decoder, &decoder->scratch, body->code->register_count + 1, sizeof *counts);
    for (size_t i = 0; i < body->mentions.count; i++) counts[body->mentions.items[i] / LANES]++;
    for (size_t i = 0; i < body->code->results.count; i++)
        if (body->code->results.items[i].in_row) counts[body->code->results.items[i].at / LANES]++;
    return counts;
}

static void find_ignored(struct body *body, const size_t *counts) {
    for (size_t i = 0; i < body->instructions.count; i++) {
        struct instruction *in = &body->instructions.items[i];
        in->is_ignored = in->written == 1 && counts[in->operands[0] / LANES] <= 1;
    }
}

// The compiler reads three neighbours as a vector of four. The element that the source never asked for may
// be out of bounds, or another thread's to write, so a load leaves out those that nothing else names.
static void narrow_loads(struct body *body, const size_t *counts) {
    for (size_t i = 0; i < body->instructions.count; i++) {
        struct instruction *in = &body->instructions.items[i];
        if (!kjit_emu_loads_vector(in)) continue;
        int elements = in->operand_count - 1, unused = 0;
        for (int k = 0; k < elements; k++) {
            if (counts[in->operands[k] / LANES] > 1) continue;
            in->operands[k] = SINK_ROW;
            unused++;
        }
        if (unused && unused < elements) in->run = kjit_emu_load_some;
    }
}

static kjit_status declare_slots(struct decoder *decoder, const declaration_vector *declarations,
                                 slot_vector *out) {
    for (size_t i = 0; i < declarations->count; i++) {
        const struct ptx_declaration *declaration = &declarations->items[i];
        const struct name *name = kjit_emu_declare(decoder, declaration);
        bool in_row = name && (name->kind == NAME_REGISTER || name->kind == NAME_VECTOR);
        if (!name || declaration->range ||
            (in_row && (name->size > 8 || decoder->body.code->symbol->routine->is_kernel)))
            return FAIL(KJIT_ERROR_UNSUPPORTED, "the emulator cannot pass the parameter %.*s",
                        shown(declaration->name), declaration->name.data);
        for (uint32_t element = 0; element < (name->kind == NAME_VECTOR ? name->elements : 1U); element++)
            KEEP(decoder, out,
                 (struct slot){(uint32_t)name->value + element * LANES, name->size, in_row,
                               in_row && declaration->space == SPACE_PARAM});
    }
    return KJIT_OK;
}

// Moves what grew in the scratch arena to the program's.
static void *keep_copy(struct decoder *decoder, const void *items, size_t count, size_t size) {
    return memcpy(make(decoder, &decoder->program->arena, count, size), items, count * size);
}

static kjit_status decode_code(struct decoder *decoder, struct code *code) {
    const struct routine *routine = code->symbol->routine;
    struct body *body = &decoder->body;
    *body = (struct body){.code = code, .reader = routine->body};
    NOTE(decoder, &body->register_bits, 64); // For SINK_ROW.
    kjit_emu_open_scope(decoder);
    TRY(declare_slots(decoder, &routine->params, &code->params));
    TRY(declare_slots(decoder, &routine->results, &code->results));
    TRY(read_statements(decoder));
    resolve_jumps(decoder);
    divide_depot(decoder);
    const size_t *mentions = count_mentions(decoder);
    find_ignored(body, mentions);
    narrow_loads(body, mentions);
    kjit_emu_rank(decoder);
    kjit_emu_find_decisions(decoder);
    kjit_emu_find_steering(decoder);
    kjit_emu_find_dead_loads(decoder);
    kjit_emu_reuse_rows(decoder);
    code->register_bits = keep_copy(decoder, body->register_bits.items, body->register_bits.count, 1);
    code->instructions =
        keep_copy(decoder, body->instructions.items, body->instructions.count, sizeof *code->instructions);
    return KJIT_OK;
}

// A pointer may come from another kernel, so a call through one may reach any function.
static void want_addressed(struct decoder *decoder) {
    const struct ptx_module *module = decoder->program->module;
    for (size_t i = 0; i < module->symbols.count; i++)
        if (module->symbols.items[i]->routine) kjit_emu_want_code(decoder, module->symbols.items[i]);
}

static kjit_status decode_all(struct decoder *decoder, const struct symbol *kernel) {
    struct program *program = decoder->program;
    if (setjmp(decoder->no_memory)) return FAIL_NO_MEMORY();
    kjit_emu_constant_row(decoder, 0);
    KEEP(decoder, &program->places, (struct place){0});
    for (int slot = 0; slot <= DYNAMIC_SLOT; slot++)
        KEEP(decoder, &program->shared, (struct shared_variable){0});
    kjit_emu_want_code(decoder, kernel);
    for (size_t i = 0; i < program->codes.count; i++) {
        bool wanted_all = decoder->calls_by_address;
        TRY(decode_code(decoder, program->codes.items[i]));
        if (decoder->calls_by_address && !wanted_all) want_addressed(decoder);
    }
    size_t size = program->constants.count * sizeof(uint64_t);
    program->constants.items =
        memcpy(aligned_for_rows(make(decoder, &program->arena, 1, size + ROW_ALIGNMENT)),
               program->constants.items, size);
    return KJIT_OK;
}

kjit_status kjit_emu_decode(struct program *program, const struct ptx_module *module,
                            const struct symbol *kernel) {
    struct decoder decoder = {.program = program};
    program->module = module;
    kjit_status status = decode_all(&decoder, kernel);
    kjit_arena_free(&decoder.scratch);
    if (status != KJIT_OK || kjit_emu_lay_out_shared(program)) return status;
    struct program first = *program;
    *program = (struct program){.module = module};
    decoder = (struct decoder){program, .layout = first.shared.items};
    status = decode_all(&decoder, kernel);
    if (status == KJIT_OK) kjit_emu_lay_out_shared(program);
    kjit_arena_free(&decoder.scratch);
    kjit_arena_free(&first.arena);
    return status;
}
