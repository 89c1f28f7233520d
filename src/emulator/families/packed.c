// Integers packed into a word: 16-bit pairs, dot products, and the video instructions without selectors.
#include "emulator/families/families.h"

#include <stdlib.h>

// Part `index` of a word that is cut into parts of `bits`.
static int64_t part_of(uint64_t word, unsigned index, unsigned bits, unsigned type) {
    uint64_t top = word >> index * bits << (64 - bits);
    return type_is_signed(type) ? (int64_t)top >> (64 - bits) : (int64_t)(top >> (64 - bits));
}

static int64_t dot(const struct instruction *in, uint32_t a, uint32_t b, unsigned count) {
    int64_t sum = 0;
    for (unsigned i = 0; i < count; i++)
        sum += part_of(a, i, 32 / count, in->types[0]) * part_of(b, i, 8, in->types[1]);
    return sum;
}

LANEWISE(dot_four, uint32_t, dot(in, a, b, 4) + c)
LANEWISE(dot_two, uint32_t, dot(in, a, HAS(in, hi) ? b >> 16 : b, 2) + c)

static int64_t least(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static int64_t greatest(int64_t a, int64_t b) {
    return a > b ? a : b;
}

typedef int64_t operation(const struct instruction *in, int64_t a, int64_t b);

#define OPERATION(name, ...)                                                  \
    static int64_t name(const struct instruction *in, int64_t a, int64_t b) { \
        (void)in;                                                             \
        return __VA_ARGS__;                                                   \
    }

static unsigned shift_count(const struct instruction *in, int64_t count) {
    return (unsigned)(HAS(in, wrap) ? count & 31 : least(count, 32));
}

// The hardware's intermediate result has 34 bits.
static int64_t shifted_left(int64_t a, unsigned count) {
    return part_of((uint64_t)a << count, 0, 34, TYPE_s64);
}

OPERATION(sum, a + b)
OPERATION(difference, a - b)
OPERATION(distance, llabs(a - b))
OPERATION(average, (a + b + (a + b >= 0)) >> 1)
OPERATION(minimum, HAS(in, relu) ? greatest(least(a, b), 0) : least(a, b))
OPERATION(maximum, HAS(in, relu) ? greatest(greatest(a, b), 0) : greatest(a, b))
OPERATION(left, shifted_left(a, shift_count(in, b)))
OPERATION(right, a >> shift_count(in, b))
OPERATION(truth, a<b ? HAS(in, lt) || HAS(in, le) || HAS(in, ne) : a> b
                     ? HAS(in, gt) || HAS(in, ge) || HAS(in, ne)
                     : HAS(in, eq) || HAS(in, le) || HAS(in, ge))

static int64_t saturated(int64_t value, unsigned bits, unsigned type) {
    int64_t most = ((int64_t)1 << (bits - type_is_signed(type))) - 1;
    return greatest(least(value, most), type_is_signed(type) ? ~most : 0);
}

// The types are those of the result and the two sources; or of the sources alone; or one for all.
static inline uint64_t apply(const struct instruction *in, operation *operate, unsigned count, uint32_t a,
                             uint32_t b, uint32_t c) {
    unsigned bits = 32 / count, a_type = in->types[in->types[2] != TYPE_none];
    unsigned b_type = in->types[2] ? in->types[2] : in->types[in->types[1] != TYPE_none];
    uint64_t result = HAS(in, add) ? c : 0;
    for (unsigned i = 0; i < count; i++) {
        int64_t value = operate(in, part_of(a, i, bits, a_type), part_of(b, i, bits, b_type));
        if (HAS(in, sat)) value = saturated(value, bits, in->types[0]);
        result += HAS(in, add) ? (uint64_t)value : (uint64_t)value << (64 - bits) >> (64 - bits - i * bits);
    }
    return result;
}

#define IN_PARTS(name, count) LANEWISE(name##count, uint32_t, apply(in, name, count, a, b, c))
#define IN_ALL_PARTS(name) IN_PARTS(name, 1) IN_PARTS(name, 2) IN_PARTS(name, 4)

// clang-format off
IN_ALL_PARTS(sum)
IN_ALL_PARTS(difference)
IN_ALL_PARTS(distance)
IN_ALL_PARTS(minimum)
IN_ALL_PARTS(maximum)
IN_ALL_PARTS(truth)
IN_PARTS(average, 2)
IN_PARTS(average, 4)
IN_PARTS(left, 1)
IN_PARTS(right, 1)
// clang-format on

#define TWO " u32|s32 u32|s32"
#define SCALAR TWO " u32|s32 sat? add?"
#define VECTOR_FORM TWO " u32|s32 sat|add?"
#define SHIFT TWO " u32 sat? clamp|wrap add?"
#define TEST TWO " eq|ne|lt|le|gt|ge"

// Where a sum or difference saturates to u32, a GPU does not do what the manual says. Neither answer would be
// safe.
#define WRAPPING TWO " u32|s32 add?"
#define SIGNED_SATURATING " s32" TWO " sat add?"

// A form's modifiers match in any order, and here the order matters.
static bool has_signed_result(struct instruction *in) {
    return in->types[0] == TYPE_s32;
}

static const struct form forms[] = {
    {"add u16x2|s16x2", "d00", sum2, NULL},
    {"min relu? u16x2|s16x2", "d00", minimum2, NULL},
    {"max relu? u16x2|s16x2", "d00", maximum2, NULL},
    {"min relu s32", "d00", minimum1, NULL},
    {"max relu s32", "d00", maximum1, NULL},
    {"add sat s32", "d00", sum1, NULL},
    {"sub sat s32", "d00", difference1, NULL},
    {"dp4a" TWO, "duuu", dot_four, NULL},
    {"dp2a lo|hi" TWO, "duuu", dot_two, NULL},
    {"vadd" WRAPPING, "duu?u", sum1, NULL},
    {"vadd" SIGNED_SATURATING, "duu?u", sum1, has_signed_result},
    {"vsub" WRAPPING, "duu?u", difference1, NULL},
    {"vsub" SIGNED_SATURATING, "duu?u", difference1, has_signed_result},
    {"vabsdiff" WRAPPING, "duu?u", distance1, NULL},
    {"vabsdiff" SIGNED_SATURATING, "duu?u", distance1, has_signed_result},
    {"vmin" SCALAR, "duu?u", minimum1, NULL},
    {"vmax" SCALAR, "duu?u", maximum1, NULL},
    {"vshl" SHIFT, "duu?u", left1, NULL},
    {"vshr" SHIFT, "duu?u", right1, NULL},
    {"vset" TEST " add?", "duu?u", truth1, NULL},
    {"vadd2" VECTOR_FORM, "duuu", sum2, NULL},
    {"vsub2" VECTOR_FORM, "duuu", difference2, NULL},
    {"vavrg2" VECTOR_FORM, "duuu", average2, NULL},
    {"vabsdiff2" VECTOR_FORM, "duuu", distance2, NULL},
    {"vmin2" VECTOR_FORM, "duuu", minimum2, NULL},
    {"vmax2" VECTOR_FORM, "duuu", maximum2, NULL},
    {"vset2" TEST " add?", "duuu", truth2, NULL},
    {"vadd4" VECTOR_FORM, "duuu", sum4, NULL},
    {"vsub4" VECTOR_FORM, "duuu", difference4, NULL},
    {"vavrg4" VECTOR_FORM, "duuu", average4, NULL},
    {"vabsdiff4" VECTOR_FORM, "duuu", distance4, NULL},
    {"vmin4" VECTOR_FORM, "duuu", minimum4, NULL},
    {"vmax4" VECTOR_FORM, "duuu", maximum4, NULL},
    {"vset4" TEST " add?", "duuu", truth4, NULL},
};

FAMILY(packed, "Packed and saturating integers", forms);
