// What the parts of the decoder share.
#ifndef KJIT_EMULATOR_DECODER_H
#define KJIT_EMULATOR_DECODER_H

#include "emulator/families/decoding.h"
#include "emulator/ptx/program.h"

#include <setjmp.h>

enum name_kind { NAME_REGISTER, NAME_FRAME, NAME_ADDRESS, NAME_LABEL, NAME_TARGETS, NAME_VECTOR };

struct name {
    enum name_kind kind;
    uint64_t value; // A row, an offset in the frame, an address or an instruction's index.
    uint32_t size;  // Of a variable. A range of registers keeps its count here.
    uint8_t type;
    uint8_t elements; // Of a vector register, whose rows follow each other.
    target_vector *targets;
};

struct scope {
    struct scope *outer;
    struct map names, ranges;
};

// A use of a label, which may come before the label.
struct jump {
    struct scope *scope;
    struct bytes label;
    size_t index;           // Of the instruction, or in `targets`.
    target_vector *targets; // NULL for a branch.
};

// An instruction that takes the address of one of the variables that the compiler has put in its depot.
struct depot_use {
    size_t instruction;
    uint64_t offset;
};

struct decoder {
    struct program *program;
    struct arena scratch;
    jmp_buf no_memory;
    struct map constants, symbols, places, latest_places;
    uint32_t reserved_shared; // Its address, once it has one.
    bool calls_by_address;
    const struct shared_variable *layout; // By slot, once a first pass has found all of them.

    struct body {
        struct code *code;
        struct ptx_reader reader;
        struct scope *scope;
        VECTOR(struct instruction) instructions;
        VECTOR(struct jump) jumps;
        VECTOR(uint32_t) mentions; // The row of each register, as often as an instruction names it.
        VECTOR(uint8_t) register_bits;
        const struct name *depot;
        VECTOR(struct depot_use) depot_uses;
        uint32_t temporaries[2 * MAX_OPERANDS], temporaries_used;
        uint32_t place;
        bool trusts_shuffles, is_in_memcpy_async;
        bool has_bad_operands; // The statement's opcode is known, and they could not be read.
        struct bytes unknown;  // What made it fail, where that is one name.
    } body;
};

// Out of memory, the decoder jumps back to its start. All that it has made is in two arenas.
#define NEED(decoder, condition) ((condition) ? (void)0 : longjmp((decoder)->no_memory, 1))
#define KEEP(decoder, vector, ...) NEED(decoder, PUSH(&(decoder)->program->arena, vector, __VA_ARGS__))
#define NOTE(decoder, vector, ...) NEED(decoder, PUSH(&(decoder)->scratch, vector, __VA_ARGS__))

static inline void *make(struct decoder *decoder, struct arena *arena, size_t count, size_t size) {
    void *memory = kjit_arena_alloc(arena, count, size);
    NEED(decoder, memory);
    return memory;
}

// names.c
void kjit_emu_open_scope(struct decoder *decoder);
struct name *kjit_emu_define(struct decoder *decoder, struct bytes text, struct name name);
struct name *kjit_emu_declare(struct decoder *decoder, const struct ptx_declaration *declaration);
struct name *kjit_emu_find_name(struct decoder *decoder, struct scope *scope, struct bytes text);
uint32_t kjit_emu_new_register(struct decoder *decoder, unsigned type);
uint32_t kjit_emu_constant_row(struct decoder *decoder, uint64_t value);
uint32_t kjit_emu_shared_address(struct decoder *decoder, const struct ptx_declaration *variable,
                                 size_t order);
// Gives each shared variable its place. False where the code was decoded with others.
bool kjit_emu_lay_out_shared(struct program *program);
struct code *kjit_emu_want_code(struct decoder *decoder, const struct symbol *symbol);

// operands.c
// Reads a guard if there is one, and gives an instruction that has nothing else.
struct instruction kjit_emu_read_guard(struct decoder *decoder);
// Reads the rest, up to its end, and adds it; or fails the reader.
void kjit_emu_read_instruction(struct decoder *decoder, struct instruction guarded);
struct instruction kjit_emu_blank_instruction(const struct decoder *decoder);

// places.c: reads what follows ".loc".
void kjit_emu_read_place(struct decoder *decoder);

// flow.c: sets each instruction's `decides`.
void kjit_emu_find_decisions(struct decoder *decoder);

// steering.c: sets each instruction's `is_steered`. It needs their ranks.
void kjit_emu_find_steering(struct decoder *decoder);

// uses.c: sets what says whether a load's value is followed.
void kjit_emu_find_dead_loads(struct decoder *decoder);

// reuse.c: gives short-lived registers the same rows.
void kjit_emu_reuse_rows(struct decoder *decoder);

// order.c: sets each instruction's rank.
void kjit_emu_rank(struct decoder *decoder);

#endif
