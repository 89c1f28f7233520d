// Checks straight code. Each stretch is written twice. A guard works out its addresses ahead of time, makes
// one comparison for all those that lie at fixed distances from each other, and runs the stretch as it was.
// Only if that fails does the other copy run, which asks about each access by itself, and skips the bad ones.
// So a guard may be too strict, but never too lax.
//
// A stretch holds nothing that threads must run together, so it does no harm that they take different copies.
#include "bounds/ptx/write.h"

#include <inttypes.h>

enum { DEEPEST_VALUE = 24, LONGEST_STRETCH = 2000, MANY_REGISTERS = 64 };

static bool is_known_ahead(const struct stretch *stretch, const struct use *use) {
    return !is_within(stretch, use->writer) || use->writer->depth;
}

static unsigned depth_of(const struct stretch *stretch, const struct statement *statement) {
    unsigned depth = statement->is_pure;
    for (size_t i = 1; depth && i < statement->uses.count; i++) {
        const struct use *use = &statement->uses.items[i];
        if (!is_known_ahead(stretch, use)) return 0;
        if (is_within(stretch, use->writer) && use->writer->depth >= depth) depth = use->writer->depth + 1;
    }
    return depth > DEEPEST_VALUE ? 0 : depth;
}

struct statement *kjit_bounds_last_writer(const struct stretch *stretch, const struct symbol *symbol) {
    for (const struct reader_list *it = symbol->writers; it && it->statement >= stretch->first; it = it->next)
        if (it->statement < stretch->end) return it->statement;
    return NULL;
}

static const char *result_ahead(struct code *code, const struct stretch *stretch, struct statement *statement,
                                int turn) {
    if (statement->copy[turn]) return statement->copy[turn];
    const struct use *uses = statement->uses.items;
    const char **names = kjit_bounds_make(code, statement->uses.count * sizeof *names);
    for (size_t i = 1; i < statement->uses.count; i++)
        if (uses[i].symbol) names[i] = kjit_bounds_value(code, stretch, &uses[i], turn);
    names[0] = kjit_bounds_register(code, uses->symbol->bits);
    kjit_bounds_write_bare(code, statement, names);
    return statement->copy[turn] = names[0];
}

const char *kjit_bounds_value(struct code *code, const struct stretch *stretch, const struct use *use,
                              int turn) {
    if (is_within(stretch, use->writer)) return result_ahead(code, stretch, use->writer, turn);
    struct statement *last = turn ? kjit_bounds_last_writer(stretch, use->symbol) : NULL;
    return last ? result_ahead(code, stretch, last, 0) : use->symbol->name;
}

// Follows an address back to where its extent is to be had before the stretch.
static bool find_source(struct code *code, const struct stretch *stretch, const struct operand *operand,
                        struct source *out) {
    while ((*out = kjit_bounds_source(code, operand)).carrier && is_within(stretch, operand->uses->writer)) {
        const struct statement *writer = operand->uses->writer;
        struct transfer transfer = kjit_bounds_transfer(code, writer, writer->uses.items);
        if (transfer.kind != TRANSFER_COPY) return false;
        operand = transfer.a;
    }
    return true;
}

// Takes the constants that the stretch adds to the base into the group's distances.
static void find_base(const struct stretch *stretch, struct group *group) {
    while (is_within(stretch, group->base->writer)) {
        const struct statement *writer = group->base->writer;
        const struct operand *operands = writer->operands.items;
        const struct symbol *from = register_of(&operands[1]);
        bool adds = is_op(writer, "add") && !kjit_bounds_has(writer, "sat *x2") &&
                    writer->operands.count == 3 && operands[2].shape == OPERAND_NUMBER &&
                    operands[2].value == (int32_t)operands[2].value;
        if (!from || from->bits != group->base->symbol->bits || operands[1].value) return;
        if (writer->piece || (!adds && !is_op(writer, "mov"))) return;
        group->low += adds ? operands[2].value : 0;
        group->high += adds ? operands[2].value : 0;
        group->base = operands[1].uses;
    }
}

static bool can_merge(const struct stretch *stretch, const struct group *a, const struct group *b) {
    bool is_same_value = is_within(stretch, a->base->writer) ? a->base->writer == b->base->writer
                                                             : !is_within(stretch, b->base->writer);
    return a->base->symbol == b->base->symbol && is_same_value && a->space == b->space &&
           a->source.root == b->source.root && a->source.carrier == b->source.carrier && !a->predicated &&
           !b->predicated;
}

