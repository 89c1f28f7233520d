// Goes through the tokens of a function's body or a variable's initial value, and knows which instruction
// each is in.
#ifndef KJIT_PTX_CURSOR_H
#define KJIT_PTX_CURSOR_H

#include "ptx/items.h"

struct cursor {
    struct ptx_reader reader;
    struct bytes opcode; // Empty outside an instruction.
    const char *start;   // Of the instruction, with its predicate.
    bool in_declaration;
};

struct cursor kjit_ptx_body(const struct ptx_item *item);
void kjit_ptx_step(struct cursor *cursor);

static inline bool at_opcode(const struct cursor *cursor) {
    return cursor->opcode.size && cursor->reader.token.data == cursor->opcode.data;
}

// The type that an opcode ends with, or TYPE_none.
unsigned kjit_ptx_opcode_type(struct bytes opcode);

enum { MOST_LOAD_LANES = 8 };

// ld.param[.vN].TYPE registers, [parameter+offset];
struct param_load {
    struct bytes registers[MOST_LOAD_LANES];
    size_t lanes, param;
    uint64_t offset;
    unsigned type; // Of 8 to 64 bits.
    const char *end;
};

// False unless the cursor is at the opcode of such a load, with no predicate, of one of `params`.
bool kjit_ptx_read_param_load(const struct cursor *cursor, const declaration_vector *params,
                              struct param_load *out);

#endif
