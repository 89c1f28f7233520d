// Each operation computes an exact result in 128 bits, or one with a sticky bit, and rounds it once through
// real.c.
#include "emulator/scalar/softfloat.h"

#include <math.h>

__extension__ typedef unsigned __int128 uint128;

// Room for an exact product. The top bit is clear, to take the carry of a sum.
struct wide {
    bool negative;
    int exponent;
    uint128 significand;
};

static const struct real invalid = {.kind = REAL_NAN};

static uint128 shift_sticky(uint128 bits, int count) {
    if (count >= 128) return bits != 0;
    return bits >> count | ((bits & (((uint128)1 << count) - 1)) != 0);
}

static struct real narrow(struct wide value) {
    uint64_t high = (uint64_t)(value.significand >> 64);
    int extra = high ? 64 - __builtin_clzll(high) : 0;
    return kjit_real_make(value.negative, (uint64_t)shift_sticky(value.significand, extra),
                          value.exponent + extra);
}

// Operands have at most 53 bits, so the shift loses nothing.
static struct wide wide_product(struct real a, struct real b) {
    return (struct wide){a.negative != b.negative, a.exponent + b.exponent + 1,
                         (uint128)a.significand * (b.significand >> 1)};
}

static struct real wide_sum(struct wide a, struct wide b, unsigned mode) {
    int exponent = a.exponent > b.exponent ? a.exponent : b.exponent;
    uint128 x = shift_sticky(a.significand, exponent - a.exponent);
    uint128 y = shift_sticky(b.significand, exponent - b.exponent);
    if (a.negative == b.negative) return narrow((struct wide){a.negative, exponent, x + y});
    if (x == y) return kjit_real_make((mode & ROUND_MASK) == ROUND_DOWN, 0, 0);
    return narrow(x > y ? (struct wide){a.negative, exponent, x - y}
                        : (struct wide){b.negative, exponent, y - x});
}

static struct real product(struct real a, struct real b) {
    if (a.kind == REAL_FINITE && b.kind == REAL_FINITE) return narrow(wide_product(a, b));
    bool zero = a.kind == REAL_ZERO || b.kind == REAL_ZERO;
    bool infinite = a.kind == REAL_INFINITE || b.kind == REAL_INFINITE;
    if (a.kind == REAL_NAN || b.kind == REAL_NAN || (zero && infinite)) return invalid;
    return (struct real){.kind = zero ? REAL_ZERO : REAL_INFINITE, .negative = a.negative != b.negative};
}

static struct real fused(struct real a, struct real b, struct real c, unsigned mode) {
    if (a.kind == REAL_FINITE && b.kind == REAL_FINITE && c.kind == REAL_FINITE)
        return wide_sum(wide_product(a, b),
                        (struct wide){c.negative, c.exponent - 63, (uint128)c.significand << 63}, mode);
    struct real p = product(a, b);
    if (p.kind != c.kind) return p.kind > c.kind ? p : c;
    if (p.negative == c.negative) return p;
    return p.kind == REAL_ZERO ? kjit_real_make((mode & ROUND_MASK) == ROUND_DOWN, 0, 0) : invalid;
}

static struct real quotient(struct real a, struct real b) {
    if (a.kind == REAL_FINITE && b.kind == REAL_FINITE) {
        uint128 dividend = (uint128)a.significand << 63, whole = dividend / b.significand;
        return narrow((struct wide){a.negative != b.negative, a.exponent - b.exponent - 63,
                                    whole | (whole * b.significand != dividend)});
    }
    if (b.kind == REAL_ZERO || b.kind == REAL_INFINITE)
        b.kind = b.kind == REAL_ZERO ? REAL_INFINITE : REAL_ZERO;
    return product(a, b);
}

static struct real root(struct real a) {
    if (a.negative && a.kind != REAL_ZERO) return invalid;
    if (a.kind != REAL_FINITE) return a;
    int shift = a.exponent % 2 ? 61 : 60;
    uint128 square = (uint128)a.significand << shift;
    // The host's root is only a guess. One Newton step leaves the floor of the true root, or one more.
    uint128 guess = (uint64_t)sqrt((double)square);
    guess = (guess + square / guess) / 2;
    guess -= guess * guess > square;
    return kjit_real_make(false, (uint64_t)guess | (guess * guess != square), (a.exponent - shift) / 2);
}

// F64 alone keeps a NaN operand's sign and payload. The operands come in the order in which they win.
static uint64_t finish(enum float_format format, struct real result, unsigned mode, uint64_t first,
                       uint64_t second, uint64_t third) {
    if (result.kind != REAL_NAN || format != FLOAT_F64) return kjit_real_encode(format, result, mode);
    const uint64_t operands[] = {first, second, third}, quiet = (uint64_t)1 << 51;
    struct float_layout layout = float_layout(format);
    for (int i = 0; i < 3; i++)
        if (float_is_nan(format, operands[i])) return operands[i] | quiet;
    return layout.sign | layout.infinity | quiet;
}

static uint64_t add(enum float_format format, uint64_t a, uint64_t b, bool subtract, unsigned mode) {
    struct real sum = fused(kjit_real_decode(format, b, mode), kjit_real_make(subtract, 1, 0),
                            kjit_real_decode(format, a, mode), mode);
    return finish(format, sum, mode, b, a, 0);
}

uint64_t kjit_float_add(enum float_format format, uint64_t a, uint64_t b, unsigned mode) {
    return add(format, a, b, false, mode);
}

uint64_t kjit_float_sub(enum float_format format, uint64_t a, uint64_t b, unsigned mode) {
    return add(format, a, b, true, mode);
}

uint64_t kjit_float_mul(enum float_format format, uint64_t a, uint64_t b, unsigned mode) {
    struct real result = product(kjit_real_decode(format, a, mode), kjit_real_decode(format, b, mode));
    return finish(format, result, mode, b, a, 0);
}

uint64_t kjit_float_fma(enum float_format format, uint64_t a, uint64_t b, uint64_t c, unsigned mode) {
    struct real result = fused(kjit_real_decode(format, a, mode), kjit_real_decode(format, b, mode),
                               kjit_real_decode(format, c, mode), mode);
    return finish(format, result, mode, b, c, a);
}

uint64_t kjit_float_div(enum float_format format, uint64_t a, uint64_t b, unsigned mode) {
    struct real result = quotient(kjit_real_decode(format, a, mode), kjit_real_decode(format, b, mode));
    return finish(format, result, mode, a, b, 0);
}

uint64_t kjit_float_sqrt(enum float_format format, uint64_t a, unsigned mode) {
    return finish(format, root(kjit_real_decode(format, a, mode)), mode, a, 0, 0);
}

uint64_t kjit_float_extreme(enum float_format format, uint64_t a, uint64_t b, bool greatest, unsigned mode) {
    a = float_flushed(format, a, mode), b = float_flushed(format, b, mode);
    if (float_is_nan(format, a)) return float_is_nan(format, b) ? finish(format, invalid, 0, b, a, 0) : b;
    if (float_is_nan(format, b)) return a;
    int64_t x = float_rank(format, a), y = float_rank(format, b);
    if (x == y) return greatest ? a & b : a | b;
    return (x > y) == greatest ? a : b;
}
