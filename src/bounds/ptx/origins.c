// Finds which memory each register points into. A register that always derives from one variable or one
// parameter has that as its root, and costs nothing to follow. Any other that an access needs gets two more
// registers, which carry its extent as the code runs.
//
// PTX does not tell pointers from integers. So a sum follows the side that is a pointer for certain, and
// where neither is, whichever turns out to have an extent. What cannot be followed has no extent, and its
// accesses are checked by their address alone.
#include "bounds/ptx/code.h"

#include "ptx/redirect.h"

static const struct origin NUMBER = {.kind = ORIGIN_NUMBER}, LOADED = {.kind = ORIGIN_VARIES},
                           POINTER = {.kind = ORIGIN_VARIES, .is_pointer = true};

static struct root *root_of(struct code *code, struct symbol *symbol, bool is_pointee, uint32_t offset) {
    struct root *root = symbol->roots;
    while (root && (root->is_pointee != is_pointee || root->offset != offset)) root = root->next;
    if (root) return root;
    root = kjit_bounds_make(code, sizeof *root);
    *root = (struct root){symbol, is_pointee, offset, -1, symbol->roots};
    return symbol->roots = root;
}

struct origin kjit_bounds_origin(struct code *code, const struct operand *operand) {
    struct symbol *symbol = symbol_of(operand);
    if (!symbol || symbol->kind > SYMBOL_VARIABLE) return NUMBER;
    if (symbol->kind == SYMBOL_REGISTER) return symbol->origin;
    return (struct origin){ORIGIN_ROOT, root_of(code, symbol, false, 0), .is_pointer = true};
}

static void add_subtracted(struct origin *to, struct origin from) {
    to->less_pointer |=
        from.less_pointer || (to->less_root && from.less_root && to->less_root != from.less_root);
    to->less_loaded |= from.less_loaded;
    if (!to->less_root) to->less_root = from.less_root;
}

static struct origin join(struct origin a, struct origin b) {
    if (a.kind == ORIGIN_UNSET) return b;
    if (b.kind != ORIGIN_UNSET && (a.kind != b.kind || a.root != b.root)) {
        a.kind = ORIGIN_VARIES;
        a.root = NULL;
    }
    a.is_pointer |= b.is_pointer;
    add_subtracted(&a, b);
    return a;
}

static bool may_cancel(struct origin pointer, struct origin offset) {
    if (pointer.kind == ORIGIN_VARIES) return offset.less_pointer || offset.less_loaded || offset.less_root;
    return offset.less_pointer || (offset.less_root && offset.less_root == pointer.root);
}

static struct transfer sum(struct code *code, const struct operand *left, const struct operand *right) {
    struct origin a = kjit_bounds_origin(code, left), b = kjit_bounds_origin(code, right);
    if (a.kind == ORIGIN_NUMBER || (b.is_pointer && !a.is_pointer)) {
        const struct operand *other = left;
        struct origin origin = a;
        left = right, a = b;
        right = other, b = origin;
    }
    if (a.kind == ORIGIN_NUMBER) return (struct transfer){.origin = NUMBER};
    if (b.is_pointer || may_cancel(a, b) || (b.kind != ORIGIN_NUMBER && !a.is_pointer && may_cancel(b, a)))
        return (struct transfer){.origin = a.is_pointer ? POINTER : LOADED};
    if (a.is_pointer || b.kind == ORIGIN_NUMBER) return (struct transfer){TRANSFER_COPY, left, .origin = a};
    return (struct transfer){TRANSFER_EITHER, left, right, LOADED};
}

static struct transfer difference(struct code *code, const struct operand *left,
                                  const struct operand *right) {
    struct origin a = kjit_bounds_origin(code, left), b = kjit_bounds_origin(code, right);
    if (b.kind == ORIGIN_NUMBER) return sum(code, left, right);
    if (a.root && a.root == b.root) return (struct transfer){.origin = NUMBER};
    struct transfer result = {.origin = NUMBER};
    if (a.kind != ORIGIN_NUMBER && !b.is_pointer)
        result = (struct transfer){TRANSFER_DIFFERENCE, left, right, LOADED};
    result.origin.less_root = b.root;
    // The distance between two pointers may be added to a third, which points where the second does.
    result.origin.less_pointer = b.is_pointer && (!b.root || a.kind != ORIGIN_NUMBER);
    result.origin.less_loaded = !b.root;
    return result;
}

