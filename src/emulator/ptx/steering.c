// Finds the instructions that a thread reaches only because of what an atomic or a flag gave it. Only there
// may it count on having come after other threads' atomics: anywhere else, it came later by chance.
//
// It works forwards through the ranks, until nothing changes. A branch on a ticket, which is what a counter
// gave, steers the code up to where its arms meet. A branch on a polled value may be a wait, and so steers
// all that follows. So does a call, which may hold one.
#include "emulator/ptx/decoder.h"

// Code that these have not found counts as not steered.
enum { MOST_PASSES = 16 };

enum origin { ORIGIN_NONE, ORIGIN_TICKET, ORIGIN_POLL };

struct steering {
    const struct body *body;
    enum origin *registers, memory; // The second is of all that is not global.
    uint32_t until;                 // The rank at which the steered code ends.
    bool grew;
};

static enum origin origin_of_read(const struct instruction *in) {
    if (!in->has_address || !in->written) return ORIGIN_NONE;
    if (HAS(in, add) || HAS(in, inc) || HAS(in, dec) || HAS(in, min) || HAS(in, max))
        return in->operands[in->written + 1] == ZERO_ROW ? ORIGIN_POLL : ORIGIN_TICKET;
    const bool polls =
        in->is_strong || HAS(in, cas) || HAS(in, exch) || HAS(in, and) || HAS(in, or) || HAS(in, xor);
    return polls ? ORIGIN_POLL : ORIGIN_NONE;
}

static enum origin stronger(enum origin one, enum origin other) {
    return one > other ? one : other;
}

static void spread_to(struct steering *it, enum origin *to, enum origin origin) {
    it->grew |= origin > *to;
    *to = stronger(*to, origin);
}

// A guard counts as an operand, and an address does not.
static enum origin origin_of_operands(const struct steering *it, const struct instruction *in) {
    enum origin origin = in->guarded ? it->registers[in->guard / LANES] : ORIGIN_NONE;
    for (int i = in->written; i < in->operand_count; i++)
        if (!(in->operands[i] & 1) && !(in->addresses >> i & 1))
            origin = stronger(origin, it->registers[in->operands[i] / LANES]);
    return origin;
}

static void steer_up_to(struct steering *it, uint64_t index) {
    const uint32_t rank =
        index < it->body->instructions.count ? it->body->instructions.items[index].rank : UINT32_MAX;
    if (rank > it->until) it->until = rank;
}

static bool calls_code(const struct instruction *in) {
    const struct call_site *call = in->extra;
    return in->run == kjit_emu_call && (call->code || !call->callee);
}

static void follow(struct steering *it, size_t index) {
    struct instruction *in = &it->body->instructions.items[index];
    const bool branches = in->run == kjit_emu_branch;
    const bool leaves = in->run == kjit_emu_return || in->run == kjit_emu_branch_indexed;
    const bool is_inside = in->rank < it->until;
    enum origin origin = stronger(origin_of_operands(it, in), is_inside ? ORIGIN_TICKET : ORIGIN_NONE);
    in->is_steered = is_inside || (in->guarded && it->registers[in->guard / LANES]);
    if (is_inside || (branches && origin)) {
        if (branches) steer_up_to(it, in->offset);
        if (!branches || in->guarded) steer_up_to(it, index + 1);
    }
    if ((branches && origin == ORIGIN_POLL) || (leaves && origin) || calls_code(in)) it->until = UINT32_MAX;
    if (in->has_address && !HAS(in, global) && !HAS(in, param) && !HAS(in, const)) {
        if (!in->written) spread_to(it, &it->memory, origin);
        origin = stronger(origin, it->memory);
    }
    origin = stronger(origin, origin_of_read(in));
    for (int i = 0; i < in->written; i++)
        if (in->operands[i] != SINK_ROW) spread_to(it, &it->registers[in->operands[i] / LANES], origin);
}

void kjit_emu_find_steering(struct decoder *decoder) {
    const struct body *body = &decoder->body;
    const size_t count = body->instructions.count;
    if (!body->code->symbol->routine->is_kernel) {
        // A function's caller may have been steered to it.
        for (size_t i = 0; i < count; i++) body->instructions.items[i].is_steered = true;
        return;
    }
    struct steering it = {body,
                          make(decoder, &decoder->scratch, body->code->register_count, sizeof *it.registers),
                          .grew = true};
    size_t *by_rank = make(decoder, &decoder->scratch, count + 1, sizeof *by_rank); // Each index, plus 1.
    for (size_t i = 0; i < count; i++) by_rank[body->instructions.items[i].rank] = i + 1;
    for (int pass = 0; it.grew && pass < MOST_PASSES; pass++) {
        it.grew = false;
        it.until = 0;
        for (size_t rank = 0; rank < count; rank++)
            if (by_rank[rank]) follow(&it, by_rank[rank] - 1);
    }
}
