// The instructions that the decoder adds by itself, or has to tell from others.
#ifndef KJIT_EMULATOR_DECODING_H
#define KJIT_EMULATOR_DECODING_H

#include "emulator/instruction.h"

// Row 0 of the constants is zeros, and row 0 of the registers takes what is thrown away.
enum { ZERO_ROW = 1, SINK_ROW = 0 };

instruction_run kjit_emu_frame_address; // The local address `offset`, moved to the running frame.
instruction_run kjit_emu_add_offset;    // Operand 1 plus `offset`.
instruction_run kjit_emu_invert;        // The opposite of the predicate in operand 1.
instruction_run kjit_emu_refuse;        // Ends the launch. `extra` says what the emulator cannot run.
instruction_run kjit_emu_branch, kjit_emu_branch_indexed, kjit_emu_call, kjit_emu_return;

struct row_span {
    const uint32_t *rows;
    uint32_t count;
};

enum { MAX_SOURCE_SPANS = 1 + MAX_LISTS };

// The rows that it only writes.
static inline struct row_span results_of(const struct instruction *in) {
    if (in->is_load && in->lists) return (struct row_span){LIST(0).rows, LIST(0).count};
    return (struct row_span){in->operands, in->written};
}

// The rows that it may read, but for its guard and a call's arguments. Gives the number of spans.
static inline uint32_t sources_of(const struct instruction *in, struct row_span out[MAX_SOURCE_SPANS]) {
    uint32_t count = 0;
    out[count++] = (struct row_span){in->operands + in->written, (uint32_t)(in->operand_count - in->written)};
    for (uint32_t i = in->is_load; i < in->lists; i++)
        out[count++] = (struct row_span){LIST(i).rows, LIST(i).count};
    return count;
}

// Whether `in` is a plain load of a vector, whose elements are all its operands but the last.
bool kjit_emu_loads_vector(const struct instruction *in);
instruction_run kjit_emu_load_some; // Such a load that does not touch the elements bound for SINK_ROW.

// Makes `in` read the special register `name` into operand 0. False where there is no such register.
bool kjit_emu_find_special(struct bytes name, struct instruction *in);

void kjit_emu_list_specials(struct buffer *out);

#endif
