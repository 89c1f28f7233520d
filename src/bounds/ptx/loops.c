// Checks a whole loop before it starts. That takes a loop of one block whose addresses and whose counter each
// move by the same amount in every turn. Working out the first two turns gives those amounts. The last turn
// is guessed by a division, and the guess is then tried against the loop's own condition, so nothing rests on
// it. If the first and the last address are within the extent, and nothing wraps around, so are all between.
#include "bounds/ptx/write.h"

enum { FEWEST_TURNS = 4 }; // A shorter loop costs less with a guard in each turn.

enum { NEARBY_STATEMENTS = 200 };

struct loop {
    struct code *code;
    struct stretch stretch;
    bool knows_steps;
    const char *last_turn, *passes;
};

static enum trend trend_of(const struct loop *loop, const struct use *use, struct symbol **stepped) {
    *stepped = use->symbol;
    if (is_within(&loop->stretch, use->writer)) {
        *stepped = use->writer->stepped;
        return use->writer->trend;
    }
    if (!use->symbol || !kjit_bounds_last_writer(&loop->stretch, use->symbol)) return TREND_FIXED;
    return !loop->knows_steps || use->symbol->is_stepped ? TREND_STEPPED : TREND_NONE;
}

static bool widens(const struct statement *statement) {
    return kjit_is_among(kjit_bytes(statement->opcode), "mul.wide.*32 mad.wide.*32 cvt.*64.s32 cvt.*64.u32");
}

static enum trend find_trend(const struct loop *loop, struct statement *statement) {
    if (!statement->depth) return TREND_NONE;
    unsigned moving = 0; // A bit for each operand.
    enum trend trend = TREND_FIXED;
    for (size_t i = 1; i < statement->operands.count; i++) {
        const struct operand *operand = &statement->operands.items[i];
        for (size_t j = 0; j < operand->use_count; j++) {
            struct symbol *stepped;
            enum trend own = trend_of(loop, &operand->uses[j], &stepped);
            if (own == TREND_FIXED) continue;
            unsigned bits = operand->uses[j].symbol->bits;
            if (own == TREND_NONE || operand->shape != OPERAND_NAME || i > 3 || bits < 32) return TREND_NONE;
            trend = moving ? TREND_LINEAR : own;
            statement->stepped = stepped;
            moving |= 1U << i;
        }
    }
    if (!moving) return TREND_FIXED;
    if (kjit_bounds_has(statement, "sat hi *x2 *8 *16")) return TREND_NONE;
    if (is_op(statement, "mov add") || (is_op(statement, "sub") && moving == 2)) return trend;
    // A register that holds 64 bits may be read as 32.
    if (widens(statement) && (moving & 2) && register_of(&statement->operands.items[1])->bits != 32)
        return TREND_NONE;
    if (is_op(statement, "mul mad")) return (moving & 6) == 6 ? TREND_NONE : TREND_LINEAR;
    return is_op(statement, "sub neg cvt cvta") || (is_op(statement, "shl") && moving == 2) ? TREND_LINEAR
                                                                                            : TREND_NONE;
}

// The first pass finds the registers that end each turn a fixed amount further on.
static void find_trends(struct loop *loop) {
    struct statement *first = loop->stretch.first, *end = loop->stretch.end;
    for (struct statement *it = first; it < end; it++) it->trend = find_trend(loop, it);
    for (struct statement *it = first; it < end; it++)
        for (size_t i = 0; i < it->uses.count && it->uses.items[i].is_written; i++)
            it->uses.items[i].symbol->is_stepped =
                it->trend == TREND_STEPPED && it->stepped == it->uses.items[i].symbol;
    loop->knows_steps = true;
    for (struct statement *it = first; it < end; it++) it->trend = find_trend(loop, it);
}

