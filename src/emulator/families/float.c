// IEEE arithmetic in f32, f64, f16 and bf16. The host's FPU does f32 and f64 where they round to nearest, and
// software does the rest.
#include "emulator/families/floating.h"

#include <math.h>

ELEMENTWISE(add, kjit_float_add(format, a, b, mode))
ELEMENTWISE(subtract, kjit_float_sub(format, a, b, mode))
ELEMENTWISE(multiply, kjit_float_mul(format, a, b, mode))
ELEMENTWISE(fuse, kjit_float_fma(format, a, b, c, mode))
ELEMENTWISE(divide, kjit_float_div(format, a, b, mode))
ELEMENTWISE(invert, kjit_float_div(format, float_one(format), a, mode))
ELEMENTWISE(root, kjit_float_sqrt(format, a, mode))

static inline bool is_subnormal(uint64_t bits) {
    return ((uint32_t)bits & 0x7fffffff) - 1 < 0x7fffff;
}

static inline bool nothing_to_flush(uint64_t a, uint64_t b, uint64_t c, float result) {
    return fabsf(result) > 0x1p-126f && !is_subnormal(a) && !is_subnormal(b) && !is_subnormal(c);
}

// For a full warp, with no .ftz. Where any result is NaN, `general` does it all again. Floats are worked on
// in pairs, of which the upper is made a harmless 1, since that spares the vectors a shuffle.
#define ON_FULL_WARP(name, general, type, bits_type, expression)                                        \
    INLINED void name##_inlined(struct rows *rows, const struct instruction *in, uint32_t lanes) {      \
        const uint64_t *a = ROW(1), *b = ROW(2), *c = ROW(3), kept = (bits_type)UINT64_MAX,             \
                       ones = (uint64_t)0x3f800000 << 32 & ~kept;                                       \
        _Alignas(64) union {                                                                            \
            uint64_t row[LANES];                                                                        \
            type values[LANES * sizeof(uint64_t) / sizeof(type)];                                       \
        } xs, ys, zs, results;                                                                          \
        bits_type any_nan = lanes != ALL_LANES;                                                         \
        if (!any_nan) {                                                                                 \
            _Pragma("GCC unroll 8") for (int i = 0; i < LANES; i++) xs.row[i] = (a[i] & kept) | ones,   \
                                                                    ys.row[i] = (b[i] & kept) | ones,   \
                                                                    zs.row[i] = (c[i] & kept) | ones;   \
            _Pragma("GCC unroll 8") for (size_t i = 0; i < COUNT_OF(xs.values); i++) {                  \
                const type x = xs.values[i], y = ys.values[i], z = zs.values[i], result = (expression); \
                (void)y, (void)z;                                                                       \
                any_nan |= 0 - (bits_type)(isnan(result) != 0);                                         \
                results.values[i] = result;                                                             \
            }                                                                                           \
        }                                                                                               \
        uint64_t *to = ROW(0);                                                                          \
        if (any_nan) {                                                                                  \
            general(rows, in, lanes);                                                                   \
            return;                                                                                     \
        }                                                                                               \
        LANE_BY_LANE for (int i = 0; i < LANES; i++) to[i] = results.row[i] & kept;                     \
    }                                                                                                   \
    RUN_FOR_EACH_CPU(name)

