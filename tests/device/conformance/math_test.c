// Runs math.cu, and holds the math library to the host's results.
#include "device/conformance/checks.h"
#include "device/conformance/functions.h"

#include <math.h>

struct function {
    const char *call;
    double least, greatest;
    int float_error, double_error;
};

#define DESCRIBE(call, truth, ...) {#call, __VA_ARGS__},
static const struct function functions[] = {MATH_FUNCTIONS(DESCRIBE)};

enum { FUNCTIONS = COUNT_OF(functions), VALUES = FUNCTIONS * THREADS };

static long double true_value(int function, long double x, long double y) {
    int n = 0;
#define EVALUATE(call, truth, ...) \
    if (function == n++) return truth;
    MATH_FUNCTIONS(EVALUATE)
    return NAN;
}

// Every argument is a float, so both kernels get the same.
static float x_of(int function, int i) {
    static const float special[] = {0, -0.0f, INFINITY, -INFINITY, NAN, 1e-40f, 0.5f, -0.5f};
    const struct function *f = &functions[function];
    return i < (int)COUNT_OF(special) ? special[i]
                                      : (float)(f->least + (f->greatest - f->least) * input(i) / 0x1p32);
}

static float y_of(int i) {
    return 0.25f + (float)(input(THREADS + i) % 1984) / 256;
}

// The guide counts errors from the correctly rounded result.
static void check_value(int function, int i, double got, bool is_float) {
    const struct function *f = &functions[function];
    long double truth = true_value(function, x_of(function, i), y_of(i));
    double rounded = is_float ? (float)truth : (double)truth;
    if (got == rounded || (isnan(got) && isnan(rounded))) return;
    double unit =
        (is_float ? nextafterf(fabsf((float)rounded), INFINITY) : nextafter(fabs(rounded), INFINITY)) -
        fabs(rounded);
    if (!isfinite(rounded) || !(fabs(got - rounded) <= unit * (is_float ? f->float_error : f->double_error)))
        test_fail(__FILE__, __LINE__, "%s in %s, for x = %a and y = %a, gave %a, not %a", f->call,
                  is_float ? "float" : "double", x_of(function, i), y_of(i), got, rounded);
}

// The row after the last function's holds y.
#define CHECK_LIBRARY(module, type)                                                                     \
    do {                                                                                                \
        static type values[VALUES + THREADS];                                                           \
        __typeof__(&values[0]) on_device;                                                               \
        for (int i = 0; i < VALUES; i++) values[i] = x_of(i / THREADS, i % THREADS);                    \
        for (int i = 0; i < THREADS; i++) values[VALUES + i] = y_of(i);                                 \
        OK(kjit_alloc(test_device(), &on_device, COUNT_OF(values)));                                    \
        OK(kjit_copy(test_device(), on_device, values, COUNT_OF(values)));                              \
        OK(kjit_launch(module, "in_" #type, KJIT_CONFIG(.grid = {BLOCKS}, .block = {BLOCK}), on_device, \
                       on_device + VALUES));                                                            \
        OK(kjit_copy(test_device(), values, on_device, VALUES));                                        \
        for (int i = 0; i < VALUES; i++)                                                                \
            check_value(i / THREADS, i % THREADS, values[i], sizeof *values == sizeof(float));          \
    } while (0)

static uint32_t simd_intrinsics(int i) {
    uint32_t result = 0;
    for (int shift = 0; shift < 32; shift += 8) {
        int a = input(i) >> shift & 255, b = input(i ^ 1) >> shift & 255;
        uint32_t bytes = (a + b > 255 ? 255 : a + b) + 3 * abs(a - b) + 5 * ((int8_t)a > (int8_t)b ? a : b);
        result += (bytes << shift) + abs(a - b) + a * b;
    }
    return result;
}

static uint32_t half_precision(int i) {
    int a = (int)(input(i) % 16), b = (int)(input(i) / 16 % 16);
    return 2 * a * b - a - b + 1000 * ((a > 7 ? a * a : 50) - (b > 7 ? b * b : 50)) + 1000000 * (a > b) + a;
}

EXPECT(fast_intrinsics, 0)
EXPECT(directed_rounding, ((double)(float)x != x) | (x % 3 != 0) << 1 | (0 - (x % 64 + 3) / 4) * 4)
EXPECT(bit_intrinsics, __builtin_popcount(x) + 3 * __builtin_clz(x >> 9) + 5 * __builtin_ffs((int)(x << 3)) +
                           __builtin_bswap32(x) + ((uint64_t)x * x >> 32) + (x << 7 | x >> 25) + (x & 1) +
                           ((uint64_t)x + UINT32_MAX) / 2)

DEVICE_TEST_EACH(library_and_intrinsics, builds) {
    static const struct check checks[] = {CHECK(fast_intrinsics), CHECK(directed_rounding),
                                          CHECK(bit_intrinsics), CHECK(simd_intrinsics),
                                          CHECK(half_precision)};
    kjit_module *module = load_kernels("math.cu", builds[_i]);
    run_checks(module, checks, COUNT_OF(checks));
    CHECK_LIBRARY(module, float);
    CHECK_LIBRARY(module, double);
}
