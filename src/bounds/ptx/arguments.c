// Reads a kernel's origins off for the emulator.
#include "bounds/ptx/code.h"

// -1 unless the operand always derives from a pointer argument.
static int param_of(struct code *code, const struct operand *operand) {
    struct origin origin = kjit_bounds_origin(code, operand);
    bool is_argument = origin.root && origin.root->is_pointee && !origin.root->offset && origin.is_pointer;
    return is_argument ? origin.root->symbol->param : -1;
}

static bool lets_go(const struct statement *statement) {
    if (is_op(statement, "st atom call")) return true;
    const struct symbol *result = statement->operands.count ? register_of(statement->operands.items) : NULL;
    return result && result->start;
}

void kjit_bounds_list_argument_accesses(struct code *code) {
    struct rewriting *rewriting = code->rewriting;
    struct argument_trace *trace = rewriting->trace;
    trace->escapes =
        kjit_arena_alloc(rewriting->arena, code->kernel->param_count + 1, sizeof *trace->escapes);
    NEED(rewriting, trace->escapes);
    for (size_t i = 0; i < code->statements.count; i++) {
        const struct statement *statement = &code->statements.items[i];
        // Of a copy's two, the second is of global memory.
        int param = statement->access_count
                        ? param_of(code, statement->accesses[statement->access_count - 1].address)
                        : -1;
        uint32_t text_at = (uint32_t)(statement->text.data - rewriting->image->ptx.data);
        if (param >= 0)
            NEED(rewriting, PUSH(rewriting->arena, &trace->accesses,
                                 (struct argument_access){text_at, (uint32_t)param}));
        for (size_t j = 1; j < statement->operands.count && lets_go(statement); j++) {
            const struct operand *operand = &statement->operands.items[j];
            if (operand->shape == OPERAND_NAME && (param = param_of(code, operand)) >= 0)
                trace->escapes[param] = true;
        }
    }
}
