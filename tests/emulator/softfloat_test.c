// Software floating point against the host's own, in each rounding mode. The differential tests hold it
// against a GPU, but on far fewer operands.
#include "emulator/families/floating.h"

#include "device/differential/operands.h"
#include "support/test.h"

#include <fenv.h>
#include <inttypes.h>
#include <math.h>

enum { CASES = 30000, OPERATIONS = 6 };

static const struct rounding {
    int host;
    unsigned mode;
} roundings[] = {{FE_TONEAREST, ROUND_NEAREST},
                 {FE_TOWARDZERO, ROUND_ZERO},
                 {FE_DOWNWARD, ROUND_DOWN},
                 {FE_UPWARD, ROUND_UP}};

// Volatile, so that the arithmetic stays between the two changes of mode.
static void on_host(enum float_format format, const uint64_t *in, int rounding, volatile uint64_t *out) {
    volatile float a = as_f32(in[0]), b = as_f32(in[1]), c = as_f32(in[2]);
    volatile double x = as_f64(in[0]), y = as_f64(in[1]), z = as_f64(in[2]);
    fesetround(rounding);
    const float singles[OPERATIONS] = {a + b, a - b, a * b, a / b, sqrtf(a), fmaf(a, b, c)};
    const double doubles[OPERATIONS] = {x + y, x - y, x * y, x / y, sqrt(x), fma(x, y, z)};
    for (int i = 0; i < OPERATIONS; i++)
        out[i] = format == FLOAT_F32 ? f32_bits(singles[i]) : f64_bits(doubles[i]);
    fesetround(FE_TONEAREST);
}

static void compare_with_host(enum float_format format, const struct kind *kind, struct rounding rounding) {
    static const char *const names[OPERATIONS] = {"add", "sub", "mul", "div", "sqrt", "fma"};
    for (int i = 0; i < CASES; i++) {
        uint64_t in[3], expected[OPERATIONS];
        make_operands((const struct kind *[]){kind, kind, kind}, 3, i, in);
        on_host(format, in, rounding.host, expected);

        // The host's own mode must not matter.
        fesetround(roundings[i % 4].host);
        uint64_t a = in[0], b = in[1], c = in[2];
        unsigned mode = rounding.mode;
        const uint64_t got[OPERATIONS] = {
            kjit_float_add(format, a, b, mode), kjit_float_sub(format, a, b, mode),
            kjit_float_mul(format, a, b, mode), kjit_float_div(format, a, b, mode),
            kjit_float_sqrt(format, a, mode),   kjit_float_fma(format, a, b, c, mode)};
        fesetround(FE_TONEAREST);
        for (int k = 0; k < OPERATIONS; k++)
            if (got[k] != expected[k] && !(float_is_nan(format, got[k]) && float_is_nan(format, expected[k])))
                test_fail(__FILE__, __LINE__,
                          "%s.%s of %" PRIx64 ", %" PRIx64 ", %" PRIx64 " gave %" PRIx64 ", not %" PRIx64,
                          names[k], kind->name, a, b, c, got[k], expected[k]);
    }
}

TEST_EACH(rounds_as_the_host_does, roundings) {
    compare_with_host(FLOAT_F32, kind_named("f32", 3), roundings[_i]);
    compare_with_host(FLOAT_F64, kind_named("f64", 3), roundings[_i]);
}