static bool add_access(struct code *code, struct stretch *stretch, const struct statement *statement,
                       const struct access *access) {
    const struct operand *address = access->address;
    struct group group = {address->uses, .space = access->space, .low = address->value + access->skipped,
                          .high = address->value + access->skipped + access->size,
                          .predicated = statement->predicate.symbol ? statement : NULL};
    if (!is_known_ahead(stretch, &statement->predicate)) return false;
    if (address->use_count && !is_known_ahead(stretch, address->uses)) return false;
    if (!find_source(code, stretch, address, &group.source)) return false;
    if (!group.source.root && !group.source.carrier)
        return stretch->is_unguarded = statement == stretch->first;
    find_base(stretch, &group);
    for (struct group *it = stretch->groups; it < stretch->groups + stretch->group_count; it++) {
        if (!can_merge(stretch, it, &group)) continue;
        if (group.low < it->low) it->low = group.low;
        if (group.high > it->high) it->high = group.high;
        return true;
    }
    // What comes after a branch may be there because its pointer is not always valid.
    if (stretch->group_count == MOST_GROUPS || stretch->has_exit) return false;
    stretch->groups[stretch->group_count++] = group;
    return true;
}

static bool is_exit(const struct statement *statement) {
    const struct symbol *target =
        statement->operands.count == 1 ? symbol_of(statement->operands.items) : NULL;
    return target && statement->predicate.symbol && strcmp(statement->opcode, "bra") == 0;
}

void kjit_bounds_find_stretch(struct code *code, struct statement *first, struct statement *limit,
                              struct stretch *out) {
    *out = (struct stretch){.first = first, .end = first};
    if (limit - first > LONGEST_STRETCH) limit = first + LONGEST_STRETCH;
    for (; out->end < limit && !out->is_unguarded; out->end++) {
        struct statement *statement = out->end;
        if (!statement->is_movable && !is_exit(statement)) return;
        out->has_exit |= !statement->is_movable;
        for (size_t i = 0; i < statement->access_count; i++)
            if (!add_access(code, out, statement, &statement->accesses[i])) return;
        statement->depth = depth_of(out, statement);
        statement->copy[0] = statement->copy[1] = NULL;
    }
}

// A variable's own state space needs no generic address, and one comparison does for both ends.
static void compare_in_space(struct code *code, const struct group *group, const char *base, unsigned bits,
                             const char *travel, const char *passes) {
    const struct symbol *variable = group->source.root->symbol;
    const char *start = kjit_bounds_variable_address(code, variable);
    const char *size = COMPUTE(64, "mov.b64 %s", kjit_bounds_variable_size(code, variable));
    const char *room =
        COMPUTE(64, "max.s64 %s, 0", COMPUTE(64, "sub.s64 %s, %" PRId64, size, group->high - group->low - 1));
    if (bits == 32) start = COMPUTE(32, "cvt.u32.u64 %s", start);
    const char *offset = COMPUTE(bits, "sub.s%u %s, %s", bits, base, start);
    offset =
        COMPUTE(bits, "add.s%u %s, %" PRId64, bits, offset, bits == 32 ? (int32_t)group->low : group->low);
    LINE("setp.lt.and.u%u %s, %s, %s, %s;", bits, passes, offset,
         bits == 32 ? COMPUTE(32, "cvt.u32.u64 %s", room) : room, passes);
    if (!travel) return;
    if (bits == 32) offset = COMPUTE(64, "cvt.u64.u32 %s", offset);
    LINE("setp.lt.and.u64 %s, %s, %s, %s;", passes, COMPUTE(64, "add.s64 %s, %s", offset, travel), room,
         passes);
}

