// Finds the loads whose value may go unused, and the instructions that check/dead_loads.c must see to tell.
//
// A value is used by any instruction that reads it, but for one that only copies it or combines it with
// constants: that one passes it on. Most loads are used before the next branch, and need no following.
#include "emulator/check/unwritten.h"
#include "emulator/ptx/decoder.h"

enum { LOOK_AHEAD = 512 };

struct register_use {
    int64_t unseen;  // Its mentions, less those by instructions. A call's arguments and results are the rest.
    size_t holds;    // The load whose value it has, in the look ahead from that load, plus 1.
    size_t empty_in; // The stretch in which it is known to hold no open load's value, plus 1.
    bool may_hold;
};

#define EACH_REGISTER(it, all, span)                                            \
    for (uint32_t at = 0; at < (span).count; at++)                              \
        for (struct register_use *it = /* NOLINT(bugprone-macro-parentheses) */ \
             (span).rows[at] & 1 ? NULL : &(all)[(span).rows[at] / LANES];      \
             it; (it) = NULL)

static void count_mentions(const struct body *body, struct register_use *all) {
    for (size_t i = 0; i < body->mentions.count; i++) all[body->mentions.items[i] / LANES].unseen++;
    for (size_t i = 0; i < body->instructions.count; i++) {
        const struct instruction *in = &body->instructions.items[i];
        struct row_span sources[MAX_SOURCE_SPANS];
        for (uint32_t span = sources_of(in, sources); span--;)
            EACH_REGISTER(it, all, sources[span]) it->unseen--;
        EACH_REGISTER(it, all, results_of(in)) it->unseen--;
        if (in->guarded) all[in->guard / LANES].unseen--;
    }
    for (size_t i = 0; i < body->code->results.count; i++)
        if (body->code->results.items[i].in_row) all[body->code->results.items[i].at / LANES].unseen = 1;
}

static bool can_be_followed(const struct instruction *in, struct register_use *all) {
    EACH_REGISTER(it, all, results_of(in)) if (it->unseen > 0) return false;
    return true;
}

static bool passes_on(const struct instruction *in, struct register_use *all) {
    if (!in->written || in->has_address || in->lists || in->ends_run || HAS(in, cc) ||
        in->propagation == PROPAGATES_ITSELF)
        return false;
    int registers = 0;
    for (int i = in->written; i < in->operand_count; i++) registers += !(in->operands[i] & 1);
    return (registers == 1 || in->propagation == PROPAGATES_AS_COPY) && can_be_followed(in, all);
}

// Follows the one path that all lanes take from the load on.
static bool is_surely_used(const struct body *body, size_t load, struct register_use *all) {
    const struct instruction *first = body->instructions.items, *in = first + load;
    EACH_REGISTER(it, all, results_of(in)) it->holds = load + 1;
    in++;
    for (int step = 0; step < LOOK_AHEAD; step++) {
        struct row_span sources[MAX_SOURCE_SPANS];
        bool reads = false;
        for (uint32_t span = sources_of(in, sources); span--;)
            EACH_REGISTER(it, all, sources[span]) reads |= it->holds == load + 1;
        if ((reads && !in->passes_on) || (in->guarded && all[in->guard / LANES].holds == load + 1))
            return true;
        EACH_REGISTER(it, all, results_of(in)) it->holds = reads ? load + 1 : 0;
        bool jumps = in->run == kjit_emu_branch;
        if ((jumps && in->guarded) || in->run == kjit_emu_branch_indexed || in->run == kjit_emu_return) break;
        in = jumps ? first + in->offset : in + 1;
    }
    return false;
}

// Marks the registers that a followed value may be passed on to. One that passes it backwards in the code, to
// a register that no other value reaches, is then taken to use it.
static void spread(struct body *body, struct register_use *all) {
    enum { PASSES = 4 };
    for (int pass = 0; pass <= PASSES; pass++)
        for (size_t i = 0; i < body->instructions.count; i++) {
            struct instruction *in = &body->instructions.items[i];
            bool reads = false;
            for (int k = in->written; in->passes_on && k < in->operand_count; k++)
                reads |= !(in->operands[k] & 1) && all[in->operands[k] / LANES].may_hold;
            EACH_REGISTER(it, all, results_of(in)) {
                if (pass < PASSES) it->may_hold |= reads || in->may_be_dead;
                if (pass == PASSES && !it->may_hold) in->passes_on = false;
            }
        }
}

// Once a stretch has used a register or overwritten it, the rest of the stretch need not look at it.
static void mark_followers(struct body *body, struct register_use *all) {
    size_t stretch = 1;
    for (size_t i = 0; i < body->instructions.count; i++) {
        struct instruction *in = &body->instructions.items[i];
        struct row_span sources[MAX_SOURCE_SPANS];
        bool reads = false, overwrites = false;
        for (uint32_t span = sources_of(in, sources); span--;) EACH_REGISTER(it, all, sources[span]) {
                reads |= it->may_hold && it->empty_in != stretch;
                if (!in->passes_on && !in->guarded) it->empty_in = stretch;
            }
        const bool fills = in->may_be_dead || (reads && in->passes_on);
        EACH_REGISTER(it, all, results_of(in)) {
            overwrites |= it->may_hold && it->empty_in != stretch;
            if (fills || !in->guarded) it->empty_in = fills ? 0 : stretch;
        }
        in->follows_loads = fills || reads || overwrites || (in->guarded && all[in->guard / LANES].may_hold);
        in->has_prologue = in->follows_loads || in->guarded;
        stretch += in->ends_run;
    }
}

void kjit_emu_find_dead_loads(struct decoder *decoder) {
    struct body *body = &decoder->body;
    struct instruction *instructions = body->instructions.items;
    struct register_use *all = make(decoder, &decoder->scratch, body->code->register_count, sizeof *all);
    count_mentions(body, all);
    for (size_t i = 0; i < body->instructions.count; i++)
        instructions[i].passes_on = passes_on(&instructions[i], all);
    for (size_t i = 0; i < body->instructions.count; i++)
        instructions[i].may_be_dead = instructions[i].is_load && can_be_followed(&instructions[i], all) &&
                                      !is_surely_used(body, i, all);
    spread(body, all);
    mark_followers(body, all);
    // A register that is followed keeps a row to itself.
    for (uint32_t i = 0; i < body->code->register_count; i++)
        if (all[i].may_hold) NOTE(decoder, &body->mentions, i * LANES);
}
