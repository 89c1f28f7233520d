// Conversions.
#include "emulator/families/floating.h"

#include <math.h>

#define TO (in->types[0])
#define FROM (in->types[1])

// A magnitude with a sign, held within an integer type and extended as that type asks.
static uint64_t clamped(bool negative, uint64_t magnitude, unsigned bits, bool is_signed) {
    uint64_t most = UINT64_MAX >> (64 - bits + is_signed);
    if (!negative) return magnitude < most ? magnitude : most;
    return !is_signed ? 0 : magnitude <= most ? 0 - magnitude : ~most;
}

static uint64_t saturated(uint64_t a, unsigned from, unsigned bits, bool is_signed) {
    a = extend(a, from);
    bool negative = type_is_signed(from) && a >> 63;
    return clamped(negative, negative ? 0 - a : a, bits, is_signed);
}

VECTORISED(resize, uint64_t, extend(extend(a, FROM), TO))
LANEWISE(resize_saturating, uint64_t, saturated(a, FROM, type_bits(TO), type_is_signed(TO)))

static uint64_t packed(const struct instruction *in, uint64_t a, uint64_t b, uint64_t c) {
    unsigned bits = HAS(in, s2) || HAS(in, u2) ? 2 : HAS(in, s4) || HAS(in, u4) ? 4 : type_bits(TO);
    bool is_signed = bits < 8 ? HAS(in, s2) || HAS(in, s4) : type_is_signed(TO);
    uint64_t mask = (1U << bits) - 1;
    return c << 2 * bits | (saturated(a, TYPE_s32, bits, is_signed) & mask) << bits |
           (saturated(b, TYPE_s32, bits, is_signed) & mask);
}

LANEWISE(pack, uint64_t, packed(in, a, b, c))

static uint64_t integer_of(const struct instruction *in, uint64_t a) {
    struct real value = kjit_real_to_whole(kjit_real_decode(format_of(FROM), a, in->detail), in->detail);
    unsigned bits = type_bits(TO);
    if (value.kind == REAL_NAN)
        return FROM == TYPE_f64 || bits == 64 ? extend((uint64_t)1 << (bits - 1), TO) : 0;
    if (value.kind == REAL_ZERO) return 0;
    bool huge = value.kind == REAL_INFINITE || value.exponent > 0;
    return clamped(value.negative, huge ? UINT64_MAX : value.significand >> -value.exponent, bits,
                   type_is_signed(TO));
}

LANEWISE(to_integer, uint64_t, integer_of(in, a))
LANEWISE(f32_to_s32, uint64_t, fabsf(as_f32(a)) < 0x1p31f ? (uint64_t)(int32_t)as_f32(a) : integer_of(in, a))

static bool prepare_to_integer(struct instruction *in) {
    if (HAS(in, rzi) && TO == TYPE_s32 && FROM == TYPE_f32) in->run = f32_to_s32;
    return prepare_mode(in);
}

static uint64_t float_of(const struct instruction *in, uint64_t a) {
    a = extend(a, FROM);
    bool negative = type_is_signed(FROM) && a >> 63;
    return kjit_real_encode(format_of(TO), kjit_real_make(negative, negative ? 0 - a : a, 0), in->detail);
}

LANEWISE(from_integer, uint64_t, float_of(in, a))
LANEWISE(small_integer_to_f32, uint64_t, f32_bits((float)(int64_t)extend(a, FROM)))
LANEWISE(small_integer_to_f64, uint64_t, f64_bits((double)(int64_t)extend(a, FROM)))

static bool prepare_from_integer(struct instruction *in) {
    if (mode_of(in) == ROUND_NEAREST && type_bits(FROM) < 64 && type_bits(TO) >= 32)
        in->run = TO == TYPE_f32 ? small_integer_to_f32 : small_integer_to_f64;
    return prepare_mode(in);
}

// Conversions to and from f64 keep a NaN's sign and the top of its payload.
static uint64_t moved_nan(enum float_format to_format, enum float_format from_format, uint64_t a) {
    struct float_layout to = float_layout(to_format), from = float_layout(from_format);
    uint64_t payload = a << (64 - from.fraction_bits) | (uint64_t)1 << 63;
    return (a & from.sign ? to.sign : 0) | to.infinity | payload >> (64 - to.fraction_bits);
}

static bool rounds_to_whole(const struct instruction *in) {
    return HAS(in, rni) || HAS(in, rzi) || HAS(in, rmi) || HAS(in, rpi);
}