static const struct operand *malloc_size(const struct use *result) {
    const struct statement *call = result->writer;
    const struct operand *arguments,
        *callee = call && is_op(call, "call") ? kjit_bounds_callee(call, &arguments) : NULL;
    if (!callee || !bytes_are(callee->text, "malloc") || !arguments || arguments->use_count != 1) return NULL;
    return kjit_bounds_passed(call, arguments->uses);
}

static struct transfer loaded(struct code *code, const struct statement *load, const struct use *written) {
    const struct operand *address = &load->operands.items[1], *size;
    int64_t offset = 0;
    struct symbol *variable = kjit_bounds_fixed_address(address, &offset);
    struct transfer found = {TRANSFER_FIND, .origin = LOADED};
    if (!variable) return found;
    if (strcmp(variable->name, PTX_ADDRESS_TABLE) == 0)
        return (struct transfer){TRANSFER_VARIABLE, .origin = POINTER};
    if (variable == symbol_of(address) && (size = malloc_size(address->uses)) &&
        (!register_of(size) || register_of(size)->writes == 1))
        return (struct transfer){TRANSFER_MALLOC, size, .origin = POINTER};
    const struct operand *results = load->operands.items;
    if (variable->param < 0 || offset < 0 || results->use_count > 4 ||
        !kjit_bounds_has(load, "param param::*"))
        return found;
    uint64_t at = (uint64_t)offset + 8 * (uint64_t)(written - results->uses),
             bytes = variable->declaration.size;
    if (at + 8 > bytes || at > INT32_MAX || (!code->kernel && (bytes != 8 || variable->writes))) return found;
    bool is_pointer = code->info && (size_t)variable->param < code->info->param_count &&
                      code->info->param_types[variable->param].kind == KJIT_KIND_POINTER;
    return (struct transfer){
        TRANSFER_ROOT,
        .origin = {ORIGIN_ROOT, root_of(code, variable, true, (uint32_t)at), .is_pointer = is_pointer}};
}

static struct transfer copied(struct code *code, const struct operand *from) {
    return (struct transfer){TRANSFER_COPY, from, .origin = kjit_bounds_origin(code, from)};
}

// Only shared and local addresses survive in 32 bits.
static struct transfer converted(struct code *code, const struct statement *statement, unsigned bits) {
    struct transfer copy = copied(code, &statement->operands.items[1]);
    const struct root *root = copy.origin.root;
    bool is_short = root ? !root->is_pointee && root->symbol->declaration.space != SPACE_GLOBAL : true;
    if (kjit_bounds_has(statement, "f* bf* tf* *8 *16 sat") ||
        (bits < 64 && !(copy.origin.is_pointer && is_short)))
        return (struct transfer){.origin = NUMBER};
    return copy;
}

