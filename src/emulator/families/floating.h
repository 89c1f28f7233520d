// What the families that take floating-point types share.
#ifndef KJIT_EMULATOR_FLOATING_H
#define KJIT_EMULATOR_FLOATING_H

#include "emulator/families/families.h"
#include "emulator/scalar/softfloat.h"

#include <string.h>

#define ROUNDING "rn|rz|rm|rp"

// Of one element, where the type holds two.
static inline enum float_format format_of(unsigned type) {
    static const uint8_t formats[TYPE_COUNT] = {
        [TYPE_f16] = FLOAT_F16,     [TYPE_f16x2] = FLOAT_F16,   [TYPE_bf16] = FLOAT_BF16,
        [TYPE_bf16x2] = FLOAT_BF16, [TYPE_tf32] = FLOAT_TF32,   [TYPE_f32] = FLOAT_F32,
        [TYPE_f64] = FLOAT_F64,     [TYPE_e4m3x2] = FLOAT_E4M3, [TYPE_e5m2x2] = FLOAT_E5M2};
    return (enum float_format)formats[type];
}

static inline bool is_half_pair(unsigned type) {
    return type == TYPE_f16x2 || type == TYPE_bf16x2;
}

static inline unsigned mode_of(const struct instruction *in) {
    unsigned rounding = HAS(in, rz) || HAS(in, rzi)   ? ROUND_ZERO
                        : HAS(in, rm) || HAS(in, rmi) ? ROUND_DOWN
                        : HAS(in, rp) || HAS(in, rpi) ? ROUND_UP
                        : HAS(in, rna)                ? ROUND_AWAY
                                                      : ROUND_NEAREST;
    return rounding | (HAS(in, ftz) ? FLOAT_FLUSH : 0U) | (HAS(in, sat) ? FLOAT_UNIT : 0U) |
           (HAS(in, relu) ? FLOAT_RELU : 0U) | (HAS(in, satfinite) ? FLOAT_FINITE : 0U);
}

static inline bool prepare_mode(struct instruction *in) {
    in->detail = mode_of(in);
    return true;
}

// Like LANEWISE, for each element of the instruction's type. The expression sees the elements `a`, `b`
// and `c`, their `format`, and the `mode` that prepare_mode found.
#define ELEMENTWISE(name, ...)                                                                    \
    static inline uint64_t name##_element(const struct instruction *in, uint64_t a, uint64_t b,   \
                                          uint64_t c) {                                           \
        const enum float_format format = format_of(in->types[0]);                                 \
        const unsigned mode = in->detail;                                                         \
        (void)b, (void)c, (void)format, (void)mode;                                               \
        return __VA_ARGS__;                                                                       \
    }                                                                                             \
    LANEWISE(name, uint64_t,                                                                      \
             is_half_pair(in->types[0]) ? (name##_element(in, a, b, c) & 0xffff) |                \
                                              name##_element(in, a >> 16, b >> 16, c >> 16) << 16 \
                                        : name##_element(in, a, b, c))

static inline float as_f32(uint64_t bits) {
    uint32_t low = (uint32_t)bits;
    float value;
    memcpy(&value, &low, sizeof value);
    return value;
}

static inline double as_f64(uint64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline uint32_t f32_bits(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline uint64_t f64_bits(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

#endif
