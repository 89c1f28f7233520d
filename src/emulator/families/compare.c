// Comparison and selection, for every type.
#include "emulator/families/decoding.h"
#include "emulator/families/floating.h"

// An instruction's `detail` has the bit of each outcome for which its comparison holds.
enum outcome { LESS, EQUAL, GREATER, UNORDERED };

static bool prepare_compare(struct instruction *in) {
    enum { L = 1 << LESS, E = 1 << EQUAL, G = 1 << GREATER, U = 1 << UNORDERED };
    static const uint8_t outcomes[WORD_COUNT] = {
        [WORD_eq] = E,          [WORD_ne] = L | G,      [WORD_lt] = L,      [WORD_le] = L | E,
        [WORD_gt] = G,          [WORD_ge] = G | E,      [WORD_lo] = L,      [WORD_ls] = L | E,
        [WORD_hi] = G,          [WORD_hs] = G | E,      [WORD_equ] = E | U, [WORD_neu] = L | G | U,
        [WORD_ltu] = L | U,     [WORD_leu] = L | E | U, [WORD_gtu] = G | U, [WORD_geu] = G | E | U,
        [WORD_num] = L | E | G, [WORD_nan] = U};
    in->detail = 0;
    for (unsigned word = 0; word < WORD_COUNT; word++)
        if (in->words[word / 64] >> word % 64 & 1) in->detail |= outcomes[word];
    return true;
}

static inline uint64_t integers_hold(const struct instruction *in, uint64_t a, uint64_t b, unsigned type) {
    // Moved to the top, with the sign flipped, every type compares as unsigned.
    unsigned unused = 64 - type_bits(type);
    uint64_t flip = (uint64_t)type_is_signed(type) << 63;
    a = a << unused ^ flip, b = b << unused ^ flip;
    return in->detail >> ((a >= b) + (a > b)) & 1;
}

static inline int64_t rank_of(const struct instruction *in, enum float_format format, uint64_t a) {
    return float_rank(format, float_flushed(format, a, HAS(in, ftz) ? FLOAT_FLUSH : 0));
}

static inline uint64_t floats_hold(const struct instruction *in, uint64_t a, uint64_t b, unsigned type) {
    enum float_format format = format_of(type);
    if (float_is_nan(format, a) || float_is_nan(format, b)) return in->detail >> UNORDERED & 1;
    int64_t x = rank_of(in, format, a), y = rank_of(in, format, b);
    return in->detail >> ((x >= y) + (x > y)) & 1;
}

static inline uint64_t joined(const struct instruction *in, uint64_t truth, uint64_t with) {
    return (HAS(in, and)   ? truth & with
            : HAS(in, or)  ? truth | with
            : HAS(in, xor) ? truth ^ with
                           : truth) &
           1;
}

// `second`, which may use `first`, is for the second destination.
#define SET_PREDICATES(name, holds, second)                                                     \
    static void name(struct rows *rows, const struct instruction *in, uint32_t lanes) {         \
        uint64_t *p = ROW(0), *q = ROW(1);                                                      \
        const uint64_t *a = ROW(2), *b = ROW(3), *c = ROW(4);                                   \
        const struct instruction copy = *in; /* So that the stores cannot seem to change it. */ \
        EACH_LANE(i, lanes) {                                                                   \
            uint64_t first = holds(&copy, a[i], b[i], copy.types[0]), with = c[i];              \
            q[i] = joined(&copy, second, with);                                                 \
            p[i] = joined(&copy, first, with);                                                  \
        }                                                                                       \
    }

SET_PREDICATES(compare_integers, integers_hold, !first)
SET_PREDICATES(compare_floats, floats_hold, !first)
SET_PREDICATES(compare_pairs, floats_hold, floats_hold(&copy, a[i] >> 16, b[i] >> 16, copy.types[0]))

// For a full warp, where there is one destination and nothing to join it with.
#define SET_ONE_PREDICATE(name, general, outcome)                                                     \
    INLINED void name##_inlined(struct rows *rows, const struct instruction *in, uint32_t lanes) {    \
        const uint64_t *a = ROW(2), *b = ROW(3), holds = in->detail;                                  \
        uint64_t *results = ROW(0);                                                                   \
        const unsigned type = in->types[0];                                                           \
        if (lanes != ALL_LANES) {                                                                     \
            general(rows, in, lanes);                                                                 \
            return;                                                                                   \
        }                                                                                             \
        LANE_BY_LANE for (int i = 0; i < LANES; i++) results[i] = holds >> outcome(a[i], b[i], type); \
    }                                                                                                 \
    RUN_FOR_EACH_CPU(name)

