// Integer arithmetic and logic.
#include "emulator/families/families.h"

// The low bits of these do not depend on the type.
VECTORISED(add, uint64_t, a + b)
VECTORISED(subtract, uint64_t, a - b)
VECTORISED(multiply_low, uint64_t, (a * b))
VECTORISED(multiply_add_low, uint64_t, (a * b) + c)
VECTORISED(negate, uint64_t, 0 - a)
VECTORISED(bit_and, uint64_t, (a & b))
VECTORISED(bit_or, uint64_t, a | b)
VECTORISED(bit_xor, uint64_t, a ^ b)
VECTORISED(bit_not, uint64_t, ~a)
VECTORISED(shift_left, uint64_t, a << (b & 63) & (0 - (uint64_t)((b & UINT32_MAX) < 64)))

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

INLINED bool less(uint64_t a, uint64_t b, unsigned type) {
    uint64_t flip = (uint64_t)!type_is_signed(type) << 63;
    return (int64_t)(a ^ flip) < (int64_t)(b ^ flip);
}

INLINED uint64_t shifted_right(uint64_t a, uint64_t by, unsigned type) {
    uint64_t fill = 0 - (a >> 63 & type_is_signed(type));
    return ((a ^ fill) >> (by & 63) & (0 - (uint64_t)(by < 64))) ^ fill;
}

VECTORISED(multiply_wide, uint64_t, (A * B))
VECTORISED(multiply_add_wide, uint64_t, (A * B) + c)
LANEWISE(multiply_high, uint64_t, high_half(A, B, in->types[0]))
LANEWISE(multiply_add_high, uint64_t, high_half(A, B, in->types[0]) + c)
VECTORISED(multiply_high_narrow, uint64_t, (A * B) >> type_bits(in->types[0]))

static bool prepare_high(struct instruction *in) {
    if (type_bits(in->types[0]) < 64) in->run = multiply_high_narrow;
    return true;
}

LANEWISE(divide, uint64_t, quotient(A, B, in->types[0]))
LANEWISE(modulo, uint64_t, B ? A - quotient(A, B, in->types[0]) * B : UINT64_MAX)
LANEWISE(absolute, uint64_t, A >> 63 ? 0 - a : a)
VECTORISED(minimum, uint64_t, less(A, B, in->types[0]) ? a : b)
VECTORISED(maximum, uint64_t, less(A, B, in->types[0]) ? b : a)
VECTORISED(shift_right, uint64_t, shifted_right(A, b &UINT32_MAX, in->types[0]))
LANEWISE(logical_not, uint64_t, A == 0)

static uint64_t saturated(int64_t value) {
    return (uint64_t)(value < INT32_MIN ? INT32_MIN : value > INT32_MAX ? INT32_MAX : value);
}

static uint64_t product_24(const struct instruction *in, uint64_t a, uint64_t b) {
    uint64_t sign = type_is_signed(in->types[0]) ? 0x800000 : 0;
    uint64_t product = (((a & 0xffffff) ^ sign) - sign) * (((b & 0xffffff) ^ sign) - sign);
    return HAS(in, hi) ? product >> 16 : product;
}

LANEWISE(multiply_24, uint64_t, product_24(in, a, b))
LANEWISE(multiply_add_24, uint64_t, product_24(in, a, b) + c)
LANEWISE(multiply_add_24_saturating, uint64_t, saturated((int64_t)(int32_t)product_24(in, a, b) + (int32_t)c))
LANEWISE(multiply_add_saturating, uint64_t,
         saturated((int64_t)(int32_t)high_half(A, B, TYPE_s32) + (int32_t)c))
LANEWISE(add_distance, uint64_t, (less(A, B, in->types[0]) ? b - a : a - b) + c)

// The flag is an adder's carry, so after a subtraction it is set where there was no borrow.
static uint64_t add_with_flag(struct rows *rows, const struct instruction *in, uint32_t lane, uint64_t a,
                              uint64_t b, bool carry) {
    uint64_t mask = UINT64_MAX >> (64 - type_bits(in->types[0])), sum = (a + b + carry) & mask;
    uint32_t out = carry ? sum <= (a & mask) : sum < (a & mask);
    if (HAS(in, cc)) rows->carry = (rows->carry & ~(1U << lane)) | out << lane;
    return sum;
}

#define CHAINED(name, left, right, carry)                                               \
    static void name(struct rows *rows, const struct instruction *in, uint32_t lanes) { \
        EACH_LANE(i, lanes) {                                                           \
            uint64_t a = ROW(1)[i], b = ROW(2)[i];                                      \
            ROW(0)[i] = add_with_flag(rows, in, i, left, right, carry);                 \
        }                                                                               \
    }

#define FLAG (rows->carry >> i & 1)
#define PRODUCT (HAS(in, hi) ? high_half(A, B, in->types[0]) : a * b)

CHAINED(add_first, a, b, false)
CHAINED(add_next, a, b, FLAG)
CHAINED(subtract_first, a, ~b, true)
CHAINED(subtract_next, a, ~b, FLAG)
CHAINED(multiply_add_first, PRODUCT, ROW(3)[i], false)
CHAINED(multiply_add_next, PRODUCT, ROW(3)[i], FLAG)

#define INTEGERS "u16|u32|u64|s16|s32|s64"
#define WORDS "u32|u64|s32|s64"
#define BITS "b16|b32|b64"

static const struct form forms[] = {
    {"add " INTEGERS, "d00", add, NULL},
    {"sub " INTEGERS, "d00", subtract, NULL},
    {"mul lo " INTEGERS, "d00", multiply_low, NULL},
    {"mul hi " INTEGERS, "d00", multiply_high, prepare_high},
    {"mul wide u16|u32|s16|s32", "d00", multiply_wide, NULL},
    {"mad lo " INTEGERS, "d000", multiply_add_low, NULL},
    {"mad hi " INTEGERS, "d000", multiply_add_high, NULL},
    {"mad wide u16|u32|s16|s32", "d00u", multiply_add_wide, NULL},
    {"mad hi sat s32", "d000", multiply_add_saturating, NULL},
    {"mul24 lo|hi u32|s32", "d00", multiply_24, NULL},
    {"mad24 lo|hi u32|s32", "d000", multiply_add_24, NULL},
    {"mad24 hi sat s32", "d000", multiply_add_24_saturating, NULL},
    {"sad " INTEGERS, "d000", add_distance, NULL},
    {"add cc " WORDS, "d00", add_first, NULL},
    {"addc cc? " WORDS, "d00", add_next, NULL},
    {"sub cc " WORDS, "d00", subtract_first, NULL},
    {"subc cc? " WORDS, "d00", subtract_next, NULL},
    {"mad lo|hi cc " WORDS, "d000", multiply_add_first, NULL},
    {"madc lo|hi cc? " WORDS, "d000", multiply_add_next, NULL},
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
};

FAMILY(integer, "Integers and predicates", forms);
