// Works out the unwritten bits of an instruction's results. For one that moves or combines bits, it runs the
// instruction itself on a copy of its operands, so that no rule is written twice.
#include "emulator/check/unwritten.h"
#include "emulator/families/decoding.h"

#define MOVES(sources) (sources)

static const struct {
    const char *names; // Each with a space after it.
    uint8_t propagation;
} RULES[] = {
    {"mov ", PROPAGATES_AS_COPY},
    {"shl shr bfe brev szext ", MOVES(1)},
    {"prmt bfi shf selp slct ", MOVES(3)},
    {"and or xor not lop3 ", PROPAGATES_BITWISE},
    {"ld ldu st atom red call ret shfl vote match redux ldmatrix stmatrix movmatrix mma wmma wgmma tex tld4 "
     "suld sust ",
     PROPAGATES_ITSELF},
};

static bool is_among(const char *names, const char *syntax) {
    size_t length = strcspn(syntax, " ");
    for (const char *at = names; *at; at += strcspn(at, " ") + 1)
        if (strncmp(at, syntax, length) == 0 && at[length] == ' ') return true;
    return false;
}

uint8_t kjit_emu_propagation(const struct form *form, const struct instruction *in) {
    unsigned type = in->types[0];
    for (size_t i = 0; i < COUNT_OF(RULES); i++)
        if (is_among(RULES[i].names, form->syntax)) return RULES[i].propagation;
    if (is_among("setp ", form->syntax)) return PROPAGATES_COMPARISON;
    if (type == TYPE_f16x2 || type == TYPE_bf16x2 || type == TYPE_u16x2 || type == TYPE_s16x2)
        return PROPAGATES_BY_HALVES;
    if (type_is_float(type) || HAS(in, sat) || HAS(in, hi)) return PROPAGATES_WHOLLY;
    if (is_among("cvt ", form->syntax) && !type_is_float(in->types[1])) return MOVES(1);
    return is_among("add sub mul mad neg ", form->syntax) && !HAS(in, wide) ? PROPAGATES_UPWARDS
                                                                            : PROPAGATES_WHOLLY;
}

// The instruction and its operands, for one lane.
struct dry_run {
    const struct instruction *in;
    struct instruction copy;
    uint64_t values[MAX_OPERANDS], results[MAX_OPERANDS];
    struct taint taints[MAX_OPERANDS], first;
    uint64_t rows[(MAX_OPERANDS + 1) * LANES];
};

// Runs it with each source's unwritten bits set or cleared, as `ones` says. A source in `masks` is those bits
// alone.
static void try(struct dry_run *trial, uint32_t ones, uint32_t masks) {
    const struct instruction *in = trial->in;
    for (size_t i = in->written; i < in->operand_count; i++) {
        uint64_t bits = trial->taints[i].bits;
        size_t source = i - in->written;
        trial->rows[i * LANES] = masks >> source & 1  ? bits
                                 : ones >> source & 1 ? trial->values[i] | bits
                                                      : trial->values[i] & ~bits;
    }
    in->run(&(struct rows){{trial->rows, trial->rows}, 0}, &trial->copy, 1);
}

static void move_bits(struct dry_run *trial) {
    const struct instruction *in = trial->in;
    for (size_t i = in->written; i < in->operand_count; i++) {
        if (in->propagation >> (i - in->written) & 1 || !trial->taints[i].bits) continue;
        trial->first = computed_from(trial->taints[i]);
        return;
    }
    try(trial, 0, in->propagation);
    for (size_t i = 0; i < in->written; i++) trial->results[i] = trial->rows[i * LANES];
    // Compilers shift by whole bytes to copy. Any other shift is arithmetic.
    if (in->propagation == MOVES(1) && in->operand_count == 3 && trial->values[2] % 8)
        trial->first.is_computed = true;
    if (in->operand_count == 4 && in->written == 1 && trial->taints[2].bits &&
        !(trial->results[0] & trial->taints[1].bits))
        trial->first = trial->taints[2];
}

static void vary_bits(struct dry_run *trial) {
    const struct instruction *in = trial->in;
    uint64_t first[2] = {0};
    uint32_t sources = 0;
    for (size_t i = in->written; i < in->operand_count; i++)
        sources |= (uint32_t)(trial->taints[i].bits != 0) << (i - in->written);
    for (uint32_t ones = 0; ones <= sources; ones++) {
        if (ones & ~sources) continue;
        try(trial, ones, 0);
        for (size_t i = 0; i < in->written && i < 2; i++) {
            if (!ones) first[i] = trial->rows[i * LANES];
            trial->results[i] = ones ? trial->results[i] | (first[i] ^ trial->rows[i * LANES]) : 0;
        }
    }
}