INLINED uint64_t outcome_of_integers(uint64_t a, uint64_t b, unsigned type) {
    uint64_t unused = 64 - type_bits(type), flip = (uint64_t)!type_is_signed(type) << 63;
    int64_t x = (int64_t)(a << unused ^ flip), y = (int64_t)(b << unused ^ flip);
    return (uint64_t)(EQUAL + (int64_t)(x > y) - (int64_t)(y > x));
}

INLINED uint64_t outcome_of_f32(uint64_t a, uint64_t b, unsigned type) {
    (void)type;
    int64_t x = float_rank(FLOAT_F32, a), y = float_rank(FLOAT_F32, b);
    return (uint64_t)(EQUAL + (int64_t)(x > y) - (int64_t)(y > x)) |
           ((uint64_t)float_is_nan(FLOAT_F32, a) | (uint64_t)float_is_nan(FLOAT_F32, b)) * UNORDERED;
}

SET_ONE_PREDICATE(compare_integers_alone, compare_integers, outcome_of_integers)
SET_ONE_PREDICATE(compare_f32_alone, compare_floats, outcome_of_f32)

static bool prepare_predicate(struct instruction *in) {
    bool is_alone = in->operand_count == 4 && in->operands[1] == SINK_ROW && !HAS(in, ftz);
    if (is_alone && !type_is_float(in->types[0])) in->run = compare_integers_alone;
    if (is_alone && in->types[0] == TYPE_f32) in->run = compare_f32_alone;
    return prepare_compare(in);
}

static uint64_t value_of(const struct instruction *in, uint64_t a, uint64_t b, uint64_t c) {
    unsigned to = in->types[0], from = in->types[1];
    uint64_t truth = type_is_float(from) ? floats_hold(in, a, b, from) : integers_hold(in, a, b, from);
    return joined(in, truth, c) * (type_is_float(to) ? float_one(format_of(to)) : UINT32_MAX);
}

LANEWISE(set_value, uint64_t, value_of(in, a, b, c))
LANEWISE(set_pair, uint64_t, (value_of(in, a, b, c) & 0xffff) | value_of(in, a >> 16, b >> 16, c) << 16)

VECTORISED(choose, uint64_t, b ^ ((a ^ b) & (0 - (c & 1))))
LANEWISE(choose_by_integer, uint64_t, (int32_t)c >= 0 ? a : b)
LANEWISE(choose_by_float, uint64_t, !float_is_nan(FLOAT_F32, c) && rank_of(in, FLOAT_F32, c) >= 0 ? a : b)

// PTX counts zero as normal.
static bool is_of_class(const struct instruction *in, uint64_t a) {
    struct float_layout layout = float_layout(format_of(in->types[0]));
    uint64_t magnitude = a & (layout.sign - 1);
    if (magnitude > layout.infinity) return HAS(in, notanumber);
    if (magnitude == layout.infinity) return HAS(in, number) || HAS(in, infinite);
    bool subnormal = magnitude && !(magnitude >> layout.fraction_bits);
    return HAS(in, number) || HAS(in, finite) || (subnormal ? HAS(in, subnormal) : HAS(in, normal));
}

LANEWISE(classify, uint64_t, is_of_class(in, a))

#define INTEGERS "b16|b32|b64|u16|u32|u64|s16|s32|s64"
#define INTEGER_TEST "eq|ne|lt|le|gt|ge|lo|ls|hi|hs and|or|xor? "
#define FLOAT_TEST "eq|ne|lt|le|gt|ge|equ|neu|ltu|leu|gtu|geu|num|nan and|or|xor? ftz? "
#define TRUTHS "u16|u32|s16|s32|f16|bf16|f32 "

static const struct form forms[] = {
    {"setp " INTEGER_TEST INTEGERS, "D00?p", compare_integers, prepare_predicate},
    {"setp " FLOAT_TEST "f16|bf16|f32|f64", "D00?p", compare_floats, prepare_predicate},
    {"setp " FLOAT_TEST "f16x2|bf16x2", "D00?p", compare_pairs, prepare_compare},
    {"set " INTEGER_TEST TRUTHS INTEGERS, "d11?p", set_value, prepare_compare},
    {"set " FLOAT_TEST TRUTHS "f16|bf16|f32|f64", "d11?p", set_value, prepare_compare},
    {"set " FLOAT_TEST "u32|s32|f16x2|bf16x2 f16x2|bf16x2", "d11?p", set_pair, prepare_compare},
    {"selp " INTEGERS "|f32|f64", "d00p", choose, NULL},
    {"slct " INTEGERS "|f32|f64 s32", "d001", choose_by_integer, NULL},
    {"slct ftz? " INTEGERS "|f32|f64 f32", "d001", choose_by_float, NULL},
    {"testp finite|infinite|number|notanumber|normal|subnormal f32|f64", "d0", classify, NULL},
};

FAMILY(compare, "Comparison and selection", forms);
