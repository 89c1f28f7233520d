// Everyday integer arithmetic, logic, comparison and selection.
#include "device/emulator/families/families.h"

// The low bits of these do not depend on the type.
LANEWISE(add, uint64_t, a + b)
LANEWISE(subtract, uint64_t, a - b)
LANEWISE(multiply_low, uint64_t, (a * b))
LANEWISE(multiply_add_low, uint64_t, (a * b) + c)
LANEWISE(negate, uint64_t, 0 - a)
LANEWISE(bit_and, uint64_t, (a & b))
LANEWISE(bit_or, uint64_t, a | b)
LANEWISE(bit_xor, uint64_t, a ^ b)
LANEWISE(bit_not, uint64_t, ~a)
LANEWISE(choose, uint64_t, c & 1 ? a : b)
LANEWISE(shift_left, uint64_t, (uint32_t)b < 64 ? a << (uint32_t)b : 0)

#define A extend(a, in->types[0])
#define B extend(b, in->types[0])

static uint64_t high_half(uint64_t a, uint64_t b, unsigned type) {
    if (type_bits(type) < 64) return a * b >> type_bits(type);
    uint64_t high = (uint64_t)(__extension__(unsigned __int128) a * b >> 64);
    return type_is_signed(type) ? high - (a >> 63 ? b : 0) - (b >> 63 ? a : 0) : high;
}

// PTX leaves division by zero to the machine, and a GPU gives all ones.
static uint64_t quotient(uint64_t a, uint64_t b, unsigned type) {
    if (b == 0) return UINT64_MAX;
    if (!type_is_signed(type)) return a / b;
    return b == UINT64_MAX ? 0 - a : (uint64_t)((int64_t)a / (int64_t)b);
}

static bool less(uint64_t a, uint64_t b, unsigned type) {
    return type_is_signed(type) ? (int64_t)a < (int64_t)b : a < b;
}

static uint64_t shifted_right(uint64_t a, uint32_t by, unsigned type) {
    if (type_is_signed(type)) return (uint64_t)((int64_t)a >> (by < 63 ? by : 63));
    return by < 64 ? a >> by : 0;
}

LANEWISE(multiply_wide, uint64_t, (A * B))
LANEWISE(multiply_add_wide, uint64_t, (A * B) + c)
LANEWISE(multiply_high, uint64_t, high_half(A, B, in->types[0]))
LANEWISE(multiply_add_high, uint64_t, high_half(A, B, in->types[0]) + c)
LANEWISE(divide, uint64_t, quotient(A, B, in->types[0]))
LANEWISE(modulo, uint64_t, B ? A - quotient(A, B, in->types[0]) * B : UINT64_MAX)
LANEWISE(absolute, uint64_t, A >> 63 ? 0 - a : a)
LANEWISE(minimum, uint64_t, less(A, B, in->types[0]) ? a : b)
LANEWISE(maximum, uint64_t, less(A, B, in->types[0]) ? b : a)
LANEWISE(shift_right, uint64_t, shifted_right(A, (uint32_t)b, in->types[0]))
LANEWISE(logical_not, uint64_t, A == 0)
LANEWISE(resize, uint64_t, extend(extend(a, in->types[1]), in->types[0]))

enum { LESS = 1, EQUAL = 2, GREATER = 4 };

static bool prepare_compare(struct instruction *in) {
    bool or_equal = HAS(in, eq) || HAS(in, le) || HAS(in, ge) || HAS(in, ls) || HAS(in, hs);
    bool below = HAS(in, ne) || HAS(in, lt) || HAS(in, le) || HAS(in, lo) || HAS(in, ls);
    bool above = HAS(in, ne) || HAS(in, gt) || HAS(in, ge) || HAS(in, hi) || HAS(in, hs);
    in->detail = (below ? LESS : 0U) | (or_equal ? EQUAL : 0U) | (above ? GREATER : 0U);
    return true;
}

static uint64_t holds(const struct instruction *in, uint64_t a, uint64_t b, unsigned type) {
    // Moved to the top, with the sign flipped, every type compares as unsigned.
    unsigned unused = 64 - type_bits(type);
    uint64_t flip = (uint64_t)type_is_signed(type) << 63;
    a = a << unused ^ flip, b = b << unused ^ flip;
    return in->detail >> ((a >= b) + (a > b)) & 1;
}

static uint64_t joined(const struct instruction *in, uint64_t truth, uint64_t with) {
    return (HAS(in, and)   ? truth & with
            : HAS(in, or)  ? truth | with
            : HAS(in, xor) ? truth ^ with
                           : truth) &
           1;
}

static void set_predicate(struct rows *rows, const struct instruction *in, uint32_t lanes) {
    uint64_t *p = ROW(0), *q = ROW(1);
    const uint64_t *a = ROW(2), *b = ROW(3), *c = ROW(4);
    const struct instruction copy = *in; // So that the stores below cannot seem to change it.
    EACH_LANE(i, lanes) {
        uint64_t truth = holds(&copy, a[i], b[i], copy.types[0]), with = c[i];
        q[i] = joined(&copy, !truth, with);
        p[i] = joined(&copy, truth, with);
    }
}

LANEWISE(set_value, uint64_t,
         joined(in, holds(in, a, b, in->types[1]), c) * (in->types[0] == TYPE_f32 ? 0x3f800000 : UINT32_MAX))

#define INTEGERS "u16|u32|u64|s16|s32|s64"
#define BITS "b16|b32|b64"
#define ANY_WIDTH "u8|s8|" INTEGERS
#define COMPARISON "eq|ne|lt|le|gt|ge|lo|ls|hi|hs and|or|xor?"

static const struct form forms[] = {
    {"add " INTEGERS, "d00", add, NULL},
    {"sub " INTEGERS, "d00", subtract, NULL},
    {"mul lo " INTEGERS, "d00", multiply_low, NULL},
    {"mul hi " INTEGERS, "d00", multiply_high, NULL},
    {"mul wide u16|u32|s16|s32", "d00", multiply_wide, NULL},
    {"mad lo " INTEGERS, "d000", multiply_add_low, NULL},
    {"mad hi " INTEGERS, "d000", multiply_add_high, NULL},
    {"mad wide u16|u32|s16|s32", "d00u", multiply_add_wide, NULL},
    {"div " INTEGERS, "d00", divide, NULL},
    {"rem " INTEGERS, "d00", modulo, NULL},
    {"abs s16|s32|s64", "d0", absolute, NULL},
    {"neg s16|s32|s64", "d0", negate, NULL},
    {"min " INTEGERS, "d00", minimum, NULL},
    {"max " INTEGERS, "d00", maximum, NULL},
    {"and pred|" BITS, "d00", bit_and, NULL},
    {"or pred|" BITS, "d00", bit_or, NULL},
    {"xor pred|" BITS, "d00", bit_xor, NULL},
    {"not pred|" BITS, "d0", bit_not, NULL},
    {"cnot " BITS, "d0", logical_not, NULL},
    {"shl " BITS, "d0u", shift_left, NULL},
    {"shr " BITS "|" INTEGERS, "d0u", shift_right, NULL},
    {"cvt " ANY_WIDTH " " ANY_WIDTH, "d1", resize, NULL},
    {"setp " COMPARISON " " BITS "|" INTEGERS, "D00?p", set_predicate, prepare_compare},
    {"set " COMPARISON " u32|s32|f32 " BITS "|" INTEGERS, "d11?p", set_value, prepare_compare},
    {"selp " BITS "|" INTEGERS "|f32|f64", "d00p", choose, NULL},
};

FAMILY(integer, "Integers and predicates", forms);
