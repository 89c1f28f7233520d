// One kernel, decoded with every function that it can call.
#ifndef KJIT_EMULATOR_PROGRAM_H
#define KJIT_EMULATOR_PROGRAM_H

#include "emulator/ptx/module.h"

enum { MAX_PARAM_BYTES = 32764, MAX_SHARED_BYTES = 227 << 10, RESERVED_SHARED_BYTES = 1024 };

// Where a parameter or result is: in a row, or at an offset in its frame or in the kernel's parameters.
struct slot {
    uint32_t at, size;
    bool in_row;
    bool variadic; // The row gets the address of the caller's argument, whose size only the caller knows.
};

typedef VECTOR(struct slot) slot_vector;

struct code {
    const struct symbol *symbol;
    size_t index; // In its program.
    struct instruction *instructions;
    size_t register_count;
    const uint8_t *register_bits;
    uint32_t frame_size, frame_align;
    uint32_t start_place; // Where its source begins, or 0.
    slot_vector params, results;
};

// The `extra` of a call.
struct call_site {
    const struct symbol *callee; // NULL where operand 0 holds its address.
    const struct code *code;     // NULL too where the module does not define it.
    slot_vector arguments, results;
};

// The `extra` of an indexed branch.
typedef VECTOR(uint64_t) target_vector;
#define NO_TARGET UINT64_MAX

struct place {
    const struct source_file *file; // NULL where that is unknown.
    uint32_t line, column;
    uint32_t caller;        // The user's call that it was inlined at, or 0.
    uint32_t first_on_line; // The first place that differs from it only in its columns.
};

struct shared_variable {
    struct bytes name;
    uint32_t offset, size; // In a block's shared memory.
    uint32_t align;        // 0 for the part that the system reserves.
    size_t order;          // In which the assembler lays them out.
};

struct program {
    struct arena arena;
    const struct ptx_module *module;
    VECTOR(struct code *) codes; // The kernel's is first.
    struct map code_at;          // By a function's address.
    VECTOR(uint64_t) constants;  // Rows.
    VECTOR(struct place) places;
    VECTOR(struct shared_variable) shared; // By slot. The launch settles the dynamic one.
    uint32_t shared_bytes;                 // As a GPU counts them.
    uint32_t param_bytes;
    bool has_async_proxy, orders_some; // Some instruction is such.
};

// An instruction that cannot be decoded becomes one that refuses to run, so this seldom fails.
// `program` starts zeroed. Free its arena whether or not this succeeds.
kjit_status kjit_emu_decode(struct program *program, const struct ptx_module *module,
                            const struct symbol *kernel);

static inline struct code *code_at(const struct program *program, uint64_t address) {
    return kjit_map_get(&program->code_at, (const char *)&address, sizeof address);
}

#endif
