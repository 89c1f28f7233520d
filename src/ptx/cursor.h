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

#endif
