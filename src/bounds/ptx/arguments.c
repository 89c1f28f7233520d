// Reads off a kernel's origins which accesses are held to its arguments' views, and which arguments get away.
#include "bounds/ptx/code.h"

// -1 unless it always derives from a pointer argument.
static int param_of(struct origin origin) {
    bool is_argument = origin.root && origin.root->is_pointee && !origin.root->offset && origin.is_pointer;
    return is_argument ? origin.root->symbol->param : -1;
}

// Something that an address is made from. It is lost if the address does not get its extent.
struct ingredient {
    struct symbol *symbol;
    bool is_lost;
};

typedef VECTOR(struct ingredient) ingredient_vector;

static void add_ingredient(struct code *code, ingredient_vector *all, struct symbol *symbol, bool is_lost) {
    if (!symbol || symbol->bits == 1 || symbol->is_walked[is_lost]) return;
    symbol->is_walked[is_lost] = true;
    int param = param_of(symbol->origin);
    if (param < 0) KEEP(code, all, (struct ingredient){symbol, is_lost});
    if (param >= 0 && is_lost) code->kernel->loses_view[param] = true;
}

static void add_sources(struct code *code, ingredient_vector *all, const struct statement *writer,
                        struct ingredient made) {
    // What is read from memory is not made from its address. A call's result may be made from its arguments.
    if (is_op(writer, "ld ldu atom") && !kjit_bounds_has(writer, "param param::*")) return;
    const struct use *written = writer->uses.items;
    while (written->symbol != made.symbol) written++;
    struct transfer transfer = kjit_bounds_transfer(code, writer, written);
    for (size_t i = 1; i < writer->operands.count; i++) {
        const struct operand *operand = &writer->operands.items[i];
        bool is_followed = operand == transfer.a || operand == transfer.b;
        bool is_offset = !is_followed && transfer.a && transfer.origin.is_pointer;
        for (size_t j = 0; j < operand->use_count && !is_offset; j++)
            add_ingredient(code, all, operand->uses[j].symbol, made.is_lost || !is_followed);
    }
}

// A function is given the extent of a plain argument, and not that of a struct's member.
static void add_passed(struct code *code, ingredient_vector *all, const struct statement *call) {
    const struct operand *arguments;
    kjit_bounds_callee(call, &arguments);
    for (size_t i = 0; arguments && i < arguments->use_count; i++) {
        const struct operand *passed = kjit_bounds_passed(call, &arguments->uses[i]);
        add_ingredient(code, all, passed ? register_of(passed) : arguments->uses[i].symbol, !passed);
    }
}

// Goes back from each address, to the arguments that reach it by a way that origins.c does not follow.
void kjit_bounds_find_lost_arguments(struct code *code) {
    ingredient_vector all = {0};
    for (size_t i = 0; i < code->statements.count; i++) {
        const struct statement *statement = &code->statements.items[i];
        for (size_t j = 0; j < statement->access_count; j++)
            add_ingredient(code, &all, register_of(statement->accesses[j].address), false);
        if (kjit_bounds_calls_checked(statement)) add_passed(code, &all, statement);
    }
    for (size_t i = 0; i < all.count; i++)
        for (const struct reader_list *it = all.items[i].symbol->writers; it; it = it->next)
            add_sources(code, &all, it->statement, all.items[i]);
}

static bool lets_go(const struct statement *statement) {
    if (is_op(statement, "st atom call")) return true;
    const struct symbol *result = statement->operands.count ? register_of(statement->operands.items) : NULL;
    return result && result->start;
}

void kjit_bounds_list_argument_accesses(struct code *code) {
    struct rewriting *rewriting = code->rewriting;
    struct argument_trace *trace = rewriting->trace;
    kjit_bounds_find_lost_arguments(code);
    trace->escapes = code->kernel->loses_view;
    for (size_t i = 0; i < code->statements.count; i++) {
        const struct statement *statement = &code->statements.items[i];
        // Of a copy's two, the second is of global memory.
        int param =
            statement->access_count
                ? param_of(kjit_bounds_origin(code, statement->accesses[statement->access_count - 1].address))
                : -1;
        uint32_t text_at = (uint32_t)(statement->text.data - rewriting->image->ptx.data);
        if (param >= 0)
            NEED(rewriting, PUSH(rewriting->arena, &trace->accesses,
                                 (struct argument_access){text_at, (uint32_t)param}));
        for (size_t j = 1; j < statement->operands.count && lets_go(statement); j++) {
            const struct operand *operand = &statement->operands.items[j];
            if (operand->shape == OPERAND_NAME && (param = param_of(kjit_bounds_origin(code, operand))) >= 0)
                trace->escapes[param] = true;
        }
    }
}