static struct transfer computed(struct code *code, const struct statement *statement,
                                const struct use *written) {
    const struct operand *operands = statement->operands.items;
    size_t count = statement->operands.count;
    unsigned bits = written->symbol->bits;
    const struct transfer none = {.origin = NUMBER};
    if (bits != 32 && bits != 64) return none;
    if (statement->piece)
        return (struct transfer){
            TRANSFER_ROOT,
            .origin = {ORIGIN_ROOT, root_of(code, statement->piece, false, 0), .is_pointer = true}};
    if (is_op(statement, "mapa alloca") || (count == 2 && kjit_is_among(operands[1].text, "%reserved_smem*")))
        return (struct transfer){TRANSFER_ALL, .origin = POINTER};
    if (count < 2 || kjit_bounds_has(statement, "f16* bf16* f32* f64 cc")) return none;
    if (is_op(statement, "ld ldu atom"))
        return kjit_bounds_has(statement, "b64 u64 s64") && bits == 64 ? loaded(code, statement, written)
                                                                       : none;
    if (operands->shape != OPERAND_NAME) return none;
    // A pointer that is shuffled, or copied as part of a struct, comes in halves.
    if (is_op(statement, "mov") && operands[1].shape == OPERAND_LIST)
        return bits == 64 ? (struct transfer){TRANSFER_FIND, .origin = LOADED} : none;
    if (is_op(statement, "mov")) return copied(code, &operands[1]);
    if (is_op(statement, "cvt")) return converted(code, statement, bits);
    if (is_op(statement, "cvta")) {
        struct transfer copy = copied(code, &operands[1]);
        if (copy.origin.kind == ORIGIN_NUMBER) return (struct transfer){.origin = POINTER};
        copy.origin.is_pointer = true;
        return copy;
    }
    if (is_op(statement, "neg not")) return difference(code, &(struct operand){0}, &operands[1]);
    if (count < 3) return none;
    if (is_op(statement, "add")) return sum(code, &operands[1], &operands[2]);
    if (is_op(statement, "sub")) return difference(code, &operands[1], &operands[2]);
    // Aligning and swizzling keep a pointer near where it was.
    if (operands[2].shape == OPERAND_NUMBER) {
        int64_t mask = bits == 32 ? (int32_t)operands[2].value : operands[2].value;
        if (is_op(statement, "and") ? mask < 0 && mask >= -4096
                                    : is_op(statement, "or xor") && mask >= 0 && mask < 4096)
            return copied(code, &operands[1]);
    }
    if (count < 4) return none;
    if (is_op(statement, "mad") && !kjit_bounds_has(statement, "hi")) {
        struct transfer copy = copied(code, &operands[3]);
        bool cancels = may_cancel(copy.origin, kjit_bounds_origin(code, &operands[1])) ||
                       may_cancel(copy.origin, kjit_bounds_origin(code, &operands[2]));
        return cancels && copy.origin.kind != ORIGIN_NUMBER ? (struct transfer){.origin = LOADED} : copy;
    }
    if (!is_op(statement, "selp") || !register_of(&operands[3])) return none;
    return (struct transfer){
        TRANSFER_SELECT, &operands[1], &operands[2],
        join(kjit_bounds_origin(code, &operands[1]), kjit_bounds_origin(code, &operands[2]))};
}

// Such as the padding up to an alignment, which leads to no other memory.
static bool is_small(const struct statement *statement) {
    const struct operand *operands = statement->operands.items;
    return is_op(statement, "and rem") && statement->operands.count == 3 &&
           operands[2].shape == OPERAND_NUMBER && (uint64_t)operands[2].value <= 1024;
}

struct transfer kjit_bounds_transfer(struct code *code, const struct statement *statement,
                                     const struct use *written) {
    struct transfer transfer = computed(code, statement, written);
    if (transfer.origin.is_pointer || is_op(statement, "setp ld ldu atom") || is_small(statement))
        return transfer;
    for (size_t i = 1; i < statement->operands.count; i++)
        add_subtracted(&transfer.origin, kjit_bounds_origin(code, &statement->operands.items[i]));
    return transfer;
}

typedef VECTOR(struct statement *) worklist;

static void enqueue(struct code *code, worklist *work, const struct reader_list *list) {
    for (; list; list = list->next) {
        if (!list->statement->is_queued) KEEP(code, work, list->statement);
        list->statement->is_queued = true;
    }
}

static bool same(struct origin a, struct origin b) {
    return a.kind == b.kind && a.root == b.root && a.is_pointer == b.is_pointer &&
           a.less_root == b.less_root && a.less_pointer == b.less_pointer && a.less_loaded == b.less_loaded;
}

static bool writes_register(const struct use *use) {
    return use->is_written && use->symbol->kind == SYMBOL_REGISTER;
}

static bool waits_for_operand(const struct statement *statement) {
    if (!is_op(statement, "mov cvt cvta neg not add sub and or xor mad selp")) return false;
    for (size_t i = 1; i < statement->operands.count; i++) {
        const struct symbol *symbol = register_of(&statement->operands.items[i]);
        if (symbol && symbol->origin.kind == ORIGIN_UNSET) return true;
    }
    return false;
}

// Origins only ever widen, and each can do so but a few times.
static void settle(struct code *code) {
    worklist work = {0};
    for (size_t i = 0; i < code->statements.count; i++)
        enqueue(code, &work, &(struct reader_list){&code->statements.items[i], NULL});
    for (size_t next = 0; next < work.count; next++) {
        struct statement *statement = work.items[next];
        statement->is_queued = false;
        if (waits_for_operand(statement)) continue;
        for (size_t i = 0; i < statement->uses.count; i++) {
            const struct use *use = &statement->uses.items[i];
            if (!writes_register(use)) continue;
            struct origin wider =
                join(use->symbol->origin, kjit_bounds_transfer(code, statement, use).origin);
            if (same(wider, use->symbol->origin)) continue;
            use->symbol->origin = wider;
            enqueue(code, &work, use->symbol->readers);
        }
    }
}

