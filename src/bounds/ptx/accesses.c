// Says what each instruction is: which memory it reaches, and whether it may be copied or run ahead of time.
// One that has an address and is not known here is named as unchecked.
#include "bounds/ptx/code.h"

enum { LONGEST_CHAIN = 16 };

// Gives the next modifier, without its dot, or an empty one.
static struct bytes next_modifier(const char **at) {
    const char *dot = strchr(*at, '.');
    if (!dot) return (struct bytes){"", 0};
    *at = dot + 1;
    return (struct bytes){*at, strcspn(*at, ".")};
}

bool kjit_bounds_has(const struct statement *statement, const char *modifiers) {
    struct bytes modifier;
    for (const char *at = statement->opcode; (modifier = next_modifier(&at)).size;)
        if (kjit_is_among(modifier, modifiers)) return true;
    return false;
}

// Zero if it has no type.
static uint32_t size_of(const struct statement *statement) {
    uint32_t lanes = 1, bits = 0;
    struct bytes modifier;
    for (const char *at = statement->opcode; (modifier = next_modifier(&at)).size;) {
        if (kjit_is_among(modifier, "v2 v4 v8")) lanes = (uint32_t)(modifier.data[1] - '0');
        for (unsigned type = 1; type < TYPE_COUNT; type++)
            if (bytes_are(modifier, kjit_ptx_types[type].name)) bits = type_bits(type);
    }
    return lanes * (bits / 8);
}

static enum space space_of(const struct statement *statement) {
    static const char *const names[] = {
        [SPACE_PARAM] = "param param::*", "local", "shared shared::*", "global", "const"};
    enum space space = SPACE_PARAM;
    while (space < SPACE_NONE && !kjit_bounds_has(statement, names[space])) space++;
    return space;
}

struct symbol *kjit_bounds_fixed_address(const struct operand *operand, int64_t *offset) {
    uint64_t sum = 0;
    for (int i = 0; i < LONGEST_CHAIN; i++) {
        struct symbol *symbol = symbol_of(operand);
        if (!symbol) break;
        *offset = (int64_t)(sum += (uint64_t)operand->value);
        if (symbol->kind == SYMBOL_VARIABLE) return symbol;
        const struct statement *writer = symbol->writer;
        if (symbol->writes != 1 || symbol->param >= 0 || !writer->is_pure) break;
        if (writer->piece) return writer->piece;
        const struct operand *operands = writer->operands.items;
        if (is_op(writer, "add") && writer->operands.count == 3 && operands[2].shape == OPERAND_NUMBER)
            sum += (uint64_t)operands[2].value;
        else if (!is_op(writer, "mov cvta"))
            break;
        operand = &operands[1];
    }
    return NULL;
}

static bool is_surely_within(const struct access *access) {
    int64_t offset;
    const struct symbol *variable = kjit_bounds_fixed_address(access->address, &offset);
    if (variable && variable == symbol_of(access->address) && access->space == SPACE_PARAM) return true;
    return variable && !variable->declaration.unsized && offset >= 0 &&
           (uint64_t)offset + access->skipped + access->size <= variable->declaration.size;
}

// False if it is of no known form.
static bool add_access(struct statement *statement, size_t index, struct access access) {
    if (index >= statement->operands.count || !access.size) return false;
    access.address = &statement->operands.items[index];
    const struct symbol *base = symbol_of(access.address);
    if (access.address->shape != OPERAND_ADDRESS || access.address->value != (int32_t)access.address->value)
        return false;
    if (access.address->use_count &&
        !(base && (base->kind == SYMBOL_VARIABLE || base->bits == 32 || base->bits == 64)))
        return false;
    if (!is_surely_within(&access)) statement->accesses[statement->access_count++] = access;
    return true;
}

// cp.async [to], [from], SIZE, and perhaps how much of that to read.
static bool add_copy(struct statement *statement) {
    const struct operand *operands = statement->operands.items;
    size_t count = statement->operands.count - kjit_bounds_has(statement, "L2::cache_hint");
    if (count < 3 || count > 4 || operands[2].shape != OPERAND_NUMBER) return false;
    struct access from = {ACCESS_LOAD, SPACE_GLOBAL, .size = (uint32_t)operands[2].value & 31};
    if (count == 4) from.actual_size = &operands[3];
    if (count == 4 && !register_of(&operands[3]) && operands[3].shape != OPERAND_NUMBER) return false;
    return add_access(statement, 0, (struct access){ACCESS_STORE, SPACE_SHARED, .size = from.size}) &&
           add_access(statement, 1, from);
}