// The step of a value that only has constants added to it. Else zero.
static int64_t constant_step(const struct loop *loop, const struct use *use) {
    struct symbol *stepped;
    if (trend_of(loop, use, &stepped) != TREND_STEPPED) return 0;
    int64_t step = 0;
    for (const struct statement *it = kjit_bounds_last_writer(&loop->stretch, stepped);
         is_within(&loop->stretch, it);) {
        const struct operand *operands = it->operands.items;
        bool adds = is_op(it, "add") && it->operands.count == 3 && operands[2].shape == OPERAND_NUMBER;
        if ((!adds && !is_op(it, "mov")) || !operands[1].use_count) return 0;
        if (adds && operands[2].value != (int32_t)operands[2].value) return 0;
        if (adds) step += operands[2].value;
        it = operands[1].uses->writer;
    }
    return step == (int32_t)step ? step : 0;
}

static const char *step_of(struct loop *loop, const struct use *use) {
    struct code *code = loop->code;
    const char *first = kjit_bounds_value(code, &loop->stretch, use, 0);
    const char *second = kjit_bounds_value(code, &loop->stretch, use, 1);
    return COMPUTE(use->symbol->bits, "sub.s%u %s, %s", use->symbol->bits, second, first);
}

// How far a value moves from the first turn to the last, in 64 bits.
static const char *travel_of(struct loop *loop, const struct use *use) {
    struct code *code = loop->code;
    int64_t constant = constant_step(loop, use);
    if (constant) return COMPUTE(64, "mul.wide.s32 %s, %d", loop->last_turn, (int)constant);
    const char *step = step_of(loop, use);
    if (use->symbol->bits == 64) {
        const char *narrow = COMPUTE(32, "cvt.u32.u64 %s", step);
        LINE("setp.eq.and.s64 %s, %s, %s, %s;", loop->passes, step, COMPUTE(64, "cvt.s64.s32 %s", narrow),
             loop->passes);
        step = narrow;
    }
    return COMPUTE(64, "mul.wide.s32 %s, %s", step, loop->last_turn);
}

// A 32-bit value that is widened moves evenly only while it does not wrap around.
static void forbid_wrapping(struct loop *loop, const struct statement *statement) {
    struct code *code = loop->code;
    struct symbol *stepped;
    char sign = statement->opcode[strlen(statement->opcode) - 3];
    for (size_t i = 1; i < 3 && i < statement->operands.count; i++) {
        const struct operand *operand = &statement->operands.items[i];
        if (!operand->use_count || trend_of(loop, operand->uses, &stepped) == TREND_FIXED) continue;
        const char *first = COMPUTE(64, "cvt.%c64.%c32 %s", sign, sign,
                                    kjit_bounds_value(code, &loop->stretch, operand->uses, 0));
        const char *last = COMPUTE(64, "add.s64 %s, %s", first, travel_of(loop, operand->uses));
        if (sign == 's') last = COMPUTE(64, "add.s64 %s, 0x80000000", last);
        LINE("setp.le.and.u64 %s, %s, 0xffffffff, %s;", loop->passes, last, loop->passes);
    }
}

// The loop goes on while `counter` compares so with `limit`.
struct condition {
    const struct operand *counter, *limit;
    const char *test, *type;
};

static bool find_condition(const struct loop *loop, const struct statement *branch, struct condition *out) {
    // Each test is next to its negation, and two away from its mirror image.
    static const char *const tests[] = {"lt", "ge", "gt", "le", "ne", "eq"};
    const struct statement *compare = branch->predicate.writer;
    struct symbol *stepped;
    if (!is_within(&loop->stretch, compare) || !compare->depth || compare->operands.count != 3 ||
        !kjit_is_among(kjit_bytes(compare->opcode), "setp.*32 setp.*64") ||
        strlen(compare->opcode) != strlen("setp.lt.s32"))
        return false;
    size_t test = 0, moving = 0;
    while (test < COUNT_OF(tests) && !kjit_bounds_has(compare, tests[test])) test++;
    for (size_t i = 1; i <= 2; i++) {
        const struct operand *operand = &compare->operands.items[i];
        if (operand->shape == OPERAND_NUMBER) continue;
        if (!register_of(operand) || operand->value) return false;
        enum trend trend = trend_of(loop, operand->uses, &stepped);
        if (trend == TREND_NONE || (trend != TREND_FIXED && moving)) return false;
        if (trend != TREND_FIXED) moving = i;
    }
    if (!moving || test == COUNT_OF(tests)) return false;
    if (moving == 2 && test < 4) test ^= 2;
    test ^= branch->is_negated;
    *out = (struct condition){&compare->operands.items[moving], &compare->operands.items[3 - moving],
                              tests[test], compare->opcode + strlen("setp.lt.")};
    return register_of(out->counter)->bits >= 32 && register_of(out->counter)->bits <= 64;
}