// Defines prepare_NAME, which picks the host's arithmetic where the rounding is to nearest. That is
// right unless the result is NaN, or .ftz meets a tiny number; those lanes go to software after all.
#define ON_HOST(name, for_f32, for_f64)                                                                      \
    static inline uint64_t name##_in_f32(const struct instruction *in, uint64_t a, uint64_t b, uint64_t c) { \
        const float x = as_f32(a), y = as_f32(b), z = as_f32(c), result = (for_f32);                         \
        (void)y, (void)z;                                                                                    \
        bool right = in->detail & FLOAT_FLUSH ? nothing_to_flush(a, b, c, result) : !isnan(result);          \
        return right ? f32_bits(result) : name##_element(in, a, b, c);                                       \
    }                                                                                                        \
    static inline uint64_t name##_in_f64(const struct instruction *in, uint64_t a, uint64_t b, uint64_t c) { \
        const double x = as_f64(a), y = as_f64(b), z = as_f64(c), result = (for_f64);                        \
        (void)y, (void)z;                                                                                    \
        return isnan(result) ? name##_element(in, a, b, c) : f64_bits(result);                               \
    }                                                                                                        \
    LANEWISE(name##_f32, uint64_t, name##_in_f32(in, a, b, c))                                               \
    LANEWISE(name##_f64, uint64_t, name##_in_f64(in, a, b, c))                                               \
    ON_FULL_WARP(name##_all_f32, name##_f32, float, uint32_t, for_f32)                                       \
    ON_FULL_WARP(name##_all_f64, name##_f64, double, uint64_t, for_f64)                                      \
    static bool prepare_##name(struct instruction *in) {                                                     \
        in->detail = mode_of(in);                                                                            \
        if ((in->detail & ~(unsigned)FLOAT_FLUSH) == ROUND_NEAREST)                                          \
            in->run = in->types[0] == TYPE_f32 ? name##_f32 : name##_f64;                                    \
        if (in->detail == ROUND_NEAREST)                                                                     \
            in->run = in->types[0] == TYPE_f32 ? name##_all_f32 : name##_all_f64;                            \
        return true;                                                                                         \
    }

ON_HOST(add, x + y, x + y)
ON_HOST(subtract, x - y, x - y)
ON_HOST(multiply, (x * y), (x * y))
ON_HOST(fuse, fmaf(x, y, z), fma(x, y, z))
ON_HOST(divide, x / y, x / y)
ON_HOST(invert, 1 / x, 1 / x)
ON_HOST(root, x < 0 ? NAN : sqrtf(x), x < 0 ? NAN : sqrt(x))

// Unlike IEEE's, these treat NaN as arithmetic does.
static uint64_t with_sign(enum float_format format, uint64_t a, uint64_t sign, unsigned mode) {
    if (float_is_nan(format, a)) return kjit_float_add(format, a, a, 0);
    uint64_t bit = float_layout(format).sign;
    return (float_flushed(format, a, mode) & ~bit) | (sign & bit);
}

ELEMENTWISE(absolute, with_sign(format, a, 0, mode))
ELEMENTWISE(negate, with_sign(format, a, ~a, mode))
ELEMENTWISE(copy_sign, (a & float_layout(format).sign) | (b & ~float_layout(format).sign))

static uint64_t extreme(const struct instruction *in, uint64_t a, uint64_t b, bool greatest) {
    enum float_format format = format_of(in->types[0]);
    if (HAS(in, NaN) && (float_is_nan(format, a) || float_is_nan(format, b)))
        return kjit_float_add(format, a, b, 0);
    if (!HAS(in, xorsign)) return kjit_float_extreme(format, a, b, greatest, in->detail);
    uint64_t sign = float_layout(format).sign;
    uint64_t result = kjit_float_extreme(format, a & ~sign, b & ~sign, greatest, in->detail);
    return float_is_nan(format, result) ? result : result | ((a ^ b) & sign);
}

ELEMENTWISE(minimum, extreme(in, a, b, false))
ELEMENTWISE(maximum, extreme(in, a, b, true))

static const struct form forms[] = {
    {"add " ROUNDING "? ftz? sat? f32", "d00", add, prepare_add},
    {"add " ROUNDING "? f64", "d00", add, prepare_add},
    {"sub " ROUNDING "? ftz? sat? f32", "d00", subtract, prepare_subtract},
    {"sub " ROUNDING "? f64", "d00", subtract, prepare_subtract},
    {"mul " ROUNDING "? ftz? sat? f32", "d00", multiply, prepare_multiply},
    {"mul " ROUNDING "? f64", "d00", multiply, prepare_multiply},
    {"fma " ROUNDING " ftz? sat? f32", "d000", fuse, prepare_fuse},
    {"fma " ROUNDING " f64", "d000", fuse, prepare_fuse},
    {"mad " ROUNDING " ftz? sat? f32", "d000", fuse, prepare_fuse},
    {"mad " ROUNDING " f64", "d000", fuse, prepare_fuse},
    {"div " ROUNDING " ftz? f32", "d00", divide, prepare_divide},
    {"div " ROUNDING " f64", "d00", divide, prepare_divide},
    {"rcp " ROUNDING " ftz? f32", "d0", invert, prepare_invert},
    {"rcp " ROUNDING " f64", "d0", invert, prepare_invert},
    {"sqrt " ROUNDING " ftz? f32", "d0", root, prepare_root},
    {"sqrt " ROUNDING " f64", "d0", root, prepare_root},
    {"abs ftz? f32", "d0", absolute, prepare_mode},
    {"abs f64", "d0", absolute, prepare_mode},
    {"neg ftz? f32", "d0", negate, prepare_mode},
    {"neg f64", "d0", negate, prepare_mode},
    {"min ftz? NaN? xorsign? abs? f32", "d00", minimum, prepare_mode},
    {"min f64", "d00", minimum, prepare_mode},
    {"max ftz? NaN? xorsign? abs? f32", "d00", maximum, prepare_mode},
    {"max f64", "d00", maximum, prepare_mode},
    {"copysign f32|f64", "d00", copy_sign, NULL},
};

FAMILY(floating, "Single and double precision", forms);

#define HALVES "f16|f16x2|bf16|bf16x2"

static const struct form half_forms[] = {
    {"add rn? ftz? sat? " HALVES, "d00", add, prepare_mode},
    {"sub rn? ftz? sat? " HALVES, "d00", subtract, prepare_mode},
    {"mul rn? ftz? sat? " HALVES, "d00", multiply, prepare_mode},
    {"fma rn ftz? sat|relu? " HALVES, "d000", fuse, prepare_mode},
    {"abs ftz? " HALVES, "d0", absolute, prepare_mode},
    {"neg ftz? " HALVES, "d0", negate, prepare_mode},
    {"min ftz? NaN? xorsign? abs? " HALVES, "d00", minimum, prepare_mode},
    {"max ftz? NaN? xorsign? abs? " HALVES, "d00", maximum, prepare_mode},
};

FAMILY(half, "Half precision", half_forms);