void kjit_bounds_compare(struct code *code, const struct group *group, const char *base, const char *travel,
                         const char *passes) {
    const struct root *root = group->source.root;
    const struct symbol *symbol = group->base->symbol;
    unsigned bits = symbol->kind == SYMBOL_VARIABLE ? 64 : symbol->bits;
    enum space space = group->space;
    if (symbol->kind == SYMBOL_VARIABLE) {
        base = COMPUTE(64, "mov.u64 %s", base);
        space = kjit_bounds_variable_space(code, symbol);
    }
    if (kjit_bounds_is_own_space(code, root, space)) {
        compare_in_space(code, group, base, bits, travel, passes);
        return;
    }
    struct held_extent range = kjit_bounds_moved_extent(code, group->source, group->low, group->high);
    base = kjit_bounds_generic(code, base, bits, space);
    for (int i = 0; i < (travel ? 2 : 1); i++) {
        if (i) base = COMPUTE(64, "add.s64 %s, %s", base, travel);
        LINE("setp.ge.and.s64 %s, %s, %s, %s;", passes, base, range.start, passes);
        LINE("setp.le.and.s64 %s, %s, %s, %s;", passes, base, range.end, passes);
    }
}

static void write_guard(struct code *code, const struct stretch *stretch, const char *otherwise) {
    const char *passes = COMPUTE(1, "setp.eq.u32 0, 0");
    for (const struct group *group = stretch->groups; group < stretch->groups + stretch->group_count;
         group++) {
        const struct statement *predicated = group->predicated;
        const char *own = predicated ? COMPUTE(1, "setp.eq.u32 0, 0") : passes;
        kjit_bounds_compare(code, group, kjit_bounds_value(code, stretch, group->base, 0), NULL, own);
        if (!predicated) continue;
        const char *is_off = kjit_bounds_value(code, stretch, &predicated->predicate, 0);
        if (!predicated->is_negated) is_off = COMPUTE(1, "not.pred %s", is_off);
        LINE("and.pred %s, %s, %s;", passes, passes, COMPUTE(1, "or.pred %s, %s", own, is_off));
    }
    LINE("@!%s bra %s;", passes, otherwise);
}

static struct statement *write_stretch(struct code *code, struct statement *first, struct statement *limit) {
    const char *exact = kjit_bounds_label(code), *done = kjit_bounds_label(code);
    struct stretch found, *stretch = &found;
    kjit_bounds_find_stretch(code, first, limit, stretch);
    while (!stretch->end[-1].access_count) stretch->end--;
    if (stretch->is_unguarded) {
        kjit_bounds_write_exactly(code, stretch);
        return stretch->end;
    }
    write_guard(code, stretch, exact);
    for (const struct statement *it = first; it < stretch->end; it++) kjit_bounds_write_statement(code, it);
    LINE("bra %s;\n%s:", done, exact);
    // This keeps spills out of the usual path. Where there are none, it was measured to cost more than it
    // gains.
    if (code->rewriting->takes_frequencies && code->info && code->info->registers > MANY_REGISTERS)
        LINE(".pragma \"frequency 1\";");
    kjit_bounds_write_exactly(code, stretch);
    LINE("%s:", done);
    return stretch->end;
}

// The branch that ends a loop of one block, which starts at `label`. NULL if there is none.
static struct statement *loop_end(struct statement *label, const struct statement *limit) {
    struct statement *it = label + 1;
    while (it < limit && it->is_movable) it++;
    bool loops = it < limit && is_op(it, "bra") && it->predicate.symbol && it->operands.count == 1 &&
                 symbol_of(it->operands.items) == label->label;
    return loops ? it : NULL;
}

static void write_range(struct code *code, struct statement *it, struct statement *limit) {
    while (it < limit) {
        if (it->access_count) {
            it = write_stretch(code, it, limit);
            continue;
        }
        kjit_bounds_write_statement(code, it);
        struct statement *branch = it->kind == LABEL ? loop_end(it, limit) : NULL;
        const char *done = branch ? kjit_bounds_label(code) : NULL;
        it++;
        if (!branch || !kjit_bounds_write_loop(code, it, branch, done)) continue;
        const char *again = kjit_bounds_label(code);
        LINE("%s:\n.pragma \"nounroll\";", again);
        write_range(code, it, branch);
        LINE("@%s%s bra %s;\n%s:", branch->is_negated ? "!" : "", branch->predicate.symbol->name, again,
             done);
        it = branch + 1;
    }
}

void kjit_bounds_write_checked(struct code *code) {
    struct statement *it = code->statements.items, *limit = it ? it + code->statements.count : NULL;
    // The prologue names variables, so their declarations go first.
    for (struct statement *each = it; each < limit; each++) {
        if (each->kind != DECLARATION || each->scope->outer || each->label) continue;
        kjit_bounds_write_statement(code, each);
        each->text.size = 0;
    }
    kjit_bounds_write_prologue(code);
    write_range(code, it, limit);
}