// Makes numbers of the registers that nothing here writes, or with `all` of those that still have no origin.
static bool assume_numbers(struct code *code, bool all) {
    bool any = false;
    for (size_t i = 0; i < code->statements.count; i++)
        for (size_t j = 0; j < code->statements.items[i].uses.count; j++) {
            struct symbol *symbol = code->statements.items[i].uses.items[j].symbol;
            if (!symbol || symbol->kind != SYMBOL_REGISTER || symbol->origin.kind != ORIGIN_UNSET) continue;
            if (!all && symbol->writes && symbol->param < 0) continue;
            symbol->origin = NUMBER;
            any = true;
        }
    return any;
}

typedef VECTOR(struct symbol *) symbol_vector;

static void carry(struct code *code, symbol_vector *carried, const struct operand *operand) {
    struct symbol *symbol = operand ? register_of(operand) : NULL;
    if (!symbol || symbol->origin.kind != ORIGIN_VARIES || symbol->start) return;
    symbol->start = kjit_bounds_text(code, "%%kjit_q%u", code->temporaries[3]++);
    symbol->end = kjit_bounds_text(code, "%%kjit_q%u", code->temporaries[3]++);
    KEEP(code, carried, symbol);
}

static void carry_for(struct code *code, symbol_vector *carried, const struct statement *statement) {
    for (size_t i = 0; i < statement->access_count; i++) {
        const struct access *access = &statement->accesses[i];
        carry(code, carried, access->address);
        const struct root *root = kjit_bounds_origin(code, access->address).root;
        code->needs_list |= !root && access->space != SPACE_GLOBAL;
    }
    if (!kjit_bounds_calls_checked(statement)) return;
    const struct operand *arguments;
    kjit_bounds_callee(statement, &arguments);
    code->needs_list = true;
    for (size_t i = 0; arguments && i < arguments->use_count; i++)
        carry(code, carried, kjit_bounds_passed(statement, &arguments->uses[i]));
}

static void list_variables(struct code *code, const struct statement *statement) {
    for (size_t i = 1; is_op(statement, "mov cvta") && i < statement->operands.count; i++) {
        struct symbol *symbol = symbol_of(&statement->operands.items[i]);
        if (!symbol || symbol->kind != SYMBOL_VARIABLE || symbol->listed_in) continue;
        symbol->listed_in = code;
        bool is_inner = symbol->scope && symbol->scope->outer;
        if (!is_inner) KEEP(code, &code->variables, symbol);
        // A function may give its caller the address.
        bool is_variadic = symbol->param >= 0 && symbol->declaration.unsized;
        if (is_inner || is_variadic || (!code->kernel && symbol->declaration.space == SPACE_SHARED))
            code->rewriting->hides_variables = true;
        if (is_inner || is_variadic)
            kjit_bounds_note_unchecked(code, statement,
                                       is_inner ? "a variable of inline assembly" : "variadic arguments");
    }
    for (size_t i = 0; i < statement->uses.count; i++)
        if (kjit_is_among(statement->uses.items[i].text, "%reserved_smem*"))
            code->rewriting->hides_variables = true;
    if (is_op(statement, "alloca")) {
        code->rewriting->hides_variables = true;
        kjit_bounds_note_unchecked(code, statement, "memory from alloca");
    }
}

void kjit_bounds_trace(struct code *code) {
    symbol_vector carried = {0};
    assume_numbers(code, false);
    settle(code);
    if (assume_numbers(code, true)) settle(code);
    for (size_t i = 0; i < code->statements.count; i++) {
        carry_for(code, &carried, &code->statements.items[i]);
        list_variables(code, &code->statements.items[i]);
    }
    for (size_t i = 0; i < carried.count; i++)
        for (const struct reader_list *it = carried.items[i]->writers; it; it = it->next) {
            const struct use *use = it->statement->uses.items;
            while (use->symbol != carried.items[i]) use++;
            struct transfer transfer = kjit_bounds_transfer(code, it->statement, use);
            if (transfer.kind == TRANSFER_MALLOC) continue;
            carry(code, &carried, transfer.a);
            carry(code, &carried, transfer.b);
        }
}