static bool is_used(const struct use *result) {
    return result->symbol && (result->symbol->readers || result->symbol->is_result);
}

// The compiler reads three neighbours as a vector of four, so only the elements that are used count. False if
// none is: the assembler drops such a load.
static bool narrow_load(const struct statement *load, struct access *access) {
    const struct operand *result = load->operands.items;
    size_t first = 0, end = result->use_count;
    if (!end || kjit_bounds_has(load, "volatile relaxed acquire mmio")) return true;
    while (first < end && !is_used(&result->uses[first])) first++;
    while (first < end && !is_used(&result->uses[end - 1])) end--;
    uint32_t element = access->size / (uint32_t)result->use_count;
    access->skipped = (uint32_t)first * element;
    access->size = (uint32_t)(end - first) * element;
    return first < end;
}

static bool find_accesses(struct statement *statement) {
    bool has_address = false;
    for (size_t i = 0; i < statement->operands.count; i++)
        has_address |= *statement->operands.items[i].text.data == '[';
    if (!has_address) return !is_op(statement, "wgmma") || !kjit_bounds_has(statement, "mma_async");
    if (is_op(statement, "prefetch prefetchu applypriority createpolicy fence")) return true;
    if (is_op(statement, "cp") && kjit_bounds_has(statement, "ca cg")) return add_copy(statement);
    if (!is_op(statement, "ld ldu st atom red") || kjit_bounds_has(statement, "async bulk")) return false;
    struct access access = {ACCESS_UPDATE, space_of(statement), .size = size_of(statement)};
    if (is_op(statement, "ld ldu")) access.kind = ACCESS_LOAD;
    if (is_op(statement, "st")) access.kind = ACCESS_STORE;
    if (access.kind == ACCESS_LOAD && !narrow_load(statement, &access)) return true;
    return add_access(statement, is_op(statement, "st red") ? 0 : 1, access);
}

// Floating point is left out, since the assembler may fuse one copy and not the other.
static bool is_pure(const struct statement *statement) {
    const struct operand *operands = statement->operands.items;
    if (statement->predicate.symbol || statement->operands.count < 2) return false;
    const struct symbol *result = register_of(operands), *source = symbol_of(&operands[1]);
    if (!result || operands->shape != OPERAND_NAME || result->bits == 8 || result->bits > 64) return false;
    for (size_t i = 0; i < statement->uses.count; i++) {
        const struct use *use = &statement->uses.items[i];
        if (!use->symbol && !kjit_is_among(use->text, "%tid %ntid %ctaid %nctaid %laneid WARP_SZ"))
            return false;
    }
    if (is_op(statement, "ld"))
        return source && source->kind == SYMBOL_VARIABLE && source->param >= 0 && !source->writes;
    return is_op(statement,
                 "mov add sub mul mad shl shr and or xor not neg cvt cvta min max abs bfi bfe selp "
                 "setp lop3 prmt shf mul24 mad24") &&
           !kjit_bounds_has(statement, "cc f16* bf16* f32* f64 tf32");
}

static bool is_movable(const struct statement *statement) {
    if (statement->kind == OPEN || statement->kind == CLOSE) return !statement->scope->is_kept;
    if (statement->kind != INSTRUCTION) return statement->kind == DIRECTIVE || !statement->text.size;
    return !kjit_bounds_has(statement, "sync aligned") &&
           !is_op(statement, "bra brx call ret exit trap bar barrier activemask vote shfl alloca stacksave "
                             "stackrestore griddepcontrol");
}

// "cp.async.bulk" for the whole of its opcode.
static const char *family_of(struct code *code, const struct statement *statement) {
    const char *at = statement->opcode;
    int size = (int)strlen(statement->head);
    for (struct bytes part;
         kjit_is_among(part = next_modifier(&at), "async bulk tensor reduce mbarrier load store");)
        size += (int)part.size + 1;
    return kjit_bounds_text(code, "%.*s", size, statement->opcode);
}

static int by_offset(const void *left, const void *right) {
    int64_t a = (*(struct statement *const *)left)->operands.items[2].value;
    int64_t b = (*(struct statement *const *)right)->operands.items[2].value;
    return (a > b) - (a < b);
}

