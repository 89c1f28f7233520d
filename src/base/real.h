// Floating-point numbers taken apart, and the one place where they are rounded and put together again.
// All of it is integer arithmetic, so the host's rounding mode does not matter.
#ifndef KJIT_BASE_REAL_H
#define KJIT_BASE_REAL_H

#include <stdbool.h>
#include <stdint.h>

// A TF32 value is the upper 19 bits of an F32. E4M3 has no infinity.
enum float_format { FLOAT_F16, FLOAT_BF16, FLOAT_TF32, FLOAT_F32, FLOAT_F64, FLOAT_E4M3, FLOAT_E5M2 };

// A mode is one rounding and any of the flags.
enum {
    ROUND_NEAREST = 0,
    ROUND_ZERO = 1,
    ROUND_DOWN = 2,
    ROUND_UP = 3,
    ROUND_AWAY = 4, // To nearest, with ties away from zero.
    ROUND_MASK = 7,
    FLOAT_FLUSH = 8,   // .ftz: subnormal numbers count as zero.
    FLOAT_UNIT = 16,   // .sat: the result is clamped to [0, 1], and NaN is 0.
    FLOAT_RELU = 32,   // .relu: a negative result is 0.
    FLOAT_FINITE = 64, // .satfinite: the largest number stands in for infinity.
};

struct float_layout {
    int fraction_bits, bias;
    uint64_t sign;     // The bit.
    uint64_t infinity; // One more than the largest finite magnitude.
};

static inline struct float_layout float_layout(enum float_format format) {
    static const struct float_layout layouts[] = {
        [FLOAT_F16] = {10, 15, 0x8000, 0x7c00},
        [FLOAT_BF16] = {7, 127, 0x8000, 0x7f80},
        [FLOAT_TF32] = {10, 127, 0x40000, 0x3fc00},
        [FLOAT_F32] = {23, 127, 0x80000000, 0x7f800000},
        [FLOAT_F64] = {52, 1023, 0x8000000000000000, 0x7ff0000000000000},
        [FLOAT_E4M3] = {3, 7, 0x80, 0x7f},
        [FLOAT_E5M2] = {2, 15, 0x80, 0x7c},
    };
    return layouts[format];
}

static inline uint64_t float_one(enum float_format format) {
    return (uint64_t)float_layout(format).bias << float_layout(format).fraction_bits;
}

// These three take the formats that have an infinity, and ignore the bits above the format's own.
static inline bool float_is_nan(enum float_format format, uint64_t bits) {
    return (bits & (float_layout(format).sign - 1)) > float_layout(format).infinity;
}

static inline uint64_t float_flushed(enum float_format format, uint64_t bits, unsigned mode) {
    struct float_layout layout = float_layout(format);
    return bits & (mode & FLOAT_FLUSH && !(bits & layout.infinity) ? layout.sign : 2 * layout.sign - 1);
}

// Orders numbers as integers. Both zeros are 0.
static inline int64_t float_rank(enum float_format format, uint64_t bits) {
    int64_t magnitude = (int64_t)(bits & (float_layout(format).sign - 1));
    return bits & float_layout(format).sign ? -magnitude : magnitude;
}

enum real_kind { REAL_ZERO, REAL_FINITE, REAL_INFINITE, REAL_NAN };

// A finite value is significand * 2^exponent, with the significand's top bit set. An inexact one has
// its lowest bit set too, which is all that rounding needs to know of the bits that were lost.
struct real {
    enum real_kind kind;
    bool negative;
    int exponent;
    uint64_t significand;
};

// magnitude * 2^exponent.
struct real kjit_real_make(bool negative, uint64_t magnitude, int exponent);

// Bits above the format's own are ignored. Of `mode`, only FLOAT_FLUSH counts.
struct real kjit_real_decode(enum float_format format, uint64_t bits, unsigned mode);

// NaN becomes the GPU's own: every bit but the sign is set.
uint64_t kjit_real_encode(enum float_format format, struct real value, unsigned mode);

struct real kjit_real_to_whole(struct real value, unsigned mode);

#endif