// Integers whose known bits settle it compare alike at the ends of their ranges, or differ in a known bit.
static void compare(struct dry_run *trial) {
    const struct instruction *in = trial->in;
    uint64_t unknown = trial->taints[2].bits | trial->taints[3].bits,
             top = (uint64_t)1 << (type_bits(in->types[0]) - 1);
    bool differ = (trial->values[2] ^ trial->values[3]) & ~unknown & (2 * top - 1);
    if (!unknown ||
        (!type_is_float(in->types[0]) && (HAS(in, eq) || HAS(in, ne) ? differ : !(unknown & top))))
        vary_bits(trial);
}

static void by_halves(struct dry_run *trial) {
    const struct instruction *in = trial->in;
    uint64_t any = 0;
    for (size_t i = in->written; i < in->operand_count; i++)
        any |= in->types[1] == TYPE_f32 && trial->taints[i].bits ? (i == 1 ? 0x10000 : 1)
                                                                 : trial->taints[i].bits;
    if (!in->types[1] || in->types[1] == TYPE_f32)
        trial->results[0] = (any & 0xffff ? 0xffff : 0) | (any & 0xffff0000 ? 0xffff0000 : 0);
}

static void propagate_lane(struct warp *warp, struct dry_run *trial, uint32_t lane) {
    const struct instruction *in = trial->in;
    uint64_t any = 0;
    trial->first = (struct taint){0};
    for (size_t i = in->written; i < in->operand_count; i++) {
        trial->values[i] = row_of(&warp->rows, in->operands[i])[lane];
        trial->taints[i] = taint_of(warp->frame, in->operands[i], lane);
        trial->first = kjit_emu_blamed(warp->run, trial->first, trial->taints[i]);
        any |= trial->taints[i].bits;
    }
    if (!in->written) {
        kjit_emu_report_unwritten(warp, lane, in, trial->first,
                                  in->run == kjit_emu_branch_indexed ? "decides a branch"
                                                                     : "decides what is done");
        return;
    }
    for (size_t i = 0; i < in->written; i++)
        trial->results[i] = in->propagation == PROPAGATES_UPWARDS ? any | (0 - any) : UINT64_MAX;
    bool moves = in->propagation != PROPAGATES_WHOLLY && in->propagation < PROPAGATES_UPWARDS;
    if (moves) move_bits(trial);
    if (in->propagation == PROPAGATES_BITWISE) vary_bits(trial);
    if (in->propagation == PROPAGATES_COMPARISON) compare(trial);
    if (in->propagation == PROPAGATES_BY_HALVES) by_halves(trial);
    // Masking and merging keep the bits that they keep, as when a bit-field is set.
    bool keeps = in->propagation == PROPAGATES_BITWISE && in->types[0] != TYPE_pred;
    if (keeps) try(trial, 0, 0);
    trial->first.is_computed |= !moves && !(keeps && !(trial->rows[0] & trial->results[0]));
    for (size_t i = 0; i < in->written; i++) {
        trial->first.bits = trial->results[i];
        kjit_emu_set_taint(warp->run, warp->frame, in->operands[i], lane, trial->first);
    }
}

static void check_use(struct warp *warp, const struct instruction *in, uint32_t row, uint32_t lanes,
                      uint64_t bits, const char *use) {
    EACH_LANE(i, lanes & unwritten_lanes(warp->frame, row))
    if (taint_of(warp->frame, row, i).bits & bits)
        kjit_emu_report_unwritten(warp, i, in, taint_of(warp->frame, row, i), use);
}

void kjit_emu_propagate(struct warp *warp, const struct instruction *in, uint32_t lanes) {
    uint32_t tainted = 0;
    if (in->guarded) check_use(warp, in, in->guard, warp->active, 1, "decides a branch");
    EACH_LANE(i, in->addresses) check_use(warp, in, in->operands[i], lanes, UINT64_MAX, "decides an address");
    if (in->propagation == PROPAGATES_ITSELF) return;
    for (size_t i = in->written; i < in->operand_count; i++)
        tainted |= lanes & unwritten_lanes(warp->frame, in->operands[i]);
    for (size_t i = 0; i < in->written; i++)
        kjit_emu_clear_row(warp->frame, in->operands[i], lanes & ~tainted);
    if (!tainted) return;
    struct dry_run trial;
    trial.in = in;
    trial.copy = *in;
    for (uint32_t i = 0; i <= MAX_OPERANDS; i++) trial.rows[(size_t)i * LANES] = 0;
    for (uint32_t i = 0; i < MAX_OPERANDS; i++)
        trial.copy.operands[i] = (i < in->operand_count ? i : MAX_OPERANDS) * LANES;
    EACH_LANE(i, tainted) propagate_lane(warp, &trial, i);
}