static void count_turns(struct loop *loop, const struct condition *condition, const char *otherwise) {
    struct code *code = loop->code;
    const struct use *counter = condition->counter->uses;
    unsigned bits = counter->symbol->bits;
    const char *first = kjit_bounds_value(code, &loop->stretch, counter, 0), *step = step_of(loop, counter);
    const char *limit = condition->limit->use_count
                            ? kjit_bounds_value(code, &loop->stretch, condition->limit->uses, 0)
                            : kjit_bounds_text(code, "%.*s", BYTES_ARGS(condition->limit->text));
    const char *distance = COMPUTE(bits, "sub.s%u %s, %s", bits, limit, first), *divisor;
    int64_t constant = constant_step(loop, counter);
    if (constant)
        divisor = kjit_bounds_text(code, "%d", (int)constant);
    else
        divisor =
            COMPUTE(bits, "selp.b%u 1, %s, %s", bits, step, COMPUTE(1, "setp.eq.s%u %s, 0", bits, step));
    if (*condition->test == 'l' || *condition->test == 'g')
        distance = COMPUTE(bits, "add.s%u %s, %s", bits, distance, divisor);
    if (condition->test[1] == 't')
        distance = COMPUTE(bits, "add.s%u %s, %d", bits, distance, *condition->test == 'l' ? -1 : 1);
    if (constant) {
        const char *is_short = COMPUTE(1, "setp.%s.s%u %s, %lld", constant > 0 ? "lt" : "gt", bits, distance,
                                       (long long)constant * (FEWEST_TURNS - 1));
        LINE("@%s bra %s;", is_short, otherwise);
    }
    // The assembler makes a full division even of one by a constant.
    uint64_t size = (uint64_t)llabs(constant);
    if (constant < 0) distance = COMPUTE(bits, "neg.s%u %s", bits, distance);
    if (constant) divisor = kjit_bounds_text(code, "%llu", (unsigned long long)size);
    const char *last_turn = size && !(size & (size - 1))
                                ? COMPUTE(bits, "shr.s%u %s, %d", bits, distance, __builtin_ctzll(size))
                                : COMPUTE(bits, "div.s%u %s, %s", bits, distance, divisor);
    const char *then = COMPUTE(bits, "mad.lo.s%u %s, %s, %s", bits, last_turn, step, first);
    const char *goes_on = COMPUTE(1, "setp.%s.%s %s, %s", condition->test, condition->type, then, limit);
    loop->passes = COMPUTE(1, "setp.ge.and.s%u %s, %d, !%s", bits, last_turn, FEWEST_TURNS - 1, goes_on);
    if (bits == 64) LINE("setp.le.and.s64 %s, %s, 0x7fffffff, %s;", loop->passes, last_turn, loop->passes);
    loop->last_turn = bits == 64 ? COMPUTE(32, "cvt.u32.u64 %s", last_turn) : last_turn;
    if (!constant) LINE("@!%s bra %s;", loop->passes, otherwise);
}

