// Decodes any format to a sign, an exponent and a 64-bit significand. Encoding drops the extra bits by the
// rounding mode, and handles overflow and subnormals.
#include "base/real.h"

struct real kjit_real_make(bool negative, uint64_t magnitude, int exponent) {
    if (!magnitude) return (struct real){.kind = REAL_ZERO, .negative = negative};
    int shift = __builtin_clzll(magnitude);
    return (struct real){REAL_FINITE, negative, exponent - shift, magnitude << shift};
}

struct real kjit_real_decode(enum float_format format, uint64_t bits, unsigned mode) {
    struct float_layout layout = float_layout(format);
    bool negative = bits & layout.sign;
    uint64_t magnitude = bits & (layout.sign - 1), one = (uint64_t)1 << layout.fraction_bits;
    if (magnitude >= layout.infinity) {
        bool infinite = magnitude == layout.infinity && format != FLOAT_E4M3;
        return (struct real){.kind = infinite ? REAL_INFINITE : REAL_NAN, .negative = negative};
    }
    int least = 1 - layout.bias - layout.fraction_bits;
    if (magnitude < one) return kjit_real_make(negative, mode & FLOAT_FLUSH ? 0 : magnitude, least);
    return kjit_real_make(negative, one | (magnitude & (one - 1)),
                          least + (int)(magnitude >> layout.fraction_bits) - 1);
}

// The significand without its lowest `count` bits, of which there is at least one.
static uint64_t drop_bits(struct real value, int count, unsigned mode) {
    const uint64_t half = (uint64_t)1 << 63;
    uint64_t kept = count < 64 ? value.significand >> count : 0;
    uint64_t lost = count <= 64 ? value.significand << (64 - count) : 1;
    switch (mode & ROUND_MASK) {
    case ROUND_NEAREST: return kept + (lost > half || (lost == half && kept & 1));
    case ROUND_AWAY: return kept + (lost >= half);
    case ROUND_DOWN: return kept + (lost && value.negative);
    case ROUND_UP: return kept + (lost && !value.negative);
    default: return kept;
    }
}

static bool rounds_toward_zero(bool negative, unsigned mode) {
    unsigned rounding = mode & ROUND_MASK;
    return rounding == ROUND_ZERO || rounding == (negative ? ROUND_UP : ROUND_DOWN);
}

static uint64_t encode_magnitude(struct float_layout layout, struct real value, unsigned mode) {
    int field = value.exponent + 63 + layout.bias, spare = 63 - layout.fraction_bits;
    if (field < 1 && !(mode & FLOAT_FLUSH)) return drop_bits(value, spare + 1 - field, mode);

    // The leading one lands in the exponent's field, and so does a carry out of the fraction.
    uint64_t one = (uint64_t)1 << layout.fraction_bits, rounded = drop_bits(value, spare, mode);
    if (field < 1) return field == 0 && rounded == 2 * one ? one : 0;
    if (field <= 2 * layout.bias + 1) {
        uint64_t magnitude = (uint64_t)(field - 1) * one + rounded;
        if (magnitude < layout.infinity) return magnitude;
    }
    return layout.infinity - rounds_toward_zero(value.negative, mode);
}

uint64_t kjit_real_encode(enum float_format format, struct real value, unsigned mode) {
    struct float_layout layout = float_layout(format);
    if (value.kind == REAL_NAN) return mode & FLOAT_UNIT ? 0 : layout.sign - 1;
    if (value.negative && mode & (FLOAT_UNIT | FLOAT_RELU)) return 0;

    uint64_t magnitude = value.kind == REAL_FINITE ? encode_magnitude(layout, value, mode)
                         : value.kind == REAL_ZERO ? 0
                                                   : layout.infinity;
    uint64_t limit = mode & FLOAT_UNIT ? float_one(format) : layout.infinity - !!(mode & FLOAT_FINITE);
    return (value.negative ? layout.sign : 0) | (magnitude < limit ? magnitude : limit);
}

struct real kjit_real_to_whole(struct real value, unsigned mode) {
    if (value.kind != REAL_FINITE || value.exponent >= 0) return value;
    return kjit_real_make(value.negative, drop_bits(value, -value.exponent, mode), 0);
}