// The compiler takes a local variable's address as "add.u64 R, %SPL, OFFSET", or the same with the generic
// %SP. Each variable ends where the next begins.
static void divide_depot(struct code *code) {
    VECTOR(struct statement *) takers = {0};
    const struct symbol *depot = NULL, *local = NULL;
    for (size_t i = 0; i < code->statements.count; i++) {
        struct statement *it = &code->statements.items[i];
        const struct operand *operands = it->operands.items;
        if (!it->is_pure) continue;
        const struct symbol *to = register_of(operands), *from = symbol_of(&operands[1]);
        if (!from) continue;
        if (is_op(it, "mov") && strcmp(to->name, "%SPL") == 0 && to->writes == 1 &&
            from->kind == SYMBOL_VARIABLE)
            local = to, depot = from;
        if (depot && strcmp(it->opcode, "add.u64") == 0 &&
            kjit_is_among(kjit_bytes(from->name), "%SP %SPL") && it->operands.count == 3 &&
            operands[2].shape == OPERAND_NUMBER && (uint64_t)operands[2].value < depot->declaration.size)
            KEEP(code, &takers, it);
    }
    if (!takers.count) return;
    qsort(takers.items, takers.count, sizeof(struct statement *), by_offset);
    struct symbol *piece = NULL;
    for (size_t i = takers.count; i--;) {
        uint64_t offset = (uint64_t)takers.items[i]->operands.items[2].value;
        uint64_t end = piece ? piece->depot_offset : depot->declaration.size;
        if (offset < end) {
            piece = kjit_bounds_make(code, sizeof *piece);
            *piece = *depot;
            piece->declaration.size = end - offset;
            piece->depot_register = local;
            piece->depot_offset = offset;
            KEEP(code, &code->variables, piece);
        }
        takers.items[i]->piece = piece;
    }
}

void kjit_bounds_classify(struct code *code) {
    struct statement *first = code->statements.items;
    for (size_t i = 0; i < code->statements.count; i++) {
        first[i].is_movable = is_movable(&first[i]);
        first[i].is_pure = first[i].kind == INSTRUCTION && is_pure(&first[i]);
    }
    divide_depot(code);
    for (size_t i = 0; i < code->statements.count; i++) {
        if (first[i].kind != INSTRUCTION) continue;
        if (is_op(&first[i], "mapa"))
            kjit_bounds_note_unchecked(code, &first[i], "another block's shared memory");
        if (find_accesses(&first[i]) && (first[i].is_movable || !first[i].access_count)) continue;
        first[i].access_count = 0;
        kjit_bounds_note_unchecked(code, &first[i], family_of(code, &first[i]));
    }
}

const struct operand *kjit_bounds_callee(const struct statement *call, const struct operand **arguments) {
    const struct operand *operands = call->operands.items;
    size_t count = call->operands.count, at = count && operands->shape == OPERAND_LIST;
    *arguments = at + 1 < count && *operands[at + 1].text.data == '(' ? &operands[at + 1] : NULL;
    return at < count ? &operands[at] : NULL;
}

bool kjit_bounds_calls_checked(const struct statement *statement) {
    const struct operand *arguments,
        *callee = is_op(statement, "call") ? kjit_bounds_callee(statement, &arguments) : NULL;
    return callee && symbol_of(callee) && !symbol_of(callee)->is_extern;
}

// The compiler stores the arguments just before the call, so their registers still hold them.
const struct operand *kjit_bounds_passed(const struct statement *call, const struct use *argument) {
    const struct statement *store = argument->writer;
    if (!store || !is_op(store, "st") || argument->symbol->writes != 1 || store->operands.count != 2 ||
        store->predicate.symbol || store->operands.items[0].value || call - store > 1000)
        return NULL;
    const struct operand *value = &store->operands.items[1];
    const struct symbol *symbol = register_of(value);
    if (symbol ? symbol->bits != 64 : value->shape != OPERAND_NUMBER) return NULL;
    for (const struct statement *it = store; it < call; it++) {
        if (it->kind == LABEL && it->label->readers) return NULL;
        for (size_t i = 0; i < it->uses.count; i++)
            if (it->uses.items[i].is_written && it->uses.items[i].symbol == symbol) return NULL;
    }
    return value;
}