static uint64_t converted(const struct instruction *in, uint64_t a) {
    // .ftz flushes only an f32, and not one that becomes an f16. Flushing makes a NaN canonical.
    bool flush_source = HAS(in, ftz) && FROM == TYPE_f32 && TO != TYPE_f16;
    struct real value = kjit_real_decode(format_of(FROM), a, flush_source ? FLOAT_FLUSH : 0);
    if (value.kind == REAL_NAN && (TO == TYPE_f64 || FROM == TYPE_f64) && !HAS(in, sat))
        return moved_nan(format_of(TO), format_of(FROM), flush_source ? 0x7fffffff : a);
    if (rounds_to_whole(in)) value = kjit_real_to_whole(value, in->detail);
    return kjit_real_encode(format_of(TO), value,
                            TO == TYPE_f32 ? in->detail : in->detail & ~(unsigned)FLOAT_FLUSH);
}

LANEWISE(reformat, uint64_t, converted(in, a))
LANEWISE(f32_to_f64, uint64_t, isnan(as_f32(a)) ? converted(in, a) : f64_bits(as_f32(a)))
LANEWISE(f64_to_f32, uint64_t, isnan(as_f64(a)) ? converted(in, a) : f32_bits((float)as_f64(a)))
LANEWISE(move_up, uint64_t, a << (type_bits(TO) - type_bits(FROM)))

// A GPU does .rna with integer instructions, which take a NaN for an infinity with a fraction.
LANEWISE(to_tf32, uint64_t,
         (HAS(in, rna) && isnan(as_f32(a)) ? (a >> 13) - HAS(in, satfinite) : converted(in, a)) << 13)

static bool prepare_reformat(struct instruction *in) {
    in->detail = mode_of(in);
    if (in->detail != ROUND_NEAREST || rounds_to_whole(in)) return true;
    if (TO == TYPE_f64 && FROM == TYPE_f32) in->run = f32_to_f64;
    if (TO == TYPE_f32 && FROM == TYPE_f64) in->run = f64_to_f32;
    // These only move bits, so even a signalling NaN stays as it is.
    if ((TO == FROM && type_bits(TO) > 16) || (TO == TYPE_f32 && FROM == TYPE_bf16)) in->run = move_up;
    return true;
}

static uint64_t pair(const struct instruction *in, uint64_t high, uint64_t low) {
    return converted(in, high) << type_bits(TO) / 2 | converted(in, low);
}

LANEWISE(two_to_pair, uint64_t, pair(in, a, b))
LANEWISE(pair_to_pair, uint64_t, pair(in, a >> type_bits(FROM) / 2, a))

#define INTEGERS "u8|u16|u32|u64|s8|s16|s32|s64"
#define FLOATS "f16|bf16|f32|f64"
#define WHOLE "rni|rzi|rmi|rpi"

static const struct form forms[] = {
    {"cvt " INTEGERS " " INTEGERS, "d1", resize, NULL},
    {"cvt sat " INTEGERS " " INTEGERS, "d1", resize_saturating, NULL},
    {"cvt pack sat u16|s16 s32", "duu", pack, NULL},
    {"cvt pack sat u8|s8|u4|s4|u2|s2 s32 b32", "duuu", pack, NULL},
    {"cvt " WHOLE " ftz? sat? " INTEGERS " " FLOATS, "d1", to_integer, prepare_to_integer},
    {"cvt " ROUNDING " ftz? sat? " FLOATS " " INTEGERS, "d1", from_integer, prepare_from_integer},
    {"cvt " ROUNDING "|" WHOLE "? ftz? sat? " FLOATS " " FLOATS, "d1", reformat, prepare_reformat},
    {"cvt rn|rz relu? satfinite? f16|bf16 f32", "d1", reformat, prepare_mode},
    {"cvt rn|rz relu? satfinite? f16x2|bf16x2 f32", "d11", two_to_pair, prepare_mode},
    {"cvt rn|rz|rna relu? satfinite? tf32 f32", "d1", to_tf32, prepare_mode},
    {"cvt rn satfinite relu? e4m3x2|e5m2x2 f32", "d11", two_to_pair, prepare_mode},
    {"cvt rn satfinite relu? e4m3x2|e5m2x2 f16x2", "d1", pair_to_pair, prepare_mode},
    {"cvt rn relu? f16x2 e4m3x2|e5m2x2", "d1", pair_to_pair, prepare_mode},
};

FAMILY(convert, "Conversions", forms);
