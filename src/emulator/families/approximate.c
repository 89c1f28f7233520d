// The .approx functions. Each gives the true value, rounded once: within PTX's bounds, but not bit for
// bit what a GPU's tables give.
#include "emulator/families/floating.h"

#include <math.h>

static double value_of(enum float_format format, uint64_t a, unsigned mode) {
    return as_f64(kjit_real_encode(FLOAT_F64, kjit_real_decode(format, a, mode), 0));
}

static uint64_t bits_of(enum float_format format, double value, unsigned mode) {
    return kjit_real_encode(format, kjit_real_decode(FLOAT_F64, f64_bits(value), 0), mode);
}

#define A value_of(format, a, mode)
#define B value_of(format, b, mode)
#define APPROXIMATE(name, value) ELEMENTWISE(name, bits_of(format, value, mode))

// div.approx multiplies by a reciprocal, which is 0 for the largest divisors.
static double quick_quotient(double a, double b) {
    return fabs(b) > 0x1p126 ? a * copysign(0, b) : a / b;
}

// The hardware counts in turns, as an f32, so a large angle loses its precision here as it does there.
static double angle_of(uint64_t a) {
    uint64_t turns = kjit_float_mul(FLOAT_F32, a, f32_bits((float)(0.5 / M_PI)), ROUND_ZERO | FLOAT_FLUSH);
    return 2 * M_PI * fmod(as_f32(turns), 1);
}

APPROXIMATE(divide, A / B)
APPROXIMATE(divide_quickly, quick_quotient(A, B))
APPROXIMATE(invert, 1 / A)
APPROXIMATE(root, sqrt(A))
APPROXIMATE(inverse_root, 1 / sqrt(A))
APPROXIMATE(power_of_two, exp2(A))
APPROXIMATE(logarithm, log2(A))
APPROXIMATE(sine, sin(angle_of(a)))
APPROXIMATE(cosine, cos(angle_of(a)))
APPROXIMATE(hyperbolic_tangent, tanh(A))

// These read and write only the upper word, as a seed for Newton's method.
#define UPPER_WORD 0xffffffff00000000
#define UPPER_A value_of(FLOAT_F64, a &UPPER_WORD, FLOAT_FLUSH)

LANEWISE(invert_roughly, uint64_t, bits_of(FLOAT_F64, 1 / UPPER_A, FLOAT_FLUSH) & UPPER_WORD)
LANEWISE(inverse_root_roughly, uint64_t, bits_of(FLOAT_F64, 1 / sqrt(UPPER_A), FLOAT_FLUSH) & UPPER_WORD)
LANEWISE(inverse_root_f64, uint64_t,
         kjit_float_div(FLOAT_F64, f64_bits(1), kjit_float_sqrt(FLOAT_F64, a, 0), 0))

static const struct form forms[] = {
    {"div full ftz? f32", "d00", divide, prepare_mode},
    {"div approx ftz? f32", "d00", divide_quickly, prepare_mode},
    {"rcp approx ftz? f32", "d0", invert, prepare_mode},
    {"rcp approx ftz f64", "d0", invert_roughly, NULL},
    {"sqrt approx ftz? f32", "d0", root, prepare_mode},
    {"rsqrt approx ftz? f32", "d0", inverse_root, prepare_mode},
    {"rsqrt approx ftz f64", "d0", inverse_root_roughly, NULL},
    {"rsqrt approx f64", "d0", inverse_root_f64, NULL},
    {"ex2 approx ftz? f16|f16x2|bf16|bf16x2|f32", "d0", power_of_two, prepare_mode},
    {"lg2 approx ftz? f32", "d0", logarithm, prepare_mode},
    {"sin approx ftz? f32", "d0", sine, prepare_mode},
    {"cos approx ftz? f32", "d0", cosine, prepare_mode},
    {"tanh approx f16|f16x2|bf16|bf16x2|f32", "d0", hyperbolic_tangent, prepare_mode},
};

FAMILY(approximate, "Approximate functions", forms);