// Whether the registers carry the same extent in every turn.
static bool keeps_extent(struct loop *loop, const struct symbol *carrier) {
    const struct statement *writer = carrier ? kjit_bounds_last_writer(&loop->stretch, carrier) : NULL;
    while (writer) {
        if (!writer->depth) return false;
        struct transfer transfer = kjit_bounds_transfer(loop->code, writer, writer->uses.items);
        if (transfer.kind != TRANSFER_COPY || !register_of(transfer.a)) return false;
        writer = transfer.a->uses->writer;
        if (!is_within(&loop->stretch, writer)) return register_of(transfer.a) == carrier;
    }
    return true;
}

static bool can_hoist(struct loop *loop, const struct statement *branch) {
    const struct stretch *stretch = &loop->stretch;
    struct symbol *stepped;
    if (stretch->end != branch || stretch->is_unguarded || !stretch->group_count) return false;
    // That marks what is left over from unrolling, which has few turns.
    for (const struct statement *it = stretch->first; it < branch; it++) {
        if (it->kind != DIRECTIVE) continue;
        struct ptx_reader reader = kjit_ptx_reader(it->text);
        if (kjit_ptx_accept(&reader, ".pragma") && looks_at(&reader, "\"nounroll\"")) return false;
    }
    find_trends(loop);
    for (const struct group *group = stretch->groups; group < stretch->groups + stretch->group_count; group++)
        if (trend_of(loop, group->base, &stepped) == TREND_NONE || !keeps_extent(loop, group->source.carrier))
            return false;
    return true;
}

// Sets the loop's counters and pointers again, as the code just before it did. The assembler joins the
// accesses of several turns into vectors only if it sees that right before the loop.
static void restart(const struct loop *loop) {
    struct statement *label = loop->stretch.first - 1, *it = label;
    if (label->label->readers->next) return;
    while (it > loop->code->statements.items && label - it < NEARBY_STATEMENTS) {
        it--;
        if (!it->is_movable && !is_op(it, "bar barrier")) return;
        if (!it->is_pure || !kjit_bounds_last_writer(&loop->stretch, it->uses.items->symbol)) continue;
        const struct stretch since = {it, .end = label};
        bool holds = kjit_bounds_last_writer(&since, it->uses.items->symbol) == it;
        for (size_t i = 1; i < it->uses.count; i++)
            holds &= !it->uses.items[i].symbol || !kjit_bounds_last_writer(&since, it->uses.items[i].symbol);
        if (holds) kjit_bounds_write_bare(loop->code, it, NULL);
    }
}

bool kjit_bounds_write_loop(struct code *code, struct statement *first, struct statement *branch,
                            const char *done) {
    struct loop loop = {.code = code};
    struct condition condition;
    struct symbol *stepped;
    kjit_bounds_find_stretch(code, first, branch, &loop.stretch);
    if (!can_hoist(&loop, branch) || !find_condition(&loop, branch, &condition)) return false;
    const char *otherwise = kjit_bounds_label(code), *again = kjit_bounds_label(code);
    count_turns(&loop, &condition, otherwise);
    for (size_t i = 0; i < loop.stretch.group_count; i++) {
        const struct group *group = &loop.stretch.groups[i];
        const char *travel =
            trend_of(&loop, group->base, &stepped) == TREND_FIXED ? NULL : travel_of(&loop, group->base);
        kjit_bounds_compare(code, group, kjit_bounds_value(code, &loop.stretch, group->base, 0), travel,
                            loop.passes);
    }
    for (const struct statement *it = first; it < branch; it++)
        if (it->copy[0] && it->trend == TREND_LINEAR && widens(it)) forbid_wrapping(&loop, it);
    LINE("@!%s bra %s;", loop.passes, otherwise);
    restart(&loop);
    LINE("%s:", again);
    for (const struct statement *it = first; it < branch; it++) kjit_bounds_write_statement(code, it);
    LINE("@%s%s bra %s;", branch->is_negated ? "!" : "", branch->predicate.symbol->name, again);
    LINE("bra %s;\n%s:", done, otherwise);
    return true;
}
